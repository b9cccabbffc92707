//! The items themselves, as GeoJSON features.

use anyhow::Result;
use serde_json::{Value, json};

use super::{datum_json, rounded};
use crate::base::format::geojson::{Feature, Geometry, tags_object, user_name};
use crate::base::model::{Time, known};
use crate::history::aggregate::columns::{Column, Columns};
use crate::history::aggregate::group::Datum;
use crate::history::aggregate::item::Item;

/// Adds a line for each timestamp that the item spans. `keys` are all but the timestamp.
pub fn push_item(
    out: &mut Vec<u8>,
    columns: &Columns,
    times: &[Time],
    keys: &[Datum],
    item: &Item,
) -> Result<()> {
    let element = item.latest.element();
    let shape = item.latest.shape();
    let [area, length] = item.latest.inside.measures();
    let mut properties = json!({
        "type": element.kind().name(),
        "id": element.id,
        "version": known(element.version),
        "changeset": known(item.author.changeset),
        "uid": known(item.author.uid),
        "user": user_name(item.author),
        "tags": tags_object(&element.tags),
        "length": rounded(length),
        "area": rounded(area),
    });
    if let Some(change) = item.change {
        properties["contribution"] = item.contribution().name().into();
        properties["valid_from"] = change.time.to_string().into();
        properties["valid_to"] = change.place.next.map(|time| time.to_string()).into();
    }
    for &time in &times[item.slots.clone()] {
        let mut keys = keys.iter();
        if item.change.is_none() {
            properties["timestamp"] = time.to_string().into();
        }
        let key_of = |column: &Column| match column {
            Column::Timestamp => time.to_string().into(),
            _ => keys.next().map(datum_json).into(),
        };
        // Apart from the rest, since `--by` has its own `type`, `id` and `user`.
        if !columns.all.is_empty() {
            properties["groups"] = columns
                .names
                .iter()
                .cloned()
                .zip(columns.all.iter().map::<Value, _>(key_of))
                .collect();
        }
        let feature = Feature { properties: &properties, geometry: Some(Geometry(shape)) };
        serde_json::to_writer(&mut *out, &feature)?;
        out.push(b'\n');
    }
    Ok(())
}
