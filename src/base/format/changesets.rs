//! What mappers say of their changesets, in the planet's changeset feed and its dump.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::summary;
use super::xml::{MEND, Reader};
use crate::base::model::Time;
use crate::base::sys::input::Input;
use crate::base::sys::order::map_of;

/// Real files of the feed have a few hundred kilobytes.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub user: Option<String>,
    pub created_at: Option<Time>,
    pub closed_at: Option<Time>,
    /// Of its discussion.
    pub comments_count: Option<u32>,
    pub tags: BTreeMap<String, String>,
}

/// What the feed says of a changeset's edits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub uid: Option<u32>,
    /// West, south, east and north. None while it has no edit with a position.
    pub bbox: Option<[f64; 4]>,
    pub edits: Option<u32>,
}

impl Comment {
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.get(key).map(String::as_str)
    }

    /// The program without its version: `JOSM` for `JOSM/1.5 (18822 en)`.
    pub fn editor(&self) -> Option<&str> {
        let text = self.tag("created_by")?;
        let is_version = |rest: &str| {
            let rest = rest.strip_prefix(['v', 'V']).unwrap_or(rest);
            rest.starts_with(|letter: char| letter.is_ascii_digit() || letter == '(')
        };
        let mut gaps = text.match_indices([' ', '/', '-', '_']).map(|(index, _)| index);
        Some(text[..gaps.find(|gap| is_version(&text[gap + 1..])).unwrap_or(text.len())].trim())
    }

    /// Some editors list them in a tag; with others they stand only in the comment.
    pub fn hashtags(&self) -> Vec<String> {
        let listed = self.tag("hashtags").unwrap_or_default().split(';').map(str::trim);
        let bare = listed.clone().filter(|tag| !tag.contains('#'));
        let words = listed.chain(self.tag("comment")).flat_map(str::split_whitespace);
        let mut all: Vec<String> = Vec::new();
        for tag in bare.map(String::from).chain(words.flat_map(hashtags_in)) {
            if tag.chars().any(char::is_alphabetic) && !all.contains(&tag) {
                all.push(tag);
            }
        }
        all
    }

    /// What a published summary tells of it. Those of stage format 2 have only four of its tags.
    pub fn of_summary(context: &summary::Context) -> Option<Comment> {
        let hashtags = context.hashtags.as_ref().map(|tags| tags.join(";"));
        let four = [
            ("comment", &context.comment),
            ("created_by", &context.editor),
            ("source", &context.source),
            ("hashtags", &hashtags),
        ];
        let known =
            four.iter().filter_map(|(key, value)| Some((key.to_string(), (*value).clone()?)));
        let tags =
            context.tags.clone().unwrap_or_else(|| map_of(known.filter(|tag| !tag.1.is_empty())));
        (!tags.is_empty()).then(|| Comment {
            tags,
            comments_count: context.comments_count,
            ..Comment::default()
        })
    }
}

/// A hashtag ends at punctuation or the next `#`. What follows a URL's `#` is none.
fn hashtags_in(word: &str) -> impl Iterator<Item = String> {
    let is_url = |before: &str| {
        before.contains("://")
            || before.contains("www.")
            || before.split_once('/').is_some_and(|(host, _)| host.contains('.'))
    };
    let ends = |letter: char| match letter {
        '-' | '_' | '&' | '+' | '\u{200c}' | '\u{200d}' => false,
        '\u{2000}'..='\u{206f}'
        | '\u{3000}'..='\u{3004}'
        | '\u{3008}'..='\u{301f}'
        | '\u{ff01}'..='\u{ff0f}' => true,
        _ => letter.is_ascii_punctuation() || "«»¡¿،؛؟।：；？".contains(letter),
    };
    let pieces = word.split('#');
    let tags = pieces.clone().zip(pieces.skip(1)).take_while(move |(before, _)| !is_url(before));
    tags.map(move |(_, tag)| {
        format!("#{}", tag.split(ends).next().unwrap_or_default().trim_end_matches(['-', '&', '+']))
    })
}

