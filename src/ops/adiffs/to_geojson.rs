//! Turns an adiff into GeoJSON features, one for each side of each action.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::format::adiff::Reader;
use crate::format::files::{Give, read_each};
use crate::format::geojson::{self, Numbering, shape_geometry, tags_object, user_name};
use crate::geometry::Shape;
use crate::model::{Action, Author, Placed, known};
use crate::ops::adiffs::attribution::Attribution;
use crate::sys::input::Input;
use crate::sys::output::Output;

/// Writes one feature to a line on stdout; with `collection`, inside a FeatureCollection.
pub fn run(adiffs: &[impl AsRef<Path> + Sync], collection: bool) -> Result<()> {
    let mut output = Output::stdout(false)?;
    let (opening, between, closing) = match collection {
        true => ("{\"type\":\"FeatureCollection\",\"features\":[\n", ",\n", "]}\n"),
        false => ("", "\n", ""),
    };
    let (mut buffer, mut any) = (Vec::from(opening), false);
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
    let (mut reader, mut attribution) = (Reader::new(Input::open(adiff)?), Attribution::default());
    while let Some(action) = reader.next_action()? {
        let by = attribution.author(&action, &reader);
        for (name, side) in action.old.iter().map(|old| ("old", old)).chain([("new", &action.new)])
        {
            let text = serde_json::to_vec(&feature(&action, &by, name, side))?;
            let bytes = text.capacity();
            give(text, bytes)?;
        }
    }
    Ok(())
}

fn feature(action: &Action, by: &Author, name: &str, side: &Placed) -> Value {
    let (element, author) = (&side.element, &side.element.author);
    let tag_changes = action.tag_changes();
    let changed = [
        ("tags", !tag_changes.is_empty()),
        ("geometry", action.geometry_changed()),
        ("members", action.members_changed()),
    ];
    let changed: Vec<_> =
        changed.into_iter().filter_map(|(what, did)| did.then_some(what)).collect();
    let tag_changes = tag_changes
        .into_iter()
        .map(|(key, [old, new])| (key.into(), json!({"old": old, "new": new})));
    let (shape, complete) = Shape::exact(side);
    let geometry = shape_geometry(&shape);
    let properties = json!({
        "action": action.verb(),
        "side": name,
        "type": element.kind().name(),
        "id": element.id,
        "version": known(element.version),
        "visible": element.visible,
        "timestamp": author.timestamp.known().map(|time| time.to_string()),
        "changeset": known(author.changeset),
        "uid": known(author.uid),
        "user": user_name(author),
        "tags": tags_object(&element.tags),
        "changed": changed,
        "tag_changes": tag_changes.collect::<Map<_, _>>(),
        "indirect": action.is_parent(),
        "by_changeset": known(by.changeset),
        "by_user": user_name(by),
        "complete": complete,
    });
    geojson::feature(properties, geometry)
}
