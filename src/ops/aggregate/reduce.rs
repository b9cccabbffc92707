//! The reducers: what `--reduce` can name, and how each folds the items of a group.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::group::{Attribute, Label};
use super::item::{Item, Part};
use crate::geometry::Shape;

/// One result column, as `--reduce` names it.
#[derive(Clone, Debug)]
pub struct Reducer {
    pub(super) name: String,
    how: How,
}

#[derive(Clone, Debug)]
enum How {
    Count,
    Sum(Quantity),
    /// With the weight, if not 1.
    Average(Quantity, Option<Quantity>),
    Quantile(Quantity, f64),
    Uniq(Attribute),
    CountUniq(Attribute),
    Collect(Attribute),
}

#[derive(Clone, Debug)]
enum Quantity {
    Measure(fn(&Shape) -> f64),
    /// After less before.
    Change(fn(&Shape) -> f64),
    Tag(String),
}

/// What one item adds to a group. It is taken once, however many timestamps the item spans.
pub enum Sample {
    Nothing,
    Weighted(f64, f64),
    Label(Label),
}

#[derive(Clone, Default)]
pub struct Accumulator {
    total: f64,
    weight: f64,
    kept: Option<Box<Kept>>,
}

#[derive(Clone, Default)]
struct Kept {
    numbers: Vec<f64>,
    labels: Vec<Label>,
    distinct: BTreeSet<Label>,
}

pub enum Outcome {
    /// NaN where there is no answer, as for the average of nothing.
    Number(f64),
    List(Vec<Label>),
}

impl Reducer {
    pub(super) fn count() -> Reducer {
        Reducer { name: "count".into(), how: How::Count }
    }

    pub(super) fn needs_contributions(&self) -> bool {
        use Quantity::Change;
        matches!(
            self.how,
            How::Sum(Change(_)) | How::Average(Change(_), _) | How::Quantile(Change(_), _)
        )
    }

    /// `not_numeric` counts the tag values that had to be left out.
    pub(super) fn sample(&self, item: &Item, not_numeric: &mut u64) -> Sample {
        let mut of = |quantity: &Quantity| quantity.of(item, not_numeric);
        let weighted = match &self.how {
            How::Count => Some((1.0, 1.0)),
            How::Sum(value) | How::Quantile(value, _) | How::Average(value, None) => {
                of(value).zip(Some(1.0))
            }
            How::Average(value, Some(weight)) => {
                of(value).and_then(|value| Some((value, of(weight)?)))
            }
            How::Uniq(attribute) | How::CountUniq(attribute) | How::Collect(attribute) => {
                return attribute.of(item).map_or(Sample::Nothing, Sample::Label);
            }
        };
        weighted.map_or(Sample::Nothing, |(value, weight)| Sample::Weighted(value, weight))
    }

    pub(super) fn add(&self, to: &mut Accumulator, sample: &Sample) {
        match (sample, &self.how) {
            (Sample::Nothing, _) => {}
            (Sample::Weighted(value, _), How::Quantile(..)) => {
                to.kept.get_or_insert_default().numbers.push(*value)
            }
            (Sample::Weighted(value, weight), _) => {
                (to.total, to.weight) = (to.total + value * weight, to.weight + weight)
            }
            (Sample::Label(label), How::Collect(_)) => {
                to.kept.get_or_insert_default().labels.push(label.clone())
            }
            (Sample::Label(label), _) => {
                _ = to.kept.get_or_insert_default().distinct.insert(label.clone())
            }
        }
    }

    pub(super) fn finish(&self, accumulator: Accumulator) -> Outcome {
        let Kept { mut numbers, mut labels, distinct } =
            accumulator.kept.map(|kept| *kept).unwrap_or_default();
        match self.how {
            How::Count | How::Sum(_) => Outcome::Number(accumulator.total),
            How::Average(..) => Outcome::Number(accumulator.total / accumulator.weight),
            How::Quantile(_, _) if numbers.is_empty() => Outcome::Number(f64::NAN),
            How::Quantile(_, share) => {
                numbers.sort_unstable_by(f64::total_cmp);
                let rank = (numbers.len() - 1) as f64 * share;
                let (low, high) = (numbers[rank.floor() as usize], numbers[rank.ceil() as usize]);
                Outcome::Number(low + (high - low) * rank.fract())
            }
            How::Uniq(_) => Outcome::List(distinct.into_iter().collect()),
            How::CountUniq(_) => Outcome::Number(distinct.len() as f64),
            How::Collect(_) => {
                labels.sort_unstable();
                Outcome::List(labels)
            }
        }
    }
}

impl Quantity {
    fn parse(text: &str) -> Result<Quantity> {
        if let Some(key) = text.strip_prefix("tag:") {
            return Ok(Quantity::Tag(key.into()));
        }
        let name = text.strip_suffix("-change");
        let measure = match name.unwrap_or(text) {
            "length" => Shape::length_m,
            "area" => Shape::area_m2,
            "perimeter" => Shape::perimeter_m,
            _ => bail!(
                "after the colon, give length, area, perimeter, one of those with -change, or tag:KEY"
            ),
        };
        Ok(if name.is_some() { Quantity::Change(measure) } else { Quantity::Measure(measure) })
    }

    fn of(&self, item: &Item, not_numeric: &mut u64) -> Option<f64> {
        match self {
            Quantity::Measure(measure) => Some(measure(item.latest.shape())),
            Quantity::Change(measure) => {
                let of = |side: Option<Part>| side.map_or(0.0, |side| measure(side.shape()));
                Some(of(item.after) - of(item.before))
            }
            Quantity::Tag(key) => {
                let number = item.latest.object.element.tags.get(key)?.trim().parse().ok();
                let number = number.filter(|number: &f64| number.is_finite());
                *not_numeric += u64::from(number.is_none());
                number
            }
        }
    }
}

impl FromStr for Reducer {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Reducer> {
        let (name, of) = text.split_once(':').unwrap_or((text, ""));
        let attribute = || {
            Attribute::parse(of)
                .context("after the colon, give id, user, user-name, changeset or tag:KEY")
        };
        let how = match name {
            "count" if of.is_empty() => How::Count,
            "sum" => How::Sum(Quantity::parse(of)?),
            "average" => How::Average(Quantity::parse(of)?, None),
            "weighted-average" => {
                let (value, weight) =
                    of.rsplit_once(',').context("write weighted-average:VALUE,WEIGHT")?;
                How::Average(Quantity::parse(value)?, Some(Quantity::parse(weight)?))
            }
            "median" => How::Quantile(Quantity::parse(of)?, 0.5),
            "quantile" => {
                let parts = of
                    .rsplit_once(',')
                    .and_then(|(value, share)| Some((value, share.parse().ok()?)));
                let parts = parts.filter(|(_, share)| (0.0..=1.0).contains(share));
                let (value, share) = parts.context("write quantile:VALUE,Q with Q from 0 to 1")?;
                How::Quantile(Quantity::parse(value)?, share)
            }
            "uniq" => How::Uniq(attribute()?),
            "count-uniq" => How::CountUniq(attribute()?),
            "collect" => How::Collect(attribute()?),
            _ => bail!(
                "use count, or sum, average, weighted-average, median, quantile, uniq, count-uniq or collect with a value, as in sum:length"
            ),
        };
        Ok(Reducer { name: text.into(), how })
    }
}
