//! Work on several cores with results in input order, so that output never depends on the
//! thread count. Only so many items are under way at once, which bounds memory.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::mpsc::channel;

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

/// Results pile up only behind a slow item, and not before a slow `sink`.
fn map<S: Send, T: Send, U: Send>(
    states: Vec<S>,
    ahead: usize,
    items: impl Iterator<Item = Result<T>>,
    work: impl Fn(&mut S, T) -> Result<U> + Sync,
    mut sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    const LOST: &str = "a worker thread died; please report this with the input";
    let ((jobs, queue), (replies, results)) = (channel::<(usize, Result<T>)>(), channel());
    let (queue, work, count) = (&Mutex::new(queue), &work, states.len());
    std::thread::scope(move |scope| {
        for (mut state, replies) in states.into_iter().zip(std::iter::repeat(replies)) {
            scope.spawn(move || {
                let next_job = || queue.lock().ok()?.recv().ok();
                while let Some((number, item)) = next_job() {
                    let result = item.and_then(|item| work(&mut state, item));
                    // Nobody listens once an earlier item has failed.
                    if replies.send((number, result)).is_err() {
                        break;
                    }
                }
            });
        }
        let (mut items, mut waiting, mut failed) = (items.fuse(), BTreeMap::new(), false);
        let (mut given, mut taken) = (0, 0);
        loop {
            let is_due = waiting.contains_key(&taken);
            let held_up = if is_due { 0 } else { waiting.len() };
            while !failed && given - taken < (FEW_AHEAD * count + held_up).min(ahead * count) {
                let Some(item) = items.next() else { break };
                failed = item.is_err();
                jobs.send((given, item)).ok().context(LOST)?;
                given += 1;
            }
            match waiting.remove(&taken) {
                Some(result) => {
                    sink(result?)?;
                    taken += 1;
                }
                None if given == taken => return Ok(()),
                None => waiting.extend([results.recv().context(LOST)?]),
            }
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

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn work_goes_on_past_a_slow_item() {
        let (late, arrival) = channel();
        let (arrival, mut results) = (Mutex::new(arrival), Vec::new());
        let work = |(): &mut (), item| {
            match item {
                0 => arrival.lock().unwrap().recv()?,
                50 => late.send(())?,
                _ => {}
            }
            Ok(item)
        };
        let keep = |item| {
            results.push(item);
            Ok(())
        };
        map(vec![(); 2], MANY_AHEAD, (0..200).map(Ok), work, keep).unwrap();
        assert_eq!(results, Vec::from_iter(0..200));
    }

    #[test]
    fn results_do_not_pile_up_before_the_sink() {
        let given = Cell::new(0);
        let items = (0..200).inspect(|_| given.set(given.get() + 1)).map(Ok);
        let check = |item| {
            assert!(given.get() <= item + FEW_AHEAD);
            Ok(())
        };
        map(vec![()], MANY_AHEAD, items, |(), item| Ok(item), check).unwrap();
    }
}
