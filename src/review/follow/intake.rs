//! Takes one round's replies into the bucket and the memory.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Error, Result};

use super::missing;
use super::scope::Scope;
use super::source::Source;
use crate::base::model::Tally;
use crate::base::sys::log::note;
use crate::base::sys::publish::Batch;
use crate::feed::{Replies, Reply};
use crate::review::memory::Memory;
use crate::review::memory::followed::{Fetched, Followed};
use crate::review::memory::owed::{Debt, FeedTime, Owed};
use crate::run::bucket::{Bucket, Entry};
use crate::run::merging::commit_changesets;
use crate::run::stage::Stage;

/// A source that has never given an adiff is taken for a wrong one if it lacks so many.
const TELLING_MISSES: usize = 6;

pub struct Request {
    pub changeset: u32,
    pub followed: Followed,
    pub debt: Debt,
}

/// What has become of a file that could be read.
pub enum Taken {
    /// With its draft if it concerns the area.
    Adiff(Tally, Option<PathBuf>),
    /// We have had a fuller one.
    Stale,
}

/// What a round's replies tell of the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Works,
    /// It lacks nothing but what is late.
    Untried,
    /// It has never given an adiff, and lacks too few to tell.
    Doubtful,
    Fails,
}

impl Health {
    pub fn of(replies: &Replies<Request, Taken>, source: &Source, time: FeedTime) -> Health {
        let is_just_late = |(request, reply): &&(Request, Reply<Taken>)| {
            matches!(reply, Reply::NotFound) && missing::is_young(&request.followed, time)
        };
        let telling = replies.all.iter().filter(|one| !is_just_late(one)).map(|(_, reply)| reply);
        let telling = Vec::from_iter(telling);
        let has_refused =
            telling.iter().any(|reply| matches!(reply, Reply::Denied(_) | Reply::Failed(_)));
        let has_given_last = telling.last().is_some_and(|reply| reply.is_good());
        match telling.len() {
            0 => Health::Untried,
            _ if replies.are_sound(|| has_given_last || source.works()) => Health::Works,
            ..TELLING_MISSES if !source.has_worked() && !has_refused => Health::Doubtful,
            _ => Health::Fails,
        }
    }
}

pub struct Intake<'a> {
    stage: &'a Stage,
    scope: &'a Scope,
    batch: Batch,
    time: FeedTime,
    health: Health,
    pub published: Vec<u32>,
    /// They were published, and now miss the area.
    pub gone: Vec<u32>,
    /// They are newly listed as not to be had.
    pub missing: Vec<u32>,
    /// The first.
    pub failure: Option<Error>,
}

impl<'a> Intake<'a> {
    pub fn new(
        stage: &'a Stage,
        scope: &'a Scope,
        batch: Batch,
        time: FeedTime,
        health: Health,
    ) -> Intake<'a> {
        Intake {
            stage,
            scope,
            batch,
            time,
            health,
            published: Vec::new(),
            gone: Vec::new(),
            missing: Vec::new(),
            failure: None,
        }
    }

    /// The files are published before `memory` is committed, so after a kill they are only fetched again.
    pub fn commit(&mut self, memory: &mut Memory, all: Vec<(Request, Reply<Taken>)>) -> Result<()> {
        for (request, reply) in all {
            self.take(memory, request, reply)?;
        }
        self.batch.sync_drafts()?;
        let stage = self.stage;
        let bucket = Bucket::beside(self.stage);
        let lock = stage.merge_lock()?;
        let unsure = self.unsure(memory, lock.progress().restored)?;
        commit_changesets(stage, &lock, &bucket, &mut self.batch, &self.published, &unsure)?;
        bucket.delete(&lock, self.gone.iter().map(|&changeset| Entry::Changeset(changeset)))?;
        stage.review().enqueue(&lock, self.gone.iter().map(|&changeset| (changeset, None)))
    }

    /// The changesets whose files must not replace the remote's. The original of a restored folder
    /// may have sent more of any that is owed, and that holds until it has come whole.
    fn unsure(&self, memory: &Memory, is_restored: bool) -> Result<BTreeSet<u32>> {
        let mut marked = self.stage.unsure();
        let mut unsure = BTreeSet::new();
        for (owed, _) in memory.debts()? {
            if let Owed::Adiff(changeset) = owed
                && (is_restored || marked.contains(changeset)?)
            {
                unsure.insert(changeset);
            }
        }
        Ok(unsure)
    }

    fn take(&mut self, memory: &mut Memory, request: Request, reply: Reply<Taken>) -> Result<()> {
        let Request { changeset, mut followed, mut debt } = request;
        debt.note(&reply, self.health == Health::Works, self.time);
        debt.run = self.scope.run;
        if self.health != Health::Fails {
            let now = self.time.now();
            debt.awaited_since = Some(debt.awaited_since.map_or(now, |since| since.min(now)));
        }
        match reply {
            Reply::File(Taken::Adiff(tally, draft), validator) => {
                let is_published = draft.is_some();
                self.publish(memory, changeset, &followed, draft)?;
                let source = self.scope.source;
                followed.fetched =
                    Some(Fetched { tally, source, validator, is_published, is_outdated: false });
                debt.validator = None;
            }
            Reply::Unchanged if debt.validator.is_none() => {
                followed.fetched.iter_mut().for_each(|fetched| fetched.is_outdated = false)
            }
            Reply::Useless(error, _) => note!("warning: {error:#}"),
            Reply::Failed(error) => _ = self.failure.get_or_insert(error),
            Reply::Denied(error) if self.health == Health::Fails => {
                self.failure.get_or_insert(error);
            }
            _ => {}
        }
        memory.set_debt(Owed::Adiff(changeset), &debt)?;
        self.scope.settle(memory, changeset, &followed)?;
        if self.health != Health::Fails
            && missing::list_if_due(memory, changeset, &followed, &debt, self.time)?
        {
            self.missing.push(changeset);
        }
        Ok(())
    }

    /// Puts `draft` in the place of what was published, as `before` tells.
    fn publish(
        &mut self,
        memory: &mut Memory,
        changeset: u32,
        before: &Followed,
        draft: Option<PathBuf>,
    ) -> Result<()> {
        let path = Bucket::beside(self.stage).path(&Entry::Changeset(changeset));
        if let Some(draft) = draft {
            self.batch.add(draft, path);
            self.published.push(changeset);
            return memory.add_comment(changeset, before.comment.clone());
        }
        // A killed run may have published it without a note.
        if before.is_published() || memory.is_reviewed(changeset)? || path.exists() {
            self.gone.push(changeset);
        }
        Ok(())
    }
}
