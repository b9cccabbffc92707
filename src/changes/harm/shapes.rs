//! Ways whose shape has become implausible, or that have left their place. Each cost is a share
//! of the way's worth.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::{Damage, Finding};
use crate::base::geometry::{Shape, flat_metres, is_area_way, is_closed, self_crossings};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Location, Placed};
use crate::changes::edits::{length, vertices};
use crate::changes::ground::{Segment, Segments, agreement, redrawn_metres, spots};
use crate::changes::words::metres_text;

/// The share of its worth that a thing loses with its shape, and with a small flaw in it.
const SHARE: f64 = 0.8;
const FLAW_SHARE: f64 = 0.3;
/// A line that turns by over 105° at a node doubles back.
const SHARP_AGREEMENT: f64 = -0.26;
/// A corner this near to where the way ran is a small correction.
const NUDGE_METRES: f64 = 5.0;
/// From this length on, a spike spoils all of a way.
const LONG_SPIKE_METRES: f64 = 100.0;
/// Nodes in a wrong order stay where they were, and make the way this much longer.
const TANGLED_FACTOR: f64 = 1.3;
/// A building that grows or shrinks by this factor is another, and any area by its square.
const SIZE_FACTOR: f64 = 3.0;
/// By `Shape::squareness`.
const SQUARE: f64 = 0.85;
const CROOKED: f64 = 0.5;
/// A way with this share of its line away from where it ran has left its place.
const AWAY_SHARE: f64 = 0.4;
/// Roads and shores are drawn so much less exactly than buildings.
const LANDSCAPE_PLAYS: f64 = 2.0;

/// A way that is whole on both sides, and runs differently.
struct Reshaping<'a> {
    sides: [&'a Placed; 2],
    lines: [Vec<Location>; 2],
    grounds: [OnceCell<Segments>; 2],
    /// How far apart two drawings of it may lie.
    play_metres: f64,
}

