//! Prints changesets as text to read, or their changes as lines of JSON.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::flags::{self, Flag};
use super::harm::{self, Loss};
use super::headline::Headline;
use super::tables::{Row, Table};
use super::{Change, Changes, Changeset, Edits, Thing, map_changesets, tags, words};
use crate::base::format::comments;
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Key, Kind, Location, known};
use crate::base::sys::log::note;
use crate::base::sys::output::Output;

/// The terminal's codes.
const BOLD: u8 = 1;
const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;
const MAGENTA: u8 = 35;

/// How to show.
pub struct Options {
    /// A line of JSON for each change.
    pub json: bool,
    /// Where to look for comments. The output then waits in memory until the last adiff is read.
    pub changesets: Vec<PathBuf>,
}

/// All that is printed of a changeset but its comment.
struct Shown {
    id: u32,
    /// The adiff's own.
    comment: Option<String>,
    /// What stands before and after it: once for a text, and for JSON once for each change.
    around_comment: Vec<[String; 2]>,
}

/// Writes to stdout.
pub fn run(adiffs: &[PathBuf], options: &Options) -> Result<()> {
    let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let is_coloured = wants_colour && std::io::stdout().is_terminal();
    let mut output = Output::stdout(false)?;
    let mut waiting = Vec::new();
    let show = |changeset| {
        let shown = Shown::of(changeset, options.json, is_coloured);
        let bytes = shown.around_comment.iter().flatten().map(String::len).sum();
        (shown, bytes)
    };
    map_changesets(adiffs, show, |shown| {
        if options.changesets.is_empty() {
            return output.write(shown.text(options.json).as_bytes());
        }
        waiting.push(shown);
        Ok(())
    })?;
    let comments = comments::find(&options.changesets, waiting.iter().map(|shown| shown.id))?;
    if comments.is_empty() && !waiting.is_empty() {
        note!(
            "warning: --changesets has none of these changesets; give their summaries or their feed"
        );
    }
    for mut shown in waiting {
        let found = comments.get(&shown.id).and_then(|comment| comment.tag("comment"));
        shown.comment = found.map(String::from).or(shown.comment);
        output.write(shown.text(options.json).as_bytes())?;
    }
    output.finish(&[])
}

impl Shown {
    fn of(changeset: Changeset, as_json: bool, is_coloured: bool) -> Shown {
        let changes = Changes::of(&changeset.actions);
        let losses = harm::losses(&changes);
        let flags = Flags::of(&changes, &losses);
        let around_comment = if as_json {
            let around = |object: Value| {
                let mut line = escaped(&object.to_string(), true);
                line.pop();
                [line, "}\n".to_owned()]
            };
            let all = changes.all.iter().chain(&flags.bystanders);
            all.map(|change| around(to_json(&changeset, &changes, change, &flags))).collect()
        } else {
            let [mut head, mut body] = [(); 2].map(|()| Text { lines: String::new(), is_coloured });
            let headline = Headline::of(&changes, &losses);
            head.head(&changeset);
            head.line(None, &format!("Did:    {}", headline.text(str::to_owned)));
            body.changes(&changes, &flags);
            vec![[head.lines, body.lines]]
        };
        Shown { id: changeset.id(), comment: changeset.comment.clone(), around_comment }
    }

    fn text(&self, as_json: bool) -> String {
        let comment = match &self.comment {
            _ if as_json => {
                format!(",\"comment\":{}", escaped(&json!(self.comment).to_string(), true))
            }
            Some(comment) => format!("Comment: {}\n", escaped(comment, false)),
            None => String::new(),
        };
        self.around_comment.iter().map(|around| around.join(&comment)).collect()
    }
}

/// A changeset's flags, for showing each with a change.
struct Flags<'a> {
    by_object: FxHashMap<Key, Vec<Flag>>,
    /// A change for each flagged relation that has none of its own, such as a route whose road was cut.
    bystanders: Vec<Change<'a>>,
}

