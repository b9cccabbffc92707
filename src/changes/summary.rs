//! Sums up each changeset of some adiffs in one JSON object. `docs/review.md` has the fields.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::PathBuf;

use anyhow::Result;

use super::harm::{self, Loss};
use super::headline::Headline;
use super::{Changes, Changeset, flags, map_changesets};
use crate::base::format::summary::{Flag, Summary};
use crate::base::geometry::Extent;
use crate::base::model::Location;
use crate::base::sys::output::Output;

/// About what a tally holds for each change.
const CHANGE_BYTES: usize = 128;

/// Prints one line for each changeset, by id. Memory holds a few changesets for each core, the
/// summaries, and the id or name of each thing that their lines count.
pub fn run(adiffs: &[PathBuf]) -> Result<()> {
    let tally = |changeset: Changeset| {
        let changes = Changes::of(&changeset.actions);
        let tally = Tally::of(&changeset, &changes, &harm::losses(&changes));
        ((changeset.id(), tally), changes.all.len() * CHANGE_BYTES)
    };
    let mut summaries = BTreeMap::<u32, Tally>::new();
    let cancelled = map_changesets(adiffs, tally, |(changeset, tally)| {
        match summaries.entry(changeset) {
            Entry::Vacant(first) => _ = first.insert(tally),
            Entry::Occupied(earlier) => earlier.into_mut().add(tally),
        }
        Ok(())
    })?;
    for changeset in cancelled {
        summaries.entry(changeset).or_default();
    }
    let mut output = Output::stdout(false)?;
    let mut buffer = Vec::new();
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
        let bbox = self.extent.degrees();
        let what = self.headline.text(str::to_owned);
        Summary { changeset: (changeset != 0).then_some(changeset), bbox, what, ..self.summary }
    }

    /// Takes a later part of the changeset.
    fn add(&mut self, later: Tally) {
        let ours = &mut self.summary;
        let theirs = later.summary;
        ours.uid = ours.uid.or(theirs.uid);
        ours.user = ours.user.take().or(theirs.user);
        ours.start = ours.start.into_iter().chain(theirs.start).min();
        ours.end = ours.end.max(theirs.end);
        ours.created += theirs.created;
        ours.modified += theirs.modified;
        ours.deleted += theirs.deleted;
        ours.indirect += theirs.indirect;
        for (key, count) in theirs.keys {
            *ours.keys.entry(key).or_default() += count;
        }
        ours.flags.extend(theirs.flags);
        self.extent.extend(later.extent.corners());
        self.headline.add(later.headline);
    }

    pub fn of(changeset: &Changeset, changes: &Changes, losses: &[Loss]) -> Tally {
        let mut summary = Summary {
            uid: changeset.authors.iter().map(|author| author.uid).find(|uid| *uid != 0),
            user: changeset.user().map(String::from),
            start: changeset.times().min(),
            end: changeset.times().max(),
            ..Summary::default()
        };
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
        let mut extent =
            Extent::from_iter(changes.all.iter().flat_map(|change| change.place.locations()));
        if changes.all.is_empty() {
            extent.extend(changes.idle.iter().flat_map(|action| action.new.locations()));
        }
        summary.flags.extend(flags::of_losses(changes, losses).into_iter().map(|flag| Flag {
            flag: flag.name.into(),
            kind: flag.key.kind.name().into(),
            id: flag.key.id,
            detail: flag.detail,
            at: flag.at.map(Location::degrees),
        }));
        Tally { summary, extent, headline: Headline::of(changes, losses) }
    }
}
