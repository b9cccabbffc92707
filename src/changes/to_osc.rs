//! Turns an adiff back into a change file, forwards or backwards.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::format::adiff::for_each_action;
use crate::base::format::files::{Give, read_each};
use crate::base::format::osm_xml::{ChangeWriter, Section};
use crate::base::model::{Action, Element};
use crate::base::sys::log::note;
use crate::base::sys::order::Order;
use crate::base::sys::output::Output;

/// Writes the change file that `adiffs` stand for to stdout, or with `reverse` the one that undoes
/// it. Elements are sorted, and the steps of each are in the order in which to apply them.
pub fn run(adiffs: &[PathBuf], reverse: bool) -> Result<()> {
    let mut steps = Vec::new();
    let read = |adiff: &Path, give: &mut Give<Step>| {
        for_each_action(adiff, |action| match action.is_parent() {
            true => Ok(()),
            false => give(if reverse { backwards(action) } else { forwards(action) }, 0),
        })
    };
    read_each(
        adiffs,
        |adiff, give| read(adiff.as_ref(), give),
        |step| {
            steps.push(step);
            Ok(())
        },
    )?;
    if steps.iter().any(|step| step.element.version == 0) {
        note!(
            "warning: some edits have no version, so no database can apply them; ask Overpass for `out meta`"
        );
    }
    // Changesets overlap in time, so only the versions tell the order.
    if reverse {
        steps.reverse();
        steps.order_by_key(|step| (step.element.key(), Reverse(step.rank)));
    } else {
        steps.order_by_key(|step| (step.element.key(), step.rank));
    }
    let mut writer = ChangeWriter::new(Output::stdout(false)?, "adiff-to-osc");
    steps.iter().try_for_each(|step| writer.element(step.section, &step.element))?;
    writer.finish()
}

struct Step {
    section: Section,
    element: Element,
    /// Where the state that the step leads to stands among the element's versions.
    rank: (u32, bool),
}

fn forwards(Action { old, new, .. }: Action) -> Step {
    let mut element = new.element;
    let section = match old {
        None => Section::Create,
        Some(_) if element.visible => Section::Modify,
        Some(old) => {
            // A tombstone may lack its version, which a change file needs.
            element.version = element.version.max(old.element.version);
            Section::Delete
        }
    };
    Step { section, rank: element.rank(), element }
}

fn backwards(Action { old, new, .. }: Action) -> Step {
    let new = new.element;
    match old {
        Some(old) => {
            let section = if new.visible { Section::Modify } else { Section::Create };
            Step { section, rank: old.element.rank(), element: old.element }
        }
        None => Step {
            section: Section::Delete,
            rank: (new.version.saturating_sub(1), true),
            element: Element::tombstone(new.key(), new.version, new.author),
        },
    }
}
