//! Gathers cells into row groups. The footer comes last, so an unfinished file cannot be read.

use std::io::Read;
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

use super::cells::{Cell, Cells, Content};
use super::row::Table;
use crate::sys::output::Output;

/// Before compression.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// Of a column beside the table's own.
#[derive(Clone, Copy)]
pub enum KeyType {
    Text,
    Integer,
    Time,
}

/// One column of the row group. Only the vectors of its type are used.
#[derive(Default)]
struct Leaf {
    full_level: i16,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    integers: Vec<i64>,
    doubles: Vec<f64>,
    bytes: Vec<u8>,
    lengths: Vec<usize>,
}

pub struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    output: Output,
    leaves: Vec<Leaf>,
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
        let leaves = columns
            .columns()
            .iter()
            .map(|column| Leaf { full_level: column.max_def_level(), ..Leaf::default() })
            .collect();
        let file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties(&columns)?))?;
        Ok(Writer { file, output, leaves, held_bytes: 0 })
    }

    pub fn write(&mut self, cells: Cells) -> Result<()> {
        let mut bytes = &cells.bytes[..];
        for Cell { leaf, is_repeated, content } in cells.all {
            if leaf == 0 && self.held_bytes >= ROW_GROUP_BYTES {
                self.end_row_group()?;
            }
            let (leaf, mut missing_levels) = (&mut self.leaves[usize::from(leaf)], 0);
            let mut number = [0; 8];
            match content {
                Content::Absent(levels) => missing_levels = levels,
                Content::Integer => {
                    bytes.read_exact(&mut number)?;
                    leaf.integers.push(i64::from_ne_bytes(number));
                }
                Content::Double => {
                    bytes.read_exact(&mut number)?;
                    leaf.doubles.push(f64::from_ne_bytes(number));
                }
                Content::Bytes(length) => {
                    let value;
                    (value, bytes) = bytes.split_at(length as usize);
                    leaf.bytes.extend_from_slice(value);
                    leaf.lengths.push(value.len());
                    // It needs a `ByteArray` of its own when the row group is written.
                    self.held_bytes += value.len() + size_of::<ByteArray>();
                }
            }
            leaf.definitions.push(leaf.full_level - missing_levels);
            leaf.repetitions.push(is_repeated.into());
            self.held_bytes += size_of::<(u64, i16, i16)>();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.held_bytes > 0 {
            self.end_row_group()?;
        }
        self.output.finish(&self.file.into_inner()?)
    }

    fn end_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for leaf in &mut self.leaves {
            let Some(mut column) = group.next_column()? else { break };
            let empty = Leaf { full_level: leaf.full_level, ..Leaf::default() };
            std::mem::replace(leaf, empty).write(column.untyped())?;
            column.close()?;
        }
        group.close()?;
        self.held_bytes = 0;
        self.output.write(&std::mem::take(self.file.inner_mut()))
    }
}

impl Leaf {
    fn write(self, column: &mut ColumnWriter) -> Result<usize> {
        let (definitions, repetitions) = (Some(&self.definitions[..]), Some(&self.repetitions[..]));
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
                let (all, mut end) = (ByteArray::from(self.bytes), 0);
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
        if is_id {
            properties = properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    Ok(properties.build())
}
