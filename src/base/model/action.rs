//! Elements with their geometry, and the before-and-after pair of an augmented diff.

use super::{
    Author, Body, Element, History, Key, Kind, Line, Location, Side, Start, Versions, Vertex,
};

/// An element with the positions of everything that it is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    pub element: Element,
    /// One line for a way. For a relation one for each member: a single vertex for a node,
    /// none for a relation or for a way that the data lacks.
    pub lines: Vec<Line>,
}

impl Placed {
    /// Looks up the members of `element` in some state of the map.
    pub fn locate(
        element: Element,
        location_of: impl Fn(u64) -> Option<Location>,
        nodes_of: impl Fn(u64) -> Vec<u64>,
    ) -> Placed {
        let line = |nodes: &[u64]| -> Line {
            nodes
                .iter()
                .map(|&node| Vertex { node: Some(node), location: location_of(node) })
                .collect()
        };
        let member_line = |Key { kind, id }| match kind {
            Kind::Node => line(&[id]),
            Kind::Way => line(&nodes_of(id)),
            Kind::Relation => Line::default(),
        };
        let lines = match &element.body {
            Body::Way(nodes) => vec![line(nodes)],
            _ => element.children().map(member_line).collect(),
        };
        Placed { element, lines }
    }

    pub fn locations(&self) -> impl Iterator<Item = Location> {
        let vertices = self.lines.iter().flatten().filter_map(|vertex| vertex.location);
        self.element.location().into_iter().chain(vertices)
    }

    /// The members, and the nodes of member ways where their ids are known.
    pub fn descendants(&self) -> impl Iterator<Item = Key> {
        let member_lines =
            if self.element.kind() == Kind::Relation { &self.lines[..] } else { &[] };
        let nodes = member_lines.iter().flatten().filter_map(|vertex| vertex.node);
        self.element.children().chain(nodes.map(|id| Kind::Node.key(id)))
    }
}

/// One element before and after. No `old` is a creation; an invisible `new` is a deletion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub old: Option<Placed>,
    pub new: Placed,
    /// The changeset that the action itself names, as opposed to those of its sides.
    pub changeset: Option<u32>,
    /// Its step of `augment --by version`.
    pub step: Option<u32>,
    /// Overpass's `delete` of an element that is still on the map, but no longer in its query.
    /// `new` then has only the metadata.
    pub left_query: bool,
    /// Who is behind a parent, where the document says so since its other actions cannot tell.
    pub by: Option<Box<Author>>,
    pub history: History,
}

impl Action {
    /// An edit that leads from one state of an object to another, whichever versions those are.
    pub fn between(mut old: Option<Placed>, new: Option<Placed>) -> Option<Action> {
        old.iter_mut().for_each(|old| old.element.version = 1);
        let gone = || {
            let element = Element::tombstone(old.as_ref()?.element.key(), 0, Author::default());
            Some(Placed { element, lines: Vec::new() })
        };
        let mut new = new.or_else(gone)?;
        new.element.version = 1 + u32::from(old.is_some());
        Some(Action::new(old, new))
    }

    pub fn new(old: Option<Placed>, new: Placed) -> Action {
        let history = History::default();
        Action { old, new, changeset: None, step: None, left_query: false, by: None, history }
    }

    pub fn key(&self) -> Key {
        self.new.element.key()
    }

    /// Whether the element is shown only because its members changed.
    pub fn is_parent(&self) -> bool {
        let new = &self.new.element;
        // Without versions, as from Overpass without `meta`, only the content can tell.
        let is_same = |old: &Element| {
            old.version == new.version
                && (new.version != 0 || old.body == new.body && old.tags.same_set(&new.tags))
        };
        new.visible
            && new.kind() != Kind::Node
            && self.old.as_ref().is_some_and(|old| is_same(&old.element))
    }

    /// Whether the changeset itself made one of the versions between the sides.
    pub fn is_edit(&self) -> bool {
        let is_all_others = |old: &Placed| {
            self.history.between
                == [old.element.version.saturating_add(1)..=self.new.element.version]
        };
        !self.is_parent() && !self.old.as_ref().is_some_and(is_all_others)
    }

    /// Whether the element is known to be new. At a later version it may have been restored, or
    /// have come into an area.
    pub fn is_creation(&self) -> bool {
        self.old.is_none()
            && (self.new.element.version <= 1 || self.history.start == Start::Created)
    }

    pub fn versions(&self) -> Versions {
        let old = self.old.as_ref().map(|old| old.element.version);
        let new = &self.new.element;
        Versions { old, new: new.version, visible: new.visible }
    }

    /// None where the element is not on the map.
    pub fn side(&self, side: Side) -> Option<&Placed> {
        match side {
            Side::Old => self.old.as_ref(),
            Side::New => Some(&self.new).filter(|new| new.element.visible),
        }
    }

    /// Whether the element is on the map before and after.
    pub fn has_both_sides(&self) -> bool {
        self.old.is_some() && self.new.element.visible
    }

    /// A way's nodes on that side.
    pub fn nodes(&self, side: Side) -> &[u64] {
        self.side(side).map_or(&[], |side| side.element.nodes())
    }

    /// Whether a side is withdrawn, and so cut down to its id and version. What changed is then unknown.
    pub fn has_hidden_side(&self) -> bool {
        self.old.iter().chain([&self.new]).any(|side| side.element.is_hidden())
    }

    /// Whether the element is on the map on neither side.
    pub fn is_void(&self) -> bool {
        self.old.is_none() && !self.new.element.visible
    }

    /// The sides that exist on the map, as (old, new).
    pub fn sides(&self) -> (Option<&Placed>, Option<&Placed>) {
        (self.side(Side::Old), self.side(Side::New))
    }

    pub fn visible_sides(&self) -> impl Iterator<Item = &Placed> {
        <[_; 2]>::from(self.sides()).into_iter().flatten()
    }

    pub fn verb(&self) -> &'static str {
        match self.sides() {
            (_, None) => "delete",
            (None, _) => "create",
            _ => "modify",
        }
    }
}
