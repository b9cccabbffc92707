//! Writes what undoes changesets on the map as it is now, for a person to upload. Where it cannot
//! know that an edit is safe to undo, it leaves that alone and says so.
//!
//! The changesets are taken newest first. `plan` finds each one's steps on the `map` that the later
//! ones have left, and `upload` writes the sum.

mod knowledge;
mod map;
mod order;
mod plan;
mod report;
mod three_way;
mod upload;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use self::knowledge::Knowledge;
use self::map::Map;
use self::plan::Plan;
use self::report::Report;
pub use self::upload::Options;
use crate::format::zone;
use crate::model::{Element, Key};
use crate::ops::changes::{Changes, Changeset, Gathering, for_each_changeset};
use crate::store::osmx::Database;
use crate::sys::log::note;

/// What is to become of an object. None is deleted.
#[derive(Clone)]
struct Step {
    now: Option<Element>,
    then: Option<Element>,
}

type Steps = BTreeMap<Key, Step>;

/// Writes to stdout, and says on stderr what is undone and what is left.
pub fn run(database: &Path, adiffs: &[impl AsRef<Path>], options: &Options) -> Result<()> {
    let opened = Database::open(database)?;
    let snapshot = opened.snapshot()?;
    let zone = snapshot.zone()?.map(|text| zone::parse(&text)).transpose();
    let zone = zone.with_context(|| database.display().to_string())?;
    if zone.is_some() {
        note!(
            "warning: {} holds one area, so it cannot know the changesets' edits outside it, nor what uses an object from there",
            database.display()
        );
    }
    let changesets = newest_first(read(adiffs)?);
    let knowledge =
        Knowledge::new(&changesets, zone, snapshot.is_extract()?, snapshot.timestamp()?);
    let (mut map, mut report) = (Map::new(&snapshot), Report::default());
    for changeset in &changesets {
        let changes = Changes::of(&changeset.actions);
        let plan = Plan::new(changeset, &changes, &map, &knowledge)?;
        report.add(changeset, &changes, &plan);
        map.apply(plan.steps);
    }
    map.sweep(&knowledge.loose_nodes())?;
    let edits = map.edits(|key| knowledge.newest_version(key));
    report.say(&edits)?;
    upload::write(&edits, &snapshot, &report.comment(), options)
}

/// A file that is named after one of its changesets is all that one's.
fn read(adiffs: &[impl AsRef<Path>]) -> Result<Vec<Changeset>> {
    let mut files = Vec::<Vec<Changeset>>::new();
    for_each_changeset(adiffs, |changeset| {
        match files.last_mut().filter(|file| file[0].file == changeset.file) {
            Some(file) => file.push(changeset),
            None => files.push(vec![changeset]),
        }
        Ok(())
    })?;
    let mut all = Vec::new();
    for file in files {
        match file[0].file.filter(|id| file.iter().any(|changeset| changeset.id() == *id)) {
            Some(id) => {
                let mut gathering = Gathering::default();
                file.into_iter().for_each(|changeset| gathering.add_all(changeset));
                all.push(gathering.finish(id));
            }
            None => all.extend(file),
        }
    }
    Ok(all)
}

/// Changesets overlap in time, so the versions of what they share come before their times.
fn newest_first(changesets: Vec<Changeset>) -> Vec<Changeset> {
    let mut editors = FxHashMap::<Key, BTreeSet<_>>::default();
    for (index, changeset) in changesets.iter().enumerate() {
        for action in changeset.actions.iter().filter(|action| action.is_edit()) {
            editors.entry(action.key()).or_default().insert((action.new.element.rank(), index));
        }
    }
    let (mut earlier, mut waits) =
        (vec![Vec::new(); changesets.len()], vec![0_usize; changesets.len()]);
    for editors in editors.values() {
        for (&(_, first), &(_, second)) in editors.iter().zip(editors.iter().skip(1)) {
            earlier[second].push(first);
            waits[first] += 1;
        }
    }
    let ends = Vec::from_iter(changesets.iter().map(|changeset| changeset.times().max()));
    let turn = |index: usize, waits: &[usize]| (waits[index] == 0, ends[index], index);
    let mut queue = BTreeSet::from_iter((0..ends.len()).map(|index| turn(index, &waits)));
    let (mut rest, mut sorted) = (Vec::from_iter(changesets.into_iter().map(Some)), Vec::new());
    while let Some((_, _, index)) = queue.pop_last() {
        sorted.extend(rest[index].take());
        for &first in &earlier[index] {
            if queue.remove(&turn(first, &waits)) {
                waits[first] -= 1;
                queue.insert(turn(first, &waits));
            }
        }
    }
    sorted
}
