//! Old parts out of the stage.

use osm_adiff::cli;
use osm_adiff::ops::folder::steps as stage;
use osm_adiff::ops::folder::withdraw;

const HELP: &str = "\
Usage: stage-gc WORK [OPTIONS]

Drop the parts of merged changesets that the feed can no longer add to.

Age is measured by the feed's timestamps, of which two must agree.

Options:
  --keep-days N   Keep a changeset for N days after its last part (default 3)
  --hourly        Do nothing unless an hour has passed since the last such scan
  --withdraw ID   Instead, take this changeset's data out of all that is staged
                  or published, and print the files; repeatable
  --to REMOTE     With --withdraw: and out of this rclone remote
  --rclone WORD   Pass this to rclone; repeatable
  --dry-run       With --withdraw: only print the files

Example:
  stage-gc work --keep-days 7
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let changesets = args.values("--withdraw")?;
        if !changesets.is_empty() {
            let (remote, dry_run) = (
                {
                    let flags = args.values("--rclone")?;
                    args.value("--to")?
                        .map(|remote| osm_adiff::ops::folder::upload::Rclone { remote, flags })
                },
                args.flag("--dry-run"),
            );
            let [work] = args.named(["WORK"])?;
            return withdraw::run(&work, &changesets, remote.as_ref(), dry_run);
        }
        let (keep_days, hourly) = (args.value("--keep-days")?.unwrap_or(3), args.flag("--hourly"));
        if keep_days < 2 {
            return Err(cli::usage("a changeset stays open for a day, so keep at least 2"));
        }
        let [work] = args.named(["WORK"])?;
        stage::gc(&work, keep_days, hourly)
    })
}
