//! Each object's remembered edits in a chain, and what follows from them for their changesets.
//!
//! Most edits create an object, and an editor's new objects have ids in a row. Such a *run* is one
//! entry, under its last object.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::edits::{Edit, MAX_WATCHED_EDITS, NEIGHBOURS, Object, Verb, object};
use super::fate::Fate;
use super::heirs::Links;
use super::{Key, Memory, Record, Table, number};
use crate::base::model::{self, Time};
use crate::base::sys::ledger::Direction;

/// Its first object and its last.
type Run = [Object; 2];

fn edit_key(object: &Object, changeset: u32) -> Key {
    Table::Edits.key().and_bytes(object).and(changeset)
}

fn run_key(last: &Object) -> Key {
    Table::Creations.key().and_bytes(last)
}

/// Each with what is stored for it: its first object, its changeset, and the edit that all share.
fn runs(edits: &[Edit], changeset: u32) -> BTreeMap<Run, Vec<u8>> {
    let mut creations = Vec::from_iter(
        edits
            .iter()
            .filter(|edit| edit.is_first_version())
            .map(|edit| (edit.object, edit.to_bytes())),
    );
    creations.sort_unstable();
    let runs = creations
        .chunk_by(|a, b| u64::from_be_bytes(a.0) + 1 == u64::from_be_bytes(b.0) && a.1 == b.1);
    runs.map(|run| {
        (
            [run[0].0, run[run.len() - 1].0],
            [&run[0].0[..], &changeset.to_be_bytes(), &run[0].1].concat(),
        )
    })
    .collect()
}

