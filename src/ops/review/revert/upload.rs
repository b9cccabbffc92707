//! Writes a revert as an osmChange, or in JOSM's own form.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Step, Steps, order};
use crate::format::osm_xml::{ChangeWriter, JosmWriter, Section};
use crate::model::{Author, Body, Element, Key, Kind};
use crate::store::osmx::Snapshot;
use crate::sys::log::note;
use crate::sys::output::Output;
use crate::sys::publish::Batch;

#[derive(Default)]
pub struct Options {
    /// JOSM's `.osm` form, in place of an osmChange.
    pub josm: bool,
    /// A folder for one file for each upload, in place of stdout.
    pub into: Option<PathBuf>,
}

pub fn write(steps: &Steps, snapshot: &Snapshot, comment: &str, options: &Options) -> Result<()> {
    let (keys, circular) = order::of(steps);
    if let Some(key) = circular.first() {
        anyhow::bail!("{key} is in a circle of relations; undo the changesets one at a time");
    }
    let pieces = order::pieces(steps, keys);
    let write = |keys: &[Key], output| match options.josm {
        true => write_josm(steps, keys, snapshot, comment, output),
        false => write_change(steps, keys, output),
    };
    let Some(folder) = &options.into else {
        if pieces.len() > 1 {
            note!(
                "that is over the API's {} for one changeset: JOSM uploads it in several, and --into DIR writes a file for each",
                order::MAX_EDITS
            );
        }
        return write(&pieces.concat(), Output::stdout(false)?);
    };
    let is_free = std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(
        is_free,
        "{}: holds files that could be taken for this revert's; give a new folder",
        folder.display()
    );
    let mut batch = Batch::beside(&folder.join("revert"))?;
    for (number, keys) in (1..).zip(&pieces) {
        let path = folder.join(format!("{number:03}.{}", if options.josm { "osm" } else { "osc" }));
        write(keys, Output::create(&batch.draft(path), false)?)?;
    }
    batch.commit()
}

/// To the API, an undelete is a modify of the deleted version.
fn write_change(steps: &Steps, keys: &[Key], output: Output) -> Result<()> {
    let mut writer = ChangeWriter::new(output, "adiff-to-osc");
    for key in keys {
        match &steps[key] {
            Step { then: Some(then), .. } => writer.element(Section::Modify, then)?,
            Step { now: Some(now), .. } => {
                // JOSM takes a node without a position for one that is gone already.
                let mut gone = Element::tombstone(*key, now.version, Author::default());
                gone.body = now.location().map_or(gone.body, |at| Body::Node(Some(at)));
                writer.element(Section::Delete, &gone)?
            }
            _ => {}
        }
    }
    writer.finish()
}

/// With the unchanged nodes, without which JOSM can neither draw a way nor upload it.
fn write_josm(
    steps: &Steps,
    keys: &[Key],
    snapshot: &Snapshot,
    comment: &str,
    output: Output,
) -> Result<()> {
    let own = BTreeSet::from_iter(keys.iter().copied());
    let nodes = keys.iter().flat_map(|key| &steps[key].then).flat_map(Element::nodes);
    let nodes = BTreeSet::from_iter(nodes.map(|&id| Kind::Node.key(id)));
    let mut writer = JosmWriter::new(output, "adiff-to-osc", comment);
    for &key in own.union(&nodes) {
        match steps.get(&key) {
            Some(Step { then: Some(then), .. }) if own.contains(&key) => {
                writer.element(Some(Section::Modify), then)?
            }
            Some(Step { now: Some(now), .. }) if own.contains(&key) => {
                writer.element(Some(Section::Delete), now)?
            }
            // An earlier upload has written it.
            Some(Step { then: Some(then), .. }) => {
                writer.element(None, &Element { version: then.version + 1, ..then.clone() })?
            }
            _ => snapshot
                .elements(key.kind, &[key.id])?
                .iter()
                .try_for_each(|node| writer.element(None, node))?,
        }
    }
    writer.finish()
}
