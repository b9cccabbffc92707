//! The roads, water and buildings around the edits, drawn from our own database.
//!
//! Pages share them in square tiles, about a kilometre wide. A tile is drawn when a page first needs
//! it, and again when a way in it changes. The database has no index by place, so the memory keeps one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Site;
use super::page::{Point, project};
use crate::base::geometry::is_closed;
use crate::base::model::{Action, Element, Kind, Location, Placed, Vertex};
use crate::base::sys::checksum;
use crate::base::sys::parallel::{batches, map_in_order_with, workers};
use crate::database::osmx::{Database, Snapshot};
use crate::review::memory::Memory;
use crate::review::memory::tiles::Tile;
use crate::run::bucket::Entry;
use crate::run::stage::Withdrawn;

const MAX_NODES: u64 = 5_000_000;
/// A tile's width is 2 to this power, in the pages' units.
const TILE_BITS: u32 = 17;
/// Its points are rounded to about half a metre.
const COARSE_BITS: u32 = 6;
/// How far around an edit a page needs the map.
const REACH: i64 = 1 << (TILE_BITS - 1);
const MAX_TILES_PER_PAGE: usize = 24;
const MAX_WAYS_PER_TILE: usize = 5000;
/// A longer segment is a ferry or a mistake.
const MAX_TILES_PER_SEGMENT: usize = 64;

/// In the order of importance. `map.js` has a style for each of these numbers.
fn class(way: &Element) -> Option<u8> {
    let tag = |key| way.tags.get(key);
    Some(match (tag("highway").map(|value| value.trim_end_matches("_link")), tag("natural")) {
        _ if way.kind() != Kind::Way => return None,
        (Some("motorway" | "trunk" | "primary" | "secondary" | "tertiary"), _) => 0,
        (Some("footway" | "path" | "track" | "cycleway" | "steps" | "bridleway"), _) => 4,
        (Some(_), _) => 1,
        (_, Some("water")) if is_closed(way) => 2,
        (_, Some("coastline")) => 3,
        _ if tag("waterway") == Some("riverbank") && is_closed(way) => 2,
        _ if tag("waterway").is_some() => 3,
        _ if tag("railway").is_some() => 4,
        _ if tag("building").is_some() => 5,
        _ => return None,
    })
}

fn tiles_between(a: Point, b: Point, margin: i64) -> impl Iterator<Item = Tile> {
    let span = move |axis: usize| {
        let tile = |at: i64| (at.clamp(0, u32::MAX.into()) >> TILE_BITS) as u32;
        tile(a[axis].min(b[axis]) - margin)..=tile(a[axis].max(b[axis]) + margin)
    };
    span(0).flat_map(move |x| span(1).map(move |y| x << 16 | y))
}

fn tiles_of(way: &Placed) -> BTreeSet<Tile> {
    let points = Vec::from_iter(way.locations().map(project));
    points
        .windows(2)
        .flat_map(|ends| tiles_between(ends[0], ends[1], 0).take(MAX_TILES_PER_SEGMENT))
        .collect()
}

/// The tiles that a changeset's ways lie in, or have left.
#[derive(Default)]
pub struct Footprint(BTreeSet<(Tile, u64)>);

impl Footprint {
    pub fn add(&mut self, action: &Action) {
        for side in
            action.old.iter().chain([&action.new]).filter(|side| class(&side.element).is_some())
        {
            self.0.extend(tiles_of(side).into_iter().map(|tile| (tile, side.element.id)));
        }
    }

    pub fn record(&self, memory: &mut Memory) -> Result<()> {
        if !memory.state()?.has_tile_ways {
            return Ok(());
        }
        for &(tile, way) in &self.0 {
            memory.add_way_to_tile(tile, way)?;
            memory.mark_tile_stale(tile)?;
        }
        Ok(())
    }
}

