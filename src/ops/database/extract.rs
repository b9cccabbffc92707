//! Chooses the part of a snapshot that a zone needs, by the rules that `trim` applies to changes.
//!
//! It takes a pass of its own, since a way's outer nodes come before the way. Memory holds the
//! chosen ids.

use anyhow::Result;

use crate::format::osm_file::OsmFile;
use crate::geometry::Zone;
use crate::model::{Bounds, Element, Key, Kind};
use crate::sys::log::note;

/// Sorted ids, for each type.
#[derive(Default)]
pub struct Extract([Vec<u64>; Kind::ALL.len()]);

impl Extract {
    pub fn of(file: OsmFile, name: &str, zone: &Zone) -> Result<Extract> {
        let declared = file.header().bounds;
        let (mut extract, mut outer_nodes, mut extent) =
            (Extract::default(), Vec::new(), None::<Bounds>);
        let keep_inside = |mut block: Vec<Element>| {
            let bounds = Bounds::around(block.iter().filter_map(Element::location));
            block.retain(|element| {
                element.kind() != Kind::Node || element.location().is_some_and(|at| zone.holds(at))
            });
            Ok((bounds, block))
        };
        file.read_snapshot(keep_inside, |(bounds, block)| {
            extent = extent.into_iter().chain(bounds).reduce(Bounds::union);
            for element in block {
                let is_inside = |child: Key| child.kind != Kind::Relation && extract.holds(child);
                if element.kind() == Kind::Node || element.children().any(is_inside) {
                    outer_nodes.extend(
                        element
                            .nodes()
                            .iter()
                            .filter(|&&node| !extract.holds(Kind::Node.key(node))),
                    );
                    extract.0[element.kind() as usize].push(element.id);
                }
            }
            Ok(())
        })?;
        let nodes = &mut extract.0[Kind::Node as usize];
        if nodes.is_empty() || !declared.or(extent).is_some_and(|bounds| zone.is_covered_by(bounds))
        {
            note!(
                "{name}: warning: it does not cover the area and its margin, so what it lacks will show \
                 as created; use a larger extract, and check that longitude comes before latitude"
            );
        }
        nodes.append(&mut outer_nodes);
        nodes.sort_unstable();
        Ok(extract)
    }

    pub fn holds(&self, key: Key) -> bool {
        self.0[key.kind as usize].binary_search(&key.id).is_ok()
    }
}
