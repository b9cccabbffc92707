//! Reads PBF block by block, so that blocks can be decoded on other threads.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use prost::Message;
use prost::bytes::Bytes;

use super::messages::{Blob, BlobHeader, HeaderBlock};
use super::{HISTORY_FEATURE, REMEDY, damaged, decode};
use crate::base::format::header::Header;
use crate::base::format::odd;
use crate::base::model::{Bounds, Element, Location, Time};
use crate::base::sys::input::Input;

/// The format's own limits.
const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_BLOB_BYTES: usize = 32 << 20;

pub struct BlockReader(Input);

impl BlockReader {
    pub fn new(input: Input) -> Result<(BlockReader, Header)> {
        let name = input.name().to_owned();
        let mut reader = BlockReader(input);
        let block = reader.next()?.with_context(|| format!("{name}: no header; {REMEDY}"))?;
        let header = block.header().with_context(|| block.place.clone())?;
        Ok((reader, header))
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        let place = format!("{}: block at byte {}", self.0.name(), self.0.offset());
        let framed = self.frame().with_context(|| place.clone())?;
        // The format has readers pass over it, but no checksum covers the type.
        if let Some((kind, _)) =
            framed.as_ref().filter(|(kind, _)| kind != "OSMData" && kind != "OSMHeader")
        {
            odd::warn(
                || &place,
                format_args!(
                    "its type {kind:.40?} is unknown, so it is passed over; if the file is damaged, get it again"
                ),
            );
        }
        Ok(framed.map(|(kind, blob)| Block { is_data: kind == "OSMData", blob, place }))
    }

    fn frame(&mut self) -> Result<Option<(String, Bytes)>> {
        match self.0.peek(1).map(<[u8]>::is_empty) {
            Ok(true) => return Ok(None),
            Ok(false) => {}
            Err(error) => return Err(self.0.explain(&error)),
        }
        let length = self.take(4, 4)?.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
        let header = BlobHeader::decode(self.take(length, MAX_HEADER_BYTES)?).map_err(damaged)?;
        Ok(Some((header.kind, self.take(header.blob_bytes.into(), MAX_BLOB_BYTES)?)))
    }

    fn take(&mut self, count: i64, limit: usize) -> Result<Bytes> {
        let count = usize::try_from(count).ok().filter(|&count| count <= limit);
        let mut bytes =
            vec![0; count.ok_or_else(|| damaged("a length is past the format's limit"))?];
        match self.0.read_exact(&mut bytes) {
            Ok(()) => Ok(bytes.into()),
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                Err(damaged("it ends too soon"))
            }
            Err(error) => Err(self.0.explain(&error)),
        }
    }
}

pub struct Block {
    is_data: bool,
    blob: Bytes,
    place: String,
}

impl Block {
    /// The file and offset, for messages.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// `carried` gets each position that a way holds for one of its nodes.
    pub fn decode(&self, carried: &mut dyn FnMut(u64, Location)) -> Result<Vec<Element>> {
        if !self.is_data {
            return Ok(Vec::new());
        }
        let elements =
            self.unpack().and_then(|bytes| decode::elements(bytes, &self.place, carried));
        elements.with_context(|| self.place.clone())
    }

    fn unpack(&self) -> Result<Bytes> {
        let blob = Blob::decode(self.blob.clone()).map_err(damaged)?;
        let size = blob
            .raw_bytes
            .and_then(|size| usize::try_from(size).ok())
            .filter(|&size| size <= MAX_BLOB_BYTES);
        let read = |reader: &mut dyn Read| {
            let mut bytes = Vec::with_capacity(size.unwrap_or(0));
            reader.take(MAX_BLOB_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?;
            anyhow::Ok(bytes)
        };
        let bytes = match blob {
            Blob { raw: Some(raw), .. } => return Ok(raw),
            Blob { zlib: Some(packed), .. } => {
                read(&mut flate2::bufread::ZlibDecoder::new(&packed[..]))?
            }
            Blob { zstd: Some(packed), .. } => {
                read(&mut ruzstd::decoding::StreamingDecoder::new(&packed[..]).map_err(damaged)?)?
            }
            Blob { lz4: Some(packed), .. } => {
                lz4_flex::block::decompress(&packed, size.unwrap_or(0)).map_err(damaged)?
            }
            _ => bail!("packed in a way that we do not read; get it with zlib, lz4 or zstd"),
        };
        let as_announced = blob.raw_bytes.is_none() || size == Some(bytes.len());
        ensure!(
            bytes.len() <= MAX_BLOB_BYTES && as_announced,
            damaged("it unpacks to a wrong size")
        );
        Ok(bytes.into())
    }

    fn header(&self) -> Result<Header> {
        let block = HeaderBlock::decode(self.unpack()?).map_err(damaged)?;
        let known = ["OsmSchema-V0.6", "DenseNodes", "LocationsOnWays", HISTORY_FEATURE];
        if let Some(feature) =
            block.required_features.iter().find(|name| !known.contains(&name.as_str()))
        {
            bail!("the file needs the feature {feature:.40?}; have it written without that");
        }
        let has = |feature| {
            block
                .required_features
                .iter()
                .chain(&block.optional_features)
                .any(|name| name == feature)
        };
        let bounds = block.bounds.as_ref().and_then(|bounds| {
            let corner = |lon: i64, lat: i64| Location::new(lon / 100, lat / 100);
            Some(Bounds {
                min: corner(bounds.west, bounds.south)?,
                max: corner(bounds.east, bounds.north)?,
            })
        });
        Ok(Header {
            sequence: block.sequence.and_then(|number| number.try_into().ok()),
            timestamp: block.timestamp.filter(|&seconds| seconds > 0).map(Time::from_unix),
            history: has(HISTORY_FEATURE),
            positions_on_ways: has("LocationsOnWays"),
            bounds,
            feed_url: block.feed_url,
        })
    }
}
