//! The tiles of the map around the edits: which ways lie in each, and which must be drawn again.

use anyhow::Result;

use super::Memory;
use super::table::{Table, TableId};

/// Its column above its row, in 16 bits each.
pub type Tile = u32;

/// The ids of the ways that lie in each tile, or once did.
const WAYS: Table<(Tile, u64), ()> = Table::new(TableId::TileWays);
/// The tiles that a page asks for, each with the checksum of its file if it has one.
const TILES: Table<Tile, Option<u32>> = Table::new(TableId::Tiles);
/// Those whose file is out of date.
const STALE: Table<Tile, ()> = Table::new(TableId::StaleTiles);

impl Memory<'_> {
    pub fn add_way_to_tile(&mut self, tile: Tile, way: u64) -> Result<()> {
        self.mark(&WAYS, (tile, way)).map(drop)
    }

    pub fn ways_in_tile(&self, tile: Tile) -> Result<Vec<u64>> {
        self.keys(&WAYS.of(tile))
    }

    /// Marks it as stale, unless a page has asked for it before.
    pub fn request_tile(&mut self, tile: Tile) -> Result<()> {
        if !self.has(&TILES, tile)? {
            self.put(&TILES, tile, &None)?;
            self.mark(&STALE, tile)?;
        }
        Ok(())
    }

    /// Only if a page has asked for it.
    pub fn mark_tile_stale(&mut self, tile: Tile) -> Result<()> {
        if self.has(&TILES, tile)? {
            self.mark(&STALE, tile)?;
        }
        Ok(())
    }

    pub fn mark_all_tiles_stale(&mut self) -> Result<()> {
        self.keys(&TILES)?.into_iter().try_for_each(|tile| self.mark(&STALE, tile).map(drop))
    }

    pub fn stale_tiles(&self) -> Result<Vec<Tile>> {
        self.keys(&STALE)
    }

    /// Returns whether its file must change.
    pub fn mark_tile_drawn(&mut self, tile: Tile, checksum: u32) -> Result<bool> {
        self.delete(&STALE, tile)?;
        self.put(&TILES, tile, &Some(checksum))
    }

    /// Returns whether it had a file. It stays stale.
    pub fn mark_tile_deleted(&mut self, tile: Tile) -> Result<bool> {
        self.put(&TILES, tile, &None)
    }
}
