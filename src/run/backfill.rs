//! A backfill cuts a history into a snapshot and a feed, and runs the usual steps on them in a working
//! folder of its own, `WORK/backfill/<range>`. What that has merged is published through the live one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::bucket::{Bucket, Entry};
use super::merging::commit_changesets;
use super::settings::{Origin, REPLAY, Settings};
use super::stage::{Lock, Mode, Stage, Transition};
use crate::base::format::id_list::read_ids;
use crate::base::format::state::{State, sequence_path};
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::base::sys::{AtPath, publish};
use crate::history::replay::{self, BASE_SEQUENCE};

/// In the working folder. It holds a folder for each range.
pub(super) const FOLDER: &str = "backfill";
const DONE: &str = "done";
/// All that a range needs only until it is done.
const SCRATCH: [&str; 6] = [
    REPLAY,
    "db.osmx",
    "db.osmx-lock",
    "bucket-data",
    "stage-data/changesets",
    "stage-data/split-adiffs",
];

/// Refuses a range that cannot be named, or whose adiffs would replace fuller ones. It changes nothing.
pub fn check(settings: &Settings) -> Result<()> {
    range_name(settings)?;
    let stage = settings.stage()?;
    let Some(area) = settings.area.as_ref().filter(|_| stage.has_begun()) else { return Ok(()) };
    let range = area.zone()?;
    ensure!(
        stage.zone()?.is_some_and(|live| range.includes(&live)),
        "{}: publishes more than this AREA, whose clipped adiffs would replace fuller ones; leave AREA out, or give a new WORK= folder",
        settings.work.display()
    );
    Ok(())
}

