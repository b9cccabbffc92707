//! The bucket to its remote.

use std::path::PathBuf;

use osm_adiff::cli;
use osm_adiff::ops::folder::{hand_over, upload};

const HELP: &str = "\
Usage: stage-remote WORK [STATE] [OPTIONS]

Move a working folder's bucket to a remote, on which nothing ever goes back.

Without --to and --hand-over it sends no adiff, and only prints wait or upload
for a remote whose index/state.txt is STATE, which may be empty.

Options:
  --to REMOTE        Send and delete what waits, unless the remote is ahead
  --rclone WORD      Pass this to rclone; repeatable
  --wait             With --to: wait for another upload, however long it takes
  --hand-over DIR    First publish what the backfill in DIR has finished
  --finished         With --hand-over: the backfill has read all its files
  --review           With --hand-over: keep its changesets for stage-review
  --arrived          Only record for the status that STATE is uploaded

Example:
  stage-remote work --to r2:adiffs
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let (remote, range) = (
            {
                let flags = args.values("--rclone")?;
                args.value("--to")?
                    .map(|remote| osm_adiff::ops::folder::upload::Rclone { remote, flags })
            },
            args.value::<PathBuf>("--hand-over")?,
        );
        let (finished, arrived) = (args.flag("--finished"), args.flag("--arrived"));
        let (review, wait) = (args.flag("--review"), args.flag("--wait"));
        let [work, state] = args.named(["WORK", "[STATE]"])?;
        if let Some(range) = &range {
            hand_over::run(&work, range, finished, review)?;
        }
        match remote {
            Some(remote) => upload::run(&work, &remote, wait || range.is_some()),
            None if range.is_some() => Ok(()),
            None if arrived => upload::note_upload(&work, &state),
            None => upload::check_remote(&work, &state),
        }
    })
}
