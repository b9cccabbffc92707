//! Where a working folder's adiffs come from.

use std::path::Path;

use anyhow::Result;

use super::Stage;
use crate::base::sys::publish;

/// There in the folder of a backfill's range.
const BACKFILL_FILE: &str = "backfill";

/// The settings say which mode a command asks for, and the stage which one its data is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It makes them from a replication feed and its database.
    Live,
    /// It makes those of one range of a history, for the live folder that it lies in.
    Backfill,
    /// It takes those that another has published, and has neither a database nor parts.
    Following,
}

impl Mode {
    /// As the scripts get it.
    pub fn name(self) -> &'static str {
        match self {
            Mode::Live => "live",
            Mode::Backfill => "backfill",
            Mode::Following => "following",
        }
    }
}

impl Stage {
    /// That of its last run. A new folder is live.
    pub fn mode(&self) -> Result<Mode> {
        Ok(match self.live_folder() {
            Some(_) => Mode::Backfill,
            None if self.progress()?.follows => Mode::Following,
            None => Mode::Live,
        })
    }

    /// The working folder that this one backfills a range for.
    pub fn live_folder(&self) -> Option<&Path> {
        self.work().ancestors().nth(2).filter(|_| self.path(BACKFILL_FILE).exists())
    }

    pub fn mark_as_backfill(&self) -> Result<()> {
        publish::create_folder(&self.tmp())?;
        publish::write(&self.path(BACKFILL_FILE), b"")
    }
}
