//! The views: from a history or adiffs to snapshots and contributions.

mod adiffs;
mod history;
mod members;
mod query;

use std::path::PathBuf;

use anyhow::{Result, bail};
use tempfile::NamedTempFile;

pub use self::query::Query;
use super::item::Sink;
use crate::format::adiff::{Reader, is_adiff};
use crate::format::osm_file::OsmFile;
use crate::format::pbf::is_pbf;
use crate::model::{Element, Time};
use crate::sys::AtPath;
use crate::sys::input::Input;
use crate::sys::output::Output;

const SNIFF_BYTES: usize = 64 << 10;

pub struct Source {
    paths: Vec<PathBuf>,
    /// The first input, which was opened to see what it is.
    first: Option<Input>,
    is_history: bool,
    /// Copies of pipes that have to be read twice.
    copies: Vec<NamedTempFile>,
}

impl Source {
    pub fn open(paths: &[PathBuf]) -> Result<Source> {
        let Some(path) = paths.first() else {
            bail!("there is no input; give a history file or adiffs")
        };
        let mut first = Input::open(path)?;
        let start = first.start(SNIFF_BYTES)?;
        let is_history = is_pbf(start) || !is_adiff(start);
        if is_history && paths.len() > 1 {
            bail!(
                "{}: a history must be the only input; join several with `osmium merge`",
                first.name()
            );
        }
        Ok(Source { paths: paths.to_vec(), first: Some(first), is_history, copies: Vec::new() })
    }

    pub fn is_history(&self) -> bool {
        self.is_history
    }

    fn input(&mut self, index: usize) -> Result<Input> {
        self.first.take().map_or_else(|| Input::open(&self.paths[index]), Ok)
    }

    /// The earliest and latest time in the data, from a pass of its own.
    pub fn time_range(&mut self) -> Result<(Time, Time)> {
        let mut range = None::<(Time, Time)>;
        let mut see = |time: Option<Time>| {
            if let Some(time) = time.and_then(Time::known) {
                range = Some(
                    range.map_or((time, time), |(first, last)| (first.min(time), last.max(time))),
                );
            }
        };
        for index in 0..self.paths.len() {
            let mut input = self.input(index)?;
            if input.stored_size().is_none() {
                let copy = NamedTempFile::new().at(&std::env::temp_dir())?;
                input.copy_to(Output::create(copy.path(), false)?.named(&std::env::temp_dir()))?;
                self.paths[index] = copy.path().to_owned();
                self.copies.push(copy);
                input = self.input(index)?;
            }
            if self.is_history {
                OsmFile::new(input)?.read_history(|versions| {
                    versions
                        .iter()
                        .for_each(|version: &Element| see(Some(version.author.timestamp)));
                    Ok(())
                })?;
            } else {
                let mut reader = Reader::new(input);
                while let Some(action) = reader.next_action()? {
                    let own =
                        action.new.element.author.timestamp.known().filter(|_| !action.is_parent());
                    see(own.or(reader.meta().osm_base));
                }
            }
        }
        Ok(range.unwrap_or_default())
    }

    pub fn read(mut self, query: &Query, sink: &mut Sink) -> Result<()> {
        if self.is_history {
            return history::read(OsmFile::new(self.input(0)?)?, query, sink);
        }
        (0..self.paths.len())
            .try_for_each(|index| adiffs::read(Reader::new(self.input(index)?), query, sink))
    }
}
