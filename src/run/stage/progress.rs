//! How far things have come, and what a run may therefore do.
//!
//! `Progress` changes only by a `Transition`, and only under the merge lock. The other locks keep two
//! copies of a step apart, and are taken in this order: run, upload, comments, memory, merge.
//!
//! | Transition | Made by | Records | Also under |
//! |---|---|---|---|
//! | `Upgraded` | `stage-check`, `stage-fetch --adiffs` | Where a stage of an older format stands | Run |
//! | `RunBegun` | `stage-check` | Whether there is a remote and a review, and how far others may have come | Run |
//! | `AuthorsListed` | `stage-check` | That the snapshot's authors wait for the review | Run |
//! | `PassedOver` | `stage-check` | Files that the database has and the stage will never get | Run |
//! | `Staged` | `stage-commit` | A change file whose parts are in the stage | Run |
//! | `Followed`, `CaughtUp` | `stage-fetch --adiffs` | How far the changeset feed is read in a folder without a database, and that all has been asked for | Run |
//! | `Indexed` | `stage-index` | Up to which file all is merged | |
//! | `ReviewBegun` | `stage-review`, `stage-backfill` | That merges must tell the review | |
//! | `Reviewed` | `stage-review`, a purge | Up to which file all has its pages | Memory |
//! | `CommentsRead` | `stage-review`, `stage-hook` | The time of the newest comments | Comments |
//! | `UploadBegun`, `Uploaded` | `stage-upload` | What may have been sent, and what has arrived | Upload |
//! | `Withdrawn` | Any step that learns of a withdrawal | That local files may show withdrawn data | |
//! | `Purged` | `stage-withdraw`, `stage-check`, `stage-fetch --adiffs` | That none does | Run |
//! | `Restored` | `adiff-backup` | That the folder is a copy, and what it had published before | All |

use serde::{Deserialize, Serialize};

use crate::base::format::state::State;
use crate::base::model::Time;

/// The stage's one record, `stage-data/progress`. Numbers are the feed's sequences.
/// What is stored changes only by a `Transition`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The last change file that the stage has taken, or has passed over for good.
    pub staged: Option<State>,
    /// The feed's time after which it began to take them.
    pub began: Option<Time>,
    /// The last edits named no changesets.
    pub is_anonymous: bool,
    /// Its mode is following.
    pub(super) follows: bool,
    /// Up to here every changeset is merged, or left out.
    pub merged: Option<u64>,
    /// What the newest `index/state.txt` says.
    pub indexed: Option<State>,
    /// Up to here every merged changeset has its summary and page.
    pub reviewed: Option<u64>,
    /// The time of the newest file that was read of the changeset feed.
    pub commented: Option<Time>,
    pub comments: Comments,
    /// No upload from this folder has carried anything newer. It is written before the upload.
    pub sent: Option<u64>,
    /// The newest `index/state.txt` that has arrived at the remote.
    pub arrived: Option<State>,
    /// Before a restore, this folder had published up to here.
    pub bucket_ahead: Option<u64>,
    /// Another copy of this folder may have sent the remote files as new as this.
    pub remote_ahead: Option<u64>,
    /// Where the stage stood before it passed over files, until all from before that is sent.
    pub gap_after: Option<u64>,
    /// The folder is restored, and has not yet asked the feed how far the original can have come.
    pub restored: bool,
    /// The bucket moves on to a remote.
    pub uploads: bool,
    /// Merged changesets wait for the review.
    pub review: bool,
    /// The review has been told of the snapshot's authors.
    pub knows_authors: bool,
    /// The remote has refused a read, and the log has said so.
    pub denied: bool,
    /// A withdrawal has yet to reach all files in this folder.
    pub purge_due: bool,
}

/// After a restore, the site must not replace pages that have comments with pages that lack them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Comments {
    #[default]
    Current,
    Behind,
    /// And not yet in the pages.
    Fetched,
}

/// What a read of the remote's state files gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remote {
    /// The newest sequence that they name, or None for "not found".
    At(Option<u64>),
    /// Neither can be read, so any folder may have sent all that the `feed` has.
    Denied {
        feed: u64,
    },
    Failed,
    NotAsked,
}

