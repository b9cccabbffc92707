//! Reads change files (`.osc`).

use std::path::Path;

use anyhow::{Result, ensure};

use super::ElementParser;
use super::snapshot::{check_format_version, expect_end};
use crate::base::format::xml::{MEND, Reader};
use crate::base::model::{Element, Kind};
use crate::base::sys::input::{Input, Packing};

/// The largest change file known to us is 1.4 GB.
const MAX_BYTES: u64 = 8 << 30;
/// Most files unpack to ten times their size, but one relation saved again and again reaches 500.
/// Small files may do as they like.
const MAX_GZIP_RATIO: u64 = 600;
const MAX_BZIP2_RATIO: u64 = 20_000;
const RATIO_FREE_BYTES: u64 = 64 << 20;

/// Every version in the file, in the file's order.
pub fn read_change(path: &Path) -> Result<Vec<Element>> {
    let mut versions = Vec::new();
    scan_change(Input::open(path)?, |version| versions.push(version))?;
    Ok(versions)
}

/// Streams the versions. Only an `Ok` at the end says that the file was whole.
pub fn scan_change(input: Input, mut sink: impl FnMut(Element)) -> Result<()> {
    try_scan_change(input, |version| {
        sink(version);
        Ok(())
    })
}

/// The same for a sink that can fail.
pub fn try_scan_change(input: Input, mut sink: impl FnMut(Element) -> Result<()>) -> Result<()> {
    let mut xml = Reader::new(input);
    let mut refusal = Ok(());
    let scanned = scan(&mut xml, |version| {
        refusal = sink(version);
        refusal.is_ok()
    });
    refusal.and(scanned.map_err(|error| xml.input().locate(error)))
}

/// Goes on while `sink` returns true.
fn scan(xml: &mut Reader, mut sink: impl FnMut(Element) -> bool) -> Result<()> {
    xml.root("osmChange", "a change file (.osc or .osc.gz)")?;
    check_format_version(xml, false)?;
    let mut parser =
        ElementParser::new("upload the edit, and give the API's download of its changeset");
    while xml.child()? {
        check_size(xml.input())?;
        let deleted = match xml.name() {
            "create" | "modify" => false,
            "delete" => true,
            "bounds" | "bound" | "note" | "meta" | "changeset" => {
                xml.skip()?;
                continue;
            }
            _ => return Err(xml.unexpected("<osmChange>")),
        };
        while xml.child()? {
            check_size(xml.input())?;
            match Kind::from_name(xml.name()) {
                Some(kind) => {
                    let element = parser.element(xml, kind, deleted)?;
                    ensure!(element.version > 0, "{} has no version; {MEND}", element.key());
                    if !sink(element) {
                        return Ok(());
                    }
                }
                None if xml.name() == "bounds" => xml.leave()?,
                None => return Err(xml.unexpected("a create, modify or delete section")),
            }
        }
    }
    expect_end(xml)
}

fn check_size(input: &Input) -> Result<()> {
    let bytes = input.offset();
    if bytes > RATIO_FREE_BYTES {
        ensure!(
            bytes <= MAX_BYTES && input.stored_size().unwrap_or(0) <= MAX_BYTES,
            "the change file is past the limit of {} GiB; split it",
            MAX_BYTES >> 30
        );
        let ratio =
            if input.packing() == Packing::Bzip2 { MAX_BZIP2_RATIO } else { MAX_GZIP_RATIO };
        ensure!(
            bytes / ratio <= input.stored_read().get(),
            "the file unpacks to more than the limit of {ratio} times its size, \
             like a gzip bomb; if it is sound, unpack it first"
        );
    }
    Ok(())
}
