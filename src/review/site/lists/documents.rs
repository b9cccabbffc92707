//! A list's files: pages, Atom feeds (RFC 4287, with the archives of RFC 5005), and the search's data.
//!
//! A feed has the newest 500 entries at most. An entry's time moves when its changeset grows, gets a
//! comment or is undone. Ids are settled when the site is first written. Without `SITE`, links are relative.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;
use askama::Template;

use super::forms::{CalendarHtml, FeedAtom, ListHtml, Window, heading};
use super::item::{Item, Items};
use super::sheets::{Changes, fitting};
use crate::base::model::Time;
use crate::base::sys::checksum;
use crate::base::sys::order::Order;
use crate::review::memory::list::List;
use crate::review::memory::listed::{Sheet, Written};
use crate::review::memory::stored::seconds;
use crate::review::memory::{FeedIds, Memory, feed_id};
use crate::review::site::assets::Frame;
use crate::review::site::paths::date;
use crate::review::site::settings::SiteSettings;
use crate::review::site::undo::Undo;

const MAX_ENTRIES: usize = 500;

pub struct Writer {
    ids: FeedIds,
    main_id: String,
    now: Time,
    items: Items,
    /// By their paths in the site. None is to be deleted.
    pub files: Vec<(String, Option<String>)>,
}

pub fn files_of(list: &List, sheet: &str) -> Vec<String> {
    let endings = if list.feed().is_some() { &["html", "js", "atom"][..] } else { &["html"] };
    endings.iter().map(|ending| format!("archive/{sheet}.{ending}")).collect()
}

impl Writer {
    pub fn new(memory: &Memory, now: Time) -> Result<Writer> {
        let state = memory.state()?;
        let ids = state.ids.unwrap_or_default();
        let main_id = state.feed_id.unwrap_or_default();
        Ok(Writer { ids, main_id, now, items: Items::default(), files: Vec::new() })
    }

