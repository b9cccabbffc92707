//! From a changeset's actions to its *changes*: what happened to a street or a shop, as opposed to
//! its records. `docs/changes.md` has the rules. Time and memory grow with the changeset.
//!
//! `read` gives changesets, `build` sorts each into changes, and `harm` measures those. The public
//! modules are the tools.

mod build;
pub(crate) mod clip;
pub(crate) mod copier;
mod did;
pub(crate) mod direction;
mod edits;
pub mod filter;
pub(crate) mod flags;
pub(crate) mod fold;
mod gather;
pub(crate) mod ground;
mod handover;
pub(crate) mod harm;
pub(crate) mod headline;
mod junctions;
mod kinship;
mod lineage;
mod members;
mod notes;
pub(crate) mod nouns;
pub mod picture;
mod place;
mod read;
mod redrawn;
mod replacement;
pub mod revert;
mod routes;
pub mod show;
pub(crate) mod successors;
pub mod summary;
pub(crate) mod tables;
pub(crate) mod tags;
pub mod to_geojson;
pub mod to_osc;
pub(crate) mod words;

use std::collections::BTreeSet;
use std::iter::repeat;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::edits::{Edits, Stretch, is_reversed, stretches};
pub(crate) use self::gather::Gathering;
pub(crate) use self::place::Place;
pub(crate) use self::read::{Groups, map_changesets, read_changeset, read_changesets};
pub(crate) use self::routes::SideEffect;
use crate::base::model::Side::{self, Old};
use crate::base::model::{Action, Author, Key, Time};

/// What one document shows of one changeset.
#[derive(Default)]
pub struct Changeset {
    /// At most one for each element, in their order.
    pub actions: Vec<Action>,
    /// Who is behind each of them.
    pub authors: Vec<Author>,
    /// The website of a map other than OpenStreetMap.
    pub map_site: Option<String>,
    /// Where the adiff has it.
    pub comment: Option<String>,
    /// The changeset that its file is named after.
    pub file: Option<u32>,
    /// A filter has dropped some of its edits, and so may have cut a change in two.
    pub is_excerpt: bool,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Did {
    Split,
    Joined,
    Passed,
    Replaced,
    Deleted,
    Retagged,
    Moved,
    Reshaped,
    Reversed,
    Members,
    Nodes,
    Tidied,
    Restored,
    Entered,
    Added,
    Created,
}

impl Did {
    pub fn name(self) -> &'static str {
        match self {
            Did::Split => "split",
            Did::Joined => "joined",
            Did::Passed => "passed",
            Did::Replaced => "replaced",
            Did::Deleted => "deleted",
            Did::Retagged => "retagged",
            Did::Moved => "moved",
            Did::Reshaped => "reshaped",
            Did::Reversed => "reversed",
            Did::Members => "members",
            Did::Nodes => "nodes",
            Did::Tidied => "tidied",
            Did::Restored => "restored",
            Did::Entered => "entered",
            Did::Added => "added",
            Did::Created => "created",
        }
    }
}

/// What makes two things kin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// One was split off the other, or joined to it.
    Piece,
    /// Some length went from one to the other, and neither is a piece of the other.
    Passed,
    /// One line runs where the other ran.
    Redrawn,
    /// A point or an area stands for the other.
    Replacement,
    /// The same, where it was a thing of that kind already.
    Host,
}

impl Tie {
    /// Otherwise only tags went from one to the other.
    pub fn is_of_lines(self) -> bool {
        !matches!(self, Tie::Replacement | Tie::Host)
    }
}

/// Another thing that one came from, or passed into.
#[derive(Clone, Copy)]
pub struct Kin<'a> {
    pub action: &'a Action,
    pub tie: Tie,
    /// The ground that went between two lines.
    pub metres: f64,
    /// That ground now runs the other way.
    pub is_turned: bool,
    /// Of an origin: the point or area that now stands for it.
    pub replacement: Option<&'a Action>,
}

/// An object that a person would name.
pub struct Thing<'a> {
    pub action: &'a Action,
    pub did: BTreeSet<Did>,
    /// The other things of which it took ground or tags.
    pub origins: Vec<Kin<'a>>,
    /// Those that took some of it.
    pub successors: Vec<Kin<'a>>,
    /// The ways with which it only traded a few metres. Neither can be undone without the other.
    pub neighbours: Vec<&'a Action>,
    /// Its line went to its successors, so its two sides are of different ground.
    pub is_id_reused: bool,
    /// The ways that a way now meets, or the nodes where the adiff does not show them.
    pub attached: Vec<Key>,
    /// The same for those that it was taken off.
    pub detached: Vec<Key>,
    /// The members that a relation gained or lost only by following another change.
    pub followed: FxHashSet<Key>,
    /// What splits and joins did to a route besides.
    pub side_effects: Vec<SideEffect>,
    /// Of the first of several lines in a change: their length together, before and after.
    pub family_metres: Option<[f64; 2]>,
}

