//! A change file to an augmented diff.

use osm_adiff::adiffs::augment;
use osm_adiff::cli;

const HELP: &str = "\
Usage: augment DB [OSC] [OPTIONS]

Write the augmented diff of a change file to stdout.

DB is the map before OSC, and is only read. OSC may be in any order. It is
held in memory with the elements around it; the output is streamed.

Options:
  --by GROUP          One action for each element and file (default),
                      changeset, or version
  --context WHICH     Show the parents of edits that change geometry
                      (default), of any edit, or none
  --fill-metadata     Write uid 0, an empty user, changeset 0 and 1970 for
                      unknown metadata
  --gzip              Gzip the output
  --quiet             Do not count skipped versions and missing members
  --sequence N        The sequence of OSC; refused unless it is DB's next
  --timestamp TIME    The time of OSC, for osm_base (default: its newest edit)
  --url URL           Record URL and the sequence in <meta>
  --only FILE         By changeset: only those in FILE, one id to a line
  --per-file FILE     Also write the adiff by file to FILE, gzipped
  --map-site URL      The data is that map's, and not under OpenStreetMap's licence
  --allow-anonymous   By changeset: accept a file without changeset ids

Example:
  augment planet.osmx 815.osc.gz --by changeset | split-adiff minute-815
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let options = augment::Options {
            by: args.value("--by")?.unwrap_or_default(),
            context: args.value("--context")?.unwrap_or_default(),
            fill_metadata: args.flag("--fill-metadata"),
            gzip: args.flag("--gzip"),
            quiet: args.flag("--quiet"),
            sequence: args.value("--sequence")?,
            timestamp: args.value("--timestamp")?,
            url: args.value("--url")?,
            map_site: args.value("--map-site")?,
            per_file: args.value("--per-file")?,
            only_changesets: args.value("--only")?,
            allow_anonymous: args.flag("--allow-anonymous"),
        };
        if options.only_changesets.is_some() && options.by != augment::By::Changeset {
            return Err(cli::usage("--only needs --by changeset"));
        }
        let [database, change] = args.named(["DB", "[OSC]"])?;
        augment::run(&database, &change, &options)
    })
}
