//! Reads adiffs as changesets. A reader holds one changeset, or one whole document if its actions
//! are not labelled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Changeset, Gathering};
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::adiff::{Maker, Reader};
use crate::base::format::files::{Give, read_each};
use crate::base::model::{Action, Author};
use crate::base::sys::input::Input;
use crate::base::sys::parallel::map_in_order;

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
pub fn read_changesets(adiffs: &[PathBuf]) -> Result<Vec<Changeset>> {
    let mut all = Vec::new();
    let keep = |changeset| {
        all.push(changeset);
        Ok(())
    };
    map_changesets(adiffs, |changeset| (changeset, 0), keep)?;
    Ok(all)
}

/// Calls `work` for each changeset on all cores, and `sink` for the results in order. `work` also
/// says about how many bytes a result holds. Returns the changesets whose edits cancel out.
pub fn map_changesets<T: Send>(
    adiffs: &[PathBuf],
    work: impl Fn(Changeset) -> (T, usize) + Sync,
    sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<Vec<u32>> {
    // One file can be read on one core only, and leaves the others to work on its changesets.
    if let [adiff] = adiffs {
        let mut changesets = Changesets::open(adiff.as_ref())?;
        map_in_order(&mut changesets, |changeset| Ok(work(changeset).0), sink)?;
        return Ok(changesets.reader.cancelled().into());
    }
    let mut sink = sink;
    let mut cancelled = Vec::new();
    let read = |adiff: &Path, give: &mut Give<Found<T>>| {
        let mut changesets = Changesets::open(adiff)?;
        for changeset in &mut changesets {
            let (result, bytes) = work(changeset?);
            give(Found::Result(result), bytes)?;
        }
        changesets.reader.cancelled().iter().try_for_each(|id| give(Found::Cancelled(*id), 0))
    };
    let take = |found| match found {
        Found::Result(result) => sink(result),
        Found::Cancelled(changeset) => {
            cancelled.push(changeset);
            Ok(())
        }
    };
    read_each(adiffs, |adiff, give| read(adiff.as_ref(), give), take)?;
    Ok(cancelled)
}

enum Found<T> {
    Result(T),
    Cancelled(u32),
}

/// Those of one file.
struct Changesets {
    reader: Reader,
    groups: Groups,
    /// Of the group that has ended last.
    ready: std::vec::IntoIter<Changeset>,
    has_ended: bool,
}

impl Changesets {
    fn open(adiff: &Path) -> Result<Changesets> {
        let reader = Reader::new(Input::open(adiff)?);
        Ok(Changesets {
            reader,
            groups: Groups::default(),
            ready: Default::default(),
            has_ended: false,
        })
    }

    fn read_group(&mut self) -> Result<()> {
        let Changesets { reader, groups, ready, has_ended } = self;
        while ready.len() == 0 && !*has_ended {
            let action = reader.next_action()?;
            if action.as_ref().is_none_or(|action| groups.is_ended_by(action, reader)) {
                *ready = groups.end(reader).into_iter();
            }
            *has_ended = action.map(|action| groups.add(action, reader)).is_none();
        }
        Ok(())
    }
}

impl Iterator for Changesets {
    type Item = Result<Changeset>;

    fn next(&mut self) -> Option<Result<Changeset>> {
        self.read_group().map(|()| self.ready.next()).transpose()
    }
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
    pub fn end(&mut self, reader: &Reader) -> Vec<Changeset> {
        let finish = |gathering: Gathering| {
            let owner = self.owner.unwrap_or_else(|| gathering.owner(self.file));
            let is_excerpt = reader.excerpts().contains(&owner);
            Changeset { file: self.file, is_excerpt, ..gathering.finish(owner) }
        };
        let all = std::mem::take(&mut self.changesets).into_values().map(finish);
        all.filter(|changeset| !changeset.actions.is_empty()).collect()
    }
}
