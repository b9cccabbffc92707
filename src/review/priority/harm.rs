//! A changeset's losses as one number, and the worst of them in words.

use rustc_hash::FxHashSet;

use crate::base::format::svg::shorten;
use crate::base::model::Side::{self, New, Old};
use crate::changes::Changes;
use crate::changes::harm::{Damage, Loss};
use crate::changes::headline::{Identity, short_name, worst_by_thing};
use crate::changes::nouns::{noun, some};
use crate::changes::words::counted;
use crate::review::memory::records::Signs;

/// This much harm alone makes a changeset one to look at first.
pub const TELLING_HOUSES: f64 = 8.0;
const MAX_SMALL_CHANGES: usize = 10;
/// A small changeset joins a run if this share of its changes are harm.
const RUN_SHARE: f64 = 0.25;
/// From this harm on, it is worth a reason.
const NOTABLE_HOUSES: f64 = 1.0;
const MAX_DETAIL_LETTERS: usize = 120;

/// Only those of its harm.
pub fn signs(changes: &Changes, losses: &[Loss]) -> Signs {
    let harm = losses.iter().fold(0.0, |sum, loss| sum + loss.finding.cost);
    let harmed = worst_by_thing(losses.iter().filter(|loss| loss.finding.cost > 0.0));
    let worst = harmed.iter().rev().max_by(|a, b| a.finding.cost.total_cmp(&b.finding.cost));
    let harm_reason = worst.filter(|_| harm >= NOTABLE_HOUSES).map(|worst| {
        let is_alike = |loss: &&Loss| loss.finding.damage.verb() == worst.finding.damage.verb();
        match FxHashSet::from_iter(harmed.iter().map(|loss| Identity::of(loss.former))).len() - 1 {
            0 => words(worst),
            more if harmed.iter().all(is_alike) => format!("{}, and {more} more", words(worst)),
            more => format!("{}, and changed {}", words(worst), counted(more, "other thing")),
        }
    });
    let harm = (harm * 100.0).round() / 100.0;
    let count = changes.all.len();
    let is_small = count <= MAX_SMALL_CHANGES && harm < TELLING_HOUSES;
    let joins_run = is_small && harm > 0.0 && RUN_SHARE * count as f64 <= harmed.len() as f64;
    Signs { harm, harm_reason, joins_run, ..Signs::default() }
}

/// Such as `renamed Harbour Street to Nonsense Avenue`. A thing goes by its former name.
fn words(Loss { thing, finding, former, .. }: &Loss) -> String {
    let name = |side: Side| short_name([former, thing][side], side);
    let first = former.visible_sides().next().unwrap_or(&former.new);
    let title = name(Old).or(name(New)).unwrap_or_else(|| some(1, &noun(&first.element)));
    let verb = finding.damage.verb();
    match (finding.damage, name(Old).zip(name(New))) {
        (Damage::Deleted, _) => format!("{verb} {title}"),
        (Damage::Renamed, Some((old, new))) if old != new => format!("{verb} {old} to {new}"),
        _ => format!("{verb} {title} ({})", shorten(&finding.detail, MAX_DETAIL_LETTERS)),
    }
}
