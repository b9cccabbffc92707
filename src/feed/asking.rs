//! Asks one server for many files, and stops once the fault is plainly the server's.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use super::Reply;
use crate::base::sys::parallel::map_in_order_with;

/// So many in a row end the asking.
const MAX_FAILURES: usize = 6;
/// After so many in a row that are missing or useless, the server must show that it works.
const MAX_MISSES: usize = 20;

pub struct Replies<K, T> {
    /// For the first of the wanted files, in order.
    pub all: Vec<(K, Reply<T>)>,
    /// The server has failed, so the others were not asked for.
    pub is_cut_short: bool,
}

impl<K, T> Replies<K, T> {
    /// Whether the server is known to have worked, so that what it lacks is really missing.
    pub fn are_sound(&self, works: impl FnOnce() -> bool) -> bool {
        !self.is_cut_short && (self.all.last().is_none_or(|(_, reply)| reply.is_good()) || works())
    }
}

/// `works` asks for a file that the server is known to have. An error of `ask` is our own.
pub fn ask_each<K: Send, T: Send>(
    wanted: impl Iterator<Item = K>,
    connections: usize,
    ask: impl Fn(&K) -> Result<Reply<T>> + Sync,
    works: impl Fn() -> bool,
) -> Result<Replies<K, T>> {
    let is_cut_short = AtomicBool::new(false);
    let ask_unless_cut_short = |_: &mut (), key: K| {
        if is_cut_short.load(Relaxed) {
            Ok(None)
        } else {
            ask(&key).map(|reply| Some((key, reply)))
        }
    };
    let mut all = Vec::new();
    let mut failures = 0;
    let mut misses = 0;
    let keep = |answer: Option<(K, Reply<T>)>| {
        let Some((key, reply)) = answer.filter(|_| !is_cut_short.load(Relaxed)) else {
            return Ok(());
        };
        match reply {
            Reply::Failed(_) => failures += 1,
            _ if reply.is_good() => (failures, misses) = (0, 0),
            _ => misses += 1,
        }
        if misses == MAX_MISSES && works() {
            failures = 0;
            misses = 0;
        }
        is_cut_short.store(failures == MAX_FAILURES || misses == MAX_MISSES, Relaxed);
        all.push((key, reply));
        Ok(())
    };
    let wanted = wanted.take_while(|_| !is_cut_short.load(Relaxed)).map(Ok);
    map_in_order_with(vec![(); connections], wanted, ask_unless_cut_short, keep)?;
    Ok(Replies { all, is_cut_short: is_cut_short.into_inner() })
}
