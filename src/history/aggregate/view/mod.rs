//! The views: from a history or adiffs to snapshots and contributions.

mod adiffs;
mod history;
mod life;
mod members;
mod operand;
mod query;
mod succession;
mod survey;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, bail};

use self::operand::Operand;
use self::query::Query;
pub use self::query::Scope;
use self::succession::Succession;
use self::survey::Survey;
use super::View;
use super::changesets::ById;
use super::item::Item;
use crate::base::format::adiff::{Reader, is_adiff};
use crate::base::format::files::{Give, read_each};
use crate::base::format::foreign::is_pbf;
use crate::base::format::osm_file::OsmFile;
use crate::base::model::{Action, Placed, Time};
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::history::era::Era;

const SNIFF_BYTES: usize = 64 << 10;

pub struct Source<'a> {
    inputs: Vec<Operand>,
    scope: Scope<'a>,
    is_history: bool,
    /// Of a history, once it is made.
    survey: Option<Survey>,
    succession: Option<Succession>,
}

/// What a worker has made of some items.
pub trait Batch: Default + Send {
    /// About how many it holds on the heap.
    fn bytes(&self) -> usize;
}

impl Batch for Vec<u8> {
    fn bytes(&self) -> usize {
        self.capacity()
    }
}

/// What a pass over adiffs gives.
enum Found<B> {
    Batch(B),
    Era(Era),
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
                "{}: a history must be the only input; ask adiffs apart, and join histories with `osmium merge`",
                first.name()
            );
        }
        Ok(Source {
            inputs: Operand::all(paths, first),
            scope,
            is_history,
            survey: None,
            succession: None,
        })
    }

    pub fn is_history(&self) -> bool {
        self.is_history
    }

    /// Each item is to tell when its object changed before and after. For adiffs it takes a pass of its own.
    pub fn link_changes(&mut self) -> Result<()> {
        if !self.is_history {
            self.succession = Some(Succession::of(&self.inputs)?);
        }
        Ok(())
    }

    fn take_survey(&mut self) -> Result<Survey> {
        let open = || OsmFile::new(self.inputs[0].open(true)?);
        self.survey.take().map_or_else(|| Survey::of(open, self.scope), Ok)
    }

    /// The earliest and latest time in the data. For adiffs it takes a pass of its own.
    pub fn time_range(&mut self) -> Result<(Time, Time)> {
        if self.is_history {
            let survey = self.take_survey()?;
            return Ok(self.survey.insert(survey).era.range());
        }
        let read = |input: &Operand, give: &mut Give<Era>| {
            let mut reader = Reader::new(input.open(true)?);
            let mut era = Era::default();
            while let Some(action) = reader.next_action()? {
                let own =
                    action.new.element.author.timestamp.known().filter(|_| !action.is_parent());
                era.see_time(own.or(reader.meta().osm_base).unwrap_or_default());
            }
            give(era, 0)
        };
        let mut era = Era::default();
        read_each(&self.inputs, read, |more| {
            era.see_times_of(&more);
            Ok(())
        })?;
        Ok(era.range())
    }

    /// The changesets of the items that the question may have, by a pass of its own.
    pub fn changesets(&mut self, view: View, times: &[Time]) -> Result<ById> {
        let query = Query { scope: self.scope, view, times };
        let mut met = ById::default();
        let mut add = |id| _ = met.entry(id).or_default();
        if self.is_history {
            let survey = self.take_survey()?;
            let gather = |ids: &mut Vec<u32>, item: &Item| {
                ids.push(item.author.changeset);
                Ok(())
            };
            let file = OsmFile::new(self.inputs[0].open(true)?)?;
            history::read(file, self.survey.insert(survey), &query, gather, |ids| {
                ids.into_iter().for_each(&mut add);
                Ok(())
            })?;
        } else {
            let read = |input: &Operand, give: &mut Give<u32>| {
                let reader = Reader::new(input.open(true)?);
                let mut sink = |item: &Item| give(item.author.changeset, 0);
                adiffs::read(reader, None, &query, &mut |_, _| {}, &mut sink)
            };
            read_each(&self.inputs, read, |changeset| {
                add(changeset);
                Ok(())
            })?;
        }
        Ok(met)
    }

    /// Workers `gather` the items into batches, which `sink` gets in order.
    pub fn read<B: Batch>(
        mut self,
        view: View,
        times: &[Time],
        gather: impl Fn(&mut B, &Item) -> Result<()> + Sync,
        mut sink: impl FnMut(B) -> Result<()> + Send,
    ) -> Result<()> {
        let query = Query { scope: self.scope, view, times };
        let any_item = AtomicBool::new(false);
        let gather = |batch: &mut B, item: &Item| {
            any_item.store(true, Relaxed);
            gather(batch, item)
        };
        let mut era = Era::default();
        let meets_area = AtomicBool::new(false);
        let mut end = None;
        if self.is_history {
            let survey = self.take_survey()?;
            let file = OsmFile::new(self.inputs[0].open(false)?)?;
            survey.era.check_past(&Input::name_of(self.inputs[0].as_ref()), times[0])?;
            end = file.header().timestamp;
            history::read(file, &survey, &query, gather, sink)?;
            era = survey.era;
            meets_area.store(survey.meets_area, Relaxed);
        } else {
            let read = |input: &Operand, give: &mut Give<Found<B>>| {
                let mut era = Era::default();
                let mut see = |action: &Action, time| {
                    era.see_time(time);
                    let Some(area) = query.scope.area.filter(|_| !meets_area.load(Relaxed)) else {
                        return;
                    };
                    let mut points =
                        action.old.iter().chain([&action.new]).flat_map(Placed::locations);
                    meets_area
                        .fetch_or(points.any(|at| area.contains(at.degrees().into())), Relaxed);
                };
                let mut sink = |item: &Item| {
                    let mut batch = B::default();
                    gather(&mut batch, item)?;
                    let bytes = batch.bytes();
                    give(Found::Batch(batch), bytes)
                };
                let times = self.succession.as_ref().map(|all| all.of_input(input));
                adiffs::read(Reader::new(input.open(false)?), times, &query, &mut see, &mut sink)?;
                give(Found::Era(era), 0)
            };
            read_each(&self.inputs, read, |found| match found {
                Found::Batch(batch) => sink(batch),
                Found::Era(more) => {
                    era.see_times_of(&more);
                    Ok(())
                }
            })?;
        }
        if query.scope.area.is_some() && !meets_area.into_inner() && !any_item.into_inner() {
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
