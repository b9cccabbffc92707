//! Writes a revert as an osmChange, in JOSM's own form, or as the adiff that it would make.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::{Options, Step, Steps, order};
use crate::adiffs::augment;
use crate::base::format::adiff::{Meta, Writer};
use crate::base::format::osm_xml::{ChangeWriter, JosmWriter, Section};
use crate::base::model::{Action, Author, Body, Element, Key, Kind};
use crate::base::sys::log::note;
use crate::base::sys::output::Output;
use crate::base::sys::publish::Batch;
use crate::database::osmx::Snapshot;

pub fn write(steps: &Steps, snapshot: &Snapshot, comment: &str, options: &Options) -> Result<()> {
    let (keys, circular) = order::of(steps);
    if let Some(key) = circular.first() {
        anyhow::bail!("{key} is in a circle of relations; undo the changesets one at a time");
    }
    let uploads = order::uploads(steps, keys);
    let write = |keys: &[Key], output| match options.josm {
        true => write_josm(steps, keys, snapshot, comment, output),
        false => write_change(steps, keys, output),
    };
    let Some(folder) = &options.into else {
        if uploads.len() > 1 {
            note!(
                "that is over the API's {} for one changeset: JOSM uploads it in several, and --into DIR writes a file for each",
                order::MAX_EDITS
            );
        }
        return write(&uploads.concat(), Output::stdout(false)?);
    };
    let is_free = std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(
        is_free,
        "{}: holds files that could be taken for this revert's; give a new folder",
        folder.display()
    );
    let mut batch = Batch::beside(&folder.join("revert"))?;
    for (number, keys) in (1..).zip(&uploads) {
        let path = folder.join(format!("{number:03}.{}", if options.josm { "osm" } else { "osc" }));
        write(keys, Output::create(&batch.draft(path), false)?)?;
    }
    batch.commit()
}

/// The adiff of the upload, as if it were made at the database's time.
pub fn outcome(steps: &Steps, snapshot: &Snapshot) -> Result<Vec<Action>> {
    let author =
        Author { timestamp: snapshot.timestamp()?.unwrap_or_default(), ..Author::default() };
    let next = |(&key, Step { now, then }): (&Key, &Step)| {
        let version = now.iter().chain(then).next()?.version.saturating_add(1);
        Some(match then {
            Some(then) => Element { version, author: author.clone(), ..then.clone() },
            None => Element::tombstone(key, version, author.clone()),
        })
    };
    augment::actions(steps.iter().filter_map(next).collect(), snapshot)
}

pub fn write_preview(actions: &[Action], meta: &Meta) -> Result<()> {
    let mut writer = Writer::new(Output::stdout(false)?, meta);
    actions.iter().try_for_each(|action| writer.parsed(action))?;
    writer.finish()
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
