//! The settings in force. Each comes from the first of: make's command line, `config.mk`, what the
//! folder remembers, and its default. Reading them changes nothing.

mod config_file;
mod names;
mod paths;
mod range;
mod remember;
mod review;
mod secrets;
mod sources;
pub mod status;
pub(crate) mod table;
mod values;
pub(crate) mod watches;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};

pub(crate) use self::config_file::ConfigFile;
pub(crate) use self::names::{FOR_SCRIPTS, own_variables};
pub(crate) use self::range::REPLAY;
pub use self::remember::Inherit;
pub(crate) use self::remember::{Reach, remembered};
pub(crate) use self::review::ReviewOptions;
pub(crate) use self::secrets::hide_remote;
pub(crate) use self::values::{Origin, Values};
use super::bucket::Rclone;
use super::stage::{Mode, Stage};
use crate::adiffs::augment::Context;
use crate::base::expression::Filter;
use crate::base::format::zone;
use crate::base::geometry::Zone;
use crate::base::model::Time;
use crate::changes::picture::Tiles;
use crate::database::area::Area;
use crate::database::import;
use crate::database::osmx::Database;
use crate::feed::{Access, Feed};
use crate::history::replay;

/// Larger files make a backfill faster, and need more memory.
const BACKFILL_EDITS_PER_FILE: u64 = 50_000;

/// `table.txt` explains each.
pub struct Settings {
    pub(crate) values: Values,
    pub(crate) work: PathBuf,
    pub(crate) mode: Mode,
    pub(crate) inherit: Inherit,
    pub(crate) database: PathBuf,
    pub(crate) base: Option<String>,
    pub(crate) feed: Option<String>,
    pub(crate) adiffs: Option<String>,
    pub(crate) hook: Option<String>,
    pub(crate) access: Access,
    /// The host that the remembered `FETCH_FLAGS` are for.
    pub(crate) fetch_host: Option<String>,
    pub(crate) area: Option<Area>,
    pub(crate) import: import::Options,
    pub(crate) batch: Option<u32>,
    pub(crate) keep_days: u32,
    /// With `ONRAMP=yes`: `ONRAMP_GAP`.
    pub(crate) onramp_gap: Option<u32>,
    pub(crate) bucket: Option<Rclone>,
    pub(crate) backup: Option<Rclone>,
    pub(crate) review: ReviewOptions,
    pub(crate) changeset_feed: Option<String>,
    pub(crate) status: status::Report,
    pub(crate) history: Option<PathBuf>,
    pub(crate) from: Option<Time>,
    pub(crate) replay: replay::Options,
    pub(crate) changesets: Vec<u32>,
    pub(crate) dry_run: bool,
    pub(crate) take_over: TakeOver,
}

/// What the command takes from another working folder, on purpose.
#[derive(Clone, Copy, Default)]
pub(crate) struct TakeOver {
    pub database: bool,
    pub bucket: bool,
}

/// The working folder that make was given.
pub(crate) fn work_from_make() -> Option<PathBuf> {
    std::env::var_os("OSM_ADIFF_WORK").map(PathBuf::from)
}

impl Settings {
    /// Of a working folder, or of one of its backfill's ranges.
    pub fn of(work: &Path, inherit: Inherit) -> Result<Settings> {
        ensure!(
            work_from_make().is_some(),
            "only make can tell the settings of {}; use its targets, which `make help` lists",
            work.display()
        );
        // A stage that a restore has left closed is reported by the tool that opens it.
        let stage = Stage::unchecked(work);
        if let Some(live) = stage.live_folder() {
            return range::for_range(Settings::of(live, inherit)?, work);
        }
        let remembered = remembered(&stage, inherit)?;
        let mut values = Values::read(work, &remembered)?;
        let own_database = work.join("db.osmx");
        if values.text("DB").is_empty() {
            values.set("DB", own_database.display(), values.origin("DB"));
        } else if stage.is_originals_database(Path::new(values.text("DB")))? {
            values.set("DB", own_database.display(), Origin::Default);
        }
        let fetch_host = sources::bind_fetch_flags(&mut values, &remembered);
        sources::bind_import_flags(&mut values, &remembered, work)?;
        recall_area(&stage, &mut values)?;
        Ok(Settings { fetch_host, ..Settings::typed(work, values, inherit)? })
    }

