//! The section of a page that tells how to undo some changesets.
//!
//! A mapper's page includes the changesets that are undone already: to undo one that took back another
//! would bring that one back. osm-revert takes one changeset at a time from a user who has made 10,
//! then 3 from 100, 10 from 500, and 30 from 3,000.

use askama::Template;

use super::assets::JOSM;
use super::settings::SiteSettings;

pub const OSM_REVERT: &str = "https://revert.monicz.dev/?changesets=";
/// The most that osm-revert takes from anyone but a moderator.
const OSM_REVERT_CHANGESETS: usize = 30;

#[derive(Template)]
#[template(path = "undo.html")]
pub(super) struct Undo<'a> {
    pub settings: &'a SiteSettings<'a>,
    pub what: String,
    /// The newest first.
    pub changesets: Vec<u32>,
    /// Those of them whose adiffs could be had.
    pub adiffs: Vec<u32>,
}

fn with_commas(changesets: &[u32]) -> String {
    Vec::from_iter(changesets.iter().map(u32::to_string)).join(",")
}

impl Undo<'_> {
    fn josm(&self) -> String {
        format!("{JOSM}/revert_changeset?id={}", with_commas(&self.changesets))
    }

    /// To be used in this order.
    fn osm_revert(&self) -> Vec<String> {
        let batches = self.changesets.chunks(OSM_REVERT_CHANGESETS);
        batches.map(|batch| format!("{OSM_REVERT}{}", with_commas(batch))).collect()
    }

    fn is_long(&self) -> bool {
        self.adiffs.len() > OSM_REVERT_CHANGESETS
    }
}
