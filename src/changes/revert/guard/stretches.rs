//! A stretch that the changesets kept, or only passed to another way, must stay on as many ways.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Harm, Outcome};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key};
use crate::changes::{Stretch, stretches};

/// For each stretch of a way, whether it came (1), went (-1) or stayed (0).
fn gains(way: &Action) -> impl Iterator<Item = (Stretch, i32)> {
    let [old, new] = Side::BOTH.map(|side| FxHashSet::from_iter(stretches(way.nodes(side))));
    let all = Vec::from_iter(old.union(&new).copied());
    all.into_iter().map(move |it| (it, i32::from(new.contains(&it)) - i32::from(old.contains(&it))))
}

pub fn doubled_or_lost(outcome: &Outcome) -> Vec<Harm> {
    let mut effects = BTreeMap::<Stretch, (i32, Vec<Key>)>::new();
    for way in outcome.changes.edits.actions.iter().filter(|way| way.nodes(Old) != way.nodes(New)) {
        for (stretch, gain) in gains(way).filter(|(_, gain)| *gain != 0) {
            let (sum, ways) = effects.entry(stretch).or_default();
            *sum += gain;
            ways.push(way.key());
        }
    }
    let mut theirs = FxHashMap::<Stretch, i32>::default();
    for (stretch, gain) in outcome.knowledge.edits().flat_map(gains) {
        *theirs.entry(stretch).or_default() += gain;
    }
    effects.retain(|stretch, (sum, _)| *sum != 0 && theirs.get(stretch) == Some(&0));
    let harms = effects.into_iter().flat_map(|([a, b], (sum, ways))| {
        let more = if sum > 0 { "more" } else { "fewer" };
        let why =
            format!("{more} ways would run from node {a} to node {b} than do now or did before");
        ways.into_iter().map(move |key| Harm { key, why: why.clone() })
    });
    harms.collect()
}
