//! Relates a feed's sequences to time.

use anyhow::{Error, Result, anyhow, bail};

use super::{Feed, Reply};
use crate::base::format::state::State;
use crate::base::model::Time;

/// How far to look past a missing state file, or past a timestamp that went backwards.
const LOOK_AHEAD: u64 = 5;
/// How far a snapshot's timestamp may lie from the files around its sequence.
const FIT_SECONDS: i64 = 3600;

impl Feed {
    /// The last sequence stamped before `time`, by bisection. With an `overlap` it looks that much
    /// earlier, but settles for the start of a feed that reaches back to `time` itself.
    pub fn last_before(&self, time: Time, overlap_seconds: u32) -> Result<u64> {
        self.last_before_up_to(self.newest()?, time, overlap_seconds)
    }

    fn last_before_up_to(&self, newest: State, time: Time, overlap_seconds: u32) -> Result<u64> {
        let target = time.plus(-i64::from(overlap_seconds));
        if newest.timestamp < target {
            return Ok(newest.sequence);
        }
        // Everything below `low` is early or gone; `late` is stamped at the target or after.
        let mut low = 0;
        let mut high = newest.sequence;
        let mut early = None;
        let mut late = newest;
        while low < high {
            let middle = low + (high - low) / 2;
            match self.first_kept(middle, high)? {
                Some(state) if state.timestamp >= target => (high, late) = (middle, state),
                Some(state) => (low, early) = (state.sequence + 1, Some(state.sequence)),
                None => low = middle + 1,
            }
        }
        for sequence in late.sequence + 1..newest.sequence.min(late.sequence + LOOK_AHEAD) {
            if self.state_if_kept(sequence)?.is_some_and(|state| state.timestamp < target) {
                early = Some(sequence);
            }
        }
        match early {
            Some(sequence) => Ok(sequence),
            None if overlap_seconds > 0 && (late.timestamp <= time || late.sequence <= 1) => {
                let replayable = late.sequence > 0 && self.has_file(late.sequence)?;
                Ok(late.sequence - u64::from(replayable))
            }
            None => bail!(
                "{}: the feed no longer keeps anything from before {time}: its oldest file, {}, \
                 is from {}; use a later time, or remove the database and import a newer snapshot",
                self.transport.locate(""),
                late.sequence,
                late.timestamp
            ),
        }
    }

    /// The same, but it settles for the start of any feed. One state file that is stamped too early
    /// does not mislead it, since the one before must agree.
    pub fn last_before_or_first(&self, time: Time) -> Result<u64> {
        let mut newest = self.newest()?;
        loop {
            let found = self.last_before_up_to(newest, time.plus(u32::MAX.into()), u32::MAX)?;
            let before =
                found.checked_sub(1).map(|before| self.state_if_kept(before)).transpose()?;
            match before.flatten().filter(|it| it.timestamp >= time && !it.timestamp.is_in_future())
            {
                Some(before) => newest = before,
                None => return Ok(found),
            }
        }
    }

    /// Whether the feed has `sequence` or the next.
    pub fn has_either(&self, sequence: u64) -> Result<bool> {
        Ok(self.first_kept(sequence, sequence + 2)?.is_some())
    }

    fn has_file(&self, sequence: u64) -> Result<bool> {
        match self.download(sequence, None) {
            Reply::Failed(error) => Err(error),
            reply => Ok(reply.is_good()),
        }
    }

    /// A state that is stamped in the future tells nothing, and is passed over too.
    fn first_kept(&self, from: u64, below: u64) -> Result<Option<State>> {
        for sequence in from..below.min(from + LOOK_AHEAD) {
            if let Some(state) = self.state_if_kept(sequence)?
                && !state.timestamp.is_in_future()
            {
                return Ok(Some(state));
            }
        }
        Ok(None)
    }

    /// Refuses a feed in which `sequence` is not from about `timestamp`.
    pub fn check_fit(&self, newest: State, sequence: u64, timestamp: Option<Time>) -> Result<()> {
        self.misfit(newest, sequence, timestamp)?.map_or(Ok(()), Err)
    }

    /// The same, with a refusal told apart from a failed request.
    pub fn misfit(
        &self,
        newest: State,
        sequence: u64,
        timestamp: Option<Time>,
    ) -> Result<Option<Error>> {
        let place = self.transport.locate("state.txt");
        if newest.sequence < sequence {
            return Ok(Some(anyhow!(
                "{place}: the feed ends at sequence {}, before the database's {sequence}, so it is the \
                 wrong feed or a stale mirror; check its address",
                newest.sequence
            )));
        }
        let Some(timestamp) = timestamp else { return Ok(None) };
        let state = |number| match newest.sequence.cmp(&number) {
            std::cmp::Ordering::Less => Ok(None),
            std::cmp::Ordering::Equal => Ok(Some(newest)),
            std::cmp::Ordering::Greater => self.state_if_kept(number),
        };
        let misfit = match state(sequence)? {
            Some(same) if same.timestamp > timestamp.plus(FIT_SECONDS) => Some(same),
            Some(same) if same.timestamp >= timestamp.plus(-FIT_SECONDS) => None,
            // A quiet feed's last file can be much older than a snapshot, but not its next one.
            _ => state(sequence + 1)?.filter(|next| next.timestamp < timestamp.plus(-FIT_SECONDS)),
        };
        Ok(misfit.map(|state| {
            anyhow!(
                "{place}: wrong feed: its sequence {} is from {}, which does not fit the database's \
                 sequence {sequence} with timestamp {timestamp}; use the feed of the snapshot",
                state.sequence,
                state.timestamp
            )
        }))
    }
}
