//! The library as `e967f46` released it, which has all that `ba9419c` did. That this compiles is the test.

#![allow(clippy::type_complexity, unused_imports)]

use std::path::{Path, PathBuf};

use anyhow::Result;
use osm_adiff::Time;
use osm_adiff::area::Area;
use osm_adiff::fetch::{Access, Patience};

const _: () = {
    use osm_adiff::aggregate::{
        Bbox, Filter, Format, Grouping, Options, Reducer, Times, View, run,
    };
    let _: fn(&[PathBuf], &Options) -> Result<()> = run;
    let _ = |Options {
                 view: _,
                 times: _,
                 filter: _,
                 bbox: _,
                 area: _,
                 by: _,
                 region_key: _,
                 no_empty: _,
                 reducers: _,
                 format: _,
                 ..
             }| ();
};

const _: () = {
    use osm_adiff::apply::{run, run_and_wait};
    let _: fn(&Path, &Path, u64, Time, bool) -> Result<()> = run;
    let _: fn(&Path, &Path, u64, Time, bool) -> Result<()> = run_and_wait;
};

const _: () = {
    use osm_adiff::area::{Area, Bbox};
};

const _: () = {
    use osm_adiff::augment::{By, Context, Options, run};
    let _: fn(&Path, &Path, &Options) -> Result<()> = run;
    let _ = |Options {
                 by: _,
                 context: _,
                 fill_metadata: _,
                 gzip: _,
                 quiet: _,
                 sequence: _,
                 timestamp: _,
                 url: _,
                 allow_anonymous: _,
                 only_changesets: _,
                 except_changesets: _,
                 ..
             }| ();
};

const _: () = {
    use osm_adiff::backup::{compact, restore, save};
    let _: fn(&Path) -> Result<()> = compact;
    let _: fn(&Path, &Path, &Path) -> Result<()> = restore;
    let _: fn(&Path, &Path, &Path) -> Result<()> = save;
};

const _: () = {
    use osm_adiff::changesets::run;
    let _: fn(&Path, Option<Time>) -> Result<()> = run;
};

const _: () = {
    use osm_adiff::dump::run;
    let _: fn(&Path) -> Result<()> = run;
};

const _: () = {
    use osm_adiff::export::{CsvFile, Geometry, Options, Table, TagForm, run};
    let _: fn(&Path, &Path, &Options) -> Result<()> = run;
    let _ = |Options {
                 untagged: _,
                 areas: _,
                 typed_ids: _,
                 only: _,
                 geometry: _,
                 tags: _,
                 header: _,
                 chunks: _,
                 overwrite: _,
                 incomplete: _,
                 ..
             }| ();
};

const _: () = {
    use osm_adiff::fetch::{Access, Fetcher, Patience, change, last_before, list_after};
    let _: fn(&str, Patience, u64, bool) -> Result<()> = change;
    let _: fn(&str, Patience, Time, u32) -> Result<()> = last_before;
    let _: fn(&str, Patience, u64, Option<Time>, Option<u64>) -> Result<()> = list_after;
};

const _: () = {
    use osm_adiff::import::{Options, run};
    let _: fn(&Path, &Path, &Options) -> Result<()> = run;
    let _ = |Options {
                 node_metadata: _,
                 packed: _,
                 memory_mib: _,
                 sequence: _,
                 timestamp: _,
                 area: _,
                 ..
             }| ();
};

const _: () = {
    use osm_adiff::init::run;
    let _: fn(&Path) -> Result<()> = run;
};

const _: () = {
    use osm_adiff::merge::run;
    let _: fn(&[PathBuf], bool) -> Result<()> = run;
};

const _: () = {
    use osm_adiff::onramp::publish;
    let _: fn(&Path, &Path, &Path, u64) -> Result<()> = publish;
};

#[cfg(feature = "postgres")]
const _: () = {
    use osm_adiff::osmdbt::{DiffOptions, Osmdbt};
};

