//! Fills a new database from sorted elements, within a memory budget.
//!
//! Elements are appended as they come. Index rows arrive out of order, so they go through an
//! external sort and are appended at the end.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::environment::{Environment, Writer};
use super::layout::Filler;
use super::tables::{
    FEED_URL_KEY, FILENAME_KEY, Format, SEQUENCE_KEY, TIMESTAMP_KEY, Table, ZONE_KEY,
};
use super::{express, packed};
use crate::base::format::header::Header;
use crate::base::format::osm_file::OsmFile;
use crate::base::model::Element;
use crate::base::sys::AtPath;
use crate::base::sys::meter::Meter;
use crate::base::sys::order::map_of;
use crate::base::sys::publish::{parent, start_writeback};
use crate::base::sys::sort::Sorter;

/// LMDB holds a transaction's pages in memory, so each is kept to about this many index rows.
const LINKS_PER_COMMIT: usize = 1 << 16;

type Sorters = BTreeMap<Table, Sorter<(u64, u64)>>;

pub struct Plan {
    pub format: Format,
    pub memory_bytes: usize,
    pub header: Header,
    pub source_name: String,
    pub zone: Option<String>,
}

/// Writes what `select` leaves of each block of `snapshot` to `draft`, unsynced. The sorts spill
/// into its folder.
pub fn build(
    draft: &Path,
    plan: &Plan,
    snapshot: OsmFile,
    select: &(dyn Fn(&mut Vec<Element>) + Sync),
) -> Result<()> {
    match plan.format {
        Format::Packed => fill::<packed::Import>(draft, plan, snapshot, select),
        _ => fill::<express::Import>(draft, plan, snapshot, select),
    }
}

fn fill<F: Filler>(
    path: &Path,
    plan: &Plan,
    snapshot: OsmFile,
    select: &(dyn Fn(&mut Vec<Element>) + Sync),
) -> Result<()> {
    let draft = Draft {
        environment: Environment::create(path, plan.format)?,
        file: File::open(path).at(path)?,
    };
    let sorter = |&(table, _): &(Table, _)| {
        let large = matches!(table, Table::CellNode | Table::NodeWay);
        let bytes = plan.memory_bytes / if large { 3 } else { 12 };
        table.is_index().then(|| (table, Sorter::new(parent(path), bytes)))
    };
    let mut sorters: Sorters = map_of(plan.format.tables().iter().filter_map(sorter));
    let mut filler = F::default();
    let encode = |mut elements| {
        select(&mut elements);
        F::encode(elements, plan.format)
    };
    snapshot.read_snapshot(encode, |(rows, links)| {
        for same_table in links.chunk_by(|a, b| a.0 == b.0) {
            if let Some(sorter) = sorters.get_mut(&same_table[0].0) {
                same_table.iter().try_for_each(|&(_, key, id)| sorter.push((key, id)))?;
            }
        }
        draft.write(|writer| filler.append(writer, rows))
    })?;
    append_indexes(&draft, &mut filler, sorters)?;
    draft.write(|writer| filler.finish(writer).and_then(|()| describe(writer, plan)))
}

struct Draft {
    environment: Environment,
    file: File,
}

impl Draft {
    fn write(&self, work: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let mut writer = self.environment.write()?;
        work(&mut writer)?;
        writer.commit().map(|()| start_writeback(&self.file))
    }
}

fn append_indexes(draft: &Draft, filler: &mut impl Filler, mut sorters: Sorters) -> Result<()> {
    std::thread::scope(|scope| {
        sorters.values_mut().for_each(|sorter| _ = scope.spawn(|| sorter.sort_held()))
    });
    let mut progress = Meter::new("indexing", Some(sorters.values().map(Sorter::count).sum()));
    let mut done = 0;
    for (table, sorter) in sorters {
        let mut links = Vec::new();
        let mut previous = None;
        let mut limit = LINKS_PER_COMMIT;
        sorter.drain(|link| {
            done += 1;
            // A closed way names its first node twice.
            if previous.replace(link) != Some(link) {
                links.push(link);
            }
            if links.len() >= limit {
                progress.set(done);
                draft.write(|writer| filler.append_links(writer, table, &mut links, false))?;
                limit = LINKS_PER_COMMIT.max(2 * links.len());
            }
            Ok(())
        })?;
        draft.write(|writer| filler.append_links(writer, table, &mut links, true))?;
    }
    Ok(())
}

fn describe(writer: &mut Writer, Plan { header, source_name, zone, .. }: &Plan) -> Result<()> {
    let sequence = header.sequence.map(|number| number.to_string());
    writer.set_metadata(SEQUENCE_KEY, sequence.unwrap_or_default())?;
    let timestamp = header.timestamp.map(|time| time.to_string());
    writer.set_metadata(TIMESTAMP_KEY, timestamp.unwrap_or_default())?;
    writer.set_metadata(FILENAME_KEY, source_name)?;
    header.feed_url.iter().try_for_each(|url| writer.set_metadata(FEED_URL_KEY, url))?;
    zone.iter().try_for_each(|zone| writer.set_metadata(ZONE_KEY, zone))
}
