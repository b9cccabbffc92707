//! The review as a step of make: it fetches the mappers' comments, and writes what is out of date.

use std::time::Duration;

use anyhow::Result;

use super::{comments, memory, site};
use crate::base::sys::log::note;
use crate::run::settings::Settings;
use crate::run::stage::{Lock, Mode};
use crate::run::upload::PATIENCE;

/// Unless it is to `wait`, it soon leaves the work to a review that is busy.
pub fn run(settings: &Settings, with_comments: bool, wait: bool) -> Result<()> {
    let stage = settings.stage()?;
    // A folder that follows another's adiffs has read them already.
    if let Some(feed) = settings
        .changeset_feed
        .as_ref()
        .filter(|_| with_comments && settings.mode != Mode::Following)
    {
        comments::fetch_or_warn(settings, feed, Duration::ZERO);
    }
    let Some(lock) = stage.try_lock(Lock::Memory, if wait { Duration::MAX } else { PATIENCE })?
    else {
        note!("another review is busy in {}; leaving", settings.work.display());
        return Ok(());
    };
    site::build(
        &stage,
        memory::open_with(&stage, lock)?,
        &settings.review,
        with_comments || settings.changeset_feed.is_none(),
    )
}
