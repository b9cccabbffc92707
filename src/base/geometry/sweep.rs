//! Sweeps a line from west to east over segments (Shamos and Hoey), keeping those that it cuts in
//! order from south to north. Only neighbours in that order can be the first to meet, so the time
//! is n log n, however the segments lie.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::segment::{Segment, cross};

/// Below this, comparing every pair is quicker.
const FEW_SEGMENTS: usize = 48;

/// Whether any two meet anywhere but at an end of both.
pub fn any_conflict(segments: &[Segment]) -> bool {
    let conflicts_with_earlier =
        |index: usize| segments[..index].iter().any(|other| other.conflicts_with(segments[index]));
    if segments.len() <= FEW_SEGMENTS {
        (0..segments.len()).any(conflicts_with_earlier)
    } else {
        southern_neighbours(segments).is_none()
    }
}

/// For each segment, the one just south of its first end. None if there is a conflict.
pub fn southern_neighbours(segments: &[Segment]) -> Option<Vec<Option<usize>>> {
    // At one position, segments end before others begin.
    let ends =
        |(index, segment): (usize, &Segment)| [(segment.0, true, index), (segment.1, false, index)];
    let mut events: Vec<_> = segments.iter().enumerate().flat_map(ends).collect();
    events.sort_unstable();
    let mut cut = BTreeSet::<Cut>::new();
    let mut neighbours = vec![None; segments.len()];
    let conflict =
        |a: Option<Cut>, b: Option<Cut>| a.zip(b).is_some_and(|(a, b)| a.0.conflicts_with(b.0));
    for (_, begins, index) in events {
        let this = Cut(segments[index], index);
        if !begins {
            cut.remove(&this);
        }
        let south = cut.range(..this).next_back().copied();
        let north = cut.range(this..).next().copied();
        if begins {
            neighbours[index] = south.map(|south| south.1);
            cut.insert(this);
        }
        let meets_neighbour = || conflict(south, Some(this)) || conflict(north, Some(this));
        if if begins { meets_neighbour() } else { conflict(south, north) } {
            return None;
        }
    }
    Some(neighbours)
}

/// A segment and its index, ordered among those that the line cuts at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cut(Segment, usize);

impl Ord for Cut {
    fn cmp(&self, other: &Cut) -> Ordering {
        let against = |earlier: Segment, later: Segment| {
            let side = |end| 0.cmp(&cross(earlier.0, earlier.1, end));
            side(later.0).then_with(|| side(later.1))
        };
        let ours = self.0;
        let theirs = other.0;
        let order =
            if ours <= theirs { against(ours, theirs) } else { against(theirs, ours).reverse() };
        order.then(self.1.cmp(&other.1))
    }
}

impl PartialOrd for Cut {
    fn partial_cmp(&self, other: &Cut) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::geometry::segment::segments;
    use crate::base::model::Location;

    /// On a small grid, where ends coincide and segments overlap or stand upright.
    #[test]
    fn the_sweep_agrees_with_comparing_every_pair() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clean = 0;
        for _ in 0..50_000 {
            let mut corner = || Location { lon: random.i32(0..6), lat: random.i32(0..6) };
            let lines = [(); 5].map(|()| [corner(), corner()]);
            let all: Vec<Segment> = lines.iter().flat_map(|line| segments(line)).collect();
            assert_eq!(southern_neighbours(&all).is_none(), any_conflict(&all), "{all:?}");
            clean += usize::from(!any_conflict(&all));
        }
        assert!(clean > 1000);
    }
}
