//! The files of the planet's changeset feed: what mappers say of their changesets.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::xml::{MEND, Reader};
use crate::model::Time;
use crate::sys::input::Input;

/// Real files have a few hundred kilobytes.
const MAX_BYTES: u64 = 256 << 20;
/// The fields of a comment that a summary takes over.
pub const FIELDS: [&str; 4] = ["comment", "editor", "source", "hashtags"];

/// Each changeset's id and its `FIELDS`, with `user` and `created_at`.
pub fn read(input: Input) -> Result<Vec<(u32, Value)>> {
    let (mut xml, mut comments) = (Reader::new(input), Vec::new());
    let mut read_all = || {
        xml.root("osm", "a file of the changeset feed")?;
        while xml.child()? {
            anyhow::ensure!(
                xml.input().offset() <= MAX_BYTES,
                "past the limit of {} MiB; {MEND}",
                MAX_BYTES >> 20
            );
            if xml.name() == "changeset" {
                comments.push(changeset(&mut xml)?)
            } else {
                xml.skip()?
            }
        }
        Ok(())
    };
    read_all().map_err(|error| xml.input().locate(error))?;
    Ok(comments)
}

fn changeset(xml: &mut Reader) -> Result<(u32, Value)> {
    let [id, user, created] = xml.attributes(["id", "user", "created_at"])?;
    let id = id
        .and_then(|id| id.parse().ok())
        .with_context(|| format!("a changeset has no id; {MEND}"))?;
    let created =
        created.and_then(|text| Time::parse_full(&text).ok()).map(|time| time.to_string());
    let mut comment = json!({"user": user, "created_at": created, "comment": null, "editor": null, "source": null});
    let mut listed = String::new();
    while xml.child()? {
        if let ("tag", [Some(key), Some(value)]) = (xml.name(), xml.attributes(["k", "v"])?) {
            match &*key {
                "comment" | "source" => comment[&*key] = value.into(),
                "created_by" => comment["editor"] = value.into(),
                "hashtags" => listed = value.into(),
                _ => {}
            }
        }
        xml.skip()?;
    }
    comment["hashtags"] = hashtags(&listed, comment["comment"].as_str().unwrap_or_default()).into();
    Ok((id, comment))
}

/// Some editors list them in a tag; with others they stand only in the comment.
fn hashtags(listed: &str, comment: &str) -> Vec<String> {
    let in_comment = comment.split_whitespace().filter(|word| word.starts_with('#'));
    let in_comment =
        in_comment.map(|word| word.trim_end_matches(|last: char| last.is_ascii_punctuation()));
    let mut all: Vec<String> = Vec::new();
    for tag in listed.split(';').map(str::trim).chain(in_comment) {
        if tag.chars().any(char::is_alphabetic) && !all.iter().any(|known| known == tag) {
            all.push(tag.into());
        }
    }
    all
}
