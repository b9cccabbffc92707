//! Lays a picture out as one SVG: headings, the maps, a legend, the flags and the tag changes.

use std::collections::BTreeSet;

use super::frame::{PANEL_HEIGHT, PANEL_WIDTH};
use super::role::Role;
use super::{Change, Picture, title_of};
use crate::format::svg::{FAINT_INK, INK, Svg, shorten};
use crate::model::Action;

const MARGIN: f64 = 20.0;
const WIDTH: f64 = 2.0 * PANEL_WIDTH + 3.0 * MARGIN;
const FIRST_ROW_TOP: f64 = 84.0;
const ROW_HEIGHT: f64 = PANEL_HEIGHT + 34.0;
const LINE_HEIGHT: f64 = 19.0;
const MAX_FLAG_LINES: usize = 20;
const MAX_TAG_LINES: usize = 40;

/// The object, and what is said of it in a colour.
type Row = (String, &'static str, String);

pub fn draw(picture: &Picture) -> String {
    let (title, subtitle) = headings(picture.actions);
    let lists = [("Flags", flag_rows(picture)), ("Tag changes", tag_rows(picture))];
    let lists: Vec<_> = lists.into_iter().filter(|(_, rows)| !rows.is_empty()).collect();
    let (notes, mut y) =
        (picture.notes(), FIRST_ROW_TOP + ROW_HEIGHT * picture.views.len() as f64 - 8.0);
    let lines = notes.len() + lists.iter().map(|(_, rows)| rows.len() + 2).sum::<usize>();
    let height = y + 28.0 + LINE_HEIGHT * lines as f64;

    let mut svg = Svg::new(WIDTH, height, &title);
    svg.text([MARGIN, 30.0], INK, "font-size=\"19\" font-weight=\"bold\"", &title);
    svg.text([MARGIN, 50.0], FAINT_INK, "", &subtitle);
    for (index, view) in picture.views.iter().enumerate() {
        let top = FIRST_ROW_TOP + ROW_HEIGHT * index as f64;
        let before =
            picture.caption(index).map_or("Before".into(), |caption| format!("Before · {caption}"));
        for (after, heading, left) in
            [(false, &*before, MARGIN), (true, "After", PANEL_WIDTH + 2.0 * MARGIN)]
        {
            svg.text([left, top - 8.0], INK, "font-weight=\"bold\"", heading);
            let place = format!(
                "x=\"{left}\" y=\"{top}\" width=\"{PANEL_WIDTH}\" height=\"{PANEL_HEIGHT}\""
            );
            svg.tag(format_args!("{}", picture.panel(view, after, &place).trim_end()));
        }
    }
    let mut x = MARGIN;
    for (role, count) in picture.legend() {
        let label = format!("{} ({count})", role.label());
        svg.tag(format_args!("<path d=\"M{x} {}h22\" fill=\"none\" {}/>", y - 4.0, role.stroke()));
        svg.text([x + 30.0, y], INK, "", &label);
        x += 56.0 + 7.0 * label.len() as f64;
    }
    for note in notes {
        y += LINE_HEIGHT;
        svg.text([MARGIN, y], FAINT_INK, "", &note);
    }
    for (heading, rows) in lists {
        y += 2.0 * LINE_HEIGHT;
        svg.text([MARGIN, y - 2.0], INK, "font-weight=\"bold\"", heading);
        for (object, colour, text) in rows {
            y += LINE_HEIGHT;
            svg.text([MARGIN, y], FAINT_INK, "", &shorten(&object, 38));
            svg.text([MARGIN + 300.0, y], colour, "", &text);
        }
    }
    svg.text(
        [WIDTH - MARGIN, height - 8.0],
        FAINT_INK,
        "font-size=\"11\" text-anchor=\"end\"",
        "© OpenStreetMap contributors, ODbL",
    );
    svg.finish()
}

fn flag_rows(picture: &Picture) -> Vec<Row> {
    let mut rows = Vec::new();
    for (number, (action, flags)) in (1..).zip(&picture.flagged) {
        let object = format!("{number}. {}", title_of(action));
        rows.extend(flags.iter().map(|flag| {
            (object.clone(), INK, shorten(&format!("{}: {}", flag.name, flag.detail), 90))
        }));
    }
    cut(rows, MAX_FLAG_LINES)
}

fn tag_rows(picture: &Picture) -> Vec<Row> {
    let rows = |object: String, changes: &[Change]| -> Vec<Row> {
        let objects = [object].into_iter().chain(std::iter::repeat(String::new()));
        objects
            .zip(changes.iter().map(describe))
            .map(|(object, (role, text))| (object, role.colour(), text))
            .collect()
    };
    let single = picture
        .changes
        .objects
        .iter()
        .flat_map(|(action, changes)| rows(title_of(action), changes));
    let repeated = picture
        .changes
        .repeated
        .iter()
        .flat_map(|(changes, actions)| rows(format!("{} objects", actions.len()), changes));
    // Each gets a share, since one line for many objects says much.
    let repeated = cut(repeated.collect(), MAX_TAG_LINES / 3);
    let all = [cut(single.collect(), MAX_TAG_LINES - repeated.len()), repeated].concat();
    if all.is_empty() { vec![("none".into(), INK, String::new())] } else { all }
}

fn cut(mut rows: Vec<Row>, max: usize) -> Vec<Row> {
    if rows.len() > max {
        let more = rows.split_off(max).len();
        rows.push((format!("and {more} more"), INK, String::new()));
    }
    rows
}

fn describe(Change { key, old, new }: &Change) -> (Role, String) {
    let key = shorten(key, 28);
    match (old, new.as_deref()) {
        (Some(old), Some(new)) => {
            (Role::Modified, format!("{key}: {} → {}", shorten(old, 32), shorten(new, 32)))
        }
        (Some(old), None) => (Role::Deleted, format!("− {key} = {}", shorten(old, 60))),
        (None, new) => {
            (Role::Created, format!("+ {key} = {}", shorten(new.unwrap_or_default(), 60)))
        }
    }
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
