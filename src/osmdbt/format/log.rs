//! osmdbt's log files: which versions were committed, one to a line.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::base::model::{Key, Kind, Time};
use crate::base::sys::input::read_text;
use crate::base::sys::log::note;
use crate::base::sys::order::Order;

const MAX_LOG_BYTES: u64 = 16 << 30;

/// A position in PostgreSQL's write-ahead log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lsn(pub u64);

impl fmt::Display for Lsn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:X}/{:X}", self.0 >> 32, self.0 as u32)
    }
}

impl FromStr for Lsn {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Lsn> {
        let half = |hex| u32::from_str_radix(hex, 16).ok().map(u64::from);
        let parsed = text
            .split_once(['/', '-'])
            .and_then(|(high, low)| Some(Lsn(half(high)? << 32 | half(low)?)));
        parsed.with_context(|| format!("{text:.40?} is not an LSN; write it like 16/B374D848"))
    }
}

/// One version of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entry {
    pub key: Key,
    pub version: u32,
    pub changeset: u32,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{} v{} c{}", self.key.kind.letter(), self.key.id, self.version, self.changeset)
    }
}

pub fn name_for_lsn(now: Time, lsn: Lsn) -> String {
    format!("osm-repl-{now}-lsn-{}.log", lsn.to_string().replace('/', "-"))
}

pub fn name_for_minute(now: Time, minute: Time) -> String {
    format!("osm-repl-{now}-{minute}.log")
}

/// None for a log that `fake-log` wrote.
pub fn lsn_of_name(name: &str) -> Option<Lsn> {
    name.split_once("-lsn-")?.1.split_once(".log")?.0.parse().ok()
}

/// By name, but with the LSNs of one second compared as numbers.
pub fn sort_names(names: &mut [String]) {
    names.order_by_key(|name| (name.split("-lsn-").next().map(str::to_owned), lsn_of_name(name)));
}

/// The new versions in a log, each with its LSN.
pub fn read(path: &Path) -> Result<Vec<(Lsn, Entry)>> {
    parse(&read_text(path, MAX_LOG_BYTES)?, &path.display().to_string())
}

pub fn parse(text: &str, name: &str) -> Result<Vec<(Lsn, Entry)>> {
    let mut entries = Vec::new();
    let mut fields = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        fields.clear();
        fields.extend(line.split_ascii_whitespace());
        match fields[..] {
            [lsn, _, "N", ref version @ ..] => {
                let entry = entry(version).with_context(|| {
                    format!("{name}:{number}: {line:.80?} is not like `0/0 0 N n123 v2 c456`; mend the line")
                })?;
                entries.push((lsn.parse().unwrap_or_default(), entry));
            }
            [_] | [_, _] => note!(
                "{name}:{number}: warning: skipped {line:.80?}, which has the wrong number of fields"
            ),
            [_, _, "X", ..] => {
                note!("{name}:{number}: warning: skipped the decoding error {line:.200?}")
            }
            _ => {}
        }
    }
    Ok(entries)
}

fn entry(fields: &[&str]) -> Option<Entry> {
    let [element, version, changeset] = fields else { return None };
    let (kind, id) = Kind::ALL
        .into_iter()
        .find_map(|kind| Some((kind, element.strip_prefix(kind.letter())?)))?;
    Some(Entry {
        key: kind.key(id.parse::<i64>().ok()?.try_into().ok()?),
        version: version.strip_prefix('v')?.parse().ok()?,
        changeset: changeset.strip_prefix('c')?.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lsns_are_unpadded_and_sort_as_numbers() {
        let [early, late] = ["0-f", "0/10"].map(|text| text.parse::<Lsn>().unwrap());
        let mut names = [late, early].map(|lsn| name_for_lsn(Time::UNKNOWN, lsn));
        sort_names(&mut names);
        assert_eq!(names[0], "osm-repl-1970-01-01T00:00:00Z-lsn-0-F.log");
        assert_eq!(lsn_of_name(&format!("{}.done", names[1])), Some(late));
        assert_eq!(lsn_of_name(&name_for_minute(Time::UNKNOWN, Time::UNKNOWN)), None);
    }

    #[test]
    fn only_n_lines_count_and_a_damaged_one_is_fatal() {
        let entries =
            parse("0/1 7 N w20 v1 c3\r\n0/2 7 R n1 v1 c1 NULL\nshort\n0/4 7 C\n", "log").unwrap();
        assert_eq!(
            entries.iter().map(|(lsn, entry)| format!("{lsn} {entry}")).collect::<Vec<_>>(),
            ["0/1 w20 v1 c3"]
        );
        assert!(parse("0/3 7 N n1", "log").is_err());
        assert!(parse("0/1 7 N x20 v1 c3", "log").is_err());
        assert!(parse("0/1 7 N w20 1 c3", "log").is_err());
    }
}
