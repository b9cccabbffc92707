//! Which changesets to look at first: by how likely another mapper is to undo one, and how much is
//! lost if it is wrong. It sees only the changeset and what came before.
//!
//! The likelihood is a logistic model, whose `weights.txt` is written by `scripts/fit-priority.py`.
//!
//! Two more signs are weighted by judgement: a new account, and the editor iD's `changesets_count`.
//! The likelihood alone gives 0.79 at most, and a harm of 8 houses is enough for "look first".
//!
//! The bar is set without the changesets' comments, which may arrive at any time. Where iD's count moves
//! a score, the share that is marked can therefore differ from a fifth. That has not been measured.

mod fitting;
mod harm;
mod signs;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use self::fitting::print_signs;
use self::harm::TELLING_HOUSES;
pub use self::signs::signs;
use super::memory::mappers::ENOUGH_CHANGESETS;
use super::memory::records::{Past, Signs};
use super::memory::runs::Run;
use crate::base::format::changesets::Comment;
use crate::base::model::Time;
use crate::base::sys::order::{Order, map_of};
use crate::changes::words::counted;

/// About a fifth of a site's changesets lie above this.
pub const LOOK_FIRST: f64 = 0.5;
/// The share that lies above a site's bar. Runs add the rest.
const MARKED_SHARE: f64 = 0.195;
/// A site's bar rests on so many earlier changesets at most, and on `PRIOR` imagined usual ones.
pub const COMPARED: usize = 1000;
const PRIOR: f64 = 10.0;
/// A likelihood alone takes a changeset no farther above the bar, so a newcomer's harm outranks it.
const MAX_LIKELY_SCORE: f64 = 1.3;
/// Telling harm lies above the bar whoever did it, by this much of the logarithm of its excess. No
/// sign of ordinary work takes from that.
const EXCESS_WEIGHT: f64 = 0.2;
/// It takes its place in the marked share with this score, which is far above a usual bar.
const TELLING_SCORE: f64 = 1.5;
const MAX_REASONS: usize = 4;
/// A sign that adds less to the score is not worth a reason.
const LEAST_EFFECT: f64 = 0.15;
/// These two are set by judgement: the histories that we have show neither uids nor comments.
const RECENT_ACCOUNT_WEIGHT: f64 = 0.6;
const FIRST_CHANGESETS_WEIGHT: f64 = 0.6;
/// So many changesets elsewhere count as one here.
const ELSEWHERE: u32 = 10;
/// How many a mapper is taken to have made while the memory cannot tell.
const ASSUMED_CHANGESETS: u32 = 1;

static WEIGHTS: LazyLock<BTreeMap<&str, f64>> = LazyLock::new(|| {
    let weight = |line: &'static str| {
        line.split_once(' ').and_then(|(name, weight)| Some((name, weight.trim().parse().ok()?)))
    };
    map_of(include_str!("weights.txt").lines().filter_map(weight))
});

fn weight(name: &str) -> f64 {
    WEIGHTS.get(name).copied().unwrap_or(0.0)
}

