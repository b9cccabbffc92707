//! One of a picture's two maps.

use geo::LineString;
use rustc_hash::FxHashSet;

use super::Picture;
use super::frame::{Frame, PANEL_HEIGHT, PANEL_WIDTH};
use super::marks::{self, RIMMED};
use super::role::Role;
use crate::base::format::svg::{FAINT_INK, INK, Svg, distance_text, round_step};
use crate::base::geometry::{Region, Shape};
use crate::base::model::{Action, Author, Bounds, Element, Key, Kind, Member, Placed};
use crate::base::sys::order::Order;

pub fn draw(picture: &Picture, frame: Option<&Frame>, after: bool, attributes: &str) -> String {
    let mut svg = Svg::inner(PANEL_WIDTH, PANEL_HEIGHT, attributes);
    let panel = format!("width=\"{PANEL_WIDTH}\" height=\"{PANEL_HEIGHT}\"");
    svg.tag(format_args!("<rect {panel} fill=\"#f7f6f2\"/>"));
    let Some(frame) = frame else {
        let middle = [PANEL_WIDTH / 2.0, PANEL_HEIGHT / 2.0];
        svg.text(middle, FAINT_INK, "text-anchor=\"middle\"", "Nothing here has a position");
        return svg.finish();
    };
    picture.tiles.inspect(|tiles| tiles.draw(&mut svg, frame));
    let view = Region::new(vec![frame.surroundings().to_polygon()]);
    let mut layers: Vec<&Action> = picture.actions.clone();
    layers.order_by_key(|action| (std::cmp::Reverse(action.key().kind), Role::of(action)));
    for action in layers {
        let (old, new) = action.sides();
        let role = Role::of(action);
        if let Some(old) = old
            .filter(|_| after && action.key().kind != Kind::Relation && action.geometry_changed())
        {
            svg.group("opacity=\"0.3\" stroke-dasharray=\"2 5\"", |svg| {
                draw_side(svg, frame, &view, old, role)
            });
        }
        if let Some(side) = if after { new } else { old } {
            draw_side(&mut svg, frame, &view, side, role);
        }
        if let (Some(old), Some(new)) = (old, new) {
            svg.group(if after { "stroke-dasharray=\"2 5\"" } else { "" }, |svg| {
                draw_members(svg, frame, &view, [old, new], Role::Deleted);
            });
            if after {
                draw_members(&mut svg, frame, &view, [new, old], Role::Created);
            }
        }
    }
    marks::draw(&mut svg, picture, frame, after);
    draw_scale(&mut svg, frame);
    if let Some(tiles) = picture.tiles {
        let style = format!("font-size=\"10\" text-anchor=\"end\" {RIMMED}");
        svg.text([PANEL_WIDTH - 5.0, PANEL_HEIGHT - 6.0], INK, &style, &tiles.credit);
    }
    svg.tag(format_args!("<rect {panel} fill=\"none\" stroke=\"#bbbbbb\"/>"));
    svg.finish()
}

/// The members that one side of a relation has, and the other lacks.
fn draw_members(
    svg: &mut Svg,
    frame: &Frame,
    view: &Region,
    [side, other]: [&Placed; 2],
    role: Role,
) {
    let kept: FxHashSet<Key> = other.element.members().iter().map(Member::key).collect();
    for (member, line) in side.element.members().iter().zip(&side.lines) {
        if !kept.contains(&member.key()) {
            let element = Element::tombstone(Kind::Way.key(0), 0, Author::default());
            draw_side(svg, frame, view, &Placed { element, lines: vec![line.clone()] }, role);
        }
    }
}

fn draw_side(svg: &mut Svg, frame: &Frame, view: &Region, side: &Placed, role: Role) {
    let in_sight = Bounds::around(side.locations()).is_some_and(|bounds| view.may_meet(bounds));
    let Some(shape) = in_sight.then(|| view.clip(&Shape::of(side))).flatten() else { return };
    let path = |line: &LineString| {
        let points = line.coords().map(|&point| frame.project(point));
        let mut corners: Vec<_> =
            points.map(|point| format!("{:.1} {:.1}", point.x, point.y)).collect();
        corners.dedup();
        format!("M{}", corners.join("L"))
    };
    let colour = role.colour();
    let is_relation = side.element.kind() == Kind::Relation;
    // A relation is a halo, so that the ways on top of it stay visible.
    let stroke = match is_relation {
        true => format!("stroke=\"{colour}\" stroke-width=\"9\" stroke-opacity=\"0.22\""),
        false => role.stroke(),
    };
    let rings: String = shape.rings().map(|ring| path(ring) + "Z").collect();
    if !rings.is_empty() {
        let opacity = if is_relation { 0.05 } else { 0.18 };
        svg.tag(format_args!("<path d=\"{rings}\" fill=\"{colour}\" fill-opacity=\"{opacity}\" fill-rule=\"evenodd\" {stroke}/>"));
    }
    if !shape.lines.is_empty() {
        svg.tag(format_args!(
            "<path d=\"{}\" fill=\"none\" {stroke}/>",
            shape.lines.iter().map(path).collect::<String>()
        ));
    }
    let look = match (is_relation, side.element.tags.is_empty()) {
        (true, _) => "r=\"8\" fill-opacity=\"0.22\"",
        (false, true) => "r=\"2.6\"",
        (false, false) => "r=\"5\" stroke=\"white\"",
    };
    for point in shape.points.iter().map(|&point| frame.project(point)) {
        svg.tag(format_args!(
            "<circle cx=\"{:.1}\" cy=\"{:.1}\" fill=\"{colour}\" {look}/>",
            point.x, point.y
        ));
    }
}

fn draw_scale(svg: &mut Svg, frame: &Frame) {
    let metres = round_step(frame.metres_per_pixel() * PANEL_WIDTH / 4.0);
    let pixels = metres / frame.metres_per_pixel();
    let y = PANEL_HEIGHT - 16.0;
    svg.tag(format_args!("<path d=\"M12 {y}v5h{pixels:.1}v-5\" fill=\"none\" stroke=\"{INK}\"/>"));
    svg.text([16.0, y], INK, &format!("font-size=\"11\" {RIMMED}"), &distance_text(metres));
}
