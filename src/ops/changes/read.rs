//! Reads adiffs as changesets. Memory holds one changeset, or one whole document if its actions
//! are not labelled.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{Changeset, Gathering};
use crate::format::adiff::{Maker, Reader};
use crate::model::{Action, Author, Key};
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

/// The changeset that a file is named after, as in `103.adiff`.
pub fn named_changeset(adiff: &Path) -> Option<u32> {
    adiff.file_name()?.to_str()?.split('.').next()?.parse().ok()
}

pub fn for_each_changeset(
    adiffs: &[impl AsRef<Path>],
    mut visit: impl FnMut(Changeset) -> Result<()>,
) -> Result<()> {
    for path in adiffs.iter().map(AsRef::as_ref) {
        let mut reader = Reader::new(Input::open(path)?);
        let mut group = Group::new(path);
        while let Some(action) = reader.next_action()? {
            let (_, ended) = group.add(action, &reader);
            ended.into_iter().try_for_each(&mut visit)?;
        }
        group.end().into_iter().try_for_each(&mut visit)?;
    }
    Ok(())
}

/// The actions of one file that belong together. Another document or another label ends a group,
/// and so does a further step of an element, unless it is the same changeset's and has no label.
pub struct Group {
    named: Option<u32>,
    attribution: Attribution,
    members: BTreeMap<Member, Gathering>,
    elements: FxHashMap<Key, Member>,
}

/// One of a group's changesets. None is the only one that a document of the builder's has.
type Member = Option<u32>;

impl Group {
    pub fn new(adiff: &Path) -> Group {
        Group {
            named: named_changeset(adiff),
            attribution: Attribution::default(),
            members: BTreeMap::new(),
            elements: FxHashMap::default(),
        }
    }

    /// Takes the action that `reader` has just given. Returns who is behind it, and the changesets
    /// of the group before if it begins another.
    pub fn add(&mut self, action: Action, reader: &Reader) -> (Author, Vec<Changeset>) {
        let is_new = self.attribution.is_new_group(&action, reader);
        let author = self.attribution.author(&action, reader);
        let member = (reader.maker() != Maker::Builder).then_some(author.changeset);
        let is_further_step = |earlier: &Member| *earlier != member || action.changeset.is_some();
        let begins = is_new || self.elements.get(&action.key()).is_some_and(is_further_step);
        let ended = if begins { self.end() } else { Vec::new() };
        self.elements.insert(action.key(), member);
        self.members.entry(member).or_default().add(action, author.clone(), reader);
        (author, ended)
    }

    pub fn end(&mut self) -> Vec<Changeset> {
        self.elements.clear();
        let finish = |gathering: Gathering| {
            let owner = gathering.owner(self.named);
            gathering.finish(owner)
        };
        let all = std::mem::take(&mut self.members).into_values().map(finish);
        all.filter(|changeset| !changeset.actions.is_empty()).collect()
    }
}
