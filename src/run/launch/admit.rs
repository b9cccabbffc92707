//! All that can refuse a command, before anything has changed.
//!
//! Only what the command line changes is tried against a server, so a steady minute asks none twice.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::target::Target;
use crate::feed::{Access, Feed, Outage, Patience, Published, is_web};
use crate::run::bucket::{Bucket, Failure, Place, Rclone, Survey, UsedRemote};
use crate::run::settings::{Origin, Settings};
use crate::run::stage::{Mode, Remembered, Stage};
use crate::run::{backfill, backup, owner, steps};

/// What the scripts call beside our tools, and where it comes from.
const PROGRAMS: [(&str, &str); 4] =
    [("make", "GNU make"), ("flock", "util-linux"), ("rm", "coreutils"), ("xargs", "findutils")];
/// The settings that must fit the database and the feed.
const OF_THE_MAP: [&str; 7] =
    ["DB", "FEED", "FETCH_FLAGS", "AREA", "AREA_MARGIN", "ADIFFS", "FROM"];

/// Checks the command line by itself.
pub fn check_command(settings: &Settings, target: Target) -> Result<()> {
    settings.check_names()?;
    if settings.dry_run
        && settings.values.origin("DRY_RUN") != Origin::ConfigFile
        && !matches!(target, Target::Withdraw | Target::Config | Target::Status)
    {
        let name = target.name();
        bail!("make {name} has no dry run, so nothing was done; leave DRY_RUN out to run it");
    }
    if target.reads_area_and_watches() {
        settings.check_files()?;
    }
    let uploads = target.uploads() && settings.bucket.is_some();
    let path = env::var_os("PATH").unwrap_or_default();
    for (program, source) in
        PROGRAMS.into_iter().chain(uploads.then_some(("rclone", "it from rclone.org")))
    {
        ensure!(
            env::split_paths(&path).any(|folder| folder.join(program).is_file()),
            "{program} is not on PATH; install {source}, or add its folder to PATH"
        );
    }
    Ok(())
}

/// A command, to be held against its working folder.
pub struct Admission<'a> {
    pub settings: &'a Settings,
    pub target: Target,
    /// The settings that the folder would then remember.
    pub changes: Remembered,
    /// There is a pipeline that a wrong setting would stop.
    pub has_begun: bool,
}

