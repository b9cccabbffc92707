//! The memory's tables, each with a type for its keys and one for its values. They share one sorted
//! file, in which a key begins with its table's number.

use std::marker::PhantomData;

use anyhow::Result;

use super::Memory;
use super::stored::{Encoding, Form};
use crate::base::sys::ledger::Direction;

/// These numbers are stored. Each table is declared in the file that alone uses it.
#[derive(Clone, Copy)]
pub enum TableId {
    ReviewState = 1,
    Records = 2,
    Comments = 3,
    Stale = 4,
    Expiries = 5,
    Mappers = 6,
    NewestMappers = 7,
    Edits = 8,
    Objects = 9,
    Undone = 10,
    Rows = 11,
    Listed = 12,
    StaleListed = 13,
    Sheets = 14,
    TileWays = 15,
    Tiles = 16,
    StaleTiles = 17,
    Creations = 18,
    Spans = 19,
    Scores = 20,
    Files = 21,
    Followed = 22,
    /// Only in release 0.3.0.
    Wanted = 23,
    Missing = 24,
    Sizes = 25,
    Owed = 26,
    Successors = 27,
    Origins = 28,
    Links = 29,
    Sketches = 30,
    SketchCells = 31,
    MemberNames = 32,
}

/// A table, or those of its entries whose keys begin alike.
pub struct Table<K, V> {
    id: TableId,
    /// What all its keys begin with, after the table's number.
    prefix: Vec<u8>,
    types: PhantomData<(K, V)>,
}

impl<K, V> Table<K, V> {
    pub const fn new(id: TableId) -> Table<K, V> {
        Table { id, prefix: Vec::new(), types: PhantomData }
    }

    fn narrowed<Rest>(&self, first: impl Encoding) -> Table<Rest, V> {
        let mut prefix = self.prefix.clone();
        first.write(&mut prefix);
        Table { id: self.id, prefix, types: PhantomData }
    }

    /// Where its entries begin in the file.
    fn start(&self) -> Vec<u8> {
        const ROOM_FOR_A_KEY: usize = 32;
        let mut bytes = Vec::with_capacity(ROOM_FOR_A_KEY);
        bytes.push(self.id as u8);
        bytes.extend(&self.prefix);
        bytes
    }
}

impl<K: Encoding, V> Table<K, V> {
    pub(super) fn key_bytes(&self, key: K) -> Vec<u8> {
        let mut bytes = self.start();
        key.write(&mut bytes);
        bytes
    }
}

impl<A: Encoding, B, V> Table<(A, B), V> {
    /// The entries whose keys begin with `first`, by the rest of their keys.
    pub fn of(&self, first: A) -> Table<B, V> {
        self.narrowed(first)
    }
}

impl<A: Encoding, B, C, V> Table<(A, B, C), V> {
    pub fn of(&self, first: A) -> Table<(B, C), V> {
        self.narrowed(first)
    }
}

impl Memory<'_> {
    pub fn has<K: Encoding, V>(&self, table: &Table<K, V>, key: K) -> Result<bool> {
        Ok(self.pages.get(&table.key_bytes(key))?.is_some())
    }

    pub fn get<K: Encoding, V: Form>(
        &self,
        table: &Table<K, V>,
        key: K,
    ) -> Result<Option<V::Value>> {
        self.pages.get(&table.key_bytes(key))?.map(|bytes| self.decode::<V>(bytes)).transpose()
    }

    /// Returns whether that is a change.
    pub fn put<K: Encoding, V: Form>(
        &mut self,
        table: &Table<K, V>,
        key: K,
        value: &V::Value,
    ) -> Result<bool> {
        self.pages.put(&table.key_bytes(key), &V::encode(value)?)
    }

    /// An empty list is not stored.
    pub fn put_list<K: Encoding, T, V: Form<Value = Vec<T>>>(
        &mut self,
        table: &Table<K, V>,
        key: K,
        list: &Vec<T>,
    ) -> Result<bool> {
        if list.is_empty() { self.delete(table, key) } else { self.put(table, key, list) }
    }

    /// Returns whether the key is new.
    pub fn mark<K: Encoding>(&mut self, table: &Table<K, ()>, key: K) -> Result<bool> {
        self.put(table, key, &())
    }

    /// Returns whether it was there.
    pub fn delete<K: Encoding, V>(&mut self, table: &Table<K, V>, key: K) -> Result<bool> {
        self.pages.delete(&table.key_bytes(key))
    }

    pub fn clear<K: Encoding, V>(&mut self, table: &Table<K, V>) -> Result<()> {
        for key in self.keys(table)? {
            self.delete(table, key)?;
        }
        Ok(())
    }

    pub fn keys<K: Encoding, V>(&self, table: &Table<K, V>) -> Result<Vec<K>> {
        let mut keys = Vec::new();
        let start = table.start();
        self.scan_bytes(&start, &start, Direction::Up, &mut |key, _| {
            keys.push(self.decode::<K>(key)?);
            Ok(true)
        })?;
        Ok(keys)
    }

    pub fn entries<K: Encoding, V: Form>(&self, table: &Table<K, V>) -> Result<Vec<(K, V::Value)>> {
        let mut entries = Vec::new();
        let start = table.start();
        self.scan_bytes(&start, &start, Direction::Up, &mut |key, value| {
            entries.push((self.decode::<K>(key)?, self.decode::<V>(value)?));
            Ok(true)
        })?;
        Ok(entries)
    }

    /// Shows `visit` the entries next to `from`, for as long as it returns true.
    pub fn scan<K: Encoding, V: Form>(
        &self,
        table: &Table<K, V>,
        from: K,
        direction: Direction,
        mut visit: impl FnMut(K, V::Value) -> bool,
    ) -> Result<()> {
        self.scan_bytes(&table.start(), &table.key_bytes(from), direction, &mut |key, value| {
            Ok(visit(self.decode::<K>(key)?, self.decode::<V>(value)?))
        })
    }

    /// The first key that `scan` would show.
    pub fn nearest<K: Encoding, V>(
        &self,
        table: &Table<K, V>,
        from: K,
        direction: Direction,
    ) -> Result<Option<K>> {
        let mut found = None;
        self.scan_bytes(&table.start(), &table.key_bytes(from), direction, &mut |key, _| {
            found = Some(self.decode::<K>(key)?);
            Ok(false)
        })?;
        Ok(found)
    }

    fn scan_bytes(
        &self,
        prefix: &[u8],
        from: &[u8],
        direction: Direction,
        visit: &mut Visitor,
    ) -> Result<()> {
        self.pages.scan(from, direction, |key, value| {
            key.strip_prefix(prefix).map_or(Ok(false), |rest| visit(rest, value))
        })
    }

    fn decode<V: Form>(&self, bytes: &[u8]) -> Result<V::Value> {
        V::decode(bytes).ok_or_else(|| self.pages.damaged())
    }
}

type Visitor<'a> = dyn FnMut(&[u8], &[u8]) -> Result<bool> + 'a;
