//! What `osmium extract -s smart` takes: the nodes in an area, the ways and relations that hold
//! them, the relations above those, and all that completes the ways and the multipolygons.

use anyhow::Result;

use crate::base::geometry::Region;
use crate::base::model::{Element, Kind};
use crate::base::sys::bitmap::Bitmap;
use crate::base::sys::parallel::{batches, map_in_order_with};
use crate::database::osmx::Snapshot;

const BATCH_IDS: usize = 32_768;

/// The ids, by type. `snapshots` are of the state that `scanner` shows.
pub fn choose(
    scanner: &Snapshot,
    snapshots: &mut [Snapshot],
    area: &Region,
) -> Result<[Bitmap; 3]> {
    let mut nodes = Bitmap::default();
    let mut ways = Bitmap::default();
    let mut relations = Bitmap::default();
    let inside = |snapshot: &mut &mut Snapshot, ids: Vec<u64>| {
        let mut inside = Vec::new();
        snapshot.locations(&ids, |node, at| {
            if area.contains(at.degrees().into()) {
                inside.push(node);
            }
        })?;
        Ok(inside)
    };
    let candidates = batches(scanner.nodes_near(&[area.extent()], 0)?, BATCH_IDS);
    map_in_order_with(snapshots.iter_mut().collect(), candidates, inside, |ids| {
        nodes.extend(ids);
        Ok(())
    })?;
    add_parents(scanner, (Kind::Node, Kind::Way), &nodes, &mut ways)?;
    add_parents(scanner, (Kind::Node, Kind::Relation), &nodes, &mut relations)?;
    add_parents(scanner, (Kind::Way, Kind::Relation), &ways, &mut relations)?;
    for ids in batches(relations.iter().map(Ok), 1000) {
        let all = scanner.elements(Kind::Relation, &ids?)?;
        let areas = all.iter().filter(|relation| relation.tags.get("type") == Some("multipolygon"));
        for member in areas.flat_map(Element::children) {
            match member.kind {
                Kind::Node => nodes.insert(member.id),
                Kind::Way => ways.insert(member.id),
                Kind::Relation => {}
            }
        }
    }
    for ids in batches(ways.iter().map(Ok), BATCH_IDS) {
        scanner.way_nodes(&ids?, |_, list| nodes.extend(list))?;
    }
    let mut newest = Vec::from_iter(relations.iter());
    while !newest.is_empty() {
        let mut above = Vec::new();
        scanner.parents((Kind::Relation, Kind::Relation), &newest, |_, parent| {
            if !relations.contains(parent.id) {
                relations.insert(parent.id);
                above.push(parent.id);
            }
        })?;
        above.sort_unstable();
        newest = above;
    }
    Ok([nodes, ways, relations])
}

fn add_parents(
    snapshot: &Snapshot,
    kinds: (Kind, Kind),
    children: &Bitmap,
    parents: &mut Bitmap,
) -> Result<()> {
    batches(children.iter().map(Ok), BATCH_IDS)
        .try_for_each(|ids| snapshot.parents(kinds, &ids?, |_, parent| parents.insert(parent.id)))
}
