//! `DB-owner`, which names the working folder whose runs advance a database.
//!
//! It lies beside the file, so that the database stays as other programs wrote it, and keeps its
//! owner through a new import.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Database;
use super::replace::beside;
use crate::base::sys::{AtPath, if_present, place, publish};

#[derive(Serialize, Deserialize)]
struct Claim {
    work: PathBuf,
    /// A claim that was copied along with the database is not about the copy.
    database: PathBuf,
}

impl Database {
    pub fn owner(path: &Path) -> Result<Option<PathBuf>> {
        let file = claim_file(path)?;
        let bytes = if_present(fs::read(&file)).at(&file)?.unwrap_or_default();
        let Ok(claim) = serde_json::from_slice::<Claim>(&bytes) else { return Ok(None) };
        Ok(place::is_same_file(&claim.database, path)?.then_some(claim.work))
    }

    pub fn set_owner(path: &Path, work: &Path) -> Result<()> {
        let claim = Claim { work: place::resolve(work)?, database: place::resolve(path)? };
        publish::write(&claim_file(path)?, (serde_json::to_string(&claim)? + "\n").as_bytes())
    }
}

fn claim_file(database: &Path) -> Result<PathBuf> {
    Ok(beside(&place::resolve(database)?, "-owner"))
}
