//! Sums up each changeset of some adiffs in one JSON object. `docs/review.md` has the fields.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::format::summary::{Flag, Summary};
use crate::geometry::Extent;
use crate::ops::changes::{Changes, Changeset, flags, for_each_changeset};
use crate::sys::output::Output;

/// Prints one line for each changeset, by id. Memory holds the summaries, and one changeset.
pub fn run(adiffs: &[impl AsRef<Path>]) -> Result<()> {
    let mut summaries = BTreeMap::<u32, (Summary, Extent)>::new();
    let cancelled = for_each_changeset(adiffs, |changeset| {
        let (summary, extent) = summaries.entry(changeset.id()).or_default();
        add(summary, extent, &changeset, &Changes::of(&changeset.actions));
        Ok(())
    })?;
    for changeset in cancelled {
        summaries.entry(changeset).or_default();
    }
    let (mut output, mut buffer) = (Output::stdout(false)?, Vec::new());
    for (changeset, (summary, _)) in summaries {
        let changeset = (changeset != 0).then_some(changeset);
        serde_json::to_writer(&mut buffer, &Summary { changeset, ..summary })?;
        buffer.push(b'\n');
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

/// `extent` holds the places of what the summary covers so far.
pub(crate) fn add(
    summary: &mut Summary,
    extent: &mut Extent,
    changeset: &Changeset,
    changes: &Changes,
) {
    summary.uid =
        summary.uid.or(changeset.authors.iter().map(|author| author.uid).find(|uid| *uid != 0));
    summary.user = summary.user.take().or(changeset.user().map(String::from));
    summary.start = changeset.times().chain(summary.start).min();
    summary.end = changeset.times().chain(summary.end).max();
    for action in &changeset.actions {
        *match action.sides() {
            _ if !action.is_edit() => &mut summary.indirect,
            (None, _) if action.is_creation() => &mut summary.created,
            (_, None) => &mut summary.deleted,
            _ => &mut summary.modified,
        } += 1;
        for key in action.tag_changes().into_keys().filter(|_| action.is_edit()) {
            match summary.keys.get_mut(key) {
                Some(count) => *count += 1,
                None => _ = summary.keys.insert(key.into(), 1),
            }
        }
    }
    extent.extend(changes.all.iter().flat_map(|change| change.place.locations()));
    if changes.all.is_empty() {
        extent.extend(changes.idle.iter().flat_map(|action| action.new.locations()));
    }
    summary.bbox = extent.degrees();
    summary.flags.extend(flags::of(changes).into_iter().map(|flag| Flag {
        flag: flag.name.into(),
        kind: flag.key.kind.name().into(),
        id: flag.key.id,
        detail: flag.detail,
    }));
}
