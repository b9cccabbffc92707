//! What both sources share: when an object is present, and when it gives an item.

use std::cell::LazyCell;
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;

use crate::base::expression::{Filter, Object};
use crate::base::geometry::{Region, Shape};
use crate::base::model::{Author, Element, Kind, Time};
use crate::history::aggregate::View;
use crate::history::aggregate::changesets::Changesets;
use crate::history::aggregate::item::{Change, Clipped, Item, Place, Sink};

/// Which objects a question is about.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub filter: &'a Filter,
    pub area: Option<&'a Region>,
    pub changesets: &'a Changesets,
}

pub struct Query<'a> {
    pub scope: Scope<'a>,
    pub view: View,
    pub times: &'a [Time],
}

/// An object that is on the map and passes the filter's tags.
pub struct Present<'a> {
    whole: Rc<Object<'a>>,
    /// None without an area of interest.
    inside: Option<Object<'a>>,
}

/// A change to an object, as far as it is known without its sides.
pub struct Edit<'a> {
    pub author: &'a Author,
    pub time: Time,
    pub place: Place,
    /// All of it happened far from the area of interest.
    pub is_remote: bool,
}

impl Present<'_> {
    /// With an area of interest, this builds the geometry.
    pub fn meets_area(&self) -> bool {
        self.inside.as_ref().is_none_or(|inside| !inside.shape().is_empty())
    }

    fn clipped(&self) -> Clipped<'_> {
        Clipped { whole: &self.whole, inside: self.inside.as_ref().unwrap_or(&self.whole) }
    }
}

impl<'a> Scope<'a> {
    pub fn admits(self, element: &Element) -> bool {
        let has_body = element.kind() == Kind::Node || element.children().next().is_some();
        element.visible && has_body && self.filter.admits(element)
    }

    /// The caller has yet to see whether it meets the area.
    pub fn present(
        self,
        element: &'a Element,
        build: impl Fn() -> Shape + 'a,
    ) -> Option<Present<'a>> {
        let whole = self.admits(element).then(|| Rc::new(Object::new(element, build)))?;
        let inside = self.area.map(|area| {
            let whole = whole.clone();
            Object::new(element, move || {
                area.clip(whole.shape()).unwrap_or(Shape::empty(whole.shape().class))
            })
        });
        Some(Present { whole, inside })
    }
}

impl Query<'_> {
    /// The interval that holds `time`, if any.
    pub fn interval(&self, time: Time) -> Option<usize> {
        self.times
            .partition_point(|&start| start <= time)
            .checked_sub(1)
            .filter(|index| index + 1 < self.times.len())
    }

    pub fn snapshot(&self, present: &Present, slots: Range<usize>, sink: &mut Sink) -> Result<()> {
        let latest = present.clipped();
        let author = &present.whole.element.author;
        let metadata = self.scope.changesets.get(author.changeset);
        let item = Item {
            before: None,
            after: Some(latest),
            latest,
            slots,
            author,
            metadata,
            change: None,
        };
        item.narrowed(self.scope.filter).map_or(Ok(()), |item| sink(&item))
    }

    pub fn contribution(
        &self,
        sides: [Option<&Present>; 2],
        slot: usize,
        edit: Edit,
        sink: &mut Sink,
    ) -> Result<()> {
        let [before, after] = sides.map(|side| side.map(Present::clipped));
        let Some(latest) = after.or(before) else { return Ok(()) };
        let is_reshaped = LazyCell::new(|| {
            let (Some(old), Some(new), false) = (before, after, edit.is_remote) else {
                return false;
            };
            let old = old.whole.shape();
            let new = new.whole.shape();
            old != new
                && self
                    .scope
                    .area
                    .is_none_or(|area| area.clip_outline(old) != area.clip_outline(new))
        });
        let change = Change { time: edit.time, place: edit.place, is_reshaped: &|| *is_reshaped };
        let item = Item {
            before,
            after,
            latest,
            slots: slot..slot + 1,
            author: edit.author,
            metadata: self.scope.changesets.get(edit.author.changeset),
            change: Some(change),
        };
        item.narrowed(self.scope.filter).map_or(Ok(()), |item| sink(&item))
    }
}
