//! The one way in for make's targets. A command is refused, and then has changed nothing, or it is
//! admitted. Only then does the folder claim its database and remote, remember the command's
//! settings, and run the target's script, which ends with all its children if make is stopped.

mod admit;
mod target;

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use self::admit::Admission;
use self::target::Target;
use super::bucket::{Bucket, UsedRemote};
use super::init::{self, MakeFiles};
use super::settings::{FOR_SCRIPTS, Inherit, Reach, Settings, work_from_make};
use super::stage::Stage;
use super::{owner, steps};
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::base::sys::{AtPath, args, family, parallel, publish};

/// Returns the script's exit code. Without an argument, the script's name is the target.
pub fn run(files: MakeFiles, script: &Path, arguments: &[PathBuf], inherit: Inherit) -> Result<u8> {
    let name = arguments.first().map_or(script, PathBuf::as_path).file_stem().unwrap_or_default();
    let home = publish::parent(publish::parent(script));
    if init::refresh(files, home)? {
        // Make has passed on its command line's variables in MAKEFLAGS.
        let error = Command::new("make").arg("-f").arg(home.join("Makefile")).arg(name).exec();
        return Err(error).context("make cannot be started again");
    }
    let work = work_from_make().context("--run is for make; use its targets")?;
    let work = std::path::absolute(&work).at(&work)?;
    let settings = Settings::of(&work, inherit)?;
    let target = args::parse::<Target>("TARGET", name)?;
    admit::check_command(&settings, target)?;
    if target == Target::Config {
        return print(format!("WORK = {}\n{}", work.display(), settings.values.listing()))
            .map(|()| 0);
    }
    let start = |target: Target| start(&settings, script, target);
    if target.only_looks() {
        return start(target);
    }

    let stage = Stage::unchecked(&work);
    let has_begun = stage.has_begun();
    let is_pipeline = target.runs_pipeline()
        || target.fills_folder() && !has_begun && !settings.database.exists();
    let reach = Reach { target: &target.name(), is_pipeline };
    let changes = settings.changes(reach)?;
    let admission = Admission { settings: &settings, target, changes, has_begun };
    let is_news = !admission.changes.is_empty();
    let remote = admission.check().map_err(|error| {
        if is_news {
            anyhow!("{error:#}; nothing was changed, and no setting is remembered")
        } else {
            error
        }
    })?;
    if target.needs_stage() {
        publish::create_folder(&stage.tmp())?;
    }
    stage.hide_settings();
    // An upload must work on a full disk.
    let warn = |done: Result<()>| done.unwrap_or_else(|error| note!("warning: {error:#}"));
    warn(claim(&admission, &stage, remote));
    let remember = || warn(settings.remember(reach).context("the settings are not remembered"));

    if !target.runs_pipeline() {
        // These can be refused at any step, so only their success admits their settings.
        let code = start(target)?;
        if code == 0 && (stage.folder().exists() || work.join("config.mk").exists()) {
            remember();
        }
        return Ok(code);
    }
    // Until a new database is there, the next run needs the settings that fit the old one.
    if has_begun && is_news && admission.is_import_due() {
        let code = start(Target::Import)?;
        if code != 0 {
            note!("no setting is remembered; give them all again");
            return Ok(code);
        }
        ensure!(
            !admission.is_import_due(),
            "the import must wait for that, so no setting is remembered; run this again"
        );
    }
    remember();
    start(target)
}

/// `make config`, for scripts that do not say where they are.
pub fn config_in_stale_folder(files: MakeFiles, inherit: Inherit) -> Result<u8> {
    let script = Path::new("./scripts/settings.txt");
    ensure!(script.exists(), "run adiff-init on the working folder, and then `make config`");
    run(files, script, &["config".into()], inherit)
}

fn claim(admission: &Admission, stage: &Stage, remote: Option<UsedRemote>) -> Result<()> {
    let settings = admission.settings;
    if !stage.folder().exists() {
        return Ok(());
    }
    if admission.uses_database() {
        owner::claim_database(&settings.work, &settings.database)?;
    }
    // A folder that has published into its own bucket gets a remote: that is a change too.
    let is_first = admission.has_begun && !stage.progress()?.uploads;
    if is_first
        && settings.bucket.is_some()
        && !stage.is_of_earlier_release()
        && admission.uses_bucket()
    {
        Bucket::beside(stage).change_remote(&stage.merge_lock()?)?;
    }
    remote.map_or(Ok(()), |remote| owner::claim_remote(stage, &remote))
}

/// The scripts get what they need to put the tools in order. The helpers read all else themselves.
fn start(settings: &Settings, script: &Path, target: Target) -> Result<u8> {
    let switch = |is_on: bool| if is_on { "yes" } else { "" }.to_owned();
    let derived = [
        ("WORK", settings.work.display().to_string()),
        ("MAP_SITE", settings.review.map_site.clone().unwrap_or_default()),
        ("HAS_AREA", switch(settings.area.is_some())),
        ("FOLDER_MODE", settings.mode.name().to_owned()),
        ("HAS_HOOK", switch(settings.hook.is_some())),
        ("IMPORT_IS_DUE", switch(target.imports() && steps::is_import_due(settings))),
        ("HAS_BUCKET", switch(settings.bucket.is_some())),
        ("HAS_REVIEW", switch(settings.review.is_on())),
        ("HAS_ONRAMP", switch(settings.onramp_gap.is_some())),
        ("CORES", parallel::workers().to_string()),
    ];
    let mut command = Command::new("bash");
    command.arg("--").arg(script).arg(target.name());
    command.envs(FOR_SCRIPTS.map(|name| (name, settings.values.text(name)))).envs(derived);
    family::supervise(&mut command, env::var_os("MAKELEVEL").is_some())
}
