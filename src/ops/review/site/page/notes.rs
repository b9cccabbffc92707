//! Puts each kind of change into words, above all those that no map shows.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::svg::distance_text;
use crate::model::{Action, Element, Key, Kind};
use crate::ops::review::summary::flags::{is_bookkeeping, moved_metres};

const MAX_MEMBER_ROWS: usize = 100;

/// A tag or a member, before and after.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub key: String,
    pub values: [Option<String>; 2],
}

impl Row {
    pub fn is_only_white_space(&self) -> bool {
        let ink = |text: &str| String::from_iter(text.chars().filter(|letter| !is_blank(*letter)));
        matches!(&self.values, [Some(old), Some(new)] if ink(old) == ink(new))
    }

    /// A text in pieces, each with the sign to show for it if it is white space that would go unseen.
    pub fn pieces<'a>(&self, text: &'a str) -> Vec<(&'a str, Option<String>)> {
        let (show_all, mut pieces, mut start) = (self.is_only_white_space(), Vec::new(), 0);
        for (at, blank) in text.match_indices(is_blank) {
            let end = at + blank.len();
            let is_usual = matches!(blank, " " | "\u{200c}" | "\u{200d}")
                && at > 0
                && end < text.len()
                && !text[end..].starts_with(' ')
                && !text[..at].ends_with(' ');
            if show_all || !is_usual {
                let code = blank.chars().map(|letter| format!("U+{:04X}", u32::from(letter)));
                pieces.extend([
                    (&text[start..at], None),
                    (blank, Some(if blank == " " { "␣".into() } else { code.collect() })),
                ]);
                start = end;
            }
        }
        pieces.push((&text[start..], None));
        pieces
    }
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace()
        || letter.is_control()
        || matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

pub fn rows(action: &Action) -> Vec<Row> {
    let tag = |(key, values): (&str, [Option<&str>; 2])| Row {
        key: key.into(),
        values: values.map(|value| value.map(String::from)),
    };
    let mut rows = Vec::from_iter(action.tag_changes().into_iter().map(tag));
    rows.sort_by_key(|row| (is_bookkeeping(&row.key), row.key != "name"));
    if !action.is_parent() && !action.has_hidden_side() {
        let role = |roles: Vec<&str>| {
            (!roles.is_empty()).then(|| {
                Vec::from_iter(
                    roles.iter().map(|role| if role.is_empty() { "(no role)" } else { role }),
                )
                .join(", ")
            })
        };
        let member = |(key, roles): (Key, [Vec<&str>; 2])| Row {
            key: format!("member {key}"),
            values: roles.map(role),
        };
        rows.extend(changed_members(action).into_iter().take(MAX_MEMBER_ROWS).map(member));
    }
    rows
}

/// With their roles before and after.
fn changed_members(action: &Action) -> BTreeMap<Key, [Vec<&str>; 2]> {
    let mut members = BTreeMap::<Key, [Vec<&str>; 2]>::new();
    for (index, side) in <[_; 2]>::from(action.sides()).into_iter().enumerate() {
        for member in side.iter().flat_map(|side| side.element.members()) {
            members.entry(member.key()).or_default()[index].push(member.role());
        }
    }
    members.retain(|_, [old, new]| {
        old.sort_unstable();
        new.sort_unstable();
        old != new
    });
    members
}

/// Also says whether the notes must not be folded away.
pub fn describe(action: &Action) -> (Vec<String>, bool) {
    if action.has_hidden_side() {
        return (
            vec!["one of its versions is withdrawn, so the change cannot be shown".into()],
            false,
        );
    }
    let (Some(old), Some(new)) = action.sides() else { return (Vec::new(), false) };
    let (mut notes, mut is_notable) = (Vec::new(), false);
    if let Some(metres) = moved_metres(old, new).filter(|_| old.element.body != new.element.body) {
        notes.push(format!(
            "moved {}",
            match metres {
                ..0.995 => format!("{:.0} cm", (metres * 100.0).max(1.0)),
                ..9.95 => format!("{metres:.1} m"),
                _ => distance_text(metres),
            }
        ));
    } else if old.element.body != new.element.body {
        let (old, new, what) = (
            &old.element,
            &new.element,
            if action.key().kind == Kind::Way { "node" } else { "member" },
        );
        let [before, after] = [old, new].map(|side| FxHashSet::from_iter(side.children()));
        let count = |count: usize, verb| {
            (count > 0)
                .then(|| format!("{count} {what}{} {verb}", if count == 1 { "" } else { "s" }))
        };
        notes.extend(count(after.difference(&before).count(), "added"));
        notes.extend(count(before.difference(&after).count(), "removed"));
        let known = notes.len();
        let has_new_role = |[old, new]: &&[Vec<&str>; 2]| !old.is_empty() && old.len() == new.len();
        notes.extend(count(
            changed_members(action).values().filter(has_new_role).count(),
            "with a changed role",
        ));
        let [before, after] = [(old, &after), (new, &before)]
            .map(|(side, other)| Vec::from_iter(side.children().filter(|key| other.contains(key))));
        if is_reversed(&before, &after) {
            notes.push(reversal(old, new).into());
        } else if before != after {
            let sorted = |mut keys: Vec<Key>| {
                keys.sort_unstable();
                keys
            };
            notes.push(if sorted(before) == sorted(after) {
                format!("{what}s in a new order")
            } else {
                format!("{what}s repeated differently")
            });
        }
        is_notable = notes.len() > known;
    } else if action.key().kind != Kind::Node && action.geometry_changed() {
        notes.push(format!(
            "reshaped by its {}",
            if action.key().kind == Kind::Way { "nodes" } else { "members" }
        ));
    } else if !action.is_parent() && action.tag_changes().is_empty() {
        notes.push("a new version, with nothing changed".into());
    }
    (notes, is_notable)
}

/// Whether most steps between neighbours now go the other way. That also serves for rings.
fn is_reversed(before: &[Key], after: &[Key]) -> bool {
    let mut steps = FxHashMap::<[Key; 2], i64>::default();
    for pair in before.windows(2) {
        *steps.entry([pair[0], pair[1]]).or_default() += 1;
        *steps.entry([pair[1], pair[0]]).or_default() -= 1;
    }
    let agreement: i64 = after.windows(2).filter_map(|pair| steps.get(&[pair[0], pair[1]])).sum();
    after.len() > 1 && -2 * agreement > after.len() as i64 - 1
}

fn reversal(old: &Element, new: &Element) -> &'static str {
    match (new.kind(), one_way(old), one_way(new)) {
        (Kind::Relation, ..) => "members in reversed order",
        (_, Some(before), Some(after)) if before == after => {
            "reversed: this one-way now runs in the opposite direction"
        }
        _ => "reversed",
    }
}

/// Whether traffic goes with the order of the nodes, if it goes only one way.
pub fn one_way(way: &Element) -> Option<bool> {
    match way.tags.get("oneway") {
        Some("yes" | "true" | "1") => Some(true),
        Some("-1" | "reverse") => Some(false),
        None if way.tags.get("junction") == Some("roundabout")
            || way.tags.get("highway") == Some("motorway") =>
        {
            Some(true)
        }
        _ => None,
    }
}