impl Admission<'_> {
    /// Returns the record of a remote that the folder has yet to claim.
    pub fn check(&self) -> Result<Option<UsedRemote>> {
        let settings = self.settings;
        let target = self.target;
        if self.uses_database() && !settings.take_over.database {
            owner::check_database(&settings.work, &settings.database)?;
        }
        if target == Target::Backfill {
            backfill::check(settings)?;
        }
        if target == Target::Review {
            ensure!(settings.review.is_on(), "set SUMMARY=yes or REVIEW=yes");
        }
        self.check_upload_flags()?;
        self.check_backup()?;
        if target.runs_pipeline() {
            if self.changes(&["HOOK"]) {
                steps::check_hook(settings)?;
            }
            match settings.mode {
                Mode::Following => self.check_adiffs()?,
                Mode::Live | Mode::Backfill => self.check_database()?,
            }
            self.check_changeset_feed()?;
        }
        let bucket = settings.bucket.as_ref().filter(|_| self.uses_bucket());
        bucket.map_or(Ok(None), |rclone| self.check_bucket(rclone))
    }

    pub fn uses_bucket(&self) -> bool {
        self.target.uploads() || self.changes(&["BUCKET"]) || self.settings.take_over.bucket
    }

    pub fn uses_database(&self) -> bool {
        match self.target {
            // It looks after itself, since it may spare the database.
            Target::Restore => self.settings.take_over.database,
            _ if self.settings.mode == Mode::Following => false,
            target => target.changes_database() || self.changes(&["DB"]),
        }
    }

    pub fn is_import_due(&self) -> bool {
        self.target.imports()
            && self.settings.mode != Mode::Following
            && steps::is_import_due(self.settings)
    }

    fn changes(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.changes.contains_key(*name))
    }

    /// A folder that has a source gives it up only for one that answers. One that has none takes any
    /// that is not plainly wrong, so that its next command has all that this one was given.
    fn tolerate_outage(&self, has_source: bool, checked: Result<()>) -> Result<()> {
        checked
            .or_else(|error| if error.is::<Outage>() && !has_source { Ok(()) } else { Err(error) })
    }

    fn check_database(&self) -> Result<()> {
        let settings = self.settings;
        let values = &self.settings.values;
        let is_new = self.changes(&OF_THE_MAP);
        let standing = Some(values.standing("DB")).filter(|path| !path.is_empty());
        let standing = standing.map_or(settings.work.join("db.osmx"), Into::into);
        ensure!(
            settings.database.exists()
                || !standing.exists()
                || !self.changes(&["DB"])
                || self.target.imports() && values.is_typed("BASE"),
            "{}: no such database, and the folder has {}; correct DB=, or give BASE= too to import another",
            settings.database.display(),
            standing.display()
        );
        self.check_first_area()?;
        let reads_feed = self.target.reads_feed() || self.has_begun;
        let checked = if self.is_import_due() {
            steps::check_import(settings)?;
            let has_feed = is_new && reads_feed && settings.feed.is_some();
            if has_feed { steps::check_feed(settings) } else { Ok(()) }
        } else if !self.changes.is_empty()
            && self.target.reads_feed()
            && !settings.database.exists()
        {
            bail!(
                "{}: no database yet; give these settings and BASE= to `make run`",
                settings.database.display()
            )
        } else if !is_new || !settings.database.exists() {
            Ok(())
        } else if reads_feed {
            steps::check_fit(settings)
        } else {
            steps::check_area(settings)
        };
        self.tolerate_outage(self.has_begun, checked)
    }

    /// An area trims the database for good, and clips what the folder has published of open changesets.
    fn check_first_area(&self) -> Result<()> {
        let settings = self.settings;
        let is_new =
            settings.values.origin("AREA") == Origin::ConfigFile || self.changes(&["AREA"]);
        if settings.area.is_none() || !is_new || settings.take_over.bucket {
            return Ok(());
        }
        let stage = settings.stage()?;
        ensure!(
            stage.zone_text()?.is_some() || stage.position()?.is_none(),
            "{}: publishes whole adiffs, which an AREA would clip for good; give the area a new WORK= folder, or narrow this one on purpose with TAKE_OVER=BUCKET",
            settings.work.display()
        );
        Ok(())
    }

    fn check_adiffs(&self) -> Result<()> {
        if self.target == Target::Run || !self.changes.is_empty() {
            check_following(self.settings)?;
        }
        let source = self.changes.get("ADIFFS").and(self.settings.adiffs.as_deref());
        let Some(folder) = source.filter(|source| !is_web(source)) else { return Ok(()) };
        ensure!(
            Path::new(folder.trim_start_matches("file://")).is_dir(),
            "ADIFFS={folder}: is no folder; give the URL or folder that holds changesets/"
        );
        Ok(())
    }

    /// It is best effort, so a folder that has its own adiffs may begin without it.
    fn check_changeset_feed(&self) -> Result<()> {
        let settings = self.settings;
        let has_source = self.has_begun && !settings.values.standing("CHANGESET_FEED").is_empty();
        let location = self.changes.get("CHANGESET_FEED").and(settings.changeset_feed.as_deref());
        let Some(location) = location.filter(|_| has_source || settings.mode == Mode::Following)
        else {
            return Ok(());
        };
        let patience = Patience { retries: 0, ..settings.access.patience };
        let feed = Feed::of_changesets(location, &Access { patience, ..Access::default() })?;
        self.tolerate_outage(has_source, feed.newest().map(drop))
    }

    fn check_upload_flags(&self) -> Result<()> {
        let settings = self.settings;
        let values = &self.settings.values;
        let is_new = values.text("UPLOAD_FLAGS") != values.standing("UPLOAD_FLAGS");
        // A withdrawal cannot be taken back, so one that is meant as a dry run must not begin.
        let is_due = is_new || self.target == Target::Withdraw;
        let backup = settings.backup.as_ref().filter(|backup| !Rclone::is_local(&backup.remote));
        settings.bucket.as_ref().or(backup).filter(|_| is_due).map_or(Ok(()), Rclone::check_flags)
    }

    fn check_backup(&self) -> Result<()> {
        let settings = self.settings;
        let Some(backup) = &settings.backup else { return Ok(()) };
        let uses_it = matches!(self.target, Target::Backup | Target::Restore);
        if uses_it && !Path::new(&backup.remote).exists() {
            known_place("BACKUP", backup)?;
        }
        if self.target == Target::Restore && Rclone::is_local(&backup.remote) {
            backup::label_of(backup.remote.as_ref(), &settings.work)?;
        }
        if self.target != Target::Backup && !self.changes(&["BUCKET"]) {
            return Ok(());
        }
        let standing = settings.standing_bucket()?.filter(|_| self.target == Target::Backup);
        settings
            .bucket
            .iter()
            .chain(&standing)
            .try_for_each(|bucket| backup::keep_apart(backup, bucket))
    }

    fn check_bucket(&self, rclone: &Rclone) -> Result<Option<UsedRemote>> {
        let settings = self.settings;
        let stage = Stage::unchecked(&self.settings.work);
        // A restore brings the records, and its next run is checked against those.
        if self.target == Target::Restore || settings.dry_run && self.target == Target::Withdraw {
            return Ok(None);
        }
        if owner::check_record(settings, rclone)? {
            return Ok(None);
        }
        if let Some(own) =
            Bucket::beside(&stage).own_folder_around(&known_place("BUCKET", rclone)?)?
        {
            bail!(
                "{}: lies in {}, from where files are moved to BUCKET; give another place, or leave BUCKET out to keep them there",
                rclone.remote,
                own.display()
            );
        }
        let adopted =
            owner::is_unrecorded(settings, rclone)?.then(|| UsedRemote::unclaimed(rclone.clone()));
        // It cleans any remote that it is given, and its upload looks after itself.
        if self.target == Target::Withdraw && !settings.take_over.bucket {
            return Ok(adopted);
        }
        let survey = Survey::of(rclone)?;
        if survey.sequence != Err(Failure::Other) {
            return owner::check_remote(settings, &survey).map(Some);
        }
        // Otherwise the files wait, and the upload asks again.
        let gives_one_up =
            self.changes(&["BUCKET"]) && stage.remotes()?.iter().any(|used| used.is_latest);
        ensure!(
            !gives_one_up && !settings.take_over.bucket,
            "{}: cannot be reached; check BUCKET=, or run again",
            rclone.remote
        );
        Ok(adopted)
    }
}

/// Refuses settings with which no round of following could begin.
fn check_following(settings: &Settings) -> Result<()> {
    let (source, _) = settings.followed_locations()?;
    ensure!(
        settings.stage()?.position()?.is_none(),
        "{}: makes its own adiffs from a database; give ADIFFS a new WORK= folder, or turn it off with ADIFFS=",
        settings.work.display()
    );
    ensure!(
        settings.area.is_some() || !is_web(source),
        "ADIFFS without AREA would download every changeset; set AREA="
    );
    Published::new(source, &settings.access).map(drop)
}

fn known_place(name: &str, rclone: &Rclone) -> Result<Place> {
    Place::of(rclone)?.with_context(|| {
        format!(
            "{name}={0}: rclone knows no such remote; see `rclone listremotes`, or for a folder write ./{0}",
            rclone.remote
        )
    })
}
