//! Picks actions out of adiffs. A kept action's bytes are moved as they are.

mod criteria;
mod excerpts;
mod marks;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::criteria::Candidate;
pub use self::criteria::Criteria;
use self::excerpts::Excerpts;
use self::marks::{Kept, Marked, Piece, Taken};
use super::copier::{Copier, next_action};
use super::flags::{self, FlagName};
use super::{Changes, Changeset, Groups};
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::adiff::{Document, Maker, Reader};
use crate::base::format::files::{Give, read_each};
use crate::base::geometry::Region;
use crate::base::model::Side::New;
use crate::base::model::{Action, Author, Key};
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::database::area::Area;

/// What to keep, and how to write it.
#[derive(Debug, Default)]
pub struct Options {
    /// The tests of each action.
    pub criteria: Criteria,
    /// Either side meets this area.
    pub area: Option<Area>,
    /// Its change has one of these flags. All of that change is then kept.
    pub flags: Vec<FlagName>,
    /// Keep all of a change if any of it is kept.
    pub whole: bool,
    /// Print the names of the files with a kept action, in place of an adiff.
    pub list: bool,
    /// Gzip the output.
    pub gzip: bool,
}

impl Options {
    /// Whether all of a change is kept if any of it passes.
    fn keeps_whole(&self) -> bool {
        self.whole || !self.flags.is_empty() && !self.criteria.invert
    }
}

/// Writes the kept actions of all `adiffs` to stdout as one adiff, with the first one's `<meta>`.
pub fn run(adiffs: &[PathBuf], options: &Options) -> Result<()> {
    options.criteria.filter.refuse_metadata()?;
    let picker = Picker { options, region: options.area.as_ref().map(Area::region).transpose()? };
    let mut output = Output::stdout(options.gzip)?;
    if options.list {
        let read = |path: &Path, give: &mut Give<_>| match picker.keeps_any(path)? {
            true => give([path.as_os_str().as_encoded_bytes(), b"\n"].concat(), 0),
            false => Ok(()),
        };
        read_each(adiffs, |path, give| read(path.as_ref(), give), |line| output.write(&line))?;
        return output.finish(&[]);
    }
    let mut marked = Marked::new(Copier::new(output));
    read_each(adiffs, |path, give| picker.read(path.as_ref(), give), |piece| marked.take(piece))?;
    marked.finish()
}

struct Picker<'a> {
    options: &'a Options,
    region: Option<Region>,
}

/// The actions of one group, which wait for its end.
#[derive(Default)]
struct Group {
    document: Document,
    actions: Vec<Taken>,
}

