//! A list's files: pages, Atom feeds (RFC 4287, with the archives of RFC 5005), and the search's data.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;
use askama::Template;
use rustc_hash::FxHashMap;

use super::row::{Row, Shown};
use super::sheets::{Changes, Sheet};
use super::{List, date};
use crate::format::odd;
use crate::model::Time;
use crate::ops::review::feed_id;
use crate::ops::review::memory::{Memory, Table};
use crate::ops::review::priority::LOOK_FIRST;
use crate::ops::review::site::assets::{self, Frame, OSM};
use crate::ops::review::site::options::Settings;
use crate::ops::review::summary::flags;

const MAX_ENTRIES: usize = 500;
const MAX_CACHED: usize = 4000;

/// A row, and its three forms. Many watches may show the same changeset.
struct Item {
    row: Row,
    /// For the folder `review`, and for those in it.
    html: [String; 2],
    atom: [String; 2],
    json: String,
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

#[derive(Template)]
#[template(path = "list.html")]
struct ListHtml<'a> {
    frame: Frame<'a>,
    settings: &'a Settings<'a>,
    list: &'a List,
    heading: String,
    items: &'a [Rc<Item>],
    older: Option<&'a str>,
    newer: Option<&'a str>,
    /// Of a front page.
    window: Option<Window<'a>>,
    /// The sheets that its search reads.
    searched: Vec<&'a str>,
}

struct Window<'a> {
    since: Time,
    updated: Time,
    count: usize,
    days: Option<[jiff::civil::Date; 2]>,
    /// What puts a changeset on the list.
    test: &'a str,
}

#[derive(Template)]
#[template(path = "feed.atom")]
struct FeedAtom<'a> {
    root: &'a str,
    id: String,
    title: &'a str,
    updated: Time,
    path: &'a str,
    page: &'a str,
    /// The subscription, if this is an archive.
    current: Option<String>,
    older: Option<&'a str>,
    entries: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "calendar.html")]
struct CalendarHtml<'a> {
    frame: Frame<'a>,
    list: &'a List,
    heading: String,
    /// The newest month first.
    months: Vec<Vec<(jiff::civil::Date, String)>>,
}

pub struct Writer {
    zone: String,
    released_id: Option<String>,
    now: Time,
    cache: FxHashMap<u32, Rc<Item>>,
    /// By their paths in the site. None is to be deleted.
    pub files: Vec<(String, Option<String>)>,
}

pub fn files_of(list: &List, sheet: &str) -> Vec<String> {
    let endings = if list.feed().is_some() { &["html", "js", "atom"][..] } else { &["html"] };
    endings.iter().map(|ending| format!("archive/{sheet}.{ending}")).collect()
}

impl Writer {
    pub fn new(zone: String, released_id: Option<String>, now: Time) -> Writer {
        Writer { zone, released_id, now, cache: FxHashMap::default(), files: Vec::new() }
    }

    pub fn list(
        &mut self,
        settings: &Settings,
        memory: &Memory,
        list: &List,
        changes: &Changes,
        is_new_hour: bool,
    ) -> Result<()> {
        self.files.extend(
            changes.gone.iter().flat_map(|sheet| files_of(list, sheet)).map(|path| (path, None)),
        );
        for sheet in &changes.stale {
            // A mapper's newest sheet is on their page.
            if list.feed().is_some() || sheet.newer.is_some() {
                self.sheet(settings, memory, list, sheet)?;
            } else if !changes.gone.is_empty() {
                self.files.extend(files_of(list, &sheet.name).into_iter().map(|path| (path, None)));
            }
        }
        if let Some(path) = list.calendar().filter(|_| {
            changes.has_other_days
                || is_new_hour && *list == List::All
                || memory.ids(&list.key(Table::Sheets)).is_ok_and(|days| days.is_empty())
        }) {
            let days = Vec::from_iter(
                memory
                    .ids(&list.key(Table::Sheets))?
                    .into_iter()
                    .map(|day| (date(day), list.sheet_name(day, None))),
            );
            let months = days
                .chunk_by(|a, b| a.0.first_of_month() == b.0.first_of_month())
                .rev()
                .map(<[_]>::to_vec)
                .collect();
            let page = CalendarHtml {
                frame: Frame::new(settings, "../"),
                list,
                heading: heading(settings, list, &[]),
                months,
            };
            self.files.push((path, Some(page.render()?)));
        }
        self.front(settings, memory, list, true)
    }

