//! What a folder that follows another's adiffs knows of its sources.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::stored::Json;
use super::table::{Table, TableId};
use crate::base::format::changesets::{Comment, Listing};
use crate::base::format::state::State;
use crate::base::format::summary::Summary;
use crate::base::model::{Tally, Time};
use crate::feed::Validator;

/// By changeset.
const FOLLOWED: Table<u32, Json<Followed>> = Table::new(TableId::Followed);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Following {
    /// Counts the runs.
    pub run: u32,
    /// The changesets that began from here on are wanted.
    pub from: Time,
    /// Whether that is so by `FROM`.
    pub has_given_from: bool,
    /// The feed's time when it was first read to its end. A later `FROM` takes back only what lies before.
    pub caught_up: Option<Time>,
    /// The checksums of the addresses of the adiffs and of the changeset feed.
    pub source: Option<u32>,
    pub feed: Option<u32>,
    /// Where the reading of the feed began.
    pub start: Option<ReadingStart>,
    /// Behind the feed's position, the files after the first number and up to the second are yet to be read.
    pub unread: Option<[u64; 2]>,
    /// Up to here in the feed, a working source has been asked for all adiffs.
    pub fetched: Option<State>,
    /// The last adiffs that were had. While the source has one of them, it works.
    #[serde(rename = "witnesses")]
    pub last_given: Vec<u32>,
    /// The source answers 404 for a file that it lacks. An object store may answer 403 instead.
    pub says_not_found: bool,
    /// By the clock: until when the source has asked to be left alone.
    pub quiet_until: Option<Time>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ReadingStart {
    pub from: Time,
    /// The last file before that time.
    pub sequence: u64,
}

/// A changeset whose box meets the area.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Followed {
    pub comment: Comment,
    pub listing: Listing,
    pub fetched: Option<Fetched>,
}

/// The fullest copy of a changeset's adiff that was had.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fetched {
    /// Of all of it, before it was clipped.
    pub tally: Tally,
    /// As in `Following`. None for a copy from release 0.3.0, whose tally is only the least it has.
    pub source: Option<u32>,
    pub validator: Option<Validator>,
    /// It concerns the area.
    pub is_published: bool,
    /// The feed has listed the changeset with news since, or the area has grown.
    pub is_outdated: bool,
}

impl Followed {
    /// As far as the changeset feed tells.
    pub fn summary(&self, changeset: u32) -> Summary {
        let Followed { comment, listing, .. } = self;
        Summary {
            changeset: Some(changeset),
            uid: listing.uid,
            user: comment.user.clone(),
            start: comment.created_at,
            end: comment.closed_at.or(comment.created_at),
            bbox: listing.bbox,
            ..Summary::default()
        }
    }

    pub fn is_published(&self) -> bool {
        self.fetched.as_ref().is_some_and(|fetched| fetched.is_published)
    }

    /// How many more the changeset feed counts than the adiff that was had.
    pub fn missing_edits(&self) -> Option<u32> {
        let fetched = self.fetched.as_ref().filter(|fetched| fetched.source.is_some())?;
        self.listing.edits?.checked_sub(fetched.tally.edits).filter(|count| *count > 0)
    }

    /// Whether `source` has nothing more to give. That a changeset misses the area may be the
    /// fault of another source.
    pub fn is_whole(&self, source: Option<u32>) -> bool {
        self.fetched.as_ref().is_some_and(|fetched| {
            !fetched.is_outdated
                && (fetched.is_published || fetched.source == source)
                && self.listing.edits.is_some_and(|counted| fetched.tally.covers(counted))
        })
    }

    /// To ask `source` for the adiff only if it has changed.
    pub fn validator(&self, source: Option<u32>) -> Option<&Validator> {
        self.fetched.as_ref().filter(|fetched| fetched.source == source)?.validator.as_ref()
    }
}

impl Memory<'_> {
    pub fn followed(&self, changeset: u32) -> Result<Option<Followed>> {
        self.get(&FOLLOWED, changeset)
    }

    pub fn followed_changesets(&self) -> Result<Vec<u32>> {
        self.keys(&FOLLOWED)
    }

    /// Returns whether it was there.
    pub fn drop_followed(&mut self, changeset: u32) -> Result<bool> {
        self.delete(&FOLLOWED, changeset)
    }

    pub fn missing_edits(&self, changeset: u32) -> Result<Option<u32>> {
        Ok(self.followed(changeset)?.and_then(|followed| followed.missing_edits()))
    }

    /// The changeset becomes stale if that changes how many edits its page lacks.
    pub fn set_followed(&mut self, changeset: u32, followed: &Followed) -> Result<()> {
        if self.missing_edits(changeset)? != followed.missing_edits() {
            self.mark_stale(changeset)?;
        }
        self.put(&FOLLOWED, changeset, followed).map(drop)
    }
}
