//! All that differs between the layouts: `Layout` reads and changes a file, `Filler` fills one.

use anyhow::Result;

use super::environment::{Reader, Writer};
use super::tables::{Format, Table};
use crate::base::model::{Element, Key, Kind, Location};

pub type Ids<'txn> = Box<dyn Iterator<Item = Result<u64>> + 'txn>;
/// A new version, and the stored one that it replaces.
pub type Change<'a> = (&'a Element, Option<&'a Element>);
/// A row of an index: its table, its key and the id that the key leads to.
pub type Link = (Table, u64, u64);

/// Ids are given sorted, and answers come in that order. An absent element gets none.
pub trait Layout {
    fn elements(&self, reader: &Reader, kind: Kind, ids: &[u64]) -> Result<Vec<Element>>;

    fn locations(
        &self,
        reader: &Reader,
        nodes: &[u64],
        sink: &mut dyn FnMut(u64, Location),
    ) -> Result<()>;

    fn way_nodes(
        &self,
        reader: &Reader,
        ways: &[u64],
        sink: &mut dyn FnMut(u64, Vec<u64>),
    ) -> Result<()>;

    /// `kinds` and each pair for `sink` are (child, parent).
    fn parents(
        &self,
        reader: &Reader,
        kinds: (Kind, Kind),
        ids: &[u64],
        sink: &mut dyn FnMut(Key, Key),
    ) -> Result<()>;

    /// The number of elements of a type, and their ids from `first` on. Untagged nodes only on request.
    fn ids<'txn>(
        &self,
        reader: &'txn Reader,
        first: Key,
        untagged_nodes: bool,
    ) -> Result<(u64, Ids<'txn>)>;

    /// Sorted ids, among which are all the nodes in `extents`, from the id `first` on.
    fn nodes_near<'txn>(
        &self,
        reader: &'txn Reader,
        _extents: &[geo::Rect],
        first: u64,
    ) -> Result<Ids<'txn>> {
        Ok(self.ids(reader, Kind::Node.key(first), true)?.1)
    }

    /// Names and numbers for a person to read.
    fn counts(&self, reader: &Reader) -> Result<Vec<(&'static str, u64)>>;

    /// Stores one change for each element, in key order. `before` is the state that `writer` began at.
    fn change(&self, before: &Reader, writer: &mut Writer, changes: &[Change]) -> Result<()>;
}

pub trait Filler: Default {
    /// Some sorted elements, encoded.
    type Rows: Send;

    /// Runs on a worker.
    fn encode(elements: Vec<Element>, format: Format) -> Result<(Self::Rows, Vec<Link>)>;

    fn append(&mut self, writer: &mut Writer, rows: Self::Rows) -> Result<()>;

    /// Takes sorted, distinct (key, id) pairs out of `links`. Unless they end the table, it may leave
    /// the last ones for the next call.
    fn append_links(
        &mut self,
        writer: &mut Writer,
        table: Table,
        links: &mut Vec<(u64, u64)>,
        is_end: bool,
    ) -> Result<()>;

    fn finish(self, writer: &mut Writer) -> Result<()>;
}

/// The links that come (true) or go (false), sorted. One that both versions have is not listed.
pub fn changed_links(
    changes: &[Change],
    push_links: fn(&Element, &mut Vec<Link>),
) -> Vec<(Link, bool)> {
    let mut going = Vec::new();
    let mut coming = Vec::new();
    for (new, old) in changes.iter().filter(|(new, old)| old.is_none_or(|old| old.body != new.body))
    {
        old.iter().for_each(|old| push_links(old, &mut going));
        push_links(new, &mut coming);
    }
    let going = going.into_iter().map(|link| (link, false));
    let mut links: Vec<_> = going.chain(coming.into_iter().map(|link| (link, true))).collect();
    links.sort_unstable();
    links.dedup();
    links.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() == 1).map(|same| same[0]).collect()
}
