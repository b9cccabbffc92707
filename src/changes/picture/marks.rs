//! What is drawn over the shapes: arrows for moves, numbers for flags, and names.

use geo::Coord;

use super::Picture;
use super::frame::{Frame, PANEL_HEIGHT, PANEL_WIDTH};
use super::role::Role;
use crate::base::format::svg::{INK, Svg, distance_text, shorten};
use crate::base::model::{Action, Kind, Location};
use crate::changes::flags::Flag;
use crate::changes::words::moved_metres;

/// A shorter arrow would be all head.
const LEAST_ARROW_PIXELS: f64 = 14.0;
const LABELLED_ARROW_PIXELS: f64 = 90.0;
const MAX_NAMES: usize = 12;
const CHARACTER_PIXELS: f64 = 7.2;
/// Text with a light rim, which reads on any ground.
pub const RIMMED: &str = "stroke=\"#f7f6f2\" stroke-width=\"3\" paint-order=\"stroke\"";

pub fn draw(svg: &mut Svg, picture: &Picture, frame: &Frame, after: bool) {
    let mut taken = Taken(Vec::new());
    for action in picture.actions.iter().filter(|_| after) {
        draw_arrow(svg, frame, action, &mut taken);
    }
    let mut names = Vec::new();
    for (number, (action, flags)) in (1..).zip(&picture.flagged) {
        let points = flag_points(picture, frame, action, flags, after);
        points.iter().for_each(|&point| draw_number(svg, point, number, &mut taken));
        names.extend((!points.is_empty()).then_some(*action));
    }
    let unflagged =
        picture.actions.iter().copied().filter(|action| picture.number_of(action.key()).is_none());
    names.extend(unflagged.filter(|action| !action.is_parent() || action.key().kind == Kind::Way));
    let mut drawn = Vec::new();
    for action in names {
        let side = if after { action.sides().1 } else { action.sides().0 };
        let name = side
            .and_then(|side| side.element.tags.get("name"))
            .filter(|name| !drawn.contains(name));
        let Some((name, point)) = name
            .filter(|_| drawn.len() < MAX_NAMES)
            .and_then(|name| Some((name, anchor(picture, frame, action, after)?)))
        else {
            continue;
        };
        if label(svg, point, &shorten(name, 30), &mut taken) {
            drawn.push(name);
        }
    }
}

/// The places of an object's flags that are in sight. A node has its number beside it on each side,
/// and so has an object whose flags lie in none of the views.
fn flag_points(
    picture: &Picture,
    frame: &Frame,
    action: &Action,
    flags: &[Flag],
    after: bool,
) -> Vec<Coord> {
    let in_sight = |frame: &Frame| {
        let points = flags.iter().filter_map(|flag| Some(project(frame, flag.at?)));
        Vec::from_iter(points.filter(is_in_sight))
    };
    let is_shown = picture.views.iter().flatten().any(|view| !in_sight(view).is_empty());
    if action.key().kind == Kind::Node || !is_shown {
        return Vec::from_iter(anchor(picture, frame, action, after));
    }
    let mut points = in_sight(frame);
    points.dedup();
    points
}

/// Beside `point`, if there is room.
fn draw_number(svg: &mut Svg, point: Coord, number: usize, taken: &mut Taken) {
    let spots = [(13.0, -13.0), (-13.0, -13.0), (13.0, 13.0), (-13.0, 13.0)]
        .map(|offset| point + offset.into());
    if let Some(Coord { x, y }) = spots.into_iter().find(|&spot| taken.claim(spot, 20.0)) {
        svg.tag(format_args!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"10\" fill=\"{INK}\" stroke=\"white\"/>"
        ));
        svg.text(
            [x, y + 4.5],
            "white",
            "text-anchor=\"middle\" font-size=\"12\" font-weight=\"bold\"",
            &number.to_string(),
        );
    }
}

fn is_in_sight(point: &Coord) -> bool {
    (0.0..PANEL_WIDTH).contains(&point.x) && (0.0..PANEL_HEIGHT).contains(&point.y)
}

