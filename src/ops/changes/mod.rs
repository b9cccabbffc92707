//! From a changeset's actions to its *changes*: what happened to a street or a shop, as opposed to
//! its records. `docs/changes.md` has the rules. Time and memory grow with the changeset.

mod build;
mod edits;
pub(crate) mod fold;
mod gather;
mod junctions;
mod lineage;
mod members;
mod place;
mod read;
mod replacement;
pub mod show;
pub(crate) mod tags;
pub(crate) mod words;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::edits::{Edits, Stretch, is_reversed, stretches};
pub(crate) use self::gather::Gathering;
pub(crate) use self::place::Place;
pub(crate) use self::read::{Group, for_each_changeset, named_changeset, read_changeset};
use crate::model::{Action, Author, Key, Time};

/// What one document shows of one changeset.
#[derive(Default)]
pub struct Changeset {
    /// At most one for each element, in their order.
    pub actions: Vec<Action>,
    /// Who is behind each of them.
    pub authors: Vec<Author>,
    /// The website of a map other than OpenStreetMap.
    pub map_site: Option<String>,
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
    Replaced,
    Deleted,
    Retagged,
    Moved,
    Reshaped,
    Reversed,
    Members,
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
            Did::Replaced => "replaced",
            Did::Deleted => "deleted",
            Did::Retagged => "retagged",
            Did::Moved => "moved",
            Did::Reshaped => "reshaped",
            Did::Reversed => "reversed",
            Did::Members => "members",
            Did::Restored => "restored",
            Did::Entered => "entered",
            Did::Added => "added",
            Did::Created => "created",
        }
    }
}

/// An object that a person would name.
pub struct Thing<'a> {
    pub action: &'a Action,
    pub did: BTreeSet<Did>,
    /// The other things of which it took stretches or tags.
    pub origins: Vec<&'a Action>,
    /// Those that took some of it.
    pub heirs: Vec<&'a Action>,
    /// The ways that a way now meets, or the nodes where the adiff does not show them.
    pub attached: Vec<Key>,
    /// The same for those that it was taken off.
    pub detached: Vec<Key>,
    /// The members that a relation gained or lost only by following another change.
    pub followed: FxHashSet<Key>,
}

pub struct Change<'a> {
    /// At least one. The first existed before, if any did.
    pub things: Vec<Thing<'a>>,
    /// The untagged nodes and outlines that were made, moved or removed for them. A node that two
    /// ways share is a part of both their changes.
    pub parts: Vec<&'a Action>,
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

impl<'a> Change<'a> {
    pub fn objects(&self) -> impl Iterator<Item = &'a Action> {
        let things = self.things.iter().map(|thing| thing.action);
        things.chain(self.parts.iter().chain(&self.followers).copied())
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

    /// The `wanted` objects with all of their changes, and with what those need to be applied or
    /// reverted: the members that came or went with them, and whatever held an object that went.
    pub fn whole(&self, mut wanted: Vec<Key>) -> FxHashSet<Key> {
        let (mut homes, mut needs) =
            (FxHashMap::<Key, Vec<usize>>::default(), FxHashMap::<Key, Vec<Key>>::default());
        let asked = FxHashSet::from_iter(wanted.iter().copied());
        for (index, change) in self.all.iter().enumerate() {
            // A way needs the nodes that it shares, and not the other ways that have them.
            let parts = change.parts.iter().filter(|part| asked.contains(&part.key()));
            for object in change
                .things
                .iter()
                .map(|thing| &thing.action)
                .chain(&change.followers)
                .chain(parts)
            {
                homes.entry(object.key()).or_default().push(index);
            }
        }
        for (action, side) in self
            .edits
            .actions
            .iter()
            .filter(|action| action.is_edit())
            .flat_map(|action| [(action, 0), (action, 1)])
        {
            let children = action.side(side).into_iter().flat_map(|side| side.element.children());
            for child in children.filter(|child| {
                self.edits.get(*child).is_some_and(|child| child.side(1 - side).is_none())
            }) {
                needs.entry(action.key()).or_default().push(child);
                needs.entry(child).or_default().extend((side == 0).then_some(action.key()));
            }
        }
        let (mut kept, mut taken) = (FxHashSet::default(), FxHashSet::default());
        while let Some(key) = wanted.pop() {
            if kept.insert(key) {
                let changes =
                    homes.get(&key).into_iter().flatten().filter(|index| taken.insert(**index));
                wanted
                    .extend(changes.flat_map(|&index| self.all[index].objects().map(Action::key)));
                wanted.extend(needs.get(&key).into_iter().flatten());
            }
        }
        kept
    }
}
