//! Threads that write outputs, so that gzip and the kernel's copying take other cores.

use std::hash::BuildHasher;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use rustc_hash::FxBuildHasher;

use super::{BLOCK_BYTES, Output};
use crate::base::sys::parallel::workers;

const QUEUED_JOBS: usize = 24;
/// One thread that fills the blocks keeps no more busy.
const MAX_LANES: usize = 3;

enum Job {
    Begin(Output),
    Write(Vec<u8>),
    Finish,
}

/// Writes one output after another. Several may be under way, each in a lane.
pub(super) struct Background {
    lanes: Vec<Option<Lane>>,
    current: usize,
    /// Emptied blocks come back this way.
    recycle: Sender<Vec<u8>>,
    spares: Receiver<Vec<u8>>,
}

struct Lane {
    jobs: SyncSender<Job>,
    thread: JoinHandle<Result<()>>,
}

impl Background {
    pub fn new(first: Output) -> Background {
        let (recycle, spares) = channel();
        let lanes = (0..workers().min(MAX_LANES)).map(|_| None).collect();
        let mut background = Background { lanes, current: 0, recycle, spares };
        // A new lane has done nothing that could have failed.
        let _ = background.begin(first);
        background
    }

    pub fn switch_to(&mut self, next: Output) -> Result<()> {
        self.send(Job::Finish)?;
        self.begin(next)
    }

    /// A file always takes the same lane, so that what is appended to it comes in order.
    fn begin(&mut self, output: Output) -> Result<()> {
        self.current = FxBuildHasher.hash_one(&output.name) as usize % self.lanes.len();
        self.lanes[self.current].get_or_insert_with(|| Lane::start(self.recycle.clone()));
        self.send(Job::Begin(output))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        bytes.chunks(BLOCK_BYTES).try_for_each(|chunk| {
            let mut block = self.spare();
            block.extend_from_slice(chunk);
            self.send(Job::Write(block))
        })
    }

    /// Takes the bytes without a copy, and leaves an empty buffer.
    pub fn drain(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        self.send(Job::Write(std::mem::replace(buffer, self.spare())))
    }

    /// Returns once all outputs are written.
    pub fn finish(&mut self) -> Result<()> {
        self.send(Job::Finish)?;
        self.lanes.iter_mut().try_for_each(|lane| lane.take().map_or(Ok(()), Lane::join))
    }

    fn spare(&self) -> Vec<u8> {
        self.spares.try_recv().unwrap_or_else(|_| Vec::with_capacity(2 * BLOCK_BYTES))
    }

    fn send(&mut self, job: Job) -> Result<()> {
        let lane = &mut self.lanes[self.current];
        match lane.as_ref().is_some_and(|lane| lane.jobs.send(job).is_ok()) {
            true => Ok(()),
            // A thread stops early only for an error.
            false => lane.take().context("an earlier write has failed")?.join(),
        }
    }
}

impl Lane {
    fn start(recycle: Sender<Vec<u8>>) -> Lane {
        let (jobs, queue) = sync_channel(QUEUED_JOBS);
        let thread = std::thread::spawn(move || {
            let mut output = None;
            for job in queue {
                match job {
                    Job::Begin(next) => output = Some(next),
                    Job::Write(mut block) => {
                        output.as_mut().map_or(Ok(()), |output| output.write(&block))?;
                        block.clear();
                        let _ = recycle.send(block);
                    }
                    Job::Finish => output.take().map_or(Ok(()), |output| output.finish(&[]))?,
                }
            }
            Ok(())
        });
        Lane { jobs, thread }
    }

    fn join(self) -> Result<()> {
        drop(self.jobs);
        let joined = self.thread.join().ok();
        joined.context("the writing thread died; please report this with the input")?
    }
}
