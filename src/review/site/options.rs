//! What the review is to publish, as given and as prepared for a run.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::watches::{self, Watch};
use crate::base::expression::Filter;
use crate::base::sys::usage::usage;
use crate::changes::picture::Tiles;
use crate::review::memory::{self, Memory, ReviewState};
use crate::run::stage::Stage;

const OSM: &str = "https://www.openstreetmap.org";

/// What to publish.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// `summaries/<id>.json`
    pub summaries: bool,
    /// The site in `review/`.
    pub pages: bool,
    /// How many days the front page and the feed reach back.
    pub days: u32,
    /// In the filter language: a changeset is on the site if one of its actions matches.
    pub filter: String,
    /// A map behind the edits.
    pub tiles: Option<Tiles>,
    /// For how many days edits are remembered.
    pub memory_days: u32,
    /// A file of named tests, each of which gets a list and a feed.
    pub watches: Option<PathBuf>,
    /// The public address of the folder `review`.
    pub address: Option<String>,
    /// The site's name.
    pub title: Option<String>,
    /// The website of a map other than OpenStreetMap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map_site: Option<String>,
    /// From which the surroundings are drawn, and members are named.
    pub database: Option<PathBuf>,
    /// Whether the comments are fetched too.
    pub follows_comments: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            summaries: false,
            pages: false,
            days: 7,
            filter: String::new(),
            tiles: None,
            memory_days: 90,
            watches: None,
            address: None,
            title: None,
            map_site: None,
            database: None,
            follows_comments: false,
        }
    }
}

impl Options {
    pub fn is_on(&self) -> bool {
        self.summaries || self.pages
    }

    /// With a slash at its end.
    pub(super) fn folder_address(&self) -> Option<String> {
        let address = self.address.as_ref()?;
        Some(format!("{}/", address.trim_end_matches("index.html").trim_end_matches('/')))
    }

    pub fn of_last_review(stage: &Stage) -> Result<Option<Options>> {
        let read = || Ok(Options::parse(&Memory::begin(&memory::open(stage)?)?.state()?.options));
        if stage.review().has_begun() { read() } else { Ok(None) }
    }

    pub(super) fn parse(json: &str) -> Option<Options> {
        serde_json::from_str(json).ok()
    }

    /// For a withdrawal, which may be started from another folder.
    pub(super) fn to_json(&self) -> Result<String> {
        let watches = self.watches.as_ref().map(std::path::absolute).transpose()?;
        let database = self.database.as_ref().map(std::path::absolute).transpose()?;
        Ok(serde_json::to_string(&Options {
            watches,
            database,
            follows_comments: false,
            ..self.clone()
        })?)
    }
}

pub(super) struct Settings<'a> {
    pub options: &'a Options,
    pub filter: Filter,
    pub watches: Vec<Watch>,
    /// The site is only being cleaned: each changeset stays on its lists, and the settings stay.
    pub is_purge: bool,
    /// The feed names no changesets, so there can be no pages.
    pub is_anonymous: bool,
}

impl<'a> Settings<'a> {
    pub fn new(options: &'a Options) -> Result<Settings<'a>> {
        let filter: Filter =
            options.filter.parse().map_err(|error| usage(format_args!("bad --filter: {error}")))?;
        filter.refuse_metadata()?;
        let file = options.watches.as_deref().filter(|_| options.pages);
        Ok(Settings {
            options,
            filter,
            watches: file.map(watches::read).transpose()?.unwrap_or_default(),
            is_purge: false,
            is_anonymous: false,
        })
    }

    /// Of the last review, from the memory alone: its files may have gone since.
    pub fn for_purge(options: &'a Options, state: &ReviewState) -> Settings<'a> {
        let line = |index: usize| state.watch_lines.get(index).unwrap_or(&state.watches[index]);
        let watches =
            state.watches.iter().enumerate().map(|(index, name)| Watch::listed(name, line(index)));
        Settings {
            options,
            filter: Filter::default(),
            watches: watches.collect(),
            is_purge: true,
            is_anonymous: false,
        }
    }

    pub fn title(&self) -> &str {
        self.options.title.as_deref().unwrap_or("Recent changesets")
    }

    /// Without a slash at its end.
    pub fn map(&self) -> &'a str {
        self.options.map_site.as_deref().map_or(OSM, |site| site.trim_end_matches('/'))
    }

    /// Whether the map is OpenStreetMap, which other services know.
    pub fn is_osm(&self) -> bool {
        self.map() == OSM
    }

    /// Of all that a changeset's files depend on.
    pub fn checksum(&self) -> Result<u32> {
        let mut sum = flate2::Crc::new();
        sum.update(crate::VERSION.as_bytes());
        sum.update(
            Options { watches: None, database: None, ..self.options.clone() }.to_json()?.as_bytes(),
        );
        self.watches.iter().for_each(|watch| sum.update(&watch.checksum().to_be_bytes()));
        Ok(sum.sum())
    }
}
