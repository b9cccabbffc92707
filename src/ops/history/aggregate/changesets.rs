//! The metadata of the changesets that a question meets.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;

use crate::format::changesets::{self, Comment};
use crate::format::summary::Summary;
use crate::ops::criteria::expression::Metadata;
use crate::sys::AtPath;
use crate::sys::input::Input;
use crate::sys::log::note;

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
        paths.iter().try_for_each(|path| read(path, &mut wanted))?;
        let unknown = wanted.values().filter(|metadata| metadata.comment.is_none()).count();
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

fn read(path: &Path, wanted: &mut ById) -> Result<()> {
    if path.is_dir() {
        let entries = std::fs::read_dir(path).at(path)?.map(|entry| Ok(entry?.path()));
        let mut paths: Vec<PathBuf> = entries.collect::<std::io::Result<_>>().at(path)?;
        paths.sort();
        let holds_changesets = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with('.')
                && (path.is_dir() || name.contains(".osm") || name.contains(".json"))
        };
        return paths.iter().filter(holds_changesets).try_for_each(|path| read(path, wanted));
    }
    let mut input = Input::open(path)?;
    if input.start(64)?.trim_ascii_start().starts_with(b"{") {
        return read_summaries(input, wanted);
    }
    let mut found = Vec::new();
    let is_wanted = |id| wanted.contains_key(&id);
    changesets::for_each(input, u64::MAX, is_wanted, |id, comment, _| found.push((id, comment)))?;
    found.into_iter().for_each(|(id, comment)| keep(wanted, id, comment));
    Ok(())
}

fn read_summaries(input: Input, wanted: &mut ById) -> Result<()> {
    let name = input.name().to_string();
    for summary in serde_json::Deserializer::from_reader(input).into_iter::<Summary>() {
        let summary = summary.map_err(|error| {
            anyhow!("{name}: {error}; give the summaries of a working folder, or a changesets file")
        })?;
        let comment = summary.context.as_ref().and_then(Comment::of_summary);
        summary
            .changeset
            .zip(comment)
            .into_iter()
            .for_each(|(id, comment)| keep(wanted, id, comment));
    }
    Ok(())
}

/// The feed lists a changeset while it is open, too.
fn keep(wanted: &mut ById, id: u32, comment: Comment) {
    if let Some(known) = wanted.get_mut(&id)
        && known.comment.as_ref().is_none_or(|known| known.closed_at <= comment.closed_at)
    {
        *known = Metadata::of(comment);
    }
}
