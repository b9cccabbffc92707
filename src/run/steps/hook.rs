//! Runs `HOOK` for each per-file adiff. The stage keeps a link to each until that has worked, so a
//! hook that fails holds up no upload.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, bail, ensure};

use super::index::MENDING_SECONDS;
use crate::base::format::adiff::Reader;
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::{AtPath, publish};
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::{Settings, own_variables};

/// It holds the run's lock, so one that hangs is ended.
const LONGEST: &str = "10m";
/// So many failures in one run are the hook's, and not a file's.
const MAX_FAILURES: usize = 10;

/// The files go in order. One that is an hour old by the feed's time is still tried, but no longer
/// holds up the later ones.
///
/// `tags_of` gives the text of `CHANGESET_TAGS` for an adiff.
pub fn hook(settings: &Settings, tags_of: &mut dyn FnMut(&Path) -> Result<String>) -> Result<()> {
    let stage = settings.stage()?;
    let command = settings.hook.as_deref().context("set HOOK=")?;
    let waiting = stage.hooked()?;
    let mut failed = Vec::new();
    if waiting.is_empty() {
        return Ok(());
    }
    check_hook(settings)?;
    let now = stage.position()?.map(|state| state.timestamp);
    let batch = stage.batch("hook")?;
    let tags = batch.scratch().join("changesets.osm");
    for (sequence, link) in waiting {
        std::fs::write(&tags, tags_of(&link)?).at(&tags)?;
        let published = Bucket::beside(&stage).path(&Entry::Adiff(sequence));
        let mut timeout = Command::new("timeout");
        // Or a `make` in the hook would take them for its own.
        own_variables().for_each(|name| _ = timeout.env_remove(name));
        let status = timeout
            .args([
                "--foreground",
                "--kill-after=5",
                LONGEST,
                "bash",
                "-c",
                &script(command),
                "HOOK",
                &sequence.to_string(),
            ])
            .arg(if published.exists() && settings.bucket.is_none() { &published } else { &link })
            .env("CHANGESET_TAGS", &tags)
            .current_dir(&settings.work)
            .stdin(Stdio::null())
            .status();
        let status = status.context("timeout cannot be started; install coreutils")?;
        if status.success() {
            publish::remove(&link)?;
            continue;
        }
        note!("HOOK failed for sequence {sequence}, with {status}");
        failed.push(sequence);
        let mut reader = Reader::new(Input::open(&link)?);
        reader.first_instruction()?;
        let is_overdue =
            reader.meta().osm_base.is_some_and(|time| Some(time.plus(MENDING_SECONDS)) <= now);
        if !is_overdue || failed.len() == MAX_FAILURES {
            break;
        }
    }
    ensure!(
        failed.is_empty(),
        "the next run tries HOOK again from sequence {}; mend it, or turn it off with HOOK=",
        failed[0]
    );
    Ok(())
}

fn script(command: &str) -> String {
    format!("{command} \"$@\"")
}

/// Refuses a hook that cannot run. Bash's own message would repeat its tokens.
pub fn check_hook(settings: &Settings) -> Result<()> {
    let Some(command) = &settings.hook else { return Ok(()) };
    let parsed = Command::new("bash").args(["-n", "-c", &script(command)]).output();
    ensure!(
        parsed.context("bash cannot be started; install it")?.status.success(),
        "HOOK is no command for bash; close its quotes, and put brackets and other signs in quotes"
    );
    // Only a program that is given by a plain path can be looked for.
    let is_path =
        |word: &String| word.contains('/') && !word.contains(|sign| "=$~(;<>|&*`".contains(sign));
    let program = shlex::split(command).into_iter().flatten().next().filter(is_path);
    let missing = program.filter(|program| !settings.work.join(program).exists());
    missing.map_or(Ok(()), |program| bail!("HOOK: {program} is not there; check the path"))
}
