//! The changesets in the stage folder.

use osm_adiff::cli;
use osm_adiff::run::merging::{self, Selection};

const HELP: &str = "\
Usage: list-staged STAGE [OPTIONS]

Print the ids of the changesets in a stage-data folder, for merge.mk.

Options:
  --unmerged   Only those with a part newer than their stamp
  --pending    Only the unmerged ones that recent files added to; about once an
               hour, all unmerged ones

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let selection = match (args.flag("--pending"), args.flag("--unmerged")) {
            (true, _) => Selection::Pending,
            (_, true) => Selection::Unmerged,
            _ => Selection::All,
        };
        let [stage] = args.named(["STAGE"])?;
        merging::list(&stage, selection)
    })
}
