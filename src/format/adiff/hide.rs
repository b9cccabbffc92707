//! Cuts the sides that withdrawn changesets wrote down to their id and version. All other bytes stay.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, anyhow};
use quick_xml::events::{BytesStart, Event};

use super::for_each_action;
use crate::format::xml::MEND;
use crate::model::Kind;
use crate::sys::AtPath;
use crate::sys::input::Input;
use crate::sys::output::Output;

/// A node's id and version.
pub type NodeVersion = (u64, u32);

#[derive(Default)]
pub struct Withdrawn {
    pub changesets: BTreeSet<u32>,
    /// For sides that name no changeset.
    nodes: BTreeSet<NodeVersion>,
}

impl From<&BTreeMap<u32, BTreeSet<NodeVersion>>> for Withdrawn {
    fn from(all: &BTreeMap<u32, BTreeSet<NodeVersion>>) -> Withdrawn {
        let nodes = all.values().flatten().copied().collect();
        Withdrawn { changesets: all.keys().copied().collect(), nodes }
    }
}

impl Withdrawn {
    /// The versions of nodes that the adiffs show `changeset` to have written.
    pub fn written_by(
        changeset: u32,
        adiffs: &[impl AsRef<Path>],
    ) -> Result<BTreeSet<NodeVersion>> {
        let mut versions = BTreeSet::new();
        for_each_action(adiffs, |action| {
            let new = &action.new.element;
            if new.kind() == Kind::Node && new.author.changeset == changeset {
                // The versions between the two sides are its own too, unless edits interleave.
                let after = action.old.as_ref().map_or(0, |old| old.element.version);
                let first = (after + 1).max(new.version.saturating_sub(100));
                versions.extend((first..=new.version).map(|version| (new.id, version)));
            }
            Ok(())
        })?;
        Ok(versions)
    }

    pub fn covers(&self, kind: Kind, id: u64, version: u32, changeset: u32) -> bool {
        match changeset {
            0 => kind == Kind::Node && self.nodes.contains(&(id, version)),
            _ => self.changesets.contains(&changeset),
        }
    }

    pub fn is_shown_in(&self, adiff: &Path) -> Result<bool> {
        if self.changesets.is_empty() { Ok(false) } else { self.copy(adiff, None) }
    }

    /// If `adiff` shows a withdrawn version, writes it to `draft` without, gzipped.
    pub fn hide(&self, adiff: &Path, draft: &Path) -> Result<bool> {
        Ok(self.is_shown_in(adiff)? && self.copy(adiff, Some(Output::create(draft, true)?))?)
    }

    /// The same for a draft, which it replaces.
    pub fn hide_in_draft(&self, draft: &Path) -> Result<()> {
        let hidden = draft.with_extension("hidden");
        if self.hide(draft, &hidden)? { std::fs::rename(&hidden, draft).at(draft) } else { Ok(()) }
    }

    fn copy(&self, adiff: &Path, mut output: Option<Output>) -> Result<bool> {
        let mut reader = quick_xml::Reader::from_reader(Input::open(adiff)?);
        let mut writer = quick_xml::Writer::new(Vec::new());
        let (mut buffer, mut skipped, mut found) = (Vec::new(), Vec::new(), false);
        let damaged = |error| anyhow!("{}: {error}; {MEND}", adiff.display());
        loop {
            buffer.clear();
            let mut event = reader.read_event_into(&mut buffer).map_err(damaged)?;
            if let Event::Start(tag) | Event::Empty(tag) = &event
                && let Some(stub) = self.stub(tag)
            {
                found = true;
                if matches!(event, Event::Start(_)) {
                    reader.read_to_end_into(tag.name(), &mut skipped).map_err(damaged)?;
                }
                event = Event::Empty(stub);
            }
            match (&mut output, event) {
                (_, Event::Eof) => break,
                (None, _) if found => break,
                (None, _) => {}
                (Some(output), event) => {
                    writer.write_event(event)?;
                    output.drain_if_full(writer.get_mut())?;
                }
            }
        }
        output.map_or(Ok(()), |output| output.finish(writer.get_ref()))?;
        Ok(found)
    }

    /// What is left of a side that must be hidden, and is not yet.
    fn stub(&self, tag: &BytesStart) -> Option<BytesStart<'static>> {
        let kind = Kind::from_name(tag.name().0)?;
        let number = |name| tag.try_get_attribute(name).ok()??.value.parse::<u64>().ok();
        let small = |name| number(name).and_then(|value| value.try_into().ok()).unwrap_or(0);
        if !self.covers(kind, number("id")?, small("version"), small("changeset")) {
            return None;
        }
        let mut stub = BytesStart::new(kind.name());
        let kept = |name: &str| ["id", "version", "visible"].contains(&name);
        stub.extend_attributes(
            tag.attributes().flatten().filter(|attribute| kept(attribute.key.0)),
        );
        (stub.attributes().count() < tag.attributes().count()).then_some(stub)
    }
}
