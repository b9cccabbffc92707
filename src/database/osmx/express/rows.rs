//! Which rows stand for an element. Import and update both come here, so they cannot disagree.

use anyhow::Result;

use super::authors::Entry;
use super::cell::cell_of;
use super::records::{Encoder, encode_location};
use crate::base::model::{Body, Element, Key, Kind};
use crate::database::osmx::layout::Link;
use crate::database::osmx::tables::{Format, Table};

/// Adds the index rows of an element, repeats included.
pub fn push_links(element: &Element, links: &mut Vec<Link>) {
    links.extend(
        element.location().map(|location| (Table::CellNode, cell_of(location), element.id)),
    );
    let link = |child: Key| (Table::of_parents(child.kind, element.kind()), child.id, element.id);
    links.extend(element.children().map(link));
}

/// Everything that some visible elements put into the tables, encoded and ready.
#[derive(Default)]
pub struct Rows {
    pub(super) locations: Vec<(u64, [u8; 12])>,
    pub(super) authors: Vec<Entry>,
    records: Vec<(Table, u64, usize)>,
    record_bytes: Vec<u8>,
}

impl Rows {
    pub fn of<'a>(
        elements: impl Iterator<Item = &'a Element> + Clone,
        format: Format,
    ) -> Result<Rows> {
        let node_metadata = format == Format::ExpressWithAuthors;
        let mut rows = Rows::default();
        for element in elements.clone() {
            if let (Body::Node(location), true) = (&element.body, element.visible) {
                rows.locations.push((element.id, encode_location(*location, element.version)));
                rows.authors.extend(node_metadata.then(|| Entry::of(element)).flatten());
            }
        }
        let recorded = elements.filter(|element| has_record(element));
        Encoder::new().encode(recorded, &mut rows.record_bytes, |element, end| {
            rows.records.push((Table::of(element.kind()), element.id, end));
        })?;
        Ok(rows)
    }

    pub(super) fn records(&self) -> impl Iterator<Item = (Table, u64, &[u8])> {
        self.records.iter().scan(0, |start, &(table, id, end)| {
            Some((table, id, &self.record_bytes[std::mem::replace(start, end)..end]))
        })
    }
}

pub(super) fn has_record(element: &Element) -> bool {
    element.visible && (element.kind() != Kind::Node || !element.tags.is_empty())
}
