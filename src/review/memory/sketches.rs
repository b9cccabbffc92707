//! What each changeset lost and what it brought, by where that lies, so that a deletion and a later
//! drawing of the thing can be paired in whichever order they come. No mapper's text is kept, since
//! that may be withdrawn.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Key, Memory, Table, number, numbers};
use crate::base::model::{self, Bounds, Kind, Location};

/// A cell's side is 2 to this power, in units of position: about 1.5 km.
const CELL_BITS: u32 = 17;
/// About 100 m, as far as a thing's heir may lie.
const MARGIN: i32 = 10_000;

/// These numbers are stored.
#[derive(Clone, Copy)]
pub enum Event {
    /// It was deleted with nothing in its place.
    Loss = 0,
    /// It was made, or given a kind.
    Arrival = 1,
}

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

    /// Each with its kind. A loss is also in those that it nearly reaches.
    fn cells(&self, event: Event) -> impl Iterator<Item = [u32; 2]> {
        let margin = [MARGIN, 0][event as usize];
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

fn cell_key(event: Event, [cell, kind]: [u32; 2]) -> Key {
    Table::SketchCells.of(cell).and(kind).and_bytes(&[event as u8])
}

fn list_key(event: Event, changeset: u32) -> Key {
    Table::Sketches.of(changeset).and_bytes(&[event as u8])
}

fn cells(event: Event, sketches: &[Sketch]) -> BTreeSet<[u32; 2]> {
    sketches.iter().flat_map(|sketch| sketch.cells(event)).collect()
}

/// That of the first loss, or of the last arrival.
fn time(event: Event, sketches: &[Sketch]) -> u32 {
    let times = sketches.iter().map(|sketch| sketch.time);
    match event {
        Event::Loss => times.min().unwrap_or(0),
        Event::Arrival => times.max().unwrap_or(0),
    }
}

impl Memory<'_> {
    pub fn sketches(&self, event: Event, changeset: u32) -> Result<Vec<Sketch>> {
        let bytes = self.bytes(&list_key(event, changeset))?.unwrap_or_default();
        let numbers = Vec::from_iter(numbers(bytes));
        let mut rest = &numbers[..];
        Ok(std::iter::from_fn(|| Sketch::take(&mut rest)).collect())
    }

    /// Returns whether that is a change.
    pub fn set_sketches(&mut self, event: Event, changeset: u32, all: &[Sketch]) -> Result<bool> {
        let old = self.sketches(event, changeset)?;
        let bytes = all.iter().flat_map(Sketch::to_numbers).flat_map(u32::to_be_bytes);
        if !self.put_list(&list_key(event, changeset), &Vec::from_iter(bytes))? {
            return Ok(false);
        }
        let [old, new] = [&old, all].map(|sketches| cells(event, sketches));
        for &cell in old.difference(&new) {
            self.delete(&cell_key(event, cell).and(changeset))?;
        }
        let time = time(event, all).to_be_bytes();
        for cell in new {
            self.put_bytes(&cell_key(event, cell).and(changeset), &time)?;
        }
        Ok(true)
    }

    pub fn drop_sketches(&mut self, changeset: u32) -> Result<()> {
        self.set_sketches(Event::Loss, changeset, &[])?;
        self.set_sketches(Event::Arrival, changeset, &[]).map(drop)
    }

    /// The changesets with the other event near these `sketches`, and of their kind, where the loss
    /// may have come first.
    pub fn counterparts(&self, event: Event, sketches: &[Sketch]) -> Result<BTreeSet<u32>> {
        let (ours, mut found) = (time(event, sketches), BTreeSet::new());
        let (other, times) = match event {
            Event::Loss => (Event::Arrival, ours..=u32::MAX),
            Event::Arrival => (Event::Loss, 0..=ours),
        };
        for cell in cells(event, sketches) {
            let read =
                |changeset: &[u8], time: &[u8]| Some((number(changeset, 0), number(time, 0)));
            let all = self.collect(&cell_key(other, cell), read)?.into_iter();
            found.extend(all.filter(|(_, time)| times.contains(time)).map(|it| it.0));
        }
        Ok(found)
    }
}