    fn typed(work: &Path, values: Values, inherit: Inherit) -> Result<Settings> {
        values.parse::<Context>("CONTEXT")?;
        let flags = values.convert("UPLOAD_FLAGS", table::words)?.unwrap_or_default();
        let remote = |name| values.convert(name, |remote| Rclone::new(remote, flags.clone()));
        let margin_metres = values.number("AREA_MARGIN", 0)?.unwrap_or_default();
        let mut import = values.options("IMPORT_FLAGS", import::Options::from_args)?;
        import.packed |= !import.express && !import.node_metadata;
        let to = values.parse("TO")?;
        let replay = values.options("REPLAY_FLAGS", |args| {
            replay::Options::from_args(args, BACKFILL_EDITS_PER_FILE)
        })?;
        let changeset_feed = values.parse("CHANGESET_FEED")?;
        let database = PathBuf::from(values.text("DB"));
        let mode = if values.text("ADIFFS").is_empty() { Mode::Live } else { Mode::Following };
        let review = ReviewOptions {
            summaries: values.switch("SUMMARY")?,
            pages: values.switch("REVIEW")?,
            days: values.number("REVIEW_DAYS", 1)?.unwrap_or_default(),
            memory_days: values.number("MEMORY_DAYS", 1)?.unwrap_or_default(),
            filter: values.convert("REVIEW_FILTER", checked_filter)?.unwrap_or_default(),
            watches: values.parse("WATCHES")?,
            address: values.convert("SITE", values::public_url)?,
            title: values.parse("SITE_TITLE")?,
            map_site: values.convert("MAP_SITE", values::public_url)?.filter(|site| {
                site.trim_end_matches('/').replace("://www.", "://") != "https://openstreetmap.org"
            }),
            tiles: values.parse::<Tiles>("TILES")?.map(|tiles| {
                tiles.credited(
                    Some(values.text("TILES_CREDIT").to_owned())
                        .filter(|credit| !credit.is_empty()),
                )
            }),
            database: (mode == Mode::Live).then(|| database.clone()),
            follows_comments: changeset_feed.is_some(),
        };
        Ok(Settings {
            work: work.to_owned(),
            mode,
            inherit,
            database,
            base: values.parse("BASE")?,
            feed: values.parse("FEED")?,
            adiffs: values.parse("ADIFFS")?,
            hook: values.parse("HOOK")?,
            access: Access {
                mended: Some(work.join("mended")),
                ..values.options("FETCH_FLAGS", Access::from_args)?
            },
            fetch_host: None,
            area: values.convert("AREA", |text| Area::box_or_file(text, margin_metres))?,
            import,
            batch: values.number("BATCH", 1)?,
            // A changeset stays open for a day.
            keep_days: values.number("KEEP_DAYS", 2)?.unwrap_or_default(),
            onramp_gap: values
                .switch("ONRAMP")?
                .then_some(values.number("ONRAMP_GAP", 0)?)
                .flatten(),
            bucket: remote("BUCKET")?,
            backup: remote("BACKUP")?,
            status: status::Report {
                format: values.parse("FORMAT")?.unwrap_or_default(),
                output: values.parse("OUTPUT")?,
                max_lag_seconds: values.number("MAX_LAG", 1)?,
                follows_comments: review.is_on() && changeset_feed.is_some(),
            },
            review,
            changeset_feed,
            history: values.parse("HISTORY")?,
            from: values.parse("FROM")?,
            replay: replay::Options { to, whole_changesets: true, ..replay },
            changesets: values.convert("CHANGESETS", changeset_ids)?.unwrap_or_default(),
            dry_run: values.switch("DRY_RUN")?,
            take_over: values
                .convert("TAKE_OVER", |text| take_over(text, values.is_typed("TAKE_OVER")))?
                .unwrap_or_default(),
            values,
        })
    }

