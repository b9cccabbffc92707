//! Reads adiffs, ours and other people's, one action at a time. Documents may follow each other.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Error, Result, bail, ensure};
use memchr::memmem::{self, Finder};

use super::document::number_in_name;
use super::meta::Meta;
use super::verbatim::{self, ActionText, CLOSING, Layout, OPENING, Sides};
use super::write::Partial;
use super::{Document, Maker};
use crate::base::format::osm_xml::ElementParser;
use crate::base::format::xml::{self, MEND};
use crate::base::model::{Action, Author, Element, History, Junction, Kind, Placed, Start, Time};
use crate::base::sys::input::Input;

/// More of one action is held only to be moved, and while it is laid out our way. The XML reader
/// holds no text.
const UNCHECKED_BYTES: usize = 16 << 20;
const EXPECTED: &str = "an augmented diff";

/// Whether the start of an XML file is that of an adiff, as opposed to a snapshot or history.
pub fn is_adiff(start: &[u8]) -> bool {
    let find = |tag: &str| memmem::find(start, tag.as_bytes()).unwrap_or(usize::MAX);
    // The planet's XML opens with all its changesets; an adiff has one at most.
    let second_changeset = memmem::find_iter(start, b"<changeset ").nth(1).unwrap_or(usize::MAX);
    let first_element = find("<node").min(find("<way")).min(find("<relation"));
    match find("<action") {
        usize::MAX => first_element.min(second_changeset) == usize::MAX,
        first_action => first_action < first_element,
    }
}

/// Which actions to hand over as text, if they are laid out our way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbatim {
    Never,
    IfLabelled,
    Always,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each action")]
pub enum Item<'a> {
    /// The document says that it covers this changeset.
    Changeset {
        id: u32,
        osm_base: Option<Time>,
    },
    Partial(Partial),
    Parsed(Action),
    Text(ActionText<'a>),
}

#[expect(clippy::large_enum_variant, reason = "as for Item")]
enum Found {
    Item(Item<'static>),
    Text(Layout),
}

/// Calls `visit` for each change to the map in a file.
pub fn for_each_action(adiff: &Path, mut visit: impl FnMut(Action) -> Result<()>) -> Result<()> {
    let mut reader = Reader::new(Input::open(adiff)?);
    while let Some(action) = reader.next_action()? {
        visit(action)?;
    }
    Ok(())
}

pub struct Reader {
    xml: xml::Reader,
    parser: ElementParser,
    sides: Sides,
    /// No action that begins before this offset is looked at again to recognise it.
    searched_to: u64,
    document: Document,
    /// The changeset that the input is named after.
    file: Option<u32>,
    cancelled: Vec<u32>,
    excerpts: BTreeSet<u32>,
    inside: bool,
    /// Of the action being read.
    left_query: bool,
    author: Option<Author>,
    /// For the next action.
    by: Option<Box<Author>>,
    history: History,
    /// If the actions' bytes are kept: where the last one begins, from the input's mark.
    action_start: Option<usize>,
}

impl Reader {
    pub fn new(input: Input) -> Reader {
        let path = Path::new(input.name());
        let file = number_in_name(path);
        let is_a_changesets = path.parent().is_some_and(|folder| folder.ends_with("changesets"));
        Reader {
            xml: xml::Reader::new(input).with_instructions(&[
                "author",
                "by",
                "changeset",
                "cancelled",
                "comment",
                "excerpt",
                "gone",
                "group",
                "history",
                "owner",
                "partial",
            ]),
            parser: ElementParser::new(MEND),
            sides: Sides::default(),
            searched_to: 0,
            document: Document::default(),
            file,
            cancelled: Vec::from_iter(file.filter(|_| is_a_changesets)),
            excerpts: BTreeSet::new(),
            inside: false,
            left_query: false,
            author: None,
            by: None,
            history: History::default(),
            action_start: None,
        }
    }

    /// Makes `action_bytes` work.
    pub fn keeping_bytes(self) -> Reader {
        Reader { action_start: Some(0), ..self }
    }

