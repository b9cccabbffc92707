//! Writes the results as CSV, JSON, GeoJSON or a picture, or the items themselves.

mod chart;
mod items;
mod map;
#[cfg(feature = "parquet")]
mod parquet;

use anyhow::Result;
use serde_json::Value;

pub use self::items::push_item;
#[cfg(feature = "parquet")]
pub(super) use self::parquet::write_parquet;
use super::Format;
use super::columns::{Column, Columns};
use super::group::Datum;
use super::reduce::Outcome;
use super::tally::{Results, Row};
use crate::base::format::csv::{is_formula, push_field};
use crate::base::format::geojson::{Feature, Geometry};
use crate::base::geometry::Region;
use crate::base::sys::output::{Output, print};

pub fn write(
    results: &Results,
    format: Format,
    columns: &Columns,
    area: Option<&Region>,
) -> Result<()> {
    let place = |row: &Row| columns.place(&row.0, area);
    let has = |test: fn(&Column) -> bool| columns.all.iter().any(test);
    let is_chart = has(|column| matches!(column, Column::Timestamp))
        && !has(|column| matches!(column, Column::Grid(_)));
    match format {
        Format::Csv | Format::Items | Format::Parquet => csv(results),
        Format::Json => json_list(results, ["[", "]"], |row| row_json(results, row)),
        Format::NestedJson => print(format!("{:#}\n", nested_json(results, &results.rows, 0))),
        Format::GeoJson => {
            json_list(results, ["{\"type\":\"FeatureCollection\",\"features\":[", "]}"], |row| {
                let place = place(row);
                serde_json::json!(Feature {
                    properties: row_json(results, row),
                    geometry: place.as_ref().map(Geometry)
                })
            })
        }
        Format::Svg if is_chart => print(chart::draw(results)),
        Format::Svg => print(map::draw(results, columns, place)),
    }
}

/// A result's name with its unit, for a picture.
fn with_unit(name: &str) -> String {
    let measure = name
        .split([':', ',', '-'])
        .find(|word| ["share", "tag", "length", "perimeter", "area", "age"].contains(word));
    let unit = match measure {
        Some("area") => "m²",
        Some("length" | "perimeter") => "m",
        Some("age") => "days",
        _ => "",
    };
    let per = if name.starts_with("density:") { " per km²" } else { "" };
    match format!("{unit}{per}").trim() {
        "" => name.into(),
        unit => format!("{name} ({unit})"),
    }
}

fn number(outcome: &Outcome) -> f64 {
    match outcome {
        Outcome::Number(number) => *number,
        Outcome::List(_) => f64::NAN,
    }
}

/// Six decimals are finer than any measure here, and hide the noise of long sums.
fn rounded(number: f64) -> f64 {
    if number.abs() < 1e9 { (number * 1e6).round() / 1e6 + 0.0 } else { number }
}

fn csv(results: &Results) -> Result<()> {
    let harmless =
        |text: String| if is_formula(text.trim_start()) { format!("'{text}") } else { text };
    let datum = |datum: &Datum| match datum {
        Datum::Text(text) => harmless(text.to_string()),
        other => other.to_string(),
    };
    let outcome = |outcome: &Outcome| match outcome {
        Outcome::Number(number) => rounded(*number).to_string(),
        Outcome::List(data) => {
            let items = data
                .iter()
                .map(|datum| datum.to_string().replace('\\', "\\\\").replace('|', "\\|"));
            harmless(items.collect::<Vec<_>>().join("|"))
        }
    };
    let header = results.key_names.iter().chain(&results.result_names).cloned().collect();
    let rows = results.rows.iter().map(|(data, outcomes)| {
        data.iter().map(datum).chain(outcomes.iter().map(outcome)).collect()
    });
    let mut output = Output::stdout(false)?;
    let mut buffer = Vec::new();
    for fields in std::iter::once::<Vec<String>>(header).chain(rows) {
        for (index, field) in fields.iter().enumerate() {
            push_field(&mut buffer, field);
            buffer.push(if index + 1 == fields.len() { b'\n' } else { b',' });
        }
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

fn datum_json(datum: &Datum) -> Value {
    match datum {
        Datum::Number(number) => (*number).into(),
        other => other.to_string().into(),
    }
}

fn outcome_json(outcome: &Outcome) -> Value {
    match outcome {
        Outcome::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (*number as i64).into()
        }
        Outcome::Number(number) => rounded(*number).into(),
        Outcome::List(data) => data.iter().map(datum_json).collect(),
    }
}

fn row_json(results: &Results, (keys, outcomes): &Row) -> Value {
    let names = results.key_names.iter().chain(&results.result_names).cloned();
    names.zip(keys.iter().map(datum_json).chain(outcomes.iter().map(outcome_json))).collect()
}

/// One row to a line.
fn json_list(
    results: &Results,
    [opening, closing]: [&str; 2],
    to_json: impl Fn(&Row) -> Value,
) -> Result<()> {
    let mut output = Output::stdout(false)?;
    let mut buffer = Vec::from(opening);
    for (index, row) in results.rows.iter().enumerate() {
        buffer.extend_from_slice(if index == 0 { b"\n" } else { b",\n" });
        serde_json::to_writer(&mut buffer, &to_json(row))?;
        output.drain_if_full(&mut buffer)?;
    }
    buffer.extend(format!("\n{closing}\n").bytes());
    output.finish(&buffer)
}

/// A single reducer's result stands bare; several are an object.
fn nested_json(results: &Results, rows: &[Row], level: usize) -> Value {
    if level < results.key_names.len() {
        let groups = rows.chunk_by(|a, b| a.0[level] == b.0[level]);
        return groups
            .map(|group| (group[0].0[level].to_string(), nested_json(results, group, level + 1)))
            .collect();
    }
    match rows.first().map_or(&[][..], |row| &row.1) {
        [only] => outcome_json(only),
        several => {
            results.result_names.iter().cloned().zip(several.iter().map(outcome_json)).collect()
        }
    }
}
