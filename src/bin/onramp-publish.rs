//! An every-version adiff into Onramp's layout.

use osm_adiff::cli;
use osm_adiff::ops::folder::onramp;

const HELP: &str = "\
Usage: onramp-publish ADIFF STAGE DIR [OPTIONS]

Publish an adiff as DIR/AAA/BBB/CCC.xml.gz, named by Overpass minute.

ADIFF is a file from augment --gzip --sequence N --url URL. It takes the last
minute that was finished at its timestamp, or the next free one. Skipped
minutes get empty diffs, and DIR/status.txt gets the id last. STAGE is the
stage-data folder, which remembers the ids given out.

Options:
  --max-gap MINUTES   A longer gap gets no empty diffs (default 1440)

Example:
  onramp-publish 815.adiff stage-data bucket-data/onramp
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let max_gap = args.value("--max-gap")?.unwrap_or(1440);
        let [adiff, stage, folder] = args.named(["ADIFF", "STAGE", "DIR"])?;
        onramp::publish(&adiff, &stage, &folder, max_gap)
    })
}