/// All that can happen to the progress.
pub enum Transition {
    /// The stage is brought to the current format, and has come so far.
    Upgraded {
        staged: Option<State>,
        is_merged: bool,
    },
    /// A run has checked its `feed`, and found the per-file adiffs `published` so far.
    RunBegun {
        uploads: bool,
        review: bool,
        feed: u64,
        published: Option<u64>,
    },
    AuthorsListed,
    /// The database has passed the stage, which will never have the files up to this one.
    PassedOver(State),
    /// A file without edits cannot tell whether the feed `is_anonymous`.
    Staged {
        last: State,
        is_anonymous: Option<bool>,
    },
    /// A round of following another's adiffs has `reached` this time of the changeset feed.
    Followed {
        reached: Option<Time>,
        uploads: bool,
        review: bool,
    },
    /// It has read all of that feed, and a working source has been asked for all adiffs.
    CaughtUp,
    Indexed {
        merged: u64,
        state: Option<State>,
    },
    ReviewBegun,
    /// All that was `merged` when the review began has its files.
    Reviewed {
        merged: Option<u64>,
        has_comments: bool,
    },
    CommentsRead(Option<Time>),
    UploadBegun(Remote),
    /// `gap_after` is as it was when the upload began.
    Uploaded {
        index: Option<State>,
        site: bool,
        gap_after: Option<u64>,
    },
    Withdrawn,
    Purged,
    /// This is a backup's progress, and replaces the `later` one.
    Restored {
        later: Progress,
        has_withdrawals: bool,
    },
}

/// What a run may do.
#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    /// Change files up to this one are applied, and not published.
    pub publish_after: Option<u64>,
    /// The database has passed the stage, which must pass over the files between.
    pub gap: bool,
    pub merge: bool,
    pub upload: Upload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upload {
    /// The remote's state is not known.
    Blind,
    /// The remote may be as new as this, and we are not.
    Behind(Option<u64>),
    Go {
        /// Summaries and pages may go too.
        site: bool,
        /// What others may have sent. State files that name less must not go.
        floor: Option<u64>,
    },
}

impl Progress {
    pub fn staged_sequence(&self) -> Option<u64> {
        self.staged.map(|state| state.sequence)
    }

    pub(super) fn apply(&mut self, transition: Transition) {
        match transition {
            Transition::Upgraded { staged, is_merged } => {
                self.staged = staged;
                self.merged = if is_merged { self.staged_sequence() } else { self.merged };
            }
            Transition::RunBegun { uploads, review, feed, published } => {
                self.follows = false;
                self.uploads = uploads;
                self.review = review;
                // The original cannot have come further than the feed.
                if std::mem::take(&mut self.restored) && Some(feed) > self.staged_sequence() {
                    self.remote_ahead = self.remote_ahead.max(Some(feed));
                }
                // A stage that was copied back by hand knows nothing of what its bucket has got since.
                if published > self.staged_sequence() {
                    self.bucket_ahead = self.bucket_ahead.max(published);
                }
            }
            Transition::AuthorsListed => self.knows_authors = true,
            Transition::PassedOver(last) => {
                self.began =
                    if self.staged.is_none() { last.timestamp.known() } else { self.began };
                self.gap_after = self.gap_after.or(self.staged_sequence());
                self.staged = Some(last);
            }
            Transition::Staged { last, is_anonymous } => {
                self.staged = Some(last);
                self.is_anonymous = is_anonymous.unwrap_or(self.is_anonymous);
            }
            Transition::Followed { reached, uploads, review } => {
                self.follows = true;
                self.uploads = uploads;
                self.review = review;
                self.commented = reached.or(self.commented);
                self.comments = Comments::Current;
            }
            Transition::CaughtUp => self.restored = false,
            Transition::Indexed { merged, state } => {
                self.merged = self.merged.max(Some(merged));
                self.indexed = state.or(self.indexed);
            }
            Transition::ReviewBegun => self.review = true,
            Transition::Reviewed { merged, has_comments } => {
                self.reviewed = merged;
                self.comments = if has_comments { Comments::Current } else { self.comments };
            }
            Transition::CommentsRead(time) => {
                self.commented = time;
                if self.comments == Comments::Behind {
                    self.comments = Comments::Fetched;
                }
            }
            Transition::UploadBegun(remote) => {
                self.uploads = true;
                self.denied = match remote {
                    Remote::Denied { .. } => true,
                    Remote::At(_) => false,
                    Remote::Failed | Remote::NotAsked => self.denied,
                };
                if let (Upload::Go { floor, .. }, Some(_)) =
                    (self.decide(None, remote).upload, self.staged)
                {
                    self.remote_ahead = floor;
                    self.sent = self.sent.max(self.staged_sequence());
                }
            }
            Transition::Uploaded { index, site, gap_after } => {
                self.arrived = index.or(self.arrived);
                if site && self.merged >= self.remote_ahead && !self.restored {
                    self.remote_ahead = None;
                    self.gap_after.take_if(|after| gap_after == Some(*after));
                }
            }
            Transition::Withdrawn => self.purge_due = true,
            Transition::Purged => self.purge_due = false,
            Transition::Restored { later, has_withdrawals } => {
                self.bucket_ahead =
                    self.bucket_ahead.max(later.staged_sequence()).max(later.bucket_ahead);
                self.remote_ahead = self.remote_ahead.max(later.remote_ahead).max(later.sent);
                self.uploads |= later.uploads;
                self.restored = true;
                self.comments = Comments::Behind;
                self.purge_due = has_withdrawals;
            }
        }
    }

