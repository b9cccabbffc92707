//! Each setting's text, and where it comes from.
//!
//! Make evaluates its command line and `config.mk`, and hands over each variable as
//! `OSM_ADIFF_GIVEN_NAME` or `OSM_ADIFF_FILED_NAME`. So a variable that merely happens to be in the
//! environment sets nothing.

use std::collections::BTreeMap;
use std::env;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::table::{self, Kind, Life, Setting, words};
use super::{paths, secrets};
use crate::base::sys::args::Args;
use crate::run::stage::Remembered;

const GIVEN: &str = "OSM_ADIFF_GIVEN_";
const FILED: &str = "OSM_ADIFF_FILED_";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    CommandLine,
    ConfigFile,
    Environment,
    Remembered,
    Default,
}

impl Origin {
    /// The first that has a setting wins.
    const ALL: [Origin; 4] =
        [Origin::CommandLine, Origin::ConfigFile, Origin::Environment, Origin::Remembered];

    fn name(self) -> &'static str {
        ["command line", "config.mk", "environment", "remembered", "default"][self as usize]
    }
}

#[derive(Clone)]
pub(super) struct Value {
    pub setting: Setting,
    /// Empty for a setting that is off.
    pub text: String,
    pub origin: Origin,
    /// What the text would be without the command line.
    pub standing: String,
}

#[derive(Clone)]
pub struct Values(BTreeMap<&'static str, Value>);

/// The names of all variables on make's command line.
pub(super) fn given_names() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, _)| Some(name.to_string_lossy().strip_prefix(GIVEN)?.into()))
}

impl Setting {
    fn read(self, origin: Origin, work: &Path, remembered: &Remembered) -> Result<Option<String>> {
        let passed = match origin {
            Origin::CommandLine => env::var_os(format!("{GIVEN}{}", self.name)),
            Origin::ConfigFile => env::var_os(format!("{FILED}{}", self.name)),
            Origin::Environment => {
                env::var_os(self.name).filter(|_| self.life == Life::Environment)
            }
            Origin::Remembered | Origin::Default => {
                let text = remembered.get(self.name);
                return text.map(|text| paths::recalled(self.kind, text, work)).transpose();
            }
        };
        let remedy = "it is not UTF-8; save config.mk so, or rename the file";
        passed.map(|text| tidy(self.kind, text.to_str().context(remedy)?, work)).transpose()
    }
}

impl Values {
    pub(super) fn read(work: &Path, remembered: &Remembered) -> Result<Values> {
        let read = |setting: Setting| {
            let find = |origins: &[Origin]| {
                let found = origins.iter().find_map(|&origin| {
                    Some((setting.read(origin, work, remembered).transpose()?, origin))
                });
                let (text, origin) = found.unwrap_or((Ok(String::new()), Origin::Default));
                let text = text.context(setting.name)?;
                secrets::hide_in_log(setting.kind, &text);
                anyhow::Ok((
                    if text.is_empty() { setting.default().to_owned() } else { text },
                    origin,
                ))
            };
            let (text, origin) = find(&Origin::ALL)?;
            let standing = match origin {
                Origin::CommandLine => {
                    find(&Origin::ALL[1..]).map(|found| found.0).unwrap_or_default()
                }
                _ => text.clone(),
            };
            Ok((setting.name, Value { setting, text, origin, standing }))
        };
        table::all().map(read).collect::<Result<_>>().map(Values)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Value> {
        table::all().map(|setting| &self.0[setting.name])
    }

    pub fn text(&self, name: &str) -> &str {
        &self.0[name].text
    }

    pub fn origin(&self, name: &str) -> Origin {
        self.0[name].origin
    }

    pub fn is_typed(&self, name: &str) -> bool {
        self.origin(name) == Origin::CommandLine
    }

    /// What the next command will find, unless this one is remembered.
    pub fn standing(&self, name: &str) -> &str {
        &self.0[name].standing
    }

    pub(super) fn set(&mut self, name: &str, text: impl ToString, origin: Origin) {
        if let Some(value) = self.0.get_mut(name) {
            value.text = text.to_string();
            value.origin = origin;
        }
    }

    /// None for a setting that is off. An error names the setting.
    pub(super) fn convert<T>(
        &self,
        name: &str,
        convert: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Value { setting, text, .. } = &self.0[name];
        let converted = (!text.is_empty()).then(|| convert(text)).transpose();
        converted
            .map_err(|error| anyhow!("{name}={}: {error:#}", secrets::masked(setting.kind, text)))
    }

    pub(super) fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.convert(name, |text| text.parse().map_err(|error| anyhow!("{error:#}")))
    }

    pub(super) fn switch(&self, name: &str) -> Result<bool> {
        let is_on = self.convert(name, |text| match &*text.to_lowercase() {
            "yes" | "true" | "on" | "1" => Ok(true),
            "no" | "false" | "off" | "0" => Ok(false),
            _ => bail!("give yes or no"),
        })?;
        Ok(is_on == Some(true))
    }

    pub(super) fn number(&self, name: &str, least: u32) -> Result<Option<u32>> {
        self.convert(name, |text| {
            let number = text.parse().ok().filter(|number| *number >= least);
            number.with_context(|| format!("give a whole number of at least {least}"))
        })
    }

    /// What `take` makes of a tool's options, which must leave none.
    pub(super) fn options<T>(
        &self,
        name: &str,
        take: impl Fn(&mut Args) -> Result<T>,
    ) -> Result<T> {
        let of = |text: &str| {
            let mut args = Args::new(words(text)?);
            let options = take(&mut args)?;
            args.named([]).map(|[]| options)
        };
        self.convert(name, of)?.map_or_else(|| of(""), Ok)
    }

    /// One line for each setting that has a value or was turned off.
    pub fn listing(&self) -> String {
        let line = |Value { setting, text, origin, .. }: &Value| {
            let assignment = format!("{} = {}", setting.name, secrets::masked(setting.kind, text));
            format!("{assignment:<59} # {}\n", origin.name())
        };
        let is_set = |value: &&Value| !value.text.is_empty() || value.origin != Origin::Default;
        self.all().filter(|value| value.setting.name != "WORK").filter(is_set).map(line).collect()
    }
}

/// A setting as its writer meant it. Make keeps spaces and quotes, and leaves `~` to a shell.
fn tidy(kind: Kind, text: &str, work: &Path) -> Result<String> {
    let text = text.trim();
    let inside = |quote: char| {
        let inside = text.strip_prefix(quote)?.strip_suffix(quote)?;
        // Among options, quotes around a single word are that word's own.
        (!inside.contains(quote) && (kind != Kind::Options || inside.starts_with('-')))
            .then_some(inside)
    };
    let text = inside('"').or(inside('\'')).unwrap_or(text);
    paths::typed(kind, text, work)
}

/// An address that is printed on public pages.
pub(super) fn public_url(text: &str) -> Result<String> {
    let rest = text.strip_prefix("http://").or(text.strip_prefix("https://"));
    let host = rest.context("give an address that begins with https://")?.split('/').next();
    ensure!(
        !host.unwrap_or_default().contains('@'),
        "its login would be published; leave that out"
    );
    Ok(text.to_owned())
}
