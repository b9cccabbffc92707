//! Each object's remembered edits, in a chain by version.
//!
//! Most edits create an object, and an editor's new objects have ids in a row. Such a *span* is one
//! entry, under its last object.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Memory;
use super::edits::{Edit, EditWords, Object};
use super::stored::Encoding;
use super::table::{Table, TableId};
use crate::base::model::Key;
use crate::base::sys::ledger::Direction;
use crate::base::sys::order::{Order, set_of};

/// By object and changeset, but for the creations in spans.
const EDITS: Table<(Object, u32), EditWords> = Table::new(TableId::Edits);
/// By a span's last object: its first, its changeset, and the edit that all its objects share.
const CREATIONS: Table<Object, (Object, u32, EditWords)> = Table::new(TableId::Creations);
/// By changeset: the objects that it has in `EDITS`.
const OBJECTS: Table<u32, Vec<Object>> = Table::new(TableId::Objects);
/// By changeset.
const SPANS: Table<u32, Vec<Span>> = Table::new(TableId::Spans);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    first: Object,
    pub last: Object,
}

impl Span {
    pub fn count(self) -> u64 {
        self.last.0 - self.first.0 + 1
    }
}

impl Encoding for Span {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.first, self.last).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Span> {
        Some(Span { first: Object::read(bytes)?, last: Object::read(bytes)? })
    }
}

/// Each with the edit that all its objects share.
fn spans_of(edits: &[Edit]) -> BTreeMap<Span, EditWords> {
    let mut creations = BTreeMap::new();
    for edit in edits.iter().filter(|edit| edit.is_first_version()) {
        creations.insert(edit.object, edit.to_words());
    }
    let creations = Vec::from_iter(creations);
    let mut spans = BTreeMap::new();
    let is_next = |(object, words): &(Object, EditWords), (next, next_words): &(Object, _)| {
        object.0 + 1 == next.0 && words == next_words
    };
    for in_a_row in creations.chunk_by(is_next) {
        let (first, words) = in_a_row[0].clone();
        let (last, _) = in_a_row[in_a_row.len() - 1];
        spans.insert(Span { first, last }, words);
    }
    spans
}

impl Memory<'_> {
    /// The remembered edits of an object, by version.
    pub fn history(&self, key: Key) -> Result<Vec<Edit>> {
        self.chain(Object::of(key))
    }

    pub(super) fn chain(&self, object: Object) -> Result<Vec<Edit>> {
        let mut chain = Vec::new();
        for (changeset, words) in self.entries(&EDITS.of(object))? {
            chain.extend(Edit::from_words(object, changeset, &words));
        }
        chain.extend(self.creation(object)?);
        chain.order_by_key(|edit| edit.version);
        Ok(chain)
    }

    pub(super) fn creation(&self, object: Object) -> Result<Option<Edit>> {
        let mut found = None;
        self.scan(&CREATIONS, object, Direction::Up, |_, (first, changeset, words)| {
            if first <= object {
                found = Edit::from_words(object, changeset, &words);
            }
            false
        })?;
        Ok(found)
    }

    /// Those that it edited, and that are in none of its spans.
    pub fn objects(&self, changeset: u32) -> Result<Vec<Object>> {
        Ok(self.get(&OBJECTS, changeset)?.unwrap_or_default())
    }

    pub(super) fn spans(&self, changeset: u32) -> Result<Vec<Span>> {
        Ok(self.get(&SPANS, changeset)?.unwrap_or_default())
    }

    /// The objects of a span that have been edited again.
    pub(super) fn edited_in(&self, span: Span) -> Result<BTreeSet<Object>> {
        let mut found = BTreeSet::new();
        self.scan(&EDITS, (span.first, 0), Direction::Up, |(object, _), _| {
            let is_inside = object <= span.last;
            found.extend(is_inside.then_some(object));
            is_inside
        })?;
        Ok(found)
    }

    /// Puts `edits` in the place of the changeset's. Returns the objects whose chains have changed,
    /// but for those that have only their creation.
    pub(super) fn store_edits(
        &mut self,
        changeset: u32,
        edits: &[Edit],
    ) -> Result<BTreeSet<Object>> {
        let spans = spans_of(edits);
        let others = || edits.iter().filter(|edit| !edit.is_first_version());
        let objects = set_of(others().map(|edit| edit.object));
        let mut changed = BTreeSet::new();
        for object in self.objects(changeset)? {
            if !objects.contains(&object) {
                self.delete(&EDITS, (object, changeset))?;
                changed.insert(object);
            }
        }
        for span in self.spans(changeset)? {
            if !spans.contains_key(&span) {
                self.delete(&CREATIONS, span.last)?;
                changed.extend(self.edited_in(span)?);
            }
        }
        self.put_list(&SPANS, changeset, &spans.keys().copied().collect())?;
        for (span, words) in spans {
            if self.put(&CREATIONS, span.last, &(span.first, changeset, words))? {
                changed.extend(self.edited_in(span)?);
            }
        }
        for edit in others() {
            if self.put(&EDITS, (edit.object, changeset), &edit.to_words())? {
                changed.insert(edit.object);
            }
        }
        self.put_list(&OBJECTS, changeset, &objects.into_iter().collect())?;
        Ok(changed)
    }
}
