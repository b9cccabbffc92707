//! The parsers' entry points for `tests/fuzz`. Compiled only for fuzzing and tests.

use std::collections::BTreeMap;
use std::io::Cursor;

use crate::base::format::adiff::{ActionText, Item, Reader, Verbatim};
use crate::base::format::osm_file::OsmFile;
use crate::base::format::{changesets, osm_xml, poly, regions, state, summary};
use crate::base::geometry::{Shape, assemble};
use crate::base::model::Action;
use crate::base::sys::input::{Input, Packing};
use crate::changes::{Changes, flags};
use crate::osmdbt::format::{log, pgoutput};

fn input(bytes: &[u8]) -> anyhow::Result<Input> {
    Input::new("fuzz", Cursor::new(bytes.to_vec()))
}

/// Change files, and snapshots and histories as XML or PBF.
pub fn osm(bytes: &[u8]) {
    let _ = input(bytes).and_then(|input| osm_xml::scan_change(input, drop));
    let _ = input(bytes).and_then(OsmFile::new).and_then(|file| file.read_history(|_| Ok(())));
}

/// Moving an action's bytes must accept nothing that parsing refuses, and find the same elements.
/// Our own layout must give the same actions as any other.
/// Whatever parses must also give changes and flags.
pub fn adiff(bytes: &[u8]) {
    let keys = |verbatim| {
        let mut reader = Reader::new(input(bytes)?);
        let mut keys = Vec::new();
        while let Some((item, _)) = reader.next(verbatim)? {
            match item {
                Item::Text(text) => {
                    keys.push((text.key, text.changeset, text.visible, text.old.is_some()))
                }
                Item::Parsed(action) => {
                    ActionText::render(&action, &mut Vec::new())?;
                    let _ = (assemble(&action.new), Shape::of(&action.new));
                    keys.push((
                        action.key(),
                        action.changeset,
                        action.new.element.visible,
                        action.old.is_some(),
                    ));
                }
                Item::Changeset { .. } | Item::Partial(_) => {}
            }
        }
        anyhow::Ok(keys)
    };
    assert_eq!(keys(Verbatim::Always).ok(), keys(Verbatim::Never).ok());
    assert_eq!(actions(bytes), actions(&in_another_layout(bytes)));
    let _ = input(bytes).and_then(|input| {
        let mut reader = Reader::new(input);
        let mut actions = BTreeMap::new();
        while let Some(action) = reader.next_action()? {
            actions.insert(action.key(), action);
        }
        Ok(flags::of(&Changes::of(&Vec::from_iter(actions.into_values()))))
    });
}

fn actions(bytes: &[u8]) -> Option<Vec<Action>> {
    let mut reader = Reader::new(input(bytes).ok()?);
    std::iter::from_fn(|| reader.next_action().transpose()).collect::<Result<_, _>>().ok()
}

/// To the XML reader a tab is a space, in an attribute too. No short cut takes one.
fn in_another_layout(bytes: &[u8]) -> Vec<u8> {
    let is_packed = input(bytes).is_ok_and(|input| input.packing() != Packing::Plain);
    let mut bytes = bytes.to_vec();
    for at in (1..bytes.len()).filter(|_| !is_packed) {
        if bytes[at - 1..].starts_with(b" <") {
            bytes[at - 1] = b'\t';
        }
    }
    bytes
}

/// State files, osmdbt logs, pgoutput messages, filters, times, changesets, summaries and areas.
pub fn small(bytes: &[u8]) {
    let mut decoder = pgoutput::Decoder::default();
    bytes.split(|&byte| byte == 0xff).for_each(|message| _ = decoder.decode(message));
    for (_, comment, _) in
        input(bytes).and_then(|input| changesets::read(input, |_| true)).unwrap_or_default()
    {
        let _ = (comment.hashtags(), comment.editor());
    }
    let _ = serde_json::from_slice::<summary::Summary>(bytes);
    if let Ok(text) = str::from_utf8(bytes) {
        let _ = (state::State::parse(text), log::parse(text, "fuzz"));
        let _ = (poly::parse(text), regions::parse_geojson(text, None));
        let _ = text.parse::<crate::history::aggregate::Filter>();
        let _ = text.parse::<crate::history::aggregate::Times>();
        let _ = text.parse::<crate::history::aggregate::Reducer>();
        let _ = text.parse::<crate::history::aggregate::Grouping>();
    }
}

