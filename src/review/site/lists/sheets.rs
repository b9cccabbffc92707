//! Cuts a list into sheets, so that a new changeset changes one small file and not the whole list.
//!
//! A day's changesets are halved by the bits of their ids until each half fits. So the sheets
//! depend only on which changesets there are, and never on the order in which they came.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::base::sys::ledger::Direction;
use crate::base::sys::order::{map_of, set_of};
use crate::review::memory::Memory;
use crate::review::memory::list::List;
use crate::review::memory::listed::{Sheet, StaleRows};

#[derive(Default)]
pub struct Changes {
    pub stale: Vec<Sheet>,
    /// By name.
    pub gone: Vec<String>,
    pub has_other_days: bool,
}

fn cut(ids: &[u32], max_rows: usize) -> Vec<&[u32]> {
    match ids {
        [] => Vec::new(),
        [first, .., last] if ids.len() > max_rows => {
            let bit = (first ^ last).ilog2();
            let (low, high) = ids.split_at(ids.partition_point(|id| id >> bit & 1 == 0));
            [cut(low, max_rows), cut(high, max_rows)].concat()
        }
        _ => vec![ids],
    }
}

/// How many of these, from the first on, have no more than `max_rows` together.
pub fn fitting<'a>(sheets: impl IntoIterator<Item = &'a Sheet>, max_rows: usize) -> usize {
    let mut rows = 0;
    let fits = |sheet: &&Sheet| {
        rows += sheet.count;
        rows <= max_rows
    };
    sheets.into_iter().take_while(fits).count()
}

impl List {
    /// A minute writes the pages of many mappers, so theirs are short.
    pub(super) fn rows_per_sheet(&self) -> usize {
        if matches!(self, List::Mapper(_)) { 40 } else { 200 }
    }

    /// The newest first: those from `first_day` on, and then one more if there is one.
    pub fn sheets_since(&self, memory: &Memory, first_day: u32) -> Result<Vec<Sheet>> {
        let mut sheets = Vec::new();
        let mut day = u32::MAX;
        while let Some(earlier) = memory.next_day(self, day, Direction::Down)? {
            let wanted = if earlier < first_day { 1 } else { usize::MAX };
            sheets.extend(memory.sheets_on(self, earlier)?.into_iter().rev().take(wanted));
            if earlier < first_day {
                break;
            }
            day = earlier;
        }
        Ok(sheets)
    }

    /// Cuts each day again on which `touched` changesets have come, changed or gone.
    pub fn cut_again(&self, memory: &mut Memory, touched: &StaleRows) -> Result<Changes> {
        let mut before = BTreeMap::new();
        let mut changes = Changes::default();
        for &day in touched.keys() {
            let ids = memory.listed_on(self, day)?;
            let old = memory.sheets_on(self, day)?;
            let sheet = |(index, ids): (usize, &[u32])| {
                let name = self.sheet_name(day, (index > 0).then_some(ids[0]));
                Sheet {
                    name,
                    day,
                    first: ids[0],
                    last: ids[ids.len() - 1],
                    count: ids.len(),
                    older: None,
                    newer: None,
                    is_near_front: false,
                }
            };
            let new =
                Vec::from_iter(cut(&ids, self.rows_per_sheet()).into_iter().enumerate().map(sheet));
            let names = set_of(new.iter().map(|sheet| &sheet.name));
            changes.gone.extend(
                old.iter().map(|sheet| sheet.name.clone()).filter(|name| !names.contains(name)),
            );
            changes.has_other_days |= old.is_empty() != new.is_empty();
            memory.set_sheets(self, day, &new)?;
            before.insert(day, old);
        }
        // The days on either side link to these.
        for &day in touched.keys() {
            for direction in [Direction::Down, Direction::Up] {
                if let Some(next) =
                    memory.next_day(self, day, direction)?.filter(|next| !before.contains_key(next))
                {
                    before.insert(next, memory.sheets_on(self, next)?);
                }
            }
        }
        for (day, old) in before {
            let mut sheets = memory.sheets_on(self, day)?;
            let beside = |direction| {
                anyhow::Ok(match memory.next_day(self, day, direction)? {
                    Some(next) => memory.sheets_on(self, next)?,
                    None => Vec::new(),
                })
            };
            let older = beside(Direction::Down)?.pop();
            let newer = beside(Direction::Up)?.into_iter().next();
            let names = Vec::from_iter(
                [older]
                    .into_iter()
                    .chain(sheets.iter().cloned().map(Some))
                    .chain([newer])
                    .map(|sheet| Some(sheet?.name)),
            );
            let old = map_of(old.into_iter().map(|sheet| (sheet.first, sheet)));
            let behind_front = sheets.len() - fitting(sheets.iter().rev(), self.rows_per_sheet());
            for (index, (sheet, names)) in sheets.iter_mut().zip(names.windows(3)).enumerate() {
                sheet.older = names[0].clone();
                sheet.newer = names[2].clone();
                sheet.is_near_front = matches!(self, List::Mapper(_)) && index + 1 >= behind_front;
                let is_touched = touched
                    .get(&day)
                    .is_some_and(|ids| ids.range(sheet.first..=sheet.last).next().is_some());
                if is_touched || old.get(&sheet.first) != Some(sheet) {
                    changes.stale.push(sheet.clone());
                }
            }
            memory.set_sheets(self, day, &sheets)?;
        }
        Ok(changes)
    }
}
