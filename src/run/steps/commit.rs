//! Commits a change file. Its adiffs are taken from the round's folder: the parts into the stage, and
//! the others into the bucket. The rules on what may be published are applied here.
//!
//! The database commits last: until then it is the "before" picture, from which a killed run
//! makes the same adiffs again.

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::onramp;
use crate::base::format::adiff::{Item, Meta, Partial, Reader, Writer};
use crate::base::format::state::State;
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::base::sys::publish::{self, Batch};
use crate::changes::clip::clip;
use crate::database::apply::{self, Accept};
use crate::run::backfill;
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::Settings;
use crate::run::stage::{Mode, Stage, Transition, Withdrawn, numbered_entries, seal};

struct Staged {
    state: State,
    changesets: Vec<u32>,
    /// The draft of its per-file adiff.
    adiff: Option<PathBuf>,
    is_anonymous: Option<bool>,
}

/// `list` names the file, whose edits are in `change`. The database's transaction is prepared while
/// the stage waits for the disk.
pub fn commit(settings: &Settings, list: &Path, change: &Path) -> Result<()> {
    let [state] = State::read_run(list)?[..] else {
        bail!("{}: give one line, SEQUENCE TIMESTAMP", Input::name_of(list))
    };
    std::thread::scope(|scope| {
        let staging = scope.spawn(|| take_adiffs(settings, state));
        let staged = || staging.join().unwrap_or_else(|panic| resume_unwind(panic));
        apply::run_after(&settings.database, change, state, Accept::NextAtAnyTime, staged)
    })
}

/// From here on the file is merged, and never done again.
fn take_adiffs(settings: &Settings, state: State) -> Result<()> {
    let stage = settings.stage()?;
    let round = stage.round();
    let adiff = (settings.mode == Mode::Live).then(|| round.join("file.adiff"));
    let versions = settings.onramp_gap.map(|_| round.join("onramp.adiff"));
    let drafts = numbered_entries(&round.join("parts"), ".adiff")?;
    let mut drafts =
        Vec::from_iter(drafts.into_iter().map(|(id, entry)| (id as u32, entry.path())));
    let is_anonymous = match &adiff {
        Some(adiff) if drafts.is_empty() => {
            Reader::new(Input::open(adiff)?).next_action()?.map(|_| true)
        }
        _ => Some(false),
    };
    let withdrawn = learn_withdrawn(&stage, &mut drafts, versions.as_deref())?;
    let zone = stage.zone()?;
    for draft in adiff.iter().chain(&versions) {
        if let Some(zone) = &zone {
            let clipped = draft.with_extension("clipped");
            clip(draft, &zone.area, Output::create(&clipped, true)?)?;
            std::fs::rename(&clipped, draft).at(draft)?;
        }
        withdrawn.hide_in_draft(draft)?;
    }
    let whole = if settings.mode == Mode::Backfill && zone.is_none() {
        backfill::whole_in(settings, state.sequence)?
    } else {
        Vec::new()
    };
    let changesets = add_parts(&stage, drafts, state.sequence, &withdrawn, &whole)?;
    if let Some((draft, max_gap)) = versions.zip(settings.onramp_gap) {
        onramp::publish(&stage, draft, state, max_gap.into())?;
    }
    record(settings, stage.batch("commit")?, &[Staged { state, changesets, adiff, is_anonymous }])?;
    publish::remove(&round.join("parts"))
}

/// The same, at one go, for the files without edits that `list` names. It writes their adiffs too,
/// and leaves the database alone.
pub fn commit_empty(settings: &Settings, list: &Path) -> Result<()> {
    let states = State::read_run(list)?;
    let stage = settings.stage()?;
    let staged = stage.progress()?.staged_sequence();
    let batch = stage.batch("commit")?;
    let write = |name: String, meta: Meta| {
        let draft = batch.scratch().join(name);
        Writer::new(Output::create(&draft, true)?, &meta).finish().map(|()| draft)
    };
    let mut files = Vec::new();
    for state in states.into_iter().filter(|state| Some(state.sequence) > staged) {
        let meta = Meta::at(Some(state.timestamp), settings.review.map_site.clone());
        if let Some(max_gap) = settings.onramp_gap {
            let replication_url = Some(settings.open_feed()?.change_url(state.sequence));
            let meta =
                Meta { replication_id: Some(state.sequence), replication_url, ..meta.clone() };
            onramp::publish(&stage, write("onramp".into(), meta)?, state, max_gap.into())?;
        }
        let adiff = (settings.mode == Mode::Live)
            .then(|| write(state.sequence.to_string(), meta))
            .transpose()?;
        files.push(Staged { state, changesets: Vec::new(), adiff, is_anonymous: None });
    }
    record(settings, batch, &files)
}

