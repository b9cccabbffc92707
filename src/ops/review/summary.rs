//! Sums up each changeset of some adiffs in one JSON object. `docs/review.md` has the fields.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::format::summary::{Flag, Summary};
use crate::geometry::Extent;
use crate::model::Location;
use crate::ops::changes::harm::{self, Loss};
use crate::ops::changes::headline::Headline;
use crate::ops::changes::{Changes, Changeset, flags, for_each_changeset};
use crate::sys::output::Output;

/// Prints one line for each changeset, by id. Memory holds one changeset, the summaries, and the id
/// or name of each thing that their lines count.
pub fn run(adiffs: &[impl AsRef<Path>]) -> Result<()> {
    let mut summaries = BTreeMap::<u32, Tally>::new();
    let cancelled = for_each_changeset(adiffs, |changeset| {
        let changes = Changes::of(&changeset.actions);
        summaries.entry(changeset.id()).or_default().add(
            &changeset,
            &changes,
            &harm::losses(&changes),
        );
        Ok(())
    })?;
    for changeset in cancelled {
        summaries.entry(changeset).or_default();
    }
    let (mut output, mut buffer) = (Output::stdout(false)?, Vec::new());
    for (changeset, tally) in summaries {
        serde_json::to_writer(&mut buffer, &tally.summary(changeset))?;
        buffer.push(b'\n');
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

/// A summary in the making, since several adiffs may each have a part of one changeset.
#[derive(Default)]
pub(crate) struct Tally {
    summary: Summary,
    extent: Extent,
    pub headline: Headline,
}

impl Tally {
    /// An id of zero is none.
    pub fn summary(self, changeset: u32) -> Summary {
        let (bbox, what) = (self.extent.degrees(), self.headline.text(str::to_owned));
        Summary { changeset: (changeset != 0).then_some(changeset), bbox, what, ..self.summary }
    }

    pub fn add(&mut self, changeset: &Changeset, changes: &Changes, losses: &[Loss]) {
        let Tally { summary, extent, headline } = self;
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
        headline.add(changes, losses);
        summary.flags.extend(flags::of_losses(changes, losses).into_iter().map(|flag| Flag {
            flag: flag.name.into(),
            kind: flag.key.kind.name().into(),
            id: flag.key.id,
            detail: flag.detail,
            at: flag.at.map(Location::degrees),
        }));
    }
}
