//! Makes a kept adiff smaller, once it is needed only to write its page again. Most of a large one
//! is the unchanged members of long routes and boundaries.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use crate::base::format::adiff::{Meta, Writer};
use crate::base::model::{Action, Body, Key, Kind};
use crate::base::sys::output::Output;
use crate::base::sys::publish::Batch;
use crate::changes::{Changes, Changeset, flags, read_changeset};

const SMALL_BYTES: u64 = 16 << 10;

pub fn slim(id: u32, adiff: &Path, published: &Path, batch: &mut Batch) -> Result<()> {
    // One that is still in the bucket takes no room of its own. A link to a part does not count,
    // since the part will go and this is asked only once.
    let is_published = |inode| published.metadata().is_ok_and(|file| file.ino() == inode);
    if !adiff.metadata().is_ok_and(|file| file.len() > SMALL_BYTES && !is_published(file.ino())) {
        return Ok(());
    }
    // The next page that needs a damaged one reports it.
    let Ok(Changeset { mut actions, authors, .. }) = read_changeset(adiff, id) else {
        return Ok(());
    };
    let flagged = |actions: &[Action]| -> Vec<(Key, &str)> {
        flags::of(&Changes::of(actions)).into_iter().map(|flag| (flag.key, flag.name)).collect()
    };
    let before = flagged(&actions);
    for (action, author) in actions.iter_mut().zip(authors).filter(|(action, _)| !action.is_edit())
    {
        action.by = Some(Box::new(author));
        let is_plain = action.key().kind == Kind::Relation && action.is_parent();
        let is_plain =
            is_plain && before.binary_search_by_key(&action.key(), |flag| flag.0).is_err();
        let Some(old) = action.old.as_mut().filter(|_| is_plain) else { continue };
        let differs =
            Vec::from_iter(old.lines.iter().zip(&action.new.lines).map(|(old, new)| old != new));
        for side in [old, &mut action.new] {
            let kept =
                side.element.members().iter().cloned().zip(side.lines.drain(..)).zip(&differs);
            let (members, lines): (Vec<_>, _) =
                kept.filter(|(_, differs)| **differs).map(|(member, _)| member).unzip();
            side.element.body = Body::Relation(members.into());
            side.lines = lines;
        }
    }
    // A few members of a route can look broken where the whole does not.
    if flagged(&actions) != before {
        return Ok(());
    }
    let mut writer =
        Writer::new(Output::create(&batch.draft(adiff.to_owned()), true)?, &Meta::default());
    actions.iter().try_for_each(|action| writer.parsed(action))?;
    writer.finish()
}
