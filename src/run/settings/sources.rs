//! Options that were given for one source, and must not reach another.

use std::path::Path;

use anyhow::Result;

use super::paths;
use super::table::{Kind, words};
use super::values::{Origin, Values};
use crate::database::osmx::Database;
use crate::feed::{host_of, is_web};
use crate::run::stage::Remembered;

/// Among the remembered settings: the host that `FETCH_FLAGS` were given for.
pub(super) const FETCH_HOST: &str = "FETCH_FLAGS host";

/// Remembered `FETCH_FLAGS` may hold a login, so they hold only for their host. Returns that host.
pub(super) fn bind_fetch_flags(values: &mut Values, remembered: &Remembered) -> Option<String> {
    let database = Path::new(values.text("DB"));
    let now = || source_host(|name| values.text(name), database);
    if values.is_typed("FETCH_FLAGS") {
        return now();
    }
    remembered.get("FETCH_FLAGS").filter(|flags| !flags.is_empty())?;
    let before = || source_host(|name| remembered.get(name).map_or("", String::as_str), database);
    let host = remembered.get(FETCH_HOST).cloned().or_else(before)?;
    if values.origin("FETCH_FLAGS") == Origin::Remembered && now().is_some_and(|now| now != host) {
        values.set("FETCH_FLAGS", "", Origin::Default);
    }
    Some(host)
}

/// Empty for a folder, and None while no source is known.
fn source_host<'a>(text: impl Fn(&str) -> &'a str, database: &Path) -> Option<String> {
    let given = [text("ADIFFS"), text("FEED")].into_iter().find(|source| !source.is_empty());
    let named = || Database::open(database).ok()?.snapshot().ok()?.feed_url().ok()?;
    let base = || Some(text("BASE").to_owned()).filter(|base| is_web(base));
    Some(host_of(&given.map(String::from).or_else(named).or_else(base)?))
}

/// `--sequence` and `--timestamp` describe one snapshot, so those that are remembered do not hold
/// for another `BASE`.
pub(super) fn bind_import_flags(
    values: &mut Values,
    remembered: &Remembered,
    work: &Path,
) -> Result<()> {
    let base = paths::lasting(Kind::PathOrUrl, values.text("BASE"), work)?;
    if values.origin("IMPORT_FLAGS") == Origin::Remembered
        && values.is_typed("BASE")
        && remembered.get("BASE") != Some(&base)
    {
        let flags = for_any_snapshot(values.text("IMPORT_FLAGS"))?;
        values.set("IMPORT_FLAGS", flags, Origin::CommandLine);
    }
    Ok(())
}

/// `IMPORT_FLAGS` without those two.
pub(super) fn for_any_snapshot(flags: &str) -> Result<String> {
    let mut kept = Vec::new();
    let mut words = words(flags)?.into_iter();
    while let Some(word) = words.next() {
        match word.split('=').next() {
            Some("--sequence" | "--timestamp") if !word.contains('=') => _ = words.next(),
            Some("--sequence" | "--timestamp") => {}
            _ => kept.push(word),
        }
    }
    Ok(shlex::try_join(kept.iter().map(String::as_str))?)
}
