//! All migrations: each brings what an earlier release has stored to today's form, and can be done
//! again after a kill. Make's helpers call them before the steps that need them.

mod following;
mod memory;
mod pages;
mod settings;
mod stage;

use std::time::Duration;

use anyhow::Result;

pub(crate) use self::memory::memory;
pub use self::settings::inherit;
pub use self::stage::stage;
use crate::review::memory::{Memory, change, open_with};
use crate::run::settings::Settings;
use crate::run::stage::Lock;

/// Comes before a round of following.
pub fn following(settings: &Settings) -> Result<()> {
    stage(settings)?;
    let stage = settings.stage()?;
    memory(&stage)?;
    let has_withdrawals = !stage.withdrawn()?.is_empty();
    change(&stage, |memory| following::owe_adiffs(memory, has_withdrawals))
}

/// Comes before a review, and before a hook, which gets its comments.
pub fn review(settings: &Settings) -> Result<()> {
    if !settings.review.is_on() {
        return Ok(());
    }
    let stage = settings.stage()?;
    memory(&stage)?;
    // The rest can as well be done by a later review, so it waits for none that is busy.
    let Some(lock) = stage.try_lock(Lock::Memory, Duration::ZERO)? else { return Ok(()) };
    let ledger = open_with(&stage, lock)?;
    let mut memory = Memory::begin(&ledger)?;
    following::owe_feed_files(&mut memory)?;
    if settings.review.pages {
        pages::mend_undo_links(&stage, &mut memory)?;
    }
    memory.commit()
}
