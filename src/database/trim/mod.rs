//! Trims a change file to what a database of one zone needs.
//!
//! The file is streamed, so memory holds only what is near the zone. A large one is read again for
//! the output, unless nothing is kept.
//!
//! Every version of an element is kept if
//!
//! - the database has the element, so that all it holds stays current;
//! - or the element is in the zone, by its stored version or any in the file: a node by its position,
//!   a way by one of its nodes or by crossing the zone, a relation by a node or way member;
//! - or it is a node of a way that is kept.
//!
//! A way's nodes may be uploaded before the way. So nodes within 100 km of the zone are remembered for
//! a day, which is as long as a changeset stays open. A way that crosses the zone with no node in it is
//! found only if both ends of that stretch are known: from the file, the database or that memory, and
//! at the import within 1,000 km.

mod nearby;
mod selection;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::nearby::Nearby;
use self::selection::Selection;
use super::area::Area;
use super::osmx::Database;
use crate::base::format::osm_xml::{ChangeWriter, Section, try_scan_change};
use crate::base::model::{Element, Kind, Time};
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;

/// Both count versions and their members.
const BATCH_WEIGHT: usize = 50_000;
const MOST_HELD_WEIGHT: usize = 200_000;

/// `osc-trim --help` explains each.
#[derive(Default)]
pub struct Options {
    /// The file that remembers nodes near the zone, for the ways of later files.
    pub nearby: Option<PathBuf>,
    /// The time of the file before, where the database has yet to get there.
    pub after: Option<Time>,
    /// Write nothing in place of a change file without edits.
    pub or_nothing: bool,
}

/// Writes the versions of `change` that concern `database` or the zone to stdout, in their order.
pub fn run(database: &Path, change: &Path, area: &Area, options: &Options) -> Result<()> {
    let zone = area.zone()?;
    let database = Database::open(database)?;
    let snapshot = database.snapshot()?;
    let mut change = Change::open(change)?;
    let mut nearby =
        Nearby::new(options.nearby.as_deref(), options.after.or(snapshot.timestamp()?));
    let mut selection = Selection::new(&zone, &snapshot);
    let mut is_sorted = true;
    let mut last = Kind::Node;
    change.for_each_batch(|versions| {
        is_sorted &=
            versions.iter().all(|version| std::mem::replace(&mut last, version.kind()) <= last);
        selection.add(versions, &mut nearby)
    })?;
    // Members may have come after their parents. Once more settles the ways, and again the relations.
    for _ in 0..if is_sorted { 0 } else { 2 } {
        change.for_each_batch(|versions| selection.add(versions, &mut nearby))?;
    }

    let mut writer = ChangeWriter::new(Output::stdout(false)?, "osc-trim");
    let (kept, unknown_nodes) = selection.finish()?;
    if !kept.is_empty() {
        let earlier = nearby.earlier_versions(&unknown_nodes, &mut change)?;
        earlier.iter().try_for_each(|version| writer.element(Section::of(version), version))?;
        change.for_each_batch(|versions| {
            let mut wanted = versions.iter().filter(|version| kept.contains(&version.key()));
            wanted.try_for_each(|version| writer.element(Section::of(version), version))
        })?;
    }
    nearby.expire()?;
    if kept.is_empty() && options.or_nothing { Ok(()) } else { writer.finish() }
}

/// A change file that can be read more than once.
struct Change<'a> {
    path: &'a Path,
    /// Of a pipe.
    copy: Option<File>,
    first: Option<Input>,
    /// All of a small file.
    held: Option<Vec<Vec<Element>>>,
}

impl Change<'_> {
    fn open(path: &Path) -> Result<Change<'_>> {
        let mut input = Input::open(path)?;
        if input.stored_size().is_some() && !crate::base::sys::input::is_stdin(path) {
            return Ok(Change { path, copy: None, first: Some(input), held: None });
        }
        let (output, copy) = Output::temporary()?;
        input.copy_to(output)?;
        Ok(Change { path, copy: Some(copy), first: None, held: None })
    }

    fn for_each_batch(&mut self, mut visit: impl FnMut(&[Element]) -> Result<()>) -> Result<()> {
        if let Some(batches) = &self.held {
            return batches.iter().try_for_each(|batch| visit(batch));
        }
        let input = match (self.first.take(), &self.copy) {
            (Some(input), _) => input,
            (None, Some(copy)) => {
                Input::rewound(&Input::name_of(self.path), copy.try_clone().at(self.path)?)?
            }
            (None, None) => Input::open(self.path)?,
        };
        let mut batch = Vec::new();
        let mut weight = 0;
        let mut total = 0;
        let mut held = Some(Vec::new());
        try_scan_change(input, |version| {
            weight += 1 + (version.nodes().len() + version.members().len()) / 4;
            batch.push(version);
            if weight >= BATCH_WEIGHT {
                visit(&batch)?;
                total += std::mem::take(&mut weight);
                held.take_if(|_| total > MOST_HELD_WEIGHT);
                if let Some(held) = &mut held {
                    held.push(std::mem::take(&mut batch));
                }
                batch.clear();
            }
            Ok(())
        })?;
        visit(&batch)?;
        self.held = held.map(|held| held.into_iter().chain([batch]).collect());
        Ok(())
    }
}
