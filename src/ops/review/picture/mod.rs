//! Draws an adiff as pairs of maps, before and after, with its flags and tag changes.

mod changes;
mod frame;
mod map;
mod marks;
mod places;
mod role;
mod sheet;
mod tiles;

use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;

use self::changes::{Change, Changes, title_of};
use self::frame::Frame;
use self::places::Place;
pub(crate) use self::places::focus;
pub(crate) use self::role::Role;
pub use self::tiles::Tiles;
use crate::format::adiff::for_each_action;
use crate::model::{Action, Key};
use crate::ops::review::summary::flags::{self, Flag};
use crate::sys::output::print;

const MAX_VIEWS: usize = 4;

/// Writes a self-contained SVG to stdout. The adiff is held in memory.
pub fn run(adiffs: &[impl AsRef<Path>], tiles: Option<&Tiles>) -> Result<()> {
    let mut actions = Vec::new();
    for_each_action(adiffs, |action| {
        actions.push(action);
        Ok(())
    })?;
    print(sheet::draw(&Picture::new(&actions, tiles)))
}

/// What an SVG sheet shows.
struct Picture<'a> {
    actions: &'a [Action],
    tiles: Option<&'a Tiles>,
    /// Numbered from 1 in this order.
    pub flagged: Vec<(&'a Action, Vec<Flag>)>,
    numbers: FxHashMap<Key, usize>,
    places: Vec<Place>,
    /// Of the main places; one without a frame if nothing has a position.
    pub views: Vec<Option<Frame>>,
    pub changes: Changes<'a>,
}

impl<'a> Picture<'a> {
    pub fn new(actions: &'a [Action], tiles: Option<&'a Tiles>) -> Picture<'a> {
        let with_flags =
            actions.iter().map(|action| (action, flags::of(action).collect::<Vec<_>>()));
        let mut flagged: Vec<_> = with_flags.filter(|(_, flags)| !flags.is_empty()).collect();
        // Deletions can be many, and would bury the rest.
        flagged.sort_by_key(|(action, _)| !action.new.element.visible);
        let numbers: FxHashMap<_, _> =
            flagged.iter().map(|(action, _)| action.key()).zip(1..).collect();
        let places = places::find(actions, |key| numbers.contains_key(&key));
        let mut views: Vec<_> =
            places.iter().take(MAX_VIEWS).map(|place| Some(Frame::around(place.bounds))).collect();
        views.resize_with(views.len().max(1), || None);
        let changes = Changes::of(actions, |key| numbers.get(&key).copied());
        Picture { actions, tiles, flagged, numbers, places, views, changes }
    }

    pub fn number_of(&self, key: Key) -> Option<usize> {
        self.numbers.get(&key).copied()
    }

    /// None if there is only one place.
    pub fn caption(&self, view: usize) -> Option<String> {
        let place = self.places.get(view).filter(|_| self.places.len() > 1)?;
        Some(format!("Place {} of {}: {}", view + 1, self.places.len(), edits(place.edits)))
    }

    pub fn legend(&self) -> [(Role, usize); 4] {
        Role::LEGEND.map(|role| {
            (role, self.actions.iter().filter(|action| Role::of(action) == role).count())
        })
    }

    pub fn notes(&self) -> Vec<String> {
        let hidden: usize = self.places.iter().skip(MAX_VIEWS).map(|place| place.edits).sum();
        Vec::from_iter(
            (hidden > 0).then(|| format!("Not shown: {} in the other places.", edits(hidden))),
        )
    }

    /// One map as an `<svg>` element with further `attributes`.
    pub fn panel(&self, view: &Option<Frame>, after: bool, attributes: &str) -> String {
        map::draw(self, view.as_ref(), after, attributes)
    }
}

fn edits(count: usize) -> String {
    format!("{count} edit{}", if count == 1 { "" } else { "s" })
}
