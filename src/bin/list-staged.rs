//! The changesets in the stage folder.

use std::path::PathBuf;

use osm_adiff::cli;
use osm_adiff::ops::folder::merging::{self as staged, Selection};

const HELP: &str = "\
Usage: list-staged STAGE [OPTIONS]

Print the ids of the changesets in a stage-data folder.

merge.mk starts from this list. It reads times, and no part's content.

Options:
  --unmerged                Only those with a part newer than their stamp
  --pending                 Only the unmerged ones that recent files added to;
                            about once an hour, all unmerged ones
  --merged-up-to SEQUENCE   Only merged ones with no part after SEQUENCE
  --unseen LIST             The ids in LIST that have never come to this stage

Example:
  list-staged work/stage-data --unmerged
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let unseen: Option<PathBuf> = args.value("--unseen")?;
        let given = [
            args.flag("--unmerged").then_some(Selection::Unmerged),
            args.flag("--pending").then_some(Selection::Pending),
            args.value("--merged-up-to")?.map(Selection::MergedUpTo),
        ];
        let given: Vec<_> = given.into_iter().flatten().collect();
        let [stage] = args.named(["STAGE"])?;
        match (&given[..], unseen) {
            ([], None) => staged::list(&stage, Selection::All),
            ([selection], None) => staged::list(&stage, *selection),
            ([], Some(list)) => staged::list_unseen(&stage, &list),
            _ => Err(cli::usage("give one option at most")),
        }
    })
}