fn segments(line: &[Location]) -> Vec<Segment> {
    line.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

/// Of an area drawn as one way, whose ends no longer meet.
pub fn opened(way: &Action) -> Option<Finding> {
    let old = &way.side(Old)?.element;
    let new = way.side(New)?;
    let has_same_tags = || old.tags.iter().any(|(key, it)| new.element.tags.get(key) == Some(it));
    let is_ring = is_area_way(old) || is_closed(old) && old.tags.get("junction").is_some();
    (is_ring && !is_closed(&new.element) && has_same_tags()).then(|| {
        let damage = if is_area_way(old) { Damage::BrokenArea } else { Damage::Distorted };
        let finding = Finding::new(damage, 1.0, "its outline no longer closes".into());
        finding.at(vertices(Some(new)).last().and_then(|end| end.location))
    })
}

/// The worst that is wrong with a way's new shape.
pub fn distorted(way: &Action) -> Option<Finding> {
    let sides = [way.side(Old)?, way.side(New)?];
    let [old, new] = sides.map(|side| {
        let mut line =
            Option::<Vec<_>>::from_iter(vertices(Some(side)).iter().map(|it| it.location))?;
        line.dedup();
        Some(line).filter(|line| !line.is_empty())
    });
    let lines = [old?, new?];
    if lines[Old] == lines[New] {
        return None;
    }
    let play_metres = redrawn_metres(&segments(&lines[Old]));
    let way = Reshaping { sides, lines, grounds: Default::default(), play_metres };
    let findings = [way.crossing(), way.spike(), way.size(), way.crookedness(), way.departure()];
    findings.into_iter().flatten().rev().max_by(|a, b| a.cost.total_cmp(&b.cost))
}

impl Reshaping<'_> {
    fn is_area(&self) -> bool {
        self.sides.iter().all(|side| is_area_way(&side.element))
    }

    fn is_building(&self) -> bool {
        self.is_area() && self.sides.iter().all(|side| side.element.tags.get("building").is_some())
    }

    fn ground(&self, side: Side) -> &Segments {
        self.grounds[side].get_or_init(|| Segments::new(segments(&self.lines[side])))
    }

    fn metres(&self, side: Side) -> f64 {
        length(vertices(Some(self.sides[side])))
    }

    fn crossing(&self) -> Option<Finding> {
        let crossings = self_crossings(&self.lines[New]);
        let at = *crossings.first()?;
        if !self_crossings(&self.lines[Old]).is_empty() {
            return None;
        }
        // An area that crosses itself cannot be drawn.
        let share = if self.is_area() || crossings.len() > 1 { SHARE } else { FLAW_SHARE };
        Some(Finding::new(Damage::Distorted, share, "it now crosses itself".into()).at(Some(at)))
    }

    fn spike(&self) -> Option<Finding> {
        let before = sharp_corners(&self.lines[Old]);
        let now = sharp_corners(&self.lines[New]);
        if now.len() <= before.len() {
            return None;
        }
        let known = FxHashSet::from_iter(before.iter().map(|(at, _)| *at));
        let least = self.play_metres;
        let is_tangled = self.metres(New) > TANGLED_FACTOR * self.metres(Old);
        let is_new = |(at, metres): &&(Location, f64)| {
            *metres > least
                && !known.contains(at)
                && (is_tangled || !self.ground(Old).pass(*at, least))
        };
        let new = Vec::from_iter(now.iter().filter(is_new));
        let &&(tip, metres) = new.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        // A hairpin bend that is drawn in more detail has short legs, and one that is added makes
        // the way go on elsewhere.
        let has_same_ends = [<[_]>::first, <[_]>::last].iter().all(|end| {
            let ends = end(&self.lines[Old]).zip(end(&self.lines[New]));
            ends.is_some_and(|(old, new)| flat_metres(*old, *new) < least)
        });
        let is_refined = self.lines[New].len() > self.lines[Old].len() + 2 * new.len();
        let is_detour = self.metres(New) - self.metres(Old) > metres / 2.0;
        (is_detour && !is_refined).then(|| {
            let share = FLAW_SHARE * new.len() as f64 + metres / LONG_SPIKE_METRES;
            let detail =
                format!("it has a new sharp corner, whose shorter side is {}", metres_text(metres));
            let finding = Finding::new(Damage::Distorted, share.min(SHARE), detail).at(Some(tip));
            if has_same_ends { finding } else { finding.mild() }
        })
    }

    fn size(&self) -> Option<Finding> {
        let [before, now] = self
            .is_area()
            .then(|| self.sides.map(Shape::exact))?
            .map(|(shape, is_exact)| if is_exact { shape.area_m2() } else { 0.0 });
        let limit = if self.is_building() { SIZE_FACTOR } else { SIZE_FACTOR.powi(2) };
        let detail = match now / before {
            _ if before == 0.0 || now == 0.0 => return None,
            factor if factor > limit => format!("it is {factor:.0} times as large"),
            factor if factor < 1.0 / limit => format!("it has {:.1}% of its area", 100.0 * factor),
            _ => return None,
        };
        Some(Finding::new(Damage::Distorted, SHARE, detail))
    }

    fn crookedness(&self) -> Option<Finding> {
        let [had, has] = self.lines.each_ref().map(Vec::len);
        let squareness = |side: Side| Shape::of(self.sides[side]).squareness();
        if !self.is_building()
            || has > had
            || squareness(New) >= CROOKED
            || squareness(Old) <= SQUARE
        {
            return None;
        }
        let stray =
            self.lines[New].iter().copied().find(|&at| !self.ground(Old).pass(at, NUDGE_METRES));
        let finding = Finding::new(Damage::Distorted, SHARE, "it lost its right angles".into());
        (stray.is_some() || has < had).then(|| finding.at(stray))
    }

    /// A way that is drawn with more nodes than before is taken to be drawn better.
    fn departure(&self) -> Option<Finding> {
        let reach = self.play_metres * if self.is_building() { 1.0 } else { LANDSCAPE_PLAYS };
        let mut pairs = self.lines[Old].iter().zip(&self.lines[New]);
        let is_nudged = self.lines[New].len() == self.lines[Old].len()
            && pairs.all(|(old, new)| flat_metres(*old, *new) <= reach);
        if is_nudged || self.lines[New].len() > self.lines[Old].len() {
            return None;
        }
        let mut away = spots(&segments(&self.lines[Old]));
        away.retain(|spot| !self.ground(New).pass(spot.at, reach));
        let metres = away.iter().map(|spot| spot.metres).sum::<f64>();
        let whole = self.metres(Old);
        (metres > AWAY_SHARE * whole).then(|| {
            let part = metres_text(metres);
            let all = metres_text(whole);
            let has_stayed =
                self.lines[New].iter().all(|&at| self.ground(Old).pass(at, NUDGE_METRES));
            let (damage, detail) = match has_stayed && self.metres(New) < whole - metres / 2.0 {
                true => (
                    Damage::Shortened,
                    format!("about {part} of its {all} are no longer part of it"),
                ),
                false => (
                    Damage::Displaced,
                    format!("about {part} of its {all} no longer run where they did"),
                ),
            };
            let share = SHARE * (metres / whole / (2.0 * AWAY_SHARE)).min(1.0);
            Finding::new(damage, share, detail).at(Some(away[away.len() / 2].at)).mild()
        })
    }
}

/// Where a line doubles back, each with the shorter of its two legs in metres.
fn sharp_corners(line: &[Location]) -> Vec<(Location, f64)> {
    let around = match line {
        [first, second, .., last_but_one, last] if first == last => {
            Some([*last_but_one, *first, *second])
        }
        _ => None,
    };
    let corners = line.windows(3).map(|it| [it[0], it[1], it[2]]).chain(around);
    corners
        .filter(|&[from, at, to]| agreement([from, at], [at, to]) < SHARP_AGREEMENT)
        .map(|[from, at, to]| (at, flat_metres(from, at).min(flat_metres(at, to))))
        .collect()
}
