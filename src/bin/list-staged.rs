//! The changesets in the stage folder.

use osm_adiff::cli;
use osm_adiff::staged::{self, Selection};

const HELP: &str = "\
Usage: list-staged STAGE [OPTIONS]

Print the ids of the changesets in a stage-data folder.

merge.mk and gc.sh start from this list. It reads times, and no file's content.

Options:
  --unmerged                Only those with a part newer than their stamp
  --merged-up-to SEQUENCE   Only merged ones with no part after SEQUENCE

Example:
  list-staged work/stage-data --unmerged
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let selection = match (args.flag("--unmerged"), args.value("--merged-up-to")?) {
            (false, None) => Selection::All,
            (true, None) => Selection::Unmerged,
            (false, Some(sequence)) => Selection::MergedUpTo(sequence),
            (true, Some(_)) => return Err(cli::usage("give one of --unmerged and --merged-up-to")),
        };
        let [stage] = args.named(["STAGE"])?;
        staged::list(&stage, selection)
    })
}
