//! Publishes a summary and a page for each merged changeset, a front page and an Atom feed.
//! Only what is out of date is written. `docs/review.md` describes the results.

mod atom;
mod comments;
mod front;
mod html;
mod page;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

pub use self::comments::fetch as fetch_comments;
use crate::format::changesets::FIELDS;
use crate::model::Time;
use crate::ops::adiffs::attribution::for_each_attributed;
use crate::ops::adiffs::pick_actions::matches;
use crate::ops::criteria::expression::Filter;
use crate::ops::review::picture::Tiles;
use crate::ops::review::summary::Summary;
use crate::store::bucket::{Bucket, Entry};
use crate::store::stage::{Lock, Review, Stage};
use crate::sys::log::note;
use crate::sys::parallel::map_in_order;
use crate::sys::publish::{self, Batch};

const DAY_SECONDS: i64 = 86_400;
const CHANGESETS_PER_COMMIT: usize = 256;
/// Beside a summary's own fields: whether the changeset has a page.
const LISTED: &str = "listed";

/// What to publish.
#[derive(Debug)]
#[non_exhaustive]
pub struct Options {
    /// `summaries/<id>.json`
    pub summaries: bool,
    /// The site in `review/`.
    pub pages: bool,
    /// How many days the front page and the feed reach back.
    pub days: u16,
    /// In the filter language: a changeset is on the site if one of its actions matches.
    pub filter: String,
    /// A map behind the pictures.
    pub tiles: Option<Tiles>,
}

impl Default for Options {
    fn default() -> Options {
        Options { summaries: false, pages: false, days: 7, filter: String::new(), tiles: None }
    }
}

struct Site<'a> {
    stage: &'a Stage,
    review: Review<'a>,
    bucket: Bucket<'a>,
    options: &'a Options,
    filter: Filter,
}

/// Brings the bucket of `work` up to date. A changeset that fails does not hold up the others.
pub fn build(work: &Path, options: &Options) -> Result<()> {
    let filter = options
        .filter
        .parse()
        .map_err(|error| crate::sys::usage::usage(format_args!("bad --filter: {error}")))?;
    let stage = Stage::of_work(work)?;
    let site = Site {
        stage: &stage,
        review: stage.review(),
        bucket: Bucket::beside(&stage),
        options,
        filter,
    };
    let (review, mut batch) = (&site.review, stage.batch("review")?);
    let settings = format!("{} {options:?}\n", crate::VERSION);
    let is_new = review.memo("settings")? != settings;
    let mut held = stage.hold()?;
    if !std::mem::replace(&mut held.progress.review, true) || is_new {
        review.enqueue(
            &held,
            site.bucket.changesets()?.into_iter().map(|(id, path)| (id, Some(path))),
        )?;
    }
    held.save()?;
    let merged = held.progress.merged;
    drop(held);
    let mut due = review.take()?;
    if is_new {
        due.extend(review.summarised()?);
        due.sort_unstable();
        due.dedup();
    }

    // The front page is marked first, so that a kill cannot leave it behind.
    if !due.is_empty() {
        review.set_memo(&mut batch, "front", "")?;
    }
    let mut failed = 0;
    for some in due.chunks(CHANGESETS_PER_COMMIT) {
        failed += site.publish(&mut batch, some)?;
    }
    // The front page also changes as changesets leave it, which is looked into hourly.
    let now = stage
        .position()?
        .and_then(|position| position.timestamp.known())
        .unwrap_or(Time::now())
        .min(Time::now());
    let hour = (now.unix() / 3600).to_string();
    let front = review.memo("front")?;
    if front != hour || is_new {
        if options.pages {
            site.publish_front(&mut batch, now)?;
        }
        if review.memo("expired")? != hour {
            site.expire()?;
            review.set_memo(&mut batch, "expired", &hour)?;
        }
        batch.then();
        review.set_memo(&mut batch, "front", &hour)?;
        review.set_memo(&mut batch, "settings", &settings)?;
        site.commit(&mut batch)?;
    }
    stage.update(|progress| progress.reviewed = merged)?;
    ensure!(
        failed == 0,
        "{failed} changesets could not be reviewed; mend the cause above and run again"
    );
    Ok(())
}

