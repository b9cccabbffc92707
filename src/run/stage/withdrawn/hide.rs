//! Cuts the sides that withdrawn changesets wrote down to their id and version, and takes the
//! positions that they gave out of other sides. All other bytes stay.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use quick_xml::events::{BytesStart, Event};

use super::traces::Withdrawn;
use crate::base::format::adiff::push_bounds;
use crate::base::format::xml::MEND;
use crate::base::model::{Bounds, Kind, Location};
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;

/// A side's `<bounds>`, which must not give away a corner that is hidden after it.
struct Frame {
    /// In the output that is held back.
    bytes: Range<usize>,
    of_kept: Option<Bounds>,
    is_outdated: bool,
}

impl Withdrawn {
    pub fn is_shown_in(&self, adiff: &Path) -> Result<bool> {
        if self.is_empty() { Ok(false) } else { self.copy(adiff, None) }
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
        let mut buffer = Vec::new();
        let mut skipped = Vec::new();
        let mut found = false;
        let damaged = |error| anyhow!("{}: {error}; {MEND}", adiff.display());
        let mut frame = None::<Frame>;
        let mut depth = 0_usize;
        loop {
            buffer.clear();
            let mut event = reader.read_event_into(&mut buffer).map_err(damaged)?;
            if let Event::Start(tag) | Event::Empty(tag) = &event {
                let stub = self.side_stub(tag).or_else(|| self.corner_stub(tag, frame.as_mut()));
                if let Some(stub) = stub {
                    found = true;
                    if matches!(event, Event::Start(_)) {
                        reader.read_to_end_into(tag.name(), &mut skipped).map_err(damaged)?;
                    }
                    event = Event::Empty(stub);
                }
            }
            let start = writer.get_ref().len();
            match &event {
                Event::Eof if depth > 0 => {
                    return Err(anyhow!("{}: it is cut short; {MEND}", adiff.display()));
                }
                Event::Eof => break,
                Event::Start(_) => depth += 1,
                Event::End(_) => depth = depth.saturating_sub(1),
                _ => {}
            }
            let Some(output) = &mut output else { if found { break } else { continue } };
            writer.write_event(event.borrow())?;
            match &event {
                Event::Empty(tag) if tag.name().0 == "bounds" && depth > 1 => {
                    frame = Some(Frame {
                        bytes: start..writer.get_ref().len(),
                        of_kept: None,
                        is_outdated: false,
                    });
                }
                Event::End(tag) if Kind::from_name(tag.name().0).is_some() => {
                    if let Some(frame) = frame.take().filter(|frame| frame.is_outdated) {
                        let mut tag = Vec::new();
                        push_bounds(&mut tag, b"", frame.of_kept);
                        writer.get_mut().splice(frame.bytes, tag.trim_ascii_end().iter().copied());
                    }
                }
                _ if frame.is_none() => output.drain_if_full(writer.get_mut())?,
                _ => {}
            }
        }
        output.map_or(Ok(()), |output| output.finish(writer.get_ref()))?;
        Ok(found)
    }

    /// What is left of a side that must be hidden, and is not yet.
    fn side_stub(&self, tag: &BytesStart) -> Option<BytesStart<'static>> {
        let kind = Kind::from_name(tag.name().0)?;
        let number = |name| tag.try_get_attribute(name).ok()??.value.parse::<u64>().ok();
        let small = |name| number(name).and_then(|value| value.try_into().ok()).unwrap_or(0);
        if !self.covers(kind, number("id")?, small("version"), small("changeset")) {
            return None;
        }
        only(tag, |name| ["id", "version", "visible"].contains(&name))
    }

    /// The same for a node of a way or relation.
    fn corner_stub(
        &self,
        tag: &BytesStart,
        frame: Option<&mut Frame>,
    ) -> Option<BytesStart<'static>> {
        if !["nd", "member"].contains(&tag.name().0) {
            return None;
        }
        let text = |name| Some(tag.try_get_attribute(name).ok()??.value);
        let units = |name| Some((text(name)?.parse::<f64>().ok()? * 1e7).round() as i64);
        let location = Location::new(units("lon")?, units("lat")?)?;
        let is_covered = self.covers_corner(text("ref").and_then(|id| id.parse().ok()), location);
        match frame {
            Some(frame) if is_covered => frame.is_outdated = true,
            Some(frame) => {
                frame.of_kept =
                    frame.of_kept.into_iter().chain([Bounds::at(location)]).reduce(Bounds::union)
            }
            None => {}
        }
        is_covered.then(|| only(tag, |name| name != "lat" && name != "lon"))?
    }
}

/// The tag with only some attributes, unless it has no others.
fn only(tag: &BytesStart, is_kept: impl Fn(&str) -> bool) -> Option<BytesStart<'static>> {
    let mut stub = BytesStart::new(tag.name().0.to_owned());
    stub.extend_attributes(tag.attributes().flatten().filter(|attribute| is_kept(attribute.key.0)));
    (stub.attributes().count() < tag.attributes().count()).then_some(stub)
}