impl Memory<'_> {
    /// The remembered edits of an object, by version.
    pub fn history(&self, key: model::Key) -> Result<Vec<Edit>> {
        self.chain(object(key))
    }

    pub(super) fn chain(&self, object: Object) -> Result<Vec<Edit>> {
        let prefix = Table::Edits.key().and_bytes(&object);
        let mut chain =
            self.collect(&prefix, |rest, bytes| Edit::from_bytes(object, number(rest, 0), bytes))?;
        chain.extend(self.creation(object)?);
        chain.sort_by_key(|edit| edit.version);
        Ok(chain)
    }

    pub(super) fn creation(&self, object: Object) -> Result<Option<Edit>> {
        let mut found = None;
        self.scan(&Table::Creations.key(), &run_key(&object), Direction::Up, |_, run| {
            let (head, edit) = run.split_at(run.len().min(12));
            found =
                Edit::from_bytes(object, number(head, 2), edit).filter(|_| head[..8] <= object[..]);
            false
        })?;
        Ok(found)
    }

    /// Those that are in none of its runs.
    pub(super) fn objects(&self, changeset: u32) -> Result<Vec<Object>> {
        Ok(self.bytes(&Table::Objects.of(changeset))?.unwrap_or_default().as_chunks().0.to_vec())
    }

    pub(super) fn runs(&self, changeset: u32) -> Result<Vec<Run>> {
        let bytes = self.bytes(&Table::Runs.of(changeset))?.unwrap_or_default();
        Ok(bytes.as_chunks::<8>().0.as_chunks().0.to_vec())
    }

    /// The objects of a run that have been edited again.
    pub(super) fn edited_in(&self, [first, last]: Run) -> Result<BTreeSet<Object>> {
        let (table, mut found) = (Table::Edits.key(), BTreeSet::new());
        self.scan(&table, &table.clone().and_bytes(&first), Direction::Up, |key, _| {
            key.first_chunk()
                .filter(|object| **object <= last)
                .map(|object| found.insert(*object))
                .is_some()
        })?;
        Ok(found)
    }

    /// Stores `links`, and puts `edits` in the place of all that is remembered of the changeset, whose
    /// record must be there. The others whose files must tell of it become stale: those it undoes or does again,
    /// and those that edited the same things within `neighbour_seconds`.
    ///
    /// Returns the changesets whose state may have changed, for [`Memory::weigh`].
    pub fn set_edits(
        &mut self,
        changeset: u32,
        edits: &[Edit],
        links: &Links,
        neighbour_seconds: Option<u32>,
    ) -> Result<BTreeSet<u32>> {
        let is_forgotten = self.objects(changeset)?.is_empty() && self.runs(changeset)?.is_empty();
        let changed = self.store_edits(changeset, edits)?;
        let (mut judged, mut stale, mut near) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        // With whether one of their edits is seen not to stand.
        let mut weighed = BTreeMap::new();
        if let Some(mut record) = self.record(changeset)? {
            let count =
                edits.iter().filter(|edit| edit.verb != Verb::Idle && edit.uid != 0).count() as u32;
            record.has_expired |= is_forgotten && record.edits > 0;
            let is_news = std::mem::replace(&mut record.edits, count) != count;
            let is_news = is_news || !changed.is_empty() || !record.reverted_by.is_empty();
            judged.extend(is_news.then_some(changeset));
            weighed.insert(changeset, false);
            self.put(&Table::Records.of(changeset), &record)?;
        }
        let mut followed = changed.clone();
        followed.extend(self.store_links(links)?);
        for object in &followed | &self.ancestors(&followed)? {
            let (chain, descendants) = (self.chain(object)?, self.descendants(object, 0)?);
            for edit in &chain {
                let is_touched = weighed.entry(edit.changeset).or_default();
                *is_touched = *is_touched
                    || edit.counts() && !Fate::of(edit, &chain, &descendants).is_plain();
            }
            if !changed.contains(&object) {
                continue;
            }
            let ours = chain.iter().position(|edit| edit.changeset == changeset);
            if ours.is_none() {
                self.delete(&Table::Undone.of(changeset).and_bytes(&object))?;
            }
            for (index, edit) in chain.iter().enumerate() {
                match ours.zip(neighbour_seconds) {
                    _ if ours.is_none() => _ = stale.insert(edit.changeset),
                    Some((ours, _)) if edit.is_part || index.abs_diff(ours) > NEIGHBOURS => {}
                    Some((ours, _)) if index > ours => _ = stale.insert(edit.changeset),
                    Some((ours, seconds))
                        if index < ours
                            && chain[ours].time <= edit.time.saturating_add(seconds) =>
                    {
                        near.insert(edit.changeset);
                    }
                    _ => {}
                }
                // Whoever undoes an edit first counts, even its own author.
                let key = Table::Undone.of(edit.changeset).and_bytes(&object);
                let was_ours =
                    self.bytes(&key)?.is_some_and(|undoer| number(undoer, 0) == changeset);
                if edit.uid != 0
                    && (Some(index) == ours
                        || was_ours
                        || ours.is_some_and(|ours| edit.is_undone_by(&chain[ours])))
                {
                    let is_news =
                        match chain[index + 1..].iter().find(|later| edit.is_undone_by(later)) {
                            Some(undoer) => self.put_bytes(
                                &key,
                                [undoer.changeset, undoer.uid].map(u32::to_be_bytes).as_flattened(),
                            )?,
                            None => self.delete(&key)?,
                        };
                    judged.extend(is_news.then_some(edit.changeset));
                }
            }
        }
        let mut unweighed = BTreeSet::new();
        for (other, is_touched) in weighed {
            let Some(record) = self.shared_record(other)? else { continue };
            let size = record.summary.created + record.summary.modified + record.summary.deleted;
            stale.extend((near.contains(&other) && size <= MAX_WATCHED_EDITS).then_some(other));
            unweighed.extend((is_touched || !record.is_untouched()).then_some(other));
        }
        stale.into_iter().try_for_each(|other| self.mark_stale(other))?;
        judged.into_iter().try_for_each(|other| self.judge(other))?;
        Ok(unweighed)
    }

    /// Returns the objects whose chains have changed, but for those that have only this edit in a run.
    fn store_edits(&mut self, changeset: u32, edits: &[Edit]) -> Result<BTreeSet<Object>> {
        let (runs, mut changed) = (runs(edits, changeset), BTreeSet::new());
        let others = || edits.iter().filter(|edit| !edit.is_first_version());
        let objects = BTreeSet::from_iter(others().map(|edit| edit.object));
        for object in
            self.objects(changeset)?.into_iter().filter(|object| !objects.contains(object))
        {
            self.delete(&edit_key(&object, changeset))?;
            changed.insert(object);
        }
        for run in self.runs(changeset)?.into_iter().filter(|run| !runs.contains_key(run)) {
            self.delete(&run_key(&run[1]))?;
            changed.extend(self.edited_in(run)?);
        }
        for (run, bytes) in &runs {
            if self.put_bytes(&run_key(&run[1]), bytes)? {
                changed.extend(self.edited_in(*run)?);
            }
        }
        for edit in others() {
            changed.extend(
                self.put_bytes(&edit_key(&edit.object, changeset), &edit.to_bytes())?
                    .then_some(edit.object),
            );
        }
        let lists = [
            (Table::Objects, Vec::from_iter(objects)),
            (Table::Runs, runs.into_keys().flatten().collect()),
        ];
        for (table, list) in lists {
            self.put_list(&table.of(changeset), list.as_flattened())?;
        }
        Ok(changed)
    }

    /// A changeset is reverted if one other mapper undid over half of its edits.
    fn judge(&mut self, changeset: u32) -> Result<()> {
        let is_open = |record: &Record| !record.has_expired || record.reverted_by.is_empty();
        let Some(mut record) = self.record(changeset)?.filter(is_open) else { return Ok(()) };
        let mut by_mapper = BTreeMap::<u32, Vec<(u32, Object)>>::new();
        let undone = self.collect(&Table::Undone.of(changeset), |object, by| {
            Some((*object.first_chunk()?, number(by, 0), number(by, 1)))
        })?;
        for (object, undoer, uid) in undone {
            by_mapper.entry(uid).or_default().push((undoer, object));
        }
        let is_most = |(uid, undone): &(u32, Vec<_>)| {
            Some(*uid) != record.summary.uid && 2 * undone.len() > record.edits as usize
        };
        // With whether each of them only deleted.
        let mut undoers = BTreeMap::new();
        for (undoer, object) in by_mapper.into_iter().find(is_most).into_iter().flat_map(|it| it.1)
        {
            let is_made = |edit: &Edit| edit.changeset == changeset && edit.verb == Verb::Created;
            *undoers.entry(undoer).or_insert(true) &= self.chain(object)?.iter().any(is_made);
        }
        let now = BTreeSet::from_iter(undoers.keys().copied());
        let before = BTreeSet::from_iter(record.reverted_by.iter().copied());
        for undoer in &now | &before {
            let Some(mut other) = self.record(undoer)? else { continue };
            let lists = [
                (&mut other.reverts, now.contains(&undoer)),
                (&mut other.deletes, undoers.get(&undoer) == Some(&true)),
            ];
            for (list, is_on_it) in lists {
                list.retain(|reverted| *reverted != changeset);
                list.extend(is_on_it.then_some(changeset));
                list.sort_unstable();
            }
            if self.put(&Table::Records.of(undoer), &other)? {
                self.mark_stale(undoer)?;
            }
        }
        if now != before {
            record.reverted_by = Vec::from_iter(now);
            self.put(&Table::Records.of(changeset), &record)?;
            self.mark_stale(changeset)?;
        }
        Ok(())
    }

    /// Drops a changeset's edits, and keeps what was concluded from them.
    pub fn expire_edits(&mut self, changeset: u32, limit: Time) -> Result<bool> {
        if self.record(changeset)?.is_some_and(|record| record.summary.end >= Some(limit)) {
            return Ok(false);
        }
        self.store_edits(changeset, &[])?;
        self.store_links(&self.no_links(changeset)?)?;
        self.drop_sketches(changeset)?;
        self.delete_all(&Table::Undone.of(changeset)).map(|()| true)
    }
}
