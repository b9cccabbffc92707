//! What both sources share: when an object is present, and what type a change has.

use std::ops::Range;

use anyhow::Result;

use crate::geometry::{Region, Shape};
use crate::model::{Author, Element, Kind, Time};
use crate::ops::aggregate::View;
use crate::ops::aggregate::item::{Item, Part, Sink};
use crate::ops::filter::{Contribution, Filter, Object};

pub struct Query<'a> {
    pub view: View,
    pub times: &'a [Time],
    pub filter: &'a Filter,
    pub area: Option<&'a Region>,
}

/// An object that is on the map, passes the filter's tags, and meets the area of interest.
pub struct Present<'a> {
    object: Object<'a>,
    clipped: Option<Shape>,
}

impl Present<'_> {
    fn part(&self) -> Part<'_> {
        Part { object: &self.object, clipped: self.clipped.as_ref() }
    }
}

impl Query<'_> {
    pub fn admits(&self, element: &Element) -> bool {
        let has_body = element.kind() == Kind::Node || element.children().next().is_some();
        element.visible && has_body && self.filter.admits(element)
    }

    pub fn present<'a>(
        &self,
        element: &'a Element,
        build: impl Fn() -> Shape + 'a,
    ) -> Option<Present<'a>> {
        let object = self.admits(element).then(|| Object::new(element, build))?;
        let clipped = match self.area {
            Some(area) => Some(area.clip(object.shape())?),
            None => None,
        };
        Some(Present { object, clipped })
    }

    /// The interval that holds `time`, if any.
    pub fn interval(&self, time: Time) -> Option<usize> {
        self.times
            .partition_point(|&start| start <= time)
            .checked_sub(1)
            .filter(|index| index + 1 < self.times.len())
    }

    pub fn snapshot(&self, present: &Present, slots: Range<usize>, sink: &mut Sink) -> Result<()> {
        let (latest, author) = (present.part(), &present.object.element.author);
        if !self.filter.matches(&present.object, author, &|| Contribution::Other) {
            return Ok(());
        }
        sink(&Item { before: None, after: Some(latest), latest, slots, author, change: "" })
    }

    pub fn contribution(
        &self,
        sides: [Option<&Present>; 2],
        slot: usize,
        author: &Author,
        sink: &mut Sink,
    ) -> Result<()> {
        let [before, after] = sides.map(|side| side.map(Present::part));
        let Some(latest) = after.or(before) else { return Ok(()) };
        let change = || match (before, after) {
            (None, _) => Contribution::Creation,
            (_, None) => Contribution::Deletion,
            (Some(Part { object: old, .. }), Some(Part { object: new, .. })) => {
                let seen_in = |area: &Region| {
                    area.clip_outline(old.shape()) != area.clip_outline(new.shape())
                };
                let reshaped = old.shape() != new.shape() && self.area.is_none_or(seen_in);
                Contribution::of_change(!old.element.tags.same_set(&new.element.tags), reshaped)
            }
        };
        if !sides.iter().flatten().any(|side| self.filter.matches(&side.object, author, &change)) {
            return Ok(());
        }
        sink(&Item {
            before,
            after,
            latest,
            slots: slot..slot + 1,
            author,
            change: change().name(),
        })
    }
}
