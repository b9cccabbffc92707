//! The times that a file's versions cover, and whether it can answer for the past.

use crate::format::header::Header;
use crate::model::{Element, Time};
use crate::sys::log::note;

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

    /// Takes all versions of one element.
    pub fn see(&mut self, versions: &[Element]) {
        versions.iter().for_each(|version| self.see_time(version.author.timestamp));
        self.has_old_versions |= versions.len() > 1 || !versions[0].visible;
        self.lacks_old_versions |= versions[0].version != 1;
    }

    pub fn range(&self) -> (Time, Time) {
        self.range.unwrap_or_default()
    }

    /// Warns if the file is a snapshot, and is asked how the map was at `time`.
    pub fn check_past(&self, name: &str, time: Time) {
        if self.lacks_old_versions
            && !self.has_old_versions
            && self.range.is_none_or(|(_, last)| time < last)
        {
            note!(
                "{name}: warning: it is a snapshot without old versions, so the past lacks all that has been \
                 edited or deleted since; give a full-history file (.osh.pbf)"
            );
        }
    }
}
