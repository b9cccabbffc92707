//! A list's rows, rendered once for all the lists that show them.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;
use askama::Template;
use rustc_hash::FxHashMap;

use crate::base::format::odd;
use crate::base::sys::order::Order;
use crate::review::memory::list::List;
use crate::review::memory::listed::{Row, Sheet, Shown};
use crate::review::memory::{FeedIds, Memory};
use crate::review::priority::LOOK_FIRST;
use crate::review::site::assets;
use crate::review::site::settings::SiteSettings;

const MAX_CACHED: usize = 4000;

/// A row, and its three forms.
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
    map: &'a str,
    row: &'a Row,
}

impl Item {
    fn new(row: Row, settings: &SiteSettings, ids: &FeedIds) -> Result<Item> {
        let changeset = row.shown.id;
        let address = settings.options.folder_address();
        let map = settings.map();
        let html = |root| RowHtml { root, row: &row.shown }.render();
        let atom = |root| {
            let id =
                ids.address.as_ref().map_or(format!("{map}/changeset/{changeset}"), |address| {
                    format!("{address}{changeset}.html")
                });
            let text = RowAtom { root: address.as_deref().unwrap_or(root), id, map, row: &row }
                .render()?;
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

/// By changeset, and by the list if that is a watch's, whose rows say what passed.
#[derive(Default)]
pub struct Items(FxHashMap<(u32, Option<List>), Rc<Item>>);

impl Items {
    /// The newest first.
    pub fn of(
        &mut self,
        settings: &SiteSettings,
        ids: &FeedIds,
        memory: &Memory,
        list: &List,
        sheet: &Sheet,
    ) -> Result<Vec<Rc<Item>>> {
        if self.0.len() > MAX_CACHED {
            self.0.clear();
        }
        let mut items = Vec::new();
        let watch = matches!(list, List::Watch(_)).then(|| list.clone());
        for changeset in memory.listed_in(list, sheet)? {
            let key = (changeset, watch.clone());
            if let Some(item) = self.0.get(&key) {
                items.push(item.clone());
            } else if let Some(mut row) = memory.row(changeset)? {
                row.shown.matched = row.matches.remove(list).unwrap_or_default();
                items.push(
                    self.0.entry(key).or_insert(Rc::new(Item::new(row, settings, ids)?)).clone(),
                );
            }
        }
        items.order_by_key(|item| Reverse((item.row.shown.end, item.row.shown.id)));
        Ok(items)
    }
}
