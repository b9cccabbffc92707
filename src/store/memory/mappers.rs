//! Which changesets each mapper has made here. It is kept for good, at 13 bytes of key and value each.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Memory, Table, number, seconds};
use crate::model::{Author, Kind, Time};
use crate::store::memory::ledger::Direction;
use crate::store::osmx::Snapshot;
use crate::sys::AtPath;
use crate::sys::input::Input;
use crate::sys::output::Output;
use crate::sys::parallel::batches;

/// More make no difference to the priority, and are not read.
pub const ENOUGH_CHANGESETS: u32 = 30;
/// After so long, the memory has met most of the mappers who come regularly.
const LEARNING_SECONDS: i64 = 30 * 86_400;
/// A larger snapshot would take too long to read for its authors.
const MAX_SNAPSHOT_WAYS: u64 = 20_000_000;
/// OpenStreetMap's uids are far lower. Beside a higher one, all are anonymised and tell no account's age.
const MAX_REAL_UID: u32 = 100_000_000;

/// A mapper's past, as of the start of one changeset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Past {
    pub changesets: u32,
    /// On how many days they made those.
    pub days: u32,
    /// Whether the memory would know of others.
    pub is_known: bool,
    /// Their uid is in the highest tenth of those given out by then.
    pub is_recent_account: bool,
}

impl Memory<'_> {
    pub fn meet(&mut self, uid: u32, changeset: u32, start: Time) -> Result<()> {
        self.put_bytes(&Table::Mappers.of(uid).and(changeset), &seconds(start).to_be_bytes())?;
        if uid > self.highest_uid(start.plus(1))? {
            let (table, key) =
                (Table::NewestMappers.key(), Table::NewestMappers.key().and_time(start));
            let mut outdone = Vec::new();
            self.scan(&table, &key, Direction::Up, |time, other| {
                (number(other, 0) <= uid).then(|| outdone.push(number(time, 0))).is_some()
            })?;
            outdone
                .iter()
                .try_for_each(|&time| self.delete(&Table::NewestMappers.of(time)).map(drop))?;
            self.put_bytes(&key, &uid.to_be_bytes())?;
        }
        Ok(())
    }

    fn highest_uid(&self, before: Time) -> Result<u32> {
        let (table, mut highest) = (Table::NewestMappers.key(), 0);
        self.scan(&table, &table.clone().and_time(before), Direction::Down, |_, uid| {
            highest = number(uid, 0);
            false
        })?;
        Ok(highest)
    }

    /// Counts only what was opened before `changeset`, and had begun by its `start`.
    pub fn past(&mut self, uid: u32, changeset: u32, start: Time) -> Result<Past> {
        let (mapper, mut times) = (Table::Mappers.of(uid), Vec::new());
        self.scan(&mapper, &mapper, Direction::Up, |other, began| {
            let is_earlier = number(other, 0) < changeset;
            times.extend(
                Some(number(began, 0)).filter(|began| is_earlier && *began <= seconds(start)),
            );
            is_earlier && times.len() < ENOUGH_CHANGESETS as usize
        })?;
        let from = self.state()?.knows_mappers_from;
        if from.is_none() {
            self.update_state(|state| {
                state.knows_mappers_from = Some(start.plus(LEARNING_SECONDS))
            })?;
        }
        let (is_known, highest) =
            (from.is_some_and(|from| from <= start), self.highest_uid(start)?);
        Ok(Past {
            changesets: times.len() as u32,
            days: BTreeSet::from_iter(times.iter().map(|time| time / 86_400)).len() as u32,
            is_known,
            is_recent_account: is_known
                && (10_000..MAX_REAL_UID).contains(&highest)
                && (highest / 10 * 9..MAX_REAL_UID).contains(&uid),
        })
    }

    /// Takes in what `List` has written.
    pub fn meet_all(&mut self, list: &Path) -> Result<()> {
        let mut any = false;
        for line in Input::open(list)?.lines() {
            let numbers = Vec::from_iter(
                line.at(list)?.split(' ').filter_map(|word| word.parse::<u32>().ok()),
            );
            let [uid, changeset, start] = numbers[..] else { continue };
            any = true;
            if self.bytes(&Table::Mappers.of(uid).and(changeset))?.is_none() {
                self.meet(uid, changeset, Time::from_unix(start.into()))?;
            }
        }
        self.update_state(|state| {
            state.knows_mappers_from = any.then_some(Time::UNKNOWN).or(state.knows_mappers_from);
        })
    }
}

/// The changesets that some versions name, each with its mapper and its first time.
#[derive(Default)]
pub struct List(FxHashMap<u32, (u32, Time)>);

impl List {
    pub fn add(&mut self, author: &Author) {
        if author.uid != 0 && author.changeset != 0 {
            let (_, start) =
                self.0.entry(author.changeset).or_insert((author.uid, author.timestamp));
            *start = author.timestamp.min(*start);
        }
    }

    /// Untagged nodes are left out, since not every layout knows their authors.
    pub fn of_snapshot(snapshot: &Snapshot) -> Result<List> {
        let mut list = List::default();
        if snapshot.ids(Kind::Way, false)?.0 <= MAX_SNAPSHOT_WAYS {
            for kind in Kind::ALL {
                for ids in batches(snapshot.ids(kind, false)?.1, 4096) {
                    snapshot
                        .elements(kind, &ids?)?
                        .iter()
                        .for_each(|element| list.add(&element.author));
                }
            }
        }
        Ok(list)
    }

    pub fn write(self, path: &Path) -> Result<()> {
        let mut all = Vec::from_iter(self.0);
        all.sort_unstable();
        let (mut output, mut buffer) = (Output::create(path, false)?, Vec::new());
        for (changeset, (uid, start)) in all {
            buffer.extend(format!("{uid} {changeset} {}\n", seconds(start)).bytes());
            output.drain_if_full(&mut buffer)?;
        }
        output.finish(&buffer)
    }
}
