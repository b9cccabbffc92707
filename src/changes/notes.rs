//! Says in words what happened to a thing, above all what no map shows.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use super::direction::one_way;
use super::edits::{Edits, length, stretch_of, stretches, vertices};
use super::ground::{REAL_METRES, metres_away};
use super::routes::SideEffect;
use super::words::{counted, listed, metres_text, moved_metres};
use super::{Did, Kin, Thing, Tie};
use crate::base::geometry::{Shape, flat_metres, is_area_way, is_closed};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Kind, Placed};

/// A smaller difference of length is not told.
const LEAST_TOLD_METRES: f64 = 5.0;
/// Nor is such a ratio of areas.
const ALIKE_AREAS: RangeInclusive<f64> = 0.8..=1.25;
/// Moved nodes can make ground this much longer than it was.
const MOST_EXCESS: f64 = 1.25;

impl Thing<'_> {
    /// What changed besides its tags.
    pub fn notes(&self, edits: &Edits) -> Vec<String> {
        let action = self.action;
        if action.has_hidden_side() {
            return vec!["one of its versions is withdrawn, so the change cannot be shown".into()];
        }
        let mut notes = self.kin_notes(Old, edits);
        notes.extend(self.lost_rest(edits));
        notes.extend(self.is_id_reused.then(|| "its id went to another line".into()));
        notes.extend(self.kin_notes(New, edits));
        notes.extend(self.size_note());
        notes.extend(self.existence_note());
        notes.extend(moved_metres(action).map(|metres| format!("moved {}", metres_text(metres))));
        if let (Some(old), Some(new)) = action.sides() {
            match action.key().kind {
                Kind::Way if !self.is_id_reused => notes.extend(self.way_notes(old, new, edits)),
                Kind::Relation => notes.extend(self.relation_notes()),
                _ => {}
            }
        }
        if let Some(difference) = self.family_metres.and_then(length_difference) {
            notes.push(format!("all ways of this change together are {difference}"));
        }
        let turned = Vec::from_iter(self.turned_origins().map(|origin| origin.action.key()));
        for (keys, verb) in [
            (&turned, "reversed on what was"),
            (&self.attached, "attached to"),
            (&self.detached, "taken off"),
        ] {
            notes.extend(
                (!keys.is_empty()).then(|| format!("{verb} {}", listed(keys.iter().copied()))),
            );
        }
        if !action.history.between.is_empty() {
            notes.push(
                "another changeset edited it meanwhile, and that edit may show here too".into(),
            );
        }
        notes
    }

    /// Of a deleted way: what did not go on in others.
    fn lost_rest(&self, edits: &Edits) -> Option<String> {
        let is_of_lines =
            !self.successors.is_empty() && self.successors.iter().all(|it| it.tie.is_of_lines());
        if self.action.side(New).is_some() || !is_of_lines || self.is_area() {
            return None;
        }
        let whole = edits.length(self.action, Old);
        let least = REAL_METRES.max(whole / 10.0);
        let unexplained =
            whole - self.successors.iter().map(|successor| successor.metres).sum::<f64>();
        let successors = self.successors.iter().map(|successor| successor.action);
        let rest = if unexplained >= least { metres_away(self.action, successors) } else { 0.0 };
        (rest >= least).then(|| format!("about {} of it are in none of these", metres_text(rest)))
    }

    /// Of an area that took the place of one other, and is much larger or smaller.
    fn size_note(&self) -> Option<String> {
        let [origin] = self.origins[..] else { return None };
        let is_replacement = matches!(origin.tie, Tie::Redrawn | Tie::Replacement);
        let old = origin.action.side(Old).filter(|_| is_replacement)?;
        let [before, after] =
            [old, self.action.side(New)?].map(|side| Shape::exact(side).0.area_m2());
        let share = after / before;
        (before > 0.0 && after > 0.0 && !ALIKE_AREAS.contains(&share))
            .then(|| format!("it has {:.0}% of the area of {}", 100.0 * share, origin.action.key()))
    }

    fn is_area(&self) -> bool {
        self.action.visible_sides().all(|side| is_area_way(&side.element))
    }

    fn existence_note(&self) -> Option<String> {
        let version = self.action.new.element.version;
        self.did.iter().find_map(|did| match did {
            Did::Entered => Some(format!("entered the area or was restored, at version {version}")),
            Did::Created if !self.origins.is_empty() => Some("most of it is new".into()),
            Did::Deleted if !self.successors.is_empty() => Some("most of it was deleted".into()),
            Did::Restored => Some(format!("first shown at version {version}")),
            Did::Added => Some(format!(
                "first shown at version {version}; the adiff does not say what it was before"
            )),
            _ => None,
        })
    }

    /// Of its successors for the old side, or of its origins for the new, one for each kind of tie.
    fn kin_notes(&self, side: Side, edits: &Edits) -> Vec<String> {
        let mut ties = BTreeMap::<Tie, Vec<&Kin>>::new();
        self.kin(side).iter().for_each(|kin| ties.entry(kin.tie).or_default().push(kin));
        let note = |(tie, kin): (Tie, Vec<&Kin>)| {
            let others = listed(kin.iter().map(|kin| kin.action.key()));
            let metres = kin.iter().map(|kin| kin.metres).sum();
            match side {
                Old => self.successors_note(tie, metres, &others),
                _ => self.origins_note(tie, metres, &others, &kin, edits),
            }
        };
        ties.into_iter().map(note).collect()
    }

    /// The length of the stretches that a way no longer has.
    fn metres_given_up(&self) -> f64 {
        let kept = FxHashSet::from_iter(stretches(self.action.nodes(New)));
        let pairs = vertices(self.action.side(Old)).windows(2);
        pairs.filter(|pair| stretch_of(pair).is_none_or(|it| !kept.contains(&it))).map(length).sum()
    }

    fn successors_note(&self, tie: Tie, metres: f64, others: &str) -> String {
        let stays = self.action.side(New).is_some() && !self.is_id_reused;
        let is_part = stays || self.did.contains(&Did::Deleted);
        // Successors that run side by side, as two carriageways do, each count the same ground.
        let is_measured = !self.is_area() && metres <= MOST_EXCESS * self.metres_given_up();
        let metres = if is_measured { metres_text(metres) } else { "a part".into() };
        match tie {
            Tie::Piece | Tie::Redrawn if self.is_id_reused => format!("its line is now {others}"),
            Tie::Piece if is_part => format!("{metres} split off to {others}"),
            Tie::Piece if self.successors.len() > 1 => {
                format!("split into {others}, and so deleted")
            }
            Tie::Piece => format!("joined into {others}, and so deleted"),
            Tie::Passed => format!("{metres} passed to {others}"),
            Tie::Redrawn if is_part => format!("{metres} drawn again as {others}"),
            Tie::Replacement | Tie::Host if stays => format!("its tags went to {others}"),
            Tie::Host => format!("merged into {others}, which was there already"),
            Tie::Redrawn | Tie::Replacement => format!("replaced by {others}"),
        }
    }

    fn origins_note(
        &self,
        tie: Tie,
        metres: f64,
        others: &str,
        kin: &[&Kin],
        edits: &Edits,
    ) -> String {
        let was_there = self.action.old.is_some() && !self.is_id_reused;
        let whole: f64 = kin.iter().map(|kin| edits.length(kin.action, Old)).sum();
        let metres = metres.min(edits.length(self.action, New));
        let is_part = whole - metres >= REAL_METRES.max(whole / 4.0) && !self.is_area();
        let part = if is_part { format!("{} of ", metres_text(metres)) } else { String::new() };
        match tie {
            Tie::Piece if was_there => format!("joined with {part}{others}"),
            Tie::Piece if self.origins.len() > 1 && is_part => format!("made of parts of {others}"),
            Tie::Piece if self.origins.len() > 1 => format!("made of {others}"),
            Tie::Piece => format!("split off {others}"),
            Tie::Passed => format!("{} passed from {others}", metres_text(metres)),
            Tie::Redrawn => format!("took the place of {part}{others}"),
            Tie::Replacement => format!("took the place of {others}"),
            Tie::Host => format!("now stands for {others} too"),
        }
    }

    fn way_notes(&self, old: &Placed, new: &Placed, edits: &Edits) -> Vec<String> {
        let mut notes = self.node_notes(edits);
        if self.is_reversed() {
            let is_against =
                one_way(&old.element).is_some() && one_way(&old.element) == one_way(&new.element);
            let more =
                if is_against { ": this one-way now runs in the opposite direction" } else { "" };
            notes.push(format!("reversed{more}"));
        } else if notes.is_empty() && !self.has_kin() && vertices(Some(old)) != vertices(Some(new))
        {
            let lists = [old, new].map(|side| side.element.nodes());
            let [before, after] = lists.map(|nodes| nodes.chunk_by(u64::eq).map(|run| run[0]));
            notes.push(String::from(match self.action.is_edit() && lists[Old] != lists[New] {
                false => "reshaped by its nodes",
                true if is_closed(&old.element) != is_closed(&new.element) => {
                    if is_closed(&new.element) {
                        "its ends now meet"
                    } else {
                        "its ends no longer meet"
                    }
                }
                true if before.eq(after) => "only repeats of its nodes differ",
                true => "nodes in a new order",
            }));
        }
        notes.extend(self.did.contains(&Did::Nodes).then(|| "it runs as before".into()));
        let is_measured =
            |side: &Placed| vertices(Some(side)).iter().all(|it| it.location.is_some());
        if is_measured(old) && is_measured(new) && old.lines != new.lines {
            notes.extend(self.length_notes(edits));
        }
        notes
    }

    fn node_notes(&self, edits: &Edits) -> Vec<String> {
        let action = self.action;
        let mut notes = Vec::new();
        for (side, verb) in [(New, "added"), (Old, "removed")] {
            let family = self.kin(side).iter().map(|kin| kin.action).chain([action]);
            let kept = FxHashSet::from_iter(family.flat_map(|way| way.nodes(side.other())));
            let count = FxHashSet::from_iter(action.nodes(side)).difference(&kept).count();
            notes.extend(
                (count > 0 && action.is_edit())
                    .then(|| format!("{} {verb}", counted(count, "node"))),
            );
        }
        let before = FxHashSet::from_iter(action.nodes(Old));
        let kept =
            FxHashSet::from_iter(action.nodes(New).iter().filter(|node| before.contains(node)));
        let moves = kept.into_iter().filter_map(|&id| moved_metres(edits.get(Kind::Node.key(id))?));
        let moves = Vec::from_iter(moves);
        if let Some(farthest) = moves.iter().copied().reduce(f64::max) {
            let limit = if moves.len() > 1 { "up to " } else { "" };
            let nodes = counted(moves.len(), "node");
            notes.push(format!("{nodes} moved {limit}{}", metres_text(farthest)));
        }
        notes
    }

    fn length_notes(&self, edits: &Edits) -> Vec<String> {
        let way = self.action;
        let what = if self.is_area() { "its outline is " } else { "" };
        let difference = length_difference(Side::BOTH.map(|side| edits.length(way, side)));
        let mut notes = Vec::from_iter(difference.map(|difference| format!("{what}{difference}")));
        // What it lost at one end and gained at the other would cancel out.
        let ends =
            |side| Some([vertices(way.side(side)).first()?, vertices(way.side(side)).last()?]);
        if let Some((old, mut new)) =
            ends(Old).zip(ends(New)).filter(|(old, _)| old[0] != old[1] && !self.has_kin())
        {
            if self.is_reversed() {
                new.reverse();
            }
            let others = old.into_iter().zip(new).filter(|(old, new)| old.node != new.node);
            let apart =
                others.filter_map(|(old, new)| Some(flat_metres(old.location?, new.location?)));
            notes.extend(
                apart
                    .filter(|metres| *metres >= REAL_METRES)
                    .map(|metres| format!("an end lies {} from where it did", metres_text(metres))),
            );
        }
        notes
    }

    fn relation_notes(&self) -> Vec<String> {
        let mut notes = if self.action.is_edit() { self.member_notes() } else { Vec::new() };
        notes.extend(self.side_effects.iter().map(|effect| match *effect {
            SideEffect::OutOfOrder(way) => {
                format!("out of order now: {way} does not meet the way beside it in the list")
            }
            SideEffect::Longer(way, metres) => {
                format!(
                    "{} longer at {way}, which now has ground that was not on the route",
                    metres_text(metres)
                )
            }
            SideEffect::Shorter(way, metres) => {
                format!(
                    "{} shorter at {way}, whose ground went to a way that is not on the route",
                    metres_text(metres)
                )
            }
        }));
        if notes.is_empty() && !self.action.is_edit() && !self.has_kin() {
            notes.push("changed by its members".into());
        }
        notes
    }

    fn member_notes(&self) -> Vec<String> {
        let changed = self.changed_members();
        let [old, new] = self.kept_members();
        let count = |test: fn(usize, usize) -> bool| {
            changed.values().filter(|[old, new]| test(old.len(), new.len())).count()
        };
        let counts = [
            (count(|old, new| old < new), "added"),
            (count(|old, new| old > new), "removed"),
            (count(|old, new| old == new), "with a changed role"),
        ];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        let order = if old.iter().rev().eq(&new) {
            "members in reversed order"
        } else {
            "members in a new order"
        };
        counts
            .map(|(count, what)| format!("{} {what}", counted(count, "member")))
            .chain((old != new).then(|| order.into()))
            .collect()
    }
}

/// Such as `12 m longer, now 80 m`.
fn length_difference([before, after]: [f64; 2]) -> Option<String> {
    let metres = (after - before).abs();
    let word = if after > before { "longer" } else { "shorter" };
    (metres >= LEAST_TOLD_METRES)
        .then(|| format!("{} {word}, now {}", metres_text(metres), metres_text(after)))
}
