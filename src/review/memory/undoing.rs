//! What a changeset's edits mean for other changesets: which it undoes, and whose files must tell of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Memory;
use super::edits::{Edit, MAX_WATCHED_EDITS, NEIGHBOURS, Object, Verb};
use super::fate::Fate;
use super::records::Record;
use super::stored::Encoding;
use super::successors::Links;
use super::table::{Table, TableId};
use crate::base::model::Time;

/// By the changeset and the object of each edit that was undone.
const UNDONE: Table<(u32, Object), Undoer> = Table::new(TableId::Undone);

/// Who undid an edit first, even if that is its own author.
struct Undoer {
    changeset: u32,
    uid: u32,
}

impl Encoding for Undoer {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.changeset, self.uid).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Undoer> {
        Some(Undoer { changeset: u32::read(bytes)?, uid: u32::read(bytes)? })
    }
}

/// The changesets that new edits have a bearing on.
#[derive(Default)]
struct Bearing {
    /// Whether they are reverted must be found again.
    to_judge: BTreeSet<u32>,
    /// Their files must be written again.
    stale: BTreeSet<u32>,
    /// So must theirs, unless they are large.
    near: BTreeSet<u32>,
    /// They edited the same things. Each has whether one of its edits is seen not to stand.
    sharing: BTreeMap<u32, bool>,
}

impl Bearing {
    /// Notes the edits next to the one at `ours` in a chain. Without a limit there are no pages.
    fn add_neighbours(&mut self, chain: &[Edit], ours: usize, limit_seconds: Option<u32>) {
        let Some(limit_seconds) = limit_seconds else { return };
        for (index, edit) in chain.iter().enumerate() {
            if edit.is_component || index.abs_diff(ours) > NEIGHBOURS {
                continue;
            }
            if index > ours {
                self.stale.insert(edit.changeset);
            } else if index < ours && chain[ours].time <= edit.time.saturating_add(limit_seconds) {
                self.near.insert(edit.changeset);
            }
        }
    }
}

impl Memory<'_> {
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
        let is_forgotten = self.objects(changeset)?.is_empty() && self.spans(changeset)?.is_empty();
        let changed = self.store_edits(changeset, edits)?;
        let mut bearing = Bearing::default();
        if let Some(mut record) = self.record(changeset)? {
            let count =
                edits.iter().filter(|edit| edit.verb != Verb::Idle && edit.uid != 0).count() as u32;
            if record.edits != count || !changed.is_empty() || !record.reverted_by.is_empty() {
                bearing.to_judge.insert(changeset);
            }
            bearing.sharing.insert(changeset, false);
            record.has_expired |= is_forgotten && record.edits > 0;
            record.edits = count;
            self.set_record(changeset, &record)?;
        }

        let mut followed = changed.clone();
        followed.extend(self.store_links(links)?);
        for object in &followed | &self.ancestors(&followed)? {
            let chain = self.chain(object)?;
            let descendants = self.descendants(object, 0)?;
            for edit in &chain {
                let is_touched = bearing.sharing.entry(edit.changeset).or_default();
                *is_touched = *is_touched
                    || edit.counts() && !Fate::of(edit, &chain, &descendants).is_plain();
            }
            if !changed.contains(&object) {
                continue;
            }
            let ours = chain.iter().position(|edit| edit.changeset == changeset);
            if let Some(ours) = ours {
                bearing.add_neighbours(&chain, ours, neighbour_seconds);
            } else {
                self.delete(&UNDONE, (changeset, object))?;
                bearing.stale.extend(chain.iter().map(|edit| edit.changeset));
            }
            bearing.to_judge.extend(self.find_undoers(changeset, &chain, ours)?);
        }
        self.act_on(bearing)
    }

    /// Finds again who undid each edit in `chain`, where the changeset's edit at `ours` can matter to
    /// that. Returns the changesets for which it is news.
    fn find_undoers(
        &mut self,
        changeset: u32,
        chain: &[Edit],
        ours: Option<usize>,
    ) -> Result<Vec<u32>> {
        let mut changed = Vec::new();
        for (index, edit) in chain.iter().enumerate().filter(|(_, edit)| edit.uid != 0) {
            let key = (edit.changeset, edit.object);
            let can_matter = ours
                .is_some_and(|ours| ours == index || edit.is_undone_by(&chain[ours]))
                || self.get(&UNDONE, key)?.is_some_and(|undoer| undoer.changeset == changeset);
            if !can_matter {
                continue;
            }
            let is_news = match chain[index + 1..].iter().find(|later| edit.is_undone_by(later)) {
                Some(&Edit { changeset, uid, .. }) => {
                    self.put(&UNDONE, key, &Undoer { changeset, uid })?
                }
                None => self.delete(&UNDONE, key)?,
            };
            changed.extend(is_news.then_some(edit.changeset));
        }
        Ok(changed)
    }

    /// Returns the changesets whose state may have changed.
    fn act_on(&mut self, bearing: Bearing) -> Result<BTreeSet<u32>> {
        let Bearing { to_judge, mut stale, near, sharing } = bearing;
        let mut unweighed = BTreeSet::new();
        for (other, is_touched) in sharing {
            let Some(record) = self.shared_record(other)? else { continue };
            let size = record.summary.created + record.summary.modified + record.summary.deleted;
            if near.contains(&other) && size <= MAX_WATCHED_EDITS {
                stale.insert(other);
            }
            if is_touched || !record.is_untouched() {
                unweighed.insert(other);
            }
        }
        stale.into_iter().try_for_each(|other| self.mark_stale(other))?;
        to_judge.into_iter().try_for_each(|other| self.judge(other))?;
        Ok(unweighed)
    }

    /// A changeset is reverted if one other mapper undid over half of its edits.
    fn judge(&mut self, changeset: u32) -> Result<()> {
        let is_open = |record: &Record| !record.has_expired || record.reverted_by.is_empty();
        let Some(mut record) = self.record(changeset)?.filter(is_open) else { return Ok(()) };
        let undone = self.entries(&UNDONE.of(changeset))?;
        let mut counts = BTreeMap::<u32, u32>::new();
        for (_, undoer) in &undone {
            *counts.entry(undoer.uid).or_default() += 1;
        }
        let reverter = counts
            .into_iter()
            .find(|&(uid, count)| Some(uid) != record.summary.uid && 2 * count > record.edits)
            .map(|(uid, _)| uid);
        // With whether each of them only deleted what this one had made.
        let mut undoers = BTreeMap::new();
        for (object, undoer) in undone.iter().filter(|(_, undoer)| Some(undoer.uid) == reverter) {
            let is_made = |edit: &Edit| edit.changeset == changeset && edit.verb == Verb::Created;
            *undoers.entry(undoer.changeset).or_insert(true) &=
                self.chain(*object)?.iter().any(is_made);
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
            if self.set_record(undoer, &other)? {
                self.mark_stale(undoer)?;
            }
        }
        if now != before {
            record.reverted_by = Vec::from_iter(now);
            self.set_record(changeset, &record)?;
            self.mark_stale(changeset)?;
        }
        Ok(())
    }

    /// Drops a changeset's edits, and keeps what was concluded from them. Returns whether it did.
    pub fn expire_edits(&mut self, changeset: u32, limit: Time) -> Result<bool> {
        if self.record(changeset)?.is_some_and(|record| record.summary.end >= Some(limit)) {
            return Ok(false);
        }
        self.store_edits(changeset, &[])?;
        self.store_links(&self.no_links(changeset)?)?;
        self.drop_sketches(changeset)?;
        self.clear(&UNDONE.of(changeset)).map(|()| true)
    }
}
