//! The reducers: what `--reduce` can name, and how each folds the items of a group.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::group::{Attribute, Datum};
use super::item::Item;
use super::quantity::{Amount, Quantity};
use crate::base::expression::Filter;
use crate::base::model::Time;

/// One result column, as `--reduce` names it.
#[derive(Clone, Debug)]
pub struct Reducer {
    pub(super) name: String,
    how: How,
}

#[derive(Clone, Debug)]
enum How {
    Sum(Quantity),
    Density(Quantity),
    /// With the weight.
    Average(Quantity, Quantity),
    Share(Quantity, Filter),
    /// After multiplying by the sign, so that -1 gives the greatest.
    Least(Quantity, f64),
    Quantile(Quantity, f64),
    Uniq(Attribute),
    CountUniq(Attribute),
    Collect(Attribute),
}

/// What one item adds to a group. It is taken once, however many timestamps the item spans.
pub enum Sample {
    Nothing,
    Weighted(Amount, Amount),
    Datum(Datum),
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
    data: Vec<Datum>,
    distinct: BTreeSet<Datum>,
}

pub enum Outcome {
    /// NaN where there is no answer, as for the average of nothing.
    Number(f64),
    List(Vec<Datum>),
}

impl Reducer {
    pub(super) fn count() -> Reducer {
        Reducer { name: "count".into(), how: How::Sum(Quantity::One) }
    }

    pub(super) fn needs_contributions(&self) -> bool {
        match &self.how {
            How::Sum(value)
            | How::Density(value)
            | How::Quantile(value, _)
            | How::Least(value, _) => {
                matches!(value, Quantity::Change(_))
            }
            How::Average(value, weight) => {
                [value, weight].iter().any(|value| matches!(value, Quantity::Change(_)))
            }
            How::Share(_, filter) => filter.needs_contributions(),
            How::Uniq(_) | How::CountUniq(_) | How::Collect(_) => false,
        }
    }

    pub(super) fn needs_metadata(&self) -> bool {
        match &self.how {
            How::Share(_, filter) => filter.needs_metadata(),
            How::Uniq(of) | How::CountUniq(of) | How::Collect(of) => of.needs_metadata(),
            _ => false,
        }
    }

    pub(super) fn is_density(&self) -> bool {
        matches!(self.how, How::Density(_))
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.how, How::Uniq(_) | How::Collect(_))
    }

    /// `not_numeric` counts the tag values that had to be left out.
    pub(super) fn sample(&self, item: &Item, not_numeric: &mut u64) -> Sample {
        let mut of = |quantity: &Quantity| quantity.of(item, not_numeric);
        let weighted = match &self.how {
            How::Sum(value)
            | How::Density(value)
            | How::Quantile(value, _)
            | How::Least(value, _) => of(value).zip(Some(Amount::Fixed(1.0))),
            How::Average(value, weight) => of(value).and_then(|value| Some((value, of(weight)?))),
            How::Share(weight, filter) => {
                Some(Amount::Fixed(item.narrowed(filter).is_some().into())).zip(of(weight))
            }
            How::Uniq(attribute) | How::CountUniq(attribute) | How::Collect(attribute) => {
                return attribute.of(item).map_or(Sample::Nothing, Sample::Datum);
            }
        };
        weighted.map_or(Sample::Nothing, |(value, weight)| Sample::Weighted(value, weight))
    }

    pub(super) fn add(&self, to: &mut Accumulator, sample: &Sample, time: Time) {
        match (sample, &self.how) {
            (Sample::Nothing, _) => {}
            (Sample::Weighted(value, _), How::Quantile(..)) => {
                to.kept.get_or_insert_default().numbers.push(value.at(time))
            }
            (Sample::Weighted(value, _), How::Least(_, sign)) => {
                if to.weight == 0.0 || sign * value.at(time) < sign * to.total {
                    to.total = value.at(time);
                    to.weight = 1.0;
                }
            }
            (Sample::Weighted(value, weight), _) => {
                to.total += value.at(time) * weight.at(time);
                to.weight += weight.at(time);
            }
            (Sample::Datum(datum), How::Collect(_)) => {
                to.kept.get_or_insert_default().data.push(datum.clone())
            }
            (Sample::Datum(datum), _) => {
                _ = to.kept.get_or_insert_default().distinct.insert(datum.clone())
            }
        }
    }

    /// `km2` is the size of the row's place.
    pub(super) fn finish(&self, accumulator: Accumulator, km2: f64) -> Outcome {
        let Kept { mut numbers, mut data, distinct } =
            accumulator.kept.map(|kept| *kept).unwrap_or_default();
        match self.how {
            How::Sum(_) => Outcome::Number(accumulator.total),
            How::Density(_) => {
                Outcome::Number(if km2 > 0.0 { accumulator.total / km2 } else { f64::NAN })
            }
            How::Average(..) | How::Share(..) | How::Least(..) => {
                Outcome::Number(accumulator.total / accumulator.weight)
            }
            How::Quantile(_, _) if numbers.is_empty() => Outcome::Number(f64::NAN),
            How::Quantile(_, share) => {
                numbers.sort_unstable_by(f64::total_cmp);
                let rank = (numbers.len() - 1) as f64 * share;
                let low = numbers[rank.floor() as usize];
                let high = numbers[rank.ceil() as usize];
                Outcome::Number(low + (high - low) * rank.fract())
            }
            How::Uniq(_) => Outcome::List(distinct.into_iter().collect()),
            How::CountUniq(_) => Outcome::Number(distinct.len() as f64),
            How::Collect(_) => {
                data.sort_unstable();
                Outcome::List(data)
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
                .context("after the colon, give id, user, user-name, changeset, editor or tag:KEY")
        };
        let how = match name {
            "count" if of.is_empty() => How::Sum(Quantity::One),
            "density" => How::Density(Quantity::parse(of)?),
            "min" => How::Least(Quantity::parse(of)?, 1.0),
            "max" => How::Least(Quantity::parse(of)?, -1.0),
            "share" => {
                const FORM: &str =
                    "write share:V,FILTER where V is count, length, area or perimeter";
                let (value, filter) = of.split_once(',').context(FORM)?;
                let value = Quantity::parse(value.trim()).ok();
                let value =
                    value.filter(|value| matches!(value, Quantity::One | Quantity::Measure(_)));
                How::Share(value.context(FORM)?, filter.parse()?)
            }
            "sum" => How::Sum(Quantity::parse(of)?),
            "average" => How::Average(Quantity::parse(of)?, Quantity::One),
            "weighted-average" => {
                let (value, weight) =
                    of.rsplit_once(',').context("write weighted-average:VALUE,WEIGHT")?;
                How::Average(Quantity::parse(value)?, Quantity::parse(weight)?)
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
                "use count, or sum, density, share, average, weighted-average, min, max, median, quantile, uniq, count-uniq or collect with a value, as in sum:length"
            ),
        };
        Ok(Reducer { name: text.into(), how })
    }
}
