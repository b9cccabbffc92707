//! Takes merged changesets into the memory, and writes their summaries and pages.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::digest::Digest;
use super::settings::SiteSettings;
use super::{DAY_SECONDS, Site, page};
use crate::base::format::summary::{Context, Summary};
use crate::base::model::Time;
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::base::sys::parallel::map_in_order_with;
use crate::base::sys::turns::in_turns;
use crate::review::memory::listed::Row;
use crate::review::memory::records::{Record, Signs};
use crate::review::memory::runs::Run;
use crate::review::memory::{Expiry, Memory, StoredComment};
use crate::review::priority;
use crate::run::bucket::Entry;
use crate::run::stage::{Mode, Stage};

/// These bound the digests that are held at once, and the work that a kill can lose.
const CHANGESETS_PER_COMMIT: usize = 512;
const ADIFF_BYTES_PER_COMMIT: u64 = 8 << 20;

/// What there is of a changeset's adiff.
enum Found {
    Adiff(Box<Digest>),
    /// The changeset is no longer published.
    Gone,
    Expired,
}

impl Site<'_> {
    /// Returns how many failed.
    pub(super) fn publish_changesets(&mut self) -> Result<usize> {
        let review = self.stage.review();
        let mut failed = BTreeSet::new();
        let mut merged = BTreeSet::from_iter(review.take()?);
        if self.settings.is_purge {
            // A purge cannot tell a new changeset's lists, so that waits for the next review.
            let memory = Memory::begin(self.ledger)?;
            merged.retain(|&changeset| !matches!(memory.record(changeset), Ok(None)));
        }
        // A changeset makes others stale, which may have been written just before.
        loop {
            let stale = BTreeSet::from_iter(Memory::begin(self.ledger)?.stale_changesets()?);
            let due = Vec::from_iter(&(&merged | &stale) - &failed);
            if due.is_empty() {
                return Ok(failed.len());
            }
            let mut meter = (due.len() > CHANGESETS_PER_COMMIT)
                .then(|| Meter::new("reviewing", Some(due.len() as u64)));
            let stage = self.stage;
            let settings = self.settings;
            let mut done = 0;
            // One chunk is read, on all cores, while the one before is written.
            map_in_order_with(
                vec![()],
                chunks(stage, &due).into_iter().map(Ok),
                |(), chunk| find_all(stage, settings, chunk),
                |chunk| {
                    done += chunk.len() as u64;
                    self.publish_chunk(chunk, &merged, &mut failed)?;
                    meter.iter_mut().for_each(|meter| meter.set(done));
                    Ok(())
                },
            )?;
            merged.clear();
        }
    }

    fn publish_chunk(
        &mut self,
        chunk: Vec<(u32, Result<Found>)>,
        merged: &BTreeSet<u32>,
        failed: &mut BTreeSet<u32>,
    ) -> Result<()> {
        let review = self.stage.review();
        let staged = self.stage.position()?.map(|state| state.timestamp);
        let mut memory = Memory::begin(self.ledger)?;
        let mut all = Vec::new();
        let mut unlisted = BTreeSet::new();
        let mut ends = Vec::new();
        let mut unweighed = BTreeSet::new();
        for (changeset, found) in chunk {
            let Ok(mut found) = found.inspect_err(|error| note!("{error:#}")) else {
                failed.insert(changeset);
                continue;
            };
            let record = memory.record(changeset)?;
            let was_listed =
                record.as_ref().is_some_and(|it| it.is_missing || !it.lists.is_empty());
            // A part that we had from another may have ended long before the whole.
            ends.extend(
                record
                    .as_ref()
                    .filter(|_| self.mode == Mode::Following)
                    .and_then(|it| it.summary.end),
            );
            let is_unlisted = record.is_some_and(|it| it.is_missing && it.lists.is_empty());
            unlisted.extend(was_listed.then_some(changeset));
            match &mut found {
                Found::Adiff(digest) => {
                    let is_merged = merged.contains(&changeset);
                    unweighed.extend(self.learn(
                        &mut memory,
                        changeset,
                        digest,
                        is_merged,
                        staged,
                    )?);
                }
                Found::Gone => memory.forget(changeset, self.mode)?,
                Found::Expired if is_unlisted => memory.forget(changeset, self.mode)?,
                Found::Expired => self.weigh_without_adiff(&mut memory, changeset)?,
            }
            if self.mode == Mode::Following || merged.contains(&changeset) {
                ends.extend(memory.record(changeset)?.and_then(|record| record.summary.end));
            }
            all.push((changeset, found));
        }
        // Once for the chunk, since many of its changesets may touch one large import.
        unweighed.into_iter().try_for_each(|changeset| memory.weigh(changeset))?;
        rank_again(&mut memory, &ends)?;
        for (changeset, found) in &all {
            self.render(&mut memory, *changeset, found, unlisted.contains(changeset))?;
            memory.mark_written(*changeset)?;
        }
        if self.mode == Mode::Following {
            memory.reach_back()?;
        }
        // The queue and the marks outlast a kill up to here, and would give the same files again.
        self.publish()?;
        memory.commit()?;
        let keeps = |found: &Found| self.settings.options.pages && matches!(found, Found::Adiff(_));
        all.iter().try_for_each(|(changeset, found)| review.done(*changeset, keeps(found)))
    }

    /// Returns the changesets whose state may have changed.
    fn learn(
        &self,
        memory: &mut Memory,
        changeset: u32,
        digest: &mut Digest,
        is_merged: bool,
        staged: Option<Time>,
    ) -> Result<BTreeSet<u32>> {
        let options = self.settings.options;
        let known = memory.record(changeset)?;
        if known.is_none() {
            for entry in [Entry::Summary(changeset), Entry::Page(changeset)] {
                fs::read(self.bucket.path(&entry))
                    .map_or(Ok(()), |published| memory.recover_comment(changeset, &published))?;
            }
        }
        if let Some(followed) = memory.followed(changeset)? {
            digest.take_author(followed.summary(changeset));
        }
        let mut record = known.unwrap_or_default();
        let summary = std::mem::take(&mut digest.summary);
        // What came before it is settled once, so that a later backfill does not change the priority.
        let is_settled = record.summary.start == summary.start && !record.signs.shares.is_empty();
        // Another's adiffs come in any order, and the site must not depend on that.
        let is_settled = is_settled && self.mode != Mode::Following;
        if let Some(uid) = summary.uid.filter(|_| self.mode == Mode::Following && is_merged) {
            memory.mark_later_ones(uid, changeset)?;
        }
        let Signs { mut past, mut bar, .. } = record.signs;
        if let Some(start) = summary.start.filter(|_| !is_settled) {
            if let Some(uid) = summary.uid {
                memory.meet(uid, changeset, start)?;
                past = memory.past(uid, changeset, start)?;
                memory.mark_mappers_page_stale(uid, changeset)?;
            }
            bar = priority::bar(memory.scores_before(start, priority::COMPARED)?);
        }
        if record.signs.harm_in_run() != digest.signs.harm_in_run() {
            memory.mark_rest_of_run(changeset, &summary)?;
        }
        record.signs = Signs { past, bar, ..std::mem::take(&mut digest.signs) };
        if let Some(before) = record.summary.end.filter(|before| Some(*before) != summary.end) {
            memory.drop_score(changeset, before)?;
        }
        if let Some(end) = summary.end {
            memory.set_score(changeset, end, priority::score(&record.signs))?;
        }
        if self.settings.is_purge {
            digest.body.take_if(|_| record.lists.is_empty());
        } else if options.pages {
            record.lists = std::mem::take(&mut digest.lists);
        }
        let end = summary.end.unwrap_or_default();
        record.summary = summary;
        record.is_missing = false;
        memory.set_missing(changeset, false)?;
        memory.set_record(changeset, &record)?;
        let neighbour_seconds =
            options.pages.then(|| options.days.saturating_mul(DAY_SECONDS as u32));
        let links = digest.succession.record(memory, changeset)?;
        let unweighed = memory.set_edits(changeset, &digest.edits, &links, neighbour_seconds)?;
        if is_merged {
            let size = self.stage.review().adiff(changeset).and_then(|path| path.metadata().ok());
            memory.set_reviewed_size(changeset, size.map_or(0, |file| file.len()))?;
            // A backfill's changesets count from today, so that its later ones still meet them.
            let counted_from = end.max(staged.unwrap_or_else(Time::now).plus(-DAY_SECONDS));
            memory.expire_at(Expiry::Window, end, changeset)?;
            memory.expire_at(Expiry::Edits, counted_from, changeset)?;
            memory.update_state(|state| state.newest = state.newest.max(end.known()))?;
            digest.footprint.record(memory)?;
        }
        Ok(unweighed)
    }

    /// Stage format 3 has no states, and may have the edits without the adiff.
    fn weigh_without_adiff(&self, memory: &mut Memory, changeset: u32) -> Result<()> {
        let Some(record) = memory.record(changeset)? else { return Ok(()) };
        if record.state.is_none() && !memory.objects(changeset)?.is_empty() {
            memory.weigh(changeset)?;
        }
        Ok(())
    }

    fn render(
        &mut self,
        memory: &mut Memory,
        changeset: u32,
        found: &Found,
        was_listed: bool,
    ) -> Result<()> {
        let options = self.settings.options;
        let page_entry = Entry::Page(changeset);
        match found {
            Found::Adiff(digest) if options.pages => {
                self.name_members(memory, changeset, digest.body.as_ref())?
            }
            Found::Gone => self.name_members(memory, changeset, None)?,
            _ => {}
        }
        let Some(record) = memory.record(changeset)? else {
            let is_here = |entry: &Entry| self.bucket.path(entry).exists();
            if was_listed || [Entry::Summary(changeset), page_entry.clone()].iter().any(is_here) {
                self.obsolete.extend([Entry::Summary(changeset), page_entry]);
            }
            return Ok(());
        };
        let said = memory.comment(changeset)?;
        let summary = with_context(
            &record,
            memory.run_before(changeset, &record)?,
            said.as_ref(),
            memory.missing_edits(changeset)?,
        );
        if options.summaries && !record.is_missing {
            self.write(Entry::Summary(changeset), &(serde_json::to_string(&summary)? + "\n"))?;
        }
        if !options.pages {
            return Ok(());
        }
        let digest = if let Found::Adiff(digest) = found { Some(&**digest) } else { None };
        let before = memory.row(changeset)?;
        memory.set_row(&Row::new(&summary, &record, said.as_ref(), digest, before))?;
        if record.is_missing {
            return self.write(
                page_entry,
                &page::write(self.settings, memory, &record, &summary, None, &[])?,
            );
        }
        let Some(digest) = digest else { return Ok(()) };
        if let Some(body) = &digest.body {
            let tiles = if options.tiles.is_none() {
                self.request_context(memory, &body.places)?
            } else {
                Vec::new()
            };
            self.write(
                page_entry,
                &page::write(self.settings, memory, &record, &summary, Some(body), &tiles)?,
            )?;
        } else if was_listed || self.bucket.path(&page_entry).exists() {
            self.obsolete.push(page_entry);
        }
        Ok(())
    }
}

