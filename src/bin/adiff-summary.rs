//! Adiffs to a line of JSON for each changeset.

use osm_adiff::changes::summary;
use osm_adiff::cli;

const HELP: &str = "\
Usage: adiff-summary [ADIFF...]

Print one line of JSON for each changeset: who, when, where, what, and flags.

The flags are renamed, dragged, deleted-feature, changed-kind, lost-details,
restricted, distorted, lost-ground, broken-area, broken-route,
broken-restriction, broken-coastline, reversed-oneway, cut-off and entered-area.
A flag says what happened, never that it was wrong.

Example:
  adiff-summary changesets | jq -c 'select(.flags != []) | [.changeset, .user]'
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| summary::run(&cli::adiffs(args.operands()?)?))
}
