//! Trims a change file to what a database of one zone needs. `docs/area.md` has the rules.

use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::format::osm_xml::{ChangeWriter, Section, read_change};
use crate::geometry::Zone;
use crate::model::{Element, Key, Kind};
use crate::ops::criteria::area::Area;
use crate::ops::database::known::{self, Known};
use crate::store::osmx::{Database, Snapshot};
use crate::sys::output::Output;

/// Writes the versions of `change` that concern `database` or the zone to stdout, in their order.
pub fn run(database: &Path, change: &Path, area: &Area) -> Result<()> {
    let (zone, database) = (area.zone()?, Database::open(database)?);
    let versions = read_change(change)?;
    let kept = kept_elements(&versions, &database.snapshot()?, &zone)?;
    let mut writer = ChangeWriter::new(Output::stdout(false)?, "osc-trim");
    for version in versions.iter().filter(|version| kept.contains(&version.key())) {
        writer.element(Section::of(version), version)?;
    }
    writer.finish()
}

fn kept_elements(versions: &[Element], snapshot: &Snapshot, zone: &Zone) -> Result<FxHashSet<Key>> {
    let mut stored = Known::default();
    known::load(snapshot, sorted(versions.iter().map(Element::key)).into_iter(), &mut stored)?;
    let mut kept: FxHashSet<Key> = stored.keys().copied().collect();
    let in_zone = elements_in_zone(versions, &kept, snapshot, zone)?;
    kept.extend(in_zone);
    let ways = versions
        .iter()
        .filter(|version| version.kind() == Kind::Way && kept.contains(&version.key()));
    let nodes: Vec<Key> = ways.flat_map(Element::children).collect();
    kept.extend(nodes);
    Ok(kept)
}

/// By any version in the file, and by the stored versions of members. Members are looked up only
/// for the elements that are not `stored`, since the others are kept anyway.
fn elements_in_zone(
    versions: &[Element],
    stored: &FxHashSet<Key>,
    snapshot: &Snapshot,
    zone: &Zone,
) -> Result<FxHashSet<Key>> {
    let of_kind = |kind| versions.iter().filter(move |version| version.kind() == kind);
    let ids = |keys: Vec<Key>, kind| -> Vec<u64> {
        keys.iter().filter(|key| key.kind == kind).map(|key| key.id).collect()
    };
    let members = || {
        of_kind(Kind::Relation)
            .filter(|relation| !stored.contains(&relation.key()))
            .flat_map(Element::children)
    };
    let mut stored_ways = Vec::new();
    snapshot.way_nodes(&ids(sorted(members()), Kind::Way), |way, nodes| {
        stored_ways.push((way, nodes))
    })?;

    let mut inside = FxHashSet::default();
    let stored_way_nodes =
        stored_ways.iter().flat_map(|(_, nodes)| nodes).map(|&node| Kind::Node.key(node));
    let nodes = sorted(
        members().chain(of_kind(Kind::Way).flat_map(Element::children)).chain(stored_way_nodes),
    );
    snapshot.locations(&ids(nodes, Kind::Node), |node, location| {
        inside.extend(zone.holds(location).then_some(Kind::Node.key(node)))
    })?;
    inside.extend(
        of_kind(Kind::Node)
            .filter(|node| node.location().is_some_and(|at| zone.holds(at)))
            .map(Element::key),
    );

    for (way, nodes) in stored_ways {
        if nodes.iter().any(|&node| inside.contains(&Kind::Node.key(node))) {
            inside.insert(Kind::Way.key(way));
        }
    }
    for parent in of_kind(Kind::Way).chain(of_kind(Kind::Relation)) {
        if parent.children().any(|child| child.kind != Kind::Relation && inside.contains(&child)) {
            inside.insert(parent.key());
        }
    }
    Ok(inside)
}

fn sorted(keys: impl Iterator<Item = Key>) -> Vec<Key> {
    let mut keys = Vec::from_iter(keys);
    keys.sort_unstable();
    keys.dedup();
    keys
}
