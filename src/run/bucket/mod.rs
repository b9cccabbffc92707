//! The bucket: all that is published, here in `bucket-data` and then on the remote.
//!
//! A file in `bucket-data` is also the record that it has yet to be sent, and a file in
//! `stage-data/deletions` that its namesake has yet to be deleted. Both change only under the merge lock.

mod address;
mod entry;
mod outbox;
mod place;
mod rclone;
mod remotes;
mod sent;
mod survey;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::address::Address;
pub use self::entry::Entry;
pub use self::outbox::Outbox;
pub use self::place::Place;
pub use self::rclone::{Failure, Outcome, Rclone};
pub use self::remotes::UsedRemote;
pub use self::survey::Survey;
use super::stage::{MergeLock, Stage};
use crate::base::format::state::State;
use crate::base::sys::order::Order;
use crate::base::sys::place::lies_in;
use crate::base::sys::publish::{self, Batch};
use crate::base::sys::{AtPath, if_present};

pub struct Bucket<'a> {
    stage: &'a Stage,
    folder: PathBuf,
}

impl<'a> Bucket<'a> {
    /// The one in the same working folder.
    pub fn beside(stage: &'a Stage) -> Bucket<'a> {
        Bucket { stage, folder: stage.work().join("bucket-data") }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, entry: &Entry) -> PathBuf {
        self.folder.join(entry.path())
    }

    /// The folder that `place` lies in, if that is the bucket or its stage.
    pub fn own_folder_around(&self, place: &Place) -> Result<Option<&Path>> {
        let Place::Folder(inner) = place else { return Ok(None) };
        for own in [self.folder(), self.stage.folder()] {
            if lies_in(inner, own)? {
                return Ok(Some(own));
            }
        }
        Ok(None)
    }

    /// Of a state file. None also once it has left with an upload.
    pub fn state(&self, entry: &Entry) -> Result<Option<State>> {
        State::read(&self.path(entry))
    }

    /// A state file never goes backwards.
    pub fn advance(&self, batch: &mut Batch, entry: &Entry, state: State) -> Result<()> {
        if self.state(entry)?.is_some_and(|known| known.sequence >= state.sequence) {
            return Ok(());
        }
        batch.write(self.path(entry), state.to_text().as_bytes())
    }

    /// Removes files here. The next upload removes them on the remote.
    pub fn delete(&self, lock: &MergeLock, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        let entries = Vec::from_iter(entries);
        if !entries.is_empty() && (lock.progress().uploads || lock.progress().sent.is_some()) {
            let mut batch = self.stage.batch("deletions")?;
            for entry in &entries {
                batch.write(self.stage.deletions().join(entry.path()), b"")?;
            }
            batch.commit()?;
        }
        entries.iter().try_for_each(|entry| publish::remove(&self.path(entry)))
    }

    /// The files that are here, in order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        entries_in(&self.folder)
    }

    /// The changesets whose adiffs are here, with their paths.
    pub fn changesets(&self) -> Result<Vec<(u32, PathBuf)>> {
        let found = entries_under(&self.folder, "changesets/")?;
        Ok(found.iter().filter_map(|entry| Some((entry.changeset()?, self.path(entry)))).collect())
    }

    /// Those that have yet to be deleted on the remote.
    pub fn deletions(&self) -> Result<Vec<Entry>> {
        entries_in(&self.stage.deletions())
    }
}

fn entries_in(root: &Path) -> Result<Vec<Entry>> {
    let mut entries = entries_under(root, "")?;
    entries.order();
    Ok(entries)
}

fn entries_under(root: &Path, prefix: &str) -> Result<Vec<Entry>> {
    let folder = root.join(prefix);
    let mut entries = Vec::new();
    for item in if_present(fs::read_dir(&folder)).at(&folder)?.into_iter().flatten() {
        let item = item.at(&folder)?;
        let path = format!("{prefix}{}", item.file_name().to_string_lossy());
        match Entry::parse(&path) {
            Some(entry) => entries.push(entry),
            None => entries.extend(entries_under(root, &format!("{path}/"))?),
        }
    }
    Ok(entries)
}
