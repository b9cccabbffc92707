//! Takes merged changesets into the memory, and writes their summaries and pages.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::digest::Digest;
use super::lists::Row;
use super::{DAY_SECONDS, Site, page, withdraw};
use crate::format::summary::{Context, Summary};
use crate::model::Time;
use crate::ops::review::priority;
use crate::store::bucket::Entry;
use crate::store::memory::{Expiry, Memory, Record, Signs, StoredComment, Table};
use crate::sys::log::note;
use crate::sys::meter::Meter;
use crate::sys::parallel::map_uneven_in_order;

/// These bound the digests that are held at once, and the work that a kill can lose.
const CHANGESETS_PER_COMMIT: usize = 512;
const ADIFF_BYTES_PER_COMMIT: u64 = 16 << 20;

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
        let (review, mut failed) = (self.stage.review(), BTreeSet::new());
        let mut merged = BTreeSet::from_iter(review.take()?);
        if self.settings.is_purge {
            // A purge cannot tell a new changeset's lists, so that waits for the next review.
            let memory = Memory::begin(self.ledger)?;
            merged.retain(|&changeset| !matches!(memory.record(changeset), Ok(None)));
        }
        // A changeset makes others stale, which may have been written just before.
        loop {
            let stale = BTreeSet::from_iter(Memory::begin(self.ledger)?.ids(&Table::Stale.key())?);
            let due = Vec::from_iter(&(&merged | &stale) - &failed);
            if due.is_empty() {
                return Ok(failed.len());
            }
            let mut meter = (due.len() > CHANGESETS_PER_COMMIT)
                .then(|| Meter::new("reviewing", Some(due.len() as u64)));
            let (mut chunk, mut bytes) = (Vec::new(), 0);
            for (done, &changeset) in (1..).zip(&due) {
                chunk.push(changeset);
                bytes += review
                    .adiff(changeset)
                    .and_then(|path| path.metadata().ok())
                    .map_or(0, |file| file.len());
                if done == due.len()
                    || chunk.len() == CHANGESETS_PER_COMMIT
                    || bytes > ADIFF_BYTES_PER_COMMIT
                {
                    self.publish_chunk(&std::mem::take(&mut chunk), &merged, &mut failed)?;
                    meter.iter_mut().for_each(|meter| meter.set(done as u64));
                    bytes = 0;
                }
            }
            merged.clear();
        }
    }

    fn publish_chunk(
        &mut self,
        chunk: &[u32],
        merged: &BTreeSet<u32>,
        failed: &mut BTreeSet<u32>,
    ) -> Result<()> {
        let (review, settings, withdrawn) =
            (self.stage.review(), &self.settings, self.stage.withdrawn()?.changesets);
        let find = |changeset| match review.adiff(changeset) {
            _ if withdrawn.contains(&changeset) => Ok(Found::Gone),
            None => Ok(Found::Expired),
            Some(path) if path.metadata().is_ok_and(|file| file.len() == 0) => Ok(Found::Gone),
            Some(path) => Digest::read(changeset, &path, settings)
                .map(|digest| Found::Adiff(Box::new(digest))),
        };
        let (mut memory, mut all) = (Memory::begin(self.ledger)?, Vec::new());
        let (staged, mut unlisted) =
            (self.stage.position()?.map(|state| state.timestamp), BTreeSet::new());
        map_uneven_in_order(
            chunk.iter().copied().map(Ok),
            |changeset| Ok((changeset, find(changeset))),
            |(changeset, found)| {
                match found {
                    Ok(mut found) => {
                        let was_listed = memory
                            .record(changeset)?
                            .is_some_and(|record| !record.lists.is_empty());
                        unlisted.extend(was_listed.then_some(changeset));
                        match &mut found {
                            Found::Adiff(digest) => self.learn(
                                &mut memory,
                                changeset,
                                digest,
                                merged.contains(&changeset),
                                staged,
                            )?,
                            Found::Gone => withdraw::forget(&mut memory, changeset)?,
                            Found::Expired => {}
                        }
                        all.push((changeset, found));
                    }
                    Err(error) => {
                        note!("{error:#}");
                        failed.insert(changeset);
                    }
                }
                Ok(())
            },
        )?;
        for (changeset, found) in &all {
            self.render(&mut memory, *changeset, found, unlisted.contains(changeset))?;
            memory.delete(&Table::Stale.of(*changeset))?;
        }
        // The queue and the marks outlast a kill up to here, and would give the same files again.
        self.publish()?;
        memory.commit()?;
        let keeps = |found: &Found| self.settings.options.pages && matches!(found, Found::Adiff(_));
        all.iter().try_for_each(|(changeset, found)| review.done(*changeset, keeps(found)))
    }

    fn learn(
        &self,
        memory: &mut Memory,
        changeset: u32,
        digest: &mut Digest,
        is_merged: bool,
        staged: Option<Time>,
    ) -> Result<()> {
        let (options, known) = (self.settings.options, memory.record(changeset)?);
        if known.is_none() {
            for entry in [Entry::Summary(changeset), Entry::Page(changeset)] {
                fs::read(self.bucket.path(&entry)).map_or(Ok(()), |published| {
                    withdraw::adopt_comment(memory, changeset, &published)
                })?;
            }
        }
        let (mut record, summary) =
            (known.unwrap_or_default(), std::mem::take(&mut digest.summary));
        // Its mapper's past is settled once, so that a later backfill does not change the priority.
        let is_settled = record.summary.start == summary.start && !record.signs.shares.is_empty();
        let mut past = record.signs.past;
        if let Some((uid, start)) = summary.uid.zip(summary.start).filter(|_| !is_settled) {
            memory.meet(uid, changeset, start)?;
            past = memory.past(uid, changeset, start)?;
        }
        record.signs = Signs { past, ..std::mem::take(&mut digest.signs) };
        if options.pages {
            record.names = std::mem::take(&mut digest.names);
            if self.settings.is_purge {
                digest.body.take_if(|_| record.lists.is_empty());
            } else {
                record.lists = std::mem::take(&mut digest.lists);
            }
        }
        let end = summary.end.unwrap_or_default();
        record.summary = summary;
        memory.put(&Table::Records.of(changeset), &record)?;
        let neighbour_seconds =
            options.pages.then(|| options.days.saturating_mul(DAY_SECONDS as u32));
        memory.set_edits(changeset, &digest.edits, neighbour_seconds)?;
        if is_merged {
            // A backfill's changesets count from today, so that its later ones still meet them.
            let counted_from = end.max(staged.unwrap_or_default().plus(-DAY_SECONDS));
            memory.expire_at(Expiry::Window, end, changeset)?;
            memory.expire_at(Expiry::Edits, counted_from, changeset)?;
            memory.update_state(|state| state.newest = state.newest.max(end.known()))?;
            digest.footprint.record(memory)?;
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
        let (options, page_entry) = (self.settings.options, Entry::Page(changeset));
        let Some(record) = memory.record(changeset)? else {
            let is_here = |entry: &Entry| self.bucket.path(entry).exists();
            if was_listed || [Entry::Summary(changeset), page_entry.clone()].iter().any(is_here) {
                self.obsolete.extend([Entry::Summary(changeset), page_entry]);
            }
            return Ok(());
        };
        let said = memory.comment(changeset)?;
        let summary = with_context(&record, said.as_ref());
        if options.summaries {
            self.write(Entry::Summary(changeset), &(serde_json::to_string(&summary)? + "\n"))?;
        }
        if !options.pages {
            return Ok(());
        }
        Row::new(&summary, &record, said.as_ref()).store(memory)?;
        let Found::Adiff(digest) = found else { return Ok(()) };
        if let Some(body) = &digest.body {
            let tiles = if options.tiles.is_none() {
                self.request_context(memory, &body.places)?
            } else {
                Vec::new()
            };
            self.write(page_entry, &page::write(&self.settings, memory, &summary, body, &tiles)?)?;
        } else if was_listed || self.bucket.path(&page_entry).exists() {
            self.obsolete.push(page_entry);
        }
        Ok(())
    }
}

fn with_context(record: &Record, said: Option<&StoredComment>) -> Summary {
    let comment = said.map(|said| &said.comment);
    let tag = |key| Some(comment?.tag(key)?.to_owned());
    let (priority, reasons) = priority::rate(&record.signs, comment);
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
    };
    let user = record.summary.user.clone().or_else(|| comment?.user.clone());
    Summary { user, context: Some(context), ..record.summary.clone() }
}
