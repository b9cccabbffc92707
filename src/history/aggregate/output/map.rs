//! A shaded map of regions or cells: one panel for each reducer and each combination of other keys.

use std::collections::BTreeMap;

use geo::{Coord, LineString, Rect};

use super::{number, with_unit};
use crate::base::format::svg::{FAINT_INK, INK, Svg, shorten};
use crate::base::format::xml::escape;
use crate::base::geometry::Shape;
use crate::history::aggregate::columns::{Column, Columns};
use crate::history::aggregate::group::Datum;
use crate::history::aggregate::tally::{Results, Row};

const WIDTH: f64 = 940.0;
const MAP_LEFT: f64 = 20.0;
const MAP_WIDTH: f64 = 700.0;
const MAP_HEIGHTS: [f64; 2] = [200.0, 640.0];
const HEADING_HEIGHT: f64 = 50.0;
const FOOT_HEIGHT: f64 = 40.0;
const MAX_PANELS: usize = 12;
/// From ColorBrewer's YlGnBu, light to dark.
const SHADES: [&str; 6] = ["#ffffcc", "#c7e9b4", "#7fcdbb", "#41b6c4", "#2c7fb8", "#253494"];
const NO_VALUE: &str = "#e6e6e6";

/// A row with its place and that place's name.
type Patch<'a> = (&'a Row, Shape, String);

pub fn draw(results: &Results, columns: &Columns, place: impl Fn(&Row) -> Option<Shape>) -> String {
    let is_place = |column: &Column| matches!(column, Column::Regions(..) | Column::Grid(_));
    let mut groups = BTreeMap::<Vec<&Datum>, Vec<Patch>>::new();
    for row in &results.rows {
        let keys = |of_place| {
            row.0
                .iter()
                .zip(&columns.all)
                .filter(move |(_, column)| is_place(column) == of_place)
                .map(|(key, _)| key)
        };
        let patch = place(row).map(|shape| (row, shape, joined(keys(true))));
        groups.entry(keys(false).collect()).or_default().extend(patch);
    }
    let corners = groups.values().flatten().flat_map(|(_, shape, _)| shape.coordinates());
    let frame = Frame::around(geo::BoundingRect::bounding_rect(&LineString::from_iter(corners)));
    let panels = results
        .result_names
        .iter()
        .enumerate()
        .flat_map(|reducer| groups.iter().map(move |group| (reducer, group)));
    let count = results.result_names.len() * groups.len();
    let panel_height = HEADING_HEIGHT + frame.height;
    let height = panel_height * count.min(MAX_PANELS) as f64 + FOOT_HEIGHT;
    let title =
        format!("{} by {}", results.result_names.join(", "), results.key_names.join(" and "));
    let mut svg = Svg::new(WIDTH, height, &title);
    for (index, ((reducer, name), (keys, patches))) in panels.take(MAX_PANELS).enumerate() {
        let top = panel_height * index as f64 + HEADING_HEIGHT;
        let heading = format!("{} {}", with_unit(name), joined(keys.iter().copied()));
        svg.text(
            [MAP_LEFT, top - 18.0],
            INK,
            "font-size=\"17\" font-weight=\"bold\"",
            &shorten(heading.trim(), 90),
        );
        // The same classes in each panel of a reducer, so that they can be compared.
        let classes = classes(results.rows.iter().map(|row| number(&row.1[reducer])));
        for (row, shape, name) in patches {
            let value = number(&row.1[reducer]);
            let shade = classes
                .iter()
                .position(|class| value <= class[1])
                .map_or(NO_VALUE, |class| shade(class, classes.len()));
            let outline: String = shape.rings().map(|ring| frame.path(ring, top)).collect();
            svg.tag(format_args!(
                "<path d=\"{outline}\" fill=\"{shade}\" fill-rule=\"evenodd\" stroke=\"{FAINT_INK}\" stroke-width=\"0.3\"><title>{}: {}</title></path>",
                escape(name),
                short(value)
            ));
        }
        draw_legend(
            &mut svg,
            top,
            &classes,
            patches.iter().any(|(row, ..)| number(&row.1[reducer]).is_nan()),
        );
    }
    let remark = match count {
        0 => "Nothing matched. ".into(),
        1..=MAX_PANELS => String::new(),
        _ => format!("{} more maps are not shown. ", count - MAX_PANELS),
    };
    svg.text(
        [MAP_LEFT, height - 14.0],
        FAINT_INK,
        "",
        &format!("{remark}Map data © OpenStreetMap contributors"),
    );
    svg.finish()
}

