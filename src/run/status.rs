//! How the pipeline stands, for people, programs and Prometheus.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::bucket::Bucket;
use super::merging::{Selection, select};
use super::settings::Settings;
use super::settings::status::{Format, Report};
use super::stage::{Mode, Stage};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::base::sys::{AtPath, publish};
use crate::database::osmx::Database;
use crate::feed::{Access, Feed, Patience};

/// How a folder stands that follows another's adiffs. Only the review's memory can tell.
pub struct Following {
    /// The last file that was read of the changeset feed.
    pub sequence: Option<u64>,
    /// Up to here in that feed, a working source has been asked for all adiffs.
    pub fetched: Option<State>,
    /// The changesets that are listed as not to be had.
    pub missing: usize,
    /// The files that are still asked for.
    pub owed: usize,
}

struct Figure {
    name: &'static str,
    meaning: &'static str,
    value: Value,
}

pub fn run_for(settings: &Settings, following: Option<Following>) -> Result<()> {
    let feed = match settings.mode {
        Mode::Following => settings.changeset_feed.clone(),
        Mode::Live | Mode::Backfill => settings.feed_location().ok(),
    };
    run(
        &settings.work,
        &settings.database,
        feed.as_deref(),
        &settings.access,
        following,
        &settings.status,
    )
}

/// A feed that does not answer is part of the status, not an error.
pub fn run(
    work: &Path,
    database: &Path,
    feed: Option<&str>,
    access: &Access,
    following: Option<Following>,
    report: &Report,
) -> Result<()> {
    let format = report.format;
    let output = report.output.as_deref();
    let figures = measure(work, database, feed, access, following)?;
    let Some(limit) = report.max_lag_seconds else { return write(figures, format, output) };
    let value = |name| {
        figures.iter().find(|figure| figure.name == name).and_then(|figure| figure.value.as_i64())
    };
    let is_past = |name| value(name).is_none_or(|seconds| seconds > limit.into());
    let age =
        |name| value(name).map_or("has none yet".into(), |seconds| format!("is {seconds} s old"));
    let mut reasons = Vec::new();
    if is_past("age_seconds") {
        let whose = match value("feed_lag_seconds") {
            None if value("feed_sequence").is_some() => "the feed is stamped in the future",
            None => "the feed does not answer",
            Some(_) if is_past("feed_lag_seconds") => "the feed itself is late",
            Some(_) => "we are behind the feed",
        };
        reasons.push(format!("{whose}: our newest file {}", age("age_seconds")));
    } else if is_past("published_age_seconds") {
        reasons.push(format!(
            "the source, the merge or the upload is late: the bucket {}",
            age("published_age_seconds")
        ));
    }
    if report.follows_comments && is_past("comments_age_seconds") {
        reasons.push(format!(
            "the comments are late: their newest file {}",
            age("comments_age_seconds")
        ));
    }
    write(figures, format, output)?;
    ensure!(
        reasons.is_empty(),
        "{}; the limit is {} s, so read the log of the runs",
        reasons.join(", and "),
        limit
    );
    Ok(())
}

fn write(figures: Vec<Figure>, format: Format, output: Option<&Path>) -> Result<()> {
    let text = match format {
        Format::Text => figures.iter().map(as_text).collect(),
        Format::Prometheus => figures.iter().filter_map(as_gauge).collect(),
        Format::Json => {
            let object: Map<_, _> =
                figures.into_iter().map(|figure| (figure.name.into(), figure.value)).collect();
            format!("{}\n", Value::Object(object))
        }
    };
    match output {
        Some(path) => publish::write(path, text.as_bytes()),
        None => print(text),
    }
}

