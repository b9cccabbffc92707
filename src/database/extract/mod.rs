//! Chooses the part of a snapshot that a zone needs, by the rules that `trim` applies to changes.
//!
//! It takes a pass of its own, since a way's outer nodes come before the way, and another over the
//! nodes if a way may cross the zone. Memory holds the chosen ids, and on which side the others lie.

mod coverage;

use anyhow::Result;
use rustc_hash::FxHashMap;

use self::coverage::Coverage;
use crate::base::format::osm_file::OsmFile;
use crate::base::geometry::Zone;
use crate::base::model::{Element, Key, Kind, Location};

/// A way is found to cross the zone only between two nodes that are this near. The sides of all the
/// planet's would take gigabytes.
const REACH_METRES: f64 = 1_000_000.0;
/// On all sides at once, so that no segment to it may cross.
const FAR: u8 = 0b1111;

/// Sorted ids, for each type.
#[derive(Default)]
pub struct Extract([Vec<u64>; Kind::ALL.len()]);

/// For runs of node ids, on which sides of the zone's box they lie. Each is its first id above four bits.
#[derive(Default)]
struct Sides(Vec<u64>);

impl Sides {
    fn of(&self, node: u64) -> u8 {
        let run = self.0[..self.0.partition_point(|run| run >> 4 <= node)].last();
        run.map_or(FAR, |run| *run as u8 & FAR)
    }

    fn may_cross(&self, nodes: &[u64]) -> bool {
        let mut sides = nodes.iter().map(|&node| self.of(node));
        let mut last = FAR;
        sides.any(|next| {
            [std::mem::replace(&mut last, next), next]
                .iter()
                .try_fold(FAR, |both, &side| (side != FAR).then_some(both & side))
                == Some(0)
        })
    }
}

impl Extract {
    pub fn of(open: impl Fn() -> Result<OsmFile>, name: &str, zone: &Zone) -> Result<Extract> {
        let file = open()?;
        let extent = zone.extent();
        let reach = zone.surroundings(REACH_METRES);
        let side_in = |rect: geo::Rect, [x, y]: [f64; 2]| {
            let beyond = [x < rect.min().x, x > rect.max().x, y < rect.min().y, y > rect.max().y];
            beyond.into_iter().fold(0, |bits, is_beyond| bits << 1 | u8::from(is_beyond))
        };
        let side = |at: Location| {
            if side_in(reach, at.degrees()) == 0 { side_in(extent, at.degrees()) } else { FAR }
        };
        let declared = file.header().bounds;
        let mut coverage = Coverage::new(extent);
        let mut extract = Extract::default();
        let mut sides = Sides::default();
        let mut outer_nodes = Vec::new();
        // The ways that may cross, and the relations that depend on them.
        let mut ways = FxHashMap::<u64, Element>::default();
        let mut relations = Vec::new();
        let survey = |mut block: Vec<Element>| {
            let nodes = || block.iter().filter(|element| element.kind() == Kind::Node);
            let mut runs = Vec::from_iter(
                nodes().map(|node| node.id << 4 | u64::from(node.location().map_or(FAR, side))),
            );
            runs.dedup_by_key(|run| *run as u8 & FAR);
            let mut coverage = Coverage::new(extent);
            nodes().filter_map(Element::location).for_each(|at| coverage.add(at));
            block.retain(|element| {
                element.kind() != Kind::Node || element.location().is_some_and(|at| zone.holds(at))
            });
            Ok((runs, coverage, block))
        };
        file.read_snapshot(survey, |(runs, more, block)| {
            sides.0.extend(runs);
            coverage.join(&more);
            for element in block {
                let is_inside = |child: Key| child.kind != Kind::Relation && extract.holds(child);
                if element.kind() == Kind::Node || element.children().any(is_inside) {
                    coverage.has_coast |= element.tags.get("natural") == Some("coastline");
                    outer_nodes.extend(
                        element
                            .nodes()
                            .iter()
                            .filter(|&&node| !extract.holds(Kind::Node.key(node))),
                    );
                    extract.0[element.kind() as usize].push(element.id);
                } else if sides.may_cross(element.nodes()) {
                    ways.insert(element.id, element);
                } else {
                    let doubtful = element
                        .children()
                        .filter(|child| child.kind == Kind::Way && ways.contains_key(&child.id));
                    relations.extend(doubtful.map(|way| (element.id, way.id)));
                }
            }
            Ok(())
        })?;
        drop(sides);
        keep_crossing(&mut ways, open, zone)?;
        coverage.warn(
            name,
            zone,
            declared,
            extract.0[Kind::Node as usize].is_empty() && ways.is_empty(),
        );
        let [nodes, kept_ways, kept_relations] = &mut extract.0;
        nodes.extend(outer_nodes.iter().chain(ways.values().flat_map(Element::nodes)));
        kept_ways.extend(ways.keys());
        kept_relations.extend(
            relations
                .iter()
                .filter(|(_, way)| ways.contains_key(way))
                .map(|(relation, _)| relation),
        );
        extract.0.iter_mut().for_each(|ids| ids.sort_unstable());
        Ok(extract)
    }

    pub fn holds(&self, key: Key) -> bool {
        self.0[key.kind as usize].binary_search(&key.id).is_ok()
    }
}

fn keep_crossing(
    ways: &mut FxHashMap<u64, Element>,
    open: impl Fn() -> Result<OsmFile>,
    zone: &Zone,
) -> Result<()> {
    if ways.is_empty() {
        return Ok(());
    }
    let mut wanted = Vec::from_iter(ways.values().flat_map(Element::nodes).copied());
    wanted.sort_unstable();
    let mut positions = FxHashMap::default();
    let locate = |block: Vec<Element>| {
        let nodes = block.iter().filter(|node| wanted.binary_search(&node.id).is_ok());
        Ok(Vec::from_iter(nodes.filter_map(|node| Some((node.id, node.location()?)))))
    };
    open()?.up_to(Kind::Node).read_snapshot(locate, |some| {
        positions.extend(some);
        Ok(())
    })?;
    let crosses = |ends: &[u64]| {
        positions
            .get(&ends[0])
            .zip(positions.get(&ends[1]))
            .is_some_and(|(from, to)| zone.is_crossed(*from, *to))
    };
    ways.retain(|_, way| way.nodes().windows(2).any(crosses));
    Ok(())
}
