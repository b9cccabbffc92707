//! Writes an adiff as a stream, from elements or from the text of actions written before.

use anyhow::Result;

use super::Document;
use super::meta::{DOCUMENT_END, Meta};
use super::side::{Carried, Locator, indent, push_side};
use super::verbatim::ActionText;
use crate::base::format::number::push_integer;
use crate::base::format::osm_xml::{Style, push_author};
use crate::base::format::xml::escape;
use crate::base::model::{
    Action, Author, Element, History, Junction, Placed, Start, Time, Versions,
};
use crate::base::sys::output::{BLOCK_BYTES, Output};

/// Most of the bytes are relations shown as parents, twice in each changeset that touches them.
const MEMBER_END: &[u8] = b"</member>\n";
const CREATED_DEPTH: usize = 2;
const WRAPPED_DEPTH: usize = 3;

/// What `<action>` says besides its type.
#[derive(Clone, Copy, Default)]
pub struct Label {
    pub changeset: Option<u32>,
    pub step: Option<u32>,
}

/// Says that a changeset has edits which a document does not show.
#[derive(Clone, Copy)]
pub struct Partial {
    pub changeset: u32,
    /// They came too late to be credited to it, so no earlier document shows them either.
    pub late: bool,
}

pub struct Writer {
    output: Output,
    buffer: Vec<u8>,
    style: Style,
}

impl Writer {
    pub fn new(output: Output, meta: &Meta) -> Writer {
        let output = output.repeating(MEMBER_END);
        Writer { output, buffer: meta.head().into_bytes(), style: Style::Overpass }
    }

    pub fn in_background(self) -> Writer {
        Writer { output: self.output.in_background(), ..self }
    }

    /// Ends this document, and begins another in `next`.
    pub fn switch_to(&mut self, next: Output, meta: &Meta) -> Result<()> {
        self.buffer.extend_from_slice(DOCUMENT_END);
        self.output.write(&self.buffer)?;
        self.buffer.clear();
        self.buffer.extend(meta.head().bytes());
        self.output.switch_to(next.repeating(MEMBER_END))
    }

    /// Writes libosmium's defaults in place of unknown metadata.
    pub fn fill_metadata(&mut self) {
        self.style = Style::Filled;
    }

    /// Announces a changeset, so that it gets a file even if it has no action.
    /// It is a processing instruction, which other readers pass over.
    pub fn changeset(&mut self, id: u32, osm_base: Time) -> Result<()> {
        self.buffer
            .extend(format!("  <?changeset id=\"{id}\" osm_base=\"{osm_base}\"?>\n").bytes());
        self.output.drain_if_full(&mut self.buffer)
    }

    /// Says that what follows was a document of its own.
    pub fn group(&mut self, Document { maker, meta, file, .. }: &Document) {
        let generator = maker.generator();
        let file = file.map(|file| format!(" file=\"{file}\"")).unwrap_or_default();
        let meta = meta.attributes();
        self.buffer.extend(format!("  <?group generator=\"{generator}\"{file}{meta}?>\n").bytes());
    }

    /// Says that the document is this changeset's, whoever wrote the sides that it shows.
    pub fn owner(&mut self, changeset: u32) {
        self.buffer.extend(format!("  <?owner changeset=\"{changeset}\"?>\n").bytes());
    }

    /// Stands for the file of a changeset whose edits cancel out.
    pub fn cancelled(&mut self, changeset: u32) {
        self.buffer.extend(format!("  <?cancelled changeset=\"{changeset}\"?>\n").bytes());
    }

    /// Says that a filter has dropped some of this changeset's edits, with no regard to its changes.
    pub fn excerpt(&mut self, changeset: u32) {
        self.buffer.extend(format!("  <?excerpt changeset=\"{changeset}\"?>\n").bytes());
    }

    /// OSMCha refuses a file with a `<changeset>` in it.
    pub fn comment(&mut self, changeset: u32, text: &str) {
        let text = escape(text);
        self.buffer
            .extend(format!("  <?comment changeset=\"{changeset}\" text=\"{text}\"?>\n").bytes());
    }

