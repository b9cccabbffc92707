//! Judges the adiff that an upload would make. *Harm* is whatever would be worse than both now and
//! before the changesets. The steps that lead to it get a *veto*, and the revert is planned again.
//!
//! - An area with more loose ends, a route in more pieces, a turn restriction that forms no turn, or a
//!   broken coastline.
//! - A later route that gains or loses ground by a split or a join.
//! - A way that crosses itself, and a stretch that is doubled or lost.
//! - A later way that is cut off or pulled along by over 25 m, or one that stays and becomes an island.
//! - Traffic, a side or a role that points the wrong way.
//! - A thing that comes back where it has been drawn again, or where an area has got a point's name
//!   and kind.
//!
//! One veto may bring on the next, as along a chain of new roads. After twelve rounds of that, all
//! edits that hang together stay.

mod junctions;
mod reversals;
mod stretches;
mod surroundings;
mod twins;

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashSet;

use self::twins::Twins;
use super::knowledge::Knowledge;
use super::map::Map;
use super::{Steps, order};
use crate::base::geometry::self_crossings;
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Element, Key, Kind, Placed};
use crate::base::sys::order::map_of;
use crate::changes::flags::{self, Flag};
use crate::changes::harm::Faults;
use crate::changes::{Changes, SideEffect, Thing};

/// Each veto may bring on another. After so many rounds, one takes all that hangs together.
const CAREFUL_ROUNDS: usize = 12;

/// An object's shape stays.
pub struct Veto {
    /// The harm, as a clause.
    pub why: String,
    /// Its tags stay too.
    pub has_tags: bool,
}

pub type Vetoes = BTreeMap<Key, Veto>;

struct Harm {
    /// The object of the adiff that shows it.
    key: Key,
    why: String,
}

#[derive(Default)]
pub struct Guard {
    pub vetoes: Vetoes,
    twins: Twins,
    rounds: usize,
}

/// The upload's adiff, with the map as it would leave it.
struct Outcome<'a> {
    changes: Changes<'a>,
    map: &'a Map<'a>,
    knowledge: &'a Knowledge<'a>,
}

impl Guard {
    /// Whether the `actions` that these `edits` make do no harm. If they do, there are new vetoes.
    pub fn passes(
        &mut self,
        actions: &[Action],
        edits: &Steps,
        map: &Map,
        knowledge: &Knowledge,
    ) -> Result<bool> {
        let outcome = Outcome { changes: Changes::of(actions), map, knowledge };
        let mut harms = Vec::from_iter(actions.iter().filter_map(|it| outcome.broken(it)));
        harms.extend(outcome.flagged());
        harms.extend(outcome.changes.things().flat_map(|route| outcome.rerouted(route)));
        harms.extend(stretches::doubled_or_lost(&outcome));
        harms.extend(junctions::cut(&outcome)?);
        harms.extend(junctions::pulled(&outcome)?);
        harms.extend(reversals::misleading(&outcome)?);
        harms.extend(self.twins.find(&outcome)?);
        self.rounds += 1;
        let clusters = (self.rounds > CAREFUL_ROUNDS).then(|| order::clusters(edits));
        let mut new = Vetoes::new();
        let mut taken = FxHashSet::default();
        for Harm { key, why } in &harms {
            let Some(action) = outcome.changes.edits.get(*key) else { continue };
            let (causes, has_tags) = self.causes(action, edits);
            for &cause in &causes {
                new.entry(cause).or_insert_with(|| Veto { why: why.clone(), has_tags });
            }
            let Some(clusters) = &clusters else { continue };
            let leaders = causes.iter().filter_map(|cause| clusters.leaders.get(cause));
            let leaders = leaders.filter(|leader| taken.insert(**leader));
            for &other in leaders.flat_map(|leader| &clusters.members[leader]) {
                let why = format!("it hangs together with {key}, and {why}");
                new.entry(other).or_insert(Veto { why, has_tags });
            }
        }
        let is_news = |(key, veto): (&Key, &Veto)| {
            self.vetoes.get(key).is_none_or(|known| veto.has_tags && !known.has_tags)
        };
        if let Some(harm) = harms.first().filter(|_| !new.iter().any(is_news)) {
            anyhow::bail!("whatever is left alone, {}; mend that by hand in an editor", harm.why);
        }
        for (key, veto) in new {
            let has_tags = veto.has_tags || self.vetoes.get(&key).is_some_and(|it| it.has_tags);
            self.vetoes.insert(key, Veto { has_tags, ..veto });
        }
        Ok(harms.is_empty())
    }

