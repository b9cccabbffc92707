//! Draws an adiff as two maps, before and after, with a legend and the tag changes.

mod frame;
mod map;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use self::frame::Frame;
use self::map::{PANEL_HEIGHT, PANEL_WIDTH, Role};
use crate::format::adiff::for_each_action;
use crate::format::svg::{FAINT_INK, INK, Svg, shorten};
use crate::model::Action;
use crate::sys::output::print;

const MARGIN: f64 = 20.0;
const WIDTH: f64 = 2.0 * PANEL_WIDTH + 3.0 * MARGIN;
const PANEL_TOP: f64 = 84.0;
const LINE_HEIGHT: f64 = 19.0;
const MAX_TAG_LINES: usize = 40;

/// Writes a self-contained SVG to stdout. The adiff is held in memory.
pub fn run(adiff: &Path) -> Result<()> {
    run_all(&[adiff])
}

/// The same, with several adiffs in one picture.
pub fn run_all(adiffs: &[impl AsRef<Path>]) -> Result<()> {
    let mut actions = Vec::new();
    for_each_action(adiffs, |action| {
        actions.push(action);
        Ok(())
    })?;
    let (title, subtitle) = headings(&actions);
    let tag_lines = tag_lines(&actions);
    let legend_y = PANEL_TOP + PANEL_HEIGHT + 26.0;
    let height = legend_y + 60.0 + LINE_HEIGHT * tag_lines.len() as f64;

    let mut svg = Svg::new(WIDTH, height, &title);
    svg.text([MARGIN, 30.0], INK, "font-size=\"19\" font-weight=\"bold\"", &title);
    svg.text([MARGIN, 50.0], FAINT_INK, "", &subtitle);
    let frame = Frame::around(&actions, [PANEL_WIDTH, PANEL_HEIGHT]);
    for (after, heading, left) in
        [(false, "Before", MARGIN), (true, "After", PANEL_WIDTH + 2.0 * MARGIN)]
    {
        svg.text([left, PANEL_TOP - 8.0], INK, "font-weight=\"bold\"", heading);
        map::draw(&mut svg, [left, PANEL_TOP], frame.as_ref(), &actions, after);
    }
    let mut x = MARGIN;
    for role in Role::LEGEND {
        let label = format!(
            "{} ({})",
            role.label(),
            actions.iter().filter(|action| Role::of(action) == role).count()
        );
        svg.tag(format_args!(
            "<path d=\"M{x} {}h22\" fill=\"none\" {}/>",
            legend_y - 4.0,
            role.stroke()
        ));
        svg.text([x + 30.0, legend_y], INK, "", &label);
        x += 56.0 + 7.0 * label.len() as f64;
    }
    svg.text([MARGIN, legend_y + 32.0], INK, "font-weight=\"bold\"", "Tag changes");
    for (number, (element, colour, change)) in (1..).zip(&tag_lines) {
        let y = legend_y + 34.0 + LINE_HEIGHT * f64::from(number);
        svg.text([MARGIN, y], FAINT_INK, "", element);
        svg.text([MARGIN + 300.0, y], colour, "", change);
    }
    let credit = "© OpenStreetMap contributors, ODbL";
    svg.text(
        [WIDTH - MARGIN, height - 8.0],
        FAINT_INK,
        "font-size=\"11\" text-anchor=\"end\"",
        credit,
    );
    print(svg.finish())
}

fn headings(actions: &[Action]) -> (String, String) {
    let authors = || {
        actions.iter().filter(|action| !action.is_parent()).map(|action| &action.new.element.author)
    };
    let changesets: BTreeSet<_> =
        authors().map(|author| author.changeset).filter(|&id| id != 0).collect();
    let users: BTreeSet<_> =
        authors().map(|author| author.user.as_str()).filter(|user| !user.is_empty()).collect();
    let what = match Vec::from_iter(changesets)[..] {
        [] => "Map changes".to_owned(),
        [only] => format!("Changeset {only}"),
        ref several => format!("{} changesets", several.len()),
    };
    let who = match Vec::from_iter(users)[..] {
        [] => String::new(),
        [only] => format!(" by {}", shorten(only, 50)),
        ref several => format!(" by {} mappers", several.len()),
    };
    let times = || authors().filter_map(|author| author.timestamp.known());
    let when = match times().min().zip(times().max()) {
        Some((first, last)) if first < last => format!("{first} to {last}"),
        Some((only, _)) => only.to_string(),
        None => String::new(),
    };
    (what + &who, when)
}

/// (element, colour, change). Changes to what stays on the map come first: they hide best.
fn tag_lines(actions: &[Action]) -> Vec<(String, &'static str, String)> {
    let mut sorted: Vec<&Action> = actions.iter().collect();
    sorted.sort_by_key(|action| {
        ["modify", "delete"].iter().position(|verb| *verb == action.verb()).unwrap_or(2)
    });
    let (mut lines, mut left_out) = (Vec::new(), 0);
    for action in sorted {
        let mut sides = [&action.new].into_iter().chain(&action.old);
        let name = sides.find_map(|side| side.element.tags.get("name")).unwrap_or_default();
        let mut element = shorten(&format!("{} {name}", action.key()), 38);
        let tags = action.tag_changes().into_iter().map(|(key, values)| tag_change(key, values));
        for (role, change) in member_change(action).into_iter().chain(tags) {
            if lines.len() < MAX_TAG_LINES {
                lines.push((std::mem::take(&mut element), role.colour(), change));
            } else {
                left_out += 1;
            }
        }
    }
    match (lines.len(), left_out) {
        (0, _) => lines.push(("none".into(), INK, String::new())),
        (_, 1..) => lines.push((format!("and {left_out} more"), INK, String::new())),
        _ => {}
    }
    lines
}

fn tag_change(key: &str, values: [Option<&str>; 2]) -> (Role, String) {
    let key = shorten(key, 28);
    match values {
        [Some(old), Some(new)] => {
            (Role::Modified, format!("{key}: {} → {}", shorten(old, 32), shorten(new, 32)))
        }
        [Some(old), None] => (Role::Deleted, format!("− {key} = {}", shorten(old, 60))),
        [None, new] => {
            (Role::Created, format!("+ {key} = {}", shorten(new.unwrap_or_default(), 60)))
        }
    }
}

/// A relation's members may change where no map can show it.
fn member_change(action: &Action) -> Option<(Role, String)> {
    let (Some(old), Some(new)) = action.sides() else { return None };
    let [old, new] = [old, new].map(|side| {
        side.element.members().iter().map(|member| member.key()).collect::<BTreeSet<_>>()
    });
    let change = match (new.difference(&old).count(), old.difference(&new).count()) {
        (0, 0) if new.is_empty() || !action.members_changed() => return None,
        (0, 0) => "(members: new order or roles)".to_owned(),
        (added, removed) => format!("(members: {added} added, {removed} removed)"),
    };
    Some((Role::Modified, change))
}
