//! The style and the scripts that all pages share, and what else the templates share. Old pages are
//! never written again, so a change to these files must still suit them.

use std::fmt;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::options::Settings;
use crate::format::summary::Summary;
use crate::model::Time;

macro_rules! built_in {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("assets/", $name)))),+] };
}

pub const ALL: [(&str, &str); 5] =
    built_in!["site.css", "marks.js", "list.js", "map.js", "page.js"];
pub const OSM: &str = "https://www.openstreetmap.org";

/// What the document around each page needs.
pub struct Frame<'a> {
    /// The way up to the folder `review`.
    pub root: &'static str,
    pub site: &'a str,
    /// What the content security policy lets in for the tiles.
    pub tile_origin: String,
}

impl<'a> Frame<'a> {
    pub fn new(settings: &'a Settings, root: &'static str) -> Frame<'a> {
        let origin = settings.options.tiles.as_ref().and_then(|tiles| tiles.origin());
        Frame { root, site: settings.title(), tile_origin: origin.unwrap_or_default() }
    }
}

pub fn profile(user: &str) -> String {
    format!("{OSM}/user/{}", utf8_percent_encode(user, NON_ALPHANUMERIC))
}

pub fn minute(time: &Time) -> impl fmt::Display + use<> {
    time.civil().strftime("%Y-%m-%d %H:%M")
}

/// Such as `2 created, 1 deleted`.
pub fn counts(summary: &Summary) -> String {
    let all = [
        (summary.created, "created"),
        (summary.modified, "modified"),
        (summary.deleted, "deleted"),
        (summary.indirect, "changed by members"),
    ];
    let some = Vec::from_iter(
        all.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
    );
    if some.is_empty() { "no lasting change".into() } else { some.join(", ") }
}

/// Keeps each quoted name to itself, so that two right-to-left ones do not change places.
pub fn isolated(detail: &str) -> String {
    detail.replace('“', "“\u{2068}").replace('”', "\u{2069}”")
}
