//! Says in one line what a changeset did, the weightiest first.
//!
//! What is flagged comes first, by its harm, and then the rest by its worth. A harmed thing goes by its
//! former name, and is told once, by the worst that was done to it. Ways of one name are one street.
//! The line has up to three verbs, and then ends in "and more".

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::harm::{Damage, Loss, worth};
use super::nouns::{noun, some};
use super::tags::{any_name, is_bookkeeping, is_telling, main_tag};
use super::words::line_name;
use super::{Change, Changes, Did, Thing};
use crate::base::format::svg::shorten;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key};
use crate::base::sys::order::Order;

const MAX_CLAUSES: usize = 3;
/// The kinds of thing that one clause names.
const MAX_KINDS: usize = 2;
const MAX_NAME_LETTERS: usize = 40;

/// For a change that lost nothing: the first of these that it did, with its words, and the share
/// of the thing's worth by which it is ranked.
const VERBS: [(Did, &str, f64); 16] = [
    (Did::Created, "added", 1.0),
    (Did::Added, "added", 1.0),
    (Did::Restored, "restored", 1.0),
    (Did::Entered, "edited", 0.3),
    (Did::Deleted, "deleted", 0.1),
    (Did::Replaced, "replaced", 0.5),
    (Did::Retagged, "retagged", 0.3),
    (Did::Split, "split", 0.1),
    (Did::Joined, "joined", 0.1),
    (Did::Reversed, "reversed", 0.1),
    (Did::Moved, "moved", 0.1),
    (Did::Members, "changed the members of", 0.1),
    (Did::Reshaped, "reshaped", 0.05),
    (Did::Passed, "reshaped", 0.05),
    (Did::Nodes, "changed the nodes of", 0.001),
    (Did::Tidied, "tidied", 0.001),
];

/// All that is flagged comes before all that is not.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Weight {
    is_flagged: bool,
    houses: f64,
}

impl Weight {
    fn and(self, other: Weight) -> Weight {
        Weight {
            is_flagged: self.is_flagged || other.is_flagged,
            houses: self.houses + other.houses,
        }
    }
}

/// Ways of one name are one street.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    Line(String),
    Object(Key),
}

impl Identity {
    pub fn of(thing: &Action) -> Identity {
        line_name(thing).map_or(Identity::Object(thing.key()), |name| Identity::Line(name.into()))
    }
}

/// The things of one kind to which the same was done.
#[derive(Default)]
struct Group {
    weight: Weight,
    things: FxHashSet<Identity>,
    /// Of the first.
    name: Option<String>,
    new_name: Option<String>,
}

/// By verb and noun. It can take a changeset in several parts.
#[derive(Default)]
pub struct Headline(BTreeMap<&'static str, BTreeMap<Cow<'static, str>, Group>>);

impl Headline {
    pub fn of(changes: &Changes, losses: &[Loss]) -> Headline {
        let mut headline = Headline::default();
        let mut told = FxHashSet::default();
        for loss in
            worst_by_thing(losses.iter().filter(|it| it.is_flagged && it.finding.cost > 0.0))
        {
            let weight = Weight { is_flagged: true, houses: loss.finding.cost };
            let group = headline.note(loss.finding.damage.verb(), loss.former, weight);
            if loss.finding.damage == Damage::Renamed && group.things.len() == 1 {
                group.new_name = short_name(loss.thing, New)
                    .filter(|new| group.name.as_ref().is_some_and(|old| old != new));
            }
            told.insert(loss.thing.key());
        }
        for change in &changes.all {
            let is_new = |thing: &&Thing| thing.did.contains(&Did::Created);
            let first = &change.things[0];
            let is_harmed = change.things.iter().any(|thing| told.contains(&thing.action.key()));
            for thing in change.things.iter().skip(1).filter(is_new).chain([first]) {
                if !told.contains(&thing.action.key()) {
                    let (verb, share) = verb_for(change, thing, is_harmed);
                    let worth = thing.action.visible_sides().map(|side| worth::of(&side.element));
                    let houses = share * worth.fold(0.0, f64::max);
                    headline.note(verb, thing.action, Weight { is_flagged: false, houses });
                }
            }
        }
        if changes.all.is_empty() {
            for (verb, actions) in
                [("reshaped", &changes.parents), ("changed nothing on", &changes.idle)]
            {
                actions
                    .iter()
                    .for_each(|action| _ = headline.note(verb, action, Weight::default()));
            }
        }
        headline
    }

    /// Takes a later part of the changeset.
    pub fn add(&mut self, later: Headline) {
        for (verb, groups) in later.0 {
            for (noun, theirs) in groups {
                let ours = self.0.entry(verb).or_default().entry(noun).or_default();
                if ours.things.is_empty() {
                    ours.name = theirs.name;
                }
                ours.new_name =
                    theirs.new_name.filter(|new| ours.name.as_ref().is_some_and(|old| old != new));
                ours.things.extend(theirs.things);
                ours.weight = ours.weight.and(theirs.weight);
            }
        }
    }

