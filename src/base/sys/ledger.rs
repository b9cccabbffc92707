//! A file of sorted keys and their bytes, in LMDB. One process has
//! it at a time, so it needs none of LMDB's own locks, and a copy made under ours is sound.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lmdb::{Cursor, EnvironmentFlags, Transaction, WriteFlags};

use super::mapping;
use super::publish::Batch;

/// Bounds the memory of a rewrite.
const KEYS_PER_COMMIT: usize = 100_000;

pub struct Ledger {
    path: PathBuf,
    environment: lmdb::Environment,
    table: lmdb::Database,
    _lock: Option<File>,
}

/// Its changes last only if it is committed.
pub struct Pages<'a> {
    ledger: &'a Ledger,
    transaction: lmdb::RwTransaction<'a>,
}

impl Ledger {
    pub fn open(path: PathBuf, lock: File) -> Result<Ledger> {
        // LMDB's first write is not atomic.
        if !path.exists() {
            let mut batch = Batch::beside(&path)?;
            Ledger::map(&batch.draft(path.clone()), EnvironmentFlags::NO_SYNC)?;
            batch.commit()?;
        }
        Ok(Ledger { _lock: Some(lock), ..Ledger::map(&path, EnvironmentFlags::empty())? })
    }

    fn map(path: &Path, flags: EnvironmentFlags) -> Result<Ledger> {
        let always = EnvironmentFlags::NO_SUB_DIR
            | EnvironmentFlags::NO_LOCK
            | EnvironmentFlags::NO_READAHEAD;
        let opened = mapping::open(lmdb::Environment::new().set_flags(flags | always), path);
        let environment = opened.map_err(|error| explain(path, error))?;
        let table = environment.open_db(None).map_err(|error| explain(path, error))?;
        Ok(Ledger { path: path.to_owned(), environment, table, _lock: None })
    }

    pub fn begin(&self) -> Result<Pages<'_>> {
        Ok(Pages { ledger: self, transaction: self.check(self.environment.begin_rw_txn())? })
    }

    /// Writes the file again, since its free space still holds what was deleted.
    pub fn scrub(self, last_change: impl FnOnce(&mut Pages) -> Result<()>) -> Result<()> {
        let mut batch = Batch::beside(&self.path)?;
        let copy = Ledger::map(&batch.draft(self.path.clone()), EnvironmentFlags::NO_SYNC)?;
        let source = self.begin()?;
        let mut from = Some(vec![0]);
        while let Some(start) = from.take() {
            let mut pages = copy.begin()?;
            let mut count = 0;
            source.scan(&start, Direction::Up, |key, value| {
                count += 1;
                if count > KEYS_PER_COMMIT {
                    from = Some(key.to_vec());
                    return Ok(false);
                }
                copy.check(pages.transaction.put(copy.table, &key, &value, WriteFlags::APPEND))
                    .map(|()| true)
            })?;
            pages.commit()?;
        }
        let mut pages = copy.begin()?;
        last_change(&mut pages)?;
        pages.commit()?;
        batch.commit()
    }

    fn check<T>(&self, result: lmdb::Result<T>) -> Result<T> {
        result.map_err(|error| explain(&self.path, error))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From the key on.
    Up,
    /// From the last key before it.
    Down,
}

impl Pages<'_> {
    pub fn get(&self, key: &[u8]) -> Result<Option<&[u8]>> {
        self.found(self.transaction.get(self.ledger.table, &key))
    }

    /// Returns whether that is a change. A run without changes leaves the file untouched.
    pub fn put(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        if self.get(key)? == Some(value) {
            return Ok(false);
        }
        self.ledger
            .check(self.transaction.put(self.ledger.table, &key, &value, WriteFlags::empty()))
            .map(|()| true)
    }

    /// Returns whether it was there.
    pub fn delete(&mut self, key: &[u8]) -> Result<bool> {
        let deleted = self.transaction.del(self.ledger.table, &key, None);
        Ok(self.found(deleted)?.is_some())
    }

    /// Goes on while `visit` returns true.
    pub fn scan(
        &self,
        key: &[u8],
        direction: Direction,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<bool>,
    ) -> Result<()> {
        use lmdb_sys::{MDB_GET_CURRENT, MDB_LAST, MDB_NEXT, MDB_PREV, MDB_SET_RANGE};
        let cursor = self.ledger.check(self.transaction.open_ro_cursor(self.ledger.table))?;
        let (mut step, next) =
            match (self.found(cursor.get(Some(key), None, MDB_SET_RANGE))?, direction) {
                (Some(_), Direction::Up) => (MDB_GET_CURRENT, MDB_NEXT),
                (None, Direction::Up) => return Ok(()),
                (Some(_), Direction::Down) => (MDB_PREV, MDB_PREV),
                (None, Direction::Down) => (MDB_LAST, MDB_PREV),
            };
        while let Some((Some(key), value)) = self.found(cursor.get(None, None, step))? {
            if !visit(key, value)? {
                break;
            }
            step = next;
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        self.ledger.check(self.transaction.commit())
    }

    pub fn damaged(&self) -> anyhow::Error {
        explain(&self.ledger.path, lmdb::Error::Corrupted)
    }

    fn found<T>(&self, result: lmdb::Result<T>) -> Result<Option<T>> {
        match result {
            Err(lmdb::Error::NotFound) => Ok(None),
            other => self.ledger.check(other).map(Some),
        }
    }
}

fn explain(path: &Path, error: lmdb::Error) -> anyhow::Error {
    mapping::explain(
        path,
        error,
        "run `make restore`, or remove it to do without what it remembers",
    )
}
