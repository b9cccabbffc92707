//! What the templates of a list's pages and feeds are filled with.

use std::rc::Rc;

use askama::Template;

use super::item::Item;
use crate::base::model::Time;
use crate::changes::flags;
use crate::review::memory::list::List;
use crate::review::site::assets::{self, Frame};
use crate::review::site::settings::SiteSettings;
use crate::review::site::undo::Undo;

#[derive(Template)]
#[template(path = "list.html")]
pub struct ListHtml<'a> {
    pub frame: Frame<'a>,
    pub settings: &'a SiteSettings<'a>,
    pub list: &'a List,
    pub heading: String,
    pub items: &'a [Rc<Item>],
    /// A sheet's name.
    pub older: Option<&'a str>,
    /// A page's path, since a mapper's newest sheets are on their front page.
    pub newer: Option<String>,
    /// Of a front page.
    pub window: Option<Window<'a>>,
    /// The sheets that it shows, each with `?` and its checksum, so that no cache can hide a change.
    pub searched: Vec<String>,
    /// Of a sheet of the archive.
    pub day: Option<jiff::civil::Date>,
    /// Of a mapper's front page.
    pub undo: Option<Undo<'a>>,
}

pub struct Window<'a> {
    pub since: Time,
    pub updated: Time,
    /// All of a mapper's changesets, listed or not.
    pub count: usize,
    /// The rows of its days, of which the page may hold only the newest.
    pub listed: usize,
    pub days: Option<[jiff::civil::Date; 2]>,
    /// What puts a changeset on the list.
    pub test: &'a str,
}

#[derive(Template)]
#[template(path = "feed.atom")]
pub struct FeedAtom<'a> {
    pub root: &'a str,
    pub id: String,
    pub title: &'a str,
    pub updated: Time,
    pub path: &'a str,
    pub page: &'a str,
    /// The subscription, if this is an archive.
    pub current: Option<String>,
    pub older: Option<&'a str>,
    pub is_osm: bool,
    pub entries: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "calendar.html")]
pub struct CalendarHtml<'a> {
    pub frame: Frame<'a>,
    pub list: &'a List,
    pub heading: String,
    /// The newest month first.
    pub months: Vec<Vec<(jiff::civil::Date, String)>>,
}

pub fn heading(settings: &SiteSettings, list: &List, items: &[Rc<Item>]) -> String {
    match list {
        List::All => settings.title().to_owned(),
        List::Watch(name) => format!("Watch: {name}"),
        List::Mapper(_) => items.first().map_or("", |item| &item.row.shown.user).to_owned(),
    }
}

impl<'a> ListHtml<'a> {
    /// With no links to other sheets, and no search.
    pub fn new(
        settings: &'a SiteSettings,
        root: &'static str,
        list: &'a List,
        items: &'a [Rc<Item>],
    ) -> Self {
        let frame = Frame::new(settings, root);
        let heading = heading(settings, list, items);
        ListHtml {
            frame,
            settings,
            list,
            heading,
            items,
            older: None,
            newer: None,
            window: None,
            searched: Vec::new(),
            day: None,
            undo: None,
        }
    }

    /// Each day's heading and rows.
    fn days(&self) -> Vec<(String, Vec<&str>)> {
        let date = |item: &Item| item.row.shown.end.civil().date();
        let depth = usize::from(!self.frame.root.is_empty());
        let days = self.items.chunk_by(|a, b| date(a) == date(b));
        days.map(|day| {
            (
                date(&day[0]).strftime("%A, %-d %B %Y").to_string(),
                day.iter().map(|item| &*item.html[depth]).collect(),
            )
        })
        .collect()
    }

    fn flag_names(&self) -> &[&str] {
        &flags::NAMES
    }

    /// Whether other sheets have more of its day.
    fn is_part_of_day(&self) -> bool {
        let is_same_day = |name: &str| self.day.is_some_and(|day| name.contains(&day.to_string()));
        self.older.into_iter().chain(self.newer.as_deref()).any(is_same_day)
    }
}
