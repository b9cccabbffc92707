//! The one list of what others' servers still owe us, and when to ask for each again.
//!
//! Nothing leaves the list because a server or a setting has failed. All times are the changeset
//! feed's, so that patience stands still while that does.
//!
//! Where a working server lacks a file, the next two runs ask again, and later ones ever more rarely.
//! Two weeks after the first attempt, a "not found" ends that. What cannot be undone, such as giving up,
//! needs two state files to agree. A damaged file is fetched again once its `ETag` or `Last-Modified`
//! has changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::stored::{Encoding, Json};
use super::table::{Table, TableId};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::feed::{Reply, Validator};

const DEBTS: Table<Owed, Json<Debt>> = Table::new(TableId::Owed);

const DAY_SECONDS: i64 = 86_400;
/// So many attempts follow each other at once. It takes as many to give up.
const EAGER_ATTEMPTS: u32 = 3;
const PATIENCE_SECONDS: i64 = 14 * DAY_SECONDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owed {
    /// Of the changeset feed.
    FeedFile(u64),
    /// That feed's files from `FROM` on, while it shows none so old.
    FeedStart,
    /// Of a changeset: all of it, or the rest.
    Adiff(u32),
    /// The source's two lists, which are owed again in each run.
    Withdrawn,
    WithdrawnNodes,
    /// Our own part: to take what those name off our remotes.
    Withdrawal,
}

impl Owed {
    /// Whether the changeset feed owes it.
    pub fn is_of_feed(self) -> bool {
        matches!(self, Owed::FeedFile(_) | Owed::FeedStart)
    }
}

/// Its kind, and its number or zero.
impl Encoding for Owed {
    fn write(&self, bytes: &mut Vec<u8>) {
        let key: (u8, u64) = match *self {
            Owed::FeedFile(sequence) => (1, sequence),
            Owed::Adiff(changeset) => (2, changeset.into()),
            Owed::Withdrawn => (3, 0),
            Owed::WithdrawnNodes => (4, 0),
            Owed::Withdrawal => (5, 0),
            Owed::FeedStart => (6, 0),
        };
        key.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Owed> {
        let (kind, number) = <(u8, u64)>::read(bytes)?;
        Some(match kind {
            1 => Owed::FeedFile(number),
            2 => Owed::Adiff(number.try_into().ok()?),
            3 => Owed::Withdrawn,
            4 => Owed::WithdrawnNodes,
            5 => Owed::Withdrawal,
            6 => Owed::FeedStart,
            _ => return None,
        })
    }
}

/// How the asking for one thing stands. An *attempt* is a request that a working server has
/// answered with less than is owed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Debt {
    attempts: u32,
    first_attempt: Option<Time>,
    last_attempt: Time,
    /// Since when it is asked of a server that has not failed.
    pub awaited_since: Option<Time>,
    /// It stays on the list, for a corrected source.
    pub is_given_up: bool,
    /// Of the file that the server had, if that is of no use.
    pub validator: Option<Validator>,
    /// Numbers the last run that has asked for it, so that all get their turn.
    pub run: u32,
}

impl Debt {
    /// Each wait is a quarter of the time so far, and in the first month a day at most.
    pub fn is_due(&self, time: FeedTime) -> bool {
        let waited = self.last_attempt.unix() - self.first_attempt.unwrap_or_default().unix();
        let wait =
            if waited < 30 * DAY_SECONDS { (waited / 4).min(DAY_SECONDS) } else { waited / 4 };
        let is_waiting = (self.last_attempt..self.last_attempt.plus(wait)).contains(&time.now());
        !self.is_given_up && (self.attempts < EAGER_ATTEMPTS || !is_waiting)
    }

    /// With all its patience again.
    pub fn renewed(self) -> Debt {
        Debt { validator: self.validator, run: self.run, ..Debt::default() }
    }

    /// Takes a reply that has left it owed. Only a server that is known to work `is_sound`.
    pub fn note<T>(&mut self, reply: &Reply<T>, is_sound: bool, time: FeedTime) {
        if let Reply::Useless(_, validator) = reply {
            self.validator = validator.clone().filter(|it| is_sound || it.is_of_content());
        }
        if !is_sound || matches!(reply, Reply::Failed(_)) {
            return;
        }
        let first = self.first_attempt.map_or(time.now(), |first| first.min(time.now()));
        self.first_attempt = Some(first);
        self.last_attempt = time.now();
        self.attempts += 1;
        self.is_given_up = matches!(reply, Reply::NotFound)
            && self.attempts >= EAGER_ATTEMPTS
            && first.plus(PATIENCE_SECONDS) <= time.sure;
    }
}

/// The changeset feed's time. Any one of its state files may be stamped wrongly.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedTime {
    latest: Option<State>,
    /// Two state files agree that the feed has reached this. It decides all that cannot be undone.
    pub sure: Time,
}

impl FeedTime {
    pub fn now(&self) -> Time {
        self.latest.map_or(self.sure, |latest| latest.timestamp.max(self.sure))
    }

    pub fn see(&mut self, state: State) {
        let is_older = self.latest.is_some_and(|latest| state.sequence < latest.sequence);
        if is_older || state.timestamp.known().is_none_or(Time::is_in_future) {
            return;
        }
        if let Some(before) = self.latest.replace(state).filter(|it| it.sequence < state.sequence) {
            self.sure = self.sure.max(before.timestamp.min(state.timestamp));
        }
    }
}

impl Memory<'_> {
    pub fn debt(&self, owed: Owed) -> Result<Option<Debt>> {
        self.get(&DEBTS, owed)
    }

    pub fn debts(&self) -> Result<Vec<(Owed, Debt)>> {
        self.entries(&DEBTS)
    }

    /// The files of the changeset feed and the adiffs that are still asked for.
    pub fn count_owed(&self) -> Result<usize> {
        let is_file = |owed: Owed| owed.is_of_feed() || matches!(owed, Owed::Adiff(_));
        Ok(self.debts()?.iter().filter(|(owed, debt)| is_file(*owed) && !debt.is_given_up).count())
    }

    pub fn set_debt(&mut self, owed: Owed, debt: &Debt) -> Result<()> {
        self.put(&DEBTS, owed, debt).map(drop)
    }

    /// Puts it on the list. If it is there, its attempts are forgotten.
    pub fn owe(&mut self, owed: Owed) -> Result<()> {
        self.set_debt(owed, &Debt::default())
    }

    /// Forgets what was answered under other settings.
    pub fn start_afresh(&mut self, is_its: impl Fn(Owed) -> bool) -> Result<()> {
        let mut all = self.debts()?.into_iter().map(|(owed, _)| owed).filter(|owed| is_its(*owed));
        all.try_for_each(|owed| self.owe(owed))
    }

    pub fn settle_debt(&mut self, owed: Owed) -> Result<()> {
        self.delete(&DEBTS, owed).map(drop)
    }

    /// Of the changeset feed, those up to `last`.
    pub fn settle_feed_files(&mut self, last: u64) -> Result<()> {
        for (owed, _) in self.debts()? {
            if matches!(owed, Owed::FeedFile(sequence) if sequence <= last) {
                self.settle_debt(owed)?;
            }
        }
        Ok(())
    }
}
