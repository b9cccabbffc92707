//! `backup.txt`, which marks a backup and says where it came from: a line for people, and then one
//! of JSON. A backup of stage format 2 has only the first.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::sys::{AtPath, if_present, place};

pub const FILE: &str = "backup.txt";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Label {
    pub work: Option<PathBuf>,
    pub database: Option<PathBuf>,
    /// Settings that name a file, each with the name of its copy.
    pub files: Vec<(String, PathBuf)>,
    /// On a remote: the folder that holds the whole backup.
    pub generation: Option<String>,
}

impl Label {
    pub fn of(work: &Path, database: &Path) -> Result<Label> {
        let work = place::resolve(work)?;
        let database = place::resolve(database)?;
        Ok(Label { work: Some(work), database: Some(database), ..Label::default() })
    }

    pub fn parse(text: &str) -> Label {
        text.lines().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default()
    }

    pub fn read(backup: &Path) -> Result<Option<Label>> {
        let path = backup.join(FILE);
        Ok(if_present(fs::read_to_string(&path)).at(&path)?.map(|text| Label::parse(&text)))
    }

    pub fn write(&self, backup: &Path) -> Result<()> {
        let text =
            format!("An osm-adiff backup, for `make restore`.\n{}\n", serde_json::to_string(self)?);
        fs::write(backup.join(FILE), text).at(backup)
    }
}
