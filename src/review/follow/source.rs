//! The server or folder that has the adiffs, and whether it is known to work. A mistyped address
//! says "not found" just as a late file does.
//!
//! So it counts as working only while it gives another adiff, or one that it has given before. Object
//! stores deny what they lack, so a 403 is a missing file, unless the source has said "not found" before.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Error, Result, anyhow};

use super::scope::Scope;
use crate::base::format::adiff::Reader;
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::feed::{Download, Published, Reply, Validator};
use crate::review::memory;
use crate::review::memory::followed::Following;
use crate::run::bucket::Entry;
use crate::run::stage::Stage;

/// One may be withdrawn, or dropped for its age.
const REMEMBERED_ADIFFS: usize = 3;

pub struct Source {
    published: Published,
    /// A pause that it has asked an earlier run for.
    quiet_until: Option<Time>,
    seen: Mutex<Seen>,
}

/// What its replies have shown.
struct Seen {
    /// The last adiffs that it has given, the newest last.
    last_given: Vec<GivenAdiff>,
    /// As in `Following`.
    says_not_found: bool,
    /// In this round.
    has_denied_list: bool,
}

type GivenAdiff = (u32, Option<Validator>);

impl Source {
    pub fn new(stage: &Stage, published: Published, scope: &Scope) -> Result<Source> {
        memory::change(stage, |memory| {
            let following = memory.following()?;
            let mut last_given = Vec::new();
            for &changeset in &following.last_given {
                if let Some(followed) = memory.followed(changeset)? {
                    last_given.push((changeset, followed.validator(scope.source).cloned()));
                }
            }
            let quiet_until = following.quiet_until.filter(|time| *time > Time::now());
            let says_not_found = following.says_not_found;
            let seen = Mutex::new(Seen { last_given, says_not_found, has_denied_list: false });
            Ok(Source { published, quiet_until, seen })
        })
    }

    pub fn address(&self) -> String {
        self.published.address()
    }

    /// What the next round must know of it.
    pub fn store(&self, following: &mut Following) {
        following.quiet_until = self.quiet_until.or(self.published.quiet_until());
        let seen = self.seen();
        following.says_not_found = seen.says_not_found;
        following.last_given = seen.last_given.iter().map(|(changeset, _)| *changeset).collect();
    }

    pub fn adiff(&self, changeset: u32, known: Option<&Validator>) -> Reply<Download> {
        self.ask(|| self.published.adiff(&Entry::Changeset(changeset).path(), known))
    }

    pub fn text(&self, entry: &Entry, known: Option<&Validator>) -> Reply<String> {
        self.ask(|| {
            let reply = self.published.text(&entry.path(), known);
            self.seen().has_denied_list |= matches!(reply, Reply::Denied(_));
            reply
        })
    }

    /// A denial from one that says "not found" of what it lacks shuts us out.
    fn ask<T>(&self, request: impl FnOnce() -> Reply<T>) -> Reply<T> {
        if let Some(until) = self.quiet_until {
            let address = self.address();
            return Reply::Failed(anyhow!(
                "{address}: has asked for a pause until {until}; run again then"
            ));
        }
        let reply = request();
        let mut seen = self.seen();
        seen.says_not_found |= matches!(reply, Reply::NotFound);
        match reply {
            Reply::Denied(error) if seen.says_not_found => Reply::Failed(error),
            reply => reply,
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_given(&self, changeset: u32, validator: Option<Validator>) {
        let mut seen = self.seen();
        // One that gives new adiffs has shut nobody out, so it has come to deny what it lacks.
        seen.says_not_found &= !seen.has_denied_list;
        seen.last_given.retain(|(known, _)| *known != changeset);
        seen.last_given.push((changeset, validator));
        if seen.last_given.len() > REMEMBERED_ADIFFS {
            seen.last_given.remove(0);
        }
    }

    /// Whether any source has ever given this folder an adiff.
    pub fn has_worked(&self) -> bool {
        !self.seen().last_given.is_empty()
    }

    /// Whether it still gives an adiff that it has given. Before it has given any, a source of
    /// ours is known by its index.
    pub fn works(&self) -> bool {
        let is_adiff = |file: Download| Reader::new(file.open()?).next_action();
        let is_there = |(changeset, validator): &GivenAdiff| {
            self.adiff(*changeset, validator.as_ref()).read(is_adiff).is_good()
        };
        let has_index =
            || self.text(&Entry::IndexState, None).read(|text| State::parse(&text)).is_good();
        let last_given = self.seen().last_given.clone();
        self.published.lists_any_adiff().is_some_and(|any| any || last_given.is_empty())
            || last_given.iter().rev().any(is_there)
            || last_given.is_empty() && has_index()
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
