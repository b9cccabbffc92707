//! An adiff to some of its actions.

use osm_adiff::cli;
use osm_adiff::ops::adiffs::pick_actions;
use osm_adiff::ops::criteria::area::Area;

const HELP: &str = "\
Usage: adiff-filter [ADIFF...] [OPTIONS]

Write the actions that pass all the given tests, as one adiff.

Without --whole it streams. It moves a kept action's bytes unchanged. Where a
test is repeatable, one of its values must fit.

Options:
  --area FILE       Either side meets the area of a GeoJSON or .poly file
  --bbox W,S,E,N    Either side meets a box
  --filter FILTER   Either side matches, in the language of osm-aggregate
  --action TYPE     It is a create, modify or delete; repeatable
  --changed KEY     This tag was added, changed or removed. A star stands for
                    any text, as in 'name:*'; repeatable
  --user NAME       This mapper made the edit, or the one that changed a
                    parent; repeatable
  --direct          It is an edit, and no mere parent
  --invert          Keep the other actions
  --whole           Keep all of a change if any of it passes: a way's nodes, all
                    pieces of a split. The result can be applied or reverted
  -l, --list        Print only the names of the files with a kept action
  --gzip            Gzip the output

Example:
  adiff-filter changesets/*.adiff --filter 'highway=*' --changed name -l
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let options = pick_actions::Options {
            users: args.values("--user")?,
            changed_keys: args.values("--changed")?,
            area: Area::from_args(&mut args)?,
            filter: args.value("--filter")?.unwrap_or_default(),
            verbs: args.values("--action")?,
            direct: args.flag("--direct"),
            invert: args.flag("--invert"),
            whole: args.flag("--whole"),
            list: args.flag("--list") | args.flag("-l"),
            gzip: args.flag("--gzip"),
        };
        pick_actions::run(&args.inputs()?, &options)
    })
}
