//! What a way was attached to, or taken off.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Thing;
use super::edits::Edits;
use crate::geometry::is_area_way;
use crate::model::{Key, Kind};

/// For `side` 1 what the way meets now and did not before, and for 0 the reverse.
pub fn find(thing: &Thing, side: usize, edits: &Edits) -> Vec<Key> {
    let (way, kin) = (thing.action, if side == 1 { &thing.origins } else { &thing.heirs });
    // A deletion says enough, and new areas share their walls as a rule.
    let is_dull = way.side(1).is_none_or(|new| way.old.is_none() && is_area_way(&new.element));
    if is_dull || way.nodes(0) == way.nodes(1) || !way.is_edit() || way.has_hidden_side() {
        return Vec::new();
    }
    let kept = FxHashSet::from_iter(kin.iter().chain([&way]).flat_map(|way| way.nodes(1 - side)));
    let family = FxHashSet::from_iter(
        thing.origins.iter().chain(&thing.heirs).chain([&way]).map(|way| way.key()),
    );
    let mut found = BTreeSet::new();
    for &node in way.nodes(side).iter().filter(|node| !kept.contains(node)) {
        let others = edits.ways_on(node, 1).iter().map(|other| other.key());
        let others = Vec::from_iter(others.filter(|other| !family.contains(other)));
        // An untagged node that is on the map without this way is there for another.
        if others.is_empty() && !edits.is_only_on(node, side) {
            found.insert(Kind::Node.key(node));
        }
        found.extend(others);
    }
    found.into_iter().collect()
}
