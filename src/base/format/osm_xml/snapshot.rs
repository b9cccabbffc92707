//! Reads `<osm>` documents: snapshots and histories.

use anyhow::{Result, bail, ensure};

use super::ElementParser;
use crate::base::format::header::Header;
use crate::base::format::number::parse_degrees;
use crate::base::format::xml::Reader;
use crate::base::model::{Bounds, Kind, Location, Placed, Time};
use crate::base::sys::input::Input;

/// New ids would not be the feed's, so the advice names its price.
pub const NEGATIVE_ID_IN_SNAPSHOT: &str = "upload it and download it again, or, if no change file \
    is to follow, give every element a new id with `osmium sort` and `osmium renumber`";

pub struct SnapshotReader {
    xml: Reader,
    parser: ElementParser,
    header: Header,
    /// The type of the element that `xml` has entered; None at the end.
    entered: Option<Kind>,
}

impl SnapshotReader {
    pub fn new(input: Input) -> Result<SnapshotReader> {
        let parser = ElementParser::new(NEGATIVE_ID_IN_SNAPSHOT);
        let header = Header::default();
        let mut reader = SnapshotReader { xml: Reader::new(input), parser, header, entered: None };
        reader.start().map_err(|error| reader.xml.input().locate(error))?;
        Ok(reader)
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    fn start(&mut self) -> Result<()> {
        self.xml.root("osm", "an OSM file (.osm.pbf, .osm or .osm.gz)")?;
        check_format_version(&self.xml, true)?;
        let [sequence, replicated, dumped, feed_url] = self.xml.attributes([
            "osmosis_replication_sequence_number",
            "osmosis_replication_timestamp",
            "timestamp",
            "osmosis_replication_base_url",
        ])?;
        let timestamp = replicated.or(dumped).filter(|text| !text.is_empty());
        self.header.timestamp = timestamp.and_then(|text| header_time(&self.xml, &text));
        self.header.feed_url = feed_url.map(String::from);
        if let Some(text) = sequence {
            let Ok(number) = text.parse() else {
                bail!("sequence {text:.40?} is no number; mend it")
            };
            self.header.sequence = Some(number);
        }
        self.enter_element()
    }

    fn enter_element(&mut self) -> Result<()> {
        self.entered = None;
        while self.xml.child()? {
            self.entered = Kind::from_name(self.xml.name());
            match self.xml.name() {
                _ if self.entered.is_some() => return Ok(()),
                "meta" => {
                    if let [Some(text)] = self.xml.attributes(["osm_base"])? {
                        self.header.timestamp =
                            self.header.timestamp.or(header_time(&self.xml, &text));
                    }
                }
                "bounds" => {
                    let edges = self.xml.attributes(["minlon", "minlat", "maxlon", "maxlat"])?;
                    let [west, south, east, north] = edges.map(|text| parse_degrees(&text?));
                    let corner = |lon: Option<i64>, lat: Option<i64>| Location::new(lon?, lat?);
                    let bounds = corner(west, south).zip(corner(east, north));
                    self.header.bounds = bounds.map(|(min, max)| Bounds { min, max });
                }
                "remark" => {
                    bail!("Overpass left a <remark>, so its answer is not whole; ask it again")
                }
                "bound" | "note" | "changeset" => {}
                _ => return Err(self.xml.unexpected("<osm>")),
            }
            self.xml.skip()?;
        }
        expect_end(&mut self.xml)
    }

    /// Hands over the next element, with any positions in it on request; false at the end.
    /// A refusal by `sink` is reported with the line.
    pub fn next(
        &mut self,
        with_positions: bool,
        sink: impl FnOnce(Placed) -> Result<()>,
    ) -> Result<bool> {
        let Some(kind) = self.entered else { return Ok(false) };
        let placed = if with_positions {
            self.parser.placed(&mut self.xml, kind, false)
        } else {
            self.parser
                .element(&mut self.xml, kind, false)
                .map(|element| Placed { element, lines: Vec::new() })
        };
        let is_wanted = !std::mem::take(&mut self.parser.is_deleted_in_editor);
        let read = placed
            .and_then(|placed| if is_wanted { sink(placed) } else { Ok(()) })
            .and_then(|()| self.enter_element());
        read.map(|()| true).map_err(|error| self.xml.input().locate(error))
    }

    pub fn offset(&self) -> u64 {
        self.xml.input().offset()
    }

    pub fn has_met_positions(&self) -> bool {
        self.parser.has_met_positions
    }
}

/// 1970 and before is no time.
fn header_time(xml: &Reader, text: &str) -> Option<Time> {
    let time = Time::parse_full(&text.replace('\\', ""));
    time.inspect_err(|_| xml.warn(format_args!("the file's time {text:.40?} is left out")))
        .ok()?
        .known()
}

pub(super) fn check_format_version(xml: &Reader, required: bool) -> Result<()> {
    match xml.attributes(["version"])? {
        [Some(version)] if version != "0.6" => {
            bail!("the file is in OSM format {version:.40?}; convert it to 0.6")
        }
        [None] if required => bail!("<osm> has no version; add version=\"0.6\""),
        _ => Ok(()),
    }
}

pub(super) fn expect_end(xml: &mut Reader) -> Result<()> {
    ensure!(!xml.child()?, "a second document follows the first; give one file at a time");
    Ok(())
}
