//! Merges adiffs that come in any order and from any changesets, as on a command line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::Merged;
use crate::format::adiff::{ActionText, Item, Reader, Verbatim};
use crate::model::{Action, Author, History, Key, Start, Time, Versions};
use crate::ops::adiffs::attribution::Attribution;
use crate::sys::input::Input;
use crate::sys::log::note;
use crate::sys::output::Output;

/// Writes `parts` to stdout as one adiff. Each element's actions are put in the order of their
/// versions, and then of their documents' times.
pub fn run(parts: &[PathBuf], gzip: bool) -> Result<()> {
    let (mut merged, mut buffer) = (Merged::new(&std::env::temp_dir()), Vec::new());
    let (mut spans, mut steps) = (BTreeMap::<Key, Span>::new(), Vec::new());
    for part in parts {
        let (mut reader, mut attribution) =
            (Reader::new(Input::open(part)?), Attribution::default());
        while let Some((item, meta)) = reader.next(Verbatim::Never)? {
            let (Item::Parsed(action), document) = (item, (meta.osm_base, meta.replication_id))
            else {
                continue;
            };
            merged = merged.not_before(action.new.element.author.timestamp.known());
            let span = Span::of(&action, document, attribution.author(&action, &reader));
            let takes = spans.get_mut(&action.key()).map(|known| known.join(&span));
            let text = ActionText::render(&action, &mut buffer)?;
            merged.add(&text, takes.unwrap_or([true; 2]), None, &action.history)?;
            steps.push((action.key(), span.ends, text.versions(), action.history.clone()));
            spans.entry(action.key()).or_insert(span);
        }
        merged = merged.with(reader.meta());
    }
    let mut gaps = spans.iter().filter(|(_, span)| span.has_gap());
    if let Some((key, _)) = gaps.next() {
        note!(
            "warning: versions are missing between two actions on {key}, and on {} more elements, so \
             the result shows edits that no input has; add the adiffs between",
            gaps.count()
        );
    }
    let output = Output::stdout(gzip)?;
    let changesets = BTreeSet::from_iter(spans.values().map(|span| span.author.changeset));
    steps.sort_by_key(|(key, ends, ..)| (*key, *ends));
    for steps in steps.chunk_by(|a, b| a.0 == b.0).filter(|steps| steps.len() > 1) {
        let history = history(steps.iter().map(|step| (step.2, &step.3)), changesets.len() == 1);
        merged
            .elements
            .entry(steps[0].0)
            .and_modify(|sides| sides.history = Some(Box::new(history)));
    }
    if spans.values().all(|span| !span.is_parent)
        || changesets.len() == 1 && spans.values().any(|span| !span.is_parent)
    {
        return merged.write(output);
    }
    // Only what a reader makes of the result can tell which parents must name their authors.
    let (draft, file) = Output::temporary()?;
    merged.write_actions(draft, false)?;
    let (mut reader, mut written) =
        (Reader::new(Input::rewound("the merged adiff", file)?), Attribution::default());
    while let Some((item, _)) = reader.next(Verbatim::Never)? {
        let Item::Parsed(mut action) = item else { continue };
        let (key, editor) = (action.key(), action.new.element.author.clone());
        let author = if action.is_parent() { &spans[&key].author } else { &editor };
        if let Some(sides) =
            merged.elements.get_mut(&key).filter(|_| written.must_name(&mut action, author, None))
        {
            sides.by = Some(Box::new(author.clone()));
        }
    }
    merged.write(output)
}

/// Of an element's actions, in order. What another input shows does not lie between, and only a
/// changeset's adiff says what it created.
fn history<'a>(
    steps: impl Iterator<Item = (Versions, &'a History)> + Clone,
    is_one_changeset: bool,
) -> History {
    let (mut all, mut so_far) = (History::default(), None);
    for (next, history) in steps.clone() {
        match so_far {
            Some(so_far) => all.extend(so_far, next, history),
            None => all = history.clone(),
        }
        so_far =
            Some(Versions { old: so_far.map_or(next.old, |so_far: Versions| so_far.old), ..next });
    }
    if !is_one_changeset {
        let is_shown = |version: u32| {
            steps.clone().any(|(step, history)| {
                (step.old.unwrap_or(0)..step.new).contains(&version.saturating_sub(1))
                    && !history.between.iter().any(|range| range.contains(&version))
            })
        };
        all.between.retain(|range| !range.clone().all(is_shown));
        if all.start == Start::Created && steps.clone().all(|step| step.1.start != Start::Created) {
            all.start = Start::Unsaid;
        }
    }
    all
}

/// A document's time and sequence.
type Moment = (Option<Time>, Option<u64>);

/// What an element's actions so far cover.
struct Span {
    /// The version before the first and after the last, each with its moment. Zero is unknown.
    ends: [(u32, Moment); 2],
    /// How many versions they account for, unless that cannot be known.
    steps: Option<u32>,
    /// Of the last.
    author: Author,
    is_parent: bool,
}

impl Span {
    fn of(action: &Action, moment: Moment, author: Author) -> Span {
        let (old, new) =
            (action.old.as_ref().map(|old| old.element.version), action.new.element.version);
        // A creation may stand for several versions, and a deletion may repeat the last or have none.
        let before = old.unwrap_or(new.saturating_sub(1));
        let after = new.max(before + u32::from(old > Some(0) && !action.new.element.visible));
        let steps = (after != 0 && old != Some(0)).then_some(after - before);
        Span {
            ends: [(before, moment), (after, moment)],
            steps,
            author,
            is_parent: action.is_parent(),
        }
    }

    /// Returns which of the other's two sides to take.
    fn join(&mut self, other: &Span) -> [bool; 2] {
        let has_versions = self.steps.and(other.steps).is_some();
        let order = |(version, moment): (u32, Moment)| (has_versions.then_some(version), moment);
        let takes = [
            order(other.ends[0]) < order(self.ends[0]),
            order(other.ends[1]) >= order(self.ends[1]),
        ];
        self.ends = [0, 1].map(|end| if takes[end] { other.ends[end] } else { self.ends[end] });
        self.steps = self.steps.zip(other.steps).map(|(ours, theirs)| ours.saturating_add(theirs));
        self.is_parent &= other.is_parent;
        if takes[1] {
            self.author = other.author.clone();
        }
        takes
    }

    fn has_gap(&self) -> bool {
        self.steps.is_some_and(|steps| steps < self.ends[1].0.saturating_sub(self.ends[0].0))
    }
}