pub struct Change<'a> {
    /// At least one. The first existed before, if any did.
    pub things: Vec<Thing<'a>>,
    /// The untagged nodes and outlines that were made, moved or removed for them. A node that two
    /// ways share is a component of both their changes.
    pub components: Vec<&'a Action>,
    /// The relations whose members followed a split, a join or a replacement.
    pub followers: Vec<&'a Action>,
    /// Empty if a version is withdrawn, so that nothing can be told.
    pub did: BTreeSet<Did>,
    pub place: Place<'a>,
}

pub struct Changes<'a> {
    /// By their first things.
    pub all: Vec<Change<'a>>,
    /// The parents that are in no change, such as a route whose road was bent.
    pub parents: Vec<&'a Action>,
    /// New versions that changed nothing.
    pub idle: Vec<&'a Action>,
    pub edits: Edits<'a>,
}

impl<'a> Thing<'a> {
    /// Those that have on the other side what it has on `side`.
    pub fn kin(&self, side: Side) -> &[Kin<'a>] {
        if side == Old { &self.successors } else { &self.origins }
    }

    pub fn has_kin(&self) -> bool {
        !self.origins.is_empty() || !self.successors.is_empty()
    }
}

impl<'a> Change<'a> {
    pub fn neighbours(&self) -> impl Iterator<Item = Key> {
        self.things.iter().flat_map(|thing| &thing.neighbours).map(|way| way.key())
    }

    pub fn objects(&self) -> impl Iterator<Item = &'a Action> {
        self.own_objects().chain(self.followers.iter().copied())
    }

    /// Without the followers, which may follow other changes too.
    pub fn own_objects(&self) -> impl Iterator<Item = &'a Action> {
        self.things.iter().map(|thing| thing.action).chain(self.components.iter().copied())
    }

    pub fn key(&self) -> Key {
        self.things[0].action.key()
    }

    pub fn has(&self, did: Did) -> bool {
        self.did.contains(&did)
    }
}

impl<'a> Changes<'a> {
    pub fn things(&self) -> impl Iterator<Item = &Thing<'a>> {
        self.all.iter().flat_map(|change| &change.things)
    }

    /// The things that were deleted with nothing in their place.
    pub fn lost(&self) -> impl Iterator<Item = Key> {
        let is_lost =
            |thing: &&Thing| thing.did.contains(&Did::Deleted) && thing.successors.is_empty();
        self.things().filter(is_lost).map(|thing| thing.action.key())
    }

    /// The `wanted` objects with all of their changes, and with what those need to be applied or
    /// reverted: the members that came or went with them, and whatever held an object that went.
    pub fn whole(&self, mut wanted: Vec<Key>) -> FxHashSet<Key> {
        let mut homes = FxHashMap::<Key, Vec<usize>>::default();
        let mut needs = FxHashMap::<Key, Vec<Key>>::default();
        let asked = FxHashSet::from_iter(wanted.iter().copied());
        for (index, change) in self.all.iter().enumerate() {
            // A way needs the nodes that it shares, and not the other ways that have them.
            let components =
                change.components.iter().filter(|component| asked.contains(&component.key()));
            for object in change
                .things
                .iter()
                .map(|thing| &thing.action)
                .chain(&change.followers)
                .chain(components)
            {
                homes.entry(object.key()).or_default().push(index);
            }
        }
        for (action, side) in self
            .edits
            .actions
            .iter()
            .filter(|action| action.is_edit())
            .flat_map(|action| Side::BOTH.map(|side| (action, side)))
        {
            let children = action.side(side).into_iter().flat_map(|side| side.element.children());
            for child in children.filter(|child| {
                self.edits.get(*child).is_some_and(|child| child.side(side.other()).is_none())
            }) {
                needs.entry(action.key()).or_default().push(child);
                needs.entry(child).or_default().extend((side == Old).then_some(action.key()));
            }
        }
        // Without the coast that goes on from it, one would seem to have a loose end.
        for (way, next) in self
            .edits
            .actions
            .iter()
            .flat_map(|way| repeat(way).zip(self.edits.coasts_at_ends(way)))
        {
            needs.entry(way.key()).or_default().push(next.key());
        }
        let mut kept = FxHashSet::default();
        let mut taken = FxHashSet::default();
        while let Some(key) = wanted.pop() {
            if kept.insert(key) {
                let changes =
                    homes.get(&key).into_iter().flatten().filter(|index| taken.insert(**index));
                for change in changes.map(|&index| &self.all[index]) {
                    wanted.extend(change.objects().map(Action::key).chain(change.neighbours()));
                }
                wanted.extend(needs.get(&key).into_iter().flatten());
            }
        }
        kept
    }
}
