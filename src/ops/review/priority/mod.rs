//! Which changesets to look at first: a logistic model of whether another mapper will undo one.
//!
//! It sees only the changeset and its mapper's past. `scripts/fit-priority.py` writes `weights.txt`.

mod signs;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use self::signs::Tally;
use crate::format::changesets::Comment;
use crate::store::memory::Signs;
use crate::store::memory::mappers::{ENOUGH_CHANGESETS, Past};

/// The fifth of all changesets that are most often undone lie above this.
pub const LOOK_FIRST: f64 = 0.5;
const MAX_REASONS: usize = 4;
/// A sign that adds less to the score is not worth a reason.
const LEAST_EFFECT: f64 = 0.15;
/// These two are set by judgement: the histories that we have show neither uids nor comments.
const RECENT_ACCOUNT_WEIGHT: f64 = 0.6;
const FIRST_CHANGESETS_WEIGHT: f64 = 0.6;
/// So many changesets elsewhere count as one here.
const ELSEWHERE: u32 = 10;

static WEIGHTS: LazyLock<BTreeMap<&str, f64>> = LazyLock::new(|| {
    let weight = |line: &'static str| {
        line.split_once(' ').and_then(|(name, weight)| Some((name, weight.trim().parse().ok()?)))
    };
    include_str!("weights.txt").lines().filter_map(weight).collect()
});

/// The model's inputs, each from 0 to 1.
pub fn inputs(signs: &Signs, comment: Option<&Comment>) -> BTreeMap<String, f64> {
    let Past { changesets, days, is_known, .. } = signs.past;
    // Without evidence, a mapper is taken for a usual one.
    let elsewhere =
        changesets_count(comment).map_or(if is_known { 0 } else { 10 }, |count| count / ELSEWHERE);
    let lack = |count: u32| {
        1.0 - f64::from(count.max(elsewhere).min(ENOUGH_CHANGESETS)).ln_1p()
            / f64::from(ENOUGH_CHANGESETS).ln_1p()
    };
    let mut inputs = signs.shares.clone();
    inputs.extend([("few-changesets".into(), lack(changesets)), ("few-days".into(), lack(days))]);
    inputs
}

/// iD's count of the mapper's changesets everywhere, with this one.
fn changesets_count(comment: Option<&Comment>) -> Option<u32> {
    comment?.tag("changesets_count")?.trim().parse().ok()
}

/// The priority from 0 to 1, and its reasons, the weightiest first.
pub fn rate(signs: &Signs, comment: Option<&Comment>) -> (f64, Vec<String>) {
    let weight = |name: &str| WEIGHTS.get(name).copied().unwrap_or(0.0);
    let (mut score, mut of_mapper, mut reasons) = (weight("offset"), 0.0, Vec::new());
    for (name, value) in inputs(signs, comment) {
        let effect = weight(&name) * value;
        score += effect;
        match signs.reason(&name) {
            Some(reason) => reasons.push((effect, reason.to_owned())),
            None if name.starts_with("few-") => of_mapper += effect,
            None => {}
        }
    }
    let count = changesets_count(comment);
    match (count, signs.past) {
        (Some(0 | 1), _) => reasons.push((of_mapper, "their first changeset".into())),
        (Some(count @ ..=10), _) => {
            reasons.push((of_mapper, format!("only {count} changesets so far")))
        }
        (_, Past { is_known: true, changesets: 0, .. }) => {
            reasons.push((of_mapper, "their first changeset here".into()))
        }
        (_, Past { is_known: true, changesets: ..=5, .. }) => {
            reasons.push((of_mapper, "one of their first changesets here".into()))
        }
        _ => {}
    }
    if count.is_some_and(|count| count <= 10) {
        score += FIRST_CHANGESETS_WEIGHT;
    } else if count.is_none()
        && signs.past.is_recent_account
        && signs.past.changesets < ENOUGH_CHANGESETS
    {
        score += RECENT_ACCOUNT_WEIGHT;
        reasons.push((RECENT_ACCOUNT_WEIGHT, "a recent account".into()));
    }
    reasons.retain(|(effect, _)| *effect >= LEAST_EFFECT);
    reasons.sort_by(|a, b| b.0.total_cmp(&a.0));
    let priority = (1e4 / (1.0 + (-score).exp())).round() / 1e4;
    if priority >= LOOK_FIRST && reasons.is_empty() {
        reasons.push((of_mapper, "few of their changesets are known here".into()));
    }
    (priority, reasons.into_iter().take(MAX_REASONS).map(|(_, reason)| reason).collect())
}