/// What is published together.
fn chunks<'a>(stage: &Stage, due: &'a [u32]) -> Vec<&'a [u32]> {
    let mut chunks = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for (end, &changeset) in (1..).zip(due) {
        let file = stage.review().adiff(changeset).and_then(|path| path.metadata().ok());
        bytes += file.map_or(0, |file| file.len());
        if end == due.len()
            || end - start == CHANGESETS_PER_COMMIT
            || bytes > ADIFF_BYTES_PER_COMMIT
        {
            chunks.push(&due[start..end]);
            start = end;
            bytes = 0;
        }
    }
    chunks
}

fn find_all(
    stage: &Stage,
    settings: &SiteSettings,
    chunk: &[u32],
) -> Result<Vec<(u32, Result<Found>)>> {
    let withdrawn = stage.withdrawn()?;
    let mut all = Vec::new();
    let find = |changeset| match stage.review().adiff(changeset) {
        _ if withdrawn.contains(changeset) => Ok(Found::Gone),
        None => Ok(Found::Expired),
        Some(path) if path.metadata().is_ok_and(|file| file.len() == 0) => Ok(Found::Gone),
        Some(path) => {
            Digest::read(changeset, &path, settings).map(|digest| Found::Adiff(Box::new(digest)))
        }
    };
    let keep = |found| {
        all.push(found);
        Ok(())
    };
    in_turns(chunk, |&changeset, turn| turn.give((changeset, find(changeset)), 0), keep)?;
    Ok(all)
}

