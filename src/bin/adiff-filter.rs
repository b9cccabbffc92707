//! An adiff to some of its actions.

use osm_adiff::changes::filter;
use osm_adiff::cli;
use osm_adiff::database::area::Area;

const HELP: &str = "\
Usage: adiff-filter [ADIFF...] [OPTIONS]

Write the actions that pass all the given tests, as one adiff.

An ADIFF may be a folder of them. Without --whole or --flag it streams. It moves
a kept action's bytes unchanged. Where a test is repeatable, one of its values
must fit.

Options:
  --area FILE       Either side meets the area of a GeoJSON or .poly file
  --bbox W,S,E,N    Either side meets a box
  --filter FILTER   Either side matches, in the language of osm-aggregate
  --action TYPE     It is a create, modify or delete; repeatable
  --changed KEY     This tag was added, changed or removed. A star stands for
                    any text, as in 'name:*'; repeatable
  --user USER       The mapper of this name or uid made the edit, or the one
                    that changed a parent; repeatable
  --since TIME      That edit is from TIME or later, such as 2024-05-01, in UTC
  --until TIME      It is from before TIME
  --flag NAME       Its change has this flag of adiff-summary's, or any for
                    'any', and is kept whole; repeatable
  --direct          It is an edit, and no mere parent
  --invert          Keep the other actions
  --whole           Keep all of a change if any of it passes: a way's nodes, all
                    pieces of a split. The result can be applied or reverted
  -l, --list        Print only the names of the files with a kept action
  --gzip            Gzip the output

Example:
  adiff-filter changesets --since 2024-05-01 --flag renamed | adiff-show
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let criteria = filter::Criteria {
            users: args.values("--user")?,
            changed_keys: args.values("--changed")?,
            filter: args.value("--filter")?.unwrap_or_default(),
            verbs: args.values("--action")?,
            since: args.value("--since")?,
            until: args.value("--until")?,
            direct: args.flag("--direct"),
            invert: args.flag("--invert"),
        };
        if criteria.since.zip(criteria.until).is_some_and(|(since, until)| since >= until) {
            return Err(cli::usage("--until is exclusive, so it must be later than --since"));
        }
        let options = filter::Options {
            criteria,
            area: Area::from_args(&mut args)?,
            flags: args.values("--flag")?,
            whole: args.flag("--whole"),
            list: args.flag("--list") | args.flag("-l"),
            gzip: args.flag("--gzip"),
        };
        filter::run(&cli::adiffs(args.operands()?)?, &options)
    })
}
