//! Whole seconds in UTC.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// A moment, to the second. It parses from `2024`, `2024-05`, `2024-05-01` and so on down to
/// `2024-05-01T10:00:59Z`, always in UTC, and prints in that last form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        Time::parse_full(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Time {
    /// The Unix epoch, which stands for "unknown" in an element.
    pub(crate) const UNKNOWN: Time = Time(0);

    pub(crate) fn from_unix(seconds: i64) -> Time {
        Time(seconds.clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second()))
    }

    pub(crate) fn unix(self) -> i64 {
        self.0
    }

    pub(crate) fn now() -> Time {
        Time(Timestamp::now().as_second())
    }

    /// By more than two clocks may differ.
    pub(crate) fn is_in_future(self) -> bool {
        self > Time::now().plus(15 * 60)
    }

    pub(crate) fn known(self) -> Option<Time> {
        (self != Time::UNKNOWN).then_some(self)
    }

    pub(crate) fn plus(self, seconds: i64) -> Time {
        Time::from_unix(self.0.saturating_add(seconds))
    }

    /// Reads a timestamp in a data file, which must be complete: a short one was cut off.
    pub(crate) fn parse_full(text: &str) -> Result<Time> {
        let timestamp = text.parse::<Timestamp>().ok().filter(|time| time.as_second() >= 0);
        let timestamp = timestamp.with_context(|| {
            format!("{text:.40?} is not a timestamp; write it like 2024-05-01T10:00:59Z")
        })?;
        Ok(Time(timestamp.as_second()))
    }

    pub(crate) fn civil(self) -> DateTime {
        Offset::UTC.to_datetime(Timestamp::from_second(self.0).unwrap_or_default())
    }

    pub(crate) fn from_civil(civil: DateTime) -> Option<Time> {
        Offset::UTC.to_timestamp(civil).ok().map(|timestamp| Time(timestamp.as_second()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Timestamp::from_second(self.0).unwrap_or_default().fmt(f)
    }
}

impl FromStr for Time {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Time> {
        parse_instant(text.trim()).with_context(|| {
            format!(
                "{text:?} is not a time; write it in UTC like 2024-05-01 or 2024-05-01T10:00:59Z"
            )
        })
    }
}

/// Missing parts take their lowest value, and a fraction of a second is dropped.
fn parse_instant(text: &str) -> Option<Time> {
    const LOWEST: &str = "0000-01-01T00:00:00";
    let text = text.strip_suffix('Z').unwrap_or(text);
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let dashed = match text.split_once('.') {
        Some((whole, fraction)) if whole.len() == LOWEST.len() && digits(fraction) => whole.into(),
        _ if digits(text) && text.len() == 6 => format!("{}-{}", &text[..4], &text[4..]),
        _ if digits(text) && text.len() == 8 => {
            format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..])
        }
        _ => text.to_owned(),
    };
    let fits = |(byte, model): (u8, u8)| {
        if model.is_ascii_digit() { byte.is_ascii_digit() } else { byte == model }
    };
    let whole_parts = [4, 7, 10, 13, 16, 19].contains(&dashed.len());
    if !whole_parts || !dashed.bytes().zip(LOWEST.bytes()).all(fits) {
        return None;
    }
    Time::from_civil(format!("{dashed}{}", &LOWEST[dashed.len()..]).parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_instants_take_their_lowest_value() {
        for (text, full) in [
            ("2014", "2014-01-01T00:00:00Z"),
            ("201403", "2014-03-01T00:00:00Z"),
            ("20140309", "2014-03-09T00:00:00Z"),
            ("2014-03-09T07Z", "2014-03-09T07:00:00Z"),
            ("2014-03-09T07:08:09.999", "2014-03-09T07:08:09Z"),
        ] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), full);
        }
    }

    #[test]
    fn offsets_and_ambiguous_dates_are_refused() {
        for text in ["", "-2014", "2014-02-30", "01/02/2014", "2014-03-09T07:08+01", "2014-3-9"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
