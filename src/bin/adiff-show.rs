//! Adiffs to text for a person.

use osm_adiff::cli;
use osm_adiff::ops::changes::show;

const HELP: &str = "\
Usage: adiff-show [ADIFF...] [OPTIONS]

Print each changeset to be read: who, when, and each change with its tags.

A change is what happened to one thing, such as a street that was split, with
all the elements that took part. On a terminal it is coloured, unless NO_COLOR
is set.

Options:
  --json   Print one line for each change, with changeset, user, timestamp,
           did, objects, name, bbox, tags, members and notes

Example:
  adiff-filter changesets/*.adiff --whole --filter 'id:way/20' | adiff-show
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let as_json = args.flag("--json");
        show::run(&args.inputs()?, as_json)
    })
}
