//! Drops the parts that no merge will need again.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::index::MENDING_SECONDS;
use crate::base::format::adiff::Reader;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::base::sys::publish;
use crate::run::bucket::{Bucket, Entry};
use crate::run::merging::{give_up_if_damaged, scan};
use crate::run::settings::Settings;
use crate::run::stage::Stage;

const DAY_SECONDS: i64 = 86_400;
const MAX_EMPTY_BYTES: u64 = 512;

/// What a staged changeset has waited long enough for.
#[derive(PartialEq)]
enum Due {
    /// It is merged, and can get no further part.
    Drop,
    /// It is still unmerged, perhaps because a part is damaged.
    DamageCheck,
}

/// Drops the parts of merged changesets that have had none for `keep_days` by the feed's clock.
/// With `hourly`, it drops only the downloads unless a scan of the whole stage is due. While a round
/// `is_under_way`, they stay, and so do the changesets to which they will add.
pub fn gc(settings: &Settings, hourly: bool, is_under_way: bool) -> Result<()> {
    let stage = settings.stage()?;
    let keep_days = settings.keep_days;
    if !is_under_way {
        publish::remove(&stage.round())?;
    }
    Bucket::beside(&stage).expire_sent()?;
    let progress = stage.progress()?;
    if progress.staged.is_none() || hourly && !stage.is_scan_due()? {
        return Ok(());
    }
    let clock = stage.clock()?;
    // What the index has yet to list stays.
    let older_than = |seconds| clock.last_older_than(seconds).min(progress.merged);
    let overdue = older_than(MENDING_SECONDS);
    let old = older_than(i64::from(keep_days) * DAY_SECONDS);
    let check = |changeset| {
        let parts = stage.parts(changeset)?;
        let (due, limit) = if stage.is_merged(changeset, &parts)? {
            (Due::Drop, old)
        } else {
            (Due::DamageCheck, overdue)
        };
        let is_due = limit.is_some_and(|limit| parts.iter().all(|part| part.sequence <= limit));
        anyhow::Ok(is_due.then_some(due))
    };
    let mut staged = if old.or(overdue).is_some() { stage.changesets()? } else { Vec::new() };
    let to_come = stage.announced_after(progress.merged)?;
    staged.retain(|changeset| !to_come.contains(changeset));
    let mut to_drop = Vec::new();
    for (changeset, due) in scan(&staged, |id| Ok(check(id)?.map(|due| (id, due))))? {
        match due {
            Due::DamageCheck => _ = give_up_if_damaged(&stage, changeset)?,
            Due::Drop => to_drop.push(changeset),
        }
    }
    if let Some(old) = old {
        stage.drop_parts(&to_drop, |changeset| Ok(check(changeset)? == Some(Due::Drop)))?;
        if !progress.uploads {
            let first = clock.first_sequence().unwrap_or(old);
            share_empty_files(
                &stage,
                (first..old).flat_map(|at| [Entry::Adiff(at), Entry::Index(at)]),
            )?;
        }
        stage.trim_clock(old)?;
    }
    // `make gc` alone does not merge, so it does not stand for the hourly scan.
    if hourly {
        return stage.note_scan();
    }
    // It also looks at all that the clock has dropped, since a copy of the folder may have parted the links.
    let bucket = Bucket::beside(&stage);
    let first = stage.clock()?.first_sequence();
    let is_parted = |entry: &Entry| {
        matches!(entry, Entry::Adiff(sequence) | Entry::Index(sequence) if Some(*sequence) < first)
            && bucket.path(entry).metadata().is_ok_and(|file| file.nlink() == 1)
    };
    let parted = if progress.uploads { Vec::new() } else { bucket.entries()? };
    share_empty_files(&stage, parted.into_iter().filter(is_parted))
}

/// Most of a town's change files are empty, and each would take a block and an inode for good. So
/// the old ones become links to one file, which gives no time.
fn share_empty_files(stage: &Stage, entries: impl Iterator<Item = Entry>) -> Result<()> {
    let bucket = Bucket::beside(stage);
    let mut batch = stage.batch("share")?;
    let mut originals = BTreeMap::<Vec<u8>, PathBuf>::new();
    for entry in entries {
        let path = bucket.path(&entry);
        let Some(text) = empty_text(&entry, &path) else { continue };
        let draft = batch.draft(path);
        // A file system allows only so many links to one file.
        if originals.get(&text).is_none_or(|original| fs::hard_link(original, &draft).is_err()) {
            Output::create(&draft, entry.is_adiff())?.finish(&text)?;
            originals.insert(text, draft);
        }
    }
    stage.commit(&mut batch, None)
}

/// What can stand for a published file, if that lists nothing.
fn empty_text(entry: &Entry, path: &Path) -> Option<Vec<u8>> {
    let size = path.metadata().ok()?.len();
    if !entry.is_adiff() || size > MAX_EMPTY_BYTES {
        return (size == 0).then(Vec::new);
    }
    let mut reader = Reader::new(Input::open(path).ok()?);
    reader.next_action().ok()?.is_none().then(|| reader.meta().timeless_document())
}
