//! Fills a packed database. Workers pack full blocks, and what they leave over is joined here.

use anyhow::Result;

use super::block::{Block, ROOMY_BYTES, pack, pack_full};
use super::index::{Parents, push_links};
use super::{COUNT_KEYS, Counts, count};
use crate::base::model::{Element, Kind};
use crate::database::osmx::environment::Writer;
use crate::database::osmx::layout::{Filler, Link};
use crate::database::osmx::tables::{Format, PACKED_VERSION, Table, VERSION_KEY};

pub struct Rows {
    /// For each type in turn, full blocks and the elements after them.
    stretches: Vec<(Kind, Vec<Block>, Vec<Element>)>,
    counts: Counts,
}

#[derive(Default)]
pub struct Import {
    /// Not yet in a block, for each type.
    open: [Vec<Element>; Kind::ALL.len()],
    counts: Counts,
}

impl Filler for Import {
    type Rows = Rows;

    fn encode(mut elements: Vec<Element>, _: Format) -> Result<(Rows, Vec<Link>)> {
        let mut rows = Rows { stretches: Vec::new(), counts: Counts::default() };
        let mut links = Vec::new();
        for element in &elements {
            count(&mut rows.counts, element);
            push_links(element, &mut links);
        }
        links.sort_unstable();
        links.dedup();
        while let Some(kind) = elements.first().map(Element::kind) {
            let later =
                elements.split_off(elements.partition_point(|element| element.kind() == kind));
            rows.stretches.push((kind, pack_full(&mut elements), elements));
            elements = later;
        }
        Ok((rows, links))
    }

    fn append(&mut self, writer: &mut Writer, rows: Rows) -> Result<()> {
        self.counts.iter_mut().zip(rows.counts).for_each(|(sum, more)| *sum += more);
        for (kind, blocks, mut rest) in rows.stretches {
            let table = Table::of(kind);
            let open = &mut self.open[kind as usize];
            if blocks.is_empty() {
                open.append(&mut rest);
                append(writer, table, pack_full(open))?;
            } else {
                append(writer, table, pack(&std::mem::replace(open, rest), ROOMY_BYTES))?;
                append(writer, table, blocks)?;
            }
        }
        Ok(())
    }

    fn append_links(
        &mut self,
        writer: &mut Writer,
        table: Table,
        links: &mut Vec<(u64, u64)>,
        is_end: bool,
    ) -> Result<()> {
        let parents = |same: &[(u64, u64)]| Parents {
            child: same[0].0,
            ids: same.iter().map(|link| link.1).collect(),
        };
        let entries: Vec<Parents> = links.chunk_by(|a, b| a.0 == b.0).map(parents).collect();
        let mut blocks = pack(&entries, ROOMY_BYTES);
        if !is_end {
            blocks.pop();
        }
        links.retain(|link| blocks.last().is_none_or(|last| link.0 > last.key));
        append(writer, table, blocks)
    }

    fn finish(self, writer: &mut Writer) -> Result<()> {
        for (kind, open) in Kind::ALL.into_iter().zip(self.open) {
            append(writer, Table::of(kind), pack(&open, ROOMY_BYTES))?;
        }
        COUNT_KEYS
            .into_iter()
            .zip(self.counts)
            .try_for_each(|(key, count)| writer.set_metadata(key, count))?;
        writer.set_metadata(VERSION_KEY, PACKED_VERSION)
    }
}

fn append(writer: &mut Writer, table: Table, blocks: Vec<Block>) -> Result<()> {
    writer.append(table, blocks.into_iter().map(|block| (block.key, block.bytes, false)))
}
