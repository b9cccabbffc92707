//! Publishes a summary and a page for each merged changeset, and the lists and feeds that lead to
//! them. Only what is out of date is written. `docs/review.md` describes the results.
//!
//! What must be written is marked in the memory first and unmarked last, so a kill only repeats work.

mod assets;
mod changesets;
mod context;
mod digest;
mod lists;
mod options;
mod page;
mod watches;
mod withdraw;

use std::path::Path;

use anyhow::{Result, ensure};

pub use self::options::Options;
use self::options::Settings;
pub(crate) use self::watches::check as check_watches;
pub(crate) use self::withdraw::{adopt, may_tell_of, purge};
use super::priority;
use crate::model::Time;
use crate::store::bucket::{Bucket, Entry};
use crate::store::memory::ledger::Ledger;
use crate::store::memory::{self, Expiry, Memory, Table};
use crate::store::osmx::Database;
use crate::store::stage::{Comments, Stage, Transition};
use crate::sys::output::print;
use crate::sys::publish::{self, Batch};

const DAY_SECONDS: i64 = 86_400;
/// Past the list's days, a page can still be written again if its adiff is this small.
const SMALL_ADIFF_BYTES: u64 = 64 << 10;

struct Site<'a> {
    stage: &'a Stage,
    bucket: Bucket<'a>,
    ledger: &'a Ledger,
    settings: Settings<'a>,
    batch: Batch,
    /// To be deleted when the batch is published.
    obsolete: Vec<Entry>,
    /// From which the surroundings are drawn.
    database: Option<Database>,
}

/// Brings the bucket up to date. A changeset that fails does not hold up the others.
pub(crate) fn build(stage: &Stage, ledger: Ledger, options: &Options) -> Result<()> {
    let settings = Settings::new(options)?;
    stage.advance(Transition::ReviewBegun)?;
    update(stage, &ledger, settings)?;
    memory::scrub_if_due(ledger)
}

/// Prints the priority's inputs for each remembered changeset, as lines of JSON.
pub fn print_signs(work: &Path) -> Result<()> {
    let ledger = memory::open(&Stage::of_work(work)?)?;
    let memory = Memory::begin(&ledger)?;
    memory.ids(&Table::Records.key())?.into_iter().try_for_each(|changeset| {
        let inputs = priority::inputs(&memory.record(changeset)?.unwrap_or_default().signs, None);
        print(format!("{}\n", serde_json::json!({"changeset": changeset, "signs": inputs})))
    })
}

fn update(stage: &Stage, ledger: &Ledger, settings: Settings) -> Result<()> {
    let (progress, batch) = (stage.progress()?, stage.batch("review")?);
    let mut site = Site {
        stage,
        bucket: Bucket::beside(stage),
        ledger,
        settings,
        batch,
        obsolete: Vec::new(),
        database: None,
    };
    site.begin()?;
    let failed = site.publish_changesets()?;
    site.finish(progress.staged.and_then(|state| state.timestamp.known()))?;
    let has_comments =
        progress.comments != Comments::Behind || !site.settings.options.follows_comments;
    stage.advance(Transition::Reviewed { merged: progress.merged, has_comments })?;
    ensure!(
        failed == 0,
        "{failed} changesets could not be reviewed; mend the cause above and run again"
    );
    Ok(())
}

impl Site<'_> {
    /// Takes in the lists of mappers, and any change of the settings.
    fn begin(&mut self) -> Result<()> {
        let (review, options) = (self.stage.review(), self.settings.options);
        let (mut memory, lists) = (Memory::begin(self.ledger)?, review.mapper_lists()?);
        lists.iter().try_for_each(|list| memory.meet_all(list))?;
        self.open_context(&mut memory)?;
        if self.settings.is_purge {
            memory.commit()?;
            return lists.iter().try_for_each(|list| publish::remove(list));
        }
        let state = memory.state()?;
        let before = Options::parse(&state.options).unwrap_or_default();
        // A review begins with the changesets that the bucket folder still has.
        if options.summaries && !before.summaries || options.pages && !before.pages {
            let lock = self.stage.merge_lock()?;
            self.bucket
                .changesets()?
                .iter()
                .try_for_each(|(changeset, path)| review.redo(&lock, *changeset, path))?;
        }
        let (checksum, text) = (self.settings.checksum()?, options.to_json()?);
        if state.checksum != checksum {
            memory
                .unexpired(Expiry::Window)?
                .into_iter()
                .try_for_each(|changeset| memory.mark_stale(changeset))?;
        }
        memory.update_state(|state| {
            state.shown.take_if(|_| state.checksum != checksum || state.options != text);
            state.has_summaries |= options.summaries;
            if options.pages {
                state.site_options = text.clone();
            }
            (state.checksum, state.options) = (checksum, text);
        })?;
        memory.commit()?;
        lists.iter().try_for_each(|list| publish::remove(list))
    }

    /// Writes what depends on many changesets. `staged` is the feed's time.
    fn finish(&mut self, staged: Option<Time>) -> Result<()> {
        let mut memory = Memory::begin(self.ledger)?;
        let state = memory.state()?;
        let now = staged.or(state.newest).unwrap_or_default().min(Time::now());
        let hour = |time: Time| time.unix() / 3600;
        let is_new_hour = state.shown.map(hour) != Some(hour(now));
        if self.settings.options.pages {
            if is_new_hour {
                assets::ALL.iter().try_for_each(|(name, text)| {
                    self.write(Entry::Site(format!("assets/{name}")), text)
                })?;
            }
            self.draw_context(&mut memory)?;
            self.write_lists(&mut memory, now, state.shown != Some(now), is_new_hour)?;
        }
        if is_new_hour {
            let reached = if staged.is_some() { self.stage.clock()?.now() } else { state.newest };
            reached.map_or(Ok(()), |reached| self.expire(&mut memory, reached))?;
        }
        self.publish()?;
        memory.update_state(|state| state.shown = Some(now))?;
        memory.commit()
    }

    /// Published files, records and their comments stay; what is needed only to go on goes.
    fn expire(&self, memory: &mut Memory, now: Time) -> Result<()> {
        let (review, options) = (self.stage.review(), self.settings.options);
        // A changeset stays open for a day, and its comment may take another.
        let limit = |days: u32| now.plus(-(i64::from(days) + 2) * DAY_SECONDS);
        let window = limit(options.days);
        for changeset in memory.expired(Expiry::Window, window)? {
            let is_large = review
                .adiff(changeset)
                .and_then(|path| path.metadata().ok())
                .is_some_and(|file| file.len() > SMALL_ADIFF_BYTES);
            if is_large
                && memory.record(changeset)?.is_none_or(|record| record.summary.end < Some(window))
            {
                review.drop_adiff(changeset)?;
            }
        }
        let remembered = limit(options.memory_days.max(options.days));
        for changeset in memory.expired(Expiry::Edits, remembered)? {
            if memory.expire_edits(changeset, remembered)? {
                review.drop_adiff(changeset)?;
            }
        }
        for changeset in memory.expired(Expiry::Comment, window)? {
            if memory.record(changeset)?.is_none() {
                memory.delete(&Table::Comments.of(changeset))?;
            }
        }
        Ok(())
    }

    fn write(&mut self, entry: Entry, text: &str) -> Result<()> {
        self.batch.write(self.bucket.path(&entry), text.as_bytes())
    }

    fn publish(&mut self) -> Result<()> {
        self.batch.sync_drafts()?;
        let mut lock = self.stage.merge_lock()?;
        lock.commit(&mut self.batch)?;
        self.bucket.delete(&lock, self.obsolete.drain(..))
    }
}
