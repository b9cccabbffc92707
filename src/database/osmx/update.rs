//! Changing the database, in one transaction that is synced when it commits.

use std::path::Path;

use anyhow::Result;

use super::environment::{Environment, Writer};
use super::tables::{FEED_URL_KEY, JUMPS_KEY, SEQUENCE_KEY, TIMESTAMP_KEY, ZONE_KEY};
use super::{Database, Snapshot};
use crate::base::format::state::State;
use crate::base::model::{Element, Key};

impl Database {
    pub fn open_to_write(path: &Path) -> Result<Database> {
        Environment::open(path, true).map(Database)
    }

    pub fn set_zone(&self, zone: &str) -> Result<()> {
        self.set_metadata(ZONE_KEY, zone)
    }

    /// For a snapshot whose sequence is another feed's.
    pub fn forget_sequence(&self) -> Result<()> {
        self.set_metadata(SEQUENCE_KEY, "")
    }

    /// Empty for none.
    pub fn set_feed_url(&self, url: &str) -> Result<()> {
        self.set_metadata(FEED_URL_KEY, url)
    }

    fn set_metadata(&self, key: &str, value: &str) -> Result<()> {
        let mut writer = self.0.write()?;
        writer.set_metadata(key, value)?;
        writer.commit()
    }

    /// Waits for any other writer.
    pub fn update(&self) -> Result<Update<'_>> {
        // In this order, so that nothing can be committed after the snapshot is taken.
        let writer = self.0.write()?;
        Ok(Update { writer, before: self.snapshot()? })
    }
}

pub struct Update<'db> {
    writer: Writer<'db>,
    before: Snapshot<'db>,
}

impl<'db> Update<'db> {
    pub fn before(&self) -> &Snapshot<'db> {
        &self.before
    }

    /// Stores `newest`, one version for each element in key order, over what `stored` returns.
    pub fn store<'a>(
        self,
        newest: &[Element],
        stored: impl Fn(Key) -> Option<&'a Element>,
        state: State,
        version_jumps: u64,
    ) -> Result<Uncommitted<'db>> {
        let Update { mut writer, before } = self;
        let changes: Vec<_> = newest.iter().map(|new| (new, stored(new.key()))).collect();
        before.layout().change(&before.0, &mut writer, &changes)?;
        if version_jumps > 0 {
            writer.set_metadata(JUMPS_KEY, before.version_jumps()? + version_jumps)?;
        }
        drop(before);
        writer.set_metadata(SEQUENCE_KEY, state.sequence)?;
        writer.set_metadata(TIMESTAMP_KEY, state.timestamp)?;
        Ok(Uncommitted(writer))
    }
}

/// No reader sees it, and dropping it undoes it.
#[must_use]
pub struct Uncommitted<'db>(Writer<'db>);

impl Uncommitted<'_> {
    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}
