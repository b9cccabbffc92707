//! Collects items into groups, and fills in the groups that got none.
//!
//! Memory is one accumulator for each cell of the result, whose size has a limit.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::View;
use super::group::{Attribute, By, Grouping, Label};
use super::item::{Item, Part};
use super::reduce::{Accumulator, Outcome, Reducer};
use crate::format::regions::read_regions;
use crate::geometry::{Region, Shape};
use crate::model::Time;
use crate::sys::log::note;

const MAX_ROWS: usize = 5_000_000;

/// The finished table, sorted by its keys.
pub struct Results {
    pub key_names: Vec<String>,
    pub result_names: Vec<String>,
    pub rows: Vec<(Vec<Label>, Vec<Outcome>)>,
}

enum Level {
    Timestamp,
    Regions(Vec<(Label, Region)>),
    Attribute(Attribute),
}

pub struct Table {
    levels: Vec<Level>,
    cells: Cells,
    key_names: Vec<String>,
}

struct Cells {
    reducers: Vec<Reducer>,
    /// The keys that each level has declared or seen.
    keys: Vec<BTreeSet<Label>>,
    times: Vec<Time>,
    by_time: bool,
    /// By all keys but the timestamp; then one accumulator for each timestamp and reducer.
    groups: FxHashMap<Vec<Label>, Vec<Accumulator>>,
    not_numeric: u64,
}

impl Table {
    pub fn new(
        groupings: &[Grouping],
        reducers: &[Reducer],
        view: View,
        times: &[Time],
    ) -> Result<Table> {
        // The last timestamp only closes the last interval.
        let times = times[..times.len() - usize::from(view == View::Contribution)].to_vec();
        let (mut levels, mut keys) = (Vec::new(), Vec::new());
        for grouping in groupings {
            let (level, declared) = match &grouping.by {
                By::Timestamp => {
                    (Level::Timestamp, times.iter().copied().map(Label::Time).collect())
                }
                By::Attribute(attribute, declared) => {
                    (Level::Attribute(attribute.clone()), declared.iter().cloned().collect())
                }
                By::Region(path) => {
                    // Features of one name are one region.
                    let mut named = std::collections::BTreeMap::<Label, Vec<_>>::new();
                    for (name, polygons) in read_regions(path, None)? {
                        named.entry(Label::Text(name.into())).or_default().extend(polygons);
                    }
                    let names = named.keys().cloned().collect();
                    (
                        Level::Regions(
                            named
                                .into_iter()
                                .map(|(name, polygons)| (name, Region::new(polygons)))
                                .collect(),
                        ),
                        names,
                    )
                }
            };
            levels.push(level);
            keys.push(declared);
        }
        let timestamps = groupings.iter().filter(|grouping| grouping.is_timestamp()).count();
        if timestamps > 1 {
            return super::refuse("--by timestamp is given twice");
        }
        let reducers = if reducers.is_empty() { vec![Reducer::count()] } else { reducers.to_vec() };
        let cells = Cells {
            reducers,
            keys,
            times,
            by_time: timestamps > 0,
            groups: FxHashMap::default(),
            not_numeric: 0,
        };
        cells.check_size()?;
        Ok(Table {
            levels,
            cells,
            key_names: groupings.iter().map(|grouping| grouping.name.clone()).collect(),
        })
    }

    pub fn add(&mut self, item: &Item) -> Result<()> {
        self.cells.descend(&self.levels, item, &mut Vec::new())
    }

