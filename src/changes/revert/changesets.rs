//! Reads the changesets that are to be undone, and puts them in order.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::base::model::Key;
use crate::base::sys::order::set_of;
use crate::changes::{Changeset, Gathering, read_changesets};

/// A file that is named after one of its changesets is all that one's.
pub fn read(adiffs: &[PathBuf]) -> Result<Vec<Changeset>> {
    let mut files = Vec::<Vec<Changeset>>::new();
    for changeset in read_changesets(adiffs)? {
        match files.last_mut().filter(|file| file[0].file == changeset.file) {
            Some(file) => file.push(changeset),
            None => files.push(vec![changeset]),
        }
    }
    let mut all = Vec::new();
    for file in files {
        match file[0].file.filter(|id| file.iter().any(|changeset| changeset.id() == *id)) {
            Some(id) => {
                let mut gathering = Gathering::default();
                file.into_iter().for_each(|changeset| gathering.add_all(changeset));
                all.push(gathering.finish(id));
            }
            None => all.extend(file),
        }
    }
    Ok(all)
}

/// Changesets overlap in time, so the versions of what they share come before their times.
pub fn newest_first(changesets: Vec<Changeset>) -> Vec<Changeset> {
    let mut editors = FxHashMap::<Key, BTreeSet<_>>::default();
    for (index, changeset) in changesets.iter().enumerate() {
        for action in changeset.actions.iter().filter(|action| action.is_edit()) {
            editors.entry(action.key()).or_default().insert((action.new.element.rank(), index));
        }
    }
    let mut earlier = vec![Vec::new(); changesets.len()];
    let mut waits = vec![0_usize; changesets.len()];
    for editors in editors.values() {
        for (&(_, first), &(_, second)) in editors.iter().zip(editors.iter().skip(1)) {
            earlier[second].push(first);
            waits[first] += 1;
        }
    }
    let ends = Vec::from_iter(changesets.iter().map(|changeset| changeset.times().max()));
    let turn = |index: usize, waits: &[usize]| (waits[index] == 0, ends[index], index);
    let mut queue = set_of((0..ends.len()).map(|index| turn(index, &waits)));
    let mut rest = Vec::from_iter(changesets.into_iter().map(Some));
    let mut sorted = Vec::new();
    while let Some((_, _, index)) = queue.pop_last() {
        sorted.extend(rest[index].take());
        for &first in &earlier[index] {
            if queue.remove(&turn(first, &waits)) {
                waits[first] -= 1;
                queue.insert(turn(first, &waits));
            }
        }
    }
    sorted
}
