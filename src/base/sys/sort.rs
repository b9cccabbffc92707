//! An external merge sort within a memory budget.
//!
//! Sorted runs go end to end into one unnamed file, which vanishes with the process. When there
//! are more runs than the budget has read buffers for, they are merged in several passes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::AtPath;

const RUN_BUFFER_BYTES: usize = 64 << 10;

pub trait Record: Ord + Sized {
    fn write(&self, to: &mut impl Write) -> io::Result<()>;
    fn read(from: &mut impl Read) -> io::Result<Self>;
    fn memory_bytes(&self) -> usize {
        size_of::<Self>()
    }
}

impl Record for u64 {
    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(&self.to_ne_bytes())
    }

    fn read(from: &mut impl Read) -> io::Result<u64> {
        let mut bytes = [0; 8];
        from.read_exact(&mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }
}

impl Record for Vec<u8> {
    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        (self.len() as u64).write(to)?;
        to.write_all(self)
    }

    fn read(from: &mut impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; u64::read(from)? as usize];
        from.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn memory_bytes(&self) -> usize {
        const ALLOCATOR_OVERHEAD: usize = 16;
        size_of::<Self>() + self.capacity() + ALLOCATOR_OVERHEAD
    }
}

impl<A: Record, B: Record> Record for (A, B) {
    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        self.0.write(to)?;
        self.1.write(to)
    }

    fn read(from: &mut impl Read) -> io::Result<(A, B)> {
        Ok((A::read(from)?, B::read(from)?))
    }

    fn memory_bytes(&self) -> usize {
        self.0.memory_bytes() + self.1.memory_bytes()
    }
}

pub struct Sorter<T> {
    folder: PathBuf,
    budget_bytes: usize,
    records: Vec<T>,
    held_bytes: usize,
    count: u64,
    runs: Option<Runs>,
}

impl<T: Record> Sorter<T> {
    /// `folder` should be on a disk: the usual temporary folder may be memory.
    pub fn new(folder: &Path, budget_bytes: usize) -> Sorter<T> {
        let folder = folder.to_owned();
        Sorter { folder, budget_bytes, records: Vec::new(), held_bytes: 0, count: 0, runs: None }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn push(&mut self, record: T) -> Result<()> {
        self.count += 1;
        self.held_bytes += record.memory_bytes();
        self.records.push(record);
        if self.held_bytes >= self.budget_bytes { self.spill() } else { Ok(()) }
    }

    /// Does the next sort ahead of time, perhaps on another thread.
    pub fn sort_held(&mut self) {
        self.records.sort_unstable();
    }

    fn spill(&mut self) -> Result<()> {
        self.records.sort_unstable();
        self.held_bytes = 0;
        let runs = match &mut self.runs {
            Some(runs) => runs,
            none => none.insert(Runs::new(&self.folder)?),
        };
        for record in self.records.drain(..) {
            record.write(&mut runs.file).at(&self.folder)?;
        }
        runs.end_run().at(&self.folder)
    }

    /// Hands over the records in order, repeats included.
    pub fn drain(mut self, mut sink: impl FnMut(T) -> Result<()>) -> Result<()> {
        if self.runs.is_some() {
            self.spill()?;
        }
        let Sorter { folder, budget_bytes, mut records, runs, .. } = self;
        let Some(mut runs) = runs else {
            records.sort_unstable();
            return records.into_iter().try_for_each(sink);
        };
        drop(records);
        let fan_in = (budget_bytes / RUN_BUFFER_BYTES).max(2);
        while runs.ranges.len() > fan_in {
            let mut longer = Runs::new(&folder)?;
            for group in runs.ranges.chunks(fan_in) {
                let mut copy = |record: T| record.write(&mut longer.file).at(&folder);
                merge(runs.file.get_ref(), group, &folder, &mut copy)?;
                longer.end_run().at(&folder)?;
            }
            runs = longer;
        }
        merge(runs.file.get_ref(), &runs.ranges, &folder, &mut sink)
    }
}

struct Runs {
    file: BufWriter<File>,
    ranges: Vec<Range<u64>>,
}

impl Runs {
    fn new(folder: &Path) -> Result<Runs> {
        let file = tempfile::tempfile_in(folder).at(folder)?;
        Ok(Runs { file: BufWriter::with_capacity(RUN_BUFFER_BYTES, file), ranges: Vec::new() })
    }

    fn end_run(&mut self) -> io::Result<()> {
        self.file.flush()?;
        let start = self.ranges.last().map_or(0, |range| range.end);
        self.ranges.push(start..self.file.stream_position()?);
        Ok(())
    }
}

struct RunReader<'a>(&'a File, Range<u64>);

impl Read for RunReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.1.end - self.1.start).min(buffer.len() as u64) as usize;
        let count = self.0.read_at(&mut buffer[..wanted], self.1.start)?;
        self.1.start += count as u64;
        Ok(count)
    }
}

fn merge<T: Record>(
    file: &File,
    ranges: &[Range<u64>],
    folder: &Path,
    sink: &mut impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let open = |range: &Range<u64>| {
        BufReader::with_capacity(RUN_BUFFER_BYTES, RunReader(file, range.clone()))
    };
    let mut readers: Vec<_> = ranges.iter().map(open).collect();
    let mut next = |run: usize| -> Result<Option<Reverse<(T, usize)>>> {
        if readers[run].fill_buf().at(folder)?.is_empty() {
            return Ok(None);
        }
        Ok(Some(Reverse((T::read(&mut readers[run]).at(folder)?, run))))
    };
    let mut heads = BinaryHeap::new();
    for run in 0..ranges.len() {
        heads.extend(next(run)?);
    }
    while let Some(mut least) = heads.peek_mut() {
        let Reverse((record, _)) = match next(least.0.1)? {
            Some(successor) => std::mem::replace(&mut *least, successor),
            None => PeekMut::pop(least),
        };
        sink(record)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_budget_gives_the_same_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let records: Vec<_> =
            (0..3000).map(|_| (random.u64(..50), vec![random.u8(..); random.usize(..9)])).collect();
        let mut expected = records.clone();
        expected.sort();
        for budget in [1, 2000, 1 << 17, 1 << 30] {
            let mut sorter = Sorter::new(&std::env::temp_dir(), budget);
            records.iter().for_each(|record| sorter.push(record.clone()).unwrap());
            let mut sorted = Vec::new();
            let collect = |record| {
                sorted.push(record);
                Ok(())
            };
            sorter.drain(collect).unwrap();
            assert_eq!(sorted, expected, "budget {budget}");
        }
    }
}
