//! Runs `HOOK` for each per-file adiff. The stage keeps a link to each until that has worked, so a
//! hook that fails holds up no upload.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};

use super::index::MENDING_SECONDS;
use crate::base::format::adiff::{Reader, for_each_action};
use crate::base::format::summary::{Context, Summary};
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::{AtPath, publish};
use crate::review::memory::{self, Memory};
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::{Settings, own_variables};
use crate::run::stage::Stage;

/// It holds the run's lock, so one that hangs is ended.
const LONGEST: &str = "10m";
/// For so long it waits for a `make review` that is fetching the same comments.
const COMMENTS_PATIENCE: Duration = Duration::from_secs(5);
/// So many failures in one run are the hook's, and not a file's.
const MAX_FAILURES: usize = 10;

/// The files go in order. One that is an hour old by the feed's time is still tried, but no longer
/// holds up the later ones.
pub fn hook(settings: &Settings) -> Result<()> {
    let (stage, command) = (settings.stage()?, settings.hook.as_deref().context("set HOOK=")?);
    let (waiting, mut failed) = (stage.hooked()?, Vec::new());
    if waiting.is_empty() {
        return Ok(());
    }
    check_hook(settings)?;
    // A run that leaves the comments to `make review` still owes the hook its tags.
    let standing = Some(settings.values.standing("CHANGESET_FEED")).filter(|feed| !feed.is_empty());
    let feed = settings.changeset_feed.as_deref().or(standing);
    let feed = feed.filter(|_| settings.review.is_on());
    if let Some(feed) = feed {
        super::review::fetch_comments(settings, feed, COMMENTS_PATIENCE);
    }
    let (now, batch) = (stage.position()?.map(|state| state.timestamp), stage.batch("hook")?);
    let tags = batch.scratch().join("changesets.osm");
    for (sequence, link) in waiting {
        write_tags(&stage, feed.and(Some(&link)), &tags)?;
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

/// What the review knows of the changesets in `adiff`, in a form that `--changesets` reads.
fn write_tags(stage: &Stage, adiff: Option<&impl AsRef<Path>>, path: &Path) -> Result<()> {
    let (mut ids, mut text) = (BTreeSet::new(), String::new());
    if let Some(adiff) = adiff {
        for_each_action(adiff.as_ref(), |action| {
            ids.extend(action.is_edit().then_some(action.new.element.author.changeset));
            Ok(())
        })?;
        let ledger = memory::open(stage)?;
        let memory = Memory::begin(&ledger)?;
        for id in ids {
            let Some(said) = memory.comment(id)? else { continue };
            let context = Some(Context { tags: Some(said.comment.tags), ..Context::default() });
            text += &(serde_json::to_string(&Summary {
                changeset: Some(id),
                context,
                ..Summary::default()
            })? + "\n");
        }
    }
    std::fs::write(path, if text.is_empty() { "<osm/>\n" } else { &text }).at(path)
}