    pub fn list(
        &mut self,
        settings: &SiteSettings,
        memory: &mut Memory,
        list: &List,
        changes: &Changes,
        is_new_hour: bool,
    ) -> Result<()> {
        for path in changes.gone.iter().flat_map(|sheet| files_of(list, sheet)) {
            memory.drop_written(&path)?;
            self.files.push((path, None));
        }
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
                || is_new_hour
                || memory.days_of(list).is_ok_and(|days| days.is_empty())
        }) {
            let days = Vec::from_iter(
                memory
                    .days_of(list)?
                    .into_iter()
                    .map(|day| (date(day), list.sheet_name(day, None))),
            );
            let names = serde_json::to_string(&Vec::from_iter(
                days.iter().map(|(date, _)| date.to_string()),
            ))?;
            self.files.push((path.replace(".html", ".js"), Some(format!("addDays({names});\n"))));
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
        settings: &SiteSettings,
        memory: &mut Memory,
        list: &List,
        sheet: &Sheet,
    ) -> Result<()> {
        let items = self.items.of(settings, &self.ids, memory, list, sheet)?;
        let paths = files_of(list, &sheet.name);
        let older = sheet.older.as_deref();
        let newer = sheet.newer.as_deref();
        let mut texts = Vec::new();
        if list.feed().is_some() {
            let rows = Vec::from_iter(items.iter().map(|item| &*item.json)).join(",\n");
            // It names the next of its day, since the calendar knows only each day's first.
            let next = newer.filter(|name| name.starts_with(&list.sheet_name(sheet.day, None)));
            texts.push(format!("addRows([\n{rows}\n], {});\n", serde_json::to_string(&next)?));
            memory
                .set_written(&paths[1], Written { checksum: checksum(&texts[0]), updated: None })?;
            texts.push(self.feed(settings, memory, list, [&paths[2], &paths[0]], &items, older)?);
        }
        let searched =
            list.feed().map(|_| versioned(memory, sheet)).into_iter().collect::<Result<_>>()?;
        let day = list.feed().map(|_| date(sheet.day));
        let newer = newer.map(|name| match sheet.is_near_front {
            true => list.front(),
            false => format!("archive/{name}.html"),
        });
        let page = ListHtml {
            older,
            newer,
            searched,
            day,
            ..ListHtml::new(settings, "../", list, &items)
        };
        texts.insert(0, page.render()?);
        self.files.extend(paths.into_iter().zip(texts.into_iter().map(Some)));
        Ok(())
    }

    pub fn front(
        &mut self,
        settings: &SiteSettings,
        memory: &mut Memory,
        list: &List,
        with_feed: bool,
    ) -> Result<()> {
        let hour = Time::from_unix(self.now.unix() / 3600 * 3600);
        // Whole days, so that a day is either on the front page or behind it.
        let first_day = list.day(self.now).saturating_sub(settings.options.days);
        let sheets = list.sheets_since(memory, first_day)?;
        let inside = &sheets[..sheets.partition_point(|sheet| sheet.day >= first_day)];
        if list.feed().is_none() && sheets.is_empty() {
            self.files.push((list.front(), None));
            return Ok(());
        }
        // Whole sheets, so that the archive goes on where the page and the feed end.
        let mut newest = |most: usize| {
            let shown = fitting(inside, most);
            let mut items = Vec::new();
            for sheet in &inside[..shown] {
                items.extend(self.items.of(settings, &self.ids, memory, list, sheet)?);
            }
            items.order_by_key(|item| Reverse((item.row.shown.end, item.row.shown.id)));
            anyhow::Ok((items, sheets.get(shown).map(|sheet| &*sheet.name)))
        };
        let (items, older) = newest(list.rows_per_sheet())?;
        if let Some(path) = list.feed().filter(|_| with_feed) {
            let (items, older) = newest(MAX_ENTRIES)?;
            let text = self.feed(settings, memory, list, [&path, &list.front()], &items, older)?;
            self.files.push((path, Some(text)));
        }
        let test = match list {
            List::Watch(name) => settings
                .watches
                .iter()
                .find(|watch| watch.name == *name)
                .map_or("", |watch| watch.line[name.len()..].trim()),
            List::All => settings.options.filter.trim(),
            List::Mapper(_) => "",
        };
        let undo = if let List::Mapper(uid) = list {
            Some(undo_all(settings, memory, *uid)?)
        } else {
            None
        };
        let window = Window {
            since: Time::from_unix(i64::from(first_day) * 86_400),
            updated: if *list == List::All { self.now } else { hour },
            count: undo.as_ref().map_or(0, |undo| undo.changesets.len()),
            listed: inside.iter().map(|sheet| sheet.count).sum(),
            days: inside
                .last()
                .zip(inside.first())
                .map(|(first, last)| [date(first.day), date(last.day)]),
            test,
        };
        let root = if *list == List::All { "" } else { "../" };
        let searched = inside
            .iter()
            .filter(|_| list.feed().is_some())
            .map(|sheet| versioned(memory, sheet))
            .collect::<Result<_>>()?;
        let page = ListHtml::new(settings, root, list, &items);
        let page = ListHtml { older, window: Some(window), searched, undo, ..page };
        self.files.push((list.front(), Some(page.render()?)));
        Ok(())
    }

    fn feed(
        &self,
        settings: &SiteSettings,
        memory: &mut Memory,
        list: &List,
        [path, page]: [&str; 2],
        items: &[Rc<Item>],
        older: Option<&str>,
    ) -> Result<String> {
        let address = settings.options.folder_address();
        let depth = usize::from(path.contains('/'));
        let current = list.feed().unwrap_or_default();
        let id = match (&self.ids.address, list) {
            (Some(address), _) => format!("{address}{current}"),
            (None, List::Watch(name)) => {
                let watch = settings.watches.iter().find(|watch| watch.name == *name);
                feed_id(&format!("{}\n{}", self.ids.seed, watch.map_or("", |watch| &watch.line)))
            }
            _ => self.main_id.clone(),
        };
        // Its time must move whichever entry has changed.
        let sum = checksum(String::from_iter(
            items.iter().map(|item| format!("{} {} ", item.row.shown.id, item.row.updated)),
        ));
        let newest = items.iter().map(|item| item.row.updated).max();
        let mut updated = seconds(newest.unwrap_or(Time::from_unix(self.now.unix() / 3600 * 3600)));
        if let Some(before) = memory.written(path)? {
            updated = updated.max(before.updated.unwrap_or(0) + u32::from(before.checksum != sum));
        }
        if newest.is_some() {
            memory.set_written(path, Written { checksum: sum, updated: Some(updated) })?;
        }
        let feed = FeedAtom {
            root: address.as_deref().unwrap_or(["", "../"][depth]),
            id,
            title: &heading(settings, list, items),
            updated: Time::from_unix(updated.into()),
            path,
            page,
            current: (current != path).then_some(current),
            older,
            is_osm: settings.options.map_site.is_none(),
            entries: items.iter().map(|item| &*item.atom[depth]).collect(),
        };
        Ok(feed.render()?)
    }
}

/// Also those that are undone already: to undo one that undid another would bring that back.
fn undo_all<'a>(settings: &'a SiteSettings, memory: &Memory, uid: u32) -> Result<Undo<'a>> {
    let mut changesets = memory.changesets_of(uid)?;
    let mut adiffs = Vec::new();
    changesets.reverse();
    for &changeset in &changesets {
        adiffs.extend((!memory.is_missing(changeset)?).then_some(changeset));
    }
    let what = format!("all their changesets here ({})", changesets.len());
    Ok(Undo { settings, what, changesets, adiffs })
}

/// The name of a sheet's data, with a query that changes when the data does.
fn versioned(memory: &Memory, sheet: &Sheet) -> Result<String> {
    let written = memory.written(&format!("archive/{}.js", sheet.name))?.unwrap_or_default();
    Ok(format!("{}?{:x}", sheet.name, written.checksum))
}
