//! Draws an adiff as pairs of maps, before and after, with its flags and tag changes.

mod frame;
mod map;
mod marks;
mod places;
mod role;
mod sheet;
mod tiles;

use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::FxHashMap;

use self::frame::Frame;
use self::places::Place;
pub(crate) use self::role::Role;
pub use self::tiles::Tiles;
use super::flags::{self, Flag};
use super::{Changes, read_changesets};
use crate::base::model::{Action, Key, Location};
use crate::base::sys::order::Order;
use crate::base::sys::output::print;
use crate::changes;

const MAX_VIEWS: usize = 4;

/// Writes a self-contained SVG to stdout. The adiff is held in memory.
pub fn run(adiffs: &[PathBuf], tiles: Option<&Tiles>) -> Result<()> {
    let changesets = read_changesets(adiffs)?;
    let changes =
        Vec::from_iter(changesets.iter().map(|changeset| Changes::of(&changeset.actions)));
    let site = changesets.iter().find_map(|changeset| changeset.map_site.as_ref());
    let credit = site.map_or("© OpenStreetMap contributors, ODbL".into(), |site| {
        format!("Map data from {site}")
    });
    print(sheet::draw(&Picture::new(&changes, tiles), &credit))
}

/// What an SVG sheet shows.
struct Picture<'a> {
    actions: Vec<&'a Action>,
    /// The positions that matter of each object, in the order of drawing.
    focus: FxHashMap<Key, Vec<Location>>,
    tiles: Option<&'a Tiles>,
    /// Numbered from 1 in this order.
    pub flagged: Vec<(&'a Action, Vec<Flag>)>,
    numbers: FxHashMap<Key, usize>,
    places: Vec<Place>,
    /// Of the main places; one without a frame if nothing has a position.
    pub views: Vec<Option<Frame>>,
    /// Of each changeset.
    pub changes: &'a [Changes<'a>],
}

impl<'a> Picture<'a> {
    pub fn new(changes: &'a [Changes<'a>], tiles: Option<&'a Tiles>) -> Picture<'a> {
        let mut flagged = Vec::<(&Action, Vec<Flag>)>::new();
        let mut focus = FxHashMap::default();
        for changes in changes {
            for flag in flags::of(changes) {
                match flagged.last_mut() {
                    Some((action, flags)) if action.key() == flag.key => flags.push(flag),
                    _ => flagged
                        .extend(changes.edits.get(flag.key).map(|action| (action, vec![flag]))),
                }
            }
            focus.extend(
                changes.all.iter().map(|change| (change.key(), change.place.locations().collect())),
            );
            let parents = changes.parents.iter();
            focus.extend(parents.map(|parent| {
                (parent.key(), changes::Place::of_parent(parent).locations().collect())
            }));
        }
        let actions = Vec::from_iter(changes.iter().flat_map(|changes| changes.edits.actions));
        // Deletions can be many, and would bury the rest.
        flagged.order_by_key(|(action, _)| !action.new.element.visible);
        let numbers: FxHashMap<_, _> =
            flagged.iter().map(|(action, _)| action.key()).zip(1..).collect();
        let places = places::find(changes, |key| numbers.contains_key(&key));
        let mut views: Vec<_> =
            places.iter().take(MAX_VIEWS).map(|place| Some(Frame::around(place.bounds))).collect();
        views.resize_with(views.len().max(1), || None);
        Picture { actions, focus, tiles, flagged, numbers, places, views, changes }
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
    changes::words::counted(count, "edit")
}