/// Withdrawn changesets get no part, but tell what else must be hidden.
fn learn_withdrawn(
    stage: &Stage,
    drafts: &mut Vec<(u32, PathBuf)>,
    versions: Option<&Path>,
) -> Result<Withdrawn> {
    let mut withdrawn = stage.withdrawn()?;
    let own = Vec::from_iter(drafts.extract_if(.., |(id, _)| withdrawn.contains(*id)));
    if !own.is_empty() {
        own.iter()
            .map(|(_, draft)| &**draft)
            .chain(versions)
            .try_for_each(|adiff| withdrawn.learn(adiff))?;
        let mut batch = stage.batch("withdrawn")?;
        let _lock = stage.merge_lock()?;
        if stage.add_withdrawn(&mut batch, &withdrawn)? {
            batch.write(
                Bucket::beside(stage).path(&Entry::WithdrawnNodes),
                withdrawn.to_text().as_bytes(),
            )?;
        }
        batch.commit()?;
    }
    Ok(withdrawn)
}

/// Returns the changesets that got a part. Those that are `whole` have no other, and pass the stage by.
fn add_parts(
    stage: &Stage,
    drafts: Vec<(u32, PathBuf)>,
    sequence: u64,
    withdrawn: &Withdrawn,
    whole: &[u32],
) -> Result<Vec<u32>> {
    let mut batch = stage.batch("parts")?;
    let mut partials = Vec::new();
    let mut parts = Vec::new();
    for (changeset, draft) in drafts {
        let head = Head::read(&draft)?;
        partials.extend(head.partial);
        parts.extend(head.has_edits.then_some((changeset, draft, head.is_final)));
    }
    let (left_out, lock) =
        stage.leave_out(&mut batch, parts.iter().map(|part| part.0), &partials)?;
    let mut changesets = Vec::new();
    let mut sealed = BTreeSet::new();
    for (changeset, draft, is_final) in parts.into_iter().filter(|part| !left_out.contains(&part.0))
    {
        let passes_by = is_final && whole.binary_search(&changeset).is_ok();
        let path = if passes_by {
            Bucket::beside(stage).path(&Entry::Changeset(changeset))
        } else {
            stage.part_path(changeset, sequence)
        };
        changesets.extend((!passes_by).then_some(changeset));
        sealed.extend((is_final && !passes_by).then(|| path.clone()));
        let hidden = batch.scratch().join(changeset.to_string());
        if withdrawn.hide(&draft, &hidden)? {
            batch.add(hidden, path)
        } else {
            batch.add_synced(draft, path)?
        }
    }
    stage.add_parts(lock, &mut batch, &changesets)?;
    sealed.iter().for_each(|part| seal(part));
    Ok(changesets)
}

/// What a file of `split-adiff` says before its first action.
struct Head {
    partial: Option<Partial>,
    /// It is more than the note that it is partial.
    has_edits: bool,
    /// It holds nothing that only a merge needs.
    is_final: bool,
}

impl Head {
    fn read(draft: &Path) -> Result<Head> {
        let mut reader = Reader::new(Input::open(draft)?);
        let (partial, is_final) = match reader.first_instruction()? {
            Some(Item::Partial(partial)) => (Some(partial), false),
            other => (None, other.is_none()),
        };
        Ok(Head {
            partial,
            has_edits: reader.meta().osm_base.is_some() || partial.is_none(),
            is_final,
        })
    }
}

fn record(settings: &Settings, mut batch: Batch, files: &[Staged]) -> Result<()> {
    let Some(last) = files.last() else { return Ok(()) };
    let stage = &settings.stage()?;
    let bucket = Bucket::beside(stage);
    for Staged { state, changesets, adiff, .. } in files {
        stage.record(&mut batch, *state, changesets)?;
        if let Some(adiff) = adiff {
            if settings.hook.is_some() {
                std::fs::hard_link(adiff, batch.draft(stage.hook_path(state.sequence)))
                    .at(adiff)?;
            }
            batch.add(adiff.clone(), bucket.path(&Entry::Adiff(state.sequence)));
        }
    }
    if last.adiff.is_some() {
        batch.then();
        bucket.advance(&mut batch, &Entry::AdiffState, last.state)?;
    }
    stage.commit(
        &mut batch,
        Some(Transition::Staged { last: last.state, is_anonymous: last.is_anonymous }),
    )?;
    files.iter().try_for_each(|file| stage.tick(file.state))
}
