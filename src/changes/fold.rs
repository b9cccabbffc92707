//! Puts changes in the order in which a reviewer wants them, and folds those that are alike.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::tables::{Row, Table};
use super::tags::{is_bookkeeping, name};
use super::{Change, Changes, Did};
use crate::base::model::{Key, Kind};
use crate::base::sys::order::Order;

/// Changes that are alike are folded from this many on.
const LEAST_REPEATS: usize = 3;
/// A shorter move is a nudge, and is folded only with others. A longer one than `FAR_METRES` stands alone.
const NUDGE_METRES: f64 = 5.0;
const FAR_METRES: f64 = 30.0;

/// One change, or several to which the same was done.
pub struct Fold<'a> {
    pub changes: Vec<&'a Change<'a>>,
    /// The tag changes that all of several have.
    pub shared: Vec<Row>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    did: &'a BTreeSet<Did>,
    kind: Kind,
    rows: Vec<Row>,
    is_nudge: bool,
    /// Of a change that must be seen by itself.
    alone: Option<Key>,
}

pub fn fold<'a>(changes: &'a Changes<'a>, is_flagged: impl Fn(Key) -> bool) -> Vec<Fold<'a>> {
    let mut alike = BTreeMap::<Likeness, Vec<(&Change, Vec<Row>)>>::new();
    for change in &changes.all {
        let thing = &change.things[0];
        let metres = change.moved_metres();
        let rows = Vec::from_iter(thing.tables().into_iter().flat_map(|Table { rows, .. }| rows));
        let is_notable = change.things.len() > 1
            || change.has(Did::Reversed)
            || change.has(Did::Members)
            || !thing.detached.is_empty()
            || metres > FAR_METRES;
        // An import's buildings differ only in their values.
        let is_anonymous = change.has(Did::Created) && name(thing.action).is_none();
        let outline = |row: &Row| match is_anonymous && !super::tags::is_main_key(&row.key) {
            true => Row { key: row.key.clone(), values: [None, None] },
            false => row.clone(),
        };
        let likeness = Likeness {
            did: &change.did,
            kind: change.key().kind,
            rows: rows.iter().map(outline).collect(),
            is_nudge: metres < NUDGE_METRES,
            alone: is_notable.then(|| change.key()),
        };
        alike.entry(likeness).or_default().push((change, rows));
    }
    let mut folds = Vec::new();
    for (likeness, all) in alike {
        for members in all.chunks(if all.len() < LEAST_REPEATS { 1 } else { all.len() }) {
            let (first, rows) = &members[0];
            let is_shared = |(index, row): &(usize, &Row)| {
                members.len() > 1 && members.iter().all(|(_, rows)| rows[*index] == **row)
            };
            let shared =
                rows.iter().enumerate().filter(is_shared).map(|(_, row)| row.clone()).collect();
            let has_flag = members
                .iter()
                .any(|(change, _)| change.objects().any(|object| is_flagged(object.key())));
            // Changes to what stays on the map hide best, and deletions can be many.
            let rank = (
                Reverse(has_flag || likeness.alone.is_some()),
                rows.iter().all(|row| is_bookkeeping(&row.key)) && likeness.alone.is_none(),
                [Did::Deleted, Did::Created]
                    .iter()
                    .position(|did| first.things.len() == 1 && first.has(*did)),
                first.key(),
            );
            folds.push((
                rank,
                Fold { changes: members.iter().map(|(change, _)| *change).collect(), shared },
            ));
        }
    }
    folds.order_by_key(|(rank, _)| *rank);
    folds.into_iter().map(|(_, fold)| fold).collect()
}
