//! Makes a database from a snapshot.

use std::path::Path;

use anyhow::{Result, ensure};

use super::area::Area;
use super::extract::Extract;
use super::osmx::{Format, Plan, build};
use crate::base::format::osm_file::OsmFile;
use crate::base::format::zone;
use crate::base::model::{Element, Time};
use crate::base::sys::args::Args;
use crate::base::sys::input::Input;
use crate::base::sys::publish::Batch;
use crate::base::sys::usage::usage;

/// How to import.
#[derive(Clone, Debug)]
pub struct Options {
    /// Keep who last touched each untagged node.
    pub node_metadata: bool,
    /// Use the packed layout, which always keeps that.
    pub packed: bool,
    /// Use OSMExpress's, which is the default of `osmx-import` and not of make.
    pub express: bool,
    /// The memory for sorting the index tables, in MiB.
    pub memory_mib: u32,
    /// Replaces the header's sequence.
    pub sequence: Option<u64>,
    /// Replaces the header's timestamp.
    pub timestamp: Option<Time>,
    /// Import only what this area and its margin need.
    pub area: Option<Area>,
}

impl Options {
    pub fn from_args(args: &mut Args) -> Result<Options> {
        let packed = args.flag("--packed");
        let express = args.flag("--express");
        if packed && express {
            return Err(usage("give one of --packed and --express"));
        }
        Ok(Options {
            node_metadata: args.flag("--node-metadata"),
            packed,
            express,
            memory_mib: args.value("--memory")?.unwrap_or(1024),
            sequence: args.value("--sequence")?,
            timestamp: args.value("--timestamp")?,
            area: Area::with_margin_from_args(args)?,
        })
    }
}

/// Imports `snapshot`. Nothing appears at `database` until it is whole and synced.
pub fn run(snapshot: &Path, database: &Path, options: &Options) -> Result<()> {
    let zone = options.area.as_ref().map(Area::zone).transpose()?;
    let input = Input::open(snapshot)?;
    ensure!(
        zone.is_none() || input.stored_size().is_some(),
        "{}: an area is cut out in two passes; give a file, not a pipe",
        input.name()
    );
    let mut file = OsmFile::new(input)?;
    let mut header = file.header().clone();
    header.sequence = options.sequence.or(header.sequence);
    header.timestamp = options.timestamp.or(header.timestamp);

    let mut batch = Batch::beside(database)?;
    ensure!(
        !database.exists(),
        "{}: exists already; remove it or pick another name",
        database.display()
    );
    let mut extract = None;
    if let Some(zone) = &zone {
        drop(file);
        extract = Some(Extract::of(
            || OsmFile::new(Input::open(snapshot)?),
            &Input::name_of(snapshot),
            zone,
        )?);
        file = OsmFile::new(Input::open(snapshot)?)?;
    }
    let plan = Plan {
        format: match (options.packed, options.node_metadata) {
            (true, _) => Format::Packed,
            (false, true) => Format::ExpressWithAuthors,
            (false, false) => Format::Express,
        },
        memory_bytes: (options.memory_mib.max(1) as usize) << 20,
        header,
        source_name: snapshot.to_string_lossy().into_owned(),
        zone: zone.as_ref().map(zone::to_text),
    };
    let select = |block: &mut Vec<Element>| {
        if let Some(extract) = &extract {
            block.retain(|element| extract.holds(element.key()));
        }
    };
    build(&batch.draft(database.to_owned()), &plan, file, &select)?;
    batch.commit()
}