/// Prints the range's folder.
pub fn begin(settings: &Settings) -> Result<()> {
    let folder = settings.work.join(FOLDER).join(range_name(settings)?);
    let stage = Stage::of_work(&folder)?;
    if stage.mode()? != Mode::Backfill {
        let _running = stage.lock(Lock::Run)?;
        // An earlier release synced nothing in here, so its unfinished range begins anew.
        if stage.mode()? != Mode::Backfill {
            SCRATCH
                .iter()
                .map(|name| folder.join(name))
                .chain(stage.contents()?)
                .try_for_each(|path| publish::remove(&path))?;
            stage.mark_as_backfill()?;
        }
    }
    print([folder.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

/// The size and both ends tell two histories of one name apart, without reading all of the planet's.
/// Another area is another range too.
fn range_name(settings: &Settings) -> Result<String> {
    const END_BYTES: u64 = 8 << 20;
    // One that is remembered is where a run began.
    let has_start = settings.from.is_some() && settings.values.origin("FROM") != Origin::Remembered;
    let history = settings.history.as_ref().filter(|_| has_start);
    let history = history.context("set HISTORY= to a full-history file and FROM= to a date")?;
    ensure!(history.is_file(), "{}: is no readable file; check HISTORY=", history.display());
    let read_ends = || {
        let mut file = File::open(history)?;
        let size = file.metadata()?.len();
        let mut bytes = format!("{size}\n").into_bytes();
        for start in [0, size.saturating_sub(END_BYTES)] {
            file.seek(SeekFrom::Start(start))?;
            (&mut file).take(END_BYTES).read_to_end(&mut bytes)?;
        }
        std::io::Result::Ok(bytes)
    };
    let mut identity = read_ends().at(history)?;
    let text = |name| settings.values.text(name);
    let file = settings.area.as_ref().and_then(|area| area.file());
    if let Some(area) = &settings.area {
        let option = if file.is_some() { "--area" } else { "--bbox" };
        identity
            .extend(format!("{option}={} --margin {}", text("AREA"), area.margin_metres).bytes());
    }
    identity.push(b'\n');
    if let Some(file) = file.filter(|file| **file != settings.database) {
        identity.extend(std::fs::read(file).at(file)?);
    }
    let digest = ring::digest::digest(&ring::digest::SHA256, &identity);
    let digest: String = digest.as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let name = history.file_name().unwrap_or_default().display();
    let to = Some(text("TO")).filter(|to| !to.is_empty());
    let range =
        format!("{name}_{digest}_{}_{}_{}", text("FROM"), to.unwrap_or("end"), text("CONTEXT"));
    Ok(range
        .bytes()
        .map(
            |byte| {
                if byte.is_ascii_alphanumeric() || b"._".contains(&byte) {
                    byte.into()
                } else {
                    '-'
                }
            },
        )
        .collect())
}

/// Cuts the history, unless that is done.
pub(super) fn replay(range: &Settings) -> Result<()> {
    match (&range.history, range.from, range.work.join(REPLAY)) {
        (Some(history), Some(from), folder) if !folder.exists() => {
            replay::run(history, &folder, from, &range.replay)
        }
        _ => Ok(()),
    }
}

/// The changesets that lie wholly in one of the range's files.
pub(super) fn whole_in(range: &Settings, sequence: u64) -> Result<Vec<u32>> {
    read_ids(
        &range.work.join(REPLAY).join("replication").join(sequence_path(sequence, ".whole.txt")),
    )
}

/// The working folder that `range` backfills for.
pub fn live_folder(range: &Path) -> Result<PathBuf> {
    let live = Stage::of_work(range)?.live_folder().map(Path::to_owned);
    live.with_context(|| {
        format!("{}: is no backfill's folder; use `make backfill`", range.display())
    })
}

/// `settings` are the live folder's. Until the range is `finished`, what it has staged may grow.
pub fn hand_over(range: &Path, settings: &Settings, finished: bool) -> Result<()> {
    let source = Stage::of_work(range)?;
    let live = settings.stage()?;
    let review = settings.review.is_on();
    let bucket = Bucket::beside(&live);
    let mut batch = live.batch("hand-over")?;
    let open = BTreeSet::from_iter(read_ids(&range.join("replay/open.txt"))?);
    if finished {
        ensure_whole(&source, &range.join("replay"))?;
    }
    let growing = BTreeSet::from_iter(if finished { Vec::new() } else { source.changesets()? });
    let mut withdrawn = live.withdrawn()?;
    let mut seen = live.seen();
    let merged = Bucket::beside(&source).changesets()?;
    let before = withdrawn.size();
    for (_, path) in merged.iter().filter(|(id, _)| withdrawn.contains(*id)).collect::<Vec<_>>() {
        withdrawn.learn(path)?;
    }
    let known = withdrawn.size();
    if known > before {
        live.record_withdrawal(&withdrawn)?;
    }
    let mut ready = Vec::new();
    let mut unsure = BTreeSet::new();
    for (changeset, path) in merged {
        let is_open = open.contains(&changeset);
        let destination = bucket.path(&Entry::Changeset(changeset));
        if growing.contains(&changeset) || is_open && !finished {
            continue;
        }
        // It may go on past the history's end, so whatever the live pipeline has of it is better.
        let is_outdone = is_open
            && (seen.contains(changeset)?
                || !live.parts(changeset)?.is_empty()
                || destination.exists());
        if is_outdone || withdrawn.contains(changeset) {
            publish::remove(&path)?;
            continue;
        }
        withdrawn.hide_in_draft(&path)?;
        batch.add(path, destination);
        ready.push(changeset);
        unsure.extend(is_open.then_some(changeset));
    }
    let mappers = range.join("replay/mappers.txt");
    if review && mappers.exists() {
        batch.add(mappers, live.review().mapper_list(range.file_name().unwrap_or_default()));
    }
    batch.sync_in_bulk()?;
    let mut lock = live.merge_lock()?;
    if review {
        lock.apply(Transition::ReviewBegun);
    }
    // A withdrawal may have come in between.
    if live.withdrawn()?.size() != known {
        lock.apply(Transition::Withdrawn);
    }
    lock.save()?;
    commit_changesets(&live, &lock, &bucket, &mut batch, &ready, &unsure)?;
    if finished {
        note!(
            "{} changesets begin in the range; {} of them may have been open at the history's end, and replace no file",
            read_ids(&range.join("replay/changesets.txt"))?.len(),
            open.len()
        );
        publish::write(&range.join(DONE), b"")?;
        SCRATCH.iter().try_for_each(|name| publish::remove(&range.join(name)))?;
        publish::remove(&source.round())?;
    }
    Ok(())
}

fn ensure_whole(source: &Stage, replay: &Path) -> Result<()> {
    let last = State::read(&replay.join("replication/state.txt"))?.map(|state| state.sequence);
    let progress = source.progress()?;
    ensure!(
        progress.merged.max(Some(BASE_SEQUENCE)) >= last,
        "{}: has not merged all its files, so the range is not done; mend the cause above, or remove that folder and run again",
        source.work().display()
    );
    Ok(())
}