/// A whole file of the feed.
pub fn read(
    input: Input,
    wanted: impl Fn(&Listing) -> bool,
) -> Result<Vec<(u32, Comment, Listing)>> {
    let mut all = Vec::new();
    let visit =
        |id, comment, listing| all.extend(wanted(&listing).then_some((id, comment, listing)));
    for_each(input, MAX_BYTES, |_| true, visit)?;
    Ok(all)
}

pub fn for_each(
    input: Input,
    max_bytes: u64,
    wanted: impl Fn(u32) -> bool,
    mut visit: impl FnMut(u32, Comment, Listing),
) -> Result<()> {
    let mut xml = Reader::new(input);
    let mut read_all = || {
        xml.root("osm", "a file of changesets")?;
        while xml.child()? {
            anyhow::ensure!(
                xml.input().offset() <= max_bytes,
                "past the limit of {} MiB; {MEND}",
                max_bytes >> 20
            );
            let id = (xml.name() == "changeset").then(|| {
                let id = xml.attributes(["id"])?[0].as_ref().and_then(|id| id.parse().ok());
                id.with_context(|| format!("a changeset has no id; {MEND}"))
            });
            match id.transpose()? {
                Some(id) if wanted(id) => {
                    let listing = listing(&mut xml)?;
                    visit(id, comment(&mut xml)?, listing)
                }
                _ => xml.skip()?,
            }
        }
        Ok(())
    };
    read_all().map_err(|error| xml.input().locate(error))
}

fn listing(xml: &mut Reader) -> Result<Listing> {
    let [uid, edits, corners @ ..] =
        xml.attributes(["uid", "num_changes", "min_lon", "min_lat", "max_lon", "max_lat"])?;
    let [uid, edits] = [uid, edits].map(|text| text?.parse().ok());
    let bbox =
        match corners.map(|text| text?.parse::<f64>().ok().filter(|degrees| degrees.is_finite())) {
            [Some(west), Some(south), Some(east), Some(north)] => Some([west, south, east, north]),
            _ => None,
        };
    Ok(Listing { uid, bbox, edits })
}

fn comment(xml: &mut Reader) -> Result<Comment> {
    let [user, created, closed, count] =
        xml.attributes(["user", "created_at", "closed_at", "comments_count"])?;
    let [created_at, closed_at] = [created, closed].map(|text| Time::parse_full(&text?).ok());
    let comments_count = count.and_then(|count| count.parse().ok());
    let mut comment = Comment {
        user: user.map(String::from),
        created_at,
        closed_at,
        comments_count,
        ..Comment::default()
    };
    while xml.child()? {
        if let ("tag", [Some(key), Some(value)]) = (xml.name(), xml.attributes(["k", "v"])?) {
            comment.tags.insert(key.into(), value.into());
        }
        xml.skip()?;
    }
    Ok(comment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editor_loses_its_version() {
        for (text, expected) in [
            ("JOSM/1.5 (18822 en) Linux", "JOSM"),
            ("Go Map!! 4.1", "Go Map!!"),
            ("Level0 v1.2", "Level0"),
            ("bulk_upload.py/22614 Python/2.6", "bulk_upload.py"),
            ("osm-revert", "osm-revert"),
        ] {
            let comment =
                Comment { tags: [("created_by".into(), text.into())].into(), ..Comment::default() };
            assert_eq!(comment.editor(), Some(expected));
        }
    }

    #[test]
    fn hashtags_end_where_people_end_them() {
        for (text, expected) in [
            ("#town#task-12, (#é_1) see #12", "#town #task-12 #é_1"),
            ("https://osm.org/#map=1/2/3 osm.org/way/1#top #real.", "#real"),
            ("#地図、#نقشه،x #a&b's", "#地図 #نقشه #a&b"),
        ] {
            let comment =
                Comment { tags: [("comment".into(), text.into())].into(), ..Comment::default() };
            assert_eq!(comment.hashtags().join(" "), expected);
        }
    }
}
