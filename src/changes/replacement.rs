//! The points and areas that took the place of others: a thing that was drawn again, or whose tags
//! went onto another object. It needs the same thing in the same place, and no doubt which.
//!
//! | What went | Its successor |
//! |---|---|
//! | A point or an area | Has its main tag, or any tag of an area without one, and its name in any spelling. It lies within 15 m, or 100 m if the name is the same. Two areas' boxes overlap by half, or by a tenth if the name is the same |
//! | The same | Or is an area around it that has its name, or has got its main tag, or has that tag and no name |
//! | An area's outline | Is the multipolygon that now has a tag which it lost |

use std::cell::OnceCell;
use std::collections::BTreeSet;

use geo::{Contains, Coord, Polygon};
use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::tags::{have_same_name, is_bookkeeping, main_tag};
use crate::base::geometry::{Nearby, Shape, between, flat_metres, is_area_relation, is_closed};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Bounds, Element, Key, Kind, Location, Placed};
use crate::base::sys::order::{Order, set_of};

/// How far a thing may lie from its successor, with the same name and without a name.
pub(super) const NAMED_METRES: f64 = 100.0;
pub(super) const UNNAMED_METRES: f64 = 15.0;
/// The share of two areas' boxes that must coincide, with the same name and without a name.
const NAMED_OVERLAP: f64 = 0.1;
const UNNAMED_OVERLAP: f64 = 0.5;
/// The share of their letters in which two spellings of a name agree.
const LIKE_NAMES: f64 = 0.8;

/// One side of a tagged object.
struct Feature<'a> {
    action: &'a Action,
    side: &'a Placed,
    bounds: Bounds,
    shape: OnceCell<Shape>,
}

/// What speaks for a successor, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// It got the kind, and its name fits.
    GotTheKind,
    /// It had the kind already, and its name fits.
    HadTheKind,
    /// It got the kind on the very spot, under another name.
    GotTheSpot,
    /// It is of another kind.
    OnlyTheName,
}

struct Pair {
    evidence: Evidence,
    is_same_name: bool,
    metres: f64,
    keys: (Key, Key),
}

/// Pairs of a way and the multipolygon that it outlines, and that now has a tag which it has lost.
pub fn outlines(edits: &Edits) -> BTreeSet<(Key, Key)> {
    let mut pairs = BTreeSet::new();
    for area in edits.actions.iter().filter(|area| is_area_relation(&area.new.element)) {
        let area = &area.new.element;
        let has_moved = |(key, [old, new]): (&str, [Option<&str>; 2])| {
            new.is_none() && area.tags.get(key) == old && !is_bookkeeping(key)
        };
        let outer = area.members().iter().filter(|member| matches!(member.role(), "outer" | ""));
        for way in outer.filter_map(|member| edits.get(member.key())) {
            if way.key().kind == Kind::Way
                && way.is_edit()
                && way.tag_changes().into_iter().any(has_moved)
            {
                pairs.insert((way.key(), area.key()));
            }
        }
    }
    pairs
}

/// What went, the tag that said what it was, and all that lies near.
type Lost<'a, 'b> = (&'b Feature<'a>, (&'a str, &'a str), Vec<&'b Feature<'a>>);

fn for_each_lost<'a>(
    edits: &Edits<'a>,
    is_free: impl Fn(&Action, Side) -> bool,
    mut visit: impl FnMut(Lost<'a, '_>),
) {
    let shown = || edits.actions.iter().filter(|action| !action.has_hidden_side());
    let lost = |action| Some((lost_tag(action)?, Feature::of(action, Old)?));
    let gone = shown().filter(|action| action.is_edit() && is_free(action, Old));
    let gone = Vec::from_iter(gone.filter_map(lost));
    if gone.is_empty() {
        return;
    }
    let present = shown().filter(|action| is_free(action, New));
    let present = Vec::from_iter(present.filter_map(|action| Feature::of(action, New)));
    let nearby = Nearby::new(present.iter().map(|new| new.bounds));
    for (tag, old) in &gone {
        // In a dense place, the wider search gives up before it has all that are close.
        let mut near = set_of(nearby.around(old.bounds, UNNAMED_METRES));
        near.extend(old.name().into_iter().flat_map(|_| nearby.around(old.bounds, NAMED_METRES)));
        visit((old, *tag, near.into_iter().map(|index| &present[index]).collect()));
    }
}

