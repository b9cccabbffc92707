//! The feed's time, by which parts age. The wall clock would be wrong after a stall: the feed can
//! still add to what looks old.
//!
//! `clock` has a line `SEQUENCE TIMESTAMP` for each recent file. Any one line may be wrong, torn or
//! lost, so each conclusion rests on two.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;

use super::{Lock, Stage};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::order::map_of;
use crate::base::sys::{AtPath, if_present, publish};

const CLOCK_FILE: &str = "clock";
/// The wall clock and the feed's time at the last scan of the whole stage.
const SCANNED_FILE: &str = "scanned";
const SCAN_EVERY_SECONDS: u64 = 3600;

/// Readings by sequence.
pub struct Clock(Vec<State>);

impl Clock {
    /// The last two readings, or as many as there are.
    pub fn latest(&self) -> &[State] {
        &self.0[self.0.len().saturating_sub(2)..]
    }

    pub fn first_sequence(&self) -> Option<u64> {
        self.0.first().map(|state| state.sequence)
    }

    pub fn first(&self) -> Option<Time> {
        self.0.first().and_then(|state| state.timestamp.known())
    }

    /// A time that the feed has surely reached.
    pub fn now(&self) -> Option<Time> {
        let [previous, last] = self.latest() else { return None };
        Some(previous.timestamp.min(last.timestamp).min(Time::now()))
    }

    /// The last sequence that is surely `seconds` old. A reading that steps back needs its
    /// successor to agree.
    pub fn last_older_than(&self, seconds: i64) -> Option<u64> {
        let limit = self.now()?.plus(-seconds);
        let times = &self.0;
        let is_old = |index: usize| times.get(index).is_some_and(|state| state.timestamp <= limit);
        let steps_back =
            |index: usize| index > 0 && times[index].timestamp < times[index - 1].timestamp;
        let last = (0..times.len())
            .rfind(|&index| is_old(index) && (!steps_back(index) || is_old(index + 1)));
        last.map(|index| times[index].sequence)
    }
}

impl Stage {
    pub fn clock(&self) -> Result<Clock> {
        self.clock_up_to(self.position()?.map_or(0, |position| position.sequence))
    }

    /// A torn line runs into the next, which can make a number far too large.
    pub(crate) fn clock_up_to(&self, last: u64) -> Result<Clock> {
        let reading = |line| State::parse_line(line).map(|state| (state.sequence, state.timestamp));
        let readings: BTreeMap<u64, Time> =
            map_of(self.text(CLOCK_FILE)?.lines().filter_map(reading));
        let states =
            readings.range(..=last).map(|(&sequence, &timestamp)| State { sequence, timestamp });
        Ok(Clock(states.collect()))
    }

    /// Call it only after the position has moved. Not synced: a lost line only delays gc.
    pub fn tick(&self, state: State) -> Result<()> {
        let path = self.path(CLOCK_FILE);
        let _not_trimmed = self.lock(Lock::Merge)?;
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(state.to_line().as_bytes())).at(&path)
    }

    /// Adds the position's reading, unless the clock has it.
    pub fn catch_up_clock(&self) -> Result<()> {
        let Some(position) = self.position()? else { return Ok(()) };
        let clock = self.clock_up_to(position.sequence)?;
        let is_behind = clock.0.last().is_none_or(|last| last.sequence < position.sequence);
        if is_behind && position.timestamp.known().is_some() { self.tick(position) } else { Ok(()) }
    }

    /// Forgets the readings before `sequence`.
    pub fn trim_clock(&self, sequence: u64) -> Result<()> {
        let _no_tick = self.lock(Lock::Merge)?;
        let clock = self.clock()?;
        let kept = &clock.0[clock.0.partition_point(|state| state.sequence < sequence)..];
        if kept.len() == clock.0.len() {
            return Ok(());
        }
        publish::write(
            &self.path(CLOCK_FILE),
            kept.iter().map(|state| state.to_line()).collect::<String>().as_bytes(),
        )
    }

    /// Whether the wall clock or the feed's has moved an hour, either way, since the last scan.
    pub fn is_scan_due(&self) -> Result<bool> {
        let text = self.text(SCANNED_FILE)?;
        let mut then = text.split_whitespace().map(|word| Time::parse_full(word).ok());
        Ok(self.both_times()?.into_iter().any(|now| {
            then.next()
                .flatten()
                .is_none_or(|then| now.unix().abs_diff(then.unix()) >= SCAN_EVERY_SECONDS)
        }))
    }

    pub fn note_scan(&self) -> Result<()> {
        let [wall, feed] = self.both_times()?;
        publish::write(&self.path(SCANNED_FILE), format!("{wall} {feed}\n").as_bytes())
    }

    fn both_times(&self) -> Result<[Time; 2]> {
        Ok([Time::now(), self.clock()?.now().unwrap_or_default()])
    }

    /// Of a file that may be missing or torn.
    pub(crate) fn text(&self, name: &str) -> Result<String> {
        let path = self.path(name);
        let bytes = if_present(fs::read(&path)).at(&path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_old(days: &[i64]) -> Option<u64> {
        let state = |(sequence, day): (u64, &i64)| State {
            sequence,
            timestamp: Time::from_unix(day * 86_400),
        };
        Clock((1..).zip(days).map(state).collect()).last_older_than(3 * 86_400)
    }

    #[test]
    fn one_wrong_reading_neither_ages_a_part_nor_stops_the_clock() {
        assert_eq!(last_old(&[10, 11, 14, 14]), Some(2));
        assert_eq!(last_old(&[10, 11, 99]), None);
        assert_eq!(last_old(&[10, 99, 11, 12, 15, 15]), Some(4));
        assert_eq!(last_old(&[10, 14, 1, 14, 14]), Some(1));
    }
}
