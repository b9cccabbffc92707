//! What a folder remembers of a command line: all of its lasting settings, in one step.

use anyhow::Result;

use super::sources::{FETCH_HOST, for_any_snapshot};
use super::table::Life;
use super::values::{Origin, Value};
use super::{Settings, paths, secrets};
use crate::base::sys::log::note;
use crate::review::site;
use crate::run::stage::{Remembered, Stage};

/// Which settings a command leaves to those that follow it.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    pub target: &'a str,
    /// All that the pipeline needs, and not only the target's own.
    pub is_pipeline: bool,
}

/// What the folder remembers.
pub(crate) fn remembered(stage: &Stage) -> Result<Remembered> {
    stage.settings()?.map_or_else(|| inherited(stage), Ok)
}

/// Up to stage format 3, a folder remembers only what its last run has left traces of.
pub(crate) fn inherited(stage: &Stage) -> Result<Remembered> {
    let (mut all, progress) = (Vec::new(), stage.progress().unwrap_or_default());
    all.push(("FEED", stage.feed_of_format_3()?));
    let is_onramp_current = stage
        .onramp_ledger()?
        .first()
        .is_some_and(|last| Some(*last) >= progress.staged_sequence());
    all.push(("ONRAMP", is_onramp_current.then(|| "yes".into())));
    if let Some(last) =
        progress.review.then(|| site::Options::of_last_review(stage)).transpose()?.flatten()
    {
        let (tiles, credit) = last.tiles.map(|tiles| (tiles.template, tiles.credit)).unzip();
        all.extend([
            ("SUMMARY", last.summaries.then(|| "yes".into())),
            ("REVIEW", last.pages.then(|| "yes".into())),
            ("REVIEW_DAYS", Some(last.days.to_string())),
            ("MEMORY_DAYS", Some(last.memory_days.to_string())),
            ("REVIEW_FILTER", Some(last.filter).filter(|filter| !filter.is_empty())),
            (
                "WATCHES",
                last.watches.filter(|path| path.exists()).map(|path| path.display().to_string()),
            ),
            ("SITE", last.address),
            ("SITE_TITLE", last.title),
            ("TILES", tiles),
            ("TILES_CREDIT", credit),
        ]);
    }
    // What config.mk said must end when its line is removed.
    let config = super::ConfigFile::read(&stage.work().join("config.mk"))?;
    let is_given = |name: &str| name == "FEED" || !config.sets(name);
    Ok(all
        .into_iter()
        .filter(|(name, _)| is_given(name))
        .filter_map(|(name, text)| Some((name.to_owned(), text?)))
        .collect())
}

impl Settings {
    /// The settings of the command line that would last, and are not remembered yet.
    pub(crate) fn changes(&self, reach: Reach) -> Result<Remembered> {
        let (known, mut changes) = (remembered(&Stage::unchecked(&self.work))?, Remembered::new());
        for Value { setting, text, .. } in self.values.all().filter(|value| value.lasts(reach)) {
            let mut text = paths::lasting(setting.kind, text, &self.work)?;
            if setting.name == "IMPORT_FLAGS" && self.database.exists() {
                text = for_any_snapshot(&text)?;
            }
            if known.get(setting.name) != Some(&text) {
                changes.insert(setting.name.to_owned(), text);
            }
        }
        Ok(changes)
    }

    /// Stores those, and says each that later commands will notice.
    pub(crate) fn remember(&self, reach: Reach) -> Result<()> {
        let (stage, changes) = (Stage::unchecked(&self.work), self.changes(reach)?);
        if changes.is_empty() && !reach.is_pipeline {
            return Ok(());
        }
        let known = remembered(&stage)?;
        stage.change_settings(&known, |all| {
            all.extend(changes.clone());
            if reach.is_pipeline
                && (self.fetch_host.is_some() || self.values.is_typed("FETCH_FLAGS"))
            {
                all.remove(FETCH_HOST);
                all.extend(self.fetch_host.clone().map(|host| (FETCH_HOST.to_owned(), host)));
            }
        })?;
        let config = super::ConfigFile::read(&self.work.join("config.mk"))?;
        for Value { setting, .. } in self.values.all() {
            let before = known.get(setting.name).map_or(setting.default(), String::as_str);
            let Some(text) = changes.get(setting.name).filter(|text| *text != before) else {
                continue;
            };
            let [text, before] = [text, before].map(|text| secrets::masked(setting.kind, text));
            let was = if before.is_empty() { before } else { format!(", in place of {before}") };
            let but = if config.sets(setting.name) { "; config.mk wins over that" } else { "" };
            note!("the folder remembers {}={text}{was}{but}", setting.name);
        }
        let is_withheld =
            self.fetch_host.is_some() && self.values.origin("FETCH_FLAGS") == Origin::Default;
        if is_withheld && ["FEED", "ADIFFS"].iter().any(|name| changes.contains_key(*name)) {
            note!("FETCH_FLAGS were given for another host, and do not go to this one");
        }
        Ok(())
    }

    /// An import has used up the options that describe its snapshot.
    pub(crate) fn forget_snapshot_options(&self) -> Result<()> {
        let stage = Stage::unchecked(&self.work);
        let known = stage.settings()?.unwrap_or_default();
        let Some(flags) = known.get("IMPORT_FLAGS") else { return Ok(()) };
        let flags = for_any_snapshot(flags)?;
        stage.change_settings(&known, |all| _ = all.insert("IMPORT_FLAGS".into(), flags.clone()))
    }
}

impl Value {
    fn lasts(&self, Reach { target, is_pipeline }: Reach) -> bool {
        self.origin == Origin::CommandLine
            && match (self.setting.life, self.setting.name, target) {
                // The manual's systemd units leave the comments to `make review` in this way.
                (_, "CHANGESET_FEED", "run") => !self.text.is_empty(),
                // That is where the database has been put.
                (_, "DB", "restore") => true,
                (Life::Lasting, ..) => is_pipeline,
                (Life::LastingFrom(own), ..) => own == target,
                (Life::Command | Life::Environment, ..) => false,
            }
    }
}
