//! Folds items into groups, and fills in the groups that got none.
//!
//! Memory is one accumulator for each cell of the result, whose size has a limit.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::MAX_ROWS;
use super::columns::{Column, Columns, cut_by_grid};
use super::group::Datum;
use super::item::Item;
use super::reduce::{Accumulator, Outcome, Reducer, Sample};
use super::view::Batch;
use crate::base::geometry::Region;
use crate::base::model::Time;
use crate::base::sys::log::note;

/// The finished table, sorted by its keys.
pub struct Results {
    pub key_names: Vec<String>,
    pub result_names: Vec<String>,
    pub rows: Vec<Row>,
}

pub type Row = (Vec<Datum>, Vec<Outcome>);

/// What a worker has taken from some items.
#[derive(Default)]
pub struct Samples {
    /// Keys, slots, and a sample for each reducer.
    entries: Vec<(Vec<Datum>, Range<usize>, Vec<Sample>)>,
    not_numeric: u64,
}

impl Batch for Samples {
    fn bytes(&self) -> usize {
        const USUAL_ENTRY_BYTES: usize = 256;
        self.entries.len() * USUAL_ENTRY_BYTES
    }
}

impl Samples {
    pub fn take(&mut self, keys: &[Datum], item: &Item, reducers: &[Reducer]) {
        let samples = reducers.iter().map(|reducer| reducer.sample(item, &mut self.not_numeric));
        self.entries.push((keys.to_vec(), item.slots.clone(), samples.collect()));
    }
}

pub struct Tally<'a> {
    columns: &'a Columns,
    reducers: &'a [Reducer],
    area: Option<&'a Region>,
    times: &'a [Time],
    /// Where the timestamp stands among the columns.
    time_column: Option<usize>,
    /// The keys that each column has declared or seen. None if no rows are filled in.
    keys: Option<Vec<BTreeSet<Datum>>>,
    /// By all keys but the timestamp, with an accumulator for each timestamp and reducer. If no rows
    /// are filled in, by all keys, with one for each reducer.
    groups: FxHashMap<Vec<Datum>, Vec<Accumulator>>,
    not_numeric: u64,
}