    fn sheet(
        &mut self,
        settings: &Settings,
        memory: &Memory,
        list: &List,
        sheet: &Sheet,
    ) -> Result<()> {
        let (items, paths) =
            (self.items(settings, memory, list, sheet)?, files_of(list, &sheet.name));
        let (older, newer) =
            (sheet.older.as_deref(), sheet.newer.as_deref().filter(|_| list.feed().is_some()));
        let (frame, heading) = (Frame::new(settings, "../"), heading(settings, list, &items));
        let searched = Vec::from_iter(list.feed().map(|_| &*sheet.name));
        let page = ListHtml {
            frame,
            settings,
            list,
            heading,
            items: &items,
            older,
            newer,
            window: None,
            searched,
        };
        let mut texts = vec![page.render()?];
        if list.feed().is_some() {
            texts.push(format!(
                "addRows([\n{}\n]);\n",
                Vec::from_iter(items.iter().map(|item| &*item.json)).join(",\n")
            ));
            texts.push(self.feed(settings, list, [&paths[2], &paths[0]], &items, older)?);
        }
        self.files.extend(paths.into_iter().zip(texts.into_iter().map(Some)));
        Ok(())
    }

    pub fn front(
        &mut self,
        settings: &Settings,
        memory: &Memory,
        list: &List,
        with_feed: bool,
    ) -> Result<()> {
        let hour = Time::from_unix(self.now.unix() / 3600 * 3600);
        let since = list
            .feed()
            .map_or(Time::UNKNOWN, |_| hour.plus(-i64::from(settings.options.days) * 86_400));
        let sheets = list.sheets_since(memory, list.day(since))?;
        let inside = &sheets[..sheets.partition_point(|sheet| sheet.day >= list.day(since))];
        if list.feed().is_none() && sheets.is_empty() {
            self.files.push((list.front(), None));
            return Ok(());
        }
        // Whole sheets, so that the archive goes on where the page and the feed end.
        let (mut items, mut ends) = (Vec::new(), Vec::new());
        let most =
            if with_feed && list.feed().is_some() { MAX_ENTRIES } else { list.rows_per_sheet() };
        for (index, sheet) in inside.iter().enumerate() {
            if items.len() + sheet.count > most {
                break;
            }
            let all = self.items(settings, memory, list, sheet)?;
            let (count, is_whole) =
                (items.len() + sheet.count, all.iter().all(|item| item.row.shown.end >= since));
            items.extend(all.into_iter().filter(|item| item.row.shown.end >= since));
            ends.push((count, items.len(), index + usize::from(is_whole)));
        }
        let cut = |most: usize| {
            let (_, count, next) =
                ends.iter().copied().take_while(|end| end.0 <= most).last().unwrap_or_default();
            let mut items = items[..count].to_vec();
            items.sort_by_key(|item| Reverse((item.row.shown.end, item.row.shown.id)));
            (items, sheets.get(next).map(|sheet| &*sheet.name))
        };
        if let Some(path) = list.feed().filter(|_| with_feed) {
            let (items, older) = cut(MAX_ENTRIES);
            let text = self.feed(settings, list, [&path, &list.front()], &items, older)?;
            self.files.push((path, Some(text)));
        }
        let (items, older) = cut(list.rows_per_sheet());
        let test = match list {
            List::Watch(name) => settings
                .watches
                .iter()
                .find(|watch| watch.name == *name)
                .map_or("", |watch| watch.line[name.len()..].trim()),
            List::All => settings.options.filter.trim(),
            List::Mapper(_) => "",
        };
        let window = Window {
            since,
            updated: if *list == List::All { self.now } else { hour },
            count: inside.iter().map(|sheet| sheet.count).sum(),
            days: inside
                .last()
                .zip(inside.first())
                .map(|(first, last)| [date(first.day), date(last.day)]),
            test,
        };
        let frame = Frame::new(settings, if *list == List::All { "" } else { "../" });
        let searched =
            inside.iter().filter(|_| list.feed().is_some()).map(|sheet| &*sheet.name).collect();
        let heading = heading(settings, list, &items);
        let page = ListHtml {
            frame,
            settings,
            list,
            heading,
            items: &items,
            older,
            newer: None,
            window: Some(window),
            searched,
        };
        self.files.push((list.front(), Some(page.render()?)));
        Ok(())
    }

