//! Finds changesets for actions that name none, as in Overpass's and our per-file adiffs.
//!
//! An edit belongs to the changeset of its new side. A parent belongs to each changeset that
//! edited one of its members, which is known only at the end, so the actions wait in a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::drafts::Drafts;
use crate::base::format::adiff::{Item, Meta, Reader, Verbatim, Writer};
use crate::base::model::{Action, Key, Kind, Time};
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::output::Output;

pub struct Unlabelled {
    path: PathBuf,
    waiting: Option<Writer>,
    editors: FxHashMap<Key, BTreeSet<u32>>,
    /// Overpass gives no ids for the nodes of a member way, so they are taken from the way itself.
    way_nodes: FxHashMap<Key, Vec<Key>>,
    /// Each changeset's newest edit, for a document that has no time of its own.
    newest: FxHashMap<u32, Time>,
}

impl Unlabelled {
    pub fn new(folder: &Path) -> Unlabelled {
        Unlabelled {
            path: folder.join("unlabelled"),
            waiting: None,
            editors: FxHashMap::default(),
            way_nodes: FxHashMap::default(),
            newest: Default::default(),
        }
    }

    pub fn hold(&mut self, action: &Action) -> Result<()> {
        let author = &action.new.element.author;
        if !action.is_parent() && author.changeset != 0 {
            self.editors.entry(action.key()).or_default().insert(author.changeset);
            let newest = self.newest.entry(author.changeset).or_default();
            *newest = author.timestamp.max(*newest);
        }
        for author in action.by.iter().filter(|author| author.changeset != 0) {
            self.editors.entry(action.key()).or_default().insert(author.changeset);
            self.newest.entry(author.changeset).or_insert(author.timestamp);
        }
        if action.key().kind == Kind::Way {
            self.way_nodes.entry(action.key()).or_default().extend(descendants(action));
        }
        match &mut self.waiting {
            Some(writer) => writer,
            none => none.insert(Writer::new(Output::create(&self.path, false)?, &Meta::default())),
        }
        .parsed(action)
    }

    pub fn distribute(
        mut self,
        drafts: &mut Drafts,
        name: &str,
        osm_base: Option<Time>,
    ) -> Result<()> {
        let Some(writer) = self.waiting.take() else { return Ok(()) };
        writer.finish()?;
        let named: BTreeSet<u32> = self.newest.keys().copied().chain(drafts.changesets()).collect();
        ensure!(
            !named.is_empty(),
            "{name}: no action has a changeset id, as in Geofabrik's public feeds; use the adiff unsplit"
        );
        // In the adiff of a single changeset, everything is that changeset's.
        let sole = named.first().copied().filter(|_| named.len() == 1);
        let mut strays = 0;
        let mut reader = Reader::new(Input::open(&self.path)?);
        while let Some((item, _)) = reader.next(Verbatim::Never)? {
            let Item::Parsed(action) = item else { continue };
            let mut changesets = self.changesets_of(&action);
            if changesets.is_empty() {
                strays += usize::from(sole.is_none());
                changesets.insert(sole.unwrap_or(0));
            }
            for changeset in changesets {
                let osm_base = osm_base.or(self.newest.get(&changeset).copied());
                drafts.announce(changeset, osm_base)?;
                drafts.writer(changeset, action.key(), osm_base)?.parsed(&action)?;
            }
        }
        if strays > 0 {
            note!("{name}: {strays} actions cannot be traced to a changeset, and are in 0.adiff");
        }
        Ok(())
    }

    fn changesets_of(&self, action: &Action) -> BTreeSet<u32> {
        if let Some(author) = action.by.as_ref().filter(|author| author.changeset != 0) {
            return [author.changeset].into();
        }
        if !action.is_parent() {
            return Some(action.new.element.author.changeset)
                .into_iter()
                .filter(|&id| id != 0)
                .collect();
        }
        let with_nodes =
            |member| self.way_nodes.get(&member).into_iter().flatten().copied().chain([member]);
        let members = descendants(action).flat_map(with_nodes);
        members.filter_map(|member| self.editors.get(&member)).flatten().copied().collect()
    }
}

fn descendants(action: &Action) -> impl Iterator<Item = Key> {
    action.old.iter().chain([&action.new]).flat_map(|side| side.descendants())
}