const _: () = {
    use osm_adiff::pick::{Options, Verb, run};
    let _: fn(&[PathBuf], &Options) -> Result<()> = run;
    let _ = |Options {
                 area: _,
                 filter: _,
                 verbs: _,
                 changed_keys: _,
                 users: _,
                 direct: _,
                 invert: _,
                 list: _,
                 gzip: _,
                 ..
             }| ();
};

const _: () = {
    use osm_adiff::picture::{Tiles, run, run_all};
    let _: fn(&Path) -> Result<()> = run;
    let _: fn(&[PathBuf], Option<&Tiles>) -> Result<()> = run_all;
};

const _: () = {
    use osm_adiff::query::{Kind, Question, run};
    let _: fn(&Path, Question) -> Result<()> = run;
};

const _: () = {
    use osm_adiff::replay::{Options, run};
    let _: fn(&Path, &Path, Time, &Options) -> Result<()> = run;
    let _ = |Options {
                 to: _,
                 interval_seconds: _,
                 min_edits: _,
                 whole_changesets: _,
                 memory_mib: _,
                 ..
             }| ();
};

const _: () = {
    use osm_adiff::review::{Options, build, fetch_comments};
    let _: fn(&Path, &str, &Access) -> Result<()> = fetch_comments;
    let _: fn(&Path, &Options) -> Result<()> = build;
    let _ = |Options { summaries: _, pages: _, days: _, filter: _, tiles: _, .. }| ();
};

const _: () = {
    use osm_adiff::split::{Options, run, run_all};
    let _: fn(&Path, &Path, &Options) -> Result<()> = run;
    let _: fn(&[PathBuf], &Path, &Options) -> Result<()> = run_all;
    let _ = |Options { gzip: _, stage: _, .. }| ();
};

const _: () = {
    use osm_adiff::stage::{Settings, check, check_remote, commit, gc, index, note_upload};
    let _: fn(&Path, &Path, &str, &Settings) -> Result<()> = check;
    let _: fn(&Path, &Path, Option<&Path>, u64, Time) -> Result<()> = commit;
    let _: fn(&Path, u32, bool) -> Result<()> = gc;
    let _: fn(&Path) -> Result<()> = index;
    let _: fn(&Path, &Path) -> Result<()> = check_remote;
    let _: fn(&Path, &Path) -> Result<()> = note_upload;
    let _ = |Settings { access: _, area: _, review: _, .. }| ();
};

const _: () = {
    use osm_adiff::staged::{Selection, list, list_unseen, merge, merge_parts};
    let _: fn(&Path, Selection) -> Result<()> = list;
    let _: fn(&Path, &Path) -> Result<()> = list_unseen;
    let _: fn(&Path, &Path, &Path) -> Result<()> = merge;
    let _: fn(&[PathBuf], &Path) -> Result<()> = merge_parts;
};

const _: () = {
    use osm_adiff::status::{Format, run, run_with};
    let _: fn(&Path, &Path, Option<&str>, Format, Option<&Path>) -> Result<()> = run;
    let _: fn(&Path, &Path, Option<&str>, &Access, Format, Option<&Path>) -> Result<()> = run_with;
};

const _: () = {
    use osm_adiff::summary::run;
    let _: fn(&[PathBuf]) -> Result<()> = run;
};

const _: () = {
    use osm_adiff::to_geojson::{run, run_all};
    let _: fn(&Path, bool) -> Result<()> = run;
    let _: fn(&[PathBuf], bool) -> Result<()> = run_all;
};

const _: () = {
    use osm_adiff::to_osc::{run, run_all};
    let _: fn(&Path, bool) -> Result<()> = run;
    let _: fn(&[PathBuf], bool) -> Result<()> = run_all;
};

const _: () = {
    use osm_adiff::trim::run;
    let _: fn(&Path, &Path, &Area) -> Result<()> = run;
};
