//! Who is behind each action of an adiff.
//!
//! A parent names only its own last editor, who did nothing here. Within a document or one
//! changeset of it, nodes come before their parents, so it takes the author of its members' edits.

use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::format::adiff::{GroupId, Reader};
use crate::model::{Action, Author, Key, Placed};
use crate::sys::input::Input;

/// Calls `visit` for each action of the files, with its author.
pub fn for_each_attributed(
    adiffs: &[impl AsRef<Path>],
    mut visit: impl FnMut(Action, Author) -> Result<()>,
) -> Result<()> {
    for path in adiffs {
        let (mut reader, mut attribution) =
            (Reader::new(Input::open(path.as_ref())?), Attribution::default());
        while let Some(action) = reader.next_action()? {
            let author = attribution.author(&action, &reader);
            visit(action, author)?;
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct Attribution {
    group: Option<GroupId>,
    /// The newest edit to each element or its members.
    authors: FxHashMap<Key, Author>,
    /// An edit of each changeset in the group.
    changesets: FxHashMap<u32, Author>,
}

impl Attribution {
    /// Whether `action`, which `reader` has just given, begins a group.
    pub fn is_new_group(&self, action: &Action, reader: &Reader) -> bool {
        self.group != Some(GroupId::of(action, reader.document().number))
    }

    /// Give every action, in order. What cannot be traced is unknown.
    pub fn author(&mut self, action: &Action, reader: &Reader) -> Author {
        let author = self.guess(action, reader.document().number, reader.author());
        self.note(action, author.clone());
        author
    }

    /// Frees the room of an element that is no member of any later one.
    pub fn forget(&mut self, key: Key) {
        self.authors.remove(&key);
    }

    /// For a document that is being written, whose `fallback` is the author that it names.
    /// Returns whether it must say that `author` is behind `action`, since no reader could tell.
    pub fn must_name(
        &mut self,
        action: &mut Action,
        author: &Author,
        fallback: Option<&Author>,
    ) -> bool {
        action.by = None;
        let guess = self.guess(action, 1, fallback);
        let is_wrong = (guess.changeset, guess.uid, &guess.user)
            != (author.changeset, author.uid, &author.user);
        self.note(action, if is_wrong { author.clone() } else { guess });
        is_wrong
    }

    fn guess(&mut self, action: &Action, document: usize, fallback: Option<&Author>) -> Author {
        let group = Some(GroupId::of(action, document));
        if self.group != group {
            *self = Attribution { group, ..Attribution::default() };
        }
        let editor = &action.new.element.author;
        // Another changeset edited a parent between two edits of ours to its members.
        let is_others_last = action
            .history
            .between
            .last()
            .is_some_and(|range| *range.end() >= action.new.element.version);
        let is_interleaved = is_others_last
            || editor.changeset != 0
                && action.changeset.is_some_and(|changeset| changeset != editor.changeset);
        match &action.by {
            Some(author) => Author::clone(author),
            None if action.is_parent() || is_interleaved => self.behind(action, fallback),
            None => editor.clone(),
        }
    }

    fn note(&mut self, action: &Action, author: Author) {
        if author.changeset != 0 {
            self.changesets.entry(author.changeset).or_insert_with(|| author.clone());
        }
        self.authors.insert(action.key(), author);
    }

    fn behind(&self, parent: &Action, fallback: Option<&Author>) -> Author {
        let members = parent.old.iter().chain([&parent.new]).flat_map(Placed::descendants);
        let newest = members
            .filter_map(|member| self.authors.get(&member))
            .max_by_key(|author| author.timestamp);
        // The member's edit may have been filtered out, or be unnamed as in Overpass's relations.
        let sole = || self.changesets.values().next().filter(|_| self.changesets.len() == 1);
        let found = newest.or_else(sole).or(fallback);
        found
            .cloned()
            .unwrap_or(Author { changeset: parent.changeset.unwrap_or(0), ..Author::default() })
    }
}