/// Pairs of what went and each thing that became like it, even where there is doubt which.
pub fn likely(edits: &Edits) -> Vec<(Key, Key)> {
    let mut pairs = Vec::new();
    let visit = |(old, tag, near): Lost| {
        // A house that is drawn again often lacks the shop that it had.
        let is_house = |it: &Feature| !it.is_point() && it.element().tags.get("building").is_some();
        let fits = |new: &&Feature| {
            old.evidence(new, tag) == Some(Evidence::GotTheKind)
                || old.action.side(New).is_none()
                    && is_house(old)
                    && is_house(new)
                    && new.has_gained("building")
                    && old.lies_at(new, false)
        };
        pairs.extend(near.into_iter().filter(fits).map(|new| (old.action.key(), new.action.key())));
    };
    for_each_lost(edits, |_, _| true, visit);
    pairs
}

/// Pairs of what went and what stands for it now. `is_free` says whether a side has no other explanation.
pub fn find(edits: &Edits, is_free: impl Fn(&Action, Side) -> bool) -> Vec<(Key, Key)> {
    let mut pairs = Vec::new();
    for_each_lost(edits, is_free, |(old, tag, near)| {
        let fitting = near.into_iter().filter_map(|new| Some((old.evidence(new, tag)?, new)));
        let fitting = Vec::from_iter(fitting);
        let Some(strongest) = fitting.iter().map(|(evidence, _)| *evidence).min() else { return };
        let fitting = fitting.into_iter().filter(|(evidence, _)| *evidence == strongest);
        let mut fitting =
            Vec::from_iter(fitting.map(|(_, new)| (flat_metres(old.middle(), new.middle()), new)));
        fitting.order_by(|a, b| a.0.total_cmp(&b.0));
        match fitting[..] {
            [(best, _), (second, _), ..] if second <= 2.0 * best => {}
            [(metres, new), ..] => pairs.push(Pair {
                evidence: strongest,
                is_same_name: have_same_name(old.element(), new.element()),
                metres,
                keys: (old.action.key(), new.action.key()),
            }),
            [] => {}
        }
    });
    // One takes the place of one, so that a heap of deletions is not hidden behind it. Only
    // those that had its name can all have been that thing.
    pairs.order_by(|a, b| {
        a.evidence.cmp(&b.evidence).then(a.metres.total_cmp(&b.metres)).then(a.keys.cmp(&b.keys))
    });
    let mut taken = FxHashSet::default();
    let pairs = pairs.into_iter().filter(|pair| taken.insert(pair.keys.1) || pair.is_same_name);
    pairs.map(|pair| pair.keys).collect()
}

/// What said which thing the object was, if it has lost that key.
fn lost_tag(action: &Action) -> Option<(&str, &str)> {
    let old = &action.side(Old)?.element;
    let tag = |key| old.tags.get(key).map(|value| (key, value));
    // For an area, the outline is evidence enough with any tag.
    let any = || {
        old.tags.iter().find(|(key, _)| is_closed(old) && !is_bookkeeping(key) && *key != "area")
    };
    let other = tag("name").or_else(any).filter(|_| main_tag(old).is_none());
    let mut telling = main_tag(old).into_iter().chain(tag("addr:housenumber")).chain(other);
    telling.find(|(key, _)| action.side(New).is_none_or(|new| new.element.tags.get(key).is_none()))
}

impl<'a> Feature<'a> {
    fn of(action: &'a Action, side: Side) -> Option<Feature<'a>> {
        let side = action.side(side).filter(|side| !side.element.tags.is_empty())?;
        let bounds = Bounds::around(side.locations())?;
        Some(Feature { action, side, bounds, shape: OnceCell::new() })
    }

    fn element(&self) -> &'a Element {
        &self.side.element
    }

    /// Of a new side: whether the changeset gave it this key, or another value for it.
    fn has_gained(&self, key: &str) -> bool {
        let value = self.element().tags.get(key);
        value.is_some() && self.action.side(Old).and_then(|old| old.element.tags.get(key)) != value
    }

    fn is_point(&self) -> bool {
        self.element().kind() == Kind::Node
    }

    fn is_line(&self) -> bool {
        self.element().kind() == Kind::Way && !is_closed(self.element())
    }

    fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| Shape::of(self.side))
    }

    fn is_around(&self, point: Location) -> bool {
        let holds = |polygon: &Polygon| polygon.contains(&Coord::from(point.degrees()));
        metres_to_box(point, self.bounds) == 0.0 && self.shape().polygons.iter().any(holds)
    }

    /// Whether `area` lies around this point, or covers the same ground as this area. One of
    /// the same name may cover more.
    fn lies_in(&self, area: &Feature) -> bool {
        if self.is_point() || !self.is_line() && have_same_name(self.element(), area.element()) {
            return area.is_around(self.middle());
        }
        overlap(self.bounds, area.bounds) >= UNNAMED_OVERLAP
            && self.shape().overlap(area.shape()) >= UNNAMED_OVERLAP
    }

    fn name(&self) -> Option<&'a str> {
        self.element().tags.get("name")
    }

    fn middle(&self) -> Location {
        between([self.bounds.min, self.bounds.max], 0.5)
    }

    /// For `new` as the successor of this, which has lost a tag.
    fn evidence(&self, new: &Feature, (key, value): (&str, &str)) -> Option<Evidence> {
        if self.action.key() == new.action.key() {
            return None;
        }
        let is_same_name = have_same_name(self.element(), new.element());
        let name_fits =
            || self.name().is_none_or(|name| new.name().is_some_and(|it| are_alike(name, it)));
        let is_same_kind = new.element().tags.get(key).is_some_and(|new_value| {
            // A building that is drawn again often gets a better value.
            new_value.eq_ignore_ascii_case(value) || key == "building" && !new.is_point()
        });
        if !is_same_kind {
            let is_gone_area = !self.is_point() && self.action.side(New).is_none();
            let has_got_name =
                || new.has_gained("name") && !new.is_point() && self.lies_at(new, is_gone_area);
            let is_there = || !is_named_after_others(key) && (has_got_name() || self.lies_in(new));
            let is_revised = || new.has_gained(key) && self.lies_at(new, false);
            return (is_same_name && (is_revised() || is_there())).then_some(Evidence::OnlyTheName);
        }
        if new.has_gained(key) {
            return match self.lies_at(new, is_same_name) && name_fits() {
                true => Some(Evidence::GotTheKind),
                false => self.lies_in(new).then_some(Evidence::GotTheSpot),
            };
        }
        let has_got_a_tag = self.element().tags.iter().any(|(key, value)| {
            new.element().tags.get(key) == Some(value)
                && new.has_gained(key)
                && !is_bookkeeping(key)
        });
        let may_be_far = is_same_name && (has_got_a_tag || self.is_point() && !new.is_point());
        let is_near =
            (is_same_name || has_got_a_tag && name_fits()) && self.lies_at(new, may_be_far);
        let is_merged = is_near || (new.name().is_none() || name_fits()) && self.lies_in(new);
        (is_merged && !self.is_line()).then_some(Evidence::HadTheKind)
    }

    /// A name lets the two lie farther apart. Two lines are not compared here.
    fn lies_at(&self, new: &Feature, by_name: bool) -> bool {
        let reach = if by_name { NAMED_METRES } else { UNNAMED_METRES };
        match (self.element().location(), new.element().location()) {
            (Some(point), _) => metres_to_box(point, new.bounds) <= reach,
            (_, Some(point)) => self.name().is_some() && metres_to_box(point, self.bounds) <= reach,
            _ if self.is_line() && new.is_line() => false,
            _ => {
                let is_loose = by_name && !self.is_line() && !new.is_line();
                overlap(self.bounds, new.bounds)
                    >= if is_loose { NAMED_OVERLAP } else { UNNAMED_OVERLAP }
            }
        }
    }
}

/// Whether one name holds the other, or they differ only in spelling.
fn are_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| {
        String::from_iter(name.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()))
    });
    let holds = |whole: &str, part: &str| part.chars().count() > 3 && whole.contains(part);
    let digits = |name: &str| String::from_iter(name.chars().filter(|letter| letter.is_numeric()));
    digits(&a) == digits(&b)
        && (holds(&a, &b) || holds(&b, &a) || strsim::normalized_levenshtein(&a, &b) >= LIKE_NAMES)
}

/// A stop or a village often has the name of what it lies in, and is another thing.
fn is_named_after_others(key: &str) -> bool {
    matches!(key, "place" | "highway" | "railway" | "aerialway" | "barrier" | "natural")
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
