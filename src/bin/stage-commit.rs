//! A change file into the stage's records.

use std::path::PathBuf;

use osm_adiff::cli;
use osm_adiff::ops::folder::steps as stage;
use osm_adiff::ops::folder::steps::commit_empty;

const HELP: &str = "\
Usage: stage-commit WORK [PARTS] SEQUENCE TIMESTAMP [OPTIONS]
       stage-commit WORK [LIST] --empty

Record that a change file is staged, so that it is merged and never redone.

PARTS is what split-adiff --stage printed for it.

Options:
  --adiff FILE   Move this per-file adiff into the bucket, with its state.txt
  --empty        Record files without edits, and publish an empty adiff for each.
                 LIST has SEQUENCE TIMESTAMP for each

Example:
  stage-commit work parts.txt 6449815 2025-01-31T10:00:59Z --adiff 815.adiff
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        if args.flag("--empty") {
            let [work, list] = args.named(["WORK", "[LIST]"])?;
            return commit_empty(&work, &list);
        }
        let adiff: Option<PathBuf> = args.value("--adiff")?;
        let [work, parts, sequence, timestamp] =
            args.named(["WORK", "[PARTS]", "SEQUENCE", "TIMESTAMP"])?;
        let (sequence, timestamp) =
            (cli::parse("SEQUENCE", sequence)?, cli::parse("TIMESTAMP", timestamp)?);
        stage::commit(&work, &parts, adiff.as_deref(), sequence, timestamp)
    })
}
