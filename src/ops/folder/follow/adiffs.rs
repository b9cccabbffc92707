//! Asks the source for the adiffs that are wanted. One that is late, missing or damaged holds up no other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::format::adiff::Withdrawn;
use crate::format::summary::Summary;
use crate::geometry::Zone;
use crate::model::Time;
use crate::ops::adiffs::pick_actions::clip_changeset;
use crate::ops::folder::merging::commit_changesets;
use crate::ops::folder::purge;
use crate::ops::folder::settings::Settings;
use crate::store::bucket::{Bucket, Entry};
use crate::store::feed::{Answer, Published};
use crate::store::memory::followed::Followed;
use crate::store::memory::{self, Memory, Record, Table};
use crate::store::stage::Stage;
use crate::sys::log::note;
use crate::sys::output::Output;
use crate::sys::parallel::map_in_order_with;

const CONNECTIONS: usize = 3;
/// After so long, a round has what it has fetched reviewed.
const ROUND: Duration = Duration::from_secs(8);
/// A changeset with a wider box seldom meets a town and may be huge, so it waits for the others.
const WIDE_DEGREES: f64 = 2.0;
/// So many runs ask for a late adiff. After that, each wait is a quarter of its age.
const EAGER_ATTEMPTS: u32 = 3;
/// By the feed's time: how long to hope for a missing adiff, and for more of one that we have.
const MISSING_SECONDS: i64 = 14 * 86_400;
const GROWING_SECONDS: i64 = 86_400;
/// So many failures in a row are the server's, and not an adiff's.
const MAX_FAILURES: usize = 6;

#[derive(Clone, Copy)]
pub struct Round {
    /// The feed's time.
    pub now: Time,
    pub is_first: bool,
    pub is_last: bool,
}

enum Outcome {
    /// With its draft if it meets the area, and how many versions it shows.
    Adiff {
        draft: Option<PathBuf>,
        versions: u64,
        condition: (String, String),
    },
    Unchanged,
    Missing,
}

impl Followed {
    fn is_due(&self, round: Round) -> bool {
        let Some(asked) = self.asked else { return true };
        let wait = (asked.unix() - self.listed.unix()) / 4;
        round.is_first && (self.attempts < EAGER_ATTEMPTS || asked.plus(wait) <= round.now)
    }

    fn is_wide(&self) -> bool {
        self.listing.bbox.is_some_and(|[west, south, east, north]| {
            (east - west).max(north - south) > WIDE_DEGREES
        })
    }
}

/// Returns how many it has published, and whether some are left for another round.
pub fn fetch(
    settings: &Settings,
    stage: &Stage,
    location: &str,
    zone: Option<&Zone>,
    round: Round,
) -> Result<(usize, bool)> {
    let mut due = due(stage, round)?;
    let following = Memory::begin(&memory::open(stage)?)?.state()?.following.unwrap_or_default();
    if let Some(time) = following.quiet_until.filter(|time| *time > Time::now()) {
        bail!("the source of the adiffs has asked for a pause until {time}; run again then");
    }
    let source = Published::new(location, &settings.access)?;
    if round.is_first {
        take_withdrawn(stage, &source)?;
    }
    let (withdrawn, mut batch) = (stage.withdrawn()?, stage.batch("follow")?);
    due.retain(|(changeset, _)| !withdrawn.changesets.contains(changeset));
    let (started, total, mut failures, mut outcomes) = (Instant::now(), due.len(), 0, Vec::new());
    let get = |_: &mut (), (changeset, followed): (u32, Followed)| {
        let draft = batch.scratch().join(changeset.to_string());
        Ok((
            changeset,
            get(&source, changeset, &followed, &draft, zone, &withdrawn, settings),
            followed,
        ))
    };
    let some = due.into_iter().take_while(|_| started.elapsed() < ROUND).map(Ok);
    let fetched =
        map_in_order_with(vec![(); CONNECTIONS], some, get, |(changeset, outcome, followed)| {
            failures = if outcome.is_ok() { 0 } else { failures + 1 };
            let outcome = match outcome {
                Err(error) if failures >= MAX_FAILURES || source.quiet_until().is_some() => {
                    return Err(error);
                }
                outcome => outcome
                    .inspect_err(|error| note!("warning: {error:#}"))
                    .unwrap_or(Outcome::Missing),
            };
            outcomes.push((changeset, followed, outcome));
            Ok(())
        });

    let (bucket, ledger) = (Bucket::beside(stage), memory::open(stage)?);
    let (mut memory, mut inside, mut outside) = (Memory::begin(&ledger)?, Vec::new(), Vec::new());
    let has_more = outcomes.len() < total;
    for (changeset, followed, outcome) in outcomes {
        match &outcome {
            Outcome::Adiff { draft: Some(draft), .. } => {
                batch.add(draft.clone(), bucket.path(&Entry::Changeset(changeset)));
                memory.add_comment(changeset, followed.comment.clone())?;
                inside.push(changeset);
            }
            Outcome::Adiff { .. } => outside.extend(memory.record(changeset)?.map(|_| changeset)),
            Outcome::Missing if followed.condition.is_none() => {
                list_as_missing(&mut memory, changeset, &followed)?
            }
            _ => {}
        }
        note_outcome(&mut memory, changeset, followed, outcome, round.now)?;
    }
    batch.sync_drafts()?;
    let lock = stage.merge_lock()?;
    commit_changesets(stage, &lock, &bucket, &mut batch, &inside, &BTreeSet::new())?;
    bucket.delete(&lock, outside.iter().map(|&changeset| Entry::Changeset(changeset)))?;
    stage.review().enqueue(&lock, outside.iter().map(|&changeset| (changeset, None)))?;
    memory.update_state(|state| {
        state
            .following
            .iter_mut()
            .for_each(|following| following.quiet_until = source.quiet_until())
    })?;
    memory.commit()?;
    fetched.map(|()| (inside.len(), has_more))
}

