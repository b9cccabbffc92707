//! Sums up each changeset of some adiffs in one JSON object. `docs/review.md` has the fields.

pub(crate) mod flags;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::format::summary::{Flag, Summary};
use crate::model::{Action, Author, Bounds, Placed};
use crate::ops::adiffs::attribution::for_each_attributed;
use crate::sys::output::Output;

/// Prints one line for each changeset, by id. Memory holds the summaries, and one action.
pub fn run(adiffs: &[impl AsRef<Path>]) -> Result<()> {
    let mut summaries = BTreeMap::<u32, Summary>::new();
    for path in adiffs.iter().map(AsRef::as_ref) {
        let mut is_empty = true;
        for_each_attributed(&[path], |action, author| {
            is_empty = false;
            add(summaries.entry(author.changeset).or_default(), &action, &author);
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
        let changeset = (changeset != 0).then_some(changeset);
        serde_json::to_writer(&mut buffer, &Summary { changeset, ..summary })?;
        buffer.push(b'\n');
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

/// Returns the flags that the action has raised.
pub(crate) fn add<'a>(summary: &'a mut Summary, action: &Action, author: &Author) -> &'a [Flag] {
    if summary.user.is_none() {
        summary.uid = Some(author.uid).filter(|uid| *uid != 0).or(summary.uid);
        summary.user = Some(author.user.to_string()).filter(|user| !user.is_empty());
    }
    if let Some(time) = author.timestamp.known() {
        summary.start = Some(summary.start.map_or(time, |start| start.min(time)));
        summary.end = summary.end.max(Some(time));
    }
    *match action.sides() {
        _ if action.is_parent() => &mut summary.indirect,
        (None, _) => &mut summary.created,
        (_, None) => &mut summary.deleted,
        _ => &mut summary.modified,
    } += 1;
    let own = action.old.iter().chain([&action.new]).filter(|_| !action.is_parent());
    if let Some(Bounds { min, max }) = Bounds::around(own.flat_map(Placed::locations)) {
        let ([west, south], [east, north]) = (min.degrees(), max.degrees());
        let [w, s, e, n] = summary.bbox.unwrap_or([west, south, east, north]);
        summary.bbox = Some([w.min(west), s.min(south), e.max(east), n.max(north)]);
    }
    for key in action.tag_changes().into_keys() {
        *summary.keys.entry(key.into()).or_default() += 1;
    }
    let known = summary.flags.len();
    summary.flags.extend(flags::of(action).map(|flag| Flag {
        flag: flag.name.into(),
        kind: flag.key.kind.name().into(),
        id: flag.key.id,
        detail: flag.detail,
    }));
    &summary.flags[known..]
}