    fn feed(
        &self,
        settings: &Settings,
        list: &List,
        [path, page]: [&str; 2],
        items: &[Rc<Item>],
        older: Option<&str>,
    ) -> Result<String> {
        let (address, depth, current) =
            (settings.address(), usize::from(path.contains('/')), list.feed().unwrap_or_default());
        let id = match (&address, list) {
            (Some(address), _) => format!("{address}{current}"),
            (None, List::Watch(name)) => {
                let line = settings
                    .watches
                    .iter()
                    .find(|watch| watch.name == *name)
                    .map_or("", |watch| &watch.line);
                feed_id(&format!("{}\n{line}", self.zone))
            }
            _ => self.released_id.clone().unwrap_or_else(|| {
                feed_id(&format!("{}{}", self.zone, settings.options.filter.trim()))
            }),
        };
        let feed = FeedAtom {
            root: address.as_deref().unwrap_or(["", "../"][depth]),
            id,
            title: &heading(settings, list, items),
            updated: items
                .iter()
                .map(|item| item.row.updated)
                .max()
                .unwrap_or(Time::from_unix(self.now.unix() / 3600 * 3600)),
            path,
            page,
            current: (current != path).then_some(current),
            older,
            entries: items.iter().map(|item| &*item.atom[depth]).collect(),
        };
        Ok(feed.render()?)
    }

    /// The newest first.
    fn items(
        &mut self,
        settings: &Settings,
        memory: &Memory,
        list: &List,
        sheet: &Sheet,
    ) -> Result<Vec<Rc<Item>>> {
        if self.cache.len() > MAX_CACHED {
            self.cache.clear();
        }
        let mut items = Vec::new();
        for changeset in list.members(memory, sheet)? {
            if let Some(item) = self.cache.get(&changeset) {
                items.push(item.clone());
            } else if let Some(row) = memory.get(&Table::Rows.of(changeset))? {
                items.push(
                    self.cache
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

fn heading(settings: &Settings, list: &List, items: &[Rc<Item>]) -> String {
    match list {
        List::All => settings.title().to_owned(),
        List::Watch(name) => format!("Watch: {name}"),
        List::Mapper(_) => items.first().map_or("", |item| &item.row.shown.user).to_owned(),
    }
}

impl ListHtml<'_> {
    /// Each day's heading and rows.
    fn days(&self) -> Vec<(String, Vec<&str>)> {
        let (date, depth) = (
            |item: &Item| item.row.shown.end.civil().date(),
            usize::from(!self.frame.root.is_empty()),
        );
        let days = self.items.chunk_by(|a, b| date(a) == date(b));
        days.map(|day| {
            (
                date(&day[0]).strftime("%A, %-d %B %Y").to_string(),
                day.iter().map(|item| &*item.html[depth]).collect(),
            )
        })
        .collect()
    }

    fn flag_names(&self) -> [&str; 5] {
        flags::NAMES
    }
}
