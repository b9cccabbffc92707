//! Reads `<osm>` documents: snapshots and histories.

use anyhow::{Result, bail, ensure};

use super::ElementParser;
use crate::format::header::Header;
use crate::format::xml::Reader;
use crate::model::{Element, Kind, Time};
use crate::sys::input::Input;

pub struct SnapshotReader {
    xml: Reader,
    parser: ElementParser,
    header: Header,
    /// The type of the element that `xml` has entered; None at the end.
    entered: Option<Kind>,
}

impl SnapshotReader {
    pub fn new(input: Input) -> Result<SnapshotReader> {
        let (parser, header) = Default::default();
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
        self.header.timestamp = timestamp.map(|text| Time::parse_full(&text)).transpose()?;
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
                        self.header.timestamp.get_or_insert(Time::parse_full(&text)?);
                    }
                }
                "bounds" | "bound" | "note" | "changeset" => {}
                _ => return Err(self.xml.unexpected("<osm>")),
            }
            self.xml.skip()?;
        }
        expect_end(&mut self.xml)
    }

    /// The next element, once `check` has passed it; a refusal is reported with the line.
    pub fn next(&mut self, check: impl FnOnce(&Element) -> Result<()>) -> Result<Option<Element>> {
        let Some(kind) = self.entered else { return Ok(None) };
        let read = self.parser.element(&mut self.xml, kind, false).and_then(|element| {
            check(&element)?;
            self.enter_element()?;
            Ok(Some(element))
        });
        read.map_err(|error| self.xml.input().locate(error))
    }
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
