//! A look into the database.

use osm_adiff::cli;
use osm_adiff::database::query::{self, Question};

const HELP: &str = "\
Usage: osmx-query DB [seqnum | timestamp | url | TYPE/ID | TYPE ID]

Print a database's table sizes, one of its values, or an element.

A value comes bare, and as an empty line if the database has none; url is
the feed that the snapshot named. A node, way or relation comes as OSM XML.

Example:
  osmx-query planet.osmx way/4256483
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let operands = args.operands()?;
        let Some((database, words)) = operands.split_first() else {
            return Err(cli::usage("expected DB"));
        };
        let question = match words {
            [] => Question::Summary,
            [word] if word == "seqnum" => Question::Sequence,
            [word] if word == "timestamp" => Question::Timestamp,
            [word] if word == "url" => Question::FeedUrl,
            [word] if let Some((kind, id)) = word.to_string_lossy().split_once('/') => {
                Question::Element(cli::parse("type", kind)?, cli::parse("ID", id)?)
            }
            [kind, id] => Question::Element(cli::parse("type", kind)?, cli::parse("ID", id)?),
            _ => {
                return Err(cli::usage(
                    "after DB, expected seqnum, timestamp, url, or an element such as way/20",
                ));
            }
        };
        query::run(database, question)
    })
}
