//! What the views produce and the groupings and reducers consume.

use std::ops::Range;

use crate::base::expression::{Contribution, Filter, Metadata, Object};
use crate::base::geometry::Shape;
use crate::base::model::{Author, Element, Time};

/// An object on one side of an item.
#[derive(Clone, Copy)]
pub struct Clipped<'a> {
    /// What filters see.
    pub whole: &'a Object<'a>,
    /// As far as it lies in the area of interest, and in a region or cell.
    pub inside: &'a Object<'a>,
}

impl<'a> Clipped<'a> {
    pub fn element(self) -> &'a Element {
        self.whole.element
    }

    pub fn shape(self) -> &'a Shape {
        self.inside.shape()
    }
}

/// A snapshot has only `after`. A contribution has the sides on which the object is present.
#[derive(Clone)]
pub struct Item<'a> {
    pub before: Option<Clipped<'a>>,
    pub after: Option<Clipped<'a>>,
    /// `after`, or else `before`.
    pub latest: Clipped<'a>,
    /// The timestamps at which a snapshot holds, or the interval of a contribution.
    pub slots: Range<usize>,
    pub author: &'a Author,
    /// Of the author's changeset, once `--changesets` is read.
    pub metadata: Option<&'a Metadata>,
    /// None for a snapshot.
    pub change: Option<Change<'a>>,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub time: Time,
    pub place: Place,
    /// Whether two present sides differ in geometry. It may cost building both.
    pub is_reshaped: &'a dyn Fn() -> bool,
}

/// Where a change stands among its object's, as far as that is known.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "parquet"), expect(dead_code))]
pub struct Place {
    pub previous: Option<Time>,
    pub next: Option<Time>,
    /// From 1.
    pub number: Option<u32>,
    /// How many changes members have caused since the object's own last one.
    pub minor_version: Option<u32>,
    /// The object's version after it, even if that is a deletion.
    pub version: u32,
}

impl<'a> Item<'a> {
    pub fn contribution(&self) -> Contribution {
        match (self.before, self.after, self.change) {
            (None, ..) => Contribution::Creation,
            (_, None, _) => Contribution::Deletion,
            (Some(old), Some(new), change) => Contribution::of_change(
                !old.element().tags.same_set(&new.element().tags),
                change.is_some_and(|change| (change.is_reshaped)()),
            ),
        }
    }

    /// The item as `filter` sees it, if it matches: to a filter, gaining its tag is a creation.
    pub fn narrowed(&self, filter: &Filter) -> Option<Item<'a>> {
        let [before, after] =
            [self.before, self.after].map(|side| side.filter(|side| filter.admits(side.element())));
        let item = Item { before, after, latest: after.or(before)?, ..self.clone() };
        let matches = |side: Clipped| {
            filter.matches(side.whole, self.author, self.metadata, &|| item.contribution())
        };
        before.into_iter().chain(after).any(matches).then_some(item)
    }
}

pub type Sink<'s> = dyn FnMut(&Item) -> anyhow::Result<()> + 's;
