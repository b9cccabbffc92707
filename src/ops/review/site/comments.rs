//! Follows the changeset feed, for the mappers' comments.
//!
//! The feed is best effort: its top state file has been empty, and stale for hours. So files are
//! tried past the one that it names, and one that stays missing or damaged is passed over.

use std::path::Path;

use anyhow::Result;

use crate::format::adiff::{Reader, Verbatim};
use crate::format::changesets;
use crate::format::state::State;
use crate::model::Time;
use crate::store::feed::{Access, Feed};
use crate::store::stage::{Review, Stage};
use crate::sys::input::Input;
use crate::sys::log::note;

/// Half a day of the planet's. The rest waits for the next run.
const MAX_FILES: usize = 720;
const FILES_PER_COMMIT: usize = 60;
/// A changeset comes again when it closes, so it is enough to start a little before its last edit.
const HEAD_START_SECONDS: i64 = 3600;

/// Stores the comments that are new in `location`, for `build`.
pub fn fetch(work: &Path, location: &str, access: &Access) -> Result<()> {
    let (stage, feed) = (Stage::of_work(work)?, Feed::of_changesets(location, access)?);
    let review = stage.review();
    let (mut last, announced) = match (review.comments_position()?, feed.newest()) {
        (Some(position), newest) => (
            position.sequence,
            newest.inspect_err(|error| note!("{error:#}")).map_or(0, |newest| newest.sequence),
        ),
        (None, newest) => {
            let announced = newest?.sequence;
            let Some(start) = earliest_time(&stage, &review)? else { return Ok(()) };
            (feed.last_before_or_first(start.plus(-HEAD_START_SECONDS))?, announced)
        }
    };
    for _ in 0..MAX_FILES / FILES_PER_COMMIT {
        let (mut comments, first) = (Vec::new(), last);
        while last < first + FILES_PER_COMMIT as u64 {
            match feed.download(last + 1)?.map(changesets::read) {
                Some(Ok(more)) => comments.extend(more),
                _ if last + 1 >= announced => break,
                Some(Err(error)) => note!("warning: passed over: {error:#}"),
                None => note!("warning: passed over: {} is missing", feed.change_url(last + 1)),
            }
            last += 1;
        }
        if last > first {
            review.add_comments(comments, State { sequence: last, timestamp: Time::UNKNOWN })?;
        }
        if last < first + FILES_PER_COMMIT as u64 {
            break;
        }
    }
    Ok(())
}

/// Of the changesets under review, or else of the stage.
fn earliest_time(stage: &Stage, review: &Review) -> Result<Option<Time>> {
    let mut times =
        Vec::from_iter(stage.position()?.and_then(|position| position.timestamp.known()));
    for changeset in review.summarised()?.into_iter().take(1) {
        times.extend(
            review
                .summary(changeset)?
                .and_then(|summary| summary["start"].as_str()?.parse::<Time>().ok()),
        );
    }
    for changeset in review.take()? {
        let osm_base = review.adiff(changeset).and_then(|path| {
            let mut reader = Reader::new(Input::open(&path).ok()?);
            reader.next(Verbatim::Always).ok()?;
            reader.meta().osm_base
        });
        // The lowest id is the oldest changeset.
        if osm_base.is_some() {
            times.extend(osm_base);
            break;
        }
    }
    Ok(times.into_iter().min())
}
