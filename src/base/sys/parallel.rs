//! Work on several cores with results in input order, so that output never depends on the
//! thread count. Only so many items are under way at once, which bounds memory.

use std::collections::BTreeSet;
use std::sync::mpsc::channel;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

const MAX_WORKERS: usize = 8;
/// Items under way for each worker.
const FEW_AHEAD: usize = 2;
const MANY_AHEAD: usize = 64;
const LOST: &str = "a worker thread died; please report this with the input";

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

/// Items and results wait in slots, and `schedule` passes only their numbers. So its threads and
/// channels are compiled once, and not for each type.
fn map<S: Send, T: Send, U: Send>(
    states: Vec<S>,
    ahead: usize,
    mut items: impl Iterator<Item = Result<T>>,
    work: impl Fn(&mut S, T) -> Result<U> + Sync,
    mut sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    let states = Vec::from_iter(states.into_iter().map(Mutex::new));
    let jobs = Slots::new(ahead * states.len());
    let results = Slots::new(ahead * states.len());
    let mut has_failed = false;
    let mut give = |number| {
        let item = if has_failed { None } else { items.next() };
        has_failed = item.as_ref().is_some_and(Result::is_err);
        item.map(|item| jobs.put(number, item)).is_some()
    };
    let run = |worker: usize, number| {
        let result = jobs.take(number).and_then(|item| work(&mut lock(&states[worker]), item));
        results.put(number, result);
    };
    schedule(states.len(), ahead, &mut give, &run, &mut |number| sink(results.take(number)?))
}

/// A panic ends the process, so no lock stays poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A ring with room for all that can be under way at once.
struct Slots<T>(Vec<Mutex<Option<Result<T>>>>);

impl<T> Slots<T> {
    fn new(count: usize) -> Slots<T> {
        Slots((0..count).map(|_| Mutex::new(None)).collect())
    }

    fn put(&self, number: usize, value: Result<T>) {
        *lock(&self.0[number % self.0.len()]) = Some(value);
    }

    fn take(&self, number: usize) -> Result<T> {
        lock(&self.0[number % self.0.len()]).take().context(LOST)?
    }
}

/// Calls `give` with each number until it returns false, `run` with a worker and each number that was
/// given, and `take` with each that has run, in order. Results pile up only behind a slow item, and
/// not before a slow `take`.
fn schedule(
    workers: usize,
    ahead: usize,
    give: &mut dyn FnMut(usize) -> bool,
    run: &(dyn Fn(usize, usize) + Sync),
    take: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    let (jobs, queue) = channel();
    let (replies, finished) = channel();
    let queue = &Mutex::new(queue);
    std::thread::scope(move |scope| {
        for (worker, replies) in std::iter::repeat_n(replies, workers).enumerate() {
            scope.spawn(move || {
                let next_job = || lock(queue).recv().ok();
                while let Some(number) = next_job() {
                    run(worker, number);
                    // Nobody listens once an earlier item has failed.
                    if replies.send(number).is_err() {
                        break;
                    }
                }
            });
        }
        let mut waiting = BTreeSet::new();
        let mut has_more = true;
        let mut given = 0;
        let mut taken = 0;
        loop {
            let held_up = if waiting.contains(&taken) { 0 } else { waiting.len() };
            while has_more && given - taken < (FEW_AHEAD * workers + held_up).min(ahead * workers) {
                has_more = give(given);
                if has_more {
                    jobs.send(given).ok().context(LOST)?;
                    given += 1;
                }
            }
            if waiting.remove(&taken) {
                take(taken)?;
                taken += 1;
            } else if given == taken {
                return Ok(());
            } else {
                waiting.insert(finished.recv().context(LOST)?);
            }
        }
    })
}

/// Runs `work` on so many threads at once, of which this is one.
pub fn on_threads(threads: usize, work: &(dyn Fn() + Sync)) {
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| _ = scope.spawn(work));
        work();
    });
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
        let arrival = Mutex::new(arrival);
        let mut results = Vec::new();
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