impl<'a> Flags<'a> {
    fn of(changes: &Changes<'a>, losses: &[Loss]) -> Flags<'a> {
        let mut by_object = FxHashMap::<Key, Vec<Flag>>::default();
        for flag in flags::of_losses(changes, losses) {
            by_object.entry(flag.key).or_default().push(flag);
        }
        let mut homeless = BTreeSet::from_iter(by_object.keys().copied());
        for object in changes.all.iter().flat_map(Change::own_objects) {
            homeless.remove(&object.key());
        }
        let homeless = homeless.into_iter().filter_map(|key| changes.edits.get(key));
        Flags { by_object, bystanders: homeless.map(Change::of_parent).collect() }
    }

    /// A node's drag is told with the ways that it pulled along, if there are any.
    fn in_change(&self, change: &Change, edits: &Edits) -> Vec<&Flag> {
        let own = LazyCell::new(|| FxHashSet::from_iter(change.own_objects().map(Action::key)));
        let belongs_here = |flag: &&Flag| {
            let ways_on = |side| edits.ways_on(flag.key.id, side).iter().map(|way| way.key());
            let pulled =
                Vec::from_iter(ways_on(Old).filter(|way| ways_on(New).any(|it| it == *way)));
            let is_part = flag.key.kind == Kind::Node
                && change.things.iter().all(|it| it.action.key() != flag.key);
            !is_part || pulled.is_empty() || pulled.iter().any(|way| own.contains(way))
        };
        let flags = change.own_objects().filter_map(|it| self.by_object.get(&it.key())).flatten();
        flags.filter(belongs_here).collect()
    }
}

fn reference(key: Key) -> String {
    format!("{}/{}", key.kind.name(), key.id)
}

fn to_json(changeset: &Changeset, changes: &Changes, change: &Change, flags: &Flags) -> Value {
    let mut objects = Vec::from_iter(change.objects().map(|object| reference(object.key())));
    let mut seen = rustc_hash::FxHashSet::default();
    objects.retain(|object| seen.insert(object.clone()));
    let mut tags = Vec::new();
    let mut members = Vec::new();
    let mut notes = Vec::new();
    for thing in &change.things {
        let object = reference(thing.action.key());
        for table in thing.tables() {
            let from = table.against.map(reference);
            tags.extend(table.rows.iter().map(|Row { key, values: [old, new] }| {
                json!({"object": object, "from": from, "key": key, "old": old, "new": new})
            }));
        }
        if change.has(super::Did::Members) {
            members.extend(thing.changed_members().into_iter().map(
                |(member, [old, new])| json!({"member": reference(member), "old": old, "new": new}),
            ));
        }
        notes.extend(thing.notes(&changes.edits).iter().map(|note| format!("{object}: {note}")));
    }
    let edited = change.objects().filter(|object| object.is_edit());
    json!({
        "changeset": known(changeset.id()),
        "user": changeset.user(),
        "timestamp": edited.filter_map(|object| object.new.element.author.timestamp.known()).max().or_else(|| changeset.times().max()),
        "did": Vec::from_iter(change.did.iter().map(|did| did.name())),
        "objects": objects,
        "name": change.things.iter().find_map(|thing| tags::name(thing.action)),
        "bbox": change.place.bbox(),
        "tags": tags,
        "members": members,
        "notes": notes,
        "flags": Vec::from_iter(flags.in_change(change, &changes.edits).into_iter().map(|flag| {
            let at = flag.at.map(Location::degrees);
            json!({"flag": flag.name, "object": reference(flag.key), "detail": flag.detail, "at": at})
        })),
    })
}

/// Spells out what could drive a terminal, or reorder the line around it.
fn escaped(text: &str, is_json: bool) -> String {
    let mut safe = String::new();
    for letter in text.chars() {
        let code = u32::from(letter);
        let _ = match letter.is_control() || matches!(code, 0x2028..=0x202e | 0x2066..=0x2069) {
            true if is_json => write!(safe, "\\u{code:04x}"),
            true => write!(safe, "{}", letter.escape_default()),
            false => safe.write_char(letter),
        };
    }
    safe
}

struct Text {
    lines: String,
    is_coloured: bool,
}

impl Text {
    fn line(&mut self, style: Option<u8>, text: &str) {
        let _ = match style.filter(|_| self.is_coloured) {
            Some(code) => writeln!(self.lines, "\x1b[{code}m{}\x1b[0m", escaped(text, false)),
            None => writeln!(self.lines, "{}", escaped(text, false)),
        };
    }

