//! What can be known of an edit, from all the changesets that are to be undone and the database.

use rustc_hash::{FxHashMap, FxHashSet};

use super::map::LooseNode;
use crate::base::geometry::Zone;
use crate::base::model::Side::New;
use crate::base::model::{Action, Element, Key, Kind, Placed, Start, Time};
use crate::base::sys::order::Order;
use crate::changes::Changeset;

pub struct Knowledge<'a> {
    edits: FxHashMap<Key, Vec<&'a Action>>,
    /// Of each element that they show, parents too: its first action, and when that changeset began.
    firsts: FxHashMap<Key, (&'a Action, Time)>,
    /// What may be half of a split, a join or a replacement, whose other half a filter has dropped.
    halves: FxHashSet<Key>,
    /// The nodes that a way or relation had before an edit.
    pub held: FxHashSet<Key>,
    pub zone: Option<Zone>,
    is_extract: bool,
    /// The database's time.
    reached: Option<Time>,
    /// That of the oldest changeset.
    pub start: Time,
}

pub fn start_of(changeset: &Changeset) -> Time {
    changeset.times().min().unwrap_or(Time::UNKNOWN)
}

/// Tags and positions stand for themselves. So does a deleted point: the guard finds its successor.
fn may_be_half(action: &Action) -> bool {
    match (action.key().kind, action.sides()) {
        (Kind::Node, (old, _)) => old.is_none(),
        (_, (Some(old), Some(new))) => old.element.body != new.element.body,
        _ => true,
    }
}

impl<'a> Knowledge<'a> {
    /// The newest of the `changesets` comes first.
    pub fn new(
        changesets: &'a [Changeset],
        zone: Option<Zone>,
        is_extract: bool,
        reached: Option<Time>,
    ) -> Self {
        let mut edits = FxHashMap::<Key, Vec<&Action>>::default();
        let mut held = FxHashSet::default();
        for action in changesets
            .iter()
            .flat_map(|changeset| &changeset.actions)
            .filter(|action| action.is_edit())
        {
            edits.entry(action.key()).or_default().push(action);
            held.extend(action.old.iter().flat_map(|old| old.element.children()));
        }
        edits.values_mut().for_each(|edits| edits.order_by_key(|edit| edit.new.element.rank()));
        let firsts = FxHashMap::from_iter(changesets.iter().flat_map(|changeset| {
            let start = start_of(changeset);
            changeset.actions.iter().map(move |action| (action.key(), (action, start)))
        }));
        let start = changesets.iter().map(start_of).min().unwrap_or(Time::UNKNOWN);
        let excerpts = changesets.iter().filter(|changeset| changeset.is_excerpt);
        let halves = excerpts.flat_map(|excerpt| &excerpt.actions).filter(|it| may_be_half(it));
        let halves = halves.map(Action::key).collect();
        Knowledge { edits, firsts, halves, held, zone, is_extract, reached, start }
    }

    pub fn edits(&self) -> impl Iterator<Item = &'a Action> {
        self.edits.values().flatten().copied()
    }

    /// The first action of each element.
    pub fn shown(&self) -> impl Iterator<Item = &'a Action> {
        self.firsts.values().map(|first| first.0)
    }

    /// Whether one of the adiffs has the element.
    pub fn shows(&self, key: Key) -> bool {
        self.firsts.contains_key(&key)
    }

    /// The element before the changesets, if they show it and it was there.
    pub fn before(&self, key: Key) -> Option<&'a Placed> {
        self.firsts.get(&key)?.0.old.as_ref()
    }

    /// From this time on, an edit near the element is later work.
    pub fn since(&self, key: Key) -> Time {
        self.firsts.get(&key).map_or(self.start, |first| first.1)
    }

    pub fn newest(&self, key: Key) -> Option<&Element> {
        Some(&self.edits.get(&key)?.last()?.new.element)
    }

    pub fn newest_version(&self, key: Key) -> u32 {
        self.newest(key).map_or(0, |element| element.version)
    }

    fn may_have_entered(&self, action: &Action) -> bool {
        action.old.is_none()
            && !action.is_creation()
            && (self.is_extract || action.history.start == Start::Entered)
    }

    pub fn loose_nodes(&self) -> Vec<LooseNode> {
        let nodes = self.edits.iter().filter(|(key, _)| key.kind == Kind::Node);
        let loose = nodes.filter_map(|(key, edits)| {
            let is_created = edits[0].old.is_none() && !self.may_have_entered(edits[0]);
            let was_deleted = self.held.contains(key) && edits[edits.len() - 1].side(New).is_none();
            (is_created || was_deleted).then_some(LooseNode { id: key.id, is_created })
        });
        loose.collect()
    }

    /// Whether one of the changesets that are being undone made this version.
    fn has_version(&self, key: Key, version: u32) -> bool {
        self.edits[&key].iter().any(|edit| {
            let first = edit
                .old
                .as_ref()
                .map_or(edit.new.element.version, |old| old.element.version.saturating_add(1));
            (first..=edit.new.element.version).contains(&version)
                && !edit.history.between.iter().any(|range| range.contains(&version))
        })
    }

    /// Whether there are so many versions by others that one may have taken it away, and one have
    /// put it back. It is then their work too.
    pub fn may_be_put_back(&self, made: &Element, now: &Element) -> bool {
        let later = (made.version..now.version).map(|version| version + 1);
        later.filter(|version| !self.has_version(made.key(), *version)).nth(1).is_some()
    }

    /// Why nothing of an edit can be undone.
    pub fn obstacle(&self, action: &Action, stored: Option<&Element>) -> Option<&'static str> {
        let key = action.key();
        let new = &action.new.element;
        let is_behind = match stored {
            Some(stored) => stored.rank() < new.rank(),
            None => {
                new.visible && self.reached.is_some_and(|reached| reached < new.author.timestamp)
            }
        };
        let is_outside = |zone: &Zone| {
            let mut locations = action.old.iter().chain([&action.new]).flat_map(Placed::locations);
            !locations.any(|location| zone.holds(location))
        };
        Some(match () {
            _ if new.version == 0 => "the adiff has no version for it",
            _ if action.has_hidden_side() => "one of its versions is withdrawn",
            _ if is_behind => "the database is older than this edit; update it",
            _ if !action
                .history
                .between
                .iter()
                .cloned()
                .flatten()
                .all(|version| self.has_version(key, version)) =>
            {
                "another changeset edited it between two edits of this one"
            }
            _ if self.halves.contains(&key) => {
                "the filter may have dropped some of this change; give adiff-filter --whole"
            }
            _ if action.history.is_unsure => {
                "it has several new versions, and this adiff does not say whose they are"
            }
            _ if stored.is_some() && self.may_have_entered(action) => {
                "it may only have entered the area, and its earlier state is unknown"
            }
            _ if stored.is_none() && self.zone.as_ref().is_some_and(is_outside) => {
                "it lies outside the database's area"
            }
            _ => return None,
        })
    }
}
