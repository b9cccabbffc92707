//! Turns an adiff into GeoJSON features, one for each side of each action.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::base::format::adiff::Reader;
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::files::{Give, read_each};
use crate::base::format::geojson::{Feature, Geometry, Numbering, tags_object, user_name};
use crate::base::geometry::Shape;
use crate::base::model::{Action, Author, Time, known};
use crate::base::sys::input::Input;
use crate::base::sys::order::map_of;
use crate::base::sys::output::Output;

/// Writes one feature to a line on stdout; with `collection`, inside a FeatureCollection.
pub fn run(adiffs: &[PathBuf], collection: bool) -> Result<()> {
    let mut output = Output::stdout(false)?;
    let (opening, between, closing) = match collection {
        true => ("{\"type\":\"FeatureCollection\",\"features\":[\n", ",\n", "]}\n"),
        false => ("", "\n", ""),
    };
    let mut buffer = Vec::from(opening);
    let mut any = false;
    let mut numbering = Numbering::default();
    read_each(
        adiffs,
        |adiff, give| read(adiff.as_ref(), give),
        |feature| {
            if std::mem::replace(&mut any, true) {
                buffer.extend_from_slice(between.as_bytes());
            }
            numbering.push(&mut buffer, &feature);
            output.drain_if_full(&mut buffer)
        },
    )?;
    buffer.extend(any.then_some(b'\n').into_iter().chain(closing.bytes()));
    output.finish(&buffer)
}

/// Gives the text of each feature.
fn read(adiff: &Path, give: &mut Give<Vec<u8>>) -> Result<()> {
    let mut reader = Reader::new(Input::open(adiff)?);
    let mut attribution = Attribution::default();
    let mut text = Vec::new();
    while let Some(action) = reader.next_action()? {
        let by = attribution.author(&action, &reader);
        let change = Change::of(&action, &by);
        for (name, side) in action.old.iter().map(|old| ("old", old)).chain([("new", &action.new)])
        {
            let (shape, complete) = Shape::exact(side);
            let element = &side.element;
            let author = &side.element.author;
            let properties = Properties {
                action: action.verb(),
                side: name,
                r#type: element.kind().name(),
                id: element.id,
                version: known(element.version),
                visible: element.visible,
                timestamp: author.timestamp.known(),
                changeset: known(author.changeset),
                uid: known(author.uid),
                user: user_name(author),
                tags: tags_object(&element.tags),
                change: &change,
                complete,
            };
            text.clear();
            let geometry = Some(Geometry(&shape));
            serde_json::to_writer(&mut text, &Feature { properties, geometry })?;
            give(text.clone(), text.len())?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Properties<'a> {
    action: &'a str,
    side: &'a str,
    r#type: &'a str,
    id: u64,
    version: Option<u32>,
    visible: bool,
    timestamp: Option<Time>,
    changeset: Option<u32>,
    uid: Option<u32>,
    user: Option<&'a str>,
    tags: Value,
    #[serde(flatten)]
    change: &'a Change<'a>,
    complete: bool,
}

/// The properties that both sides share.
#[derive(Serialize)]
struct Change<'a> {
    changed: Vec<&'a str>,
    tag_changes: BTreeMap<&'a str, TagChange<'a>>,
    indirect: bool,
    by_changeset: Option<u32>,
    by_user: Option<&'a str>,
}

#[derive(Serialize)]
struct TagChange<'a> {
    old: Option<&'a str>,
    new: Option<&'a str>,
}

impl<'a> Change<'a> {
    fn of(action: &'a Action, by: &'a Author) -> Change<'a> {
        let tags = action.tag_changes().into_iter();
        let changed = [
            ("tags", tags.len() > 0),
            ("geometry", action.geometry_changed()),
            ("members", action.members_changed()),
        ];
        Change {
            changed: changed.into_iter().filter_map(|(what, did)| did.then_some(what)).collect(),
            tag_changes: map_of(tags.map(|(key, [old, new])| (key, TagChange { old, new }))),
            indirect: action.is_parent(),
            by_changeset: known(by.changeset),
            by_user: user_name(by),
        }
    }
}
