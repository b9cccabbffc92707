//! Reads the lists in which a source of ours names what it has withdrawn.

use anyhow::{Context, Result};

use super::source::Source;
use crate::feed::Reply;
use crate::review::memory::owed::{Debt, Owed};
use crate::review::memory::{self, Memory};
use crate::run::bucket::Entry;
use crate::run::stage::{Stage, Withdrawn};

/// Records what is new in the source's lists. One that fails stays owed.
pub fn learn(stage: &Stage, source: &Source) -> Result<()> {
    if learn_list(stage, source, Owed::Withdrawn, &Entry::Withdrawn)? {
        learn_list(stage, source, Owed::WithdrawnNodes, &Entry::WithdrawnNodes)?;
    }
    Ok(())
}

/// Records what is new in one list. Returns whether the source has it: another's has none, and an
/// object store denies that.
fn learn_list(stage: &Stage, source: &Source, owed: Owed, entry: &Entry) -> Result<bool> {
    let mut debt: Debt = memory::change(stage, |memory| memory.debt(owed))?.unwrap_or_default();
    let (text, validator) = match source.text(entry, debt.validator.as_ref()) {
        Reply::File(text, validator) => (text, validator),
        Reply::Unchanged => return Ok(true),
        Reply::Denied(error) if debt.validator.is_some() => return Err(error),
        Reply::NotFound | Reply::Denied(_) => return Ok(false),
        Reply::Useless(error, _) | Reply::Failed(error) => return Err(error),
    };
    let listed = parse(&text, &format!("{}/{}", source.address(), entry.path()))?;
    if stage.withdrawn()?.add(&listed) {
        memory::change(stage, owe_withdrawal)?;
        stage.record_withdrawal(&listed)?;
    }
    debt.validator = validator;
    memory::change(stage, |memory| memory.set_debt(owed, &debt)).map(|()| true)
}

/// A withdrawal cannot be taken back, so a list with any doubtful line is refused whole.
fn parse(text: &str, place: &str) -> Result<Withdrawn> {
    let mut listed = Withdrawn::default();
    let lines = (1..).zip(text.split_inclusive('\n'));
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        // Half an id is another changeset's.
        line.strip_suffix('\n').and_then(|line| listed.add_line(line)).with_context(|| {
            format!("{place}:{number}: {line:.40?} is cut short or no withdrawal; check ADIFFS=, or try again later")
        })?;
    }
    Ok(listed)
}

/// A folder that has published nothing has no remote to clean.
fn owe_withdrawal(memory: &mut Memory) -> Result<()> {
    let has_begun = !memory.following()?.last_given.is_empty() || !memory.changesets()?.is_empty();
    if has_begun { memory.owe(Owed::Withdrawal) } else { Ok(()) }
}