impl Site<'_> {
    /// Opens the database if there is one, and finds out whether the surroundings can be drawn.
    pub(super) fn open_context(&mut self, memory: &mut Memory) -> Result<()> {
        let options = self.settings.options;
        if let Some(path) = options.database.as_ref().filter(|path| options.pages && path.exists())
        {
            let database = Database::open(path)?;
            let snapshot = database.snapshot()?;
            let state = memory.state()?;
            let zone = checksum(snapshot.zone()?.unwrap_or_default());
            if options.tiles.is_none()
                && !(state.has_tile_ways && state.tile_zone == zone)
                && snapshot.ids(Kind::Node, true)?.0 <= MAX_NODES
            {
                index_ways(memory, &database)?;
                memory.mark_all_tiles_stale()?;
                memory.update_state(|state| state.tile_zone = zone)?;
            }
            drop(snapshot);
            self.database = Some(database);
        }
        Ok(())
    }

    /// The names of the tiles around `places`, of which the first matter most.
    pub(super) fn request_context(
        &self,
        memory: &mut Memory,
        places: &[Location],
    ) -> Result<Vec<String>> {
        let mut tiles = Vec::new();
        if memory.state()?.has_tile_ways {
            for tile in [0, REACH].into_iter().flat_map(|reach| {
                places
                    .iter()
                    .map(|&at| project(at))
                    .flat_map(move |at| tiles_between(at, at, reach))
            }) {
                if tiles.len() < MAX_TILES_PER_PAGE && !tiles.contains(&tile) {
                    tiles.push(tile);
                }
            }
        }
        for &tile in &tiles {
            memory.request_tile(tile)?;
        }
        Ok(tiles.into_iter().map(name).collect())
    }

    pub(super) fn draw_context(&mut self, memory: &mut Memory) -> Result<()> {
        let database = self.database.take().filter(|_| self.settings.options.tiles.is_none());
        let withdrawn = self.stage.withdrawn()?;
        let entry = |tile| Entry::Site(format!("context/{}.js", name(tile)));
        let stale = memory.stale_tiles()?;
        let Some(database) = &database else {
            // They may show what is withdrawn, and stay marked for a run that has the database.
            for tile in stale {
                if memory.mark_tile_deleted(tile)? {
                    self.obsolete.push(entry(tile));
                }
            }
            return Ok(());
        };
        let way_ids = |tile| Ok((tile, memory.ways_in_tile(tile)?));
        let stale = stale.into_iter().map(way_ids).collect::<Result<Vec<_>>>()?;
        let draw = |snapshot: &mut Snapshot, (tile, ids): (Tile, Vec<u64>)| {
            let mut ways = drawn_ways(snapshot, &ids)?;
            ways.retain(|way| !withdrawn.contains(way.element.author.changeset));
            ways.sort_by_cached_key(|way| class(&way.element));
            Ok((tile, script(tile, &ways, &withdrawn)?))
        };
        map_in_order_with(
            database.snapshots(workers())?,
            stale.into_iter().map(Ok),
            draw,
            |(tile, text)| {
                if memory.mark_tile_drawn(tile, checksum(&text))? {
                    self.write(entry(tile), &text)?;
                }
                Ok(())
            },
        )
    }
}

/// Those of the ways that have a class.
fn drawn_ways(snapshot: &Snapshot, ids: &[u64]) -> Result<Vec<Placed>> {
    let mut ways = snapshot.elements(Kind::Way, ids)?;
    ways.retain(|way| class(way).is_some());
    let members = snapshot.members(ways.iter())?;
    Ok(ways.into_iter().map(|way| members.place(way)).collect())
}

fn script(tile: Tile, ways: &[Placed], withdrawn: &Withdrawn) -> Result<String> {
    let is_withdrawn = |vertex: &Vertex| {
        vertex.location.is_some_and(|at| withdrawn.covers_corner(vertex.node, at))
    };
    let shown = ways.iter().filter(|way| {
        !way.lines.iter().flatten().any(is_withdrawn) && tiles_of(way).contains(&tile)
    });
    let shapes = Vec::from_iter(shown.take(MAX_WAYS_PER_TILE).flat_map(|way| shapes(way, tile)));
    Ok(format!(
        "addContext({},{},{});\n",
        tile >> 16,
        tile & 0xffff,
        serde_json::to_string(&shapes)?
    ))
}

fn name(tile: Tile) -> String {
    format!("{}-{}", tile >> 16, tile & 0xffff)
}

fn index_ways(memory: &mut Memory, database: &Database) -> Result<()> {
    let mut snapshots = database.snapshots(workers() + 1)?;
    let listing = snapshots.swap_remove(0);
    let mut index = BTreeMap::<Tile, Vec<u64>>::new();
    let find = |snapshot: &mut Snapshot, ids: Vec<u64>| {
        let mut footprint = Vec::new();
        for way in drawn_ways(snapshot, &ids)? {
            footprint.extend(tiles_of(&way).into_iter().map(|tile| (tile, way.element.id)));
        }
        Ok(footprint)
    };
    map_in_order_with(snapshots, batches(listing.ids(Kind::Way, false)?.1, 1024), find, |found| {
        found.into_iter().for_each(|(tile, way)| index.entry(tile).or_default().push(way));
        Ok(())
    })?;
    for (tile, ways) in index {
        ways.into_iter().try_for_each(|way| memory.add_way_to_tile(tile, way))?;
    }
    memory.update_state(|state| state.has_tile_ways = true)
}

/// An area whole, or the stretches of a line that touch the tile: each with its class, its name,
/// its steps from the tile's corner, and its id.
fn shapes(way: &Placed, tile: Tile) -> Vec<(u8, String, Vec<i64>, u64)> {
    let class = class(&way.element).unwrap_or(0);
    let points = Vec::from_iter(way.locations().map(project));
    let is_area = class == 2 || class == 5;
    let touches = |ends: &[Point]| {
        is_area
            || tiles_between(ends[0], ends[1], 0)
                .take(MAX_TILES_PER_SEGMENT)
                .any(|other| other == tile)
    };
    let segments = Vec::from_iter(points.windows(2).map(|ends| (touches(ends), ends)));
    let name = way.element.tags.get("name").filter(|_| !is_area).unwrap_or_default();
    let shape = |stretch: &[(bool, &[Point])]| {
        let mut last =
            [tile >> 16, tile & 0xffff].map(|index| i64::from(index) << (TILE_BITS - COARSE_BITS));
        let corners = stretch.iter().map(|(_, ends)| ends[1]);
        let steps = [stretch[0].1[0]].into_iter().chain(corners).flat_map(|point| {
            let from = last;
            let to = point.map(|at| at >> COARSE_BITS);
            last = to;
            [to[0] - from[0], to[1] - from[1]]
        });
        (class, name.to_owned(), steps.collect(), way.element.id)
    };
    segments.chunk_by(|a, b| a.0 == b.0).filter(|stretch| stretch[0].0).map(shape).collect()
}
