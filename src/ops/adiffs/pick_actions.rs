//! Picks actions out of adiffs. It streams, and a kept action's bytes are moved as they are.

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;

use crate::format::adiff::{Item, Reader, Verbatim, Writer};
use crate::geometry::{Region, Shape};
use crate::model::{Action, Author, Bounds, Kind, Placed, TagChanges};
use crate::ops::adiffs::attribution::Attribution;
use crate::ops::criteria::area::Area;
use crate::ops::criteria::expression::{Contribution, Filter, Object};
use crate::sys::choice::choice;
use crate::sys::input::Input;
use crate::sys::output::Output;
use crate::sys::pattern;

/// The type of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verb(&'static str);
choice!(Verb { "create" => Verb("create"), "modify" => Verb("modify"), "delete" => Verb("delete") });

/// An action is kept if it passes all that are given. A list is passed by any of its entries.
#[derive(Debug, Default)]
pub struct Options {
    /// Either side meets this area.
    pub area: Option<Area>,
    /// Either side matches.
    pub filter: Filter,
    /// The action is of this type.
    pub verbs: Vec<Verb>,
    /// This tag changed. A star in it stands for any text.
    pub changed_keys: Vec<String>,
    /// This mapper made the edit, or changed a parent's member.
    pub users: Vec<String>,
    /// The action is no mere parent.
    pub direct: bool,
    /// Keep the others.
    pub invert: bool,
    /// Print the names of the files with a kept action, in place of an adiff.
    pub list: bool,
    /// Gzip the output.
    pub gzip: bool,
}

