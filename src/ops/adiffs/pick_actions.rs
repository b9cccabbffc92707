//! Picks actions out of adiffs. A kept action's bytes are moved as they are.

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;

use super::copier::Copier;
use crate::format::adiff::Reader;
use crate::geometry::Shape;
use crate::model::{Action, Author, Placed, TagChanges};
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
    /// Keep all of a change if any of it is kept.
    pub whole: bool,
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
        let meets = || region.as_ref().is_none_or(|region| region.meets_action(action));
        Candidate::new(action, author).passes(options, meets)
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
    for path in adiffs.iter().map(AsRef::as_ref) {
        if options.whole {
            copier.copy_whole(path, keeps)?
        } else {
            copier.copy(Input::open(path)?, keeps)?
        }
    }
    copier.finish()
}

/// Stops at the first that is wanted.
fn any_action(adiff: &Path, wanted: impl Fn(&Action, &Author) -> bool) -> Result<bool> {
    let (mut reader, mut attribution) = (Reader::new(Input::open(adiff)?), Attribution::default());
    while let Some(action) = reader.next_action()? {
        if wanted(&action, &attribution.author(&action, &reader)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// An action under test. What is costly to find is found once, for any number of tests.
pub(crate) struct Candidate<'a> {
    action: &'a Action,
    author: &'a Author,
    objects: OnceCell<Vec<Object<'a>>>,
    changes: OnceCell<TagChanges<'a>>,
}

impl<'a> Candidate<'a> {
    pub fn new(action: &'a Action, author: &'a Author) -> Candidate<'a> {
        Candidate { action, author, objects: OnceCell::new(), changes: OnceCell::new() }
    }

    /// `meets` tests the options' area. The cheap tests come first.
    pub fn passes(&self, options: &Options, meets: impl FnOnce() -> bool) -> bool {
        let (Candidate { action, author, .. }, Options { verbs, changed_keys, users, .. }) =
            (self, options);
        let is_wanted =
            |key: &&str| changed_keys.iter().any(|wanted| pattern::matches(wanted, key));
        let passes = (verbs.is_empty() || verbs.contains(&Verb(action.verb())))
            && !(options.direct && action.is_parent())
            && (users.is_empty() || users.iter().any(|user| *user == author.user))
            && (changed_keys.is_empty() || self.changes().keys().any(is_wanted))
            && self.matches(&options.filter)
            && meets();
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
        let objects =
            self.objects.get_or_init(|| self.action.visible_sides().map(object).collect());
        objects.iter().any(|object| filter.matches(object, self.author, None, &contribution))
    }
}
