//! Merges adiffs that come in any order and from any changesets, as on a command line.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::Merged;
use crate::adiffs::steps::Steps;
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::adiff::{ActionText, Item, Reader, Verbatim};
use crate::base::model::{Author, Key};
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::output::Output;

/// Writes `parts` to stdout as one adiff. Each element's actions are put in the order of their
/// versions, and then of their documents' times.
pub fn run(parts: &[PathBuf], gzip: bool) -> Result<()> {
    let mut merged = Merged::new(&std::env::temp_dir());
    let mut buffer = Vec::new();
    let mut spans = BTreeMap::<Key, Span>::new();
    for part in parts {
        let mut reader = Reader::new(Input::open(part)?);
        let mut attribution = Attribution::default();
        while let Some((item, meta)) = reader.next(Verbatim::Never)? {
            let (Item::Parsed(action), document) = (item, (meta.osm_base, meta.replication_id))
            else {
                continue;
            };
            merged = merged
                .not_before(document.0)
                .not_before(action.new.element.author.timestamp.known());
            let span = Span {
                steps: Steps::of(&action, document),
                author: attribution.author(&action, &reader),
                is_parent: action.is_parent(),
            };
            let takes = match spans.entry(action.key()) {
                Entry::Occupied(known) => known.into_mut().join(span),
                Entry::Vacant(place) => {
                    place.insert(span);
                    [true; 2]
                }
            };
            merged.add(&ActionText::render(&action, &mut buffer)?, takes, None, &action.history)?;
        }
        merged = merged.with(&reader);
    }
    let mut gaps = spans.iter().filter(|(_, span)| span.steps.has_gap());
    if let Some((key, _)) = gaps.next() {
        note!(
            "warning: versions are missing between two actions on {key}, and on {} more elements, so \
             the result shows edits that no input has; add the adiffs between",
            gaps.count()
        );
    }
    let output = Output::stdout(gzip)?;
    let changesets = BTreeSet::from_iter(spans.values().map(|span| span.author.changeset));
    for (key, span) in spans.iter_mut().filter(|(_, span)| !span.steps.is_single()) {
        let history = span.steps.history(changesets.len() == 1);
        merged.elements.entry(*key).and_modify(|sides| sides.history = Some(Box::new(history)));
    }
    if spans.values().all(|span| !span.is_parent)
        || changesets.len() == 1 && spans.values().any(|span| !span.is_parent)
    {
        return merged.write(output);
    }
    // Only what a reader makes of the result can tell which parents must name their authors.
    let (draft, file) = Output::temporary()?;
    merged.write_actions(draft, false)?;
    let mut reader = Reader::new(Input::rewound("the merged adiff", file)?);
    let mut written = Attribution::default();
    while let Some((item, _)) = reader.next(Verbatim::Never)? {
        let Item::Parsed(mut action) = item else { continue };
        let key = action.key();
        let editor = action.new.element.author.clone();
        let author = if action.is_parent() { &spans[&key].author } else { &editor };
        if let Some(sides) =
            merged.elements.get_mut(&key).filter(|_| written.must_name(&mut action, author, None))
        {
            sides.by = Some(Box::new(author.clone()));
        }
    }
    merged.write(output)
}

/// What an element's actions so far cover.
struct Span {
    steps: Steps,
    /// Of the last.
    author: Author,
    is_parent: bool,
}

impl Span {
    /// Returns which of the other's two sides to take.
    fn join(&mut self, other: Span) -> [bool; 2] {
        let takes = self.steps.join(other.steps);
        self.is_parent &= other.is_parent;
        if takes[1] {
            self.author = other.author;
        }
        takes
    }
}
