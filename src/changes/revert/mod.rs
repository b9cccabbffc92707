//! Writes what undoes changesets on the map as it is now, for a person to upload. Where it cannot
//! know that an edit is safe to undo, it leaves that alone and says so.
//!
//! The changesets are taken newest first. `plan` finds each one's steps on the `map` that the later
//! ones have left. The `guard` judges the sum, and has it planned again until it does no harm.
//! Then `upload` writes it.

mod changesets;
mod guard;
mod knowledge;
mod map;
mod only;
mod order;
mod pieces;
mod plan;
mod report;
mod stored;
mod upload;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::guard::Guard;
use self::knowledge::Knowledge;
use self::map::Map;
pub use self::only::Only;
use self::plan::Plan;
use self::report::Report;
use self::stored::Stored;
use super::Changes;
use crate::base::format::adiff::Meta;
use crate::base::format::zone;
use crate::base::model::{Action, Element, Key};
use crate::base::sys::log::note;
use crate::database::osmx::Database;

/// What to undo, and how to write it.
#[derive(Default)]
pub struct Options {
    /// Which edits.
    pub only: Only,
    /// JOSM's `.osm` form, in place of an osmChange.
    pub josm: bool,
    /// A folder for one file for each upload, in place of stdout.
    pub into: Option<PathBuf>,
    /// The adiff that the upload would make, in place of the upload.
    pub preview: bool,
}

/// What is to become of an object. None is deleted.
#[derive(Clone)]
struct Step {
    now: Option<Element>,
    then: Option<Element>,
}

type Steps = BTreeMap<Key, Step>;

impl Step {
    /// Whether it changes more than tags.
    fn reshapes(&self) -> bool {
        self.now.as_ref().map(|now| &now.body) != self.then.as_ref().map(|then| &then.body)
    }
}

/// Writes to stdout, and says on stderr what is undone and what is left.
pub fn run(database: &Path, adiffs: &[PathBuf], options: &Options) -> Result<()> {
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
    let changesets = changesets::newest_first(changesets::read(adiffs)?);
    ensure!(
        changesets.iter().flat_map(|changeset| &changeset.actions).any(Action::is_edit),
        "the input has no edits, so there is nothing to undo; check the adiffs, and any filter"
    );
    let changes = Vec::from_iter(changesets.iter().map(|it| Changes::of(&it.actions)));
    let reached = snapshot.timestamp()?;
    let knowledge = Knowledge::new(&changesets, zone, snapshot.is_extract()?, reached);
    let stored = Stored::new(&snapshot);
    let mut guard = Guard::default();
    stored.load(knowledge.shown().map(Action::key))?;
    let (edits, outcome, report) = loop {
        let mut map = Map::new(&stored);
        let mut report = Report::new(&options.only);
        for (changeset, changes) in changesets.iter().zip(&changes) {
            let plan =
                Plan::new(changeset, changes, &map, &knowledge, &options.only, &guard.vetoes)?;
            report.add(changeset, changes, &plan);
            map.apply(plan.steps);
        }
        map.sweep(&knowledge.loose_nodes())?;
        let edits = map.edits(|key| knowledge.newest_version(key));
        let outcome = upload::outcome(&edits, &snapshot)?;
        if guard.passes(&outcome, &edits, &map, &knowledge)? {
            break (edits, outcome, report);
        }
    };
    report.say(&edits)?;
    if options.preview {
        let map_site = changesets.iter().find_map(|changeset| changeset.map_site.clone());
        return upload::write_preview(&outcome, &Meta::at(reached, map_site));
    }
    upload::write(&edits, &snapshot, &report.comment(), options)
}