impl Picker<'_> {
    fn passes(&self, action: &Action, author: &Author, is_flagged: bool) -> bool {
        let meets = || self.region.as_ref().is_none_or(|region| region.meets_action(action));
        Candidate::new(action, author).passes(&self.options.criteria, || is_flagged && meets())
    }

    fn read(&self, adiff: &Path, give: &mut Give<Piece>) -> Result<()> {
        let Options { criteria, area, flags, whole, .. } = self.options;
        let mut reader = Reader::new(Input::open(adiff)?).keeping_bytes();
        if *whole || !flags.is_empty() {
            self.copy_by_group(&mut reader, give)?;
        } else {
            self.copy(&mut reader, give)?;
        }
        let has_no_test = criteria.are_none() && area.is_none() && flags.is_empty();
        let cancelled = if has_no_test { reader.cancelled() } else { &[] };
        give(Piece::End(reader.meta().clone(), cancelled.into()), 0)
    }

    /// Streams.
    fn copy(&self, reader: &mut Reader, give: &mut Give<Piece>) -> Result<()> {
        let mut attribution = Attribution::default();
        // The last changeset that has turned up in a file of its name.
        let mut seen = None;
        let mut excerpts = Excerpts::default();
        while let Some(action) = next(reader, give)? {
            if attribution.is_new_group(&action, reader) {
                excerpts.end_group(reader, give)?;
            }
            let author = attribution.author(&action, reader);
            let document = reader.document();
            seen = document.file.filter(|file| seen == Some(*file) || *file == author.changeset);
            let is_kept = self.passes(&action, &author, true);
            if action.is_edit() {
                excerpts.note(author.changeset, is_kept, reader, give)?;
            }
            if is_kept {
                let taken = Taken { action, author, bytes: reader.action_bytes().into() };
                keep(taken, document, document.owner.or(seen), give)?;
            }
        }
        excerpts.end_group(reader, give)
    }

    fn copy_by_group(&self, reader: &mut Reader, give: &mut Give<Piece>) -> Result<()> {
        let mut groups = Groups::default();
        let mut group = Group::default();
        loop {
            let next = next(reader, give)?;
            if next.as_ref().is_none_or(|action| groups.is_ended_by(action, reader)) {
                self.keep_of_group(std::mem::take(&mut group), &groups.end(reader), reader, give)?;
            }
            let Some(action) = next else { return Ok(()) };
            group.document.clone_from(reader.document());
            let author = groups.add(action.clone(), reader);
            group.actions.push(Taken { action, author, bytes: reader.action_bytes().to_vec() });
        }
    }

    fn keep_of_group(
        &self,
        group: Group,
        changesets: &[Changeset],
        reader: &Reader,
        give: &mut Give<Piece>,
    ) -> Result<()> {
        let Group { document, actions } = group;
        let changes = LazyCell::new(|| changes_of(changesets));
        let kept = self.kept(&actions, || &changes);
        let is_owner = |id: &u32| document.maker == Maker::Builder || document.file == Some(*id);
        let owner = document.owner.or(changesets.iter().map(Changeset::id).find(is_owner));
        let drops_some = actions.iter().any(|one| !kept.contains(&one.action.key()));
        let cuts = LazyCell::new(|| FxHashMap::from_iter(changes.iter().flat_map(flags::cuts)));
        let lost = LazyCell::new(|| FxHashSet::from_iter(changes.iter().flat_map(Changes::lost)));
        let mut excerpts = Excerpts::default();
        for one in actions.iter().filter(|one| one.action.is_edit()) {
            let is_kept = kept.contains(&one.action.key());
            if is_kept || !self.options.keeps_whole() {
                excerpts.note(one.author.changeset, is_kept, reader, give)?;
            }
        }
        for mut one in actions.into_iter().filter(|one| kept.contains(&one.action.key())) {
            // Whether a road met another in place of one that it left may depend on what is dropped.
            if drops_some && one.action.new.element.is_road() {
                one.action.history.left =
                    cuts.get(&one.action.key()).copied().into_iter().collect();
            }
            // Of two that might be its successor, the one that is kept would pass for it.
            if drops_some && one.action.side(New).is_none() {
                one.action.history.is_lost = lost.contains(&one.action.key());
            }
            keep(one, &document, owner, give)?;
        }
        Ok(())
    }

    /// Stops at the first that is kept.
    fn keeps_any(&self, adiff: &Path) -> Result<bool> {
        let mut reader = Reader::new(Input::open(adiff)?);
        let mut groups = Groups::default();
        let mut attribution = Attribution::default();
        let mut waiting = Vec::new();
        while let Some(action) = reader.next_action()? {
            if self.options.flags.is_empty() {
                if self.passes(&action, &attribution.author(&action, &reader), true) {
                    return Ok(true);
                }
                continue;
            }
            if groups.is_ended_by(&action, &reader)
                && self.keeps_of(&std::mem::take(&mut waiting), &groups.end(&reader))
            {
                return Ok(true);
            }
            let author = groups.add(action.clone(), &reader);
            waiting.push(Taken { action, author, bytes: Vec::new() });
        }
        Ok(self.keeps_of(&waiting, &groups.end(&reader)))
    }

    fn keeps_of(&self, actions: &[Taken], changesets: &[Changeset]) -> bool {
        let changes = LazyCell::new(|| changes_of(changesets));
        !self.kept(actions, || &changes).is_empty()
    }

    /// Of one group, whose changesets have these `changes`.
    fn kept<'a>(
        &self,
        actions: &[Taken],
        changes: impl FnOnce() -> &'a Vec<Changes<'a>>,
    ) -> FxHashSet<Key> {
        let Options { flags: names, criteria, .. } = self.options;
        let passing = |is_flagged: &dyn Fn(Key) -> bool| {
            let passes =
                |one: &&Taken| self.passes(&one.action, &one.author, is_flagged(one.action.key()));
            FxHashSet::from_iter(actions.iter().filter(passes).map(|one| one.action.key()))
        };
        // Most changesets fail the other tests, and need not be sorted into changes.
        let mut kept = passing(&|_| true);
        if kept.is_empty() && !criteria.invert {
            return kept;
        }
        let all = changes();
        if !names.is_empty() {
            let flagged = FxHashSet::from_iter(all.iter().flat_map(|it| flags::objects(it, names)));
            kept = passing(&|key| flagged.contains(&key));
        }
        for changes in all.iter().filter(|_| self.options.keeps_whole()) {
            let keys = changes.edits.actions.iter().map(Action::key);
            let wanted = keys.filter(|key| kept.contains(key)).collect();
            kept.extend(changes.whole(wanted));
        }
        kept
    }
}

fn next(reader: &mut Reader, give: &mut Give<Piece>) -> Result<Option<Action>> {
    next_action(reader, |aside| give(Piece::Aside(aside), 0))
}

fn keep(
    taken: Taken,
    document: &Document,
    owner: Option<u32>,
    give: &mut Give<Piece>,
) -> Result<()> {
    // The action takes about as much as its text.
    let bytes = size_of::<Kept>() + 2 * taken.bytes.len();
    give(Piece::Kept(Box::new(Kept { taken, document: document.clone(), owner })), bytes)
}

fn changes_of(changesets: &[Changeset]) -> Vec<Changes<'_>> {
    changesets.iter().map(|changeset| Changes::of(&changeset.actions)).collect()
}