    /// The action just parsed as the file has it, with its indent.
    pub fn action_bytes(&self) -> &[u8] {
        let bytes = self.xml.input().since_mark();
        let start = self.action_start.unwrap_or(0);
        let indent =
            bytes[..start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        &bytes[start - indent..]
    }

    /// Who the document says is behind it.
    pub fn author(&self) -> Option<&Author> {
        self.author.as_ref()
    }

    /// The `<meta>` read last.
    pub fn meta(&self) -> &Meta {
        &self.document.meta
    }

    /// Of the current document.
    pub fn maker(&self) -> Maker {
        self.document.maker
    }

    /// The current one.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// At the end: the changesets whose edits cancel out, so that only the name of a file tells of them.
    pub fn cancelled(&self) -> &[u32] {
        &self.cancelled
    }

    /// The changesets of which the input has said by now that it holds only an excerpt.
    pub fn excerpts(&self) -> &BTreeSet<u32> {
        &self.excerpts
    }

    pub fn locate(&self, error: Error) -> Error {
        self.xml.input().locate(error)
    }

    /// Reads the head of a document: what it has before its first action, if anything but `<meta>`.
    pub fn first_instruction(&mut self) -> Result<Option<Item<'static>>> {
        let mut read = || {
            self.xml.root("osm", EXPECTED)?;
            while self.xml.child()? && self.xml.name() != "action" {
                if let Some(item) = self.top_level()? {
                    return Ok(Some(item));
                }
            }
            Ok(None)
        };
        read().map_err(|error| self.locate(error))
    }

