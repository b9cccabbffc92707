//! The settings in force: taken from the environment, checked, and completed by what the working
//! folder remembers. Reading them changes nothing there.

mod config_file;
pub(crate) mod table;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

pub(crate) use self::config_file::ConfigFile;
use self::table::Setting;
use crate::format::zone;
use crate::model::Time;
use crate::ops::criteria::area::Area;
use crate::ops::criteria::expression::Filter;
use crate::ops::review::picture::Tiles;
use crate::store::osmx::Database;
use crate::store::stage::Stage;
use crate::sys::log::note;
use crate::sys::output::print;
use crate::sys::publish;

pub(crate) struct Settings(Vec<Value>);

struct Value {
    setting: Setting,
    text: String,
    origin: &'static str,
}

/// Prints each setting that has a value, and where that comes from.
pub fn print_in_force() -> Result<()> {
    let line = |value: &Value| {
        let assignment = format!("{} = {}", value.setting.name, without_secrets(value));
        format!("{assignment:<59} # {}\n", value.origin)
    };
    let mut settings = Settings::from_environment()?;
    settings.complete(true)?;
    print(settings.0.iter().filter(|value| !value.text.is_empty()).map(line).collect::<String>())
}

/// Prints the manual's table.
pub fn print_table() -> Result<()> {
    print(table::markdown())
}

impl Settings {
    pub fn from_environment() -> Result<Settings> {
        let names = |variable| env::var(variable).unwrap_or_default();
        let (given, filed) = (names("OSM_ADIFF_GIVEN"), names("OSM_ADIFF_FILED"));
        let read = |setting: Setting| {
            let name = setting.name;
            let text = env::var_os(name).unwrap_or_default().into_string();
            let text = text.map_err(|_| {
                anyhow!("{name} is not UTF-8; save config.mk so, or rename the file")
            })?;
            let is_in = |list: &str| list.split(' ').any(|word| word == name);
            let (text, origin) = match text.trim() {
                "" if !is_in(&given) || !setting.default().is_empty() => {
                    (setting.default(), "default")
                }
                text if is_in(&given) => (text, "command line"),
                text if is_in(&filed) => (text, "config.mk"),
                text if matches!(name, "WORK" | "BIN") => (text, "default, or the environment"),
                text => (text, "environment"),
            };
            let value = Value { text: text.to_owned(), origin, setting };
            let checked = normalise(value.setting.kind, &value.text);
            let text = checked
                .map_err(|error| anyhow!("{name}={}: {error:#}", without_secrets(&value)))?;
            Ok(Value { text, ..value })
        };
        let settings = Settings(table::all().map(read).collect::<Result<_>>()?);
        let path = settings.work().join("config.mk");
        ConfigFile::read(&path)?.warn_of_unknown_names(&path);
        for name in given.split_whitespace() {
            if let (nearest, true) = table::nearest(name)
                && nearest != name
            {
                note!("warning: {name:?} is no setting, and is ignored; the nearest is {nearest}");
            }
        }
        Ok(settings)
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|value| value.setting.name == name).map_or("", |value| &value.text)
    }

    fn work(&self) -> PathBuf {
        Some(self.get("WORK")).filter(|work| !work.is_empty()).unwrap_or(".").into()
    }

    fn set(&mut self, name: &str, text: impl ToString, origin: &'static str) {
        if let Some(value) = self.0.iter_mut().find(|value| value.setting.name == name) {
            (value.text, value.origin) = (text.to_string(), origin);
        }
    }

    fn fill(&mut self, name: &str, text: Option<impl ToString>, origin: &'static str) {
        // `AREA=` on the command line asks for no area.
        let is_open =
            |value: &Value| value.text.is_empty() && (name != "AREA" || value.origin == "default");
        if let Some(text) =
            text.filter(|_| self.0.iter().any(|value| value.setting.name == name && is_open(value)))
        {
            self.set(name, text, origin);
        }
    }

    /// Adds what the folder remembers. For a target that `reads_files`, they must be sound.
    pub fn complete(&mut self, reads_files: bool) -> Result<()> {
        let (work, own) = (self.work(), self.work().join("db.osmx"));
        // A stage that a restore has left closed is reported by the tool that opens it.
        let stage = Stage::to_restore(&work);
        if stage.is_originals_database(Path::new(self.get("DB")))? {
            note!(
                "warning: DB={} belongs to the folder that was backed up, so {} is used",
                self.get("DB"),
                own.display()
            );
            self.set("DB", own.display(), "restore");
        }
        self.fill("DB", Some(own.display()), "default");
        self.fill("FEED", stage.feed()?, "remembered");
        if !reads_files {
            return Ok(());
        }
        let (mut recorded, mut path) = (stage.zone()?, stage.zone_path());
        let database = Path::new(self.get("DB"));
        if recorded.is_none()
            && stage.position().is_ok_and(|staged| staged.is_none())
            && database.exists()
        {
            recorded = Database::open(database)?
                .snapshot()?
                .zone()?
                .map(|text| zone::parse(&text))
                .transpose()?;
            path = database.to_owned();
        }
        self.fill("AREA", recorded.as_ref().map(|_| path.display()), "remembered");
        self.fill("AREA_MARGIN", recorded.map(|zone| zone.margin_metres), "remembered");
        if !self.get("AREA").is_empty() {
            self.fill("AREA_MARGIN", Some(1000), "default");
            let text = self.get("AREA");
            let area = if is_box(text) {
                Area::new(Some(text.parse()?), None)
            } else {
                Area::new(None, Some(text.into()))
            };
            area?.map(|area| area.region()).transpose().context("AREA")?;
        }
        if !self.get("WATCHES").is_empty() {
            crate::ops::review::site::check_watches(Path::new(self.get("WATCHES")))?;
        }
        Ok(())
    }

    /// For the scripts. A list of words is quoted for bash, under its name and `_WORDS`.
    pub fn variables(&self) -> Result<Vec<(String, String)>> {
        let mut variables = Vec::new();
        for Value { setting, text, .. } in &self.0 {
            if setting.kind == "words" {
                let quoted = shlex::try_join(words(text)?.iter().map(String::as_str))?;
                variables.push((format!("{}_WORDS", setting.name), quoted));
            }
            variables.push((setting.name.to_owned(), text.clone()));
        }
        let option = if is_box(self.get("AREA")) { "--bbox" } else { "--area" };
        variables.push(("AREA_OPTION".into(), option.into()));
        Ok(variables)
    }
}

