//! The times that a file's versions cover, and whether it can answer for the past.

use crate::base::format::header::Header;
use crate::base::model::{Element, Time};

#[derive(Default)]
pub struct Era {
    /// Of the first and the last edit.
    range: Option<(Time, Time)>,
    has_old_versions: bool,
    lacks_old_versions: bool,
}

impl Era {
    pub fn of(header: &Header) -> Era {
        Era { has_old_versions: header.history, ..Era::default() }
    }

    pub fn see_time(&mut self, time: Time) {
        if let Some(time) = time.known() {
            let (first, last) = self.range.unwrap_or((time, time));
            self.range = Some((first.min(time), last.max(time)));
        }
    }

    pub fn see_times_of(&mut self, other: &Era) {
        <[Time; 2]>::from(other.range()).into_iter().for_each(|time| self.see_time(time));
    }

    /// Takes all versions of one element.
    pub fn see(&mut self, versions: &[Element]) {
        versions.iter().for_each(|version| self.see_time(version.author.timestamp));
        self.has_old_versions |= versions.len() > 1 || !versions[0].visible;
        self.lacks_old_versions |= versions[0].version != 1;
    }

    pub fn range(&self) -> (Time, Time) {
        self.range.unwrap_or_default()
    }

    /// Refuses to tell from a snapshot how the map was at `time`.
    pub fn check_past(&self, name: &str, time: Time) -> anyhow::Result<()> {
        anyhow::ensure!(
            !self.lacks_old_versions
                || self.has_old_versions
                || self.range.is_none_or(|(_, last)| time >= last),
            "{name}: it is a snapshot without old versions, so the past would lack all that has been \
             edited or deleted since; give a full-history file (.osh.pbf)"
        );
        Ok(())
    }
}
