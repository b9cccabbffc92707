//! The file of watches. Each line has a name and `adiff-filter`'s tests, quoted as for a shell.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::base::format::zone;
use crate::base::geometry::{Region, Zone};
use crate::base::sys::checksum;
use crate::base::sys::input::read_text;
use crate::base::sys::publish::parent;
use crate::changes::filter::Criteria;
use crate::database::area::Area;

const MAX_BYTES: u64 = 1 << 20;
const MAX_NAME_BYTES: usize = 100;

pub(crate) struct Watch {
    pub name: String,
    pub line: String,
    pub tests: Criteria,
    pub region: Option<Region>,
    /// Its area's file, if that is named from the folder of the watches.
    beside: Option<PathBuf>,
}

impl Watch {
    /// Of its line and its area.
    pub fn checksum(&self) -> u32 {
        let area = self.region.as_ref().map(|region| Zone::new(region.polygons().0.clone(), 0));
        checksum(self.line.clone() + &area.as_ref().map(zone::to_text).unwrap_or_default())
    }

    /// One that is known only by what its list shows.
    pub fn listed(name: &str, line: &str) -> Watch {
        Watch {
            name: name.into(),
            line: line.into(),
            tests: Criteria::default(),
            region: None,
            beside: None,
        }
    }
}

/// Returns the files that it names from its own folder.
pub(crate) fn check(path: &Path) -> Result<Vec<PathBuf>> {
    Ok(read(path)?.into_iter().filter_map(|watch| watch.beside).collect())
}

pub(crate) fn read(path: &Path) -> Result<Vec<Watch>> {
    let text = read_text(path, MAX_BYTES)?.replace("\r\n", "\n");
    let mut watches = Vec::<Watch>::new();
    for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let place = || format!("{}:{number}", path.display());
        let watch = parse(line, parent(path)).with_context(place)?;
        let is_taken =
            watches.iter().any(|other| other.name.to_lowercase() == watch.name.to_lowercase());
        ensure!(!is_taken, "{}: the name {} is used twice; choose another", place(), watch.name);
        watches.push(watch);
    }
    Ok(watches)
}

fn parse_value<T: FromStr<Err: Display>>(option: &str, text: String) -> Result<T> {
    text.parse().map_err(|error| anyhow!("bad {option}: {error}"))
}

fn parse(line: &str, folder: &Path) -> Result<Watch> {
    let mut words = shlex::split(line).context("a quote is not closed; close it")?.into_iter();
    let name = words.next().unwrap_or_default();
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    ensure!(
        name.chars().all(is_plain)
            && !name.starts_with('-')
            && (1..=MAX_NAME_BYTES).contains(&name.len()),
        "{name:.40?} is no name; begin the line with a short word of letters, digits, - and _"
    );
    let mut tests = Criteria::default();
    let mut bbox = None;
    let mut file = None::<PathBuf>;
    let mut filter = None;
    while let Some(word) = words.next() {
        let (option, mut joined) = word
            .split_once('=')
            .map_or((&*word, None), |(option, value)| (option, Some(value.to_owned())));
        let mut value = || {
            joined
                .take()
                .or_else(|| words.next())
                .with_context(|| format!("{option} has no value; add one"))
        };
        let is_repeated = match option {
            "--filter" => filter.replace(parse_value(option, value()?)?).is_some(),
            "--bbox" => bbox.replace(value()?.parse()?).is_some(),
            "--area" => file.replace(value()?.into()).is_some(),
            _ => {
                match option {
                    "--action" => tests.verbs.push(parse_value(option, value()?)?),
                    "--changed" => tests.changed_keys.push(value()?),
                    "--user" => tests.users.push(value()?),
                    "--since" => tests.since = Some(parse_value(option, value()?)?),
                    "--until" => tests.until = Some(parse_value(option, value()?)?),
                    "--flag" => bail!(
                        "a watch takes no --flag; leave it out, and choose the flag on the watch's page"
                    ),
                    "--direct" => tests.direct = true,
                    "--invert" => tests.invert = true,
                    _ => bail!(
                        "{word:.40?} is none of adiff-filter's tests; see its --help, and put straight quotes around a value with spaces"
                    ),
                }
                false
            }
        };
        ensure!(!is_repeated, "{option} is given twice; give it once");
    }
    tests.filter = filter.unwrap_or_default();
    let is_within = |file: &PathBuf| {
        file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    let beside = file.clone().filter(|file| folder.join(file).exists());
    let file = beside.as_ref().map(|file| folder.join(file)).or(file);
    let area = Area::new(bbox, file).map_err(|error| anyhow!("{error}"))?;
    let region = area.map(|area| area.region()).transpose()?;
    Ok(Watch { name, line: line.to_owned(), tests, region, beside: beside.filter(is_within) })
}
