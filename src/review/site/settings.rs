//! What the review is to publish, prepared for a run.

use anyhow::Result;

use crate::base::expression::Filter;
use crate::base::sys::usage::usage;
use crate::review::memory::ReviewState;
use crate::run::settings::ReviewOptions;
use crate::run::settings::watches::{self, Watch};

const OSM: &str = "https://www.openstreetmap.org";

pub(super) struct SiteSettings<'a> {
    pub options: &'a ReviewOptions,
    pub filter: Filter,
    pub watches: Vec<Watch>,
    /// The site is only being cleaned: each changeset stays on its lists, and the settings stay.
    pub is_purge: bool,
    /// The feed names no changesets, so there can be no pages.
    pub is_anonymous: bool,
}

impl<'a> SiteSettings<'a> {
    pub fn new(options: &'a ReviewOptions) -> Result<SiteSettings<'a>> {
        let filter: Filter =
            options.filter.parse().map_err(|error| usage(format_args!("bad --filter: {error}")))?;
        filter.refuse_metadata()?;
        let file = options.watches.as_deref().filter(|_| options.pages);
        Ok(SiteSettings {
            options,
            filter,
            watches: file.map(watches::read).transpose()?.unwrap_or_default(),
            is_purge: false,
            is_anonymous: false,
        })
    }

    /// Of the last review, from the memory alone: its files may have gone since.
    pub fn for_purge(options: &'a ReviewOptions, state: &ReviewState) -> SiteSettings<'a> {
        let line = |index: usize| state.watch_lines.get(index).unwrap_or(&state.watches[index]);
        let watches =
            state.watches.iter().enumerate().map(|(index, name)| Watch::listed(name, line(index)));
        SiteSettings {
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
            ReviewOptions { watches: None, database: None, ..self.options.clone() }
                .to_json()?
                .as_bytes(),
        );
        self.watches.iter().for_each(|watch| sum.update(&watch.checksum().to_be_bytes()));
        Ok(sum.sum())
    }
}