fn measure(
    work: &Path,
    database: &Path,
    feed: Option<&str>,
    access: &Access,
    following: Option<Following>,
) -> Result<Vec<Figure>> {
    let stage = Stage::of_work(work)?;
    let bucket = Bucket::beside(&stage);
    let progress = stage.progress()?;
    let follows = following.is_some();
    ensure!(
        database.exists() || follows,
        "{}: no database yet; run `make import BASE=snapshot.osm.pbf`, or set DB=",
        database.display()
    );
    let opened = (!follows).then(|| Database::open(database)).transpose()?;
    let snapshot = opened.as_ref().map(Database::snapshot).transpose()?;
    let mut sequence = following.as_ref().and_then(|following| following.sequence);
    let mut timestamp = progress.commented;
    if let Some(snapshot) = &snapshot {
        sequence = snapshot.sequence()?;
        timestamp = snapshot.timestamp()?;
    }
    let jumps = snapshot.map(|snapshot| snapshot.version_jumps()).transpose()?;
    let left_out = match &following {
        Some(following) => following.missing as u64,
        None => stage.left_out().count()?,
    };
    let owed = following.as_ref().map(|following| following.owed);
    let impatient =
        Access { patience: Patience { retries: 0, ..access.patience }, ..access.clone() };
    let newest = feed.and_then(|feed| {
        if follows {
            Feed::of_changesets(feed, &Access { headers: Vec::new(), ..impatient })
        } else {
            Feed::new(feed, &impatient)
        }
        .and_then(|feed| feed.newest())
        .inspect_err(|error| note!("{error:#}"))
        .ok()
    });
    let (feed_sequence, feed_timestamp) =
        newest.map(|state| (state.sequence, state.timestamp)).unzip();
    let seconds = |from: Option<Time>, to: Option<Time>| Some((to?.unix() - from?.unix()).max(0));
    // A time in the future would pass any health check, so the one before it stands in.
    let surely_reached = stage.clock()?.now();
    let age = |time: Option<Time>| {
        let time = if time?.is_in_future() { surely_reached } else { time };
        seconds(time.and_then(Time::known), Some(Time::now()))
    };
    let behind = feed_sequence.zip(sequence).map(|(feed, ours)| feed.saturating_sub(ours));
    let is_sent = !progress.uploads || count_files(bucket.folder()) == 0;
    let published = match following {
        Some(following) => following.fetched.filter(|_| is_sent),
        None if progress.uploads => progress.arrived,
        None => progress.indexed,
    };
    let (published_sequence, published_timestamp) =
        published.map(|state| (state.sequence, state.timestamp)).unzip();
    let comments = progress.commented;
    let count = |selection| select(&stage, selection).map(|changesets| json!(changesets.len()));
    let figures = [
        ("sequence", "Last sequence applied", json!(sequence)),
        ("timestamp", "Timestamp of that sequence", json!(timestamp.map(|time| time.to_string()))),
        ("age_seconds", "Its age by the clock, in seconds", json!(age(timestamp))),
        ("feed_up", "Whether the feed answered", json!(newest.is_some())),
        ("feed_sequence", "Newest sequence in the feed", json!(feed_sequence)),
        ("files_behind", "Change files waiting in the feed", json!(behind)),
        (
            "lag_seconds",
            "Our lag behind the feed, in seconds",
            json!(seconds(timestamp, feed_timestamp.filter(|time| !time.is_in_future()))),
        ),
        (
            "feed_lag_seconds",
            "The feed's lag behind the clock, in seconds",
            json!(age(feed_timestamp)),
        ),
        ("changesets_staged", "Changesets staged", count(Selection::All)?),
        ("changesets_unmerged", "Changesets waiting to be merged", count(Selection::Unmerged)?),
        ("files_waiting", "Files waiting for upload", json!(count_files(bucket.folder()))),
        (
            "published_sequence",
            "Last sequence that is all in the bucket",
            json!(published_sequence),
        ),
        (
            "published_age_seconds",
            "Its age by the clock, in seconds",
            json!(age(published_timestamp)),
        ),
        (
            "deletions_waiting",
            "Files waiting to be deleted on the remote",
            json!(bucket.deletions()?.len()),
        ),
        ("comments_age_seconds", "Age of the newest comments, in seconds", json!(age(comments))),
        ("changesets_left_out", "Changesets left out", json!(left_out)),
        ("files_owed", "Files that are still asked for", json!(owed)),
        ("version_jumps", "Jumps in versions since the import", json!(jumps)),
        (
            "database_bytes",
            "Size of the database, in bytes",
            json!(
                opened
                    .as_ref()
                    .map(|_| fs::metadata(database))
                    .transpose()
                    .at(database)?
                    .map(|file| file.len())
            ),
        ),
        (
            "database_free_pages",
            "Free pages in the database",
            json!(opened.as_ref().map(Database::free_pages).transpose()?),
        ),
    ];
    Ok(figures.into_iter().map(|(name, meaning, value)| Figure { name, meaning, value }).collect())
}

/// An upload may remove files meanwhile, so what cannot be read counts as gone.
fn count_files(folder: &Path) -> u64 {
    let count = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => count_files(&entry.path()),
        _ => 1,
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(count).sum()
}

fn as_text(figure: &Figure) -> String {
    let value = match &figure.value {
        Value::Null => "unknown".to_owned(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    format!("{:<45}{value}\n", figure.meaning)
}

fn as_gauge(Figure { name, meaning, value }: &Figure) -> Option<String> {
    let (unit, number) = match value {
        Value::Bool(yes) => ("", i64::from(*yes)),
        Value::String(time) => ("_seconds", time.parse::<Time>().ok()?.unix()),
        other => ("", other.as_i64()?),
    };
    let name = format!("osm_adiff_{name}{unit}");
    Some(format!("# HELP {name} {meaning}.\n# TYPE {name} gauge\n{name} {number}\n"))
}
