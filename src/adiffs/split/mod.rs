//! Splits an adiff into one file for each changeset. Nothing is published until the input has
//! been read to its end.

mod drafts;
mod unlabelled;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::drafts::Drafts;
use self::unlabelled::Unlabelled;
use crate::base::format::adiff::{Document, Item, Reader, Verbatim};
use crate::base::sys::input::{Input, have_same_content};
use crate::base::sys::output::print;
use crate::base::sys::publish::Batch;

/// How to split.
pub struct Options {
    /// Gzip the files.
    pub gzip: bool,
    /// Name the files as `merge.mk` expects the parts of this sequence.
    pub stage: Option<u64>,
    /// Replace files of other content.
    pub overwrite: bool,
}

/// Where `merge.mk` expects a changeset's part of one change file.
pub fn part_name(changeset: u32, sequence: u64) -> String {
    format!("split-adiffs/{changeset}/{sequence}.adiff")
}

/// Writes `folder/<changeset>.adiff` from some adiffs, oldest first, and prints the paths.
pub fn run(adiffs: &[PathBuf], folder: &Path, options: &Options) -> Result<()> {
    let mut batch = Batch::beside(&folder.join("split-adiff"))?;
    let mut drafts = Drafts::new(batch.scratch(), options.gzip);
    let mut paths = Vec::new();
    adiffs.iter().try_for_each(|adiff| distribute(adiff.as_ref(), batch.scratch(), &mut drafts))?;
    for (changeset, draft) in drafts.finish()? {
        let name = options
            .stage
            .map_or(format!("{changeset}.adiff"), |sequence| part_name(changeset, sequence));
        let path = folder.join(name);
        ensure!(!path.is_dir(), "{}: it is a folder; move it away", path.display());
        ensure!(
            options.overwrite || !path.exists() || have_same_content(&draft, &path)?,
            "{}: it exists with other content, such as another minute of the changeset; \
             to replace it, give all the minutes to one split-adiff, with --overwrite",
            path.display()
        );
        paths.extend_from_slice(path.as_os_str().as_encoded_bytes());
        paths.push(b'\n');
        batch.add(draft, path);
    }
    batch.commit()?;
    print(paths)
}

fn distribute(adiff: &Path, scratch: &Path, drafts: &mut Drafts) -> Result<()> {
    let mut reader = Reader::new(Input::open(adiff)?);
    let mut unlabelled = Unlabelled::new(scratch);
    let mut document = Document::default();
    let name = Input::name_of(adiff);
    while let Some((item, meta)) = reader.next(Verbatim::IfLabelled)? {
        drafts.map_site.clone_from(&meta.map_site);
        match item {
            Item::Changeset { id, osm_base } => drafts.announce(id, osm_base.or(meta.osm_base))?,
            Item::Partial(partial) => drafts.note_partial(partial),
            Item::Text(action) => {
                let changeset = action.changeset.unwrap_or_default();
                drafts.writer(changeset, action.key, meta.osm_base)?.text(&action)?;
            }
            Item::Parsed(mut action) => match action.changeset {
                Some(id) if action.is_void() => {
                    drafts.gone(id, &action.new.element, meta.osm_base)?
                }
                Some(id) => drafts.writer(id, action.key(), meta.osm_base)?.parsed(&action)?,
                None => {
                    // The files that it goes to do not name this document's author.
                    let named = reader.author().filter(|_| action.is_parent()).cloned();
                    action.by = action.by.or(named.map(Box::new));
                    // A parent goes with the edits of its own document.
                    if document.number != reader.document().number {
                        let ended = std::mem::replace(&mut unlabelled, Unlabelled::new(scratch));
                        ended.distribute(drafts, &name, document.meta.osm_base)?;
                        document = reader.document().clone();
                    }
                    unlabelled.hold(&action)?
                }
            },
        }
    }
    unlabelled.distribute(drafts, &name, document.meta.osm_base)?;
    reader.excerpts().iter().try_for_each(|changeset| drafts.note_excerpt(*changeset))
}
