//! Make's helpers. They share one executable, since each would link most of what the others do.

mod backfill;
mod check;
mod commit;
mod fetch;
mod gc;
mod hook;
mod import;
mod index;
mod review;
mod upload;
mod withdraw;

use osm_adiff::cli;

const HELP: &str = "\
Usage: adiff-helper HELPER WORK [OPTIONS]

Do one step of make's targets in a working folder.

HELPER is stage-backfill, stage-check, stage-commit, stage-fetch, stage-gc,
stage-hook, stage-import, stage-index, stage-review, stage-upload or
stage-withdraw. Each has its own --help, and begins its messages with its name.

They are make's helpers, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run_one_of(
        HELP,
        &[
            (backfill::HELP, backfill::run),
            (check::HELP, check::run),
            (commit::HELP, commit::run),
            (fetch::HELP, fetch::run),
            (gc::HELP, gc::run),
            (hook::HELP, hook::run),
            (import::HELP, import::run),
            (index::HELP, index::run),
            (review::HELP, review::run),
            (upload::HELP, upload::run),
            (withdraw::HELP, withdraw::run),
        ],
    )
}
