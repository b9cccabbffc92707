//! The osmdbt commands, which make a replication feed from an OSM API database.

mod apidb;
pub mod cli;
mod diff;
pub(crate) mod format;
mod journal;
mod logs;
mod pid_file;

use std::path::Path;

use anyhow::Result;

use self::apidb::ApiDatabase;
pub use self::diff::DiffOptions;
use self::format::config::Config;
use self::format::log;
use crate::base::sys::AtPath;
use crate::base::sys::log::note;

/// A loaded config, with a method for each command.
pub struct Osmdbt {
    config: Config,
    quiet: bool,
}

impl Osmdbt {
    /// Reads the config at `path`, or in the default places.
    pub fn new(path: Option<&Path>, quiet: bool) -> Result<Osmdbt> {
        Ok(Osmdbt { config: Config::load(path)?, quiet })
    }

    /// Creates the publication and then the slot.
    pub fn enable_replication(&self) -> Result<()> {
        self.connect()?.enable()?;
        self.say("The publication and the slot are made.");
        Ok(())
    }

    /// Drops the slot, with whatever is pending in it, and then the publication.
    pub fn disable_replication(&self) -> Result<()> {
        self.connect()?.disable()?;
        self.say("The slot and the publication are dropped.");
        Ok(())
    }

    /// Reports on the server and the slot.
    pub fn test_database(&self) -> Result<()> {
        let mut database = self.connect()?;
        database.describe()?.iter().for_each(|line| self.say(line));
        if database.position()?.is_none() {
            self.say("The slot of this config does not exist.");
            return Ok(());
        }
        let count = database.count_pending()?;
        let count = if count == 0 { "no".to_owned() } else { count.to_string() };
        // Scripts match these lines, osmdbt's own tests the first. Neither may be reworded.
        self.say(format_args!("There are {count} changes in your configured replication slot."));
        self.say(format_args!("The slot holds {count} pending messages."));
        Ok(())
    }

    fn connect(&self) -> Result<ApiDatabase<'_>> {
        ApiDatabase::connect(&self.config)
    }

    /// The names in the log folder that end in `suffix`, oldest first.
    fn log_names(&self, suffix: &str) -> Result<Vec<String>> {
        let folder = &self.config.log_dir;
        let mut names = Vec::new();
        for entry in std::fs::read_dir(folder).at(folder)? {
            let name = entry.at(folder)?.file_name().into_string().ok();
            names.extend(name.filter(|name| name.ends_with(suffix)));
        }
        log::sort_names(&mut names);
        Ok(names)
    }

    fn say(&self, progress: impl std::fmt::Display) {
        if !self.quiet {
            note!("{progress}");
        }
    }
}
