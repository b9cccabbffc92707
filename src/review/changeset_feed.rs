//! Reads the changeset feed into the memory.
//!
//! The feed has gaps, and its top state file has been empty, and stale for hours. So files are tried
//! past the one that it names, and one that cannot be had is owed and holds up no later one.

use anyhow::{Error, Result, anyhow};

use super::memory::owed::{Debt, FeedTime, Owed};
use super::memory::{self, Memory};
use crate::base::format::changesets::{self, Comment, Listing};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::log::note;
use crate::base::sys::order::Order;
use crate::feed::{CONNECTIONS, Feed, Replies, Reply, ask_each};
use crate::run::stage::Stage;

const FILES_PER_COMMIT: u64 = 120;
/// A changeset comes again when it closes, so it is enough to start a little before its last edit.
const HEAD_START_SECONDS: i64 = 3600;

/// One file of the feed.
pub struct File {
    /// Later ones were read before it, so it may be older than what is known.
    pub is_late: bool,
    pub changesets: Changesets,
}

type Changesets = Vec<(u32, Comment, Listing)>;

/// One run's reading. An error ends it, and what was read until then is kept.
pub struct Reading<'a> {
    pub stage: &'a Stage,
    feed: &'a Feed,
    /// The top state file, if it could be read.
    pub newest: Option<State>,
    is_wanted: Filter<'a>,
    store: Store<'a>,
    /// The files that were owed and due when it began, those first that have waited longest.
    due: Vec<(u64, Debt)>,
    /// The first failure of a single file, which did not end the reading.
    pub failure: Option<Error>,
}

type Filter<'a> = &'a (dyn Fn(&Listing) -> bool + Sync);
type Store<'a> = &'a dyn Fn(&mut Memory, File) -> Result<()>;

/// The last file that is not needed for the changesets from `time` on.
pub fn last_before(feed: &Feed, time: Time) -> Result<u64> {
    feed.last_before_or_first(time.plus(-HEAD_START_SECONDS))
}

/// Whether the feed has begun again at a lower number. If so, all that was known of its files is dropped.
pub fn has_restarted(memory: &mut Memory, newest: State) -> Result<bool> {
    let is_past = |ours: &State| {
        newest.sequence < ours.sequence
            && newest.timestamp > ours.timestamp
            && !newest.timestamp.is_in_future()
    };
    let Some(ours) = memory.state()?.comments.filter(is_past) else { return Ok(false) };
    note!(
        "the changeset feed has started again, at {} after {}; following it",
        newest.sequence,
        ours.sequence
    );
    forget_files(memory).map(|()| true)
}

pub fn forget_files(memory: &mut Memory) -> Result<()> {
    memory.settle_feed_files(u64::MAX)?;
    memory.update_state(|state| {
        state.comments = None;
        state.feed_time = FeedTime::default();
    })
}

