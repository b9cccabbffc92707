//! The database to CSV or GeoParquet.

use osm_adiff::cli;
use osm_adiff::database::export::{self, Form};

const HELP: &str = "\
Usage: osmx-export DB DIR [OPTIONS]
       osmx-export DB [FILE] --format parquet [OPTIONS]

Export a database as nodes.csv, ways.csv, polygons.csv and rels.csv in DIR.

All four show one state of the database, while updates go on, and appear only
when they are whole. Memory does not grow with the database.

Options:
  --format FORMAT     csv (default), or parquet: one GeoParquet file, by default
                      on stdout. It takes --untagged, --only and --overwrite
  --untagged          Also the nodes and ways without tags
  --areas             Closed ways are polygons by their tags, such as building,
                      and not only with area=yes
  --typed-ids         Write w1 or r1 in polygons.csv
  --only TABLE        Just nodes, ways, polygons or rels; DIR may then be -
  --geometry FORM     shapefile (a record in base64; default) or wkt
  --tags FORM         pipes (key=value|key=value; default) or json
  --header            Begin each file with its columns' names. That of a wkt
                      geometry is WKT, as GDAL wants it
  --chunks N          Make each name a folder of the files 1 to N
  --overwrite         Replace existing output
  --incomplete FILE   List what could not be built, as type,id,cause

Example:
  osmx-export monaco.osmx monaco --areas --geometry wkt --header
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let mut options = export::Options {
            untagged: args.flag("--untagged"),
            areas: args.flag("--areas"),
            only: args.value("--only")?,
            overwrite: args.flag("--overwrite"),
            ..Default::default()
        };
        if args.value("--format")? == Some(Form::Parquet) {
            let [database, file] = args.named(["DB", "[FILE]"])?;
            return export::write_parquet(&database, &file, &options);
        }
        options.typed_ids = args.flag("--typed-ids");
        options.geometry = args.value("--geometry")?.unwrap_or_default();
        options.tags = args.value("--tags")?.unwrap_or_default();
        options.header = args.flag("--header");
        options.chunks = args.value("--chunks")?;
        options.incomplete = args.value("--incomplete")?;
        let [database, folder] = args.named(["DB", "DIR"])?;
        if folder == *"-" && (options.only.is_none() || options.chunks.is_some()) {
            return Err(cli::usage("stdout takes one table: give --only, and no --chunks"));
        }
        export::run(&database, &folder, &options)
    })
}