    pub fn finish(self) -> Result<Results> {
        let Cells { reducers, keys, times, mut groups, not_numeric, .. } = self.cells;
        if not_numeric > 0 {
            note!("{not_numeric} tag values are not plain numbers, and are left out");
        }
        let mut combinations = vec![Vec::new()];
        for level in &keys {
            let longer = |start: &Vec<Label>| {
                level
                    .iter()
                    .map(|key| [&start[..], std::slice::from_ref(key)].concat())
                    .collect::<Vec<_>>()
            };
            combinations = combinations.iter().flat_map(longer).collect();
        }
        let row = |labels: Vec<Label>| {
            let (mut slot, mut others) = (0, Vec::new());
            for label in &labels {
                match label {
                    Label::Time(time) => slot = times.partition_point(|other| other < time),
                    other => others.push(other.clone()),
                }
            }
            let mut group = groups.get_mut(&others);
            let outcomes = reducers.iter().enumerate().map(|(index, reducer)| {
                let cell = group
                    .as_mut()
                    .map(|cells| std::mem::take(&mut cells[slot * reducers.len() + index]));
                reducer.finish(cell.unwrap_or_default())
            });
            (labels, outcomes.collect())
        };
        let rows = combinations.into_iter().map(row).collect();
        let mut names: Vec<String> = Vec::new();
        for name in self.key_names.iter().chain(reducers.iter().map(|reducer| &reducer.name)) {
            let numbered = (2..).map(|number| format!("{name}_{number}"));
            names.extend(
                [name.clone()].into_iter().chain(numbered).find(|name| !names.contains(name)),
            );
        }
        Ok(Results { result_names: names.split_off(keys.len()), key_names: names, rows })
    }
}

impl Cells {
    fn descend(&mut self, levels: &[Level], item: &Item, labels: &mut Vec<Label>) -> Result<()> {
        let Some((level, deeper)) = levels.split_first() else {
            return self.accumulate(item, labels);
        };
        let index = self.keys.len() - levels.len();
        let mut under = |cells: &mut Cells, label: Label, item: &Item| {
            if !cells.keys[index].contains(&label) {
                cells.keys[index].insert(label.clone());
                cells.check_size()?;
            }
            labels.push(label);
            cells.descend(deeper, item, labels).map(|()| _ = labels.pop())
        };
        match level {
            Level::Timestamp => self.descend(deeper, item, labels),
            Level::Attribute(attribute) => {
                under(self, attribute.of(item).unwrap_or(Label::Text("".into())), item)
            }
            Level::Regions(regions) => regions.iter().try_for_each(|(name, region)| {
                let [before, after] =
                    [item.before, item.after].map(|side| region.clip(side?.shape()));
                if before.is_none() && after.is_none() {
                    return Ok(());
                }
                // A side outside the region stays, without geometry, so that types do not change.
                let outside = Shape::empty(item.latest.shape().class);
                let [before, after] =
                    [(item.before, &before), (item.after, &after)].map(|(side, clipped)| {
                        side.map(|side| Part {
                            clipped: Some(clipped.as_ref().unwrap_or(&outside)),
                            ..side
                        })
                    });
                let latest = after.or(before).unwrap_or(item.latest);
                under(self, name.clone(), &Item { before, after, latest, ..item.clone() })
            }),
        }
    }

    fn accumulate(&mut self, item: &Item, labels: &Vec<Label>) -> Result<()> {
        let (width, by_time) = (self.reducers.len(), self.by_time);
        let cells = match self.groups.get_mut(labels) {
            Some(cells) => cells,
            None => {
                let slots = if by_time { self.times.len() } else { 1 };
                self.groups
                    .entry(labels.clone())
                    .or_insert(vec![Accumulator::default(); slots * width])
            }
        };
        for (index, reducer) in self.reducers.iter().enumerate() {
            let sample = reducer.sample(item, &mut self.not_numeric);
            for slot in item.slots.clone() {
                reducer
                    .add(&mut cells[if by_time { slot * width + index } else { index }], &sample);
            }
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let rows =
            self.keys.iter().fold(1usize, |rows, level| rows.saturating_mul(level.len().max(1)));
        ensure!(
            rows <= MAX_ROWS,
            "the groupings make more than the limit of {MAX_ROWS} rows; use fewer --by or timestamps, or a narrower --filter"
        );
        Ok(())
    }
}
