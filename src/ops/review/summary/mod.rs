//! Sums up each changeset of some adiffs in one JSON object. `docs/review.md` has the fields.

pub(crate) mod flags;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use self::flags::Flag;
use crate::model::{Action, Author, Bounds, Placed, Time};
use crate::ops::adiffs::attribution::for_each_attributed;
use crate::sys::output::Output;

/// Prints one line for each changeset, by id. Memory holds the summaries, and one action.
pub fn run(adiffs: &[impl AsRef<Path>]) -> Result<()> {
    let mut summaries = BTreeMap::<u32, Summary>::new();
    for path in adiffs.iter().map(AsRef::as_ref) {
        let mut is_empty = true;
        for_each_attributed(&[path], |action, author| {
            is_empty = false;
            summaries.entry(author.changeset).or_default().add(&action, &author);
            Ok(())
        })?;
        // A changeset whose edits cancel out is known only by the name of its file.
        let name = path
            .to_str()
            .and_then(|path| path.rsplit_once("changesets/")?.1.strip_suffix(".adiff"));
        if let Some(changeset) = name.and_then(|name| name.parse().ok()).filter(|_| is_empty) {
            summaries.entry(changeset).or_default();
        }
    }
    let (mut output, mut buffer) = (Output::stdout(false)?, Vec::new());
    for (changeset, summary) in summaries {
        serde_json::to_writer(&mut buffer, &summary.to_json(changeset))?;
        buffer.push(b'\n');
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

#[derive(Default)]
pub(crate) struct Summary {
    author: Author,
    times: Option<(Time, Time)>,
    bounds: Option<Bounds>,
    /// By the name of the field.
    counts: BTreeMap<&'static str, u64>,
    keys: BTreeMap<String, u64>,
    flags: Vec<Flag>,
}

impl Summary {
    pub fn add(&mut self, action: &Action, author: &Author) {
        if self.author.user.is_empty() {
            self.author = author.clone();
        }
        if let Some(time) = author.timestamp.known() {
            self.times = Some(
                self.times.map_or((time, time), |(start, end)| (start.min(time), end.max(time))),
            );
        }
        let field = match action.sides() {
            _ if action.is_parent() => "indirect",
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "modified",
        };
        *self.counts.entry(field).or_default() += 1;
        if !action.is_parent() {
            let own =
                Bounds::around(action.old.iter().chain([&action.new]).flat_map(Placed::locations));
            self.bounds = self.bounds.into_iter().chain(own).reduce(Bounds::union);
        }
        for key in action.tag_changes().into_keys() {
            *self.keys.entry(key.into()).or_default() += 1;
        }
        self.flags.extend(flags::of(action));
    }

    pub fn to_json(&self, changeset: u32) -> Value {
        let count = |field| self.counts.get(field).unwrap_or(&0);
        let flag = |flag: &Flag| json!({"flag": flag.name, "type": flag.key.kind.name(), "id": flag.key.id, "detail": flag.detail});
        json!({
            "changeset": (changeset != 0).then_some(changeset),
            "uid": (self.author.uid != 0).then_some(self.author.uid),
            "user": Some(self.author.user.as_str()).filter(|user| !user.is_empty()),
            "start": self.times.map(|(start, _)| start.to_string()),
            "end": self.times.map(|(_, end)| end.to_string()),
            "bbox": self.bounds.map(|Bounds { min, max }| [min.degrees(), max.degrees()].concat()),
            "created": count("created"),
            "modified": count("modified"),
            "deleted": count("deleted"),
            "indirect": count("indirect"),
            "keys": self.keys.iter().map(|(key, &count)| (key.clone(), count.into())).collect::<Map<_, _>>(),
            "flags": self.flags.iter().map(flag).collect::<Value>(),
        })
    }
}