impl Site<'_> {
    /// Returns how many failed.
    fn publish(&self, batch: &mut Batch, changesets: &[u32]) -> Result<usize> {
        let (review, mut done) = (&self.review, Vec::new());
        let work = |changeset| Ok((changeset, self.render(changeset)));
        map_in_order(changesets.iter().copied().map(Ok), work, |(changeset, rendered)| {
            let (summary_path, page_path) = (
                self.bucket.path(&Entry::Summary(changeset)),
                self.bucket.path(&Entry::Page(changeset)),
            );
            match rendered {
                Err(error) => {
                    note!("{error:#}");
                    return Ok(());
                }
                Ok(None) => {
                    [summary_path, page_path].iter().try_for_each(|path| publish::remove(path))?;
                    review.forget(changeset)?;
                    done.push((changeset, false));
                }
                Ok(Some((mut summary, page))) => {
                    review.set_summary(batch, changeset, &summary)?;
                    let is_listed =
                        summary.as_object_mut().and_then(|fields| fields.shift_remove(LISTED))
                            == Some(true.into());
                    if self.options.summaries {
                        batch.write(summary_path, format!("{summary}\n").as_bytes())?;
                    }
                    match page {
                        Some(page) => batch.write(page_path, page.as_bytes())?,
                        None if self.options.pages && !is_listed => publish::remove(&page_path)?,
                        None => {}
                    }
                    done.push((changeset, self.options.pages));
                }
            }
            Ok(())
        })?;
        self.commit(batch)?;
        done.iter().try_for_each(|&(changeset, keep_adiff)| review.done(changeset, keep_adiff))?;
        Ok(changesets.len() - done.len())
    }

    /// The summary and the page; None for a changeset that is withdrawn.
    fn render(&self, changeset: u32) -> Result<Option<(Value, Option<String>)>> {
        let (mut actions, mut is_listed) = (Vec::new(), false);
        let adiff = self.review.adiff(changeset);
        let mut summary = match &adiff {
            Some(path) if path.metadata().is_ok_and(|metadata| metadata.len() == 0) => {
                return Ok(None);
            }
            Some(path) => {
                let mut summary = Summary::default();
                for_each_attributed(&[path], |action, author| {
                    summary.add(&action, &author);
                    if self.options.pages {
                        is_listed = is_listed || matches(&self.filter, &action, &author);
                        actions.push(action);
                    }
                    Ok(())
                })?;
                summary.to_json(changeset)
            }
            None => match self.review.summary(changeset)? {
                Some(summary) => summary,
                None => return Ok(None),
            },
        };
        let comment = self.review.comment(changeset)?.unwrap_or_default();
        FIELDS.iter().for_each(|&field| summary[field] = comment[field].clone());
        if summary["user"].is_null() {
            summary["user"] = comment["user"].clone();
        }
        if adiff.is_some() {
            summary[LISTED] = is_listed.into();
        }
        let page = is_listed.then(|| page::write(&summary, &actions, self.options.tiles.as_ref()));
        Ok(Some((summary, page)))
    }

    fn publish_front(&self, batch: &mut Batch, now: Time) -> Result<()> {
        let since = now.plus(-i64::from(self.options.days) * DAY_SECONDS);
        let mut listed = Vec::new();
        for changeset in self.review.summarised()? {
            let summary = self.review.summary(changeset)?;
            listed.extend(
                summary.filter(|summary| summary[LISTED] == true && end_of(summary) >= since),
            );
        }
        listed.sort_by_cached_key(end_of);
        listed.reverse();
        batch.write(
            self.bucket.path(&Entry::Site("index.html".into())),
            front::write(&listed, self.options.days, &self.options.filter).as_bytes(),
        )?;
        let identity = self.stage.zone_text()?.unwrap_or_default();
        batch.write(
            self.bucket.path(&Entry::Site("feed.atom".into())),
            atom::write(&listed, &identity, now).as_bytes(),
        )
    }

    /// Pages and summaries stay in the bucket; only what they were made from goes.
    fn expire(&self) -> Result<()> {
        let Some(now) = self.stage.clock()?.now() else { return Ok(()) };
        let limit = now.plus(-(i64::from(self.options.days) + 2) * DAY_SECONDS);
        for changeset in self.review.summarised()? {
            if self.review.summary(changeset)?.is_none_or(|summary| end_of(&summary) < limit) {
                self.review.forget(changeset)?;
            }
        }
        self.review.drop_comments(limit)
    }

    /// Under the lock that the upload holds while it deletes what has arrived.
    fn commit(&self, batch: &mut Batch) -> Result<()> {
        batch.sync_drafts()?;
        let _merging = self.stage.lock(Lock::Merge)?;
        batch.commit()
    }
}

fn end_of(summary: &Value) -> Time {
    summary["end"].as_str().and_then(|text| text.parse().ok()).unwrap_or_default()
}

pub(crate) fn purge(_: &Stage, _: &crate::format::adiff::Withdrawn) -> Result<()> {
    Ok(())
}
pub(crate) fn adopt(_: &Stage, _: &[u8]) -> Result<()> {
    Ok(())
}
pub(crate) fn redo(_: &Stage, _: &crate::store::stage::Held, _: u32, _: &Path) -> Result<()> {
    Ok(())
}
pub(crate) fn check_watches(_: &Path) -> Result<Vec<std::path::PathBuf>> {
    Ok(Vec::new())
}
