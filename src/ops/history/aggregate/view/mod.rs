//! The views: from a history or adiffs to snapshots and contributions.

mod adiffs;
mod history;
mod life;
mod members;
mod query;
mod succession;
mod survey;

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, bail};

use self::query::Query;
pub use self::query::Scope;
use self::succession::Succession;
use self::survey::Survey;
use super::View;
use super::changesets::ById;
use super::item::Item;
use crate::format::adiff::{Reader, is_adiff};
use crate::format::osm_file::OsmFile;
use crate::format::pbf::is_pbf;
use crate::model::{Action, Placed, Time};
use crate::ops::database::era::Era;
use crate::sys::AtPath;
use crate::sys::input::Input;
use crate::sys::log::note;
use crate::sys::output::Output;

const SNIFF_BYTES: usize = 64 << 10;

pub struct Source<'a> {
    inputs: Inputs,
    scope: Scope<'a>,
    is_history: bool,
    /// Of a history, once it is made.
    survey: Option<Survey>,
    succession: Option<Succession>,
}

struct Inputs {
    paths: Vec<PathBuf>,
    /// The first one, which was opened to see what it is.
    first: Option<Input>,
    /// Of the pipes that have to be read again.
    copies: Vec<Option<File>>,
}

impl Inputs {
    fn open(&mut self, index: usize, will_read_again: bool) -> Result<Input> {
        let path = &self.paths[index];
        let mut copy = match &self.copies[index] {
            Some(copy) => copy,
            None => {
                let mut input = self.first.take().map_or_else(|| Input::open(path), Ok)?;
                if !will_read_again || input.stored_size().is_some() {
                    return Ok(input);
                }
                let (output, copy) = Output::temporary()?;
                input.copy_to(output)?;
                self.copies[index].insert(copy)
            }
        };
        let handle = copy.seek(SeekFrom::End(0)).and_then(|_| copy.try_clone());
        Input::rewound(&Input::name_of(path), handle.at(&std::env::temp_dir())?)
    }
}

impl<'a> Source<'a> {
    pub fn open(paths: &[PathBuf], scope: Scope<'a>) -> Result<Source<'a>> {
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
        let copies = paths.iter().map(|_| None).collect();
        Ok(Source {
            inputs: Inputs { paths: paths.to_vec(), first: Some(first), copies },
            scope,
            is_history,
            survey: None,
            succession: None,
        })
    }

    pub fn is_history(&self) -> bool {
        self.is_history
    }

    /// Has each item tell when its object changed before and after. For adiffs it takes a pass of its own.
    pub fn link_changes(&mut self) -> Result<()> {
        if !self.is_history {
            let readers = (0..self.inputs.paths.len())
                .map(|index| self.inputs.open(index, true).map(Reader::new));
            self.succession = Some(Succession::of(readers)?);
        }
        Ok(())
    }

    fn take_survey(&mut self) -> Result<Survey> {
        let open = || OsmFile::new(self.inputs.open(0, true)?);
        self.survey.take().map_or_else(|| Survey::of(open, self.scope), Ok)
    }

    /// The earliest and latest time in the data. For adiffs it takes a pass of its own.
    pub fn time_range(&mut self) -> Result<(Time, Time)> {
        if self.is_history {
            let survey = self.take_survey()?;
            return Ok(self.survey.insert(survey).era.range());
        }
        let mut era = Era::default();
        for index in 0..self.inputs.paths.len() {
            let mut reader = Reader::new(self.inputs.open(index, true)?);
            while let Some(action) = reader.next_action()? {
                let own =
                    action.new.element.author.timestamp.known().filter(|_| !action.is_parent());
                era.see_time(own.or(reader.meta().osm_base).unwrap_or_default());
            }
        }
        Ok(era.range())
    }

    /// The changesets of the items that the question may have, by a pass of its own.
    pub fn changesets(&mut self, view: View, times: &[Time]) -> Result<ById> {
        let (query, mut met) = (Query { scope: self.scope, view, times }, ById::default());
        let mut add = |id| _ = met.entry(id).or_default();
        if self.is_history {
            let survey = self.take_survey()?;
            let gather = |ids: &mut Vec<u32>, item: &Item| {
                ids.push(item.author.changeset);
                Ok(())
            };
            let file = OsmFile::new(self.inputs.open(0, true)?)?;
            history::read(file, self.survey.insert(survey), &query, gather, |ids| {
                ids.into_iter().for_each(&mut add);
                Ok(())
            })?;
        } else {
            for index in 0..self.inputs.paths.len() {
                let reader = Reader::new(self.inputs.open(index, true)?);
                adiffs::read(reader, None, &query, &mut |_, _| {}, &mut |item| {
                    add(item.author.changeset);
                    Ok(())
                })?;
            }
        }
        Ok(met)
    }

    /// Workers `gather` the items into batches, which `sink` gets in order.
    pub fn read<B: Default + Send>(
        mut self,
        view: View,
        times: &[Time],
        gather: impl Fn(&mut B, &Item) -> Result<()> + Sync,
        mut sink: impl FnMut(B) -> Result<()>,
    ) -> Result<()> {
        let (query, any_item) = (Query { scope: self.scope, view, times }, AtomicBool::new(false));
        let gather = |batch: &mut B, item: &Item| {
            any_item.store(true, Relaxed);
            gather(batch, item)
        };
        let (mut era, mut meets_area, mut end) = (Era::default(), false, None);
        if self.is_history {
            let survey = self.take_survey()?;
            let file = OsmFile::new(self.inputs.open(0, false)?)?;
            survey.era.check_past(&Input::name_of(&self.inputs.paths[0]), times[0])?;
            end = file.header().timestamp;
            history::read(file, &survey, &query, gather, sink)?;
            (era, meets_area) = (survey.era, survey.meets_area);
        } else {
            let mut see = |action: &Action, time| {
                era.see_time(time);
                let mut points = action.old.iter().chain([&action.new]).flat_map(Placed::locations);
                meets_area = meets_area
                    || query
                        .scope
                        .area
                        .is_none_or(|area| points.any(|at| area.contains(at.degrees().into())));
            };
            for index in 0..self.inputs.paths.len() {
                adiffs::read(
                    Reader::new(self.inputs.open(index, false)?),
                    self.succession.as_mut(),
                    &query,
                    &mut see,
                    &mut |item| {
                        let mut batch = B::default();
                        gather(&mut batch, item).and_then(|()| sink(batch))
                    },
                )?;
            }
        }
        if query.scope.area.is_some() && !meets_area && !any_item.into_inner() {
            note!("warning: the area meets no data; check that longitude comes before latitude");
        }
        warn_of_late_times(times, end.max(era.range().1.known()));
        Ok(())
    }
}

fn warn_of_late_times(times: &[Time], end: Option<Time>) {
    // An interval that is to hold the last edit ends a second after it.
    if let Some((end, late)) =
        end.and_then(|end| Some((end, times.iter().find(|&&time| time > end.plus(1))?)))
    {
        note!(
            "warning: the data ends at {end}, so the results for {late} and after lack any later edits"
        );
    }
}
