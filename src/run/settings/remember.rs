//! What a folder remembers of a command line: all of its lasting settings, in one step.

use anyhow::Result;

use super::sources::{FETCH_HOST, for_any_snapshot};
use super::table::Life;
use super::values::{Origin, Value};
use super::{Settings, paths, secrets};
use crate::base::sys::log::note;
use crate::run::stage::{Remembered, Stage};

/// Which settings a command leaves to those that follow it.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    pub target: &'a str,
    /// All that the pipeline needs, and not only the target's own.
    pub is_pipeline: bool,
}

/// Finds the settings of a folder from before they were remembered.
pub type Inherit = fn(&Stage) -> Result<Remembered>;

/// What the folder remembers.
pub(crate) fn remembered(stage: &Stage, inherit: Inherit) -> Result<Remembered> {
    stage.settings()?.map_or_else(|| inherit(stage), Ok)
}

impl Settings {
    /// The settings of the command line that would last, and are not remembered yet.
    pub(crate) fn changes(&self, reach: Reach) -> Result<Remembered> {
        let known = remembered(&Stage::unchecked(&self.work), self.inherit)?;
        let mut changes = Remembered::new();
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
        let stage = Stage::unchecked(&self.work);
        let changes = self.changes(reach)?;
        if changes.is_empty() && !reach.is_pipeline {
            return Ok(());
        }
        let known = remembered(&stage, self.inherit)?;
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
            let is_noticed = |text: &&String| *text != before || config.sets(setting.name);
            let Some(text) = changes.get(setting.name).filter(is_noticed) else {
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