impl<'a> Reading<'a> {
    /// `store` gets the changesets of each file that pass `is_wanted`.
    pub fn begin(
        stage: &'a Stage,
        feed: &'a Feed,
        newest: Option<State>,
        is_wanted: Filter<'a>,
        store: Store<'a>,
    ) -> Result<Reading<'a>> {
        let (debts, time) = memory::change(stage, |memory| {
            if let Some(newest) = newest {
                memory.update_state(|state| state.feed_time.see(newest))?;
            }
            Ok((memory.debts()?, memory.state()?.feed_time))
        })?;
        let mut due = Vec::from_iter(debts.into_iter().filter_map(|(owed, debt)| match owed {
            Owed::FeedFile(sequence) if debt.is_due(time) => Some((sequence, debt)),
            _ => None,
        }));
        due.order_by_key(|(_, debt)| debt.run);
        Ok(Reading { stage, feed, newest, is_wanted, store, due, failure: None })
    }

    /// Reads some of the files after `position`, and stores and returns the new one. At the feed's
    /// end, that is the same.
    pub fn read_on(&mut self, position: State) -> Result<State> {
        let announced = self.newest.map_or(0, |newest| newest.sequence);
        let next = position.sequence + 1;
        let replies = if next < announced {
            let files = next..announced.min(next + FILES_PER_COMMIT);
            self.ask(files.map(|sequence| (sequence, Debt::default())))?
        } else {
            // A server that counts as osm-seed does announces one file more than it has.
            let all = match self.read(next, &Debt::default()) {
                reply @ Reply::File(..) => vec![((next, Debt::default()), reply)],
                reply @ Reply::Useless(..) if next == announced => {
                    vec![((next, Debt::default()), reply)]
                }
                Reply::Failed(error) if next == announced => return Err(error),
                _ => Vec::new(),
            };
            Replies { all, is_cut_short: false }
        };
        let reached = replies.all.last().map_or(position, |((sequence, _), _)| State {
            sequence: *sequence,
            timestamp: self.time_of(*sequence).unwrap_or(position.timestamp),
        });
        self.commit(replies, false, |memory| {
            memory.update_state(|state| {
                state.comments = Some(reached);
                state.feed_time.see(reached);
            })
        })?;
        Ok(reached)
    }

    /// Reads some of the files after the first number and up to the second, which lie behind the
    /// position. `note` is told the last of them.
    pub fn read_behind(
        &mut self,
        [after, last]: [u64; 2],
        note: impl FnOnce(&mut Memory, u64) -> Result<()>,
    ) -> Result<()> {
        let files = after + 1..=last.min(after + FILES_PER_COMMIT);
        let replies = self.ask(files.map(|sequence| (sequence, Debt::default())))?;
        let reached = after + replies.all.len() as u64;
        self.commit(replies, true, |memory| note(memory, reached))
    }

    /// Asks again for the files that are owed and due.
    pub fn read_owed(&mut self) -> Result<()> {
        let mut due = std::mem::take(&mut self.due);
        let run = due.last().map_or(0, |(_, debt)| debt.run) + 1;
        due.iter_mut().for_each(|(_, debt)| debt.run = run);
        for some in due.chunks(FILES_PER_COMMIT as usize) {
            let replies = self.ask(some.iter().cloned())?;
            self.commit(replies, true, |_| Ok(()))?;
        }
        Ok(())
    }

    fn ask(
        &self,
        files: impl Iterator<Item = (u64, Debt)>,
    ) -> Result<Replies<(u64, Debt), Changesets>> {
        let files = Vec::from_iter(files);
        let connections = files.len().min(CONNECTIONS);
        let feed = self.feed;
        let is_wanted = self.is_wanted;
        let ask = |(sequence, debt): &(u64, Debt)| Ok(read(feed, *sequence, debt, is_wanted));
        ask_each(files.into_iter(), connections, ask, || self.works())
    }

    fn read(&self, sequence: u64, debt: &Debt) -> Reply<Changesets> {
        read(self.feed, sequence, debt, self.is_wanted)
    }

    /// Whether it has one of its two newest files.
    fn works(&self) -> bool {
        let newest = self.newest.map(|newest| [newest.sequence, newest.sequence.saturating_sub(1)]);
        newest.into_iter().flatten().any(|sequence| self.read(sequence, &Debt::default()).is_good())
    }

    fn time_of(&self, sequence: u64) -> Option<Time> {
        let state = match self.newest {
            Some(newest) if sequence == newest.sequence => Some(newest),
            _ => self.feed.state_if_kept(sequence).ok().flatten(),
        };
        state.map(|state| state.timestamp).filter(|time| !time.is_in_future())
    }

    /// Stores the files that have come, and owes the others, together with `progress`.
    fn commit(
        &mut self,
        replies: Replies<(u64, Debt), Changesets>,
        is_late: bool,
        progress: impl FnOnce(&mut Memory) -> Result<()>,
    ) -> Result<()> {
        let is_sound = replies.are_sound(|| self.works());
        let missing = memory::change(self.stage, |memory| {
            let missing = self.take(memory, replies, is_late, is_sound)?;
            progress(memory).map(|()| missing)
        })?;
        let missing = match missing[..] {
            [] => None,
            [only] => Some(format!("{} is missing", self.feed.change_url(only))),
            [first, ref more @ ..] => {
                Some(format!("{} and {} more are missing", self.feed.change_url(first), more.len()))
            }
        };
        if !is_sound {
            let cause = missing.unwrap_or("its files are damaged".into());
            let error = anyhow!(
                "the changeset feed fails: {cause}; check CHANGESET_FEED=, or try again later"
            );
            return Err(self.failure.take().unwrap_or(error));
        }
        missing.inspect(|missing| note!("warning: passed over for now: {missing}"));
        Ok(())
    }

    /// Returns the missing files that the log must name.
    fn take(
        &mut self,
        memory: &mut Memory,
        replies: Replies<(u64, Debt), Changesets>,
        is_late: bool,
        is_sound: bool,
    ) -> Result<Vec<u64>> {
        let time = memory.state()?.feed_time;
        let mut missing = Vec::new();
        for ((sequence, mut debt), reply) in replies.all {
            if let Reply::File(changesets, _) = reply {
                (self.store)(memory, File { is_late, changesets })?;
                memory.settle_debt(Owed::FeedFile(sequence))?;
                continue;
            }
            let is_news = memory.debt(Owed::FeedFile(sequence))?.is_none();
            debt.note(&reply, is_sound, time);
            memory.set_debt(Owed::FeedFile(sequence), &debt)?;
            match reply {
                Reply::Failed(error) => _ = self.failure.get_or_insert(error),
                Reply::Denied(error) if !is_sound => _ = self.failure.get_or_insert(error),
                Reply::Useless(error, _) if is_news => {
                    note!("warning: passed over for now: {error:#}")
                }
                _ if is_news || !is_sound => missing.push(sequence),
                _ => {}
            }
        }
        Ok(missing)
    }
}

fn read(
    feed: &Feed,
    sequence: u64,
    debt: &Debt,
    is_wanted: impl Fn(&Listing) -> bool,
) -> Reply<Changesets> {
    let reply = feed.download(sequence, debt.validator.as_ref());
    reply.read(|file| changesets::read(file.open()?, is_wanted))
}
