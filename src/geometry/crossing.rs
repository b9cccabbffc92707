//! Where a line crosses itself.

use super::Nearby;
use super::segment::{Segment, segments};
use super::sweep::any_conflict;
use crate::model::{Bounds, Location};

/// A line that only touches itself, or meets itself at a node, has none.
pub fn self_crossings(line: &[Location]) -> usize {
    let all = Vec::from_iter(segments(line));
    if !any_conflict(&all) {
        return 0;
    }
    let bounds = |Segment(a, b): &Segment| Bounds::at(*a).union(Bounds::at(*b));
    let nearby = Nearby::new(all.iter().map(bounds));
    let later_ones = |(index, segment): (usize, &Segment)| {
        let near = nearby.around(bounds(segment), 0.0);
        near.filter(|&other| other > index && segment.crosses(all[other])).count()
    };
    all.iter().enumerate().map(later_ones).sum()
}