    /// The likeliest steps behind the harm to an object that have no veto yet, and whether it is
    /// their tags. If they are not the cause, the next round takes the next.
    fn causes(&self, harmed: &Action, edits: &Steps) -> (Vec<Key>, bool) {
        let parts = harmed.visible_sides().flat_map(Placed::descendants).chain([harmed.key()]);
        let steps = parts.filter_map(|key| Some((key, edits.get(&key)?)));
        let ranked = map_of(steps.map(|(key, step)| {
            let sides = [&step.now, &step.then].map(Option::as_ref);
            let ends = |way: &Element| [way.nodes().first().copied(), way.nodes().last().copied()];
            let rank = match key.kind {
                _ if !step.reshapes() || self.vetoes.contains_key(&key) => Likelihood::Tags,
                _ if key == harmed.key() => Likelihood::Itself,
                Kind::Way if sides[Old].map(ends) != sides[New].map(ends) => Likelihood::Itself,
                Kind::Way => Likelihood::Member,
                _ => Likelihood::Node,
            };
            (key, rank)
        }));
        let best = ranked.values().min().copied();
        let causes = ranked.into_iter().filter(|(_, rank)| Some(*rank) == best);
        (causes.map(|(key, _)| key).collect(), best == Some(Likelihood::Tags))
    }
}

/// What of a step may be the cause of a harm, the likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    /// The object's own shape, or the ends of one of its ways.
    Itself,
    Member,
    Node,
    Tags,
}

impl Outcome<'_> {
    /// Now, and before the changesets.
    fn others<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a Placed> {
        action.old.iter().chain(self.knowledge.before(action.key()))
    }

    /// A relation that has come further apart, or a way that crosses itself.
    fn broken(&self, action: &Action) -> Option<Harm> {
        let key = action.key();
        let after = action.side(New)?;
        let why = if key.kind == Kind::Relation {
            let Faults { count, detail } = Faults::of(after)?;
            let is_better = |other| Faults::of(other).is_some_and(|other| other.count < count);
            // The members that the database lacks may have changed too.
            let is_whole = after
                .element
                .members()
                .iter()
                .zip(&after.lines)
                .all(|(member, line)| member.key().kind != Kind::Way || !line.is_empty());
            let before = self
                .knowledge
                .before(key)
                .filter(|before| is_whole || before.element.body == after.element.body);
            let is_worse = action.old.iter().chain(before).all(is_better);
            is_worse.then(|| format!("{key} would break: {detail}"))
        } else {
            let crossings = |way: &Placed| {
                let line = way.lines.first()?.iter().map(|vertex| vertex.location);
                Some(self_crossings(&line.collect::<Option<Vec<_>>>()?).len())
            };
            let count = crossings(after).filter(|count| *count > 0)?;
            let is_better = |other| crossings(other).is_some_and(|other| other < count);
            self.others(action).all(is_better).then(|| format!("{key} would cross itself"))
        };
        Some(Harm { key, why: why? })
    }

    /// What is flagged both on the step from now to the outcome, and on that from before.
    fn flagged(&self) -> Vec<Harm> {
        let mut raised = flags::of(&self.changes);
        raised.retain(|flag| matches!(flag.name, "broken-coastline" | "reversed-oneway"));
        if !raised.is_empty() {
            let from_before = self.changes.edits.actions.iter().filter_map(|action| {
                let before = match self.knowledge.shows(action.key()) {
                    true => self.knowledge.before(action.key()),
                    false => action.old.as_ref(),
                };
                Action::between(before.cloned(), action.side(New).cloned())
            });
            let again = flags::of(&Changes::of(&Vec::from_iter(from_before)));
            let again = FxHashSet::from_iter(again.iter().map(|flag| (flag.key, flag.name)));
            raised.retain(|flag| again.contains(&(flag.key, flag.name)));
        }
        let harm = |Flag { name, key, detail, .. }| Harm {
            key,
            why: format!("{key} would be flagged {name}: {detail}"),
        };
        raised.into_iter().map(harm).collect()
    }

    /// What a split or a join would do to a route that took the way in later.
    fn rerouted(&self, route: &Thing) -> Vec<Harm> {
        let key = route.action.key();
        let before = self.knowledge.before(key).filter(|_| !route.side_effects.is_empty());
        let had = FxHashSet::from_iter(before.iter().flat_map(|it| it.element.children()));
        let harm = |effect: &SideEffect| {
            let what = match effect {
                SideEffect::OutOfOrder(_) => "be out of order",
                SideEffect::Longer(..) => "gain ground",
                SideEffect::Shorter(..) => "lose ground",
            };
            Harm { key: effect.member(), why: format!("{key} would {what} at {}", effect.member()) }
        };
        route.side_effects.iter().filter(|it| !had.contains(&it.member())).map(harm).collect()
    }
}
