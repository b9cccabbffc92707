//! What is on the lists: each changeset's row, and the sheets into which each day's rows are cut.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::list::{Day, List};
use super::stored::{Json, Seconds};
use super::table::{Table, TableId};
use crate::base::format::summary::State;
use crate::base::model::Time;
use crate::base::sys::ledger::Direction;

/// By changeset.
const ROWS: Table<u32, Json<Row>> = Table::new(TableId::Rows);
/// The changesets on each list.
const LISTED: Table<(List, Day, u32), ()> = Table::new(TableId::Listed);
/// Those that have come, changed or gone since their sheet was written.
const STALE: Table<(List, Day, u32), ()> = Table::new(TableId::StaleListed);
/// The oldest first.
const SHEETS: Table<(List, Day), Json<Vec<Sheet>>> = Table::new(TableId::Sheets);
/// By the path of a sheet's data or of a feed: a checksum, and for a feed the time that it gives.
const FILES: Table<String, (u32, Option<Seconds>)> = Table::new(TableId::Files);

/// `sheets.js` describes the same fields.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    pub id: u32,
    pub end: Time,
    pub size: String,
    pub user: String,
    pub uid: u32,
    pub comment: String,
    /// The first names, or else the position.
    pub place: String,
    /// What was done. For a record of release 0.3.0, counts and keys.
    pub what: String,
    /// All that changed, for the search. None in a row that release 0.3.0 or an earlier one stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<Vec<String>>,
    /// The other names, one to a line.
    pub words: String,
    pub hashtags: String,
    /// On a watch's list: the objects that passed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub matched: String,
    pub flags: BTreeMap<String, usize>,
    /// Zero once it is undone.
    pub priority: f64,
    /// Only if it is to be looked at first.
    pub reasons: Vec<String>,
    /// Such as `reverted`.
    pub marks: Vec<String>,
    /// Only where the marks do not tell it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// Its adiff could not be had, so it has no state.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_missing: bool,
}

/// What the lists and feeds say of a changeset.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub shown: Shown,
    pub updated: Time,
    /// Of the first flags.
    pub details: Vec<String>,
    pub lists: Vec<List>,
    /// For each watch's list, the objects that passed.
    pub matches: BTreeMap<List, String>,
}

/// One page of a list's archive: some changesets of one day.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    /// Its files' name in the folder `archive`.
    pub name: String,
    pub day: Day,
    pub first: u32,
    pub last: u32,
    pub count: usize,
    pub older: Option<String>,
    pub newer: Option<String>,
    /// Of a mapper's: all that is newer is on their front page.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_near_front: bool,
}

/// What one of a list's files was last written with.
#[derive(Clone, Copy, Default)]
pub struct Written {
    pub checksum: u32,
    /// The time that a feed gives.
    pub updated: Option<Seconds>,
}

/// The changesets that have come, changed or gone on each day of one list.
pub type StaleRows = BTreeMap<Day, BTreeSet<u32>>;

