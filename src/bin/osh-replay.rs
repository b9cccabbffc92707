//! A history file to a base and a feed.

use osm_adiff::cli;
use osm_adiff::history::replay;

const HELP: &str = "\
Usage: osh-replay [HISTORY] DIR --from TIME [OPTIONS]

Cut a full-history file into DIR/base.osm.pbf and the feed DIR/replication.

HISTORY is PBF or OSM XML, sorted by type, id and version. The base is the map
before TIME. An interval without edits gets no file. The sort needs about 300
bytes of disk beside DIR for each edit, and DIR appears only when it is whole.

Options:
  --from TIME          Where the feed begins
  --to TIME            The feed ends before TIME (default: with the history)
  --interval SECONDS   Files end on multiples of this (default 60)
  --edits N            Join intervals until a file has N edits
  --whole-changesets   List the changesets that begin in the range in
                       DIR/changesets.txt, and go on until they have all ended.
                       DIR/open.txt has those of the history's last day. Beside
                       each change file, a .changesets.txt has those in it, and
                       a .whole.txt those that are in no other.
                       DIR/mappers.txt has each changeset's uid, id and start
  --memory MIB         Memory for sorting (default 256)

Example:
  osh-replay andorra.osh.pbf andorra --from 2016-01-01
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let from = args.value("--from")?;
        let options = replay::Options::from_args(&mut args, 1)?;
        let [history, folder] = args.named(["[HISTORY]", "DIR"])?;
        replay::run(
            &history,
            &folder,
            from.ok_or_else(|| cli::usage("expected --from TIME"))?,
            &options,
        )
    })
}
