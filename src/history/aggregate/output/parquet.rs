//! The items themselves, as GeoParquet.

use anyhow::Result;

use crate::base::expression::Contribution;
use crate::base::format::parquet::{Cells, Change, KeyType, Row, Scalar, Table, Writer};
use crate::base::sys::output::Output;
use crate::history::aggregate::columns::Column;
use crate::history::aggregate::group::{Attribute, Datum};
use crate::history::aggregate::item::{self, Clipped, Item};
use crate::history::aggregate::view::{Batch, Source};
use crate::history::aggregate::{Question, View};

impl Batch for Cells {
    fn bytes(&self) -> usize {
        self.heap_bytes()
    }
}

pub(in crate::history::aggregate) fn write_parquet(
    question: &Question,
    source: Source,
    output: Output,
) -> Result<()> {
    let table = match question.view {
        View::Snapshot => Table::Snapshots,
        View::Contribution => Table::Contributions,
    };
    let named = question.columns.names.iter().zip(&question.columns.all);
    let (keys, columns): (Vec<_>, Vec<_>) = named
        .filter_map(|(name, column)| Some(((name.as_str(), key_type(column, table)?), column)))
        .unzip();
    let mut writer = Writer::new(output, table, &keys)?;
    let push = |cells: &mut Cells, keys: &[Datum], item: &Item| {
        let texts = Vec::from_iter(keys.iter().map(Datum::to_string));
        for &slot_time in &question.times[item.slots.clone()] {
            let mut keys = keys.iter().zip(&texts);
            let key_of = |column: &&Column| match column {
                Column::Timestamp => slot_time.into(),
                _ => match keys.next() {
                    Some((Datum::Number(number), _)) => Scalar::Integer(*number),
                    key => key.map(|(_, text)| text.as_str()).into(),
                },
            };
            let row = Row {
                element: item.latest.element(),
                shape: item.latest.shape(),
                measures: item.latest.inside.measures(),
                time: Some(item.change.map_or(slot_time, |change| change.time)),
                author: item.author,
                comment: item.metadata.and_then(|metadata| metadata.comment.as_ref()),
                change: item.change.map(|change| change_of(item, change)),
            };
            row.push(table, columns.iter().map(key_of), cells);
        }
        Ok(())
    };
    question.ask(source, push, |cells| writer.write(cells))?;
    writer.finish()
}

/// None where the table has the column already.
fn key_type(column: &Column, table: Table) -> Option<KeyType> {
    match column {
        Column::Timestamp => (table == Table::Contributions).then_some(KeyType::Time),
        Column::Attribute(Attribute::User | Attribute::Changeset, _) => Some(KeyType::Integer),
        _ => Some(KeyType::Text),
    }
}

fn change_of<'a>(item: &Item<'a>, item::Change { place, .. }: item::Change) -> Change<'a> {
    let measures = |side: Option<Clipped>| side.map_or([0.0; 2], |side| side.inside.measures());
    let old = measures(item.before);
    let new = measures(item.after);
    Change {
        contrib_type: match item.contribution() {
            Contribution::Creation => "CREATION",
            Contribution::Deletion => "DELETION",
            Contribution::TagChange => "TAG",
            Contribution::GeometryChange => "GEOMETRY",
            Contribution::TagAndGeometryChange => "TAG_GEOMETRY",
            Contribution::Other => "",
        },
        is_deletion: item.after.is_none(),
        previous: place.previous,
        next: place.next,
        version: place.version,
        minor_version: place.minor_version,
        number: place.number,
        tags_before: item.before.map(|side| &side.element().tags),
        deltas: [new[0] - old[0], new[1] - old[1]],
    }
}
