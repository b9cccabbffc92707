//! Files from a replication feed.

use std::path::PathBuf;

use osm_adiff::cli;
use osm_adiff::feed::fetch::{Access, Fetcher, download_snapshot};

const HELP: &str = "\
Usage: osc-fetch FEED (SEQUENCE | --after SEQUENCE | --at TIME) [OPTIONS]

Get a change file from a replication feed, or find out what the feed has.

FEED is the http(s) URL or the folder that holds state.txt. With SEQUENCE,
that file goes to stdout as the feed stores it, once it is known to be whole.
A download waits in TMPDIR until then.

Options:
  --after SEQUENCE    Print SEQUENCE TIMESTAMP URL for each newer file
  --limit N           With --after: stop after N files
  --timestamp TIME    With --after: the time of SEQUENCE; refuse a feed in
                      which it has another
  --at TIME           Print the last sequence stamped before TIME
  --overlap SECONDS   With --at: look this much earlier, as far as the feed goes
  --snapshot FILE     FEED is the URL of a snapshot: download it to FILE. That
                      resumes, and is checked against a .md5 beside the URL
  --retries N         Further attempts after a failed request (default 3)
  --timeout SECONDS   Longest wait for the server's next byte (default 15)
  --header HEADER     Send 'Name: value', or each line of @FILE, to the feed's
                      host alone; repeatable
  --mended DIR        Take DIR/<sequence>.osc.gz, .osc or .state.txt, where there
                      is one, in place of the feed's file

Example:
  osc-fetch https://planet.openstreetmap.org/replication/minute 6449815 > 815.osc.gz
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let access = Access::from_args(&mut args)?;
        let open = |feed: PathBuf| Fetcher::new(&feed.to_string_lossy(), &access);
        if let Some(file) = args.value::<PathBuf>("--snapshot")? {
            let [url] = args.named(["FEED"])?;
            download_snapshot(&url.to_string_lossy(), &access, &file)
        } else if let Some(sequence) = args.value("--after")? {
            let stamped = args.value("--timestamp")?;
            let limit = args.value("--limit")?;
            let [feed] = args.named(["FEED"])?;
            open(feed)?.list_after(sequence, stamped, limit)
        } else if let Some(time) = args.value("--at")? {
            let overlap = args.value("--overlap")?.unwrap_or(0);
            let [feed] = args.named(["FEED"])?;
            open(feed)?.last_before(time, overlap)
        } else {
            let [feed, sequence] = args.named(["FEED", "SEQUENCE"])?;
            open(feed)?.change(cli::parse("SEQUENCE", sequence)?)
        }
    })
}
