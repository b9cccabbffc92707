//! `<id>.html`: one changeset's map and objects.

mod blanks;
mod body;
mod shapes;

use anyhow::Result;
use askama::Template;

pub use self::body::Body;
use self::body::{Entry, Group};
pub use self::shapes::{Point, project};
use super::assets::{self, Frame, JOSM};
use super::paths;
use super::settings::SiteSettings;
use super::undo::Undo;
use crate::base::format::summary::{Context, State, Summary};
use crate::base::geometry::middle_and_size;
use crate::base::model::Time;
use crate::changes::Changes;
use crate::changes::picture::Role;
use crate::review::memory::Memory;
use crate::review::memory::edits::{MAX_WATCHED_EDITS, NEIGHBOURS};
use crate::review::memory::list::List;
use crate::review::memory::records::{Deleted, Record};
use crate::review::priority::LOOK_FIRST;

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
    settings: &'a SiteSettings<'a>,
    memory: &'a Memory<'a>,
    id: u32,
    record: &'a Record,
    summary: &'a Summary,
    context: &'a Context,
    body: &'a Body,
    is_missing: bool,
    tiles: &'a [String],
    /// The script that names members, if there is one.
    member_names: Option<String>,
}

/// Another changeset's edit of the same object.
struct Neighbour {
    changeset: u32,
    time: Time,
    is_later: bool,
}

/// Without a `body`, the page says that the adiff could not be had.
pub fn write(
    settings: &SiteSettings,
    memory: &Memory,
    record: &Record,
    summary: &Summary,
    body: Option<&Body>,
    tiles: &[String],
) -> Result<String> {
    let id = summary.changeset.unwrap_or(0);
    let context = &summary.context.clone().unwrap_or_default();
    Ok(Page {
        frame: Frame::new(settings, ""),
        settings,
        memory,
        id,
        record,
        summary,
        context,
        is_missing: body.is_none(),
        body: body.unwrap_or(&Body::new(&Changes::of(&[]), &[], String::new())),
        tiles,
        member_names: (body.is_some() && memory.has_named_members(id)?)
            .then(|| paths::member_names(id)),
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

    fn undo(&self) -> Undo<'_> {
        let changesets = vec![self.id];
        let adiffs = vec![self.id];
        Undo { settings: self.settings, what: "it".into(), changesets, adiffs }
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
        match self.memory.shared_record(*changeset) {
            Ok(Some(record)) if !record.lists.is_empty() => format!("{changeset}.html"),
            _ => format!("{}/changeset/{changeset}", self.frame.map),
        }
    }

    fn is_large(&self) -> bool {
        self.summary.created + self.summary.modified + self.summary.deleted > MAX_WATCHED_EDITS
    }

    /// Of a change, unless all of the changeset stands.
    fn state(&self, entry: &Entry) -> Option<&'static str> {
        self.record.state.filter(|_| !self.record.is_untouched())?;
        let fate = self.memory.fate_of(self.id, &entry.tracked).ok()??;
        Some(match (fate.how_deleted(), fate.state()) {
            (Some(deleted), _) => deleted.words(),
            (_, State::Stands) => "still stands",
            (_, State::Undone) if !fate.mended_by.is_empty() => "mended",
            (_, state) => state.words(),
        })
    }

    /// The changesets of which it put something back.
    fn reverts(&self) -> Vec<u32> {
        let all = self.record.reverts.iter().copied();
        all.filter(|other| !self.record.deletes.contains(other)).collect()
    }

    fn neighbours(&self, entry: &Entry) -> Vec<Neighbour> {
        let is_wanted = entry.is_thing && !(self.is_large() && entry.role == Role::Created);
        let history =
            if is_wanted { self.memory.history(entry.key).unwrap_or_default() } else { Vec::new() };
        let ours = history.iter().position(|edit| edit.changeset == self.id);
        let Some(ours) = ours else { return Vec::new() };
        let window = self.settings.options.days.saturating_mul(86_400);
        let near = history.iter().enumerate().filter(|(index, edit)| {
            (1..=NEIGHBOURS).contains(&index.abs_diff(ours))
                && !(self.is_large() && *index > ours)
                && edit.time <= history[ours].time.saturating_add(window)
        });
        near.map(|(index, edit)| Neighbour {
            changeset: edit.changeset,
            time: Time::from_unix(edit.time.into()),
            is_later: index > ours,
        })
        .collect()
    }

    /// The end of an address that opens the map at a box.
    fn view(&self, bbox: &Option<[f64; 4]>) -> String {
        let Some(([lon, lat], [width, height])) = bbox.map(middle_and_size) else {
            return String::new();
        };
        let zoom = (360.0 / width.max(height)).log2().clamp(1.0, 19.0) as u8;
        format!("#map={zoom}/{lat:.5}/{lon:.5}")
    }

    /// Other tools, each opened at the place.
    fn tools(&self) -> Vec<(&str, String)> {
        let id = self.id;
        let map = self.frame.map;
        let view = self.view(&self.body.drawing.bbox);
        let host = map.split("://").last().unwrap_or(map).trim_start_matches("www.");
        let mut tools = vec![(host, format!("{map}/changeset/{id}{view}"))];
        tools.extend(
            self.frame.is_osm.then(|| ("OSMCha", format!("https://osmcha.org/changesets/{id}"))),
        );
        tools.extend((!view.is_empty()).then(|| ("Edit here", format!("{map}/edit{view}"))));
        tools.extend(self.josm().filter(|_| self.frame.is_osm));
        tools
    }

    /// The API sends only a small box, so of a wide changeset JOSM gets the most telling place.
    fn josm(&self) -> Option<(&'static str, String)> {
        let is_small = |&[west, south, east, north]: &[f64; 4]| {
            west <= east && (east - west).max(north - south) < MAX_EDITOR_DEGREES
        };
        let (label, [west, south, east, north]) = match self.body.drawing.bbox.filter(is_small) {
            Some(bbox) => ("JOSM: the area", bbox),
            None => {
                let [lon, lat] = self.body.places.first()?.degrees();
                ("JOSM: only 200 m of it", [lon, lat, lon, lat])
            }
        };
        let [left, right] = [west - 0.001, east + 0.001].map(|lon| lon.clamp(-180.0, 180.0));
        let [bottom, top] = [south - 0.001, north + 0.001].map(|lat| lat.clamp(-90.0, 90.0));
        Some((
            label,
            format!(
                "{JOSM}/load_and_zoom?new_layer=true&left={left:.5}&bottom={bottom:.5}&right={right:.5}&top={top:.5}"
            ),
        ))
    }
}
