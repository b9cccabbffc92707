//! Several reads in flight, for a database that is far larger than memory.
//!
//! LMDB reads through page faults, so one thread waits for one page at a time. When a batch of
//! lookups is seen to wait for the disk, helper threads touch the pages of the ids that come
//! next. They only warm the cache: results always come from the caller's own transaction.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::environment::{Cursor, Environment, Reader};
use super::tables::Table;

const READS_IN_FLIGHT: usize = 24;
/// Ids looked up between two looks at the fault counter: few at first, then more.
const PROBE_IDS: std::ops::RangeInclusive<usize> = 4..=128;
/// Ids warmed at once; few enough that their pages stay in memory until they are used.
const WINDOW_IDS: usize = 32_768;
const PAGE_BYTES: usize = 4096;

/// Calls `visit` for each id that is in the table, with the cursor on it. Give sorted ids.
pub fn for_each_row<'txn>(
    reader: &'txn Reader,
    table: Table,
    ids: &[u64],
    mut visit: impl FnMut(u64, &'txn [u8], &mut Cursor<'txn>) -> Result<()>,
) -> Result<()> {
    let mut cursor = reader.cursor(table)?;
    look_up(reader, table, ids, |ids| {
        if let Some(value) = cursor.seek(ids[0])? {
            visit(ids[0], value, &mut cursor)?;
        }
        Ok(1)
    })
}

/// Works through sorted ids. `step` gets those that are left, and says how many it has dealt with.
pub fn look_up(
    reader: &Reader,
    table: Table,
    ids: &[u64],
    mut step: impl FnMut(&[u64]) -> Result<usize>,
) -> Result<()> {
    let mut done = 0;
    let mut faults = major_faults();
    while done < ids.len() {
        let waited = major_faults() > faults;
        let probe = done.clamp(*PROBE_IDS.start(), *PROBE_IDS.end());
        let end = ids.len().min(done + if waited { WINDOW_IDS } else { probe });
        if waited {
            warm(reader.environment(), table, &ids[done..end]);
            faults = major_faults();
        }
        while done < end {
            done += step(&ids[done..])?;
        }
    }
    Ok(())
}

fn warm(environment: &Environment, table: Table, ids: &[u64]) {
    let pieces: Vec<_> = ids.chunks(ids.len().div_ceil(4 * READS_IN_FLIGHT)).collect();
    let next = AtomicUsize::new(0);
    let touch = || -> Result<()> {
        let reader = environment.read()?;
        let mut cursor = reader.cursor(table)?;
        while let Some(piece) = pieces.get(next.fetch_add(1, Ordering::Relaxed)) {
            for &id in *piece {
                let (_, value) = cursor.seek_from(id)?.unwrap_or_default();
                value
                    .iter()
                    .step_by(PAGE_BYTES)
                    .chain(value.last())
                    .for_each(|byte| _ = std::hint::black_box(*byte));
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        for _ in 0..pieces.len().min(READS_IN_FLIGHT) {
            // A helper that cannot start or read costs only time: the caller meets any real fault.
            let _ = std::thread::Builder::new().spawn_scoped(scope, touch);
        }
    });
}

fn major_faults() -> libc::c_long {
    // SAFETY: zeroes are a valid rusage, and the call writes only to it.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage.ru_majflt
    }
}
