//! The parsers' entry points for `tests/fuzz`. Compiled only by cargo fuzz.

#![allow(missing_docs)]

use std::io::Cursor;

use crate::format::adiff::{ActionText, Item, Reader, Verbatim};
use crate::format::osm_file::OsmFile;
use crate::format::osmdbt::{log, pgoutput};
use crate::format::{osm_xml, state};
use crate::geometry::{Shape, assemble};
use crate::sys::input::Input;

fn input(bytes: &[u8]) -> anyhow::Result<Input> {
    Input::new("fuzz", Cursor::new(bytes.to_vec()))
}

/// Change files, and snapshots and histories as XML or PBF.
pub fn osm(bytes: &[u8]) {
    let _ = input(bytes).and_then(|input| osm_xml::scan_change(input, drop));
    let _ = input(bytes).and_then(OsmFile::new).and_then(|file| file.read_history(|_| Ok(())));
}

/// Moving an action's bytes must accept nothing that parsing refuses, and find the same elements.
pub fn adiff(bytes: &[u8]) {
    let keys = |verbatim| {
        let (mut reader, mut keys) = (Reader::new(input(bytes)?), Vec::new());
        while let Some((item, _)) = reader.next(verbatim)? {
            match item {
                Item::Text(text) => keys.push((text.key, text.visible, text.old.is_some())),
                Item::Parsed(action) => {
                    ActionText::render(&action, &mut Vec::new())?;
                    let _ = (assemble(&action.new), Shape::of(&action.new));
                    keys.push((action.key(), action.new.element.visible, action.old.is_some()));
                }
                Item::Changeset { .. } | Item::Partial(_) => {}
            }
        }
        anyhow::Ok(keys)
    };
    assert_eq!(keys(Verbatim::Always).ok(), keys(Verbatim::Never).ok());
}

/// State files, osmdbt logs, pgoutput messages, filters and times.
pub fn small(bytes: &[u8]) {
    let mut decoder = pgoutput::Decoder::default();
    bytes.split(|&byte| byte == 0xff).for_each(|message| _ = decoder.decode(message));
    if let Ok(text) = str::from_utf8(bytes) {
        let _ = (state::State::parse(text), log::parse(text, "fuzz"));
        let _ = text.parse::<crate::aggregate::Filter>();
        let _ = text.parse::<crate::aggregate::Times>();
        let _ = text.parse::<crate::aggregate::Reducer>();
        let _ = text.parse::<crate::aggregate::Grouping>();
    }
}

/// A block of the packed database, behind its checksum.
pub fn block(bytes: &[u8]) {
    crate::store::osmx::fuzz_block(bytes);
}
