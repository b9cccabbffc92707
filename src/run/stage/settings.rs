//! The settings that the folder remembers.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Stage;
use crate::base::sys::{AtPath, if_present};

pub(super) const SETTINGS_FILE: &str = "settings";

/// Each setting's text, by its name.
pub type Remembered = BTreeMap<String, String>;

impl Stage {
    /// None for a stage that has yet to remember any.
    pub fn settings(&self) -> Result<Option<Remembered>> {
        self.read_json(SETTINGS_FILE)
    }

    /// Changes them in one step, starting from `inherited` if there are none yet. Any of them may
    /// hold a password, so the file is its owner's alone.
    pub fn change_settings(
        &self,
        inherited: &Remembered,
        change: impl Fn(&mut Remembered),
    ) -> Result<()> {
        self.change_private(SETTINGS_FILE, |before: Option<Remembered>| {
            let mut all = before.unwrap_or(inherited.clone());
            change(&mut all);
            Ok(all)
        })
    }

    /// An earlier release let everyone read them, unless it saw a password.
    pub fn hide_settings(&self) {
        let _ = fs::set_permissions(self.path(SETTINGS_FILE), Permissions::from_mode(0o600));
    }

    /// Writes only what is news, since that must wait for the disk and may find it full.
    pub(in crate::run) fn change_private<T: DeserializeOwned + Serialize + Clone + PartialEq>(
        &self,
        name: &str,
        change: impl Fn(Option<T>) -> Result<T>,
    ) -> Result<()> {
        let news = || {
            let before = self.read_json(name)?;
            change(before.clone()).map(|now| Some(now).filter(|now| before.as_ref() != Some(now)))
        };
        if news()?.is_none() {
            return Ok(());
        }
        // The batch's lock keeps two commands from losing each other's changes.
        let mut batch = self.batch(name)?;
        if let Some(now) = news()? {
            let text = serde_json::to_string_pretty(&now)? + "\n";
            batch.write_private(self.path(name), text.as_bytes())?;
        }
        batch.commit()
    }

    pub(in crate::run) fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path(name);
        let bytes = match if_present(fs::read(&path)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => bail!(
                "{}: may hold passwords, so only its owner can read it; run make as that user",
                path.display()
            ),
            bytes => bytes.at(&path)?,
        };
        let afterwards = match name {
            SETTINGS_FILE => "give all settings again, BUCKET= among them",
            _ => "give each earlier remote to `make withdraw` as BUCKET=",
        };
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).map_err(|error| {
                anyhow!("{}: {error}; mend it, or remove it and then {afterwards}", path.display())
            })
        };
        bytes.map(parse).transpose()
    }
}