    /// Says who is behind a document that shows parents and none of the edits.
    pub fn author(&mut self, author: &Author) -> Result<()> {
        self.instruction("author of=\"parents", author)
    }

    /// Says who is behind the next action.
    pub fn by(&mut self, author: &Author) -> Result<()> {
        self.instruction("by of=\"next", author)
    }

    /// Says what the next action's sides cannot, if there is any such thing.
    pub fn history(&mut self, history: &History) {
        if history.is_empty() {
            return;
        }
        let start = match history.start {
            Start::Unsaid => "",
            Start::Created => " start=\"created\"",
            Start::Entered => " start=\"entered\"",
            Start::Unknown => " start=\"unknown\"",
        };
        let ranges =
            history.between.iter().map(|range| format!("{}-{}", range.start(), range.end()));
        let list = |name: &str, entries: Vec<String>| match entries.is_empty() {
            true => String::new(),
            false => format!(" {name}=\"{}\"", entries.join(" ")),
        };
        let between = list("between", ranges.collect());
        let unsure = if history.is_unsure { " unsure=\"yes\"" } else { "" };
        let left = history.left.iter().map(|Junction { node, road }| format!("{node}:{road}"));
        let left = list("left", left.collect());
        let lost = if history.is_lost { " lost=\"yes\"" } else { "" };
        let attributes = [start, &between, unsure, &left, lost].concat();
        self.buffer.extend(format!("  <?history of=\"next\"{attributes}?>\n").bytes());
    }

    fn instruction(&mut self, start: &str, author: &Author) -> Result<()> {
        self.buffer.extend(["  <?", start].concat().bytes());
        push_author(&mut self.buffer, author, self.style);
        self.buffer.extend_from_slice(b"\"?>\n");
        self.output.drain_if_full(&mut self.buffer)
    }

    /// Adds a whole action as another file had it.
    pub fn bytes(&mut self, action: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(action);
        self.buffer.push(b'\n');
        self.output.drain_if_full(&mut self.buffer)
    }

    pub fn partial(&mut self, Partial { changeset, late }: Partial) -> Result<()> {
        let late = if late { " late=\"yes\"" } else { "" };
        self.buffer.extend(format!("  <?partial changeset=\"{changeset}\"{late}?>\n").bytes());
        self.output.drain_if_full(&mut self.buffer)
    }

    /// Records that an element was undeleted and deleted again. That is no action, but an earlier
    /// part may hold a deletion of it, whose tombstone a merge must replace.
    pub fn gone(&mut self, tombstone: &Element) -> Result<()> {
        let kind = tombstone.kind().name();
        let id = tombstone.id;
        let version = tombstone.version;
        self.buffer
            .extend(format!("  <?gone type=\"{kind}\" id=\"{id}\" version=\"{version}").bytes());
        push_author(&mut self.buffer, &tombstone.author, self.style);
        self.buffer.extend_from_slice(b"\"?>\n");
        self.output.drain_if_full(&mut self.buffer)
    }

    /// Writes nothing if the element exists on neither side.
    pub fn action<L: Locator>(
        &mut self,
        label: Label,
        locator: &mut L,
        old: Option<(&Element, L::State)>,
        new: (&Element, L::State),
    ) -> Result<()> {
        self.frame(label, old, new, new.0.visible, |writer, depth, side| {
            let Writer { output, buffer, style } = writer;
            push_side(buffer, (depth, *style), locator, side, |out| output.drain_if_full(out))
        })
    }

    pub fn parsed(&mut self, action: &Action) -> Result<()> {
        fn side(side: &Placed) -> (&Element, &Placed) {
            (&side.element, side)
        }
        action.by.as_ref().map_or(Ok(()), |author| self.by(author))?;
        self.history(&action.history);
        if action.left_query {
            return self.text(&ActionText::render(action, &mut Vec::new())?);
        }
        let old = action.old.as_ref().map(side);
        let new = side(&action.new);
        self.action(Label::default(), &mut Carried::default(), old, new)
    }

