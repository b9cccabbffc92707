//! All that the review wants of one changeset's adiff, found in one pass and without the memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::context::Footprint;
use super::lists::List;
use super::options::Settings;
use super::page::{Body, BodyBuilder};
use crate::format::summary::Summary;
use crate::model::Action;
use crate::ops::adiffs::attribution::for_each_attributed;
use crate::ops::adiffs::pick_actions::Candidate;
use crate::ops::review::priority::Tally;
use crate::ops::review::summary;
use crate::store::memory::Signs;
use crate::store::memory::edits::Edit;

/// An import's names would swamp the search's data.
const MAX_NAMES: usize = 300;
const NAMING_KEYS: [&str; 6] = ["name", "ref", "brand", "addr:street", "addr:place", "addr:city"];

pub struct Digest {
    pub summary: Summary,
    pub names: Vec<String>,
    pub signs: Signs,
    pub edits: Vec<Edit>,
    pub lists: Vec<String>,
    pub footprint: Footprint,
    /// If it is on a list.
    pub body: Option<Body>,
}

impl Digest {
    pub fn read(changeset: u32, adiff: &Path, settings: &Settings) -> Result<Digest> {
        let mut summary = Summary { changeset: Some(changeset), ..Summary::default() };
        let (mut tally, mut edits, mut names) = (Tally::default(), Vec::new(), BTreeMap::new());
        let (mut body, mut footprint) = (BodyBuilder::default(), Footprint::default());
        let (mut is_listed, mut unmatched) = (false, Vec::from_iter(&settings.watches));
        let mut lists = BTreeSet::new();
        for_each_attributed(&[adiff], |action, author| {
            let flags = summary::add(&mut summary, &action, &author);
            tally.add(&action);
            edits.extend(Edit::of(&action, changeset));
            if !settings.options.pages {
                return Ok(());
            }
            add_names(&mut names, &action, !flags.is_empty());
            body.add(&action, flags);
            footprint.add(&action);
            let candidate = Candidate::new(&action, &author);
            is_listed = is_listed || candidate.matches(&settings.filter);
            let matched = unmatched
                .extract_if(.., |watch| candidate.passes(&watch.tests, watch.region.as_ref()));
            lists.extend(matched.map(|watch| List::Watch(watch.name.clone()).name()));
            Ok(())
        })?;
        lists.extend(is_listed.then(|| List::All.name()));
        lists.extend(summary.uid.filter(|_| !lists.is_empty()).map(|uid| List::Mapper(uid).name()));
        let mut names = Vec::from_iter(names);
        names.sort_by_key(|(_, rank)| *rank);
        let names = names.into_iter().take(MAX_NAMES).map(|(name, _)| name).collect();
        let body = (!lists.is_empty()).then(|| body.finish());
        Ok(Digest {
            summary,
            names,
            signs: tally.finish(),
            edits,
            lists: Vec::from_iter(lists),
            footprint,
            body,
        })
    }
}

/// A lower rank tells more of what the changeset is about.
fn add_names(names: &mut BTreeMap<String, [usize; 3]>, action: &Action, is_flagged: bool) {
    let nearness =
        if action.is_parent() { 1 + action.key().kind as usize } else { usize::from(!is_flagged) };
    for (age, side) in action.old.iter().chain([&action.new]).enumerate() {
        for (index, key) in NAMING_KEYS.iter().enumerate() {
            if let Some(name) = side.element.tags.get(key) {
                let rank = [nearness, index, age];
                let known = names.entry(name.to_owned()).or_insert(rank);
                *known = rank.min(*known);
            }
        }
    }
}
