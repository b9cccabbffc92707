//! Where a changeset's edits are: one place, or several that lie far apart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::geometry::METRES_PER_DEGREE;
use crate::model::{Action, Bounds, Key, Kind, Location, Placed};

/// Edits within this distance share a map, whatever lies between them.
const ONE_PLACE_METRES: f64 = 1500.0;
/// Otherwise places are this share of the whole extent apart, or `LEAST_GAP_METRES`.
const GAP_SHARE: f64 = 1.0 / 12.0;
const LEAST_GAP_METRES: f64 = 400.0;

#[derive(Clone, Copy)]
pub struct Place {
    pub bounds: Bounds,
    pub edits: usize,
    flagged: usize,
}

impl Place {
    fn join(self, other: Place) -> Place {
        Place {
            bounds: self.bounds.union(other.bounds),
            edits: self.edits + other.edits,
            flagged: self.flagged + other.flagged,
        }
    }
}

/// The most telling first. Parents do not count, nor an edited relation's untouched members, unless
/// they are flagged or there is nothing else.
pub fn find(actions: &[Action], is_flagged: impl Fn(Key) -> bool) -> Vec<Place> {
    let spots = |wanted: &dyn Fn(&Action) -> bool| -> Vec<Place> {
        let spot = |action: &Action| {
            Some(Place {
                bounds: Bounds::around(focus(action))?,
                edits: 1,
                flagged: is_flagged(action.key()).into(),
            })
        };
        actions.iter().filter(|action| wanted(action)).filter_map(spot).collect()
    };
    let is_local = |action: &Action| action.key().kind != Kind::Relation && !action.is_parent();
    let choices: [&dyn Fn(&Action) -> bool; 3] = [
        &|action| is_local(action) || is_flagged(action.key()),
        &|action| !action.is_parent(),
        &|_| true,
    ];
    let spots = choices.into_iter().map(spots).find(|spots| !spots.is_empty()).unwrap_or_default();
    let Some(whole) = spots.iter().copied().reduce(Place::join) else { return Vec::new() };
    if metres_across(whole.bounds) <= ONE_PLACE_METRES {
        return vec![whole];
    }
    // What is large by itself, such as a far drag, would swallow the small edits around it.
    let (large, small): (Vec<_>, Vec<_>) =
        spots.into_iter().partition(|spot| metres_across(spot.bounds) > ONE_PLACE_METRES);
    let mut places = [clusters(large, 2.0), clusters(small, 1.0)].concat();
    places.sort_by_key(|place| Reverse((place.flagged, place.edits)));
    places
}

/// Joins the spots whose middles lie in touching cells of a grid, which is `coarseness` gaps wide.
fn clusters(spots: Vec<Place>, coarseness: f64) -> Vec<Place> {
    let Some(whole) = spots.iter().copied().reduce(Place::join) else { return Vec::new() };
    let gap_degrees = coarseness * (metres_across(whole.bounds) * GAP_SHARE).max(LEAST_GAP_METRES)
        / METRES_PER_DEGREE;
    let mut cells = BTreeMap::<(i64, i64), Place>::new();
    for spot in spots {
        let [x, y] = middle(spot.bounds).degrees().map(|degrees| degrees / gap_degrees);
        let cell = ((x * squeeze(whole.bounds)).floor() as i64, y.floor() as i64);
        cells.entry(cell).and_modify(|place| *place = place.join(spot)).or_insert(spot);
    }
    let mut places = Vec::new();
    while let Some((first, mut place)) = cells.pop_first() {
        let mut rim = vec![first];
        while let Some((x, y)) = rim.pop() {
            for cell in (-1..=1).flat_map(|east| (-1..=1).map(move |north| (x + east, y + north))) {
                if let Some(neighbour) = cells.remove(&cell) {
                    place = place.join(neighbour);
                    rim.push(cell);
                }
            }
        }
        places.push(place);
    }
    places
}

fn middle(Bounds { min, max }: Bounds) -> Location {
    Location { lon: min.lon.midpoint(max.lon), lat: min.lat.midpoint(max.lat) }
}

fn squeeze(bounds: Bounds) -> f64 {
    middle(bounds).degrees()[1].to_radians().cos()
}

fn metres_across(bounds: Bounds) -> f64 {
    let ([west, south], [east, north]) = (bounds.min.degrees(), bounds.max.degrees());
    (north - south).max((east - west) * squeeze(bounds)) * METRES_PER_DEGREE
}

/// The positions that matter, in the order of drawing: all of a node or way that was retagged, but
/// only the changed stretch of what was reshaped.
pub fn focus(action: &Action) -> Vec<Location> {
    let all = || action.old.iter().chain([&action.new]).flat_map(Placed::locations);
    let [old, new] = <[_; 2]>::from(action.sides())
        .map(|side| side.into_iter().flat_map(Placed::locations).collect::<FxHashSet<_>>());
    let differing: Vec<_> =
        all().filter(|location| old.contains(location) != new.contains(location)).collect();
    let is_retagged = action.key().kind != Kind::Relation && !action.tag_changes().is_empty();
    if differing.is_empty() || is_retagged { all().collect() } else { differing }
}
