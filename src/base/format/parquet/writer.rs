//! Gathers cells into row groups. The footer comes last, so an unfinished file cannot be read.

use std::sync::Arc;

use anyhow::{Result, bail};
use parquet::basic::{Compression, Encoding, Type as Physical, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{SchemaDescriptor, Type};
use serde_json::json;

use super::cells::{Cells, Leaf};
use super::row::Table;
use crate::base::sys::output::Output;

/// Before compression. A row group ends with the batch of cells that fills it.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// Of a column beside the table's own.
#[derive(Clone, Copy)]
pub enum KeyType {
    Text,
    Integer,
    Time,
}

pub struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    output: Output,
    leaves: Vec<Leaf>,
    /// The definition level of a value in each leaf.
    full_levels: Vec<i16>,
    held_bytes: usize,
}

impl Writer {
    /// A key whose name is taken gets `by_` before it.
    pub fn new(output: Output, table: Table, keys: &[(&str, KeyType)]) -> Result<Writer> {
        let mut fields = parse_message_type(&table.schema())?.get_fields().to_vec();
        for &(name, key_type) in keys {
            let mut name = name.to_string();
            while fields.iter().any(|field| field.name().eq_ignore_ascii_case(&name)) {
                name.insert_str(0, "by_");
            }
            fields.push(Arc::new(key_column(&name, key_type)?));
        }
        let schema = Arc::new(Type::group_type_builder("osm").with_fields(fields).build()?);
        let columns = SchemaDescriptor::new(schema.clone());
        let leaves = columns.columns().iter().map(|_| Leaf::default()).collect();
        let full_levels = columns.columns().iter().map(|column| column.max_def_level()).collect();
        let file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties(&columns)?))?;
        Ok(Writer { file, output, leaves, full_levels, held_bytes: 0 })
    }

    pub fn write(&mut self, cells: Cells) -> Result<()> {
        for (leaf, later) in self.leaves.iter_mut().zip(cells.leaves) {
            leaf.append(&later);
            self.held_bytes += later.byte_len();
        }
        if self.held_bytes >= ROW_GROUP_BYTES { self.end_row_group() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        if self.held_bytes > 0 {
            self.end_row_group()?;
        }
        self.output.finish(&self.file.into_inner()?)
    }

    fn end_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for (leaf, &full_level) in self.leaves.iter_mut().zip(&self.full_levels) {
            let Some(mut column) = group.next_column()? else { break };
            std::mem::take(leaf).write(column.untyped(), full_level)?;
            column.close()?;
        }
        group.close()?;
        self.held_bytes = 0;
        self.output.write(&std::mem::take(self.file.inner_mut()))
    }
}

impl Leaf {
    /// While it is written, when each text needs a `ByteArray` of its own.
    fn byte_len(&self) -> usize {
        let cells = self.missing_levels.len() * size_of::<(u64, i16, i16)>();
        cells + self.bytes.len() + self.lengths.len() * size_of::<ByteArray>()
    }

    fn write(self, column: &mut ColumnWriter, full_level: i16) -> Result<usize> {
        let levels = Vec::from_iter(self.missing_levels.into_iter().map(|lack| full_level - lack));
        let definitions = Some(&levels[..]);
        let repetitions = Some(&self.repetitions[..]);
        Ok(match column {
            ColumnWriter::Int32ColumnWriter(column) => {
                let Ok(numbers) = self.integers.into_iter().map(i32::try_from).collect() else {
                    bail!(
                        "a version or user id is past Parquet's limit of {}; write GeoJSON or CSV",
                        i32::MAX
                    )
                };
                let numbers: Vec<i32> = numbers;
                column.write_batch(&numbers, definitions, repetitions)?
            }
            ColumnWriter::Int64ColumnWriter(column) => {
                column.write_batch(&self.integers, definitions, repetitions)?
            }
            ColumnWriter::DoubleColumnWriter(column) => {
                column.write_batch(&self.doubles, definitions, repetitions)?
            }
            ColumnWriter::ByteArrayColumnWriter(column) => {
                let all = ByteArray::from(self.bytes);
                let mut end = 0;
                let values = Vec::from_iter(self.lengths.iter().map(|length| {
                    end += length;
                    all.slice(end - length, *length)
                }));
                column.write_batch(&values, definitions, repetitions)?
            }
            _ => unreachable!("the schema has no other type"),
        })
    }
}

fn key_column(name: &str, key_type: KeyType) -> Result<Type> {
    let declared = match key_type {
        KeyType::Text => "binary key (STRING)",
        KeyType::Integer => "int64 key",
        KeyType::Time => "int64 key (TIMESTAMP(MICROS, true))",
    };
    // The name may be a tag's key, which the schema's syntax cannot quote.
    let message = parse_message_type(&format!("message keys {{ optional {declared}; }}"))?;
    let model = &message.get_fields()[0];
    let column = Type::primitive_type_builder(name, model.get_physical_type());
    Ok(column.with_logical_type(model.get_basic_info().logical_type_ref().cloned()).build()?)
}

fn properties(columns: &SchemaDescriptor) -> Result<WriterProperties> {
    let covering = ["xmin", "ymin", "xmax", "ymax"].map(|side| (side, json!(["bbox", side])));
    // Without a `crs`, positions are longitude and latitude in WGS 84.
    let geo = json!({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": {
        "encoding": "WKB",
        "geometry_types": [],
        "orientation": "counterclockwise",
        "covering": {"bbox": serde_json::Value::from_iter(covering)},
    }}});
    let mut properties = WriterProperties::builder()
        // Gzip looks back only 32 kB, and so misses what the versions of a large geometry share.
        // It makes a history nearly three times as large.
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(3)?))
        // An index of pages would wait in memory until the footer.
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(vec![KeyValue::new("geo".into(), geo.to_string())]))
        .set_column_statistics_enabled("geometry".into(), EnabledStatistics::None);
    for column in columns.columns() {
        let path = || column.path().clone();
        let is_id = ["osm_id", "refs"].contains(&column.path().parts()[0].as_str());
        if is_id || column.physical_type() == Physical::DOUBLE || column.name() == "geometry" {
            properties = properties.set_column_dictionary_enabled(path(), false);
        }
        // No query skips a row group by what its lists hold.
        if column.max_rep_level() > 0 {
            properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::None);
        }
        if is_id {
            properties = properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    Ok(properties.build())
}
