//! A set of numbers that costs a few bits for each where they lie close together.
//! With the `roaring` crate in its place, a count over a whole history takes a third longer.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Bitmap(FxHashMap<u64, u64>);

impl Bitmap {
    pub fn insert(&mut self, number: u64) {
        *self.0.entry(number / 64).or_default() |= 1 << (number % 64);
    }

    pub fn remove(&mut self, number: u64) {
        if let Some(word) = self.0.get_mut(&(number / 64)) {
            *word &= !(1 << (number % 64));
        }
    }

    pub fn contains(&self, number: u64) -> bool {
        self.0.get(&(number / 64)).is_some_and(|word| word >> (number % 64) & 1 == 1)
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let mut starts: Vec<u64> = self.0.keys().map(|word| word * 64).collect();
        starts.sort_unstable();
        starts
            .into_iter()
            .flat_map(|start| start..=start + 63)
            .filter(|&number| self.contains(number))
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(|&word| word == 0)
    }
}

impl Extend<u64> for Bitmap {
    fn extend<I: IntoIterator<Item = u64>>(&mut self, numbers: I) {
        numbers.into_iter().for_each(|number| self.insert(number));
    }
}
