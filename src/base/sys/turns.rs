//! Works through a list of jobs on all cores. Each job gives any number of results, and the jobs
//! take turns at one sink, so that output never depends on the thread count.
//!
//! A job that is ahead of its turn holds its results, and waits once they are too many. No thread
//! is kept for the sink: whoever has the turn calls it.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Error, Result, bail};

use super::parallel::{on_threads, workers};

/// For one job under way, and again for all that have ended ahead of their turn.
const MAX_HELD_BYTES: usize = 16 << 20;
/// From here on, a job asks whether its turn has come.
const FEW_HELD_BYTES: usize = 128 << 10;

/// Calls `work` for each job, and `sink` for all that they give, in order. The first failure in that
/// order ends it, after the results that came before.
pub fn in_turns<Job: Sync, T: Send>(
    jobs: &[Job],
    work: impl Fn(&Job, &mut Turn<T>) -> Result<()> + Sync,
    mut sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    take_turns(workers(), jobs.len(), &|job, turn| work(&jobs[job], turn), &mut sink)
}

type Work<'a, T> = dyn Fn(usize, &mut Turn<T>) -> Result<()> + Sync + 'a;
type Sink<'a, T> = dyn FnMut(T) -> Result<()> + Send + 'a;

fn take_turns<T: Send>(
    threads: usize,
    jobs: usize,
    work: &Work<T>,
    sink: &mut Sink<T>,
) -> Result<()> {
    let state =
        State { sink, begun: 0, turn: 0, ended: VecDeque::new(), ended_bytes: 0, failure: None };
    let queue = Queue { state: Mutex::new(state), moved: Condvar::new() };
    let take_jobs = || {
        while let Some(job) = queue.begin().filter(|job| *job < jobs) {
            let mut turn = Turn { queue: &queue, job, held: Vec::new(), bytes: 0, has_come: false };
            let outcome = work(job, &mut turn);
            queue.end(job, Ended { results: turn.held, bytes: turn.bytes, outcome });
        }
    };
    on_threads(threads.min(jobs), &take_jobs);
    queue.lock().failure.take().map_or(Ok(()), Err)
}

/// One job's place in the order.
pub struct Turn<'q, 's, T> {
    queue: &'q Queue<'s, T>,
    job: usize,
    held: Vec<T>,
    bytes: usize,
    has_come: bool,
}

impl<T> Turn<'_, '_, T> {
    /// `bytes` is about what the result holds on the heap.
    pub fn give(&mut self, result: T, bytes: usize) -> Result<()> {
        self.held.push(result);
        self.bytes += size_of::<T>() + bytes;
        let is_due = self.has_come
            || self.bytes > MAX_HELD_BYTES
            || self.bytes > FEW_HELD_BYTES && self.queue.lock().turn == self.job;
        if is_due { self.wait() } else { Ok(()) }
    }

    /// Returns once all earlier jobs have ended well. From then on, nothing is held.
    pub fn wait(&mut self) -> Result<()> {
        let mut state = self.queue.wait_until(|state| state.turn == self.job);
        if state.failure.is_some() {
            bail!("an earlier job has failed");
        }
        self.has_come = true;
        self.bytes = 0;
        self.held.drain(..).try_for_each(&mut state.sink)
    }
}

struct Queue<'s, T> {
    state: Mutex<State<'s, T>>,
    moved: Condvar,
}

struct State<'s, T> {
    sink: &'s mut Sink<'s, T>,
    /// How many jobs have been handed out.
    begun: usize,
    /// The job whose results come next.
    turn: usize,
    /// From the job whose turn it is on. None for one that is still at work.
    ended: VecDeque<Option<Ended<T>>>,
    ended_bytes: usize,
    failure: Option<Error>,
}

struct Ended<T> {
    results: Vec<T>,
    bytes: usize,
    outcome: Result<()>,
}

impl<T> Ended<T> {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}

impl<'s, T> Queue<'s, T> {
    /// A panic ends the process, so no lock stays poisoned.
    fn lock(&self) -> MutexGuard<'_, State<'s, T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A failure ends the wait too.
    fn wait_until(&self, holds: impl Fn(&State<T>) -> bool) -> MutexGuard<'_, State<'s, T>> {
        let goes_on = |state: &mut State<T>| state.failure.is_none() && !holds(state);
        self.moved.wait_while(self.lock(), goes_on).unwrap_or_else(PoisonError::into_inner)
    }

    /// The next job's number, unless one has failed.
    fn begin(&self) -> Option<usize> {
        let mut state = self.wait_until(|state| state.ended_bytes <= MAX_HELD_BYTES);
        state.begun += 1;
        state.failure.is_none().then_some(state.begun - 1)
    }

    fn end(&self, job: usize, ended: Ended<T>) {
        let state = &mut *self.lock();
        state.ended_bytes += ended.size();
        let place = job - state.turn;
        if state.ended.len() <= place {
            state.ended.resize_with(place + 1, || None);
        }
        state.ended[place] = Some(ended);
        while state.failure.is_none()
            && let Some(due) = state.ended.pop_front_if(|first| first.is_some()).flatten()
        {
            state.ended_bytes -= due.size();
            let sunk = due.results.into_iter().try_for_each(&mut state.sink);
            state.failure = sunk.and(due.outcome).err();
            state.turn += 1;
        }
        self.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn results_and_the_first_failure_come_in_order_on_any_number_of_threads() {
        for threads in [1, 2, 7] {
            let work = |job: usize, turn: &mut Turn<usize>| {
                let mut random = fastrand::Rng::with_seed(job as u64);
                (0..3).try_for_each(|step| turn.give(3 * job + step, 1 << random.u32(..26)))?;
                if job < 300 { Ok(()) } else { bail!("job {job}") }
            };
            let mut results = Vec::new();
            let mut keep = |result| {
                results.push(result);
                Ok(())
            };
            let failure = take_turns(threads, 400, &work, &mut keep).unwrap_err();
            assert_eq!((failure.to_string(), results), ("job 300".into(), Vec::from_iter(0..903)));
        }
    }

    #[test]
    fn work_goes_on_past_a_slow_job_until_too_much_is_held() {
        const RESULT_BYTES: usize = MAX_HELD_BYTES / 10;
        for results_of_a_job in [1, 100] {
            let given = AtomicUsize::new(0);
            let sunk = AtomicUsize::new(0);
            let work = |job: usize, turn: &mut Turn<()>| {
                while job == 0 && given.load(SeqCst) < 10 {
                    std::thread::yield_now();
                }
                (0..results_of_a_job).try_for_each(|_| {
                    let held = given.fetch_add(1, SeqCst).saturating_sub(sunk.load(SeqCst));
                    anyhow::ensure!(held <= 30, "{held} results are held");
                    turn.give((), RESULT_BYTES)
                })
            };
            let mut count = |()| {
                sunk.fetch_add(1, SeqCst);
                Ok(())
            };
            take_turns(2, 200, &work, &mut count).unwrap();
            assert_eq!(sunk.into_inner(), 200 * results_of_a_job);
        }
    }
}
