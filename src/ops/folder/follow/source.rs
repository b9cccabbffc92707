//! The server or folder that has the adiffs, and whether it is known to work. A mistyped address
//! says "not found" just as a late file does.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Error, Result, anyhow};

use super::change;
use super::scope::Scope;
use crate::format::adiff::Reader;
use crate::format::state::State;
use crate::model::Time;
use crate::store::bucket::Entry;
use crate::store::feed::{Download, Published, Reply, Validator};
use crate::store::memory::followed::Following;
use crate::store::stage::Stage;

/// One may be withdrawn, or dropped for its age.
const WITNESSES: usize = 3;

pub struct Source {
    published: Published,
    /// A pause that it has asked an earlier run for.
    quiet_until: Option<Time>,
    /// The last adiffs that it has given, the newest last.
    witnesses: Mutex<Vec<Witness>>,
}

type Witness = (u32, Option<Validator>);

impl Source {
    pub fn new(stage: &Stage, published: Published, scope: &Scope) -> Result<Source> {
        change(stage, |memory| {
            let following = memory.following()?;
            let mut witnesses = Vec::new();
            for &changeset in &following.witnesses {
                if let Some(followed) = memory.followed(changeset)? {
                    witnesses.push((changeset, followed.validator(scope.source).cloned()));
                }
            }
            let quiet_until = following.quiet_until.filter(|time| *time > Time::now());
            Ok(Source { published, quiet_until, witnesses: Mutex::new(witnesses) })
        })
    }

    pub fn address(&self) -> String {
        self.published.address()
    }

    /// What the next round must know of it.
    pub fn store(&self, following: &mut Following) {
        following.quiet_until = self.quiet_until.or(self.published.quiet_until());
        following.witnesses = self.witnesses().iter().map(|(changeset, _)| *changeset).collect();
    }

    pub fn adiff(&self, changeset: u32, known: Option<&Validator>) -> Reply<Download> {
        let ask = || self.published.adiff(&Entry::Changeset(changeset).path(), known);
        self.pause().map_or_else(ask, Reply::Failed)
    }

    pub fn text(&self, entry: &Entry, known: Option<&Validator>) -> Reply<String> {
        self.pause().map_or_else(|| self.published.text(&entry.path(), known), Reply::Failed)
    }

    fn pause(&self) -> Option<Error> {
        let until = self.quiet_until?;
        Some(anyhow!("{}: has asked for a pause until {until}; run again then", self.address()))
    }

    fn witnesses(&self) -> MutexGuard<'_, Vec<Witness>> {
        self.witnesses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_given(&self, changeset: u32, validator: Option<Validator>) {
        let mut witnesses = self.witnesses();
        witnesses.retain(|(known, _)| *known != changeset);
        witnesses.push((changeset, validator));
        if witnesses.len() > WITNESSES {
            witnesses.remove(0);
        }
    }

    /// Whether any source has ever given this folder an adiff.
    pub fn has_worked(&self) -> bool {
        !self.witnesses().is_empty()
    }

    /// Whether it still gives an adiff that it has given. Before it has given any, a source of
    /// ours is known by its index.
    pub fn works(&self) -> bool {
        let is_adiff = |file: Download| Reader::new(file.open()?).next_action();
        let is_there = |(changeset, validator): &Witness| {
            self.adiff(*changeset, validator.as_ref()).read(is_adiff).is_good()
        };
        let has_index =
            || self.text(&Entry::IndexState, None).read(|text| State::parse(&text)).is_good();
        let witnesses = self.witnesses().clone();
        self.published.has_folder_of_adiffs()
            || witnesses.iter().rev().any(is_there)
            || witnesses.is_empty() && has_index()
    }

    /// The error for one that does not work, and gives no other cause.
    pub fn has_nothing(&self) -> Error {
        let remedy = if self.has_worked() {
            "not even one that was had before; check ADIFFS=, or try again later"
        } else {
            "so check ADIFFS=, and that it reaches back to FROM"
        };
        anyhow!("{}/changesets: no adiff can be had there, {remedy}", self.address())
    }
}
