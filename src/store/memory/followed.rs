//! What a folder that follows another's adiffs knows of its source.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Memory, Table};
use crate::format::changesets::{Comment, Listing};
use crate::model::Time;

/// What has been asked of the changeset feed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Following {
    /// The changesets that began from here on are wanted.
    pub from: Time,
    /// After an earlier `from`: the first and last file that were read before, and are passed over.
    pub read_before: Option<[u64; 2]>,
    /// The file after which the reading began.
    pub first: Option<u64>,
    /// By the clock: until when the source has asked to be left alone.
    pub quiet_until: Option<Time>,
}

/// A changeset whose box meets the area.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Followed {
    pub comment: Comment,
    pub listing: Listing,
    /// The feed's time when it was last listed with news, and when its adiff was last asked for.
    pub listed: Time,
    pub asked: Option<Time>,
    /// How often it was asked for since it was listed.
    pub attempts: u32,
    /// The header that asks for the adiff only if it has changed, once it has been had.
    pub condition: Option<(String, String)>,
}

impl Memory<'_> {
    pub fn followed(&self, changeset: u32) -> Result<Option<Followed>> {
        self.get(&Table::Followed.of(changeset))
    }

    /// `is_wanted` says whether its adiff is still to be asked for.
    pub fn set_followed(
        &mut self,
        changeset: u32,
        followed: &Followed,
        is_wanted: bool,
    ) -> Result<()> {
        self.put(&Table::Followed.of(changeset), followed)?;
        let key = Table::Wanted.of(changeset);
        if is_wanted { self.mark(&key) } else { self.delete(&key) }.map(drop)
    }
}