/// The narrow ones first.
fn due(stage: &Stage, round: Round) -> Result<Vec<(u32, Followed)>> {
    let ledger = memory::open(stage)?;
    let (memory, mut due) = (Memory::begin(&ledger)?, Vec::new());
    for changeset in memory.ids(&Table::Wanted.key())? {
        let followed = memory.followed(changeset)?;
        due.extend(
            followed
                .filter(|one| one.is_due(round) && (round.is_last || !one.is_wide()))
                .map(|one| (changeset, one)),
        );
    }
    due.sort_by_key(|(_, followed)| (followed.asked.is_some(), followed.is_wide()));
    Ok(due)
}

/// A source of ours lists what it has withdrawn. Another has no such file, and may deny it.
fn take_withdrawn(stage: &Stage, source: &Published) -> Result<()> {
    let mut withdrawn = Withdrawn::default();
    let mut read = |entry: Entry| {
        source
            .text(&entry.path())
            .unwrap_or_default()
            .lines()
            .for_each(|line| _ = withdrawn.add_line(line))
    };
    read(Entry::Withdrawn);
    if !withdrawn.changesets.is_subset(&stage.withdrawn()?.changesets) {
        source
            .text(&Entry::WithdrawnNodes.path())
            .unwrap_or_default()
            .lines()
            .for_each(|line| _ = withdrawn.add_line(line));
        purge::record(stage, &withdrawn)?;
    }
    if stage.progress()?.purge_due {
        purge::finish(stage, &stage.withdrawn()?)?.warn();
    }
    Ok(())
}

fn get(
    source: &Published,
    changeset: u32,
    followed: &Followed,
    draft: &Path,
    zone: Option<&Zone>,
    withdrawn: &Withdrawn,
    settings: &Settings,
) -> Result<Outcome> {
    let (input, condition) =
        match source.get(&Entry::Changeset(changeset).path(), followed.condition.as_ref())? {
            Answer::File(input, condition) => (input, condition),
            Answer::Unchanged => return Ok(Outcome::Unchanged),
            Answer::Missing => return Ok(Outcome::Missing),
        };
    let (area, map_site) = (zone.map(|zone| &zone.area), settings.review.map_site.clone());
    let clipped = clip_changeset(*input, area, Output::create(draft, true)?, map_site)?;
    if clipped.concerns_area {
        withdrawn.hide_in_draft(draft)?;
    } else {
        crate::sys::publish::remove(draft)?;
    }
    Ok(Outcome::Adiff {
        draft: clipped.concerns_area.then(|| draft.to_owned()),
        versions: clipped.versions,
        condition,
    })
}

/// The adiff is asked for again while it has fewer edits than the feed has counted.
fn note_outcome(
    memory: &mut Memory,
    changeset: u32,
    mut followed: Followed,
    outcome: Outcome,
    now: Time,
) -> Result<()> {
    let mut is_whole = false;
    if let Outcome::Adiff { versions, condition, .. } = outcome {
        (is_whole, followed.condition) =
            (followed.listing.edits.is_some_and(|edits| versions >= edits.into()), Some(condition));
    }
    (followed.asked, followed.attempts) = (Some(now), followed.attempts + 1);
    let is_hopeful = match followed.condition {
        Some(_) => now < followed.listed.plus(GROWING_SECONDS),
        None => now < followed.listed.plus(MISSING_SECONDS) || followed.attempts < EAGER_ATTEMPTS,
    };
    memory.set_followed(changeset, &followed, !is_whole && is_hopeful)
}

fn list_as_missing(
    memory: &mut Memory,
    changeset: u32,
    Followed { comment, listing, .. }: &Followed,
) -> Result<()> {
    if memory.record(changeset)?.is_some_and(|record| !record.is_missing) {
        return Ok(());
    }
    let (start, end) = (comment.created_at, comment.closed_at.or(comment.created_at));
    let summary = Summary {
        changeset: Some(changeset),
        uid: listing.uid,
        user: comment.user.clone(),
        start,
        end,
        bbox: listing.bbox,
        ..Summary::default()
    };
    memory.put(
        &Table::Records.of(changeset),
        &Record { summary, is_missing: true, lists: vec![String::new()], ..Record::default() },
    )?;
    memory.mark(&Table::Missing.of(changeset))?;
    memory.add_comment(changeset, comment.clone())?;
    memory.mark_stale(changeset)
}
