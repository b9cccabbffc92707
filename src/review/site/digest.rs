//! All that the review wants of one changeset's adiff, found without the memory.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assets;
use super::context::Footprint;
use super::page::Body;
use super::settings::SiteSettings;
use super::succession::Succession;
use crate::base::format::summary::Summary;
use crate::base::model::{Action, Key, Kind};
use crate::base::sys::order::Order;
use crate::changes::direction::is_directed;
use crate::changes::filter::Candidate;
use crate::changes::summary::Tally;
use crate::changes::{Changes, Changeset, Did, Place, harm, read_changeset, words};
use crate::review::memory::edits::{Edit, Traits};
use crate::review::memory::list::List;
use crate::review::memory::records::Signs;
use crate::review::priority;

const NAMING_KEYS: [&str; 7] =
    ["name", "ref", "brand", "addr:street", "addr:place", "addr:city", "addr:housename"];
/// How many of the objects that pass a watch its row names.
const MAX_MATCHES: usize = 3;

#[derive(Default)]
pub struct Digest {
    pub summary: Summary,
    /// The most telling first.
    pub names: Vec<String>,
    pub signs: Signs,
    pub edits: Vec<Edit>,
    pub succession: Succession,
    pub lists: Vec<List>,
    /// For each watch's list, what put it there.
    pub matches: BTreeMap<List, String>,
    pub footprint: Footprint,
    /// If it is on a list.
    pub body: Option<Body>,
}

impl Digest {
    pub(super) fn read(id: u32, adiff: &Path, settings: &SiteSettings) -> Result<Digest> {
        let changeset = read_changeset(adiff, id)?;
        let changes = Changes::of(&changeset.actions);
        let losses = harm::losses(&changes);
        let tally = Tally::of(&changeset, &changes, &losses);
        let headline = tally.headline.text(assets::in_place);
        let mut digest = Digest {
            summary: tally.summary(id),
            signs: priority::signs(&changes, &losses),
            edits: edits(&changes, id),
            succession: Succession::of(&changes),
            ..Digest::default()
        };
        if settings.options.pages {
            digest.find_lists(&changeset, &changes, settings);
            changeset.actions.iter().for_each(|action| digest.footprint.add(action));
        }
        if !digest.lists.is_empty() {
            let flagged = FxHashSet::from_iter(digest.summary.flags.iter().map(|flag| flag.key()));
            digest.names = self::names(&changeset.actions, &flagged);
            digest.body = Some(Body::new(&changes, &digest.summary.flags, headline));
        }
        Ok(digest)
    }

    /// All the sides in another's adiff may be the work of other changesets. Then its mapper and
    /// its times are those that the changeset feed has `listed`.
    pub fn take_author(&mut self, listed: Summary) {
        if self.summary.uid.is_some() || self.summary.end.is_some() {
            return;
        }
        let Summary { uid, user, start, end, .. } = listed;
        self.summary = Summary { uid, user, start, end, ..std::mem::take(&mut self.summary) };
        self.add_mappers_list();
    }

    fn add_mappers_list(&mut self) {
        let mapper = self.summary.uid.filter(|_| !self.lists.is_empty());
        self.lists.extend(mapper.map(List::Mapper));
    }