    /// The next change to the map.
    pub fn next_action(&mut self) -> Result<Option<Action>> {
        loop {
            match self.next(Verbatim::Never)? {
                Some((Item::Parsed(action), _)) if action.left_query => {
                    let key = action.key();
                    self.xml
                        .warn(format_args!("{key} only left Overpass's query, and is passed over"));
                }
                Some((Item::Parsed(action), _)) if !action.is_void() => return Ok(Some(action)),
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    /// The next item, and the `<meta>` that came before it.
    #[inline]
    pub fn next(&mut self, verbatim: Verbatim) -> Result<Option<(Item<'_>, &Meta)>> {
        Ok(match self.find(verbatim).map_err(|error| self.locate(error))? {
            None => None,
            Some(Found::Item(item)) => Some((item, &self.document.meta)),
            Some(Found::Text(layout)) => {
                let text = self.xml.input_mut().take_buffered(layout.len);
                Some((Item::Text(layout.of(text)), &self.document.meta))
            }
        })
    }

    fn find(&mut self, verbatim: Verbatim) -> Result<Option<Found>> {
        loop {
            if !self.inside {
                if self.document.number == 0 {
                    self.xml.root("osm", EXPECTED)?;
                } else if !self.xml.child()? {
                    return Ok(None);
                } else if self.xml.name() != "osm" {
                    return Err(self.xml.unexpected("what follows the adiff"));
                }
                let [generator] = self.xml.attributes(["generator"])?;
                self.begin_document(Maker::of_generator(&generator.unwrap_or_default()));
                self.inside = true;
            }
            if self.action_start.is_some() {
                self.xml.input_mut().mark();
            }
            if let Some(found) = self.recognise(verbatim)? {
                return Ok(Some(found));
            }
            self.inside = self.xml.child()?;
            if let Some(start) = &mut self.action_start {
                *start = self.xml.input().since_mark().len().saturating_sub(self.xml.tag_bytes());
            }
            if self.inside
                && let Some(item) = self.top_level()?
            {
                return Ok(Some(Found::Item(item)));
            }
        }
    }

    fn begin_document(&mut self, maker: Maker) {
        let number = self.document.number + 1;
        self.document = Document { number, maker, file: self.file, ..Document::default() };
        self.author = None;
    }

    /// The next action, if it is laid out our way.
    fn recognise(&mut self, verbatim: Verbatim) -> Result<Option<Found>> {
        let may_move = verbatim != Verbatim::Never && self.by.is_none() && self.history.is_empty();
        if self.xml.is_self_closed() || !self.buffer_action(may_move)? {
            return Ok(None);
        }
        let text = self.xml.input().buffered();
        let is_wanted =
            |layout: &Layout| verbatim == Verbatim::Always || layout.changeset.is_some();
        if may_move && let Some(layout) = verbatim::recognise(text, None).filter(is_wanted) {
            return Ok(Some(Found::Text(layout)));
        }
        let layout = verbatim::recognise(text, Some(&mut self.sides));
        let Some((layout, (old, new))) = layout.zip(self.sides.take()) else { return Ok(None) };
        self.xml.input_mut().take_buffered(layout.len);
        self.action_start = self.action_start.map(|_| "\n  ".len());
        self.cancelled.retain(|id| Some(*id) != self.file);
        let Layout { changeset, step, .. } = layout;
        let action = self.complete(Action { changeset, step, ..Action::new(old, new) });
        Ok(Some(Found::Item(Item::Parsed(action))))
    }

    /// Whether an action begins here as ours do, and its end is now at hand.
    fn buffer_action(&mut self, may_be_huge: bool) -> Result<bool> {
        static END: LazyLock<Finder> = LazyLock::new(|| Finder::new(CLOSING));
        let input = self.xml.input_mut();
        if input.offset() < self.searched_to {
            return Ok(false);
        }
        let mut want = OPENING.len();
        let mut searched = 0;
        let mut next_check = UNCHECKED_BYTES;
        loop {
            if let Err(error) = input.peek(want) {
                // The message names the line at which the data ends.
                input.take_buffered(input.buffered().len());
                return Err(input.explain(&error));
            }
            let text = input.buffered();
            if !text.starts_with(OPENING) || text.len() < want {
                break;
            }
            if END.find(&text[searched..]).is_some() {
                return Ok(true);
            }
            want = text.len() + 1;
            searched = text.len() - CLOSING.len();
            if text.len() > next_check {
                if !may_be_huge || !verbatim::is_unfinished(text) {
                    break;
                }
                next_check *= 4;
            }
        }
        self.searched_to = input.offset() + searched as u64;
        Ok(false)
    }

    fn top_level(&mut self) -> Result<Option<Item<'static>>> {
        if self.xml.name() == "group" {
            let [generator, file] = self.xml.attributes(["generator", "file"])?;
            let file = changeset_id(file.as_deref())?;
            self.begin_document(Maker::of_generator(&generator.unwrap_or_default()));
            self.document.file = file.or(self.file);
        }
        let xml = &mut self.xml;
        let mut item = None;
        match xml.name() {
            "action" => return Ok(self.action()?.map(Item::Parsed)),
            "gone" => {
                let [kind] = xml.attributes(["type"])?;
                let kind = kind.unwrap_or_default().parse()?;
                let new = self.parser.placed(xml, kind, true)?;
                let changeset = Some(new.element.author.changeset).filter(|&id| id != 0);
                return Ok(Some(Item::Parsed(Action {
                    old: None,
                    new,
                    changeset,
                    step: None,
                    left_query: false,
                    by: None,
                    history: History::default(),
                })));
            }
            "meta" | "group" => {
                let [base, id, url, site] =
                    xml.attributes(["osm_base", "replication_id", "replication_url", "map_site"])?;
                self.document.meta = Meta {
                    osm_base: time(base.as_deref())?,
                    replication_id: id.and_then(|id| id.parse().ok()),
                    replication_url: url.map(String::from),
                    map_site: site.map(String::from),
                };
            }
            "changeset" => {
                let [id, base] = xml.attributes(["id", "osm_base"])?;
                let osm_base = time(base.as_deref())?;
                let id = changeset_id(id.as_deref())?;
                if let Some(comment) = id.zip(comment_in(xml)?) {
                    self.document.comment = Some(comment);
                }
                return Ok(id.map(|id| Item::Changeset { id, osm_base }));
            }
            name @ ("cancelled" | "comment" | "excerpt" | "owner") => {
                let [id, text] = xml.attributes(["changeset", "text"])?;
                let id = changeset_id(id.as_deref())?;
                match name {
                    "cancelled" => self.cancelled.extend(id),
                    "excerpt" => _ = self.excerpts.insert(id.unwrap_or(0)),
                    "comment" => self.document.comment = id.zip(text.map(String::from)),
                    _ => (self.document.file, self.document.owner) = (id, id),
                }
            }
            name @ ("author" | "by") => {
                let is_for_all = name == "author";
                let [timestamp, changeset, uid, user] =
                    xml.attributes(["timestamp", "changeset", "uid", "user"])?;
                let author = Author {
                    timestamp: time(timestamp.as_deref())?.unwrap_or_default(),
                    changeset: changeset_id(changeset.as_deref())?.unwrap_or(0),
                    uid: uid.and_then(|uid| uid.parse().ok()).unwrap_or(0),
                    user: user.unwrap_or_default().into(),
                };
                if is_for_all {
                    self.author = Some(author)
                } else {
                    self.by = Some(Box::new(author))
                }
            }
            "history" => self.history = history(xml)?,
            "partial" => {
                let [id, late] = xml.attributes(["changeset", "late"])?;
                let late = late.is_some();
                item = changeset_id(id.as_deref())?
                    .map(|changeset| Item::Partial(Partial { changeset, late }));
            }
            "note" | "bounds" => {}
            "remark" => bail!("Overpass left a <remark>, so its answer is not whole; ask it again"),
            name => bail!("<{name:.40}> stands where <action> should; give {EXPECTED}"),
        }
        xml.skip()?;
        Ok(item)
    }

    fn action(&mut self) -> Result<Option<Action>> {
        self.cancelled.retain(|id| Some(*id) != self.file);
        let [verb, changeset, step] = self.xml.attributes(["type", "changeset", "step"])?;
        let step = step.and_then(|step| step.parse().ok());
        let changeset = changeset_id(changeset.as_deref())?;
        let deleted = match verb.as_deref().unwrap_or_default() {
            "create" | "modify" => false,
            "delete" => true,
            // Early Overpass listed unchanged members so.
            "info" => return self.xml.skip().map(|()| None),
            other => bail!("action type {other:.40?} is not create, modify or delete; {MEND}"),
        };
        let mut old = None;
        let mut new = None;
        self.left_query = false;
        while self.xml.child()? {
            match self.xml.name() {
                "old" => self.wrapped_side(&mut old, false)?,
                // Until February 2025, the builder wrote a created element twice: bare, and in here.
                "new" if self.document.maker == Maker::Builder && new.is_some() => {
                    self.xml.skip()?
                }
                "new" => self.wrapped_side(&mut new, deleted)?,
                _ if deleted => self.side(&mut old, false)?,
                _ => self.side(&mut new, false)?,
            }
        }
        let new = match (new, &old) {
            (Some(new), _) => new,
            (None, Some(old)) if deleted => {
                let element = Element::tombstone(old.element.key(), 0, Author::default());
                Placed { element, lines: Vec::new() }
            }
            (None, _) => bail!("an action has no new element; {MEND}"),
        };
        if let Some(old) = &old {
            let before = old.element.key();
            let after = new.element.key();
            ensure!(before == after, "an action turns {before} into {after}; {MEND}");
        }
        let action = Action::new(old.filter(|old| old.element.visible), new);
        Ok(Some(self.complete(Action { changeset, step, left_query: self.left_query, ..action })))
    }

    /// Adds what stood before the action, and what its maker leaves open.
    fn complete(&mut self, mut action: Action) -> Action {
        action.by = self.by.take();
        action.history = std::mem::take(&mut self.history);
        self.document.maker.interpret(&mut action);
        action
    }

    fn wrapped_side(&mut self, slot: &mut Option<Placed>, deleted: bool) -> Result<()> {
        while self.xml.child()? {
            self.side(slot, deleted)?;
        }
        Ok(())
    }

    fn side(&mut self, slot: &mut Option<Placed>, deleted: bool) -> Result<()> {
        let kind = Kind::from_name(self.xml.name()).filter(|_| slot.is_none());
        let kind = kind.ok_or_else(|| self.xml.unexpected("an action"))?;
        self.left_query |=
            deleted && self.xml.attributes(["visible"])?[0].as_deref() == Some("true");
        *slot = Some(self.parser.placed(&mut self.xml, kind, deleted)?);
        Ok(())
    }
}

fn time(text: Option<&str>) -> Result<Option<Time>> {
    // Old Overpass servers escaped the colons.
    let time = text.filter(|text| !text.is_empty()).map(|text| text.replace('\\', ""));
    Ok(time.map(|text| Time::parse_full(&text)).transpose()?.and_then(Time::known))
}

/// Reads a `<changeset>` to its end.
fn comment_in(xml: &mut xml::Reader) -> Result<Option<String>> {
    let mut comment = None;
    while xml.child()? {
        if let ("tag", [Some(key), value]) = (xml.name(), xml.attributes(["k", "v"])?)
            && key == "comment"
        {
            comment = value.map(String::from);
        }
        xml.skip()?;
    }
    Ok(comment)
}

/// Of a `<?history?>`.
fn history(xml: &xml::Reader) -> Result<History> {
    let [start, between, unsure, left, lost] =
        xml.attributes(["start", "between", "unsure", "left", "lost"])?;
    let start = match start.as_deref() {
        Some("created") => Start::Created,
        Some("entered") => Start::Entered,
        Some("unknown") => Start::Unknown,
        _ => Start::Unsaid,
    };
    let range = |text: &str| {
        let (first, last) = text.split_once('-')?;
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    let junction = |text: &str| {
        let (node, road) = text.split_once(':')?;
        Some(Junction { node: node.parse().ok()?, road: road.parse().ok()? })
    };
    let between: Option<_> = between.iter().flat_map(|text| text.split(' ')).map(range).collect();
    let left: Option<_> = left.iter().flat_map(|text| text.split(' ')).map(junction).collect();
    Ok(History {
        start,
        between: between.with_context(|| format!("<?history?> names no versions; {MEND}"))?,
        is_unsure: unsure.is_some(),
        left: left.with_context(|| format!("<?history?> names no junctions; {MEND}"))?,
        is_lost: lost.is_some(),
    })
}

fn changeset_id(text: Option<&str>) -> Result<Option<u32>> {
    let Some(text) = text else { return Ok(None) };
    let id =
        text.parse().ok().with_context(|| format!("changeset {text:.40?} is no id; {MEND}"))?;
    Ok((id != 0).then_some(id))
}
