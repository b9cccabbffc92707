//! What the pages share: the document around them, and a summary's fields as escaped text.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::format::xml::escape;

pub const OSM: &str = "https://www.openstreetmap.org";
const STYLE: &str = include_str!("style.css");

/// `title` and `body` are markup. The policy keeps a page from loading anything but tiles.
pub fn document(title: &str, body: &str, has_tiles: bool) -> String {
    let images = if has_tiles { "data: http: https: file:" } else { "data:" };
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
         style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src {images}\">\n\
         <title>{title}</title>\n<link rel=\"icon\" href=\"data:,\">\n\
         <link rel=\"alternate\" type=\"application/atom+xml\" href=\"feed.atom\">\n\
         <style>\n{STYLE}</style>\n{body}\n\
         <footer>Map data © <a href=\"{OSM}/copyright\">OpenStreetMap contributors</a>, ODbL. \
         A flag says what happened, not that it was wrong. Times are UTC.</footer>\n</html>\n"
    )
}

/// Escaped; empty if it is unknown.
pub fn text(value: &Value) -> String {
    escape(value.as_str().unwrap_or_default())
}

pub fn mapper(summary: &Value) -> String {
    escape(summary["user"].as_str().unwrap_or("unknown mapper"))
}

pub fn mapper_url(summary: &Value) -> Option<String> {
    Some(format!("{OSM}/user/{}", utf8_percent_encode(summary["user"].as_str()?, NON_ALPHANUMERIC)))
}

/// Such as `2 created, 1 deleted`.
pub fn counts(summary: &Value) -> String {
    let fields = [
        ("created", "created"),
        ("modified", "modified"),
        ("deleted", "deleted"),
        ("indirect", "changed by members"),
    ];
    let some = fields.iter().filter(|(field, _)| summary[field] != 0);
    some.map(|(field, label)| format!("{} {label}", summary[field])).collect::<Vec<_>>().join(", ")
}

/// How often each flag is raised.
pub fn flag_counts(summary: &Value) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    for name in
        summary["flags"].as_array().into_iter().flatten().filter_map(|flag| flag["flag"].as_str())
    {
        *counts.entry(name).or_default() += 1;
    }
    counts
}
