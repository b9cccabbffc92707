//! A time-series chart: one panel for each reducer, one line for each group.

use std::collections::BTreeMap;

use super::{number, rounded, with_unit};
use crate::base::format::svg::{FAINT_INK, INK, Svg, round_step, shorten};
use crate::base::model::Time;
use crate::base::sys::order::Order;
use crate::history::aggregate::group::Datum;
use crate::history::aggregate::tally::Results;

const WIDTH: f64 = 940.0;
const PANEL_HEIGHT: f64 = 400.0;
const PLOT_LEFT: f64 = 100.0;
const PLOT_RIGHT: f64 = 710.0;
const MAX_TIME_LABELS: usize = 6;
/// Okabe and Ito's palette. Only as many lines are drawn as it has colours.
const COLOURS: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"];

type Series = (String, Vec<(Time, f64)>);

pub fn draw(results: &Results) -> String {
    let groupings = results.key_names.join(" and ");
    let title = format!("{} by {groupings}", results.result_names.join(", "));
    let mut svg = Svg::new(WIDTH, PANEL_HEIGHT * results.result_names.len() as f64, &title);
    for (index, name) in results.result_names.iter().enumerate() {
        let top = PANEL_HEIGHT * index as f64;
        let heading = shorten(&format!("{} by {groupings}", with_unit(name)), 90);
        svg.text([PLOT_LEFT, top + 30.0], INK, "font-size=\"17\" font-weight=\"bold\"", &heading);
        draw_panel(&mut svg, top, &series(results, index));
    }
    svg.finish()
}

/// The largest first.
fn series(results: &Results, reducer: usize) -> Vec<Series> {
    let mut all = BTreeMap::<String, Vec<(Time, f64)>>::new();
    for (labels, outcomes) in &results.rows {
        let value = number(&outcomes[reducer]);
        let mut time = Time::UNKNOWN;
        let mut names = Vec::new();
        for label in labels {
            match label {
                Datum::Time(at) => time = *at,
                Datum::Text(text) if text.is_empty() => names.push("(none)".into()),
                other => names.push(other.to_string()),
            }
        }
        all.entry(names.join(" & ")).or_default().push((time, value));
    }
    let mut all: Vec<Series> = all.into_iter().collect();
    let peak =
        |series: &Series| series.1.iter().fold(0.0, |peak: f64, point| peak.max(point.1.abs()));
    all.order_by(|a, b| peak(b).total_cmp(&peak(a)));
    all
}

fn draw_panel(svg: &mut Svg, top: f64, all: &[Series]) {
    let plot_top = top + 55.0;
    let plot_bottom = top + PANEL_HEIGHT - 55.0;
    let shown = &all[..all.len().min(COLOURS.len())];
    let Some((_, first)) = shown.first() else {
        return svg.text([PLOT_LEFT, plot_top], FAINT_INK, "", "Nothing matched");
    };
    let values = || {
        shown
            .iter()
            .flat_map(|series| &series.1)
            .map(|point| point.1)
            .filter(|value| value.is_finite())
    };
    let least = values().fold(0.0, f64::min);
    let most = values().fold(0.0, f64::max);
    let least_step = if values().all(|value| value.fract() == 0.0) { 1.0 } else { 1e-6 };
    let step = round_step((most / 4.0 - least / 4.0).max(least_step));
    let low = (least / step).floor();
    let high = (most / step).ceil().max(1.0);
    let y =
        |value: f64| plot_bottom - (value / step - low) / (high - low) * (plot_bottom - plot_top);
    let start = first[0].0.unix();
    let end = first[first.len() - 1].0.unix();
    let x = |time: Time| {
        PLOT_LEFT
            + (time.unix() - start) as f64 / (end - start).max(1) as f64 * (PLOT_RIGHT - PLOT_LEFT)
    };

    for value in (low as i64..=high as i64).map(|tick| tick as f64 * step) {
        let colour = if value == 0.0 { INK } else { "#e2e2e2" };
        svg.tag(format_args!(
            "<path d=\"M{PLOT_LEFT} {:.1}H{PLOT_RIGHT}\" stroke=\"{colour}\"/>",
            y(value)
        ));
        svg.text(
            [PLOT_LEFT - 8.0, y(value) + 4.0],
            FAINT_INK,
            "text-anchor=\"end\"",
            &rounded(value).to_string(),
        );
    }
    let whole_days = first.iter().all(|(time, _)| time.unix() % 86_400 == 0);
    for (time, _) in first.iter().step_by(first.len().div_ceil(MAX_TIME_LABELS)) {
        let text = time.to_string();
        svg.tag(format_args!("<path d=\"M{:.1} {plot_bottom}v5\" stroke=\"{INK}\"/>", x(*time)));
        for (row, label) in
            [&text[..10], &text[11..]].into_iter().take(if whole_days { 1 } else { 2 }).enumerate()
        {
            svg.text(
                [x(*time), plot_bottom + 20.0 + 15.0 * row as f64],
                FAINT_INK,
                "text-anchor=\"middle\"",
                label,
            );
        }
    }
    let legend = |row: usize| [PLOT_RIGHT + 50.0, plot_top + 20.0 * row as f64];
    for (row, ((name, points), colour)) in shown.iter().zip(COLOURS).enumerate() {
        for run in points.split(|point| !point.1.is_finite()).filter(|run| !run.is_empty()) {
            let corners: Vec<_> = run
                .iter()
                .map(|&(time, value)| format!("{:.1} {:.1}", x(time), y(value)))
                .collect();
            svg.tag(format_args!(
                "<path d=\"M{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>",
                corners.join("L")
            ));
            for &(time, value) in run.iter().filter(|_| run.len() <= 40) {
                svg.tag(format_args!(
                    "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"3\" fill=\"{colour}\"/>",
                    x(time),
                    y(value)
                ));
            }
        }
        if !name.is_empty() {
            let [left, baseline] = legend(row);
            svg.tag(format_args!(
                "<path d=\"M{} {}h18\" stroke=\"{colour}\" stroke-width=\"3\"/>",
                left - 26.0,
                baseline - 4.0
            ));
            svg.text(legend(row), INK, "", &shorten(name, 24));
        }
    }
    if all.len() > shown.len() {
        svg.text(
            legend(shown.len()),
            FAINT_INK,
            "",
            &format!("{} smaller not shown", all.len() - shown.len()),
        );
    }
}