    /// `database` is the last change file that the database holds.
    pub fn decide(&self, database: Option<u64>, remote: Remote) -> Plan {
        let staged = self.staged_sequence();
        let foreign = match remote {
            Remote::At(theirs) if theirs > self.sent => theirs,
            _ => None,
        };
        let floor = self.remote_ahead.max(foreign);
        let reach = match remote {
            Remote::Denied { feed } => floor.max(Some(feed)),
            _ => floor,
        };
        let upload = match remote {
            Remote::Failed => Upload::Blind,
            _ if self.restored && self.follows => Upload::Behind(None),
            // A folder without a stage holds only what a backfill has handed over.
            _ if staged.is_none() => Upload::Go { site: true, floor },
            _ if self.restored => Upload::Behind(None),
            _ if self.merged < reach => Upload::Behind(reach),
            _ => Upload::Go {
                site: !self.review || self.reviewed >= reach && self.comments == Comments::Current,
                floor,
            },
        };
        Plan {
            publish_after: staged.max(database),
            gap: staged < database,
            merge: staged.is_none() || staged >= self.bucket_ahead,
            upload,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Remote::*;
    use super::Upload::*;
    use super::*;

    fn at(sequence: u64) -> Progress {
        let staged = Some(State { sequence, timestamp: Time::UNKNOWN });
        let reached = Some(sequence);
        Progress {
            staged,
            merged: reached,
            reviewed: reached,
            sent: reached,
            ..Progress::default()
        }
    }

    #[test]
    fn each_situation_has_its_plan() {
        let go = |floor| Go { site: true, floor };
        let rewound = |sequence| Progress { remote_ahead: Some(9), sent: Some(5), ..at(sequence) };
        let unreviewed = Progress { review: true, reviewed: Some(8), ..rewound(9) };
        #[rustfmt::skip]
        let rows = [
            // situation, record, database, remote => publish after, gap, merge, upload
            ("steady", at(5), 5, At(Some(5)), 5, false, true, go(None)),
            ("empty remote", at(5), 5, At(None), 5, false, true, go(None)),
            ("write-only", at(5), 5, Denied { feed: 5 }, 5, false, true, go(None)),
            ("write-only, behind", at(5), 5, Denied { feed: 7 }, 5, false, true, Behind(Some(7))),
            ("failed read", at(5), 5, Failed, 5, false, true, Blind),
            ("older import", at(5), 2, At(Some(5)), 5, false, true, go(None)),
            ("newer import", at(5), 8, At(Some(5)), 8, true, true, go(None)),
            ("no stage", Progress::default(), 3, At(Some(9)), 3, true, true, go(Some(9))),
            ("damaged part", Progress { merged: Some(3), ..at(5) }, 5, At(Some(5)), 5, false, true, go(None)),
            ("copied folder", at(5), 5, At(Some(7)), 5, false, true, Behind(Some(7))),
            ("copy caught up", Progress { sent: Some(5), ..at(7) }, 7, At(Some(7)), 7, false, true, go(Some(7))),
            ("just restored", Progress { restored: true, ..at(5) }, 5, At(None), 5, false, true, Behind(None)),
            ("restored in place", Progress { bucket_ahead: Some(9), ..at(5) }, 5, NotAsked, 5, false, false, go(None)),
            ("restored, write-only", rewound(8), 8, Denied { feed: 8 }, 8, false, true, Behind(Some(9))),
            ("staged, not merged", Progress { merged: Some(8), ..rewound(9) }, 9, Denied { feed: 9 }, 9, false, true, Behind(Some(9))),
            ("merged, not reviewed", unreviewed, 9, Denied { feed: 9 }, 9, false, true, Go { site: false, floor: Some(9) }),
            ("without comments", Progress { review: true, comments: Comments::Fetched, ..at(9) }, 9, Denied { feed: 9 }, 9, false, true, Go { site: false, floor: None }),
            ("caught up", rewound(9), 9, Denied { feed: 9 }, 9, false, true, go(Some(9))),
        ];
        for (name, progress, database, remote, after, gap, merge, upload) in rows {
            let expected = Plan { publish_after: Some(after), gap, merge, upload };
            assert_eq!(progress.decide(Some(database), remote), expected, "{name}");
        }
    }
}
