//! Work on several cores with results in input order, so that output never depends on the
//! thread count. Only so many items are under way at once, which bounds memory.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, channel, sync_channel};

use anyhow::{Context, Result};

const MAX_WORKERS: usize = 8;
/// Items under way for each worker.
const FEW_AHEAD: usize = 2;
const MANY_AHEAD: usize = 64;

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

/// The same for small items and results, of which one may take far longer than its neighbours.
pub fn map_uneven_in_order<T: Send, U: Send>(
    items: impl Iterator<Item = Result<T>>,
    work: impl Fn(T) -> Result<U> + Sync,
    sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    map(vec![(); workers()], MANY_AHEAD, items, |(), item| work(item), sink)
}

/// The same as `map_in_order`, with one worker for each of `states`, which it has to itself.
pub fn map_in_order_with<S: Send, T: Send, U: Send>(
    states: Vec<S>,
    items: impl Iterator<Item = Result<T>>,
    work: impl Fn(&mut S, T) -> Result<U> + Sync,
    sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    map(states, FEW_AHEAD, items, work, sink)
}

fn map<S: Send, T: Send, U: Send>(
    states: Vec<S>,
    ahead: usize,
    items: impl Iterator<Item = Result<T>>,
    work: impl Fn(&mut S, T) -> Result<U> + Sync,
    mut sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    const LOST: &str = "a worker thread died; please report this with the input";
    let (jobs, queue) = channel::<(Result<T>, SyncSender<Result<U>>)>();
    let (queue, work, limit) = (&Mutex::new(queue), &work, ahead * states.len());
    std::thread::scope(move |scope| {
        for mut state in states {
            scope.spawn(move || {
                let next_job = || queue.lock().ok()?.recv().ok();
                while let Some((item, reply)) = next_job() {
                    // Nobody listens once an earlier item has failed.
                    if reply.send(item.and_then(|item| work(&mut state, item))).is_err() {
                        break;
                    }
                }
            });
        }
        let (mut items, mut replies, mut failed) = (items.fuse(), VecDeque::new(), false);
        loop {
            while !failed && replies.len() < limit {
                let Some(item) = items.next() else { break };
                failed = item.is_err();
                let (reply, awaited) = sync_channel(1);
                jobs.send((item, reply)).ok().context(LOST)?;
                replies.push_back(awaited);
            }
            let Some(oldest) = replies.pop_front() else { return Ok(()) };
            sink(oldest.recv().context(LOST)??)?;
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
