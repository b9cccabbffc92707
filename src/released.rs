//! The public library: each released name, and where it lives now. Nothing may leave this list.

/// Aggregates a history or adiffs by time, type, tag and region.
pub mod aggregate {
    pub use crate::ops::history::aggregate::{
        Bbox, Filter, Format, Grouping, Options, Reducer, Times, View, run,
    };
}

/// Applies a change file to the database.
pub mod apply {
    pub use crate::ops::database::apply::{run, run_and_wait};
}

/// An area of interest, as the command line names it.
pub mod area {
    pub use crate::ops::criteria::area::{Area, Bbox};
}

/// Turns a change file into an augmented diff.
pub mod augment {
    pub use crate::ops::adiffs::augment::{By, Context, Options, run};
}

/// Backs up a working folder, restores one, and compacts its database.
pub mod backup {
    pub use crate::ops::folder::backup::{compact, restore, save};
}

/// Which changesets a change file touches.
pub mod changesets {
    pub use crate::ops::adiffs::changesets::run;
}

/// Writes the database as a snapshot.
pub mod dump {
    pub use crate::ops::database::dump::run;
}

/// Exports the database as CSV with geometry.
pub mod export {
    pub use crate::ops::database::export::{CsvFile, Geometry, Options, Table, TagForm, run};
}

/// Reads a replication feed.
pub mod fetch {
    pub use crate::ops::adiffs::fetch::{
        Access, Fetcher, Patience, change, last_before, list_after,
    };
}

/// Makes a database from a snapshot.
pub mod import {
    pub use crate::ops::database::import::{Options, run};
}

/// Writes a working folder from copies of the make files and scripts that are built in.
pub mod init {
    pub use crate::ops::folder::init::run;
}

/// Merges adiffs: for each element, the old side of its first action and the new side of its last (rule 5 of `docs/adiff.md`).
pub mod merge {
    pub use crate::ops::adiffs::merge::run;
}

/// Publishes adiffs in Onramp's layout, named by Overpass minute.
pub mod onramp {
    pub use crate::ops::folder::onramp::publish;
}

/// The osmdbt commands, which make a replication feed from an OSM API database.
#[cfg(feature = "postgres")]
pub mod osmdbt {
    pub use crate::ops::api_feed::{DiffOptions, Osmdbt};
}

/// Picks actions out of adiffs.
pub mod pick {
    pub use crate::ops::adiffs::pick_actions::{Options, Verb, run};
}

/// Draws an adiff as pairs of maps, before and after, with its flags and tag changes.
pub mod picture {
    pub use crate::ops::review::picture::{Tiles, run, run_all};
}

/// Looks into the database.
pub mod query {
    pub use crate::ops::database::query::{Kind, Question, run};
}

/// Cuts a full-history file into a base snapshot and a replication feed.
pub mod replay {
    pub use crate::ops::history::replay::{Options, run};
}

/// Publishes a summary and a page for each merged changeset, a front page and an Atom feed.
pub mod review {
    pub use crate::ops::review::comments::fetch as fetch_comments;
    pub use crate::ops::review::site::{Options, build};
}

/// Splits an adiff into one file for each changeset.
pub mod split {
    pub use crate::ops::adiffs::split::{Options, run, run_all};
}

/// The steps of a run that change what the stage remembers: the check at its start, the commit of each change file, the index, the upload's bookkeeping, and gc.
pub mod stage {
    pub use crate::ops::folder::steps::{Settings, check, commit, gc, index};
    pub use crate::ops::folder::upload::{check_remote, note_upload};
}

/// Work on the changesets in `stage-data`: listing them, and merging a batch into the bucket.
pub mod staged {
    pub use crate::ops::folder::merging::{Selection, list, list_unseen, merge, merge_parts};
}

/// How the pipeline stands, for people, programs and Prometheus.
pub mod status {
    pub use crate::ops::folder::status::{Format, run, run_with};
}

/// Sums up each changeset of some adiffs in one JSON object.
pub mod summary {
    pub use crate::ops::review::summary::run;
}

/// Turns an adiff into GeoJSON features, one for each side of each action.
pub mod to_geojson {
    pub use crate::ops::adiffs::to_geojson::{run, run_all};
}

/// Turns an adiff back into a change file, forwards or backwards.
pub mod to_osc {
    pub use crate::ops::adiffs::to_osc::{run, run_all};
}

/// Trims a change file to what a database of one zone needs.
pub mod trim {
    pub use crate::ops::database::trim::run;
}
