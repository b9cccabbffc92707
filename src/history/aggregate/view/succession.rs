//! When each action's object changed before and after it, which takes a pass over all the adiffs.
//! The times are sorted on disk, so memory does not grow with them.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::operand::Operand;
use crate::base::format::adiff::Reader;
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::files::{Give, read_each};
use crate::base::model::{Action, Author, Time};
use crate::base::sys::AtPath;
use crate::base::sys::output::Output;
use crate::base::sys::sort::{Record, Sorter};

const SORT_BYTES: usize = 8 << 20;

/// The two times of each action, in the order of the inputs.
pub struct Succession {
    times: File,
    /// For each input, how many actions come before it.
    starts: Vec<u64>,
}

/// Gives the two times for one action of an input after another.
pub struct Neighbours<'a>(BufReader<FileAt<'a>>);

/// One of several readers of a file, with an offset of its own.
struct FileAt<'a>(&'a File, u64);

impl Read for FileAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
    }
}

/// Who made the action, and when.
pub fn dated_author(attribution: &mut Attribution, action: &Action, reader: &Reader) -> Author {
    let author = attribution.author(action, reader);
    Author {
        timestamp: author.timestamp.known().or(reader.meta().osm_base).unwrap_or_default(),
        ..author
    }
}

impl Succession {
    pub fn of(inputs: &[Operand]) -> Result<Succession> {
        let folder = std::env::temp_dir();
        let mut by_object = Sorter::new(&folder, SORT_BYTES);
        let mut by_place = Sorter::new(&folder, SORT_BYTES);
        // None begins an input.
        let read = |input: &Operand, give: &mut Give<_>| {
            give(None, 0)?;
            let mut reader = Reader::new(input.open(true)?);
            let mut attribution = Attribution::default();
            while let Some(action) = reader.next_action()? {
                let key = action.key();
                let time = dated_author(&mut attribution, &action, &reader).timestamp;
                let rank =
                    u64::from(action.new.element.version) << 1 | u64::from(action.is_parent());
                give(Some(((key.kind as u64, key.id), (time.unix() as u64, rank))), 0)?;
            }
            Ok(())
        };
        let mut starts = Vec::new();
        read_each(inputs, read, |change| {
            starts.extend(change.is_none().then(|| by_object.count()));
            change.map_or(Ok(()), |change| by_object.push((change, by_object.count())))
        })?;
        // The object, its time, the time before, and its place in the input.
        let mut last = None;
        by_object.drain(|((object, (time, _)), place)| {
            let earlier = last.map_or(
                0,
                |(other, other_time, _, _)| if other == object { other_time } else { 0 },
            );
            let Some((other, _, before, other_place)) =
                last.replace((object, time, earlier, place))
            else {
                return Ok(());
            };
            by_place.push((other_place, (before, if other == object { time } else { 0 })))
        })?;
        last.map_or(Ok(()), |(_, _, before, place)| by_place.push((place, (before, 0))))?;
        let (mut output, file) = Output::temporary()?;
        let mut buffer = Vec::new();
        by_place.drain(|(_, times)| {
            times.write(&mut buffer)?;
            output.drain_if_full(&mut buffer)
        })?;
        output.finish(&buffer)?;
        Ok(Succession { times: file, starts })
    }

    pub fn of_input(&self, input: &Operand) -> Neighbours<'_> {
        let offset = self.starts[input.index] * size_of::<(u64, u64)>() as u64;
        Neighbours(BufReader::new(FileAt(&self.times, offset)))
    }
}

impl Neighbours<'_> {
    pub fn next(&mut self) -> Result<[Option<Time>; 2]> {
        let times = <(u64, u64)>::read(&mut self.0).at(&std::env::temp_dir())?;
        Ok(<[u64; 2]>::from(times).map(|seconds| Time::from_unix(seconds as i64).known()))
    }
}
