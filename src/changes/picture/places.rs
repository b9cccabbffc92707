//! Where a changeset's edits are: one place, or several that lie far apart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::base::geometry::METRES_PER_DEGREE;
use crate::base::model::{Action, Bounds, Key, Kind, Location};
use crate::base::sys::order::Order;
use crate::changes::{self, Change, Changes};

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

/// The most telling first. Parents count only if they are flagged or there is nothing else. The
/// same goes for a relation that changed as a whole.
pub fn find(changes: &[Changes], is_flagged: impl Fn(Key) -> bool) -> Vec<Place> {
    let spot = |place: &changes::Place, objects: &mut dyn Iterator<Item = &Action>| {
        let (edits, flagged) = objects.fold((0, 0), |(edits, flagged), object| {
            (edits + usize::from(object.is_edit()), flagged + usize::from(is_flagged(object.key())))
        });
        Some(Place { bounds: Bounds::around(place.locations())?, edits: edits.max(1), flagged })
    };
    let is_local = |change: &Change| {
        change.key().kind != Kind::Relation || !change.has(changes::Did::Retagged)
    };
    let own = changes.iter().flat_map(|changes| &changes.all);
    let own = own.filter_map(|change| {
        Some((usize::from(!is_local(change)), spot(&change.place, &mut change.objects())?))
    });
    let others = changes.iter().flat_map(|changes| changes.parents.iter().chain(&changes.idle));
    let others = others.filter_map(|&action| {
        Some((
            2,
            spot(&changes::Place::of_parent(action).or_whole(action), &mut [action].into_iter())?,
        ))
    });
    let ranked = Vec::from_iter(own.chain(others));
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    let spots = ranked.into_iter().filter(|(rank, spot)| Some(*rank) == best || spot.flagged > 0);
    let spots = Vec::from_iter(spots.map(|(_, spot)| spot));
    let Some(whole) = spots.iter().copied().reduce(Place::join) else { return Vec::new() };
    if metres_across(whole.bounds) <= ONE_PLACE_METRES {
        return vec![whole];
    }
    // What is large by itself, such as a far drag, would swallow the small edits around it.
    let (large, small): (Vec<_>, Vec<_>) =
        spots.into_iter().partition(|spot| metres_across(spot.bounds) > ONE_PLACE_METRES);
    let mut places = [clusters(large, 2.0), clusters(small, 1.0)].concat();
    places.order_by_key(|place| Reverse((place.flagged, place.edits)));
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
    let [west, south] = bounds.min.degrees();
    let [east, north] = bounds.max.degrees();
    (north - south).max((east - west) * squeeze(bounds)) * METRES_PER_DEGREE
}