impl Memory<'_> {
    pub fn row(&self, changeset: u32) -> Result<Option<Row>> {
        self.get(&ROWS, changeset)
    }

    /// The changesets that are on any list.
    pub fn changesets_with_rows(&self) -> Result<Vec<u32>> {
        self.keys(&ROWS)
    }

    /// Puts it on its lists and off all others, and marks their sheets if that is a change.
    pub fn set_row(&mut self, row: &Row) -> Result<()> {
        let changeset = row.shown.id;
        if self.row(changeset)?.as_ref() == Some(row) {
            return Ok(());
        }
        self.drop_row(changeset)?;
        if !row.lists.is_empty() {
            self.put(&ROWS, changeset, row)?;
        }
        for list in &row.lists {
            let key = (list.clone(), list.day(row.shown.end), changeset);
            self.mark(&LISTED, key.clone())?;
            self.mark(&STALE, key)?;
        }
        Ok(())
    }

    pub fn drop_row(&mut self, changeset: u32) -> Result<()> {
        let Some(row) = self.row(changeset)? else { return Ok(()) };
        for list in &row.lists {
            let key = (list.clone(), list.day(row.shown.end), changeset);
            self.delete(&LISTED, key.clone())?;
            self.mark(&STALE, key)?;
        }
        self.delete(&ROWS, changeset).map(drop)
    }

    /// The changesets on a list.
    pub fn listed(&self, list: &List) -> Result<Vec<u32>> {
        let keys = self.keys(&LISTED.of(list.clone()))?;
        Ok(keys.into_iter().map(|(_, changeset)| changeset).collect())
    }

    /// Those of one day, in order.
    pub fn listed_on(&self, list: &List, day: Day) -> Result<Vec<u32>> {
        self.keys(&LISTED.of(list.clone()).of(day))
    }

    /// Those of one sheet.
    pub fn listed_in(&self, list: &List, sheet: &Sheet) -> Result<Vec<u32>> {
        let mut changesets = Vec::new();
        let of_day = LISTED.of(list.clone()).of(sheet.day);
        self.scan(&of_day, sheet.first, Direction::Up, |changeset, ()| {
            changesets.push(changeset);
            changesets.len() < sheet.count
        })?;
        Ok(changesets)
    }

    /// Only if there is one. It counts the mapper's unlisted changesets too.
    pub fn mark_mappers_page_stale(&mut self, uid: u32, changeset: u32) -> Result<()> {
        if self.has(&SHEETS, (List::Mapper(uid), 0))? {
            self.mark(&STALE, (List::Mapper(uid), 0, changeset))?;
        }
        Ok(())
    }

    /// With all their sheets.
    pub fn mark_lists_stale(&mut self, is_wanted: fn(&List) -> bool) -> Result<()> {
        for key in self.keys(&LISTED)?.into_iter().filter(|(list, ..)| is_wanted(list)) {
            self.mark(&STALE, key)?;
        }
        Ok(())
    }

    /// Takes out the marks, and returns them.
    pub fn take_stale_rows(&mut self) -> Result<BTreeMap<List, StaleRows>> {
        let mut stale = BTreeMap::<List, StaleRows>::new();
        for (list, day, changeset) in self.keys(&STALE)? {
            stale.entry(list).or_default().entry(day).or_default().insert(changeset);
        }
        self.clear(&STALE)?;
        Ok(stale)
    }

    /// The oldest first.
    pub fn sheets_on(&self, list: &List, day: Day) -> Result<Vec<Sheet>> {
        Ok(self.get(&SHEETS, (list.clone(), day))?.unwrap_or_default())
    }

    pub fn set_sheets(&mut self, list: &List, day: Day, sheets: &Vec<Sheet>) -> Result<()> {
        self.put_list(&SHEETS, (list.clone(), day), sheets).map(drop)
    }

    /// Those on which the list has sheets.
    pub fn days_of(&self, list: &List) -> Result<Vec<Day>> {
        self.keys(&SHEETS.of(list.clone()))
    }

    /// The nearest of those before or after `day`.
    pub fn next_day(&self, list: &List, day: Day, direction: Direction) -> Result<Option<Day>> {
        let from = if direction == Direction::Up { day + 1 } else { day };
        self.nearest(&SHEETS.of(list.clone()), from, direction)
    }

    pub fn drop_list(&mut self, list: &List) -> Result<()> {
        self.clear(&SHEETS.of(list.clone()))?;
        self.clear(&LISTED.of(list.clone()))
    }

    /// Of the file at `path` in the site.
    pub fn written(&self, path: &str) -> Result<Option<Written>> {
        let stored = self.get(&FILES, path.to_owned())?;
        Ok(stored.map(|(checksum, updated)| Written { checksum, updated }))
    }

    pub fn set_written(&mut self, path: &str, written: Written) -> Result<()> {
        self.put(&FILES, path.to_owned(), &(written.checksum, written.updated)).map(drop)
    }

    pub fn drop_written(&mut self, path: &str) -> Result<()> {
        self.delete(&FILES, path.to_owned()).map(drop)
    }
}
