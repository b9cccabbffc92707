//! What has become of edits, and so of their changeset. `docs/review.md` has the rules.
//!
//! A tag that has since got a third value is not undone. A point or a way is *mended* if one changeset
//! drew it again with its kind and name. So is a node that was moved by 10 m or more, and is back to
//! within 5 m and a third of that move.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Memory;
use super::edits::{Edit, Object, Verb};
use super::records::{Deleted, Record};
use super::successors::Descendant;
use crate::base::format::summary::State;
use crate::base::model::{Key, Time};

/// Of one edit, or of several.
#[derive(Default)]
pub struct Fate {
    /// None while all that they changed has been deleted, which takes nothing back.
    state: Option<State>,
    is_put_back: bool,
    pub mended_by: BTreeSet<u32>,
    deleted_by: BTreeSet<u32>,
    /// Who deleted a way's moved nodes, which counts only if there is nothing else to tell.
    components_deleted_by: BTreeSet<u32>,
    /// Of the last edit that took something away.
    time: u32,
}

impl Fate {
    fn stands() -> Fate {
        Fate { state: Some(State::Stands), ..Fate::default() }
    }

    fn put_back(by: &Edit) -> Fate {
        Fate { state: Some(State::Undone), is_put_back: true, time: by.time, ..Fate::default() }
    }

    fn deleted(by: &Edit, state: Option<State>) -> Fate {
        Fate { state, deleted_by: [by.changeset].into(), time: by.time, ..Fate::default() }
    }

    fn mended(by: &Edit, changeset: u32) -> Fate {
        Fate { mended_by: [changeset].into(), ..Fate::put_back(by) }
    }

    fn add(&mut self, other: Fate) {
        self.state = self.state.into_iter().chain(other.state).reduce(State::and);
        self.is_put_back |= other.is_put_back;
        self.mended_by.extend(other.mended_by);
        self.deleted_by.extend(other.deleted_by);
        self.components_deleted_by.extend(other.components_deleted_by);
        self.time = self.time.max(other.time);
    }

    pub fn state(&self) -> State {
        self.state.unwrap_or(State::Stands)
    }

    fn deleters(&self) -> &BTreeSet<u32> {
        let has_only_components = self.state.is_none() && self.deleted_by.is_empty();
        if has_only_components { &self.components_deleted_by } else { &self.deleted_by }
    }

    pub fn how_deleted(&self) -> Option<Deleted> {
        let is_all =
            self.state.is_none_or(|state| state == State::Undone) && !self.deleted_by.is_empty();
        (!self.is_put_back && !self.deleters().is_empty()).then_some(if is_all {
            Deleted::All
        } else {
            Deleted::Some
        })
    }

    /// Whether nothing has happened to it.
    pub(super) fn is_plain(&self) -> bool {
        self.state() == State::Stands && self.deleters().is_empty()
    }

    /// Of an `edit` in its object's `chain`.
    pub(super) fn of(edit: &Edit, chain: &[Edit], descendants: &[Descendant]) -> Fate {
        let Some(newest) = chain.last().filter(|newest| newest.version >= edit.version) else {
            return Fate::stands();
        };
        let is_gone = newest.verb == Verb::Deleted;
        if edit.verb == Verb::Deleted {
            let is_ours = |it: &&Descendant| it.left_with == edit.version;
            let mut drawings = descendants.iter().filter(is_ours).filter_map(|it| {
                it.chain.last().filter(|last| last.verb != Verb::Deleted).zip(it.redrawn_by)
            });
            return match drawings.next() {
                _ if !is_gone => Fate::put_back(newest),
                Some((drawing, changeset)) => Fate::mended(drawing, changeset),
                None => Fate::stands(),
            };
        }
        if edit.verb == Verb::Created && !is_gone {
            return Fate::stands();
        }
        // A piece that was joined back.
        if edit.verb == Verb::Created && edit.has_kin && newest.has_kin {
            return Fate::put_back(newest);
        }
        let is_later = |it: &&Descendant| it.redrawn_by.is_none() && it.left_with > edit.version;
        let successors = Vec::from_iter(descendants.iter().filter(is_later));
        let mut fate = Fate::on(edit, chain, true);
        // It lives on in a thing of which nothing is remembered.
        if is_gone && newest.has_kin && (successors.is_empty() || edit.reshapes()) {
            fate.add(Fate::stands());
        }
        successors
            .into_iter()
            .for_each(|successor| fate.add(Fate::on(edit, &successor.chain, false)));
        fate
    }

