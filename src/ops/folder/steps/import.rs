//! Makes the folder's database.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use crate::ops::database::import;
use crate::ops::folder::backfill;
use crate::ops::folder::settings::Settings;
use crate::store::feed::{download_snapshot, is_same_host, is_web};
use crate::sys::publish;

/// A snapshot that is downloaded is kept until the import has worked.
pub fn import(settings: &Settings) -> Result<()> {
    let (stage, database) = (settings.stage()?, &settings.database);
    let base = settings.base.as_ref().with_context(|| {
        format!(
            "{}: no database yet; set BASE= to a snapshot (.osm.pbf), or DB= to a database",
            database.display()
        )
    })?;
    if stage.live_folder().is_some() {
        backfill::replay(settings)?;
    }
    let area = settings.area.clone().or(settings.import.area.clone());
    let options = import::Options { area, ..settings.import.clone() };
    if !is_web(base) {
        return import::run(base.as_ref(), database, &options);
    }
    let (folder, mut access) = (stage.tmp().join("snapshot"), settings.access.clone());
    if settings.feed.as_ref().is_some_and(|feed| !is_same_host(feed, base)) {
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
