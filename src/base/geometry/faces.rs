//! Finds the faces between segments that meet only at their ends, an even number at each.
//!
//! Each segment is two half-edges, one for each direction. Turning as sharply left as possible at
//! every corner walks around the face on the left. Inside and outside alternate across each
//! segment, and the segment to the south tells which face a separate group of segments lies in.

use rustc_hash::FxHashMap;

use super::segment::{Polygon, Ring, Segment, by_angle, is_counter_clockwise};
use super::sweep::southern_neighbours;
use crate::base::model::Location;

/// Half-edge `2n` runs along segment `n` from its first end, and `2n + 1` back.
struct Graph<'a> {
    segments: &'a [Segment],
    /// All half-edges, by start and then counter-clockwise.
    around: Vec<usize>,
}

impl<'a> Graph<'a> {
    fn new(segments: &'a [Segment]) -> Graph<'a> {
        let mut graph = Graph { segments, around: Vec::new() };
        let mut around: Vec<usize> = (0..2 * segments.len()).collect();
        around.sort_unstable_by(|&a, &b| {
            let origin = graph.start(a);
            origin
                .cmp(&graph.start(b))
                .then_with(|| by_angle(origin, graph.start(a ^ 1), graph.start(b ^ 1)))
        });
        graph.around = around;
        graph
    }

    fn start(&self, edge: usize) -> Location {
        let Segment(first, second) = self.segments[edge / 2];
        if edge.is_multiple_of(2) { first } else { second }
    }

    fn corners(&self) -> impl Iterator<Item = &[usize]> {
        self.around.chunk_by(|&a, &b| self.start(a) == self.start(b))
    }

    /// Follows `next` around, giving each half-edge the number of its walk.
    fn walks(&self, next: &[usize]) -> (Vec<Vec<usize>>, Vec<usize>) {
        let mut walks = Vec::new();
        let mut walk_of = vec![usize::MAX; next.len()];
        for &first in &self.around {
            let mut walk = Vec::new();
            let mut edge = first;
            while walk_of[edge] == usize::MAX {
                walk_of[edge] = walks.len();
                walk.push(edge);
                edge = next[edge];
            }
            walks.extend((!walk.is_empty()).then_some(walk));
        }
        (walks, walk_of)
    }

    /// Cuts a walk into rings wherever it comes back to a position.
    fn rings(&self, walk: &[usize]) -> Vec<Ring> {
        let mut rings = Vec::new();
        let mut path = Vec::new();
        let mut index_of = FxHashMap::default();
        for position in walk.iter().chain(&walk[..1]).map(|&edge| self.start(edge)) {
            if let Some(&index) = index_of.get(&position) {
                let mut ring: Ring = path.split_off(index);
                ring.iter().for_each(|corner| _ = index_of.remove(corner));
                ring.push(position);
                rings.push(ring);
            }
            index_of.insert(position, path.len());
            path.push(position);
        }
        rings
    }
}

/// None if segments cross or overlap.
pub fn polygons(segments: &[Segment]) -> Option<Vec<Polygon>> {
    let to_the_south = southern_neighbours(segments)?;
    let graph = Graph::new(segments);
    let mut next = vec![0; graph.around.len()];
    for corner in graph.corners() {
        for (index, &edge) in corner.iter().enumerate() {
            next[edge ^ 1] = corner[(index + corner.len() - 1) % corner.len()];
        }
    }
    let (walks, walk_of) = graph.walks(&next);

    // For each walk: whether its face is inside, and the walk that is that face's outer rim.
    let mut faces: Vec<Option<(bool, usize)>> = vec![None; walks.len()];
    for corner in graph.corners() {
        // At a group's westernmost corner, its surroundings lie left of the last half-edge.
        let rim = walk_of[corner[corner.len() - 1]];
        if faces[rim].is_some() {
            continue;
        }
        let south = to_the_south[corner[0] / 2];
        let surroundings =
            south.and_then(|segment| faces[walk_of[2 * segment]]).unwrap_or((false, rim));
        faces[rim] = Some(surroundings);
        let mut pending = vec![(rim, surroundings.0)];
        while let Some((walk, inside)) = pending.pop() {
            for across in walks[walk].iter().map(|edge| walk_of[edge ^ 1]) {
                if faces[across].is_none() {
                    faces[across] = Some((!inside, across));
                    pending.push((across, !inside));
                }
            }
        }
    }

    let mut polygons = vec![Polygon::new(); walks.len()];
    for (walk, face) in walks.iter().zip(faces) {
        if let Some((true, rim)) = face {
            polygons[rim].extend(graph.rings(walk));
        }
    }
    polygons.retain(|polygon| !polygon.is_empty());
    polygons
        .iter_mut()
        .for_each(|rings| rings.sort_by_cached_key(|ring| !is_counter_clockwise(ring)));
    Some(polygons)
}

/// Closed rings that use each segment once, for segments that may cross.
pub fn loops(segments: &[Segment]) -> Vec<Ring> {
    let graph = Graph::new(segments);
    let mut next = vec![0; graph.around.len()];
    for &[a, b] in graph.around.as_chunks().0 {
        next[a ^ 1] = b;
        next[b ^ 1] = a;
    }
    let (walks, walk_of) = graph.walks(&next);
    let one_direction = walks.iter().filter(|walk| walk_of[walk[0]] < walk_of[walk[0] ^ 1]);
    one_direction.flat_map(|walk| graph.rings(walk)).collect()
}
