//! The numbers that an item has: what follows the colon in `sum:length`.

use anyhow::{Result, bail};

use super::item::{Clipped, Item};
use crate::base::geometry::Shape;
use crate::base::model::Time;

const DAY_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug)]
pub enum Quantity {
    One,
    Measure(fn(&Shape) -> f64),
    /// After less before.
    Change(fn(&Shape) -> f64),
    Tag(String),
    Version,
    Age,
}

/// A quantity of one item, at any of the timestamps that it spans.
#[derive(Clone, Copy)]
pub enum Amount {
    Fixed(f64),
    DaysSince(Time),
}

impl Amount {
    pub fn at(self, time: Time) -> f64 {
        match self {
            Amount::Fixed(number) => number,
            Amount::DaysSince(edit) => (time.unix() - edit.unix()) as f64 / DAY_SECONDS,
        }
    }
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Quantity> {
        if let Some(key) = text.strip_prefix("tag:") {
            return Ok(Quantity::Tag(key.into()));
        }
        let name = text.strip_suffix("-change");
        let measure = match (name.unwrap_or(text), name) {
            ("count", None) => return Ok(Quantity::One),
            ("version", None) => return Ok(Quantity::Version),
            ("age", None) => return Ok(Quantity::Age),
            ("length", _) => Shape::length_m,
            ("area", _) => Shape::area_m2,
            ("perimeter", _) => Shape::perimeter_m,
            _ => bail!(
                "after the colon, give length, area, perimeter, one of those with -change, count, age, version or tag:KEY"
            ),
        };
        Ok(if name.is_some() { Quantity::Change(measure) } else { Quantity::Measure(measure) })
    }

    /// `not_numeric` counts the tag values that had to be left out.
    pub fn of(&self, item: &Item, not_numeric: &mut u64) -> Option<Amount> {
        let element = item.latest.element();
        Some(Amount::Fixed(match self {
            Quantity::One => 1.0,
            Quantity::Measure(measure) => measure(item.latest.shape()),
            Quantity::Change(measure) => {
                let of = |side: Option<Clipped>| side.map_or(0.0, |side| measure(side.shape()));
                of(item.after) - of(item.before)
            }
            Quantity::Tag(key) => {
                let number = element.tags.get(key)?.trim().parse().ok();
                let number = number.filter(|number: &f64| number.is_finite());
                *not_numeric += u64::from(number.is_none());
                number?
            }
            Quantity::Version => (element.version > 0).then_some(element.version.into())?,
            Quantity::Age => match item.change {
                Some(change) => Amount::DaysSince(item.before?.element().author.timestamp.known()?)
                    .at(change.time),
                None => return element.author.timestamp.known().map(Amount::DaysSince),
            },
        }))
    }
}
