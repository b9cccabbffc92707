//! Where a line crosses itself.

use super::segment::{Segment, cross, segments};
use super::sweep::any_conflict;
use super::{Nearby, between};
use crate::base::model::{Bounds, Location};

/// A line that only touches itself, or meets itself at a node, has none.
pub fn self_crossings(line: &[Location]) -> Vec<Location> {
    let all = Vec::from_iter(segments(line));
    if !any_conflict(&all) {
        return Vec::new();
    }
    let bounds = |Segment(a, b): &Segment| Bounds::at(*a).union(Bounds::at(*b));
    let nearby = Nearby::new(all.iter().map(bounds));
    let mut places = Vec::new();
    for (index, &segment) in all.iter().enumerate() {
        let later = nearby.around(bounds(&segment), 0.0).filter(|&other| other > index);
        places.extend(later.map(|other| all[other]).filter(|it| segment.crosses(*it)).map(
            |other| {
                let [from, to] =
                    [segment.0, segment.1].map(|end| cross(other.0, other.1, end) as f64);
                between([segment.0, segment.1], from / (from - to))
            },
        ));
    }
    places
}
