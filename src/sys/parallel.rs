//! Work on several cores with results in input order, so that output never depends on the
//! thread count. Each worker holds two items at most, which bounds memory.

use std::sync::mpsc::channel;

use anyhow::{Context, Result};

const MAX_WORKERS: usize = 8;

pub fn workers() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS)
}

/// Calls `work` for each item on a worker, and `sink` for each result on this thread.
pub fn map_in_order<T: Send, U: Send>(
    items: impl Iterator<Item = Result<T>>,
    work: impl Fn(T) -> Result<U> + Sync,
    sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    map_in_order_with(vec![(); workers()], items, |(), item| work(item), sink)
}

/// The same, with one worker for each of `states`, which it has to itself.
pub fn map_in_order_with<S: Send, T: Send, U: Send>(
    states: Vec<S>,
    items: impl Iterator<Item = Result<T>>,
    work: impl Fn(&mut S, T) -> Result<U> + Sync,
    mut sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    const LOST: &str = "a worker thread died; please report this with the input";
    std::thread::scope(|scope| {
        let spawn = |mut state: S| {
            let (give, inbox) = channel::<Result<T>>();
            let (outbox, take) = channel();
            let work = &work;
            scope.spawn(move || {
                let mut results = inbox.iter().map(|item| work(&mut state, item?));
                results.try_for_each(|result| outbox.send(result).ok())
            });
            (give, take)
        };
        let lanes: Vec<_> = states.into_iter().map(spawn).collect();
        let (mut given, mut taken) = (0, 0);
        let mut items = items.fuse();
        let mut failed = false;
        loop {
            while !failed && given - taken < 2 * lanes.len() {
                let Some(item) = items.next() else { break };
                failed = item.is_err();
                lanes[given % lanes.len()].0.send(item).ok().context(LOST)?;
                given += 1;
            }
            if taken == given {
                return Ok(());
            }
            sink(lanes[taken % lanes.len()].1.recv().context(LOST)??)?;
            taken += 1;
        }
    })
}

/// Collects items into lists of `size`, the last of which may be shorter.
pub fn batches<T>(
    items: impl Iterator<Item = Result<T>>,
    size: usize,
) -> impl Iterator<Item = Result<Vec<T>>> {
    let mut items = items.fuse();
    std::iter::from_fn(move || {
        let batch: Result<Vec<T>> = items.by_ref().take(size).collect();
        batch.map(|batch| (!batch.is_empty()).then_some(batch)).transpose()
    })
}
