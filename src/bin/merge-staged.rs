//! A batch of staged changesets into the bucket.

use osm_adiff::cli;
use osm_adiff::ops::folder::merging as staged;

const HELP: &str = "\
Usage: merge-staged [LIST] STAGE DIR

Merge the parts of many staged changesets, as merge-adiffs would one by one.

LIST holds changeset ids. Each is published as DIR/<changeset>.adiff, gzipped,
and then stamped. DIR must be on the file system of STAGE. A changeset with a
damaged part is reported, and the others go ahead.

Example:
  list-staged stage-data --unmerged | merge-staged stage-data bucket-data/changesets
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [list, stage, bucket] = args.named(["[LIST]", "STAGE", "DIR"])?;
        staged::merge(&list, &stage, &bucket)
    })
}
