//! What each changeset lost and what it brought, by where that lies, so that a deletion and a later
//! drawing of the thing can be paired in whichever order they come. No mapper's text is kept, since
//! that may be withdrawn.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Memory;
use super::stored::{Encoding, Seconds};
use super::table::{Table, TableId};
use crate::base::model::{self, Bounds, Kind, Location};

/// By changeset and `Event`.
const SKETCHES: Table<(u32, u8), Vec<Sketch>> = Table::new(TableId::Sketches);
/// By cell, `Event` and changeset: when its first loss or its last arrival was.
const CELLS: Table<((Cell, u8), u32), Seconds> = Table::new(TableId::SketchCells);

/// A square of the map, and the checksum of a main tag's key.
type Cell = (u32, u32);

/// A cell's side is 2 to this power, in units of position: about 1.5 km.
const CELL_BITS: u32 = 17;
/// About 100 m, as far as a thing's successor may lie.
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
    pub time: Seconds,
    /// Checksums of its main tag's key and value, and of its name. Zero is no name.
    pub tag_key: u32,
    pub tag_value: u32,
    pub name: u32,
    pub points: Vec<Location>,
}

impl Sketch {
    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::around(self.points.iter().copied())
    }

    /// A loss is also in those that it nearly reaches.
    fn cells(&self, event: Event) -> impl Iterator<Item = Cell> {
        let margin = match event {
            Event::Loss => MARGIN,
            Event::Arrival => 0,
        };
        let cell = |units: i32, by: i32| (units.saturating_add(by) >> CELL_BITS) as u32 & 0xffff;
        let shifts = [[-margin, -margin], [-margin, margin], [margin, -margin], [margin, margin]];
        self.points.iter().flat_map(move |at| {
            shifts
                .map(|[east, north]| (cell(at.lon, east) << 16 | cell(at.lat, north), self.tag_key))
        })
    }
}

impl Encoding for Sketch {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.key.kind as u32, self.key.id).write(bytes);
        (self.version, self.time).write(bytes);
        (self.tag_key, self.tag_value, self.name).write(bytes);
        (self.points.len() as u32).write(bytes);
        self.points.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Sketch> {
        Some(Sketch {
            key: Kind::ALL.get(u32::read(bytes)? as usize)?.key(u64::read(bytes)?),
            version: u32::read(bytes)?,
            time: Seconds::read(bytes)?,
            tag_key: u32::read(bytes)?,
            tag_value: u32::read(bytes)?,
            name: u32::read(bytes)?,
            points: (0..u32::read(bytes)?).map(|_| Location::read(bytes)).collect::<Option<_>>()?,
        })
    }
}

fn cells(event: Event, sketches: &[Sketch]) -> BTreeSet<Cell> {
    sketches.iter().flat_map(|sketch| sketch.cells(event)).collect()
}

/// That of the first loss, or of the last arrival.
fn time(event: Event, sketches: &[Sketch]) -> Seconds {
    let times = sketches.iter().map(|sketch| sketch.time);
    match event {
        Event::Loss => times.min().unwrap_or(0),
        Event::Arrival => times.max().unwrap_or(0),
    }
}

impl Memory<'_> {
    pub fn sketches(&self, event: Event, changeset: u32) -> Result<Vec<Sketch>> {
        Ok(self.get(&SKETCHES, (changeset, event as u8))?.unwrap_or_default())
    }

    /// Returns whether that is a change.
    pub fn set_sketches(&mut self, event: Event, changeset: u32, all: &[Sketch]) -> Result<bool> {
        let old = self.sketches(event, changeset)?;
        if !self.put_list(&SKETCHES, (changeset, event as u8), &all.to_vec())? {
            return Ok(false);
        }
        let new_cells = cells(event, all);
        for &cell in cells(event, &old).difference(&new_cells) {
            self.delete(&CELLS.of((cell, event as u8)), changeset)?;
        }
        let time = time(event, all);
        for cell in new_cells {
            self.put(&CELLS.of((cell, event as u8)), changeset, &time)?;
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
        let ours = time(event, sketches);
        let mut found = BTreeSet::new();
        let (other, times) = match event {
            Event::Loss => (Event::Arrival, ours..=u32::MAX),
            Event::Arrival => (Event::Loss, 0..=ours),
        };
        for cell in cells(event, sketches) {
            for (changeset, time) in self.entries(&CELLS.of((cell, other as u8)))? {
                found.extend(times.contains(&time).then_some(changeset));
            }
        }
        Ok(found)
    }
}
