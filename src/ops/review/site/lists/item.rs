//! A list's rows, rendered once for all the lists that show them.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;
use askama::Template;
use rustc_hash::FxHashMap;

use super::List;
use super::row::{Row, Shown};
use super::sheets::Sheet;
use crate::format::odd;
use crate::ops::review::priority::LOOK_FIRST;
use crate::ops::review::site::assets::{self, OSM};
use crate::ops::review::site::options::Settings;
use crate::store::memory::{Memory, Table};

const MAX_CACHED: usize = 4000;

/// A row, and its three forms. Many watches may show the same changeset.
pub struct Item {
    pub row: Row,
    /// For the folder `review`, and for those in it.
    pub html: [String; 2],
    pub atom: [String; 2],
    pub json: String,
}

#[derive(Template)]
#[template(path = "row.html")]
struct RowHtml<'a> {
    root: &'a str,
    row: &'a Shown,
}

#[derive(Template)]
#[template(path = "entry.atom")]
struct RowAtom<'a> {
    root: &'a str,
    id: String,
    row: &'a Row,
}

impl Item {
    fn new(row: Row, address: Option<String>) -> Result<Item> {
        let changeset = row.shown.id;
        let html = |root| RowHtml { root, row: &row.shown }.render();
        let atom = |root| {
            let id = address.as_ref().map_or(format!("{OSM}/changeset/{changeset}"), |address| {
                format!("{address}{changeset}.html")
            });
            let text =
                RowAtom { root: address.as_deref().unwrap_or(root), id, row: &row }.render()?;
            // XML cannot hold these, even escaped.
            anyhow::Ok(text.replace(odd::is_forbidden, "\u{fffd}"))
        };
        Ok(Item {
            html: [html("")?, html("../")?],
            atom: [atom("")?, atom("../")?],
            json: serde_json::to_string(&row.shown)?,
            row,
        })
    }
}

#[derive(Default)]
pub struct Items(FxHashMap<u32, Rc<Item>>);

impl Items {
    /// The newest first.
    pub fn of(
        &mut self,
        settings: &Settings,
        memory: &Memory,
        list: &List,
        sheet: &Sheet,
    ) -> Result<Vec<Rc<Item>>> {
        if self.0.len() > MAX_CACHED {
            self.0.clear();
        }
        let mut items = Vec::new();
        for changeset in list.members(memory, sheet)? {
            if let Some(item) = self.0.get(&changeset) {
                items.push(item.clone());
            } else if let Some(row) = memory.get(&Table::Rows.of(changeset))? {
                items.push(
                    self.0
                        .entry(changeset)
                        .or_insert(Rc::new(Item::new(row, settings.address())?))
                        .clone(),
                );
            }
        }
        items.sort_by_key(|item| Reverse((item.row.shown.end, item.row.shown.id)));
        Ok(items)
    }
}