    pub fn stage(&self) -> Result<Stage> {
        Stage::of_work(&self.work)
    }

    pub(crate) fn zone(&self) -> Result<Option<Zone>> {
        self.area.as_ref().map(Area::zone).transpose()
    }

    /// `FEED`, or else the one that the database names.
    pub(crate) fn feed_location(&self) -> Result<String> {
        let named = || Database::open(&self.database)?.snapshot()?.feed_url();
        let location = self.feed.clone().map_or_else(named, |feed| Ok(Some(feed)))?;
        location.filter(|location| !location.is_empty()).context(
            "the snapshot names no feed; set FEED= to the URL or folder that holds state.txt",
        )
    }

    /// For following: where the adiffs are, and where the changeset feed is.
    pub(crate) fn followed_locations(&self) -> Result<(&str, &str)> {
        let adiffs = self.adiffs.as_deref().context("set ADIFFS=")?;
        let remedy = "ADIFFS needs CHANGESET_FEED=, which says where each changeset lies; set it";
        Ok((adiffs, self.changeset_feed.as_deref().context(remedy)?))
    }

    /// The remote that the folder uploads to when no `BUCKET` is typed.
    pub(crate) fn standing_bucket(&self) -> Result<Option<Rclone>> {
        let [remote, flags] = ["BUCKET", "UPLOAD_FLAGS"].map(|name| self.values.standing(name));
        (!remote.is_empty()).then(|| Rclone::new(remote, table::words(flags)?)).transpose()
    }

    pub(crate) fn open_feed(&self) -> Result<Feed> {
        Feed::new(&self.feed_location()?, &self.access)
    }

    /// Reads the files that the settings name.
    pub(crate) fn check_files(&self) -> Result<()> {
        self.area.as_ref().map(Area::region).transpose().context("AREA")?;
        self.review.watches.as_deref().map(watches::check).transpose().map(drop)
    }
}

/// Without an `AREA`, or once its remembered file is gone, the folder keeps to the zone that the
/// stage or a new database records.
fn recall_area(stage: &Stage, values: &mut Values) -> Result<()> {
    let mut recorded = stage.zone()?;
    let mut path = stage.zone_path();
    let database = PathBuf::from(values.text("DB"));
    if recorded.is_none()
        && stage.position().is_ok_and(|staged| staged.is_none())
        && database.is_file()
    {
        let text = Database::open(&database)?.snapshot()?.zone()?;
        recorded = text.map(|text| zone::parse(&text)).transpose()?;
        path = database;
    }
    let Some(zone) = recorded else { return Ok(()) };
    let area = values.text("AREA");
    let is_gone = values.origin("AREA") == Origin::Remembered
        && !Area::is_box(area)
        && !Path::new(area).exists();
    if is_gone || area.is_empty() && !values.is_typed("AREA") {
        values.set("AREA", path.display(), Origin::Remembered);
    }
    if values.origin("AREA_MARGIN") == Origin::Default {
        values.set("AREA_MARGIN", zone.margin_metres, Origin::Remembered);
    }
    Ok(())
}

fn take_over(text: &str, is_typed: bool) -> Result<TakeOver> {
    ensure!(is_typed, "a copy of config.mk would take over too; give it on the command line");
    let names = Vec::from_iter(text.split([' ', ',']).filter(|name| !name.is_empty()));
    ensure!(
        names.iter().all(|name| ["DB", "BUCKET"].contains(name)),
        "give DB, BUCKET or DB,BUCKET"
    );
    Ok(TakeOver { database: names.contains(&"DB"), bucket: names.contains(&"BUCKET") })
}

fn checked_filter(text: &str) -> Result<String> {
    text.parse::<Filter>().map_err(|error| anyhow!("{error}"))?.refuse_metadata()?;
    Ok(text.to_owned())
}

fn changeset_ids(text: &str) -> Result<Vec<u32>> {
    let words = text.split([' ', ',', '\n', '\t']).filter(|word| !word.is_empty());
    let ids: Option<_> = words.map(|word| word.parse().ok().filter(|id| *id > 0)).collect();
    ids.context("give changeset ids, such as '103 105'")
}