    /// A thing that was harmed goes by what it was, and any other by what it is.
    fn note(&mut self, verb: &'static str, thing: &Action, weight: Weight) -> &mut Group {
        let wanted = if weight.is_flagged { Old } else { New };
        let tells = |side| thing.side(side).map(|it| it.element.tags.iter().any(is_telling));
        let side = if tells(wanted) >= tells(wanted.other()) { wanted } else { wanted.other() };
        let noun = noun(&thing.side(side).unwrap_or(&thing.new).element);
        let group = self.0.entry(verb).or_default().entry(noun).or_default();
        if group.things.is_empty() {
            group.name = short_name(thing, side);
        }
        group.things.insert(Identity::of(thing));
        group.weight = group.weight.and(weight);
        group
    }

    /// Such as `deleted Gull & Anchor; renamed 5 streets; added 14 buildings`. `write` is given each name.
    pub fn text(&self, write: fn(&str) -> String) -> String {
        let mut clauses =
            Vec::from_iter(self.0.iter().map(|(verb, groups)| clause(verb, groups, write)));
        heaviest_first(&mut clauses);
        // The rest of the work is never left out altogether.
        if let Some(other) = clauses.iter().position(|(weight, _)| !weight.is_flagged) {
            clauses.swap(other, other.min(MAX_CLAUSES - 1));
        }
        let shown = Vec::from_iter(clauses.iter().take(MAX_CLAUSES).map(|(_, text)| text.as_str()));
        match clauses.len() {
            0 => "changed nothing".into(),
            1..=MAX_CLAUSES => shown.join("; "),
            _ => shown.join("; ") + "; and more",
        }
    }
}

/// The loss that tells most of each thing, by their keys.
pub fn worst_by_thing<'a>(losses: impl Iterator<Item = &'a Loss<'a>>) -> Vec<&'a Loss<'a>> {
    let mut losses = Vec::from_iter(losses);
    losses.order_by(|a, b| {
        a.thing.key().cmp(&b.thing.key()).then(b.finding.cost.total_cmp(&a.finding.cost))
    });
    losses.dedup_by_key(|loss| loss.thing.key());
    losses
}

fn heaviest_first<T>(list: &mut [(Weight, T)]) {
    list.order_by(|(a, _), (b, _)| {
        b.is_flagged.cmp(&a.is_flagged).then(b.houses.total_cmp(&a.houses))
    });
}

fn clause(
    verb: &str,
    groups: &BTreeMap<Cow<str>, Group>,
    write: fn(&str) -> String,
) -> (Weight, String) {
    let mut groups = Vec::from_iter(groups.iter().map(|group| (group.1.weight, group)));
    heaviest_first(&mut groups);
    let (named, rest) = groups.split_at(groups.len().min(MAX_KINDS));
    let mut parts = Vec::from_iter(named.iter().map(|(_, (noun, group))| {
        match (group.things.len(), &group.name, &group.new_name) {
            (1, Some(name), Some(new)) if groups.len() == 1 => {
                format!("{} to {}", write(name), write(new))
            }
            (1, Some(name), _) => write(name),
            (count, ..) => some(count, noun),
        }
    }));
    let more: usize = rest.iter().map(|(_, (_, group))| group.things.len()).sum();
    parts.extend((more > 0).then(|| format!("{more} more")));
    let last = parts.pop().unwrap_or_default();
    let list = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
    (groups.iter().fold(Weight::default(), |sum, it| sum.and(it.0)), format!("{verb} {list}"))
}

/// Cut to fit in a line.
pub fn short_name(thing: &Action, side: Side) -> Option<String> {
    Some(shorten(any_name(&thing.side(side)?.element)?, MAX_NAME_LETTERS))
}

/// That something came or went is told of each thing, and all else of the change's first. Where one
/// of them `is_harmed`, that has told of the tags.
fn verb_for(change: &Change, thing: &Thing, is_harmed: bool) -> (&'static str, f64) {
    let changes = LazyCell::new(|| {
        let all = change.things.iter().flat_map(Thing::real_tag_changes).flat_map(|it| it.1);
        Vec::from_iter(all.filter(|(key, _)| !is_bookkeeping(key)))
    });
    let did = |did: Did| match did {
        Did::Created | Did::Added | Did::Restored | Did::Entered | Did::Deleted => {
            thing.did.contains(&did)
        }
        Did::Retagged => change.has(did) && !is_harmed && !changes.is_empty(),
        _ => change.has(did),
    };
    let was_blank =
        || thing.action.side(Old).is_some_and(|old| !old.element.tags.iter().any(is_telling));
    match VERBS.into_iter().find(|(what, ..)| did(*what)) {
        Some((Did::Retagged, ..))
            if was_blank() && main_tag(&thing.action.new.element).is_some() =>
        {
            ("added", 1.0)
        }
        Some((Did::Retagged, _, share)) if changes.iter().all(|(_, [old, _])| old.is_none()) => {
            ("added tags to", share)
        }
        Some((_, verb, share)) => (verb, share),
        None if change.has(Did::Retagged) && !is_harmed => {
            ("changed the notes or sources of", 0.01)
        }
        None => ("edited", 0.1),
    }
}
