//! The style and the scripts that all pages share, and what else the templates share. Old pages are
//! not written again, so a change to these files must still suit them.

use std::fmt;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::settings::SiteSettings;
use crate::base::format::summary::{Context, Summary};
pub use crate::base::format::svg::isolated;
use crate::base::model::Time;

/// Joins some source files.
macro_rules! joined {
    ($($name:literal),+) => { concat!($(include_str!(concat!("assets/", $name))),+) };
}

/// Old pages ask for these names alone, so a new script is published as a part of one of them.
pub const ALL: [(&str, &str); 5] = [
    ("site.css", joined!("site.css")),
    ("marks.js", joined!("query.js", "marks.js")),
    ("list.js", joined!("sheets.js", "list.js")),
    ("map.js", joined!("tiles.js", "map.js")),
    ("page.js", joined!("released.js", "page.js")),
];
/// Where JOSM listens for remote control.
pub const JOSM: &str = "http://127.0.0.1:8111";

/// What the document around each page needs.
pub struct Frame<'a> {
    /// The way up to the folder `review`.
    pub root: &'static str,
    pub site: &'a str,
    /// What the content security policy lets in for the tiles.
    pub tile_origin: String,
    /// The map's own website, and whether that is OpenStreetMap's, which other services know.
    pub map: &'a str,
    pub is_osm: bool,
    /// Keeps a browser from using the assets that it has from an earlier release.
    pub version: &'static str,
}

impl<'a> Frame<'a> {
    pub fn new(settings: &'a SiteSettings, root: &'static str) -> Frame<'a> {
        let origin = settings.options.tiles.as_ref().and_then(|tiles| tiles.origin());
        let map = settings.map();
        let tile_origin = origin.unwrap_or_default();
        Frame {
            root,
            site: settings.title(),
            tile_origin,
            map,
            is_osm: settings.is_osm(),
            version: crate::VERSION,
        }
    }
}

pub fn profile(map: &str, user: &str) -> String {
    format!("{map}/user/{}", utf8_percent_encode(user, NON_ALPHANUMERIC))
}

pub fn minute(time: &Time) -> impl fmt::Display + use<> {
    time.civil().strftime("%Y-%m-%d %H:%M")
}

/// In place of the counts, for a changeset that is not known to meet the area.
pub fn missing(context: &Context) -> &'static str {
    match context.missing_edits {
        Some(_) => "a part of its adiff could not be had",
        None => "its adiff could not be had",
    }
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

/// It differs once a changeset has grown, so that a browser's "seen" no longer holds.
pub fn size(summary: &Summary) -> String {
    let edits = summary.created + summary.modified + summary.deleted;
    format!("{edits}.{:x}", summary.end.unwrap_or_default().unix() % 0x20000)
}

/// A name that keeps its place among our words, whichever way it is written.
pub fn in_place(name: &str) -> String {
    // No script before Hebrew runs from the right, and what overrides a direction comes after it.
    let may_turn = name.chars().any(|letter| letter >= '\u{590}');
    if may_turn { format!("\u{2068}{name}\u{2069}") } else { name.into() }
}