/// A block of the packed database, behind its checksum.
pub fn block(bytes: &[u8]) {
    crate::database::osmx::fuzz_block(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADIFF: &str = r#"<osm version="0.6">
  <action type="create" changeset="7">
    <node id="1" version="1" timestamp="2024-05-01T10:00:00Z" changeset="7" uid="2" user="é" lat="-1.0000000" lon="2.5000000">
      <tag k="a" v="&lt;b&#10;"/>
    </node>
  </action>
  <action type="delete" changeset="8" step="2">
    <old>
      <relation id="3" version="1">
        <bounds minlat="1.0000000" minlon="2.0000000" maxlat="89.0000000" maxlon="179.0000000"/>
        <member type="node" ref="1" role="stop" lat="1.0000000" lon="2.0000000"/>
        <member type="way" ref="2" role="">
          <nd ref="1" lat="89.0000000" lon="179.0000000"/>
          <nd ref="2"/>
        </member>
      </relation>
    </old>
    <new>
      <relation id="3" version="2" visible="false"/>
    </new>
  </action>
  <action type="create">
    <way id="2" version="1">
      <nd ref="10" lat="1.0000000" lon="9.8765432"/>
    </way>
  </action>
  <action type="modify">
    <old>
      <relation id="4" version="1">
        <member type="way" ref="2" role="a">
          <nd ref="1" lat="-0.0000001" lon="-12.3456789"/>
        </member>
        <member type="way" ref="5" role=""/>
        <member type="relation" ref="3" role=""/>
      </relation>
    </old>
    <new>
      <relation id="4" version="2">
        <member type="way" ref="2" role="a">
          <nd ref="1" lat="-0.0000001" lon="-12.3456789"/>
        </member>
        <member type="relation" ref="3" role=""/>
      </relation>
    </new>
  </action>
  <action type="delete">
    <old>
      <node id="5" version="1" lon="1.0000000" lat="2.0000000" changeset="3" user="a"/>
    </old>
    <new>
      <node id="5" version="2" visible="false" lon="1.0000000" lat="2.0000000"/>
    </new>
  </action>
  <action type="create">
    <way id="6" uid="1" version="1">
      <nd ref="5" version="1" lon="1.0000000" lat="2.0000000"/>
    </way>
  </action>
</osm>
"#;

    #[test]
    fn the_verbatim_scanner_agrees_with_the_parser_on_mutated_actions() {
        let mut reader = Reader::new(input(ADIFF.as_bytes()).unwrap());
        for _ in 0..4 {
            assert!(matches!(reader.next(Verbatim::Always).unwrap(), Some((Item::Text(_), _))));
        }
        // One action at a time, since the work grows with the square of the length.
        for action in ADIFF.split("\n  <action ").skip(1) {
            let action = action.trim_end().trim_end_matches("\n</osm>");
            let document = format!("<osm>\n  <action {action}\n</osm>");
            assert_eq!(actions(document.as_bytes()).map(|actions| actions.len()), Some(1));
            (0..document.len()).for_each(|at| mutate(&document, at));
        }
    }

    fn mutate(document: &str, at: usize) {
        let bytes = b"09-.\"&<> \na\x00\xc3".iter().copied().map(Some);
        let edits = bytes.flat_map(|byte| [(0, byte), (1, byte)]).chain([(1, None), (2, None)]);
        for (removed, inserted) in edits {
            let mut bytes = Vec::from(document);
            bytes.splice(at..document.len().min(at + removed), inserted);
            adiff(&bytes);
        }
    }
}
