//! Reads adiffs as changesets. A reader holds one changeset, or one whole document if its actions
//! are not labelled.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::{Changeset, Gathering};
use crate::format::adiff::{Maker, Reader};
use crate::format::files::{Give, read_each};
use crate::model::{Action, Author};
use crate::ops::adiffs::attribution::Attribution;
use crate::sys::input::Input;

/// Of a file that is known to be the adiff of changeset `id`.
pub fn read_changeset(adiff: &Path, id: u32) -> Result<Changeset> {
    let mut reader = Reader::new(Input::open(adiff)?);
    let mut attribution = Attribution::default();
    let mut gathering = Gathering::default();
    while let Some(action) = reader.next_action()? {
        let author = attribution.author(&action, &reader);
        gathering.add(action, author, &reader);
    }
    Ok(gathering.finish(id))
}

/// All the changesets of some adiffs.
pub fn read_changesets(adiffs: &[impl AsRef<Path> + Sync]) -> Result<Vec<Changeset>> {
    let mut all = Vec::new();
    let keep = |changeset| {
        all.push(changeset);
        Ok(())
    };
    let read = |path: &_, give: &mut Give<_>| for_each_changeset(path, |it| give(it, 0)).map(drop);
    read_each(adiffs, read, keep)?;
    Ok(all)
}

/// Returns the changesets whose edits cancel out.
pub fn for_each_changeset(
    adiff: &impl AsRef<Path>,
    mut visit: impl FnMut(Changeset) -> Result<()>,
) -> Result<Vec<u32>> {
    let mut reader = Reader::new(Input::open(adiff.as_ref())?);
    let mut groups = Groups::default();
    while let Some(action) = reader.next_action()? {
        if groups.is_ended_by(&action, &reader) {
            groups.end().into_iter().try_for_each(&mut visit)?;
        }
        groups.add(action, &reader);
    }
    groups.end().into_iter().try_for_each(&mut visit)?;
    Ok(reader.cancelled().into())
}

/// Gathers the actions of one file that belong together: those of one document with the same labels.
#[derive(Default)]
pub struct Groups {
    attribution: Attribution,
    /// The current group's changesets. None is the only one that a document of the builder's has.
    changesets: BTreeMap<Option<u32>, Gathering>,
    /// The changeset that its file is named after.
    file: Option<u32>,
    /// Whose a document of the builder's is, where it says so.
    owner: Option<u32>,
}

impl Groups {
    /// Whether an action that `reader` has just given begins another group.
    pub fn is_ended_by(&self, action: &Action, reader: &Reader) -> bool {
        self.attribution.is_new_group(action, reader)
    }

    /// Returns who is behind it.
    pub fn add(&mut self, action: Action, reader: &Reader) -> Author {
        let author = self.attribution.author(&action, reader);
        let changeset = (reader.maker() != Maker::Builder).then_some(author.changeset);
        self.changesets.entry(changeset).or_default().add(action, author.clone(), reader);
        self.file = reader.document().file;
        self.owner = reader.document().owner.filter(|_| changeset.is_none());
        author
    }

    /// Takes out the current group.
    pub fn end(&mut self) -> Vec<Changeset> {
        let finish = |gathering: Gathering| {
            let owner = self.owner.unwrap_or_else(|| gathering.owner(self.file));
            Changeset { file: self.file, ..gathering.finish(owner) }
        };
        let all = std::mem::take(&mut self.changesets).into_values().map(finish);
        all.filter(|changeset| !changeset.actions.is_empty()).collect()
    }
}
