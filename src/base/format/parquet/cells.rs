//! Rows taken apart into Parquet's leaf columns. Workers make them, and the writer joins them.

use crate::base::model::Time;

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

/// One column of some rows. Only the vectors of its type are used.
#[derive(Default)]
pub(super) struct Leaf {
    /// For each cell, how many of the column's definition levels it lacks.
    pub missing_levels: Vec<i16>,
    /// For each cell, 1 if it goes on with the list of the one before.
    pub repetitions: Vec<i16>,
    pub integers: Vec<i64>,
    pub doubles: Vec<f64>,
    pub bytes: Vec<u8>,
    pub lengths: Vec<usize>,
}

impl Leaf {
    fn push(&mut self, value: Scalar, is_repeated: bool) {
        match value {
            Scalar::Null => return self.push_absent(1),
            Scalar::Integer(number) => self.integers.push(number),
            Scalar::Double(number) => self.doubles.push(number),
            Scalar::Bytes(bytes) => {
                self.bytes.extend_from_slice(bytes);
                self.lengths.push(bytes.len());
            }
        }
        self.missing_levels.push(0);
        self.repetitions.push(is_repeated.into());
    }

    fn push_absent(&mut self, missing_levels: i16) {
        self.missing_levels.push(missing_levels);
        self.repetitions.push(0);
    }

    pub fn append(&mut self, later: &Leaf) {
        self.missing_levels.extend_from_slice(&later.missing_levels);
        self.repetitions.extend_from_slice(&later.repetitions);
        self.integers.extend_from_slice(&later.integers);
        self.doubles.extend_from_slice(&later.doubles);
        self.bytes.extend_from_slice(&later.bytes);
        self.lengths.extend_from_slice(&later.lengths);
    }
}

/// Whole rows. Each is filled from its first leaf to its last.
#[derive(Default)]
pub struct Cells {
    pub(super) leaves: Vec<Leaf>,
    next_leaf: usize,
}

impl Cells {
    /// Roughly.
    pub fn heap_bytes(&self) -> usize {
        let bytes =
            |leaf: &Leaf| size_of::<Leaf>() + leaf.bytes.len() + 64 * leaf.missing_levels.len();
        self.leaves.iter().map(bytes).sum()
    }

    pub(super) fn begin_row(&mut self) {
        self.next_leaf = 0;
    }

    pub(super) fn value<'a>(&mut self, value: impl Into<Scalar<'a>>) {
        self.next_leaves(1)[0].push(value.into(), false);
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
        let leaves = self.next_leaves(N);
        let mut is_begun = false;
        let missing_levels = if entries.is_some() { 1 } else { 2 };
        for entry in entries.into_iter().flatten() {
            leaves.iter_mut().zip(entry).for_each(|(leaf, value)| leaf.push(value, is_begun));
            is_begun = true;
        }
        if !is_begun {
            leaves.iter_mut().for_each(|leaf| leaf.push_absent(missing_levels));
        }
    }

    fn next_leaves(&mut self, count: usize) -> &mut [Leaf] {
        self.next_leaf += count;
        if self.leaves.len() < self.next_leaf {
            self.leaves.resize_with(self.next_leaf, Leaf::default);
        }
        &mut self.leaves[self.next_leaf - count..self.next_leaf]
    }
}
