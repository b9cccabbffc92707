//! Publishes a summary and a page for each merged changeset, and the lists and feeds that lead to
//! them. Only what is out of date is written. `docs/review.md` describes the results.
//!
//! What must be written is marked in the memory first and unmarked last, so a kill only repeats work.
//!
//! Old pages are not written again, so the scripts and the style must go on suiting them.

mod assets;
mod changesets;
mod context;
mod digest;
mod lists;
mod member_names;
mod page;
mod paths;
mod settings;
mod succession;
pub(crate) mod undo;

use anyhow::{Result, ensure};

use self::settings::SiteSettings;
use super::copied_in;
use super::memory::{self, Expiry, Memory};
use crate::base::model::Time;
use crate::base::sys::ledger::Ledger;
use crate::base::sys::publish::{self, Batch};
use crate::database::osmx::Database;
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::ReviewOptions;
use crate::run::stage::{Comments, Mode, Progress, Stage, Transition};

const DAY_SECONDS: i64 = 86_400;

struct Site<'a> {
    stage: &'a Stage,
    bucket: Bucket<'a>,
    ledger: &'a Ledger,
    settings: &'a SiteSettings<'a>,
    batch: Batch,
    /// To be deleted when the batch is published.
    obsolete: Vec<Entry>,
    /// From which the surroundings are drawn, and members are named.
    database: Option<Database>,
    mode: Mode,
}

/// Brings the bucket up to date. A changeset that fails does not hold up the others.
/// Until it `has_comments`, it forgets nothing that a page would need to show them.
pub(crate) fn build(
    stage: &Stage,
    ledger: Ledger,
    options: &ReviewOptions,
    has_comments: bool,
) -> Result<()> {
    let settings = SiteSettings::new(options)?;
    stage.advance(Transition::ReviewBegun)?;
    update(stage, &ledger, settings, has_comments)?;
    memory::scrub_if_due(ledger)
}

/// Publishes again what a purge has marked as stale, with the options of the last review. Stage
/// format 3 keeps only those, which may have had the pages off although the lists `had_rows`.
pub(crate) fn rewrite_after_purge(stage: &Stage, ledger: Ledger, had_rows: bool) -> Result<()> {
    let state = Memory::begin(&ledger)?.state()?;
    let last = ReviewOptions::parse(&state.options);
    let summaries = state.has_summaries || last.as_ref().is_some_and(|last| last.summaries);
    if let Some(last) = ReviewOptions::parse(&state.site_options).or(last) {
        let pages = last.pages || had_rows || !state.site_options.is_empty();
        let options = ReviewOptions { summaries, pages, follows_comments: true, ..last };
        update(stage, &ledger, SiteSettings::for_purge(&options, &state), false)?;
    } else {
        let lists = ["index.html", "feed.atom"].map(|name| Entry::Site(name.into()));
        Bucket::beside(stage).delete(&stage.merge_lock()?, lists)?;
    }
    memory::scrub_if_due(ledger)
}

fn update(stage: &Stage, ledger: &Ledger, settings: SiteSettings, may_expire: bool) -> Result<()> {
    let progress = stage.progress()?;
    let batch = stage.batch("review")?;
    let settings = &SiteSettings { is_anonymous: progress.is_anonymous, ..settings };
    let mut site = Site {
        stage,
        bucket: Bucket::beside(stage),
        ledger,
        settings,
        batch,
        obsolete: Vec::new(),
        database: None,
        mode: stage.mode()?,
    };
    site.begin()?;
    let failed = site.publish_changesets()?;
    site.finish(&progress, may_expire)?;
    let has_comments =
        progress.comments != Comments::Behind || !site.settings.options.follows_comments;
    stage.advance(Transition::Reviewed { merged: progress.merged, has_comments })?;
    ensure!(
        failed == 0,
        "{failed} changesets could not be reviewed; mend the cause above, or for a damaged adiff \
         move a sound one to bucket-data/changesets/ID.adiff, and run again"
    );
    Ok(())
}

