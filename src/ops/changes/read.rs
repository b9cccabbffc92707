//! Gathers the actions of adiffs by changeset. Memory holds one changeset, or one whole document
//! if its actions are not labelled.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::format::adiff::Reader;
use crate::model::{Action, Author, Element, Key, Time};
use crate::ops::adiffs::attribution::Attribution;
use crate::sys::input::Input;

/// What one document shows of one changeset.
#[derive(Default)]
pub struct Changeset {
    /// At most one for each element.
    pub actions: Vec<Action>,
    /// Who is behind each of them.
    pub authors: Vec<Author>,
    /// Whether its document would say so if other changesets' edits lay between its own.
    pub tells_history: bool,
    /// The website of a map other than OpenStreetMap.
    pub map_site: Option<String>,
}

impl Changeset {
    /// Zero if the adiff does not say.
    pub fn id(&self) -> u32 {
        self.authors.first().map_or(0, |author| author.changeset)
    }

    pub fn user(&self) -> Option<&str> {
        self.authors.iter().map(|author| author.user.as_str()).find(|user| !user.is_empty())
    }

    pub fn times(&self) -> impl Iterator<Item = Time> {
        self.authors.iter().filter_map(|author| author.timestamp.known())
    }

    /// The groups of a file that is known to be the adiff of changeset `id`. One from another
    /// program, or from before 0.3.0, does not say which of its sides are others' work.
    pub fn join(groups: Vec<Changeset>, id: u32) -> Changeset {
        let mut authors = groups.iter().flat_map(|group| &group.authors);
        let own = authors.find(|author| author.changeset == id).cloned();
        let tells_history = groups.iter().all(|group| group.tells_history);
        let all = groups.into_iter().flat_map(|group| group.actions.into_iter().zip(group.authors));
        let (mut joined, mut keys) =
            (Changeset { tells_history, ..Changeset::default() }, FxHashSet::default());
        for (mut action, mut author) in all.filter(|(action, _)| keys.insert(action.key())) {
            let Element { version, author: editor, .. } = &action.new.element;
            if action.is_edit()
                && ![0, id].contains(&editor.changeset)
                && action.history.between.is_empty()
            {
                action.history.between.push(*version..=*version);
            }
            if author.changeset != id {
                author = own.clone().unwrap_or(Author { changeset: id, ..Author::default() });
            }
            joined.push(action, author);
        }
        joined
    }

    pub fn read(adiff: &Path) -> Result<Vec<Changeset>> {
        let mut groups = Vec::new();
        for_each_changeset(&[adiff], |group| {
            groups.push(group);
            Ok(())
        })?;
        Ok(groups)
    }

    pub fn push(&mut self, action: Action, author: Author) {
        self.actions.push(action);
        self.authors.push(author);
    }
}

/// Tells where the actions that belong together end.
#[derive(Default)]
pub struct Grouper {
    attribution: Attribution,
    keys: FxHashSet<Key>,
}

impl Grouper {
    /// Returns who is behind the action that `reader` has just given, and whether it begins a
    /// group: another document, another label, or a further step of an element.
    pub fn next(&mut self, action: &Action, reader: &Reader) -> (Author, bool) {
        let begins =
            self.attribution.is_new_group(action, reader) || self.keys.contains(&action.key());
        if begins {
            self.keys.clear();
        }
        self.keys.insert(action.key());
        (self.attribution.author(action, reader), begins)
    }
}

pub fn for_each_changeset(
    adiffs: &[impl AsRef<Path>],
    mut visit: impl FnMut(Changeset) -> Result<()>,
) -> Result<()> {
    for path in adiffs {
        let (mut reader, mut grouper) =
            (Reader::new(Input::open(path.as_ref())?), Grouper::default());
        let mut group = BTreeMap::<u32, Changeset>::new();
        while let Some(action) = reader.next_action()? {
            let (author, begins) = grouper.next(&action, &reader);
            if begins {
                std::mem::take(&mut group).into_values().try_for_each(&mut visit)?;
            }
            let changeset = group.entry(author.changeset).or_default();
            changeset.tells_history = reader.is_ours();
            changeset.map_site.clone_from(&reader.meta().map_site);
            changeset.push(action, author);
        }
        group.into_values().try_for_each(&mut visit)?;
    }
    Ok(())
}
