//! The nodes near the zone that recent files had and the database did not take, since a way may
//! follow them for as long as their changeset is open.

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Change;
use crate::base::format::osm_xml::{push_element, scan_change};
use crate::base::model::{Element, Kind, Location, Time};
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::ledger::{Direction, Ledger, Pages};

pub const NEAR_METRES: f64 = 100_000.0;
const OPEN_SECONDS: i64 = 86_400;
/// Then come a node's id and version. The value is its position, and its XML in a section.
const VERSIONS: u8 = 1;
/// Then come a time, and the same.
const BY_TIME: u8 = 2;

pub struct Nearby<'a> {
    path: Option<&'a Path>,
    /// Opened only when there is something to read or to remember.
    ledger: Option<Ledger>,
    /// Older versions belong to changesets that have closed.
    since: Time,
}

fn node_key(id: u64) -> Vec<u8> {
    [&[VERSIONS][..], &id.to_be_bytes()].concat()
}

fn for_each_version(pages: &Pages, id: u64, mut visit: impl FnMut(&[u8])) -> Result<()> {
    let prefix = node_key(id);
    pages.scan(&prefix, Direction::Up, |key, value| {
        Ok(key.starts_with(&prefix).then(|| visit(value)).is_some())
    })
}

impl<'a> Nearby<'a> {
    /// `reached` is the time of the file before.
    pub fn new(path: Option<&'a Path>, reached: Option<Time>) -> Nearby<'a> {
        Nearby { path, ledger: None, since: reached.unwrap_or_default().plus(-OPEN_SECONDS) }
    }

    fn pages(&mut self, create: bool) -> Result<Option<Pages<'_>>> {
        if let Some(path) =
            self.path.filter(|path| self.ledger.is_none() && (create || path.exists()))
        {
            let lock = path.with_added_extension("lock");
            let lock = File::options()
                .append(true)
                .create(true)
                .open(&lock)
                .and_then(|file| file.lock().map(|()| file))
                .at(&lock)?;
            self.ledger = Some(Ledger::open(path.to_owned(), lock)?);
        }
        self.ledger.as_ref().map(Ledger::begin).transpose()
    }

    /// Each version comes with whether it is near. One that is not is taken if an earlier one was.
    pub fn remember(&mut self, nodes: &[(&Element, bool)]) -> Result<()> {
        let Some(mut pages) = self.pages(nodes.iter().any(|(_, is_near)| *is_near))? else {
            return Ok(());
        };
        for &(node, mut is_wanted) in nodes {
            if !is_wanted && node.version > 1 {
                for_each_version(&pages, node.id, |_| is_wanted = true)?;
            }
            if is_wanted {
                let key = [&node_key(node.id)[..], &node.version.to_be_bytes()].concat();
                let Location { lon, lat } =
                    node.location().unwrap_or(Location { lon: i32::MAX, lat: 0 });
                let section = if node.visible { "modify" } else { "delete" };
                let mut value = [lon, lat].map(i32::to_be_bytes).concat();
                value.extend(format!("<{section}>").bytes());
                push_element(&mut value, 0, node);
                value.extend(format!("</{section}>").bytes());
                pages.put(&key, &value)?;
                pages.put(
                    &[&[BY_TIME][..], &node.author.timestamp.unix().to_be_bytes(), &key].concat(),
                    b"",
                )?;
            }
        }
        pages.commit()
    }

    /// The last that is known of each of the `nodes`.
    pub fn positions(&mut self, nodes: &[u64]) -> Result<FxHashMap<u64, Location>> {
        let mut positions = FxHashMap::default();
        if let Some(pages) = self.pages(false)? {
            for &node in nodes {
                for_each_version(&pages, node, |value| {
                    let mut numbers = value
                        .as_chunks()
                        .0
                        .iter()
                        .map(|bytes| i64::from(i32::from_be_bytes(*bytes)));
                    positions.extend(
                        numbers
                            .next()
                            .zip(numbers.next())
                            .and_then(|(lon, lat)| Some((node, Location::new(lon, lat)?))),
                    );
                })?;
            }
        }
        Ok(positions)
    }

    /// The versions of `nodes` that came before `change`.
    pub fn earlier_versions(&mut self, nodes: &[u64], change: &mut Change) -> Result<Vec<Element>> {
        let since = self.since;
        let mut text = Vec::from("<osmChange>");
        let mut versions = Vec::new();
        let name = self.path.map(Input::name_of).unwrap_or_default();
        let Some(pages) = self.pages(false)? else { return Ok(versions) };
        for &node in nodes {
            for_each_version(&pages, node, |value| text.extend(value.iter().skip(8)))?;
        }
        text.extend(b"</osmChange>");
        scan_change(Input::new(name, Cursor::new(text))?, |version| versions.push(version))?;
        if versions.is_empty() {
            return Ok(versions);
        }
        // This file may have been trimmed before, and so may later ones, if the database went back.
        let wanted = FxHashSet::from_iter(nodes);
        let mut first = FxHashMap::default();
        let mut newest = Time::UNKNOWN;
        change.for_each_batch(|batch| {
            for version in batch {
                newest = newest.max(version.author.timestamp);
                if version.kind() == Kind::Node && wanted.contains(&version.id) {
                    first
                        .entry(version.id)
                        .and_modify(|known| *known = version.version.min(*known))
                        .or_insert(version.version);
                }
            }
            Ok(())
        })?;
        let is_earlier =
            |version: &Element| first.get(&version.id).is_none_or(|first| version.version < *first);
        versions.retain(|version| {
            is_earlier(version) && (since..=newest).contains(&version.author.timestamp)
        });
        Ok(versions)
    }

    pub fn expire(&mut self) -> Result<()> {
        let limit = [&[BY_TIME][..], &self.since.unix().max(0).to_be_bytes()].concat();
        let mut old = Vec::new();
        let Some(mut pages) = self.pages(false)? else { return Ok(()) };
        pages.scan(&[BY_TIME], Direction::Up, |key, _| {
            Ok((key < &limit[..]).then(|| old.push(key.to_vec())).is_some())
        })?;
        for key in old {
            pages.delete(&key[limit.len()..])?;
            pages.delete(&key)?;
        }
        pages.commit()
    }
}