impl Site<'_> {
    /// Takes in the lists of mappers, and any change of the settings.
    fn begin(&mut self) -> Result<()> {
        let review = self.stage.review();
        let options = self.settings.options;
        let mut memory = Memory::begin(self.ledger)?;
        let lists = review.mapper_lists()?;
        lists.iter().try_for_each(|list| memory.meet_all(list))?;
        self.open_context(&mut memory)?;
        if self.settings.is_purge {
            self.withdraw_member_names(&mut memory)?;
            memory.commit()?;
            return lists.iter().try_for_each(|list| publish::remove(list));
        }
        let state = memory.state()?;
        let before = ReviewOptions::parse(&state.options).unwrap_or_default();
        // A review begins with the changesets that the bucket folder still has.
        if options.summaries && !before.summaries || options.pages && !before.pages {
            let lock = self.stage.merge_lock()?;
            self.bucket
                .changesets()?
                .iter()
                .try_for_each(|(changeset, path)| review.redo(&lock, *changeset, path))?;
        }
        copied_in::queue(self.stage, &mut memory)?;
        let checksum = self.settings.checksum()?;
        let text = options.to_json()?;
        if state.checksum != checksum {
            memory.mark_unexpired_stale(Expiry::Window)?;
            memory.mark_all_tiles_stale()?;
        }
        if options.pages {
            self.settle_ids(&mut memory)?;
            self.renew_watches(&mut memory)?;
        }
        memory.update_state(|state| {
            state.shown.take_if(|_| state.checksum != checksum || state.options != text);
            state.has_summaries |= options.summaries;
            if options.pages {
                state.site_options = text.clone();
            }
            state.checksum = checksum;
            state.options = text;
        })?;
        memory.commit()?;
        lists.iter().try_for_each(|list| publish::remove(list))
    }

    /// Writes what depends on many changesets.
    fn finish(&mut self, progress: &Progress, may_expire: bool) -> Result<()> {
        let staged = progress.staged.and_then(|state| state.timestamp.known());
        let mut memory = Memory::begin(self.ledger)?;
        let state = memory.state()?;
        let following = state.following.as_ref().filter(|_| self.mode == Mode::Following);
        let followed =
            following.map(|it| it.fetched.and_then(|at| at.timestamp.known()).unwrap_or(it.from));
        let now = staged.or(followed.max(state.newest)).unwrap_or_default().min(Time::now());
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
        // In every run, since an hour's worth at once would hold up a planet's minute.
        if may_expire {
            let reached = if staged.is_some() {
                self.stage.clock()?.now()
            } else if self.mode == Mode::Following {
                progress.commented.min(state.feed_time.sure.known())
            } else {
                state.newest
            };
            reached.map_or(Ok(()), |reached| self.expire(&mut memory, reached))?;
        }
        self.publish()?;
        memory.update_state(|state| state.shown = Some(now))?;
        memory.commit()
    }

    /// Published files, records and their comments stay; what is needed only to go on goes.
    fn expire(&self, memory: &mut Memory, now: Time) -> Result<()> {
        let review = self.stage.review();
        let options = self.settings.options;
        // A changeset stays open for a day, and its comment may take another.
        let limit = |days: u32| now.plus(-(i64::from(days) + 2) * DAY_SECONDS);
        let window = limit(options.days);
        memory.take_expired(Expiry::Window, window)?;
        let remembered = limit(options.memory_days.max(options.days));
        for changeset in memory.take_expired(Expiry::Edits, remembered)? {
            if memory.expire_edits(changeset, remembered)? {
                review.drop_adiff(changeset)?;
            }
        }
        for changeset in memory.take_expired(Expiry::Comment, window)? {
            if memory.record(changeset)?.is_none() {
                memory.drop_comment(changeset)?;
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
