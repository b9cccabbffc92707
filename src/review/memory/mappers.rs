//! Which changesets each mapper has made here. It is kept for good, at 13 bytes of key and value each.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::Path;

use anyhow::Result;

use super::records::Past;
use super::stored::{Seconds, seconds};
use super::table::{Table, TableId};
use super::{Expiry, Memory, ReviewState};
use crate::base::model::Time;
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::ledger::Direction;

/// By uid and changeset: when that began.
const MAPPERS: Table<(u32, u32), Seconds> = Table::new(TableId::Mappers);
/// By time: a uid higher than all before it.
const NEWEST: Table<Seconds, u32> = Table::new(TableId::NewestMappers);

/// More make no difference to the priority, and are not read.
pub const ENOUGH_CHANGESETS: u32 = 30;
/// After so long, the memory has met most of the mappers who come regularly.
const LEARNING_SECONDS: i64 = 30 * 86_400;
/// OpenStreetMap's uids are far lower. Beside a higher one, all are anonymised and tell no account's age.
const MAX_REAL_UID: u32 = 100_000_000;

impl Memory<'_> {
    /// Notes that a mapper began a changeset at `start`.
    pub fn meet(&mut self, uid: u32, changeset: u32, start: Time) -> Result<()> {
        self.put(&MAPPERS, (uid, changeset), &seconds(start))?;
        if uid <= self.highest_uid(start.plus(1))? {
            return Ok(());
        }
        let mut outdone = Vec::new();
        self.scan(&NEWEST, seconds(start), Direction::Up, |time, other| {
            outdone.extend((other <= uid).then_some(time));
            other <= uid
        })?;
        for time in outdone {
            self.delete(&NEWEST, time)?;
        }
        self.put(&NEWEST, seconds(start), &uid).map(drop)
    }

    pub fn drop_from_mapper(&mut self, uid: u32, changeset: u32) -> Result<()> {
        self.delete(&MAPPERS, (uid, changeset)).map(drop)
    }

    /// Shows `visit` the mapper's changesets next to `from`, and when each began, while it returns true.
    pub(super) fn scan_mapper(
        &self,
        uid: u32,
        from: u32,
        direction: Direction,
        visit: impl FnMut(u32, Seconds) -> bool,
    ) -> Result<()> {
        self.scan(&MAPPERS.of(uid), from, direction, visit)
    }

    /// Marks as stale the mapper's changesets whose past differs when this one comes or goes.
    pub fn mark_later_ones(&mut self, uid: u32, changeset: u32) -> Result<()> {
        let counted = self.keys(&MAPPERS.of(uid))?.into_iter().take(ENOUGH_CHANGESETS as usize + 2);
        counted.filter(|other| *other > changeset).try_for_each(|other| self.mark_stale(other))
    }

    /// Another's adiffs come in any order. So every mapper's past is counted from the oldest reviewed
    /// changeset, and again when an older one comes.
    pub fn reach_back(&mut self) -> Result<()> {
        let oldest = self.first_scored()?.map(|changeset| self.record(changeset)).transpose()?;
        let Some(start) = oldest.flatten().and_then(|record| record.summary.start) else {
            return Ok(());
        };
        if self.state()?.whole_from == Some(start) {
            return Ok(());
        }
        self.update_state(|state| {
            state.whole_from = Some(start);
            state.knows_mappers_from = Some(start.plus(LEARNING_SECONDS));
        })?;
        self.mark_unexpired_stale(Expiry::Window)
    }

    fn highest_uid(&self, before: Time) -> Result<u32> {
        let mut highest = 0;
        self.scan(&NEWEST, seconds(before), Direction::Down, |_, uid| {
            highest = uid;
            false
        })?;
        Ok(highest)
    }

    /// Counts only what was opened before `changeset`, and had begun by its `start`.
    pub fn past(&mut self, uid: u32, changeset: u32, start: Time) -> Result<Past> {
        let mut times = Vec::new();
        self.scan_mapper(uid, 0, Direction::Up, |other, began| {
            let is_earlier = other < changeset;
            if is_earlier && began <= seconds(start) {
                times.push(began);
            }
            is_earlier && times.len() < ENOUGH_CHANGESETS as usize
        })?;
        let ReviewState { knows_mappers_from: from, whole_from, .. } = self.state()?;
        if from.and(whole_from).is_none() {
            self.update_state(|state| {
                state.knows_mappers_from.get_or_insert(start.plus(LEARNING_SECONDS));
                state.whole_from.get_or_insert(start);
            })?;
        }
        let is_known = from.is_some_and(|from| from <= start);
        let highest = self.highest_uid(start)?;
        Ok(Past {
            changesets: times.len() as u32,
            days: BTreeSet::from_iter(times.iter().map(|time| time / 86_400)).len() as u32,
            is_known,
            since: whole_from.or(Some(start)).filter(|since| *since <= start),
            is_recent_account: is_known
                && (10_000..MAX_REAL_UID).contains(&highest)
                && (highest / 10 * 9..MAX_REAL_UID).contains(&uid),
        })
    }

    /// The mapper's changesets that have been reviewed, or are listed as not to be had.
    pub fn changesets_of(&self, uid: u32) -> Result<Vec<u32>> {
        let mut changesets = self.keys(&MAPPERS.of(uid))?;
        changesets.retain(|&changeset| self.has_record(changeset).unwrap_or(false));
        Ok(changesets)
    }

    /// Takes in a list of `UID CHANGESET TIME` lines. One that begins with `TIME CHECKSUM` is of a
    /// snapshot, which names only each object's last editor; the others are of a whole history.
    pub fn meet_all(&mut self, list: &Path) -> Result<()> {
        let mut any = false;
        let mut whole_from = Time::UNKNOWN;
        let mut origin = None;
        for line in Input::open(list)?.lines() {
            let numbers = Vec::from_iter(
                line.at(list)?.split(' ').filter_map(|word| word.parse::<u32>().ok()),
            );
            if let [time, checksum] = numbers[..] {
                whole_from = Time::from_unix(time.into());
                origin = Some(checksum);
            }
            let [uid, changeset, start] = numbers[..] else { continue };
            any = true;
            if !self.has(&MAPPERS, (uid, changeset))? {
                self.meet(uid, changeset, Time::from_unix(start.into()))?;
            }
        }
        self.update_state(|state| {
            state.knows_mappers_from = any.then_some(Time::UNKNOWN).or(state.knows_mappers_from);
            state.origin = state.origin.or(origin);
            state.whole_from = state
                .whole_from
                .or(Some(whole_from).filter(|time| origin.is_none() || time.known().is_some()));
        })
    }
}
