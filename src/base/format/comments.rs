//! Finds changesets' comments in the planet's dump, in files of their feed, or in our summaries.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;

use super::changesets::{self, Comment};
use super::summary::Summary;
use crate::base::sys::AtPath;
use crate::base::sys::input::{Input, is_stdin};
use crate::base::sys::order::Order;

type Wanted = FxHashMap<u32, Option<Comment>>;

/// Those of the `changesets` that the files or folders have.
pub fn find(
    paths: &[PathBuf],
    changesets: impl Iterator<Item = u32>,
) -> Result<FxHashMap<u32, Comment>> {
    let mut wanted = Wanted::from_iter(changesets.map(|id| (id, None)));
    paths.iter().try_for_each(|path| read(path, &mut wanted))?;
    Ok(wanted.into_iter().filter_map(|(id, comment)| Some((id, comment?))).collect())
}

fn read(path: &Path, wanted: &mut Wanted) -> Result<()> {
    if !is_stdin(path) && path.is_dir() {
        let entries = std::fs::read_dir(path).at(path)?.map(|entry| Ok(entry?.path()));
        let mut paths: Vec<PathBuf> = entries.collect::<std::io::Result<_>>().at(path)?;
        paths.order();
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

fn read_summaries(input: Input, wanted: &mut Wanted) -> Result<()> {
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
fn keep(wanted: &mut Wanted, id: u32, comment: Comment) {
    if let Some(known) = wanted.get_mut(&id)
        && known.as_ref().is_none_or(|known| known.closed_at <= comment.closed_at)
    {
        *known = Some(comment);
    }
}
