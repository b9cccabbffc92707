//! The settings of the review, which also stores them.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::changes::picture::Tiles;

/// What to publish.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewOptions {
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

impl Default for ReviewOptions {
    fn default() -> ReviewOptions {
        ReviewOptions {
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

impl ReviewOptions {
    pub fn is_on(&self) -> bool {
        self.summaries || self.pages
    }

    /// With a slash at its end.
    pub fn folder_address(&self) -> Option<String> {
        let address = self.address.as_ref()?;
        Some(format!("{}/", address.trim_end_matches("index.html").trim_end_matches('/')))
    }

    pub fn parse(json: &str) -> Option<ReviewOptions> {
        serde_json::from_str(json).ok()
    }

    /// For a withdrawal, which may be started from another folder.
    pub fn to_json(&self) -> Result<String> {
        let watches = self.watches.as_ref().map(std::path::absolute).transpose()?;
        let database = self.database.as_ref().map(std::path::absolute).transpose()?;
        Ok(serde_json::to_string(&ReviewOptions {
            watches,
            database,
            follows_comments: false,
            ..self.clone()
        })?)
    }
}
