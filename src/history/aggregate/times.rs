//! The timestamps of a question: `t`, `t1,t2,…`, `start/end` or `start/end/period`.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use jiff::Span;

use super::View;
use crate::base::model::Time;
use crate::base::sys::log::note;
use crate::base::sys::order::Order;
use crate::base::sys::usage::usage;

const MAX_TIMESTAMPS: usize = 1_000_000;

/// Timestamps as typed. An empty start or end is the data's earliest or latest time.
#[derive(Clone, Debug)]
pub struct Times(Form);

#[derive(Clone, Debug)]
enum Form {
    List(Vec<Time>),
    Range(Option<Time>, Option<Time>, Option<Span>),
}

impl FromStr for Times {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Times> {
        let end = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose();
        Ok(Times(match text.split('/').map(str::trim).collect::<Vec<_>>()[..] {
            [list] => Form::List(list.split(',').map(str::parse).collect::<Result<_>>()?),
            [start, stop] => Form::Range(end(start)?, end(stop)?, None),
            [start, stop, step] => Form::Range(end(start)?, end(stop)?, Some(period(step)?)),
            _ => bail!("write a time, a list of them, START/END or START/END/PERIOD"),
        }))
    }
}

fn period(text: &str) -> Result<Span> {
    let whole_iso = text.starts_with('P') && !text.contains(['.', ',']);
    let span = text.parse::<Span>().ok().filter(|span| whole_iso && span.is_positive());
    span.with_context(|| format!("{text:?} is not a period; write it like P1Y, P3M, P1W or PT1H"))
}

/// The sorted timestamps. `data_range` is asked only if needed, as it costs a pass over the input.
pub fn resolve(
    times: Option<&Times>,
    view: View,
    data_range: impl FnOnce() -> Result<(Time, Time)>,
) -> Result<Vec<Time>> {
    let mut list = match times.map(|times| &times.0) {
        None if view == View::Snapshot => vec![data_range()?.1],
        None => data_range().map(|(first, last)| vec![first, last.plus(1)])?,
        Some(Form::List(list)) => list.clone(),
        Some(&Form::Range(start, end, period)) => {
            let (first, last) = start.zip(end).map_or_else(data_range, Ok)?;
            series(start.unwrap_or(first), end.unwrap_or(last), period).map_err(usage)?
        }
    };
    list.order();
    list.dedup();
    if view == View::Contribution && list.len() < 2 {
        note!("a single timestamp holds no contributions; give --time START/END");
    }
    Ok(list)
}

/// Each step is counted from the start, so that the 31st comes back after a short month.
fn series(start: Time, end: Time, period: Option<Span>) -> Result<Vec<Time>> {
    ensure!(start <= end, "--time starts at {start}, after its end {end}");
    let Some(period) = period else { return Ok(vec![start, end]) };
    let step =
        |count| Time::from_civil(start.civil().checked_add(period.checked_mul(count).ok()?).ok()?);
    let steps = (0..).map_while(step).take_while(|&time| time <= end);
    let series: Vec<Time> = steps.take(MAX_TIMESTAMPS + 1).collect();
    ensure!(
        series.len() <= MAX_TIMESTAMPS,
        "--time gives more than the limit of {MAX_TIMESTAMPS} timestamps"
    );
    if let Some(last) = series.last().filter(|&&last| last != end) {
        note!(
            "warning: the end {end} is off the grid, so the last timestamp is {last} and what follows is left out"
        );
    }
    Ok(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_are_counted_from_the_start() {
        let times = "2008-01-31/2008-04-01/P1M".parse().unwrap();
        let series = resolve(Some(&times), View::Snapshot, || bail!("not needed")).unwrap();
        let days: Vec<_> = series.iter().map(|time| time.to_string()[5..10].to_owned()).collect();
        assert_eq!(days, ["01-31", "02-29", "03-31"]);
    }
}