/// The model's inputs, each from 0 to 1.
fn inputs(signs: &Signs, comment: Option<&Comment>) -> BTreeMap<String, f64> {
    let Past { changesets, days, is_known, .. } = signs.past;
    let elsewhere = changesets_count(comment)
        .map_or(if is_known { 0 } else { ASSUMED_CHANGESETS }, |count| count / ELSEWHERE);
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

/// The log odds of being undone, over those at the usual bar.
fn log_odds(inputs: &BTreeMap<String, f64>, signs: &Signs, comment: Option<&Comment>) -> f64 {
    let fitted: f64 = inputs.iter().map(|(name, value)| weight(name) * value).sum();
    let judged = match changesets_count(comment) {
        Some(..=10) => FIRST_CHANGESETS_WEIGHT,
        None if is_new_account(signs) => RECENT_ACCOUNT_WEIGHT,
        _ => 0.0,
    };
    weight("offset") + fitted + judged
}

/// What so much `harm` adds to those: its logarithm for a newcomer, and nothing for a regular.
fn lift(inputs: &BTreeMap<String, f64>, harm: f64) -> f64 {
    inputs["few-changesets"].powi(3) * harm.ln_1p()
}

/// What a changeset counts for in the bar of later ones.
pub fn score(signs: &Signs) -> f32 {
    let inputs = inputs(signs, None);
    let score = log_odds(&inputs, signs, None) + lift(&inputs, signs.harm);
    (if signs.harm >= TELLING_HOUSES { score.max(TELLING_SCORE) } else { score }) as f32
}

fn is_new_account(signs: &Signs) -> bool {
    signs.past.is_recent_account && signs.past.changesets < ENOUGH_CHANGESETS
}

/// The score from which a changeset is one to look at first, among the `earlier` ones of its site.
pub fn bar(mut earlier: Vec<f32>) -> f32 {
    if earlier.is_empty() {
        return 0.0;
    }
    let count = earlier.len() as f64;
    let (_, quantile, _) =
        earlier.select_nth_unstable_by((count * (1.0 - MARKED_SHARE)) as usize, f32::total_cmp);
    // The bar lies just above, since a mapper's run of like changesets shares one score.
    (f64::from(*quantile + 0.001) * count / (count + PRIOR)) as f32
}

/// The priority from 0 to 1, and its reasons, the weightiest first.
pub fn rate(signs: &Signs, run: Run, comment: Option<&Comment>) -> (f64, Vec<String>) {
    // None of its edits changed anything.
    if signs.shares.is_empty() && signs.harm == 0.0 {
        return Default::default();
    }
    let harm = signs.harm + run.harm;
    let inputs = inputs(signs, comment);
    let is_telling = harm >= TELLING_HOUSES;
    let lift = lift(&inputs, harm);
    let likely = log_odds(&inputs, signs, comment) - f64::from(signs.bar);
    let mut above_bar =
        lift + likely.min(MAX_LIKELY_SCORE * (likely.max(0.0) / MAX_LIKELY_SCORE).tanh());
    if is_telling {
        above_bar = above_bar.max(lift + EXCESS_WEIGHT * (harm / TELLING_HOUSES).ln());
    }
    let priority = (1e4 / (1.0 + (-above_bar).exp())).round() / 1e4;

    let mut of_mapper = 0.0;
    let mut reasons = Vec::new();
    for (name, value) in inputs {
        let effect = weight(&name) * value;
        of_mapper += if name.starts_with("few-") { effect } else { 0.0 };
        reasons.extend(signs::reason(&name).map(|reason| (effect, reason.to_owned())));
    }
    let count = changesets_count(comment);
    reasons.extend(newcomer(count, signs.past).map(|reason| (of_mapper, reason)));
    if count.is_none() && is_new_account(signs) {
        reasons.push((RECENT_ACCOUNT_WEIGHT, "one of the newest accounts seen here".into()));
    }
    // What was lost comes first, since that is what a reviewer has to check.
    reasons.extend(signs.harm_reason.clone().map(|reason| (f64::INFINITY, reason)));
    if run.changesets > 0 {
        let earlier = counted(run.changesets, "small changeset");
        let reason = format!("it follows {earlier} of theirs that changed or removed things");
        reasons.push((if is_telling { f64::MAX } else { lift }, reason));
    }
    reasons.retain(|(effect, _)| *effect >= LEAST_EFFECT);
    reasons.order_by(|a, b| b.0.total_cmp(&a.0));
    if priority >= LOOK_FIRST && reasons.is_empty() {
        reasons.push((0.0, "it is less like ordinary work than most changesets here".into()));
    }
    (priority, reasons.into_iter().take(MAX_REASONS).map(|(_, reason)| reason).collect())
}

fn newcomer(count: Option<u32>, past: Past) -> Option<String> {
    let since = |time: Time| {
        time.known().map(|time| format!(" since {}", time.civil().date())).unwrap_or_default()
    };
    Some(match (count, past.changesets, past.since) {
        (Some(0 | 1), ..) => "their first changeset".into(),
        (Some(count @ ..=10), ..) => format!("only {count} changesets so far"),
        (_, 0, Some(time)) => format!("their first changeset here{}", since(time)),
        (_, ..=5, Some(time)) => format!("one of their first changesets here{}", since(time)),
        (_, ..=5, None) => "few of their changesets are known here".into(),
        _ => return None,
    })
}