    fn head(&mut self, changeset: &Changeset) {
        let id = known(changeset.id()).map_or("unknown".into(), |id| id.to_string());
        self.line(Some(YELLOW), &format!("changeset {id}"));
        self.line(None, &format!("Mapper: {}", changeset.user().unwrap_or("unknown")));
        if let Some((first, last)) = changeset.times().min().zip(changeset.times().max()) {
            let end = if first < last { format!(" to {last}") } else { String::new() };
            self.line(None, &format!("Date:   {first}{end}"));
        }
    }

    fn changes(&mut self, changes: &Changes, flags: &Flags) {
        for change in changes.all.iter().chain(&flags.bystanders) {
            self.line(None, "");
            self.line(
                Some(BOLD),
                &format!("{}: {}", change.did_in_words(), heading(change.things[0].action)),
            );
            for Flag { name, key, detail, .. } in flags.in_change(change, &changes.edits) {
                let of = if *key == change.key() { String::new() } else { format!(" ({key})") };
                self.line(Some(MAGENTA), &format!("    ! {name}{of}: {detail}"));
            }
            for (index, thing) in change.things.iter().enumerate() {
                if index > 0 {
                    self.line(Some(BOLD), &format!("  {}", heading(thing.action)));
                }
                self.thing(thing, changes);
            }
            self.others("    followed by", &change.followers);
            if change.place.bbox().is_none() {
                self.line(None, "    its place is not known");
            }
        }
        self.line(None, "");
        for (words, actions) in [
            ("Changed by their members:", &changes.parents),
            ("New versions with nothing changed:", &changes.idle),
        ] {
            self.others(words, actions);
            self.lines += if actions.is_empty() { "" } else { "\n" };
        }
    }

    fn others(&mut self, words: &str, actions: &[&Action]) {
        if !actions.is_empty() {
            let titles = Vec::from_iter(actions.iter().map(|action| words::title(action)));
            self.line(None, &format!("{words} {}", titles.join(", ")));
        }
    }

    fn thing(&mut self, thing: &Thing, changes: &Changes) {
        thing.notes(&changes.edits).iter().for_each(|note| self.line(None, &format!("    {note}")));
        let mut above = Vec::new();
        for Table { against, rows } in thing.tables() {
            match against {
                Some(origin) if rows == above => {
                    self.line(None, &format!("    the same on what was {origin}"))
                }
                _ => {
                    against
                        .inspect(|origin| self.line(None, &format!("    on what was {origin}:")));
                    rows.iter().for_each(|row| self.row(&row.key, &row.values));
                }
            }
            above = rows;
        }
        for (key, row) in thing.member_rows(&changes.edits) {
            self.row(&format!("member {key} ({})", row.key), &row.values);
        }
    }

    fn row(&mut self, key: &str, values: &[Option<String>; 2]) {
        match values {
            [Some(old), Some(new)] => {
                self.line(Some(YELLOW), &format!("    ~ {key} = {old} → {new}"))
            }
            [Some(old), None] => self.line(Some(RED), &format!("    - {key} = {old}")),
            [None, new] => self.line(
                Some(GREEN),
                &format!("    + {key} = {}", new.as_deref().unwrap_or_default()),
            ),
        }
    }
}

fn heading(action: &Action) -> String {
    words::title(action) + &words::kind(action).map(|kind| format!(" ({kind})")).unwrap_or_default()
}
