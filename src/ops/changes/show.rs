//! Prints changesets as text to read, or their changes as lines of JSON.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::tables::Row;
use super::words;
use super::{Change, Changes, Changeset, Thing, for_each_changeset, tags};
use crate::model::{Action, Key, known};
use crate::sys::output::Output;

/// The terminal's codes.
const BOLD: u8 = 1;
const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;

pub fn run(adiffs: &[impl AsRef<Path>], as_json: bool) -> Result<()> {
    let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut text =
        Text { lines: String::new(), is_coloured: wants_colour && std::io::stdout().is_terminal() };
    let mut output = Output::stdout(false)?;
    for_each_changeset(adiffs, |changeset| {
        let changes = Changes::of(&changeset.actions);
        if as_json {
            for change in &changes.all {
                writeln!(
                    text.lines,
                    "{}",
                    escaped(&to_json(&changeset, &changes, change).to_string(), true)
                )?;
            }
        } else {
            text.changeset(&changeset, &changes);
        }
        output.write(std::mem::take(&mut text.lines).as_bytes())
    })?;
    output.finish(&[])
}

fn reference(key: Key) -> String {
    format!("{}/{}", key.kind.name(), key.id)
}

fn to_json(changeset: &Changeset, changes: &Changes, change: &Change) -> Value {
    let mut objects = Vec::from_iter(change.objects().map(|object| reference(object.key())));
    let mut seen = rustc_hash::FxHashSet::default();
    objects.retain(|object| seen.insert(object.clone()));
    let (mut tags, mut members, mut notes) = (Vec::new(), Vec::new(), Vec::new());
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

    fn changeset(&mut self, changeset: &Changeset, changes: &Changes) {
        let id = known(changeset.id()).map_or("unknown".into(), |id| id.to_string());
        self.line(Some(YELLOW), &format!("changeset {id}"));
        self.line(None, &format!("Mapper: {}", changeset.user().unwrap_or("unknown")));
        if let Some((first, last)) = changeset.times().min().zip(changeset.times().max()) {
            let end = if first < last { format!(" to {last}") } else { String::new() };
            self.line(None, &format!("Date:   {first}{end}"));
        }
        for change in &changes.all {
            self.line(None, "");
            self.line(
                Some(BOLD),
                &format!("{}: {}", change.deeds(), heading(change.things[0].action)),
            );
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
        for table in thing.tables() {
            table.against.inspect(|origin| self.line(None, &format!("    against {origin}:")));
            table.rows.iter().for_each(|row| self.row(&row.key, &row.values));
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
