//! Adiffs to text for a person.

use osm_adiff::changes::show;
use osm_adiff::cli;

const HELP: &str = "\
Usage: adiff-show [ADIFF...] [OPTIONS]

Print each changeset to be read: who, when, and each change with flags and tags.

A change is what happened to one thing, such as a street that was split, with
all the elements involved. An ADIFF may be a folder of them. On a terminal
the text is coloured, unless NO_COLOR is set.

Options:
  --json              Print one line for each change, with changeset, user,
                      timestamp, did, objects, name, bbox, tags, members, notes,
                      flags and comment
  --changesets FILE   Take comments from the planet's dump of changesets, a file
                      of their feed, our summaries, or a folder of those. The
                      output then waits in memory until the end; repeatable

Example:
  adiff-filter changesets --whole --filter 'id:way/20' | adiff-show
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let changesets = args.values("--changesets")?;
        let options = show::Options { json: args.flag("--json"), changesets };
        show::run(&cli::adiffs(args.operands()?)?, &options)
    })
}
