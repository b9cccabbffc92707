//! Lays a picture out as one SVG: headings, the maps, a legend, the flags and the tag changes.

use std::collections::BTreeSet;

use super::Picture;
use super::frame::{PANEL_HEIGHT, PANEL_WIDTH};
use super::role::Role;
use crate::base::format::svg::{FAINT_INK, INK, Svg, isolated, shorten};
use crate::base::model::Action;
use crate::base::model::Side::{New, Old};
use crate::changes::fold::fold;
use crate::changes::words::{listed, title};
use crate::changes::{Changes, Did, Thing, tables};

const MARGIN: f64 = 20.0;
const WIDTH: f64 = 2.0 * PANEL_WIDTH + 3.0 * MARGIN;
const FIRST_ROW_TOP: f64 = 84.0;
const ROW_HEIGHT: f64 = PANEL_HEIGHT + 34.0;
const LINE_HEIGHT: f64 = 19.0;
const MAX_FLAG_LINES: usize = 20;
const MAX_TAG_LINES: usize = 40;

/// The object, and what is said of it in a colour.
type Row = (String, &'static str, String);

pub fn draw(picture: &Picture, credit: &str) -> String {
    let (title, subtitle) = headings(&picture.actions);
    let lists = [("Flags", flag_rows(picture)), ("Tag changes", tag_rows(picture))];
    let lists: Vec<_> = lists.into_iter().filter(|(_, rows)| !rows.is_empty()).collect();
    let notes = picture.notes();
    let mut y = FIRST_ROW_TOP + ROW_HEIGHT * picture.views.len() as f64 - 8.0;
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
        credit,
    );
    svg.finish()
}

fn flag_rows(picture: &Picture) -> Vec<Row> {
    let mut rows = Vec::new();
    for (number, (action, flags)) in (1..).zip(&picture.flagged) {
        let object = format!("{number}. {}", title(action));
        rows.extend(flags.iter().map(|flag| {
            (
                object.clone(),
                INK,
                isolated(&shorten(&format!("{}: {}", flag.name, flag.detail), 90)),
            )
        }));
    }
    cut(rows, MAX_FLAG_LINES)
}

/// What is said of a thing: where it came from, its members and its tags.
fn thing_lines(thing: &Thing, changes: &Changes) -> Vec<(Role, String)> {
    let mut lines = Vec::new();
    if thing.has_kin() || thing.did.contains(&Did::Reversed) {
        lines.push((Role::Modified, shorten(&thing.notes(&changes.edits).join("; "), 90)));
    }
    if thing.did.contains(&Did::Members) {
        let members = thing.changed_members();
        for (side, role, verb) in [(New, Role::Deleted, "removed"), (Old, Role::Created, "added")] {
            let keys = Vec::from_iter(
                members.iter().filter(|(_, roles)| roles[side].is_empty()).map(|(key, _)| *key),
            );
            lines.extend(
                (!keys.is_empty())
                    .then(|| (role, format!("(members): {} {verb}", listed(keys.into_iter())))),
            );
        }
        let moved = thing.member_moves().into_iter().map(|(key, _)| key);
        lines.extend(
            (moved.len() > 0).then(|| {
                (Role::Modified, format!("(members): {} moved in the list", listed(moved)))
            }),
        );
        lines.extend(
            lines.is_empty().then(|| (Role::Modified, "(members): new order or roles".into())),
        );
    }
    lines.extend(thing.tables().iter().flat_map(|table| &table.rows).map(describe));
    lines
}

fn tag_rows(picture: &Picture) -> Vec<Row> {
    let rows = |object: String, lines: Vec<(Role, String)>| {
        let objects = [object].into_iter().chain(std::iter::repeat(String::new()));
        objects.zip(lines).map(|(object, (role, text))| (object, role.colour(), text))
    };
    let mut single = Vec::new();
    let mut repeated = Vec::new();
    for changes in picture.changes {
        for fold in fold(changes, |key| picture.number_of(key).is_some()) {
            if let [change] = fold.changes[..] {
                single.extend(
                    change
                        .things
                        .iter()
                        .flat_map(|thing| rows(title(thing.action), thing_lines(thing, changes))),
                );
            } else {
                repeated.extend(rows(
                    format!("{} objects", fold.changes.len()),
                    fold.shared.iter().map(describe).collect(),
                ));
            }
        }
    }
    // Each gets a share, since one line for many objects says much.
    let repeated = cut(repeated, MAX_TAG_LINES / 3);
    let all = [cut(single, MAX_TAG_LINES - repeated.len()), repeated].concat();
    if all.is_empty() { vec![("none".into(), INK, String::new())] } else { all }
}

fn cut(mut rows: Vec<Row>, max: usize) -> Vec<Row> {
    if rows.len() > max {
        let more = rows.split_off(max).len();
        rows.push((format!("and {more} more"), INK, String::new()));
    }
    rows
}

fn describe(tables::Row { key, values: [old, new] }: &tables::Row) -> (Role, String) {
    let key = shorten(key, 28);
    // Two right-to-left values would change places, around an arrow that does not turn.
    let apart = |text: &str| match shorten(text, 32) {
        text if text.is_ascii() => text,
        text => format!("\u{2068}{text}\u{2069}\u{200e}"),
    };
    match (old, new.as_deref()) {
        (Some(old), Some(new)) => {
            (Role::Modified, format!("{key}: {} → {}", apart(old), apart(new)))
        }
        (Some(old), None) => (Role::Deleted, format!("− {key} = {}", shorten(old, 60))),
        (None, new) => {
            (Role::Created, format!("+ {key} = {}", shorten(new.unwrap_or_default(), 60)))
        }
    }
}

fn headings(actions: &[&Action]) -> (String, String) {
    let authors = || {
        actions.iter().filter(|action| action.is_edit()).map(|action| &action.new.element.author)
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
