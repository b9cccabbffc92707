//! Rows taken apart into Parquet's leaf columns. Workers make them, and the writer sorts them in.

use crate::model::Time;

#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Null,
    Integer(i64),
    Double(f64),
    Bytes(&'a [u8]),
}

impl<'a> From<&'a str> for Scalar<'a> {
    fn from(text: &'a str) -> Scalar<'a> {
        Scalar::Bytes(text.as_bytes())
    }
}

impl From<u32> for Scalar<'_> {
    fn from(number: u32) -> Self {
        Scalar::Integer(number.into())
    }
}

impl From<u64> for Scalar<'_> {
    fn from(id: u64) -> Self {
        Scalar::Integer(id as i64)
    }
}

impl From<f64> for Scalar<'_> {
    fn from(number: f64) -> Self {
        Scalar::Double(number)
    }
}

impl From<Time> for Scalar<'_> {
    fn from(time: Time) -> Self {
        Scalar::Integer(time.unix() * 1_000_000)
    }
}

impl<'a, T: Into<Scalar<'a>>> From<Option<T>> for Scalar<'a> {
    fn from(value: Option<T>) -> Scalar<'a> {
        value.map_or(Scalar::Null, T::into)
    }
}

pub(super) enum Content {
    /// How many of the column's definition levels are missing.
    Absent(i16),
    /// These three take the next bytes: eight, eight, and so many.
    Integer,
    Double,
    Bytes(u32),
}

pub(super) struct Cell {
    pub leaf: u16,
    /// It goes on with the list of the cell before it in that leaf.
    pub is_repeated: bool,
    pub content: Content,
}

/// Whole rows. Each is filled from its first leaf to its last.
#[derive(Default)]
pub struct Cells {
    pub(super) all: Vec<Cell>,
    pub(super) bytes: Vec<u8>,
    next_leaf: u16,
}

impl Cells {
    pub(super) fn begin_row(&mut self) {
        self.next_leaf = 0;
    }

    pub(super) fn value<'a>(&mut self, value: impl Into<Scalar<'a>>) {
        self.push(self.next_leaf, false, value.into());
        self.next_leaf += 1;
    }

    /// A top-level group of required fields.
    pub(super) fn group<const N: usize>(&mut self, fields: Option<[f64; N]>) {
        (0..N).for_each(|index| self.value(fields.map(|fields| fields[index])));
    }

    /// An optional list or map, whose entries have `N` required fields.
    pub(super) fn list<'a, const N: usize>(
        &mut self,
        entries: Option<impl IntoIterator<Item = [Scalar<'a>; N]>>,
    ) {
        let (leaves, start) = (self.next_leaf..self.next_leaf + N as u16, self.all.len());
        let missing_levels = if entries.is_some() { 1 } else { 2 };
        for (index, entry) in entries.into_iter().flatten().enumerate() {
            leaves.clone().zip(entry).for_each(|(leaf, value)| self.push(leaf, index > 0, value));
        }
        if self.all.len() == start {
            let absent =
                |leaf| Cell { leaf, is_repeated: false, content: Content::Absent(missing_levels) };
            self.all.extend(leaves.clone().map(absent));
        }
        self.next_leaf = leaves.end;
    }

    fn push(&mut self, leaf: u16, is_repeated: bool, value: Scalar) {
        let (content, bytes) = match value {
            Scalar::Null => (Content::Absent(1), &[][..]),
            Scalar::Integer(number) => (Content::Integer, &number.to_ne_bytes()[..]),
            Scalar::Double(number) => (Content::Double, &number.to_ne_bytes()[..]),
            // An element's limits keep its geometry under 2 GiB.
            Scalar::Bytes(bytes) => (Content::Bytes(bytes.len() as u32), bytes),
        };
        self.bytes.extend_from_slice(bytes);
        self.all.push(Cell { leaf, is_repeated, content });
    }
}