/// Changesets need not be reviewed in the order of their times. Those that follow these `ends` are ranked again.
fn rank_again(memory: &mut Memory, ends: &[Time]) -> Result<()> {
    let Some((&first, &last)) = ends.iter().min().zip(ends.iter().max()) else { return Ok(()) };
    for later in memory.compared_with(first..=last, priority::COMPARED)? {
        let Some(mut record) = memory.record(later)? else {
            continue;
        };
        let bar = priority::bar(
            memory.scores_before(record.summary.start.unwrap_or_default(), priority::COMPARED)?,
        );
        if std::mem::replace(&mut record.signs.bar, bar) != bar {
            memory.set_record(later, &record)?;
            memory.mark_stale(later)?;
        }
    }
    Ok(())
}

fn with_context(
    record: &Record,
    run: Run,
    said: Option<&StoredComment>,
    missing_edits: Option<u32>,
) -> Summary {
    let comment = said.map(|said| &said.comment);
    let tag = |key| Some(comment?.tag(key)?.to_owned());
    let (priority, reasons) = if record.is_missing {
        Default::default()
    } else {
        priority::rate(&record.signs, run, comment)
    };
    let context = Context {
        comment: tag("comment"),
        editor: tag("created_by"),
        source: tag("source"),
        hashtags: comment.map(|comment| comment.hashtags()),
        tags: comment.map(|comment| comment.tags.clone()),
        comments_count: comment.and_then(|comment| comment.comments_count),
        priority,
        reasons,
        reverts: record.reverts.clone(),
        reverted_by: record.reverted_by.clone(),
        state: record.state,
        deleted_by: record.deleted_by.clone(),
        mended_by: record.mended_by.clone(),
        missing_edits,
    };
    let user = record.summary.user.clone().or_else(|| comment?.user.clone());
    Summary { user, context: Some(context), ..record.summary.clone() }
}
