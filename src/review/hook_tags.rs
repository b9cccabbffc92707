//! Gives `HOOK` what the mappers wrote of an adiff's changesets, in a form that `--changesets` reads.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::comments;
use super::memory::{self, Memory};
use crate::base::format::adiff::for_each_action;
use crate::base::format::summary::{Context, Summary};
use crate::run::settings::Settings;

/// For so long it waits for a `make review` that is fetching the same comments.
const COMMENTS_PATIENCE: Duration = Duration::from_secs(5);
const NO_TAGS: &str = "<osm/>\n";

pub struct HookTags<'a> {
    settings: &'a Settings,
    has_fetched: bool,
}

impl<'a> HookTags<'a> {
    pub fn new(settings: &'a Settings) -> HookTags<'a> {
        HookTags { settings, has_fetched: false }
    }

    /// The first call fetches the new comments.
    pub fn of(&mut self, adiff: &Path) -> Result<String> {
        let Some(feed) = self.feed() else { return Ok(NO_TAGS.into()) };
        if !self.has_fetched {
            comments::fetch_or_warn(self.settings, feed, COMMENTS_PATIENCE);
            self.has_fetched = true;
        }
        let mut changesets = BTreeSet::new();
        for_each_action(adiff, |action| {
            changesets.extend(action.is_edit().then_some(action.new.element.author.changeset));
            Ok(())
        })?;
        let ledger = memory::open(&self.settings.stage()?)?;
        let memory = Memory::begin(&ledger)?;
        let mut text = String::new();
        for changeset in changesets {
            let Some(said) = memory.comment(changeset)? else { continue };
            let context = Some(Context { tags: Some(said.comment.tags), ..Context::default() });
            let summary = Summary { changeset: Some(changeset), context, ..Summary::default() };
            text += &(serde_json::to_string(&summary)? + "\n");
        }
        Ok(if text.is_empty() { NO_TAGS.into() } else { text })
    }

    /// A run that leaves the comments to `make review` still owes the hook its tags.
    fn feed(&self) -> Option<&'a str> {
        let Settings { values, changeset_feed, review, .. } = self.settings;
        let standing = Some(values.standing("CHANGESET_FEED")).filter(|feed| !feed.is_empty());
        changeset_feed.as_deref().or(standing).filter(|_| review.is_on())
    }
}