    pub fn text(&mut self, action: &ActionText) -> Result<()> {
        self.frame(Label::default(), action.old, action.new, action.visible, Writer::copy_side)
    }

    fn frame<Side>(
        &mut self,
        label: Label,
        old: Option<Side>,
        new: Side,
        visible: bool,
        mut write_side: impl FnMut(&mut Writer, usize, Side) -> Result<()>,
    ) -> Result<()> {
        self.buffer.extend_from_slice(match (&old, visible) {
            (None, false) => return Ok(()),
            (None, true) => b"  <action type=\"create",
            (Some(_), true) => b"  <action type=\"modify",
            (Some(_), false) => b"  <action type=\"delete",
        });
        for (opening, value) in [("\" changeset=\"", label.changeset), ("\" step=\"", label.step)] {
            if let Some(value) = value {
                self.buffer.extend_from_slice(opening.as_bytes());
                push_integer(&mut self.buffer, value);
            }
        }
        self.buffer.extend_from_slice(b"\">\n");
        if let Some(old) = old {
            self.buffer.extend_from_slice(b"    <old>\n");
            write_side(self, WRAPPED_DEPTH, old)?;
            self.buffer.extend_from_slice(b"    </old>\n    <new>\n");
            write_side(self, WRAPPED_DEPTH, new)?;
            self.buffer.extend_from_slice(b"    </new>\n");
        } else {
            write_side(self, CREATED_DEPTH, new)?;
        }
        self.buffer.extend_from_slice(b"  </action>\n");
        self.output.drain_if_full(&mut self.buffer)
    }

    /// Moves the text to `depth`, which changes when a merge changes the type of an action.
    fn copy_side(&mut self, depth: usize, text: &[u8]) -> Result<()> {
        let spaces = text.iter().take_while(|&&byte| byte == b' ').count();
        if spaces != indent(depth).len() {
            for line in text.split_inclusive(|&byte| byte == b'\n') {
                self.buffer.extend_from_slice(indent(depth));
                self.buffer.extend_from_slice(&line[spaces..]);
            }
        } else if text.len() < BLOCK_BYTES / 2 {
            self.buffer.extend_from_slice(text);
        } else {
            self.output.write(&self.buffer)?;
            self.buffer.clear();
            self.output.write(text)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.buffer.extend_from_slice(DOCUMENT_END);
        self.output.finish(&self.buffer)
    }
}

impl<'a> ActionText<'a> {
    pub fn versions(&self) -> Versions {
        // Where it is known, the version follows the id.
        let version = |side: &[u8]| {
            let mut parts = side.split(|byte| *byte == b'"').skip(2);
            let digits = parts.next().filter(|name| *name == b" version=").and(parts.next());
            digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).unwrap_or(0)
        };
        Versions { old: self.old.map(version), new: version(self.new), visible: self.visible }
    }

    /// Writes the sides of `action` into `buffer`.
    pub fn render(action: &Action, buffer: &'a mut Vec<u8>) -> Result<ActionText<'a>> {
        buffer.clear();
        let mut ends = Vec::new();
        for side in action.old.iter().chain([&action.new]) {
            let layout = (WRAPPED_DEPTH, Style::Overpass);
            push_side(buffer, layout, &mut Carried::default(), (&side.element, side), |_| Ok(()))?;
            ends.push(buffer.len());
        }
        if action.left_query {
            buffer.truncate(buffer.len() - "false\"/>\n".len());
            buffer.extend_from_slice(b"true\"/>\n");
        }
        let (old, new) = buffer.split_at(if action.old.is_some() { ends[0] } else { 0 });
        Ok(ActionText {
            key: action.key(),
            changeset: action.changeset,
            visible: action.new.element.visible,
            old: action.old.is_some().then_some(old),
            new,
        })
    }
}
