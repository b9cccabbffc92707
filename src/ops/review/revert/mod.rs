//! Writes the osmChange that undoes changesets on the map as it is now, for a person to upload.
//!
//! Each object is first merged on its own. Then whatever the API would refuse is taken back.

mod integrity;
mod three_way;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use crate::format::osm_xml::{ChangeWriter, Section};
use crate::format::zone;
use crate::geometry::Zone;
use crate::model::{Action, Author, Element, Key, Kind, Placed, Time};
use crate::ops::adiffs::attribution::for_each_attributed;
use crate::store::osmx::{Database, Snapshot};
use crate::sys::log::note;
use crate::sys::output::Output;

/// What is to become of an object.
struct Step {
    /// As the database has it. None if it is deleted.
    now: Option<Element>,
    /// With the version that the API has, and invisible if it is to be deleted.
    then: Element,
}

/// One edit to undo, without its geometry.
struct Edit {
    old: Option<Element>,
    new: Element,
    /// Whether an area's database would know all of the object.
    is_known: bool,
}

fn conflict(key: Key, what: impl std::fmt::Display) {
    note!("conflict: {key}: {what}");
}

/// Writes to stdout, and names each conflict on stderr.
pub fn run(database: &Path, adiffs: &[impl AsRef<Path>]) -> Result<()> {
    let opened = Database::open(database)?;
    let snapshot = opened.snapshot()?;
    let zone = snapshot
        .zone()?
        .map(|text| zone::parse(&text))
        .transpose()
        .with_context(|| database.display().to_string())?;
    if zone.is_some() {
        note!(
            "warning: {} holds one area, so it cannot know the changesets' edits outside it, nor what uses an object from there",
            database.display()
        );
    }
    let (mut steps, reached) = (BTreeMap::new(), snapshot.timestamp()?);
    let mut members = BTreeSet::new();
    for (key, edits) in own_edits(adiffs, zone.as_ref())? {
        members.extend(edits.iter().flat_map(|edit| &edit.old).flat_map(Element::children));
        let now = snapshot.elements(key.kind, &[key.id])?.pop();
        let is_known = match (&zone, &now) {
            (None, _) => true,
            (Some(_), None) => edits.iter().all(|edit| edit.is_known),
            (Some(zone), Some(now)) => {
                key.kind == Kind::Relation
                    || is_in_zone(&snapshot.members([now].into_iter())?.place(now.clone()), zone)
            }
        };
        // An area's database lacks the relations that have only relations as members.
        let may_have_parents = zone.is_some() && key.kind == Kind::Relation;
        match undo(key, now, edits, reached) {
            Some(step) if !is_known || may_have_parents && !step.then.visible => {
                conflict(
                    key,
                    "an area's database cannot know its state or its users, so it is left alone",
                );
            }
            Some(step) => _ = steps.insert(key, step),
            None => {}
        }
    }
    let order = integrity::settle(&mut steps, members, &snapshot)?;
    write(order.iter().map(|key| &steps[key].then))
}

fn is_in_zone(placed: &Placed, zone: &Zone) -> bool {
    placed.locations().any(|location| zone.holds(location))
}

/// By object, the newest first.
fn own_edits(adiffs: &[impl AsRef<Path>], zone: Option<&Zone>) -> Result<BTreeMap<Key, Vec<Edit>>> {
    let mut all = BTreeMap::<Key, Vec<Edit>>::new();
    for path in adiffs.iter().map(AsRef::as_ref) {
        let mut edits = Vec::new();
        for_each_attributed(&[path], |action, author| {
            if !action.is_parent() && action.new.element.author.changeset == author.changeset {
                let is_known = zone.is_none_or(|zone| {
                    action.old.iter().chain([&action.new]).any(|side| is_in_zone(side, zone))
                });
                let Action { old, new, .. } = action;
                edits.push(Edit { old: old.map(|old| old.element), new: new.element, is_known });
            }
            Ok(())
        })?;
        // A changeset's file shows another's edit of a parent, where the two interleave.
        let named =
            path.file_name().and_then(|name| name.to_str()?.split('.').next()?.parse::<u32>().ok());
        let changesets = BTreeSet::from_iter(edits.iter().map(|edit| edit.new.author.changeset));
        let only = named.filter(|changeset| changesets.contains(changeset));
        for edit in edits
            .into_iter()
            .filter(|edit| only.is_none_or(|only| edit.new.author.changeset == only))
        {
            all.entry(edit.new.key()).or_default().push(edit);
        }
    }
    for edits in all.values_mut() {
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.new.rank()));
        edits.dedup_by_key(|edit| edit.new.rank());
    }
    Ok(all)
}

/// None if nothing is to be done. `reached` is the database's time.
fn undo(key: Key, now: Option<Element>, edits: Vec<Edit>, reached: Option<Time>) -> Option<Step> {
    let newest = &edits[0].new;
    let is_behind = match &now {
        Some(now) => now.rank() < newest.rank(),
        None => newest.visible && reached.is_some_and(|reached| reached < newest.author.timestamp),
    };
    if is_behind || newest.version == 0 {
        conflict(
            key,
            if is_behind {
                "the database is older than this edit; update it"
            } else {
                "the adiff has no version for it"
            },
        );
        return None;
    }
    let (version, mut state) = (now.as_ref().unwrap_or(newest).version, now.clone());
    let is_last = !newest.visible;
    for Edit { old, new, .. } in edits {
        let is_as = |state: &Element, other: &Element| {
            state.body == other.body && state.tags.same_set(&other.tags)
        };
        match (old, &mut state) {
            (old, _) if old.iter().chain([&new]).any(Element::is_hidden) => {
                conflict(key, "one of its versions is withdrawn")
            }
            (None, None) => {}
            (None, Some(present)) if is_as(present, &new) => state = None,
            (None, Some(_)) => conflict(key, "has been edited since it was created, and stays"),
            (Some(old), None) if !new.visible && (is_last || now.is_some()) => state = Some(old),
            (Some(_), None) => conflict(key, "has been deleted since, and stays so"),
            (Some(old), Some(present)) if !new.visible && is_as(present, &old) => {}
            (Some(_), Some(_)) if !new.visible => {
                conflict(key, "has been restored and edited since, and stays so")
            }
            (Some(old), Some(present)) => three_way::undo(present, &new, &old)
                .into_iter()
                .for_each(|what| conflict(key, what)),
        }
    }
    let then = match (state, &now) {
        (None, None) => return None,
        (Some(state), Some(now)) if state.body == now.body && state.tags.same_set(&now.tags) => {
            return None;
        }
        (Some(state), _) => Element { version, author: Author::default(), ..state },
        (None, Some(_)) => Element::tombstone(key, version, Author::default()),
    };
    Some(Step { now, then })
}

/// To the API, an undelete is a modify of the deleted version.
fn write<'a>(elements: impl Iterator<Item = &'a Element>) -> Result<()> {
    let mut writer = ChangeWriter::new(Output::stdout(false)?, "adiff-to-osc");
    for element in elements {
        writer.element(if element.visible { Section::Modify } else { Section::Delete }, element)?;
    }
    writer.finish()
}

fn exists(snapshot: &Snapshot, key: Key) -> Result<bool> {
    Ok(!snapshot.elements(key.kind, &[key.id])?.is_empty())
}
