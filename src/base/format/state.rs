//! A replication feed's state files and paths.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::base::model::Time;
use crate::base::sys::input::{Input, read_text};
use crate::base::sys::{AtPath, if_present};

/// Real state files are a few lines; Osmosis adds lists of transactions.
pub const MAX_STATE_BYTES: u64 = 1 << 20;
const MAX_RUN_BYTES: u64 = 1 << 30;
const SEQUENCE_LIMIT: u64 = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct State {
    pub sequence: u64,
    pub timestamp: Time,
}

impl State {
    /// Reads Java properties: comments, any order of keys, unknown keys, escaped colons.
    pub fn parse(text: &str) -> Result<State> {
        let value = |key: &str| {
            let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
            let pairs = lines.filter_map(|line| line.split_once(['=', ':']));
            let value = pairs.filter(|pair| pair.0.trim() == key).map(|pair| pair.1).next_back();
            let value = value.map(|value| value.trim().replace('\\', ""));
            value.with_context(|| format!("it has no {key}, so it is cut short or no state file"))
        };
        let number = value("sequenceNumber")?;
        let sequence = number.parse().ok().filter(|&sequence: &u64| sequence < SEQUENCE_LIMIT);
        let sequence =
            sequence.with_context(|| format!("sequenceNumber {number:.40?} is not a number"))?;
        Ok(State { sequence, timestamp: Time::parse_full(&value("timestamp")?)? })
    }

    /// Reads a line `SEQUENCE TIMESTAMP` for each of some consecutive files.
    pub fn read_run(list: &Path) -> Result<Vec<State>> {
        let mut states: Vec<State> = Vec::new();
        for (number, line) in (1..).zip(read_text(list, MAX_RUN_BYTES)?.lines()) {
            let follows = |state: &State| {
                state.sequence < SEQUENCE_LIMIT
                    && states.last().is_none_or(|last| last.sequence + 1 == state.sequence)
            };
            let state = State::parse_line(line).filter(follows).with_context(|| {
                format!(
                    "{}:{number}: {line:.40?} is not the next file; write SEQUENCE TIMESTAMP for each, in order",
                    Input::name_of(list)
                )
            })?;
            states.push(state);
        }
        Ok(states)
    }

    /// `SEQUENCE TIMESTAMP`
    pub fn parse_line(line: &str) -> Option<State> {
        let (sequence, timestamp) = line.split_once(' ')?;
        Some(State {
            sequence: sequence.parse().ok()?,
            timestamp: Time::parse_full(timestamp).ok()?,
        })
    }

    pub fn to_line(self) -> String {
        format!("{} {}\n", self.sequence, self.timestamp)
    }

    /// Reads the changeset feed's YAML, whose `sequence` is one less than its file's number.
    pub fn parse_yaml(text: &str) -> Result<State> {
        let value = |key: &str| {
            let value = text
                .lines()
                .filter_map(|line| line.split_once(':'))
                .find(|pair| pair.0.trim() == key);
            let value = value.map(|pair| pair.1.trim().trim_matches(['"', '\'']));
            value.with_context(|| format!("it has no {key}, so it is cut short or no state file"))
        };
        let sequence =
            value("sequence")?.parse::<u32>().ok().context("its sequence is not a number")?;
        let time = value("last_run")?.replacen(' ', "T", 1).replace(' ', "").replace("UTC", "Z");
        Ok(State { sequence: u64::from(sequence) + 1, timestamp: Time::parse_full(&time)? })
    }

    /// A state file of ours, if it is there.
    pub fn read(path: &Path) -> Result<Option<State>> {
        let Some(bytes) = if_present(std::fs::read(path)).at(path)? else { return Ok(None) };
        let state = State::parse(&String::from_utf8_lossy(&bytes));
        state.map(Some).map_err(|error| anyhow!("{}: {error:#}; remove it", path.display()))
    }

    pub fn to_text(self) -> String {
        let timestamp = self.timestamp.to_string().replace(':', "\\:");
        format!("sequenceNumber={}\ntimestamp={timestamp}\n", self.sequence)
    }
}

/// Sequence 6449815 with the suffix `.osc.gz` is `006/449/815.osc.gz`.
pub fn sequence_path(sequence: u64, suffix: &str) -> String {
    let millions = sequence / 1_000_000;
    let thousands = sequence / 1000 % 1000;
    let units = sequence % 1000;
    format!("{millions:03}/{thousands:03}/{units:03}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_spellings_read_alike_and_cut_ones_do_not() {
        let clean = "sequenceNumber=24\ntimestamp=2020-03-06T15\\:09\\:02Z\n";
        let state = State::parse(clean).unwrap();
        assert_eq!(state.to_text(), clean);
        let odd = "\u{feff}#sequenceNumber=9\r\ntimestamp = 2020-03-06T15:09:02Z\r\nx=\r\nsequenceNumber=24";
        assert_eq!(State::parse(odd).unwrap(), state);
        for cut in 0..clean.len() - 1 {
            assert!(State::parse(&clean[..cut]).is_err(), "{cut}");
        }
        assert_eq!(sequence_path(6449815, ".osc.gz"), "006/449/815.osc.gz");
    }
}
