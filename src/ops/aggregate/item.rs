//! What the views produce and the groupings and reducers consume.

use std::ops::Range;

use crate::geometry::Shape;
use crate::model::Author;
use crate::ops::filter::Object;

/// An object as far as it lies in the area of interest, or in a region.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub object: &'a Object<'a>,
    /// None where nothing clips it.
    pub clipped: Option<&'a Shape>,
}

impl Part<'_> {
    pub fn shape(&self) -> &Shape {
        self.clipped.unwrap_or_else(|| self.object.shape())
    }
}

/// A snapshot has only `after`. A contribution has the sides on which the object is present.
#[derive(Clone)]
pub struct Item<'a> {
    pub before: Option<Part<'a>>,
    pub after: Option<Part<'a>>,
    /// `after`, or else `before`.
    pub latest: Part<'a>,
    /// The timestamps at which a snapshot holds, or the interval of a contribution.
    pub slots: Range<usize>,
    pub author: &'a Author,
    /// The type of a contribution.
    pub change: &'static str,
}

pub type Sink<'s> = dyn FnMut(&Item) -> anyhow::Result<()> + 's;
