//! `stage-data/review`: what the summaries and pages are made from, since the bucket's own files
//! leave with the upload. The folder is there only while they are wanted.
//!
//! A merged changeset moves from `new` through `taken` to `adiffs`, so that neither a kill nor a
//! merge in between can lose it. An empty file withdraws one.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};

use super::parts::numbered_entries;
use super::{Held, Lock, Stage};
use crate::format::state::State;
use crate::model::Time;
use crate::sys::publish::{self, Batch};
use crate::sys::{AtPath, if_present};

/// The planet's comments are all kept, since one can come before its edits.
const COMMENTS_PER_FILE: u32 = 1000;

pub struct Review<'a>(&'a Stage);

impl Stage {
    pub fn review(&self) -> Review<'_> {
        Review(self)
    }
}

impl Review<'_> {
    fn path(&self, name: impl AsRef<str>) -> PathBuf {
        self.0.path("review").join(name.as_ref())
    }

    fn ids(&self, folder: &str) -> Result<Vec<u32>> {
        Ok(numbered_entries(&self.path(folder), "")?
            .into_iter()
            .filter_map(|(id, _)| id.try_into().ok())
            .collect())
    }

    /// Links each published file, or withdraws a changeset that has none.
    pub fn enqueue(
        &self,
        held: &Held,
        merged: impl Iterator<Item = (u32, Option<PathBuf>)>,
    ) -> Result<()> {
        let queue = self.path("new");
        let mut merged = merged.peekable();
        if !held.progress.review || merged.peek().is_none() {
            return Ok(());
        }
        publish::create_folder(&queue)?;
        for (changeset, file) in merged {
            let path = queue.join(changeset.to_string());
            publish::remove(&path)?;
            file.map_or_else(|| fs::write(&path, ""), |file| fs::hard_link(file, &path))
                .at(&path)?;
        }
        publish::sync(&queue)
    }

    /// The changesets that were merged or got a comment, and are not `done` yet.
    pub fn take(&self) -> Result<Vec<u32>> {
        let _merging = self.0.lock(Lock::Merge)?;
        for changeset in self.ids("new")? {
            self.shift(changeset, "new", "taken")?;
        }
        let mut changesets = [self.ids("taken")?, self.ids("stale")?].concat();
        changesets.sort_unstable();
        changesets.dedup();
        Ok(changesets)
    }

    /// Two links to one file make a rename do nothing, so the source is removed too.
    fn shift(&self, changeset: u32, from: &str, to: &str) -> Result<()> {
        publish::create_folder(&self.path(to))?;
        let from = self.path(format!("{from}/{changeset}"));
        if_present(fs::rename(&from, self.path(format!("{to}/{changeset}")))).at(&from)?;
        publish::remove(&from)
    }

    /// The newest adiff that is kept, which is empty if the changeset is withdrawn.
    pub fn adiff(&self, changeset: u32) -> Option<PathBuf> {
        ["taken", "adiffs"]
            .map(|folder| self.path(format!("{folder}/{changeset}")))
            .into_iter()
            .find(|path| path.exists())
    }

    /// Only pages need the adiff again.
    pub fn done(&self, changeset: u32, keep_adiff: bool) -> Result<()> {
        self.shift(changeset, "taken", "adiffs")?;
        if !keep_adiff {
            publish::remove(&self.path(format!("adiffs/{changeset}")))?;
        }
        publish::remove(&self.path(format!("stale/{changeset}")))
    }

    /// The changesets that have a summary.
    pub fn summarised(&self) -> Result<Vec<u32>> {
        self.ids("summaries")
    }

    pub fn summary(&self, changeset: u32) -> Result<Option<Value>> {
        self.json(&format!("summaries/{changeset}"))
    }

    pub fn set_summary(&self, batch: &mut Batch, changeset: u32, summary: &Value) -> Result<()> {
        batch.write(self.path(format!("summaries/{changeset}")), summary.to_string().as_bytes())
    }

    pub fn forget(&self, changeset: u32) -> Result<()> {
        ["adiffs", "summaries"]
            .iter()
            .try_for_each(|folder| publish::remove(&self.path(format!("{folder}/{changeset}"))))
    }

    pub fn comment(&self, changeset: u32) -> Result<Option<Value>> {
        let file = self.json(&format!("comments/{}", changeset / COMMENTS_PER_FILE))?;
        Ok(file.and_then(|file| file.get(changeset.to_string()).cloned()))
    }

    /// Stores comments, later ones over earlier, and then the changeset feed's `position`.
    pub fn add_comments(&self, comments: Vec<(u32, Value)>, position: State) -> Result<()> {
        let (mut batch, mut files) = (self.0.batch("comments")?, BTreeMap::<u32, Vec<_>>::new());
        for (changeset, comment) in BTreeMap::from_iter(comments) {
            files.entry(changeset / COMMENTS_PER_FILE).or_default().push((changeset, comment));
        }
        let mut texts = Vec::new();
        for (number, comments) in files {
            let name = format!("comments/{number}");
            let mut file: Map<_, _> =
                self.json(&name)?.and_then(|file| file.as_object().cloned()).unwrap_or_default();
            for (changeset, comment) in comments {
                let is_news = file.insert(changeset.to_string(), comment.clone()) != Some(comment);
                if is_news && self.path(format!("summaries/{changeset}")).exists() {
                    batch.write(self.path(format!("stale/{changeset}")), b"")?;
                }
            }
            texts.push((name, Value::Object(file).to_string()));
        }
        batch.then();
        texts.iter().try_for_each(|(name, text)| batch.write(self.path(name), text.as_bytes()))?;
        batch.then();
        batch.write(self.path("comments-position"), position.to_text().as_bytes())?;
        batch.commit()
    }

    pub fn comments_position(&self) -> Result<Option<State>> {
        State::read(&self.path("comments-position"))
    }

    /// Drops the files of comments whose changesets all began before `limit`.
    pub fn drop_comments(&self, limit: Time) -> Result<()> {
        let is_old = |comment: &Value| {
            comment["created_at"]
                .as_str()
                .is_none_or(|text| text.parse().is_ok_and(|time: Time| time < limit))
        };
        for name in self.ids("comments")?.iter().map(|number| format!("comments/{number}")) {
            // Ids grow with time, so the files after a young one are young too.
            if !self
                .json(&name)?
                .iter()
                .filter_map(Value::as_object)
                .flat_map(Map::values)
                .all(is_old)
            {
                break;
            }
            publish::remove(&self.path(name))?;
        }
        Ok(())
    }

    /// A small text that one run leaves for the next.
    pub fn memo(&self, name: &str) -> Result<String> {
        self.0.text(&format!("review/{name}"))
    }

    pub fn set_memo(&self, batch: &mut Batch, name: &str, text: &str) -> Result<()> {
        batch.write(self.path(name), text.as_bytes())
    }

    /// All here can be had again or done without, so a damaged file counts as missing.
    fn json(&self, name: &str) -> Result<Option<Value>> {
        Ok(serde_json::from_str(&self.memo(name)?).ok())
    }
}
