//! Who is behind each action of an adiff.
//!
//! A parent names only its own last editor, who did nothing here. Within a document or one
//! changeset of it, nodes come before their parents, so it takes the author of its members' edits.

use rustc_hash::FxHashMap;

use super::{GroupId, Reader};
use crate::base::model::{Action, Author, Key, Placed, Time};

#[derive(Default)]
pub struct Attribution {
    group: Option<GroupId>,
    /// The newest edit to each element or its members.
    authors: FxHashMap<Key, Author>,
    /// An edit of each changeset in the group.
    changesets: FxHashMap<u32, Author>,
    /// Of all edits in the group.
    newest: Time,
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
        self.newest = self.newest.max(author.timestamp);
        self.authors.insert(action.key(), author);
    }

    fn behind(&self, parent: &Action, fallback: Option<&Author>) -> Author {
        let sides = || parent.old.iter().chain([&parent.new]);
        // The members' lines need no look if no node in them can tell anything else.
        let is_last_word =
            |author: &&Author| author.timestamp == self.newest && self.changesets.len() == 1;
        let members = sides().flat_map(|side| side.element.children());
        let newest = members.filter_map(|member| self.authors.get(&member)).find(is_last_word);
        let newest = newest.or_else(|| {
            let authors =
                sides().flat_map(Placed::descendants).filter_map(|it| self.authors.get(&it));
            authors.max_by_key(|author| author.timestamp)
        });
        // The member's edit may have been filtered out, or be unnamed as in Overpass's relations.
        let sole = || self.changesets.values().next().filter(|_| self.changesets.len() == 1);
        let found = newest.or_else(sole).or(fallback);
        found
            .cloned()
            .unwrap_or(Author { changeset: parent.changeset.unwrap_or(0), ..Author::default() })
    }
}
