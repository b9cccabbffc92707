//! Asks the source for the adiffs that are owed. One that is late, missing or damaged holds up no other.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};

use super::intake::{Health, Intake, Request, Taken};
use super::missing;
use super::scope::Scope;
use super::source::Source;
use crate::base::sys::log::note;
use crate::base::sys::order::Order;
use crate::base::sys::output::Output;
use crate::base::sys::publish;
use crate::changes::clip::Scan;
use crate::feed::{Reply, ask_each};
use crate::review::memory::owed::{FeedTime, Owed};
use crate::review::memory::{self, Memory};
use crate::run::settings::Settings;
use crate::run::stage::{Stage, Withdrawn};

const CONNECTIONS: usize = 3;
/// A round ends after so long, so that what it has fetched gets its pages.
const ROUND: Duration = Duration::from_secs(8);
/// A source that has never given an adiff is first asked for so many of the newest, since it may not reach back to the oldest.
const NEWEST_FIRST: usize = 10;

pub struct Outcome {
    pub published: usize,
    /// Some are left for another round.
    pub has_more: bool,
    /// Of the source, or of a single file.
    pub failure: Option<Error>,
    pub health: Health,
}

/// Changesets with wide boxes wait until the feed `is_read`.
pub fn fetch(
    settings: &Settings,
    stage: &Stage,
    source: &Source,
    scope: &Scope,
    is_read: bool,
) -> Result<Outcome> {
    let time = memory::change(stage, |memory| Ok(memory.state()?.feed_time))?;
    let withdrawn = stage.withdrawn()?;
    let mut due = memory::change(stage, |memory| due(memory, scope, source, time))?;
    due.retain(|request| !withdrawn.contains(request.changeset));
    due.retain(|request| is_read || !missing::is_wide(&request.followed));
    let total = due.len();

    let batch = stage.batch("follow")?;
    let map_site = settings.review.map_site.as_ref();
    let asker = Asker { source, scope, withdrawn: &withdrawn, map_site, drafts: batch.scratch() };
    let started = Instant::now();
    let some = due.into_iter().take_while(|_| started.elapsed() < ROUND);
    let replies = ask_each(some, CONNECTIONS, |request| asker.ask(request), || source.works())?;

    let health = Health::of(&replies, source, time);
    let has_more = replies.all.len() < total;
    let mut intake = Intake::new(stage, scope, batch, time, health);
    memory::change(stage, |memory| intake.commit(memory, replies.all))?;
    let Intake { published, gone, missing, failure, .. } = intake;
    if let Some(first) = gone.first() {
        note!(
            "{} changesets, such as {first}, no longer meet the area, and leave the site",
            gone.len()
        );
    }
    if let Some(first) = missing.first() {
        let count = missing.len();
        let address = source.address();
        note!(
            "warning: the site lists {count} more changesets, such as {first}, whose adiffs could not be had from {address}"
        );
    }
    if health == Health::Doubtful {
        note!("warning: {:#}", source.has_nothing());
    }
    let failure = failure.or_else(|| (health == Health::Fails).then(|| source.has_nothing()));
    Ok(Outcome { published: published.len(), has_more, failure, health })
}

/// The narrow ones first, and of those first what has waited longest.
fn due(memory: &Memory, scope: &Scope, source: &Source, time: FeedTime) -> Result<Vec<Request>> {
    let mut due = Vec::new();
    for (owed, debt) in memory.debts()? {
        if let Owed::Adiff(changeset) = owed
            && debt.run != scope.run
            && debt.is_due(time)
            && let Some(followed) = memory.followed(changeset)?
        {
            due.push(Request { changeset, followed, debt });
        }
    }
    let turn = |request: &Request| (missing::is_wide(&request.followed), request.debt.run);
    due.order_by_key(turn);
    if !source.has_worked()
        && let Some(first) = due.chunk_by_mut(|a, b| turn(a) == turn(b)).next()
    {
        first.rotate_right(NEWEST_FIRST.min(first.len()));
    }
    Ok(due)
}

struct Asker<'a> {
    source: &'a Source,
    scope: &'a Scope,
    withdrawn: &'a Withdrawn,
    map_site: Option<&'a String>,
    drafts: &'a Path,
}

impl Asker<'_> {
    /// An error is our own, such as a full disk.
    fn ask(&self, Request { changeset, followed, debt }: &Request) -> Result<Reply<Taken>> {
        let known = debt.validator.as_ref().or(followed.validator(self.scope.source));
        let reply = self.source.adiff(*changeset, known);
        let scanned =
            reply.read(|file| Ok((Scan::of(file.open()?, *changeset, self.scope.area())?, file)));
        if let Reply::File(_, validator) = &scanned {
            self.source.has_given(*changeset, validator.clone());
        }
        scanned.try_map(|(scan, file)| {
            let had = followed.fetched.as_ref();
            let had = had.filter(|had| had.is_published || had.source == self.scope.source);
            if had.is_some_and(|had| scan.tally.is_less_than(&had.tally)) {
                return Ok(Taken::Stale);
            }
            let draft = self.drafts.join(changeset.to_string());
            let concerns_area = !scan.misses_area()
                && scan.clip(
                    file.open()?,
                    Output::create(&draft, true)?,
                    self.map_site.cloned(),
                )?;
            if concerns_area {
                self.withdrawn.hide_in_draft(&draft)?;
            } else {
                publish::remove(&draft)?;
            }
            Ok(Taken::Adiff(scan.tally, concerns_area.then_some(draft)))
        })
    }
}
