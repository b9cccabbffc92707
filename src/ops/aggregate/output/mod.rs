//! Writes the results as CSV, JSON or a chart.

mod chart;

use anyhow::Result;
use serde_json::{Map, Value};

use super::Format;
use super::group::Label;
use super::reduce::Outcome;
use super::table::Results;
use crate::format::csv::{is_formula, push_field};
use crate::sys::output::{Output, print};

pub fn write(results: &Results, format: Format) -> Result<()> {
    match format {
        Format::Csv => csv(results),
        Format::Json => long_json(results),
        Format::NestedJson => print(format!("{:#}\n", nested_json(results, &results.rows, 0))),
        Format::Svg => print(chart::draw(results)?),
    }
}

/// Six decimals are finer than any measure here, and hide the noise of long sums.
fn rounded(number: f64) -> f64 {
    if number.abs() < 1e9 { (number * 1e6).round() / 1e6 + 0.0 } else { number }
}

fn csv(results: &Results) -> Result<()> {
    let harmless =
        |text: String| if is_formula(text.trim_start()) { format!("'{text}") } else { text };
    let label = |label: &Label| match label {
        Label::Text(text) => harmless(text.to_string()),
        other => other.to_string(),
    };
    let outcome = |outcome: &Outcome| match outcome {
        Outcome::Number(number) => rounded(*number).to_string(),
        Outcome::List(labels) => {
            let items = labels
                .iter()
                .map(|label| label.to_string().replace('\\', "\\\\").replace('|', "\\|"));
            harmless(items.collect::<Vec<_>>().join("|"))
        }
    };
    let header = results.key_names.iter().chain(&results.result_names).cloned().collect();
    let rows = results.rows.iter().map(|(labels, outcomes)| {
        labels.iter().map(label).chain(outcomes.iter().map(outcome)).collect()
    });
    let (mut output, mut buffer) = (Output::stdout(false)?, Vec::new());
    for fields in std::iter::once::<Vec<String>>(header).chain(rows) {
        for (index, field) in fields.iter().enumerate() {
            push_field(&mut buffer, field);
            buffer.push(if index + 1 == fields.len() { b'\n' } else { b',' });
        }
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

fn label_json(label: &Label) -> Value {
    match label {
        Label::Number(number) => (*number).into(),
        other => other.to_string().into(),
    }
}

fn outcome_json(outcome: &Outcome) -> Value {
    match outcome {
        Outcome::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (*number as i64).into()
        }
        Outcome::Number(number) => rounded(*number).into(),
        Outcome::List(labels) => labels.iter().map(label_json).collect(),
    }
}

fn long_json(results: &Results) -> Result<()> {
    let (mut output, mut buffer) = (Output::stdout(false)?, Vec::from("["));
    for (index, (labels, outcomes)) in results.rows.iter().enumerate() {
        let names = results.key_names.iter().chain(&results.result_names).cloned();
        let row: Map<_, _> = names
            .zip(labels.iter().map(label_json).chain(outcomes.iter().map(outcome_json)))
            .collect();
        buffer.extend_from_slice(if index == 0 { b"\n" } else { b",\n" });
        serde_json::to_writer(&mut buffer, &row)?;
        output.drain_if_full(&mut buffer)?;
    }
    buffer.extend_from_slice(b"\n]\n");
    output.finish(&buffer)
}

/// A single reducer's result stands bare; several are an object.
fn nested_json(results: &Results, rows: &[(Vec<Label>, Vec<Outcome>)], level: usize) -> Value {
    if level < results.key_names.len() {
        let groups = rows.chunk_by(|a, b| a.0[level] == b.0[level]);
        return groups
            .map(|group| (group[0].0[level].to_string(), nested_json(results, group, level + 1)))
            .collect();
    }
    match &rows[0].1[..] {
        [only] => outcome_json(only),
        several => {
            results.result_names.iter().cloned().zip(several.iter().map(outcome_json)).collect()
        }
    }
}