impl<'a> Tally<'a> {
    /// `times` has one for each slot.
    pub fn new(
        columns: &'a Columns,
        reducers: &'a [Reducer],
        area: Option<&'a Region>,
        times: &'a [Time],
        fill: bool,
    ) -> Result<Tally<'a>> {
        let declared = |column: &Column| {
            Ok(match (column, area) {
                (Column::Timestamp, _) => times.iter().copied().map(Datum::Time).collect(),
                (Column::Attribute(_, keys) | Column::Regions(keys, _), _) => {
                    keys.iter().cloned().collect()
                }
                (Column::Filters(filters), _) => {
                    filters.iter().map(|(name, _)| name.clone()).collect()
                }
                (Column::Grid(grid), Some(area)) => {
                    cut_by_grid(*grid, &area.shape())?.into_iter().map(|(cell, _)| cell).collect()
                }
                (Column::Grid(_), None) => BTreeSet::new(),
            })
        };
        let keys =
            fill.then(|| columns.all.iter().map(declared).collect::<Result<_>>()).transpose()?;
        let time_column = columns.all.iter().position(|column| matches!(column, Column::Timestamp));
        let tally = Tally {
            columns,
            reducers,
            area,
            times,
            time_column,
            keys,
            groups: FxHashMap::default(),
            not_numeric: 0,
        };
        tally.check_size().map(|()| tally)
    }

    pub fn add(&mut self, samples: Samples) -> Result<()> {
        self.not_numeric += samples.not_numeric;
        for (keys, slots, samples) in samples.entries {
            match self.time_column {
                Some(column) if self.keys.is_none() => {
                    for slot in slots {
                        let mut keys = keys.clone();
                        keys.insert(column, Datum::Time(self.times[slot]));
                        self.accumulate(keys, slot..slot + 1, &samples)?;
                    }
                }
                _ => self.accumulate(keys, slots, &samples)?,
            }
        }
        Ok(())
    }

    fn accumulate(
        &mut self,
        keys: Vec<Datum>,
        slots: Range<usize>,
        samples: &[Sample],
    ) -> Result<()> {
        if !self.groups.contains_key(&keys) {
            self.note_keys(&keys)?;
        }
        let width = self.reducers.len();
        let by_time = self.time_column.is_some() && self.keys.is_some();
        let cells = width * if by_time { self.times.len() } else { 1 };
        let cells = self.groups.entry(keys).or_insert_with(|| vec![Accumulator::default(); cells]);
        for (index, (reducer, sample)) in self.reducers.iter().zip(samples).enumerate() {
            for slot in slots.clone() {
                reducer.add(
                    &mut cells[if by_time { slot * width + index } else { index }],
                    sample,
                    self.times[slot],
                );
            }
        }
        Ok(())
    }

    fn note_keys(&mut self, keys: &[Datum]) -> Result<()> {
        let columns = self.keys.iter_mut().flatten().enumerate();
        for ((_, seen), key) in
            columns.filter(|(index, _)| Some(*index) != self.time_column).zip(keys)
        {
            seen.insert(key.clone());
        }
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        let (rows, remedy) = match &self.keys {
            Some(keys) => (
                keys.iter().fold(1usize, |rows, seen| rows.saturating_mul(seen.len().max(1))),
                "--no-empty, ",
            ),
            None => (self.groups.len() + 1, ""),
        };
        ensure!(
            rows <= MAX_ROWS,
            "the groupings make more than the limit of {MAX_ROWS} rows; use {remedy}fewer --by or timestamps, or a narrower --filter"
        );
        Ok(())
    }

    pub fn finish(mut self) -> Results {
        if self.not_numeric > 0 {
            note!("{} tag values are not plain numbers, and are left out", self.not_numeric);
        }
        let mut rows = self
            .keys
            .as_deref()
            .map_or_else(|| self.groups.keys().cloned().collect(), combinations);
        rows.sort_unstable();
        let rows = rows.into_iter().map(|keys| self.row(keys)).collect();
        let mut names: Vec<String> = Vec::new();
        for name in
            self.columns.names.iter().chain(self.reducers.iter().map(|reducer| &reducer.name))
        {
            let numbered = (2..).map(|number| format!("{name}_{number}"));
            names.extend(
                [name.clone()].into_iter().chain(numbered).find(|name| !names.contains(name)),
            );
        }
        Results { result_names: names.split_off(self.columns.names.len()), key_names: names, rows }
    }

    fn row(&mut self, keys: Vec<Datum>) -> Row {
        let mut group = keys.clone();
        let mut slot = 0;
        if let Some(column) = self.time_column.filter(|_| self.keys.is_some()) {
            let time = group.remove(column);
            slot = self.times.partition_point(|&other| Datum::Time(other) < time);
        }
        let place = self
            .reducers
            .iter()
            .any(Reducer::is_density)
            .then(|| self.columns.place(&keys, self.area));
        let km2 = place.flatten().map_or(0.0, |place| place.area_m2() / 1e6);
        let mut cells = self
            .groups
            .get_mut(&group)
            .into_iter()
            .flat_map(|cells| &mut cells[slot * self.reducers.len()..]);
        let outcome = |reducer: &Reducer| {
            reducer.finish(cells.next().map(std::mem::take).unwrap_or_default(), km2)
        };
        (keys, self.reducers.iter().map(outcome).collect())
    }
}

fn combinations(columns: &[BTreeSet<Datum>]) -> Vec<Vec<Datum>> {
    columns.iter().fold(vec![Vec::new()], |starts, keys| {
        let longer =
            |start| keys.iter().map(move |key| [start, std::slice::from_ref(key)].concat());
        starts.iter().map(Vec::as_slice).flat_map(longer).collect()
    })
}
