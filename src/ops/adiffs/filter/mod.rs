//! Picks actions out of adiffs. A kept action's bytes are moved as they are.

mod criteria;
mod marks;

use std::cell::LazyCell;
use std::path::Path;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::criteria::Candidate;
pub use self::criteria::Criteria;
use self::marks::Marked;
use super::attribution::Attribution;
use super::copier::Copier;
use crate::format::adiff::{Document, Maker, Reader};
use crate::geometry::Region;
use crate::model::{Action, Author, Key};
use crate::ops::changes::flags::{self, FlagName};
use crate::ops::changes::{Changes, Changeset, Groups};
use crate::ops::criteria::area::Area;
use crate::sys::input::Input;
use crate::sys::output::Output;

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

/// Writes the kept actions of all `adiffs` to stdout as one adiff, with the first one's `<meta>`.
pub fn run(adiffs: &[impl AsRef<Path>], options: &Options) -> Result<()> {
    options.criteria.filter.refuse_metadata()?;
    let picker = Picker { options, region: options.area.as_ref().map(Area::region).transpose()? };
    let mut output = Output::stdout(options.gzip)?;
    if options.list {
        for path in adiffs.iter().map(AsRef::as_ref) {
            if picker.keeps_any(Reader::new(Input::open(path)?))? {
                output.write(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            }
        }
        return output.finish(&[]);
    }
    let mut marked = Marked::new(Copier::new(output));
    let has_no_test =
        options.criteria.are_none() && options.area.is_none() && options.flags.is_empty();
    for path in adiffs {
        let mut reader = Reader::new(Input::open(path.as_ref())?).keeping_bytes();
        marked.begin_input();
        if options.whole || !options.flags.is_empty() {
            picker.copy_by_group(&mut reader, &mut marked)?;
        } else {
            picker.copy(&mut reader, &mut marked)?;
        }
        if let Some(writer) = marked.copier.writer(reader.meta()).filter(|_| has_no_test) {
            reader.cancelled().iter().for_each(|changeset| writer.cancelled(*changeset));
        }
    }
    marked.copier.finish()
}

struct Picker<'a> {
    options: &'a Options,
    region: Option<Region>,
}

/// The actions of one group, which wait for its end.
#[derive(Default)]
struct Group {
    document: Document,
    actions: Vec<Waiting>,
}

struct Waiting {
    action: Action,
    author: Author,
    bytes: Vec<u8>,
}

impl Picker<'_> {
    fn passes(&self, action: &Action, author: &Author, is_flagged: bool) -> bool {
        let meets = || self.region.as_ref().is_none_or(|region| region.meets_action(action));
        Candidate::new(action, author).passes(&self.options.criteria, || is_flagged && meets())
    }

    /// Streams.
    fn copy(&self, reader: &mut Reader, marked: &mut Marked) -> Result<()> {
        let mut attribution = Attribution::default();
        // The last changeset that has turned up in a file of its name.
        let mut seen = None;
        while let Some(mut action) = marked.copier.next(reader)? {
            let author = attribution.author(&action, reader);
            let document = reader.document();
            seen = document.file.filter(|file| seen == Some(*file) || *file == author.changeset);
            if self.passes(&action, &author, true) {
                let owner = document.owner.or(seen);
                marked.write(&mut action, &author, reader.action_bytes(), document, owner)?;
            }
        }
        Ok(())
    }

    fn copy_by_group(&self, reader: &mut Reader, marked: &mut Marked) -> Result<()> {
        let mut groups = Groups::default();
        let mut group = Group::default();
        loop {
            let next = marked.copier.next(reader)?;
            if next.as_ref().is_none_or(|action| groups.is_ended_by(action, reader)) {
                self.write_group(std::mem::take(&mut group), &groups.end(), marked)?;
            }
            let Some(action) = next else { return Ok(()) };
            group.document.clone_from(reader.document());
            let author = groups.add(action.clone(), reader);
            group.actions.push(Waiting { action, author, bytes: reader.action_bytes().to_vec() });
        }
    }

    fn write_group(
        &self,
        group: Group,
        changesets: &[Changeset],
        marked: &mut Marked,
    ) -> Result<()> {
        let Group { document, actions } = group;
        let changes = LazyCell::new(|| changes_of(changesets));
        let kept = self.kept(&actions, || &changes);
        let is_owner = |id: &u32| document.maker == Maker::Builder || document.file == Some(*id);
        let owner = document.owner.or(changesets.iter().map(Changeset::id).find(is_owner));
        let drops_some = actions.iter().any(|one| !kept.contains(&one.action.key()));
        let cuts = LazyCell::new(|| FxHashMap::from_iter(changes.iter().flat_map(flags::cuts)));
        let lost = LazyCell::new(|| FxHashSet::from_iter(changes.iter().flat_map(Changes::lost)));
        for mut one in actions.into_iter().filter(|one| kept.contains(&one.action.key())) {
            // Whether a road met another in place of one that it left may depend on what is dropped.
            if drops_some && one.action.new.element.is_road() {
                one.action.history.left =
                    cuts.get(&one.action.key()).copied().into_iter().collect();
            }
            // Of two that might be its successor, the one that is kept would pass for it.
            if drops_some && one.action.side(1).is_none() {
                one.action.history.is_lost = lost.contains(&one.action.key());
            }
            marked.write(&mut one.action, &one.author, &one.bytes, &document, owner)?;
        }
        Ok(())
    }

    /// Stops at the first that is kept.
    fn keeps_any(&self, mut reader: Reader) -> Result<bool> {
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
                && self.keeps_of(&std::mem::take(&mut waiting), &groups.end())
            {
                return Ok(true);
            }
            let author = groups.add(action.clone(), &reader);
            waiting.push(Waiting { action, author, bytes: Vec::new() });
        }
        Ok(self.keeps_of(&waiting, &groups.end()))
    }

    fn keeps_of(&self, actions: &[Waiting], changesets: &[Changeset]) -> bool {
        let changes = LazyCell::new(|| changes_of(changesets));
        !self.kept(actions, || &changes).is_empty()
    }

    /// Of one group, whose changesets have these `changes`.
    fn kept<'a>(
        &self,
        actions: &[Waiting],
        changes: impl FnOnce() -> &'a Vec<Changes<'a>>,
    ) -> FxHashSet<Key> {
        let Options { flags: names, criteria, whole, .. } = self.options;
        let passing = |is_flagged: &dyn Fn(Key) -> bool| {
            let passes = |one: &&Waiting| {
                self.passes(&one.action, &one.author, is_flagged(one.action.key()))
            };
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
        for changes in all.iter().filter(|_| *whole || !criteria.invert) {
            let keys = changes.edits.actions.iter().map(Action::key);
            let wanted = keys.filter(|key| kept.contains(key)).collect();
            kept.extend(changes.whole(wanted));
        }
        kept
    }
}

fn changes_of(changesets: &[Changeset]) -> Vec<Changes<'_>> {
    changesets.iter().map(|changeset| Changes::of(&changeset.actions)).collect()
}
