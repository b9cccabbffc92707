//! Splits an adiff into one file for each changeset. Nothing is published until the input has
//! been read to its end.

mod drafts;
mod unlabelled;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::drafts::Drafts;
use self::unlabelled::Unlabelled;
use crate::format::adiff::{Item, Partial, Reader, Verbatim, Withdrawn};
use crate::format::id_list::read_ids;
use crate::store::bucket::{Bucket, Entry};
use crate::store::stage::{Stage, Withdrawals, seal};
use crate::sys::input::Input;
use crate::sys::output::print;
use crate::sys::publish::Batch;

/// How to split.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Gzip the files.
    pub gzip: bool,
    /// The folder is `stage-data`, and the files are the parts of this sequence.
    pub stage: Option<u64>,
    /// With `stage`: a list of the changesets that have no other part.
    pub whole: Option<PathBuf>,
}

/// Writes `folder/<changeset>.adiff` and prints the paths.
pub fn run(adiffs: &[impl AsRef<Path>], folder: &Path, options: &Options) -> Result<()> {
    let stage = options.stage.map(|sequence| Ok((Stage::open(folder)?, sequence)));
    let stage = Option::<Result<_>>::transpose(stage)?;
    let mut batch = match &stage {
        Some((stage, _)) => stage.batch("split")?,
        None => Batch::beside(&folder.join("split-adiff"))?,
    };
    let (mut partials, mut unfinished) = (Vec::new(), BTreeSet::new());
    let mut drafts = Drafts::new(batch.scratch(), options.gzip);
    for adiff in adiffs {
        distribute(adiff.as_ref(), batch.scratch(), &mut drafts, &mut partials, &mut unfinished)?;
    }

    let mut drafts = drafts.finish()?;
    if let Some((stage, _)) = &stage {
        hide_withdrawn(stage, &mut batch, &mut drafts)?;
        let left_out = stage.leave_out(&mut batch, drafts.iter().map(|(id, _)| *id), &partials)?;
        drafts.retain(|(id, _)| !left_out.contains(id));
        // With an area, only a merge can tell what belongs to it.
        if let (Some(list), true, None) = (&options.whole, options.gzip, stage.zone_text()?) {
            let (whole, bucket) = (read_ids(list)?, Bucket::beside(stage));
            let is_final = |id: &u32| whole.binary_search(id).is_ok() && !unfinished.contains(id);
            for (id, draft) in drafts.extract_if(.., |(id, _)| is_final(id)) {
                batch.add(draft, bucket.path(&Entry::Changeset(id)));
            }
        }
    }
    let (mut paths, mut changesets) = (Vec::new(), Vec::new());
    for (changeset, draft) in drafts {
        let path = match &stage {
            Some((stage, sequence)) => stage.part_path(changeset, *sequence),
            None => folder.join(format!("{changeset}.adiff")),
        };
        paths.extend_from_slice(path.as_os_str().as_encoded_bytes());
        paths.push(b'\n');
        changesets.push(changeset);
        batch.add(draft, path);
    }
    match &stage {
        Some((stage, sequence)) => {
            stage.add_parts(&mut batch, &changesets)?;
            let finished = changesets.iter().filter(|id| options.gzip && !unfinished.contains(id));
            finished.for_each(|&id| seal(&stage.part_path(id, *sequence)));
        }
        None => batch.commit()?,
    }
    print(paths)
}

/// Withdrawn changesets get no part, and the others' parts do not show their versions.
fn hide_withdrawn(
    stage: &Stage,
    batch: &mut Batch,
    drafts: &mut Vec<(u32, PathBuf)>,
) -> Result<()> {
    let (known, mut more) = (stage.withdrawals()?, Withdrawals::new());
    for (changeset, draft) in drafts.extract_if(.., |(id, _)| known.contains_key(id)) {
        more.insert(changeset, Withdrawn::written_by(changeset, &[draft])?);
    }
    if !more.is_empty() {
        let _lock = stage.merge_lock()?;
        stage.add_withdrawals(batch, &more)?;
        batch.commit()?;
    }
    let withdrawn = stage.withdrawn()?;
    drafts.iter().try_for_each(|(_, draft)| withdrawn.hide_in_draft(draft))
}

/// The parts of `unfinished` changesets hold what only a merge needs.
fn distribute(
    adiff: &Path,
    scratch: &Path,
    drafts: &mut Drafts,
    partials: &mut Vec<Partial>,
    unfinished: &mut BTreeSet<u32>,
) -> Result<()> {
    let mut reader = Reader::new(Input::open(adiff)?);
    let mut unlabelled = Unlabelled::new(scratch);
    while let Some((item, meta)) = reader.next(Verbatim::IfLabelled)? {
        match item {
            Item::Changeset { id, osm_base } => drafts.announce(id, osm_base.or(meta.osm_base))?,
            Item::Partial(partial) => partials.push(partial),
            Item::Text(action) => {
                let changeset = action.changeset.unwrap_or_default();
                drafts.writer(changeset, action.key, meta.osm_base)?.text(&action)?;
            }
            Item::Parsed(mut action) => match action.changeset {
                Some(id) if action.is_void() => {
                    unfinished.insert(id);
                    drafts.writer(id, action.key(), meta.osm_base)?.gone(&action.new.element)?
                }
                Some(id) => drafts.writer(id, action.key(), meta.osm_base)?.parsed(&action)?,
                None => {
                    // The files that it goes to do not name this document's author.
                    let named = reader.author().filter(|_| action.is_parent()).cloned();
                    action.by = action.by.or(named.map(Box::new));
                    unlabelled.hold(&action)?
                }
            },
        }
    }
    unlabelled.distribute(drafts, &Input::name_of(adiff), reader.meta().osm_base)
}
