//! The metadata of the changesets that a question meets.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::base::expression::Metadata;
use crate::base::format::comments;
use crate::base::sys::log::note;

pub type ById = FxHashMap<u32, Metadata>;

/// Empty until a first pass has found which are needed.
#[derive(Default)]
pub struct Changesets(OnceLock<ById>);

impl Changesets {
    pub fn get(&self, id: u32) -> Option<&Metadata> {
        self.0.get()?.get(&id)
    }

    /// Fills in the `wanted` ones.
    pub fn load(&self, paths: &[PathBuf], mut wanted: ById) -> Result<()> {
        let found = comments::find(paths, wanted.keys().copied())?;
        let unknown = wanted.len() - found.len();
        wanted.extend(found.into_iter().map(|(id, comment)| (id, Metadata::of(comment))));
        if unknown > 0 {
            note!(
                "warning: --changesets lacks {unknown} of the {} changesets, which count as having no hashtag or editor",
                wanted.len()
            );
        }
        self.0.get_or_init(|| wanted);
        Ok(())
    }
}