fn joined<'a>(keys: impl Iterator<Item = &'a Datum>) -> String {
    keys.map(Datum::to_string).collect::<Vec<_>>().join(" & ")
}

/// The least and greatest value of each class. The least value has a class to itself, since it is
/// often a zero that most places have, and the others hold about as many places each.
fn classes(values: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
    let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    values.sort_unstable_by(f64::total_cmp);
    let mut rest = &values[..];
    let mut classes = Vec::new();
    while !rest.is_empty() {
        let share =
            if classes.is_empty() { 1 } else { rest.len().div_ceil(SHADES.len() - classes.len()) };
        let greatest = rest[share - 1];
        classes.push([rest[0], greatest]);
        rest = &rest[rest.partition_point(|&value| value <= greatest)..];
    }
    classes
}

fn shade(class: usize, classes: usize) -> &'static str {
    SHADES[class * (SHADES.len() - 1) / (classes - 1).max(1)]
}

/// With three telling digits, or all whole ones.
fn short(value: f64) -> String {
    let scale = 10f64.powf((2.0 - value.abs().log10().floor()).clamp(0.0, 9.0));
    if value.is_nan() {
        "no value".into()
    } else {
        ((value * scale).round() / scale + 0.0).to_string()
    }
}

fn draw_legend(svg: &mut Svg, top: f64, classes: &[[f64; 2]], any_without: bool) {
    let entries = classes.iter().enumerate().rev().map(|(class, bounds)| {
        let [least, greatest] = bounds.map(short);
        (
            shade(class, classes.len()),
            if least == greatest { least } else { format!("{least} to {greatest}") },
        )
    });
    for (row, (shade, text)) in
        entries.chain(any_without.then(|| (NO_VALUE, short(f64::NAN)))).enumerate()
    {
        let x = MAP_LEFT + MAP_WIDTH + 20.0;
        let y = top + 24.0 * row as f64;
        svg.tag(format_args!("<rect x=\"{x}\" y=\"{y:.1}\" width=\"18\" height=\"18\" fill=\"{shade}\" stroke=\"{FAINT_INK}\"/>"));
        svg.text([x + 26.0, y + 14.0], INK, "", &text);
    }
}

/// A plain projection that is true to scale at the middle latitude.
struct Frame {
    north_west: Coord,
    /// Pixels for a degree.
    scale: Coord,
    height: f64,
}

impl Frame {
    fn around(bounds: Option<Rect>) -> Frame {
        let bounds = bounds.unwrap_or(Rect::new((0.0, 0.0), (1.0, 1.0)));
        let squeeze = bounds.center().y.to_radians().cos().max(0.1);
        let y = (MAP_WIDTH / squeeze / bounds.width().max(1e-7))
            .min(MAP_HEIGHTS[1] / bounds.height().max(1e-7));
        Frame {
            north_west: Coord { x: bounds.min().x, y: bounds.max().y },
            scale: Coord { x: y * squeeze, y },
            height: (y * bounds.height()).max(MAP_HEIGHTS[0]).ceil(),
        }
    }

    fn path(&self, ring: &LineString, top: f64) -> String {
        let pixel = |at: &Coord| {
            let step = *at - self.north_west;
            format!("{:.1} {:.1}", MAP_LEFT + step.x * self.scale.x, top - step.y * self.scale.y)
        };
        let mut corners: Vec<String> = ring.coords().map(pixel).collect();
        corners.dedup();
        format!("M{}Z", corners.join("L"))
    }
}
