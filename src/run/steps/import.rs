//! Makes the folder's database.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::base::format::zone;
use crate::base::sys::AtPath;
use crate::base::sys::log::note;
use crate::base::sys::publish::{self, Batch};
use crate::database::import;
use crate::database::osmx::Database;
use crate::feed::{download_snapshot, host_of, is_web};
use crate::run::backfill;
use crate::run::settings::{Origin, Settings};
use crate::run::stage::Mode;

/// Whether `AREA` has been widened, and comes with a `BASE` from which to make the database again.
fn has_outgrown(settings: &Settings) -> Result<bool> {
    let is_given = settings.base.is_some() && settings.values.origin("BASE") != Origin::Remembered;
    let Some(area) = settings.area.as_ref().filter(|_| is_given && settings.database.exists())
    else {
        return Ok(false);
    };
    let Some(text) = Database::open(&settings.database)?.snapshot()?.zone()? else {
        return Ok(false);
    };
    let stored = zone::parse(&text)?;
    let wanted = area.zone()?;
    Ok(wanted.includes(&stored) && !stored.includes(&wanted))
}

/// A database that cannot be read is left for the run to report.
pub fn is_import_due(settings: &Settings) -> bool {
    !settings.database.exists() || has_outgrown(settings).unwrap_or(false)
}

/// Refuses an import that has nothing to read, or whose database the stage could not go on with.
pub fn check_import(settings: &Settings) -> Result<()> {
    let base = base(settings)?;
    let wanted = settings.zone()?;
    let recorded = wanted.as_ref().map(zone::to_text);
    super::zone::check(&settings.stage()?, &settings.database, recorded, wanted.as_ref())?;
    if is_web(base) || base == "-" {
        Ok(())
    } else {
        fs::metadata(base).map(drop).at(base.as_ref())
    }
}

fn base(settings: &Settings) -> Result<&str> {
    settings.base.as_deref().with_context(|| {
        format!(
            "{}: no database yet; set BASE= to a snapshot (.osm.pbf), or DB= to a database",
            settings.database.display()
        )
    })
}

pub fn import(settings: &Settings) -> Result<()> {
    if !has_outgrown(settings)? {
        import_to(settings, &settings.database)?;
        return settings.forget_snapshot_options();
    }
    note!("the area is wider than the database's, so that is made again from BASE");
    let mut batch = Batch::beside(&settings.database)?;
    import_to(settings, &batch.draft(settings.database.clone()))?;
    Database::replace(&settings.database, batch)
}

/// A snapshot that is downloaded is kept until the import has worked.
fn import_to(settings: &Settings, database: &Path) -> Result<()> {
    let stage = settings.stage()?;
    let base = base(settings)?;
    if settings.mode == Mode::Backfill {
        backfill::replay(settings)?;
    }
    let area = settings.area.clone().or(settings.import.area.clone());
    let options = import::Options { area, ..settings.import.clone() };
    if !is_web(base) {
        return import::run(base.as_ref(), database, &options);
    }
    let folder = stage.tmp().join("snapshot");
    let mut access = settings.access.clone();
    if settings.feed_location().is_ok_and(|feed| host_of(&feed) != host_of(base)) {
        // They may hold the feed's secrets, which another host must not see.
        access.headers.clear();
    }
    let name = base.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let file: PathBuf = folder.join(name);
    if !file.is_file() {
        download_snapshot(base, &access, &file)?;
    }
    import::run(&file, database, &options).map_err(|error| {
        anyhow!("{error:#}; the download is kept, so to get it again, remove {}", folder.display())
    })?;
    publish::remove(&folder)
}
