//! What each changeset deleted with nothing in its place, by where it lay, so that a later drawing
//! of it can be found. No mapper's text is kept, since that may be withdrawn.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Key, Memory, Table, numbers};
use crate::model::{self, Bounds, Kind, Location};

/// A cell's side is 2 to this power, in units of position: about 1.5 km.
const CELL_BITS: u32 = 17;
/// About 100 m, as far as a thing's heir may lie.
const MARGIN: i32 = 10_000;

/// As much of a point or a way as it takes to know it again.
#[derive(Clone)]
pub struct Sketch {
    pub key: model::Key,
    pub version: u32,
    /// When it came or went.
    pub time: u32,
    /// Checksums of its main tag's key and value, and of its name. Zero is no name.
    pub words: [u32; 3],
    pub points: Vec<Location>,
}

impl Sketch {
    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::around(self.points.iter().copied())
    }

    /// In `Table::LossCells`, but for the changeset.
    fn cells(&self, margin: i32) -> impl Iterator<Item = [u32; 2]> {
        let cell = |units: i32, by: i32| (units.saturating_add(by) >> CELL_BITS) as u32 & 0xffff;
        let shifts = [[-margin, -margin], [-margin, margin], [margin, -margin], [margin, margin]];
        self.points.iter().flat_map(move |at| {
            shifts.map(|[east, north]| {
                [cell(at.lon, east) << 16 | cell(at.lat, north), self.words[0]]
            })
        })
    }

    fn to_numbers(&self) -> impl Iterator<Item = u32> {
        let model::Key { kind, id } = self.key;
        let head = [kind as u32, (id >> 32) as u32, id as u32, self.version, self.time];
        let points = self.points.iter().flat_map(|at| [at.lon as u32, at.lat as u32]);
        head.into_iter().chain(self.words).chain([self.points.len() as u32]).chain(points)
    }

    fn take(numbers: &mut &[u32]) -> Option<Sketch> {
        let (&[kind, high, low, version, time, key, value, name, count], rest) =
            numbers.split_first_chunk()?;
        let points;
        (points, *numbers) = rest.split_at_checked(2 * count as usize)?;
        let point = |&[lon, lat]: &[u32; 2]| Location { lon: lon as i32, lat: lat as i32 };
        Some(Sketch {
            key: Kind::ALL.get(kind as usize)?.key(u64::from(high) << 32 | u64::from(low)),
            version,
            time,
            words: [key, value, name],
            points: points.as_chunks().0.iter().map(point).collect(),
        })
    }
}

fn cell_key([cell, kind]: [u32; 2]) -> Key {
    Table::LossCells.of(cell).and(kind)
}

fn cells(sketches: &[Sketch], margin: i32) -> BTreeSet<[u32; 2]> {
    sketches.iter().flat_map(|sketch| sketch.cells(margin)).collect()
}

impl Memory<'_> {
    pub fn losses(&self, changeset: u32) -> Result<Vec<Sketch>> {
        let bytes = self.bytes(&Table::Losses.of(changeset))?.unwrap_or_default();
        let numbers = Vec::from_iter(numbers(bytes));
        let mut rest = &numbers[..];
        Ok(std::iter::from_fn(|| Sketch::take(&mut rest)).collect())
    }

    /// Returns whether that is a change.
    pub fn set_losses(&mut self, changeset: u32, losses: &[Sketch]) -> Result<bool> {
        let [old, new] = [&self.losses(changeset)?, losses].map(|all| cells(all, MARGIN));
        for &cell in old.symmetric_difference(&new) {
            let key = cell_key(cell).and(changeset);
            if new.contains(&cell) {
                self.mark(&key)?
            } else {
                self.delete(&key)?
            };
        }
        let numbers = losses.iter().flat_map(Sketch::to_numbers);
        let bytes = Vec::from_iter(numbers.flat_map(u32::to_be_bytes));
        self.put_list(&Table::Losses.of(changeset), &bytes)
    }

    /// The changesets that lost a thing of the same kind as one of these, near it.
    pub fn losers_near(&self, sketches: &[Sketch]) -> Result<BTreeSet<u32>> {
        let mut found = BTreeSet::new();
        for cell in cells(sketches, 0) {
            found.extend(self.ids(&cell_key(cell))?);
        }
        Ok(found)
    }
}
