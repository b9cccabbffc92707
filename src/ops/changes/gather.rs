//! Gathers one changeset's actions, so that each element has one. osmx-adiff-builder's files have
//! one for each minute in which it changed; rule 5 of `docs/adiff.md` merges those.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Changeset;
use crate::format::adiff::{Maker, Reader};
use crate::model::{Action, Author, Key, Start};
use crate::ops::adiffs::steps::Steps;

/// Memory holds each element's first old side and its last new one.
#[derive(Default)]
pub struct Gathering {
    merged: Vec<Merged>,
    places: FxHashMap<Key, usize>,
    /// By changeset: how many of the edits it made, and who is behind it.
    editors: BTreeMap<u32, (usize, Author)>,
    ids: [Ids; 3],
    map_site: Option<String>,
}

struct Merged {
    action: Action,
    author: Author,
    /// From its second action on.
    steps: Option<Steps>,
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
        self.map_site.clone_from(&reader.meta().map_site);
        self.count(action, author);
        // In a part of the map, an element may also have come in from outside.
        if reader.maker() == Maker::Builder {
            self.ids[action.key().kind as usize].see(action);
        }
    }

    /// Takes all of a changeset that has been gathered before.
    pub fn add_all(&mut self, changeset: Changeset) {
        self.map_site = changeset.map_site;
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
        let place = *self.places.entry(action.key()).or_insert(self.merged.len());
        let Some(known) = self.merged.get_mut(place) else {
            return self.merged.push(Merged { action, author, steps: None });
        };
        let steps = known.steps.get_or_insert_with(|| steps_of(&known.action, &known.author));
        let [takes_old, takes_new] = steps.join(steps_of(&action, &author));
        if takes_old {
            known.action.old = action.old;
        }
        if takes_new {
            known.action.new = action.new;
            known.action.by = action.by;
            known.author = author;
        }
    }

    /// Whose the actions are: `named`'s if it is behind any, or else whoever made most of the edits.
    pub fn owner(&self, named: Option<u32>) -> u32 {
        let most = self.editors.iter().min_by_key(|(_, (edits, _))| Reverse(*edits));
        named.filter(|id| self.editors.contains_key(id)).or(most.map(|(id, _)| *id)).unwrap_or(0)
    }

    /// Other programs, and releases before 0.3.0, do not say which sides are not the work of `id`.
    pub fn finish(mut self, id: u32) -> Changeset {
        let own = self.editors.remove(&id).map(|(_, author)| author);
        let own = own.unwrap_or(Author { changeset: id, ..Author::default() });
        let mut changeset = Changeset { map_site: self.map_site, ..Changeset::default() };
        self.merged.sort_by_key(|merged| merged.action.key());
        for Merged { mut action, mut author, steps } in self.merged {
            let is_others = action.is_edit() && action.new.element.author.changeset != id;
            if let Some(mut steps) = steps.or_else(|| is_others.then(|| steps_of(&action, &author)))
            {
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
            if !action.is_void() {
                changeset.actions.push(action);
                changeset.authors.push(author);
            }
        }
        changeset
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