    /// Of a creation or a change, on the object whose `chain` this is. Only its own has its shape.
    fn on(edit: &Edit, chain: &[Edit], is_own: bool) -> Fate {
        let Some(newest) = chain.last() else { return Fate::default() };
        let by = |later: &Edit| {
            let mut fate = Fate::default();
            // On a way that has been reversed, the old value may say the opposite.
            let reversals = chain.iter().filter(|it| it.is_reversal && it.version >= edit.version);
            let is_turned = is_own && edit.has_directed_tag && reversals.count() % 2 == 1;
            for is_back in edit.tags_put_back(later).map(|is_back| is_back && !is_turned) {
                fate.add(if is_back { Fate::put_back(later) } else { Fate::stands() });
            }
            fate.add(match () {
                _ if !is_own || !edit.reshapes() => Fate::default(),
                _ if edit.is_shape_put_back(later) => Fate::put_back(later),
                _ if edit.is_nearly_put_back(later) => {
                    let first = chain.iter().find(|it| edit.is_nearly_put_back(it));
                    Fate::mended(later, first.unwrap_or(later).changeset)
                }
                _ => Fate::stands(),
            });
            fate
        };
        let is_their_own = || chain[0].is_first_version() && chain[0].uid == edit.uid;
        let last_seen = chain.iter().rfind(|it| it.verb != Verb::Deleted);
        match (edit.verb, newest.verb) {
            (_, Verb::Deleted) if newest.has_kin => Fate::default(),
            (Verb::Created, Verb::Deleted) => Fate::deleted(newest, Some(State::Undone)),
            (Verb::Created, _) => Fate::stands(),
            (_, Verb::Deleted) => match last_seen.map(by) {
                Some(fate) if fate.state == Some(State::Undone) => fate,
                _ if is_their_own() => Fate::deleted(newest, Some(State::Undone)),
                _ if edit.is_component => {
                    Fate { components_deleted_by: [newest.changeset].into(), ..Fate::default() }
                }
                _ => Fate::deleted(newest, None),
            },
            _ => by(newest),
        }
    }
}

impl Memory<'_> {
    /// Of the changeset's edit of an object, if that is remembered and has a say.
    fn fate(&self, changeset: u32, object: Object) -> Result<Option<Fate>> {
        let chain = self.chain(object)?;
        let ours = chain.iter().find(|edit| edit.changeset == changeset && edit.counts());
        let Some(ours) = ours else { return Ok(None) };
        // A change is not followed to the pieces that it made itself.
        let version = ours.version.saturating_add(u32::from(ours.verb != Verb::Deleted));
        let is_there = ours.verb == Verb::Created && chain[chain.len() - 1].verb != Verb::Deleted;
        let descendants = if is_there { Vec::new() } else { self.descendants(object, version)? };
        Ok(Some(Fate::of(ours, &chain, &descendants)))
    }

    /// Of the changeset's edits of these objects, as far as they are remembered.
    pub fn fate_of(&self, changeset: u32, keys: &[Key]) -> Result<Option<Fate>> {
        let mut all = None::<Fate>;
        for key in keys {
            if let Some(fate) = self.fate(changeset, Object::of(*key))? {
                all.get_or_insert_default().add(fate);
            }
        }
        Ok(all)
    }

    /// Finds a changeset's state, from the fates of all its edits.
    pub fn weigh(&mut self, changeset: u32) -> Result<()> {
        let Some(record) = self.record(changeset)? else { return Ok(()) };
        if record.has_expired && record.state.is_some() && !record.is_untouched() {
            return Ok(());
        }
        let mut objects = self.objects(changeset)?;
        let mut all = Fate::default();
        for span in self.spans(changeset)? {
            if self.creation(span.last)?.is_some_and(|edit| edit.counts()) {
                let edited = self.edited_in(span)?;
                if (edited.len() as u64) < span.count() {
                    all.add(Fate::stands());
                }
                objects.extend(edited);
            }
        }
        let mut marks = flate2::Crc::new();
        for object in objects {
            let Some(fate) = self.fate(changeset, object)? else { continue };
            if !fate.is_plain() {
                let kind = [fate.state() as u8, fate.is_put_back.into()];
                marks.update(&object.0.to_be_bytes());
                marks.update(&kind);
            }
            all.add(fate);
        }
        let weighed = Record {
            state: Some(all.state()),
            marks: marks.sum(),
            undone_at: Time::from_unix(all.time.into()).known(),
            deleted: all.how_deleted(),
            deleted_by: Vec::from_iter(all.deleters().iter().copied()),
            mended_by: Vec::from_iter(all.mended_by),
            ..record.clone()
        };
        let news = |it: &Record| (it.state, it.marks, it.deleted_by.clone(), it.mended_by.clone());
        if news(&weighed) != news(&record) {
            self.set_record(changeset, &weighed)?;
            self.mark_stale(changeset)?;
        }
        Ok(())
    }
}
