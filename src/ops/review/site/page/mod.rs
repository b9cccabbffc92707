//! `<id>.html`: one changeset's map and objects.

mod notes;
mod objects;
mod shapes;

use anyhow::Result;
use askama::Template;

use self::objects::Object;
pub use self::objects::{Body, BodyBuilder};
pub use self::shapes::{Point, project};
use super::assets::{self, Frame, OSM};
use super::lists::List;
use super::options::Settings;
use crate::format::summary::{Context, Summary};
use crate::model::Time;
use crate::ops::review::priority::LOOK_FIRST;
use crate::store::memory::Memory;
use crate::store::memory::edits::NEIGHBOURS;

/// More flags than these are found by their objects.
const MAX_FLAGS: usize = 12;
/// The API refuses to send a larger box.
const MAX_EDITOR_DEGREES: f64 = 0.05;
/// The changeset's tags that a reviewer uses.
const FACTS: [(&str, &str); 6] = [
    ("created_by", "Editor"),
    ("source", "Source"),
    ("imagery_used", "Imagery"),
    ("changesets_count", "Their changesets so far"),
    ("locale", "Language"),
    ("bot", "Bot"),
];

#[derive(Template)]
#[template(path = "changeset.html")]
struct Page<'a> {
    frame: Frame<'a>,
    settings: &'a Settings<'a>,
    memory: &'a Memory<'a>,
    id: u32,
    summary: &'a Summary,
    context: &'a Context,
    body: &'a Body,
    tiles: &'a [String],
}

/// Another changeset's edit of the same object.
struct Neighbour {
    changeset: u32,
    time: Time,
    is_later: bool,
}

pub fn write(
    settings: &Settings,
    memory: &Memory,
    summary: &Summary,
    body: &Body,
    tiles: &[String],
) -> Result<String> {
    let (id, context) =
        (summary.changeset.unwrap_or(0), &summary.context.clone().unwrap_or_default());
    Ok(Page {
        frame: Frame::new(settings, ""),
        settings,
        memory,
        id,
        summary,
        context,
        body,
        tiles,
    }
    .render()?)
}

impl Page<'_> {
    fn user(&self) -> &str {
        self.summary.user.as_deref().unwrap_or("unknown mapper")
    }

    fn mappers_page(&self) -> Option<String> {
        self.summary.uid.map(|uid| List::Mapper(uid).front())
    }

    fn tag(&self, key: &str) -> Option<&str> {
        Some(self.context.tags.as_ref()?.get(key)?)
    }

    fn facts(&self) -> Vec<(&str, &str)> {
        FACTS.iter().filter_map(|(key, label)| Some((*label, self.tag(key)?))).collect()
    }

    /// What the editor warned of, and the mapper uploaded all the same.
    fn warnings(&self) -> Vec<String> {
        let tags = self.context.tags.iter().flatten();
        tags.filter_map(|(key, count)| {
            Some(format!("{} ({count})", key.strip_prefix("warnings:")?.replace(['_', ':'], " ")))
        })
        .collect()
    }

    /// A changeset's page here if it has one, or else at OpenStreetMap.
    fn link(&self, changeset: &u32) -> String {
        match self.memory.record(*changeset) {
            Ok(Some(record)) if !record.lists.is_empty() => format!("{changeset}.html"),
            _ => format!("{OSM}/changeset/{changeset}"),
        }
    }

    fn neighbours(&self, object: &Object) -> Vec<Neighbour> {
        let history = self.memory.history(object.key).unwrap_or_default();
        let ours = history.iter().position(|edit| edit.changeset == self.id);
        let Some(ours) = ours else { return Vec::new() };
        let window = self.settings.options.days.saturating_mul(86_400);
        let near = history.iter().enumerate().filter(|(index, edit)| {
            (1..=NEIGHBOURS).contains(&index.abs_diff(ours))
                && edit.time <= history[ours].time.saturating_add(window)
        });
        near.map(|(index, edit)| Neighbour {
            changeset: edit.changeset,
            time: Time::from_unix(edit.time.into()),
            is_later: index > ours,
        })
        .collect()
    }

    /// Other tools, each opened at the place.
    fn tools(&self) -> Vec<(&str, String)> {
        let (id, josm) = (self.id, "http://127.0.0.1:8111");
        let place = self.body.drawing.place();
        let mut tools = vec![
            ("openstreetmap.org", format!("{OSM}/changeset/{id}{place}")),
            ("OSMCha", format!("https://osmcha.org/changesets/{id}")),
            ("osm-revert", format!("https://revert.monicz.dev/?changesets={id}")),
            ("Edit here", format!("{OSM}/edit{place}")),
            (
                "JOSM",
                format!(
                    "{josm}/import?new_layer=true&layer_name=changeset-{id}&upload_policy=never&url={OSM}/api/0.6/changeset/{id}/download"
                ),
            ),
        ];
        let is_small = |[west, south, east, north]: &[f64; 4]| {
            (east - west).max(north - south) < MAX_EDITOR_DEGREES
        };
        if let Some([west, south, east, north]) = self.summary.bbox.filter(is_small) {
            let [left, bottom, right, top] =
                [west - 0.001, south - 0.001, east + 0.001, north + 0.001];
            tools.push(("JOSM: the area", format!("{josm}/load_and_zoom?new_layer=true&left={left:.5}&bottom={bottom:.5}&right={right:.5}&top={top:.5}")));
        }
        tools
    }
}