/// The middle one of an object's changed positions that are in sight.
fn anchor(picture: &Picture, frame: &Frame, action: &Action, after: bool) -> Option<Coord> {
    let side = if after { action.sides().1 } else { action.sides().0 };
    let locations = side
        .and_then(|side| side.element.location())
        .map(|own| vec![own])
        .or_else(|| picture.focus.get(&action.key()).filter(|focus| !focus.is_empty()).cloned())
        .unwrap_or_else(|| {
            action.old.iter().chain([&action.new]).flat_map(|side| side.locations()).collect()
        });
    let mut points: Vec<Coord> = locations
        .into_iter()
        .map(|location| project(frame, location))
        .filter(is_in_sight)
        .collect();
    // A retagged object is listed once for each side.
    if action.old.is_some() && action.new.element.visible && !action.geometry_changed() {
        points.truncate(points.len().div_ceil(2));
    }
    match points[..] {
        [first, second] => Some((first + second) / 2.0),
        _ => points.get(points.len() / 2).copied(),
    }
}

fn project(frame: &Frame, location: Location) -> Coord {
    frame.project(location.degrees().into())
}

fn draw_arrow(svg: &mut Svg, frame: &Frame, action: &Action, taken: &mut Taken) -> Option<()> {
    let old = action.sides().0?;
    let new = action.sides().1?;
    let from = project(frame, old.element.location()?);
    let to = project(frame, new.element.location()?);
    let length = (to - from).x.hypot((to - from).y);
    let is_near =
        |point: Coord| point.x.abs() < 2.0 * PANEL_WIDTH && point.y.abs() < 2.0 * PANEL_HEIGHT;
    if length < LEAST_ARROW_PIXELS || !is_near(from) && !is_near(to) {
        return None;
    }
    let along = (to - from) / length;
    let tip = to - along * 5.0;
    let across = Coord { x: -along.y, y: along.x };
    let [left, right] = [4.5, -4.5].map(|side| tip - along * 9.0 + across * side);
    let [from_text, tip, left, right] =
        [from, tip, left, right].map(|point| format!("{:.1} {:.1}", point.x, point.y));
    let colour = Role::Modified.colour();
    svg.tag(format_args!("<path class=\"move\" d=\"M{from_text}L{tip}L{left}L{right}L{tip}\" fill=\"{colour}\" stroke=\"{colour}\" stroke-width=\"1.4\"/>"));
    if length >= LABELLED_ARROW_PIXELS {
        label(svg, (from + to) / 2.0, &distance_text(moved_metres(action)?), taken);
    }
    Some(())
}

/// Below or above `point`, if there is room.
fn label(svg: &mut Svg, point: Coord, text: &str, taken: &mut Taken) -> bool {
    let width = CHARACTER_PIXELS * text.chars().count() as f64;
    let x = point.x.clamp(width / 2.0 + 4.0, PANEL_WIDTH - width / 2.0 - 4.0);
    let spot = [17.0, -34.0]
        .map(|below| Coord { x, y: point.y + below })
        .into_iter()
        .find(|&spot| taken.claim(spot, width));
    spot.inspect(|spot| {
        svg.text([spot.x, spot.y + 4.5], INK, &format!("text-anchor=\"middle\" {RIMMED}"), text)
    })
    .is_some()
}

/// The middles and widths of the marks so far, which are one line high.
struct Taken(Vec<(Coord, f64)>);

impl Taken {
    fn claim(&mut self, spot: Coord, width: f64) -> bool {
        let overlaps = |(other, wide): &(Coord, f64)| {
            (spot.x - other.x).abs() < (width + wide) / 2.0 && (spot.y - other.y).abs() < 18.0
        };
        let is_free = (9.0..PANEL_HEIGHT - 9.0).contains(&spot.y) && !self.0.iter().any(overlaps);
        self.0.extend(is_free.then_some((spot, width)));
        is_free
    }
}