/// Writes the kept actions of all `adiffs` to stdout as one adiff, with the first one's `<meta>`.
pub fn run(adiffs: &[impl AsRef<Path>], options: &Options) -> Result<()> {
    options.filter.refuse_metadata()?;
    let region = options.area.as_ref().map(Area::region).transpose()?;
    let keeps = |action: &Action, author: &Author| {
        Candidate::new(action, author).passes(options, region.as_ref())
    };
    let mut output = Output::stdout(options.gzip)?;
    if options.list {
        for path in adiffs.iter().map(AsRef::as_ref) {
            if any_action(path, keeps)? {
                output.write(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            }
        }
        return output.finish(&[]);
    }
    let mut copier = Copier::new(output);
    adiffs.iter().try_for_each(|path| copier.copy(path.as_ref(), keeps))?;
    copier.finish()
}

/// Stops at the first that is wanted.
pub(crate) fn any_action(adiff: &Path, wanted: impl Fn(&Action, &Author) -> bool) -> Result<bool> {
    let (mut reader, mut attribution) = (Reader::new(Input::open(adiff)?), Attribution::default());
    while let Some(action) = reader.next_action()? {
        if wanted(&action, &attribution.author(&action, &reader)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Writes the actions that meet `area`.
pub(crate) fn clip(adiff: &Path, area: &Region, output: Output) -> Result<()> {
    let mut copier = Copier::new(output);
    copier.copy(adiff, |action, _| sides(action).any(|side| area.meets(side)))?;
    copier.finish()
}

/// Writes the actions of one changeset that meet `area`. Returns whether that is worth publishing:
/// whether one of them is its own edit, or a way that it reshaped.
pub(crate) fn clip_changeset(adiff: &Path, area: &Region, output: Output) -> Result<bool> {
    let (mut copier, mut concerns_area) =
        (Copier { names_author: true, ..Copier::new(output) }, false);
    copier.copy(adiff, |action, _| {
        let meets = sides(action).any(|side| area.meets(side));
        let is_reshaped_way = || action.key().kind == Kind::Way && action.geometry_changed();
        concerns_area = concerns_area || meets && (!action.is_parent() || is_reshaped_way());
        meets
    })?;
    copier.finish().map(|()| concerns_area)
}

fn sides(action: &Action) -> impl Iterator<Item = &Placed> {
    <[_; 2]>::from(action.sides()).into_iter().flatten()
}

/// An action under test. What is costly to find is found once, for any number of tests.
pub(crate) struct Candidate<'a> {
    action: &'a Action,
    author: &'a Author,
    objects: OnceCell<Vec<Object<'a>>>,
    changes: OnceCell<TagChanges<'a>>,
    bounds: OnceCell<Option<Bounds>>,
}

impl<'a> Candidate<'a> {
    pub fn new(action: &'a Action, author: &'a Author) -> Candidate<'a> {
        Candidate {
            action,
            author,
            objects: OnceCell::new(),
            changes: OnceCell::new(),
            bounds: OnceCell::new(),
        }
    }

    /// `region` is that of the options' area. The cheap tests come first.
    pub fn passes(&self, options: &Options, region: Option<&Region>) -> bool {
        let (Candidate { action, author, .. }, Options { verbs, changed_keys, users, .. }) =
            (self, options);
        let is_wanted =
            |key: &&str| changed_keys.iter().any(|wanted| pattern::matches(wanted, key));
        let bounds = || {
            *self.bounds.get_or_init(|| Bounds::around(sides(action).flat_map(Placed::locations)))
        };
        let meets = |region: &Region| {
            bounds().is_some_and(|bounds| region.may_meet(bounds))
                && sides(action).any(|side| region.meets(side))
        };
        let passes = (verbs.is_empty() || verbs.contains(&Verb(action.verb())))
            && !(options.direct && action.is_parent())
            && (users.is_empty() || users.iter().any(|user| *user == author.user))
            && (changed_keys.is_empty() || self.changes().keys().any(is_wanted))
            && self.matches(&options.filter)
            && region.is_none_or(meets);
        passes != options.invert
    }

    fn changes(&self) -> &TagChanges<'a> {
        self.changes.get_or_init(|| self.action.tag_changes())
    }

    /// Whether either side matches.
    pub fn matches(&self, filter: &Filter) -> bool {
        let contribution = || match self.action.sides() {
            (None, _) => Contribution::Creation,
            (_, None) => Contribution::Deletion,
            _ => {
                Contribution::of_change(!self.changes().is_empty(), self.action.geometry_changed())
            }
        };
        let object = |side: &'a Placed| Object::new(&side.element, move || Shape::of(side));
        let objects = self.objects.get_or_init(|| sides(self.action).map(object).collect());
        objects.iter().any(|object| filter.matches(object, self.author, None, &contribution))
    }
}

struct Copier {
    /// Until the first `<meta>` is known.
    output: Option<Output>,
    writer: Option<Writer>,
    /// Say who is behind a first kept action that is a parent, since no kept edit may tell.
    names_author: bool,
    named: Option<Author>,
    /// What a reader will make of the output.
    written: Attribution,
}

impl Copier {
    fn new(output: Output) -> Copier {
        Copier {
            output: Some(output),
            writer: None,
            names_author: false,
            named: None,
            written: Attribution::default(),
        }
    }

    fn writer(&mut self, reader: &Reader) -> Option<&mut Writer> {
        if let Some(output) = self.output.take() {
            self.writer = Some(Writer::new(output, reader.meta()));
        }
        self.writer.as_mut()
    }

    fn copy(
        &mut self,
        adiff: &Path,
        mut keeps: impl FnMut(&Action, &Author) -> bool,
    ) -> Result<()> {
        let mut reader = Reader::new(Input::open(adiff)?).keeping_bytes();
        let (mut attribution, mut announced) = (Attribution::default(), None);
        while let Some((item, meta)) = reader.next(Verbatim::Never)? {
            let mut action = match item {
                Item::Changeset { id, osm_base } => {
                    announced = osm_base.or(meta.osm_base).map(|osm_base| (id, osm_base));
                    continue;
                }
                Item::Partial(partial) => {
                    self.writer(&reader).map_or(Ok(()), |writer| writer.partial(partial))?;
                    continue;
                }
                Item::Parsed(action) if !action.is_void() && !action.left_query => action,
                _ => continue,
            };
            let author = attribution.author(&action, &reader);
            if !keeps(&action, &author) {
                continue;
            }
            let names_author = std::mem::take(&mut self.names_author) && action.is_parent();
            if names_author {
                self.named = Some(author.clone());
            }
            let must_name = self.written.must_name(&mut action, &author, self.named.as_ref());
            let Some(writer) = self.writer(&reader) else { continue };
            if let Some((id, osm_base)) = announced.take_if(|(id, _)| action.changeset == Some(*id))
            {
                writer.changeset(id, osm_base)?;
            }
            if names_author {
                writer.author(&author)?;
            }
            if must_name {
                writer.by(&author)?;
            }
            writer.bytes(reader.action_bytes())?;
        }
        self.writer(&reader);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.writer.map_or(Ok(()), Writer::finish)
    }
}