fn is_box(area: &str) -> bool {
    area.chars().all(|letter| "+-0123456789., ".contains(letter)) && !Path::new(area).exists()
}

/// The value as the scripts take it.
fn normalise(kind: &str, text: &str) -> Result<String> {
    match kind.split_once(' ').unwrap_or((kind, "")) {
        _ if text.is_empty() => {}
        ("switch", _) => match &*text.to_lowercase() {
            "yes" | "true" | "on" | "1" => return Ok("yes".into()),
            "no" | "false" | "off" | "0" => return Ok("no".into()),
            _ => bail!("give yes or no"),
        },
        ("number", least) => {
            let number = text
                .parse::<u32>()
                .ok()
                .filter(|number| Ok(*number) >= least.parse().map_err(drop));
            return Ok(number
                .with_context(|| format!("give a whole number of at least {least}"))?
                .to_string());
        }
        ("ids", _) => {
            let ids =
                Vec::from_iter(text.split([' ', ',', '\n', '\t']).filter(|id| !id.is_empty()));
            ensure!(
                ids.iter().all(|id| id.parse::<u32>().is_ok_and(|id| id > 0)),
                "give changeset ids, such as '103 105'"
            );
            return Ok(ids.join(" "));
        }
        ("area", _) if is_box(text) => drop(text.parse::<crate::ops::criteria::area::Bbox>()?),
        ("words", _) => drop(words(text)?),
        ("time", _) => drop(text.parse::<Time>()?),
        ("filter", _) => {
            text.parse::<Filter>().map_err(|error| anyhow!("{error}"))?.refuse_metadata()?
        }
        ("tiles", _) => drop(text.parse::<Tiles>()?),
        ("url", _) => ensure!(
            text.starts_with("http://") || text.starts_with("https://"),
            "give an address that begins with https://"
        ),
        (choices, _) if choices.contains('/') => {
            ensure!(
                choices.split('/').any(|choice| choice == text),
                "give one of {}",
                choices.replace('/', ", ")
            );
        }
        _ => {}
    }
    Ok(text.to_owned())
}

/// Quotes hold a word together, and `~/` is the home folder.
pub(crate) fn words(text: &str) -> Result<Vec<String>> {
    // Quotes around all of it belong to the setting, and not to a word.
    let inside = |quote: char| {
        text.trim()
            .strip_prefix(quote)?
            .strip_suffix(quote)
            .filter(|text| text.starts_with('-') && !text.contains(quote))
    };
    let words = shlex::split(inside('"').or(inside('\'')).unwrap_or(text));
    let expand = |word: String| match (word.strip_prefix("~/"), env::var("HOME")) {
        (Some(rest), Ok(home)) => format!("{home}/{rest}"),
        _ => word,
    };
    Ok(words.context("it has an unmatched quote; close it")?.into_iter().map(expand).collect())
}

/// Logins, queries, a remote's parameters and the values of options may all be passwords.
fn without_secrets(Value { setting, text, .. }: &Value) -> String {
    const HIDDEN: &str = "***";
    if setting.kind == "words" {
        let word = |word: &String| match word.split_once('=') {
            _ if word.len() < 6 && word.parse::<u32>().is_ok() => word.clone(),
            _ if !word.starts_with("--") && word.len() > 2 => HIDDEN.into(),
            Some((name, _)) => format!("{name}={HIDDEN}"),
            None => word.clone(),
        };
        return words(text)
            .map_or(HIDDEN.into(), |words| Vec::from_iter(words.iter().map(word)).join(" "));
    }
    match (text.split_once("://"), text.split_once(',').zip(text.rsplit_once(':'))) {
        (_, Some(((name, _), (before, path))))
            if setting.kind == "remote" && before.contains('=') =>
        {
            format!("{name},{HIDDEN}:{path}")
        }
        (Some((scheme, rest)), _) => {
            let rest =
                rest.rsplit_once('@').map_or(rest.into(), |(_, host)| format!("{HIDDEN}@{host}"));
            format!(
                "{scheme}://{}",
                rest.split_once('?').map_or(rest.clone(), |(path, _)| format!("{path}?{HIDDEN}"))
            )
        }
        _ => text.clone(),
    }
}

/// Whether two paths lead to one file.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> Result<bool> {
    Ok(publish::resolve(one)? == publish::resolve(other)?)
}
