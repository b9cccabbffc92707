//! What took the place of something else: a thing that was drawn again, or whose tags went onto
//! another object. It needs the same kind of thing in the same place, and no doubt which.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use rustc_hash::FxHashSet;

use super::edits::{Edits, ends, vertices};
use super::tags::main_tag;
use crate::geometry::{METRES_PER_DEGREE, flat_metres, is_closed, metres_to_segment};
use crate::model::{Action, Bounds, Key, Kind, Location, Placed};

/// How far a thing may lie from its successor, with the same name and without a name.
const NAMED_METRES: f64 = 100.0;
const UNNAMED_METRES: f64 = 15.0;
/// The share of two areas' boxes, or of two lines, that must coincide.
const LEAST_OVERLAP: f64 = 0.5;
const SAMPLES: usize = 9;
/// In a denser heap, nothing can be told apart.
const MAX_CANDIDATES: usize = 200;

/// A side that the changeset took away or added as a feature of its kind.
struct Feature<'a> {
    key: Key,
    side: &'a Placed,
    kind: (&'a str, &'a str),
    bounds: Bounds,
}

/// Pairs of what went and what came. `is_free` says whether a side has no other explanation.
pub fn find(edits: &Edits, is_free: impl Fn(&Action, usize) -> bool) -> Vec<(Key, Key)> {
    let features = |side: usize| {
        let free = edits.actions.iter().filter(|action| action.is_edit() && is_free(action, side));
        Vec::from_iter(free.filter_map(|action| Feature::of(action, side)))
    };
    let gone = features(0);
    if gone.is_empty() {
        return Vec::new();
    }
    let come = features(1);
    let rectangle = |Bounds { min, max }| Rectangle::from_corners(min.degrees(), max.degrees());
    let index = RTree::bulk_load(
        come.iter().map(|new| GeomWithData::new(rectangle(new.bounds), new)).collect(),
    );
    let mut pairs = Vec::new();
    for old in &gone {
        let ([west, south], [east, north]) = (old.bounds.min.degrees(), old.bounds.max.degrees());
        let up = NAMED_METRES / METRES_PER_DEGREE;
        let across = up / north.to_radians().cos().max(0.01);
        let around = AABB::from_corners([west - across, south - up], [east + across, north + up]);
        let near = index.locate_in_envelope_intersecting(around).take(MAX_CANDIDATES);
        let mut fitting = Vec::from_iter(
            near.map(|entry| entry.data).filter_map(|new| Some((old.misfit(new)?, new.key))),
        );
        fitting.sort_by(|a, b| a.0.total_cmp(&b.0));
        match fitting[..] {
            [(best, _), (second, _), ..] if second <= 2.0 * best => {}
            [(misfit, new), ..] => pairs.push((misfit, old.key, new)),
            [] => {}
        }
    }
    // One takes the place of one, so that a heap of deletions is not hidden behind it.
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut taken = FxHashSet::default();
    pairs.into_iter().filter(|pair| taken.insert(pair.2)).map(|(_, old, new)| (old, new)).collect()
}

impl<'a> Feature<'a> {
    fn of(action: &'a Action, index: usize) -> Option<Feature<'a>> {
        let (side, other) = (action.side(index)?, action.side(1 - index));
        let is_its_own =
            |key: &str| other.is_none_or(|other| other.element.tags.get(key).is_none());
        let address = side.element.tags.iter().find(|tag| tag.0 == "addr:housenumber");
        let mut kinds = main_tag(&side.element).into_iter().chain(address);
        let kind = kinds.find(|kind| is_its_own(kind.0)).filter(|_| !action.has_hidden_side())?;
        Some(Feature { key: action.key(), side, kind, bounds: Bounds::around(side.locations())? })
    }

    /// In metres, or None if `new` cannot be its successor.
    fn misfit(&self, new: &Feature) -> Option<f64> {
        let (tags, (key, value)) = (&new.side.element.tags, self.kind);
        let name = self.side.element.tags.get("name");
        let is_way = |feature: &Feature| feature.key.kind == Kind::Way;
        // A redrawn building or road often gets a better value.
        let may_differ = is_way(self) && is_way(new) && matches!(key, "building" | "highway");
        let is_same_kind = tags.get(key).is_some_and(|other| other == value || may_differ);
        let is_same_name = name.is_none_or(|name| {
            tags.get("name").is_some_and(|other| other.to_lowercase() == name.to_lowercase())
        });
        if self.key == new.key || !is_same_kind || !is_same_name {
            return None;
        }
        let is_line = |feature: &Feature| is_way(feature) && !is_closed(&feature.side.element);
        let apart = flat_metres(middle(self.bounds), middle(new.bounds));
        let reach = if name.is_some() { NAMED_METRES } else { UNNAMED_METRES };
        let fits = match (self.side.element.location(), new.side.element.location()) {
            (Some(point), _) => metres_to_box(point, new.bounds) <= reach,
            (_, Some(point)) => name.is_some() && metres_to_box(point, self.bounds) <= reach,
            _ if is_line(self) || is_line(new) => {
                share_along(self.side, new.side).min(share_along(new.side, self.side))
                    > LEAST_OVERLAP
            }
            _ => {
                overlap(self.bounds, new.bounds) >= if name.is_some() { 0.1 } else { LEAST_OVERLAP }
            }
        };
        fits.then_some(apart)
    }
}

fn middle(Bounds { min, max }: Bounds) -> Location {
    Location { lon: min.lon.midpoint(max.lon), lat: min.lat.midpoint(max.lat) }
}

fn metres_to_box(point: Location, Bounds { min, max }: Bounds) -> f64 {
    let nearest =
        Location { lon: point.lon.clamp(min.lon, max.lon), lat: point.lat.clamp(min.lat, max.lat) };
    flat_metres(point, nearest)
}

/// What two boxes share, over the larger.
fn overlap(a: Bounds, b: Bounds) -> f64 {
    let area = |a: Bounds, b: Bounds| {
        let span = |low: i32, high: i32| (f64::from(high) - f64::from(low)).max(0.0);
        span(a.min.lon.max(b.min.lon), a.max.lon.min(b.max.lon))
            * span(a.min.lat.max(b.min.lat), a.max.lat.min(b.max.lat))
    };
    area(a, b) / area(a, a).max(area(b, b)).max(1.0)
}

/// The share of some of a way's nodes that lie along the `other`.
fn share_along(way: &Placed, other: &Placed) -> f64 {
    let (line, other) = (vertices(Some(way)), vertices(Some(other)));
    let is_along = |point: &Location| {
        other
            .windows(2)
            .filter_map(ends)
            .any(|ends| metres_to_segment(*point, ends) <= UNNAMED_METRES)
    };
    let sample = |index: usize| line.get(index * line.len() / SAMPLES)?.location;
    (0..SAMPLES).filter_map(sample).filter(is_along).count() as f64 / SAMPLES as f64
}