    /// A watch's area is met by where an object's change lies, and not by all of the object.
    fn find_lists(&mut self, changeset: &Changeset, changes: &Changes, settings: &SiteSettings) {
        let mut homes = FxHashMap::<Key, Vec<usize>>::default();
        for (index, change) in
            changes.all.iter().enumerate().filter(|_| !settings.watches.is_empty())
        {
            change.objects().for_each(|object| homes.entry(object.key()).or_default().push(index));
        }
        let actions = changeset.actions.iter().zip(&changeset.authors);
        let candidates = Vec::from_iter(
            actions.map(|(action, author)| (action, Candidate::new(action, author))),
        );
        for watch in &settings.watches {
            let mut known = FxHashMap::default();
            let mut meets = |action: &Action| {
                let Some(region) = &watch.region else { return true };
                match homes.get(&action.key()) {
                    Some(homes) => homes.iter().any(|&home| {
                        *known.entry(home).or_insert_with(|| changes.all[home].place.meets(region))
                    }),
                    None if action.is_edit() => Place::default().or_whole(action).meets(region),
                    None => Place::of_parent(action).meets(region),
                }
            };
            let passing = candidates
                .iter()
                .filter(|(action, candidate)| candidate.passes(&watch.tests, || meets(action)));
            // An untagged node is known by its way.
            let thing = |action: &Action| match homes
                .get(&action.key())
                .filter(|_| action.new.element.tags.is_empty())
            {
                Some(homes) => words::title(changes.all[homes[0]].things[0].action),
                None => words::title(action),
            };
            let mut seen = FxHashSet::default();
            let titles =
                passing.map(|(action, _)| thing(action)).filter(|title| seen.insert(title.clone()));
            let mut titles = Vec::from_iter(titles.take(MAX_MATCHES + 1));
            titles.iter_mut().skip(MAX_MATCHES).for_each(|rest| *rest = "…".into());
            if !titles.is_empty() {
                self.matches.insert(List::Watch(watch.name.clone()), titles.join(", "));
            }
        }
        let is_listed = candidates.iter().any(|(_, candidate)| candidate.matches(&settings.filter));
        self.lists
            .extend(is_listed.then_some(List::All).into_iter().chain(self.matches.keys().cloned()));
        self.add_mappers_list();
    }
}

fn edits(changes: &Changes, changeset: u32) -> Vec<Edit> {
    let things = FxHashMap::from_iter(changes.things().map(|thing| (thing.action.key(), thing)));
    let edit = |action: &Action| {
        let thing = things.get(&action.key());
        let has_kin = thing.is_some_and(|thing| thing.has_kin() || !thing.neighbours.is_empty());
        let is_reversal =
            thing.is_some_and(|thing| thing.did.contains(&Did::Reversed) && thing.is_reversed());
        let has_directed_tag = action.has_both_sides()
            && action.key().kind == Kind::Way
            && action
                .tag_changes()
                .iter()
                .any(|(key, [old, _])| old.is_some_and(|old| is_directed((key, old))));
        Edit::of(
            action,
            changeset,
            Traits { is_component: thing.is_none(), has_kin, is_reversal, has_directed_tag },
        )
    };
    changes.edits.actions.iter().filter_map(edit).collect()
}

fn names(actions: &[Action], flagged: &FxHashSet<Key>) -> Vec<String> {
    // A lower rank tells more of what the changeset is about.
    let mut ranks = BTreeMap::<&str, [usize; 4]>::new();
    for action in actions {
        let key = action.key();
        let nearness = if action.is_edit() {
            usize::from(!flagged.contains(&key))
        } else {
            1 + key.kind as usize
        };
        // A country that a bent road has reached has its name in hundreds of languages.
        let has_other_names = action.is_edit() || key.kind == Kind::Way;
        for (age, side) in action.old.iter().chain([&action.new]).enumerate() {
            for (key, name) in side.element.tags.iter() {
                let stem = key.split(':').next().unwrap_or(key);
                let is_other = has_other_names && (stem == "name" || stem.ends_with("_name"));
                let Some(index) = NAMING_KEYS
                    .iter()
                    .position(|known| *known == key)
                    .or(is_other.then_some(NAMING_KEYS.len()))
                else {
                    continue;
                };
                let rank = [usize::from(index == NAMING_KEYS.len()), nearness, index, age];
                ranks.entry(name).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
            }
        }
    }
    let mut names = Vec::from_iter(ranks);
    names.order_by_key(|(_, rank)| *rank);
    names.into_iter().map(|(name, _)| name.to_owned()).collect()
}
