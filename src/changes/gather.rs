//! Gathers one changeset's actions, so that each element has one. osmx-adiff-builder's files have
//! one for each minute in which it changed; rule 5 of `docs/adiff.md` merges those.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Changeset;
use crate::adiffs::steps::Steps;
use crate::base::format::adiff::{Maker, Reader};
use crate::base::model::{Action, Author, Key, Start};
use crate::base::sys::order::Order;

/// Memory holds each element's first old side and its last new one.
#[derive(Default)]
pub struct Gathering {
    /// In the order in which their elements first came.
    changeset: Changeset,
    /// Where each element is. It stays empty while they come in order, as ours do.
    places: FxHashMap<Key, usize>,
    /// By place, of the elements with several actions.
    steps: FxHashMap<usize, Steps>,
    /// By changeset: how many of the edits it made, and who is behind it.
    editors: BTreeMap<u32, (usize, Author)>,
    ids: [Ids; 3],
    /// The document's, with the changeset that it is of.
    comment: Option<(u32, String)>,
}

/// What is seen of the ids of one kind of element, which are given out in order.
#[derive(Default)]
struct Ids {
    lowest_created: Option<u64>,
    highest_old: u64,
}

impl Gathering {
    /// Takes an action that `reader` has just given.
    pub fn add(&mut self, action: Action, author: Author, reader: &Reader) {
        self.pass_over(&action, &author, reader);
        self.merge(action, author);
    }

    /// The same for one that is not wanted. It may still tell of the others.
    pub fn pass_over(&mut self, action: &Action, author: &Author, reader: &Reader) {
        self.changeset.map_site.clone_from(&reader.meta().map_site);
        if self.comment.is_none() {
            self.comment.clone_from(&reader.document().comment);
        }
        self.count(action, author);
        // In a part of the map, an element may also have come in from outside.
        if reader.maker() == Maker::Builder {
            self.ids[action.key().kind as usize].see(action);
        }
    }

    /// Takes all of a changeset that has been gathered before.
    pub fn add_all(&mut self, changeset: Changeset) {
        self.changeset.map_site = changeset.map_site;
        self.changeset.is_excerpt |= changeset.is_excerpt;
        for (action, author) in changeset.actions.into_iter().zip(changeset.authors) {
            self.count(&action, &author);
            self.merge(action, author);
        }
    }

    fn count(&mut self, action: &Action, author: &Author) {
        let (edits, _) =
            self.editors.entry(author.changeset).or_insert_with(|| (0, author.clone()));
        *edits += usize::from(action.is_edit());
    }

    fn merge(&mut self, action: Action, author: Author) {
        let place = self.place_of(action.key());
        let Changeset { actions, authors, .. } = &mut self.changeset;
        let Some(known) = actions.get_mut(place) else {
            actions.push(action);
            authors.push(author);
            return;
        };
        let steps = self.steps.entry(place).or_insert_with(|| steps_of(known, &authors[place]));
        let [takes_old, takes_new] = steps.join(steps_of(&action, &author));
        if takes_old {
            known.old = action.old;
        }
        if takes_new {
            known.new = action.new;
            known.by = action.by;
            authors[place] = author;
        }
    }

    /// A new element's is past the last.
    fn place_of(&mut self, key: Key) -> usize {
        let actions = &self.changeset.actions;
        if self.places.is_empty() {
            if actions.last().is_none_or(|last| last.key() < key) {
                return actions.len();
            }
            self.places.extend(actions.iter().map(Action::key).zip(0..));
        }
        *self.places.entry(key).or_insert(actions.len())
    }

    /// Whose the actions are: `named`'s if it is behind any, or else whoever made most of the edits.
    pub fn owner(&self, named: Option<u32>) -> u32 {
        let most = self.editors.iter().min_by_key(|(_, (edits, _))| Reverse(*edits));
        named.filter(|id| self.editors.contains_key(id)).or(most.map(|(id, _)| *id)).unwrap_or(0)
    }

    /// Other programs, and releases before 0.3.0, do not say which sides are not the work of `id`.
    pub fn finish(mut self, id: u32) -> Changeset {
        self.changeset.comment = self.comment.filter(|(of, _)| *of == id).map(|(_, text)| text);
        let own = self.editors.remove(&id).map(|(_, author)| author);
        let own = own.unwrap_or(Author { changeset: id, ..Author::default() });
        let Changeset { actions, authors, .. } = &mut self.changeset;
        for (place, (action, author)) in actions.iter_mut().zip(authors.iter_mut()).enumerate() {
            let is_others = action.is_edit() && action.new.element.author.changeset != id;
            let steps = self.steps.remove(&place);
            if let Some(mut steps) = steps.or_else(|| is_others.then(|| steps_of(action, author))) {
                steps.credit_to(id);
                action.history = steps.history(true);
            }
            if action.history.start == Start::Unknown {
                action.history.start = self.ids[action.key().kind as usize].start(action.key().id);
            }
            let editor = &action.new.element.author;
            if action.is_edit() && editor.changeset == id && action.by.is_none() {
                author.clone_from(editor);
            } else if author.changeset != id {
                author.clone_from(&own);
            }
        }
        if !self.places.is_empty() {
            let all = actions.drain(..).zip(authors.drain(..));
            let mut lasting = Vec::from_iter(all.filter(|(action, _)| !action.is_void()));
            lasting.order_by_key(|(action, _)| action.key());
            (*actions, *authors) = lasting.into_iter().unzip();
        }
        self.changeset
    }
}

fn steps_of(action: &Action, author: &Author) -> Steps {
    Steps::of(action, (author.timestamp.known(), None))
}

impl Ids {
    fn see(&mut self, action: &Action) {
        let id = action.key().id;
        if self.lowest_created.is_some_and(|lowest| lowest <= id) {
            return;
        }
        if action.is_creation() {
            self.lowest_created = Some(id);
        } else if action.old.is_some() {
            self.highest_old = self.highest_old.max(id);
        }
    }

    /// Of an element that first shows at a later version: it was made and edited again within
    /// one minute, or it was restored.
    fn start(&self, id: u64) -> Start {
        match self.lowest_created {
            Some(lowest) if lowest < id => Start::Created,
            _ if id < self.highest_old => Start::Unsaid,
            _ => Start::Unknown,
        }
    }
}
