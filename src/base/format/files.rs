//! The one way to read many files: on all cores, with results, warnings and the first error in the
//! order of the files.

use std::path::Path;

use anyhow::Result;

use super::odd::{self, Warnings};
use crate::base::sys::input::is_stdin;
use crate::base::sys::turns::in_turns;

/// Takes a result, and about how many bytes that holds on the heap.
pub type Give<'a, T> = dyn FnMut(T, usize) -> Result<()> + 'a;

/// Calls `read` for each file, and `sink` for all that it gives.
pub fn read_each<File: AsRef<Path> + Sync, T: Send>(
    files: &[File],
    read: impl Fn(&File, &mut Give<T>) -> Result<()> + Sync,
    mut sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    in_turns(
        files,
        |file, turn| {
            let path = file.as_ref();
            // A pipe may never end, and then an earlier file's error would never be told.
            if files.len() == 1 || is_stdin(path) || !path.is_file() {
                turn.wait()?;
                return read(file, &mut |result, _| {
                    turn.give((Warnings::default(), Some(result)), 0)
                });
            }
            let held = odd::Held::begin();
            let outcome =
                read(file, &mut |result, bytes| turn.give((held.take(), Some(result)), bytes));
            let last = held.take();
            if last.is_empty() { outcome } else { turn.give((last, None), 0).and(outcome) }
        },
        |(warnings, result): (Warnings, Option<T>)| {
            warnings.tell();
            result.map_or(Ok(()), &mut sink)
        },
    )
}
