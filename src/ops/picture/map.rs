//! One of a picture's two maps.

use geo::LineString;

use super::frame::Frame;
use crate::format::svg::{FAINT_INK, INK, Svg, round_step};
use crate::geometry::{Region, Shape};
use crate::model::{Action, Kind, Placed};

pub const PANEL_WIDTH: f64 = 480.0;
pub const PANEL_HEIGHT: f64 = 380.0;

/// What happened to an element, in the order of drawing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Parent,
    Modified,
    Deleted,
    Created,
}

impl Role {
    pub const LEGEND: [Role; 4] = [Role::Created, Role::Modified, Role::Deleted, Role::Parent];

    pub fn of(action: &Action) -> Role {
        match action.sides() {
            (_, None) => Role::Deleted,
            (None, _) => Role::Created,
            _ if action.is_parent() => Role::Parent,
            _ => Role::Modified,
        }
    }

    pub fn label(self) -> &'static str {
        ["changed by its members", "modified", "deleted", "created"][self as usize]
    }

    /// From Okabe and Ito's palette, which colour-blind readers can tell apart.
    pub fn colour(self) -> &'static str {
        ["#7d7d7d", "#0072b2", "#d55e00", "#009e73"][self as usize]
    }

    pub fn stroke(self) -> String {
        format!("stroke=\"{}\" stroke-width=\"2.2\"", self.colour())
    }
}

pub fn draw(
    svg: &mut Svg,
    [left, top]: [f64; 2],
    frame: Option<&Frame>,
    actions: &[Action],
    after: bool,
) {
    // An inner <svg> clips what is in it.
    svg.tag(format_args!(
        "<svg x=\"{left}\" y=\"{top}\" width=\"{PANEL_WIDTH}\" height=\"{PANEL_HEIGHT}\">"
    ));
    svg.tag(format_args!(
        "<rect width=\"100%\" height=\"100%\" fill=\"#f7f6f2\" stroke=\"#bbbbbb\"/>"
    ));
    if let Some(frame) = frame {
        let view = Region::new(vec![frame.surroundings().to_polygon()]);
        let mut layers: Vec<&Action> = actions.iter().collect();
        layers.sort_by_key(|action| (std::cmp::Reverse(action.key().kind), Role::of(action)));
        for action in layers {
            let (old, new) = action.sides();
            if let Some(old) = old.filter(|_| {
                after && action.key().kind != Kind::Relation && action.geometry_changed()
            }) {
                svg.tag(format_args!("<g opacity=\"0.3\" stroke-dasharray=\"2 5\">"));
                draw_side(svg, frame, &view, old, Role::of(action));
                svg.tag(format_args!("</g>"));
            }
            if let Some(side) = if after { new } else { old } {
                draw_side(svg, frame, &view, side, Role::of(action));
            }
        }
        draw_scale(svg, frame);
    } else {
        let middle = [PANEL_WIDTH / 2.0, PANEL_HEIGHT / 2.0];
        svg.text(middle, FAINT_INK, "text-anchor=\"middle\"", "Nothing here has a position");
    }
    svg.tag(format_args!("</svg>"));
}

fn draw_side(svg: &mut Svg, frame: &Frame, view: &Region, side: &Placed, role: Role) {
    let Some(shape) = view.clip(&Shape::of(side)) else { return };
    let path = |line: &LineString| {
        let points = line.coords().map(|&point| frame.project(point));
        format!(
            "M{}",
            points
                .map(|point| format!("{:.1} {:.1}", point.x, point.y))
                .collect::<Vec<_>>()
                .join("L")
        )
    };
    let (colour, is_relation) = (role.colour(), side.element.kind() == Kind::Relation);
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
    let (pixels, y) = (metres / frame.metres_per_pixel(), PANEL_HEIGHT - 16.0);
    svg.tag(format_args!("<path d=\"M12 {y}v5h{pixels:.1}v-5\" fill=\"none\" stroke=\"{INK}\"/>"));
    let label =
        if metres >= 1000.0 { format!("{} km", metres / 1000.0) } else { format!("{metres} m") };
    svg.text([16.0, y], INK, "font-size=\"11\"", &label);
}
