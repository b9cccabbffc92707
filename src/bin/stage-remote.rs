//! The stage against the remote bucket.

use osm_adiff::{cli, stage};

const HELP: &str = "\
Usage: stage-remote WORK [STATE] [OPTIONS]

Print wait if the remote bucket is ahead of a working folder, and else upload.

STATE is the remote's index/state.txt, or empty. A folder that is behind, as
after a restore, would replace changesets with their beginnings.

Options:
  --arrived   Print nothing, and record for the status that STATE is uploaded

Example:
  rclone cat r2:adiffs/index/state.txt | stage-remote work
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let arrived = args.flag("--arrived");
        let [work, state] = args.named(["WORK", "[STATE]"])?;
        if arrived { stage::note_upload(&work, &state) } else { stage::check_remote(&work, &state) }
    })
}
