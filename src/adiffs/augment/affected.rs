//! Plays the edits in order to find which elements each group affects, from when to when
//! (rules 2 and 4 of `docs/adiff.md`).

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Context;
use super::timeline::{Position, Timeline};
use crate::base::model::{Element, Key, Kind};
use crate::base::sys::bitmap::Bitmap;
use crate::database::osmx::Snapshot;

/// One future action: the first and last edit of `group` that affect `key`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub group: u32,
    pub key: Key,
    pub first: Position,
    pub last: Position,
}

/// `groups` has the group of the edit at each position; None leaves it out of the output.
/// The spans are sorted by group and element.
pub fn spans(
    timeline: &Timeline,
    snapshot: &Snapshot,
    groups: &[Option<u32>],
    context: Context,
) -> Result<Vec<Span>> {
    let reaches_parents = |position, edit: &Element| match context {
        _ if edit.kind() == Kind::Relation || groups[position as usize].is_none() => false,
        Context::None => false,
        Context::Any => true,
        Context::Geometry => {
            let old = timeline.live_at(edit.key(), position).map(|old| &old.body);
            old != edit.visible.then_some(&edit.body)
        }
    };
    let reaching: Vec<bool> =
        timeline.edits().map(|(at, edit)| reaches_parents(at, edit)).collect();
    let sources = timeline.edits().filter(|(position, _)| reaching[*position as usize]);
    let mut parents =
        Parents::load(timeline, snapshot, sources.map(|(_, edit)| edit.key()).collect())?;

    let mut spans = Spans::default();
    for (position, edit) in timeline.edits() {
        if let Some(group) = groups[position as usize] {
            spans.own(group, edit.key(), position);
            if reaching[position as usize] {
                for parent in parents.of(edit.key()) {
                    spans.parent(group, parent, position);
                    for relation in parents.of(parent) {
                        spans.parent(group, relation, position);
                    }
                }
            }
        }
        parents.replace(timeline.live_at(edit.key(), position), edit);
    }
    Ok(spans.finish())
}

#[derive(Default)]
struct Spans {
    all: Vec<Span>,
    /// A parent is touched once for each edited member, so its span is found again here.
    of_parents: FxHashMap<(u32, Key), usize>,
}

impl Spans {
    fn own(&mut self, group: u32, key: Key, position: Position) {
        self.all.push(Span { group, key, first: position, last: position });
    }

    fn parent(&mut self, group: u32, key: Key, position: Position) {
        let index = *self.of_parents.entry((group, key)).or_insert(self.all.len());
        match self.all.get_mut(index) {
            Some(span) => span.last = position,
            None => self.own(group, key, position),
        }
    }

    fn finish(self) -> Vec<Span> {
        let mut all = self.all;
        all.sort_unstable();
        all.dedup_by(|later, earlier| {
            let same = (later.group, later.key) == (earlier.group, earlier.key);
            if same {
                earlier.last = earlier.last.max(later.last);
            }
            same
        });
        all
    }
}

/// The current parents of the nodes and ways that will be asked about. Relations have none here.
struct Parents {
    /// Nodes and ways, by id.
    watched: [Bitmap; 2],
    /// The ids of child and parent, for each of `LINK_KINDS`.
    links: [BTreeSet<(u64, u64)>; 3],
}

const LINK_KINDS: [(Kind, Kind); 3] =
    [(Kind::Node, Kind::Way), (Kind::Node, Kind::Relation), (Kind::Way, Kind::Relation)];

impl Parents {
    fn load(timeline: &Timeline, snapshot: &Snapshot, mut sources: Vec<Key>) -> Result<Parents> {
        let ids = |keys: &mut Vec<Key>, kind| -> Vec<u64> {
            keys.sort_unstable();
            keys.dedup();
            keys.iter().filter(|key| key.kind == kind).map(|key| key.id).collect()
        };
        let stored = |kinds, children: &[u64]| {
            let mut links = Vec::new();
            snapshot.parents(kinds, children, |child, parent| links.push((child.id, parent.id)))?;
            anyhow::Ok(BTreeSet::from_iter(links))
        };
        let nodes = ids(&mut sources, Kind::Node);
        sources.retain(|key| key.kind == Kind::Way);
        let in_ways = stored(LINK_KINDS[0], &nodes)?;
        if !nodes.is_empty() {
            // An edited way may gain one of these nodes before it moves.
            sources.extend(in_ways.iter().map(|&(_, way)| Kind::Way.key(way)));
            sources.extend(timeline.edited().filter(|key| key.kind == Kind::Way));
        }
        let ways = ids(&mut sources, Kind::Way);
        let links = [in_ways, stored(LINK_KINDS[1], &nodes)?, stored(LINK_KINDS[2], &ways)?];
        let mut watched = <[Bitmap; 2]>::default();
        watched.iter_mut().zip([nodes, ways]).for_each(|(watched, ids)| watched.extend(ids));
        Ok(Parents { watched, links })
    }

    fn of(&self, child: Key) -> impl Iterator<Item = Key> {
        let tables =
            LINK_KINDS.iter().zip(&self.links).filter(move |(kinds, _)| kinds.0 == child.kind);
        tables.flat_map(move |((_, kind), links)| {
            let from_here = links.range((child.id, 0)..);
            from_here.take_while(move |link| link.0 == child.id).map(|link| kind.key(link.1))
        })
    }

    fn replace(&mut self, old: Option<&Element>, new: &Element) {
        if old.is_some_and(|old| old.body == new.body) {
            return;
        }
        let tables =
            LINK_KINDS.iter().zip(&mut self.links).filter(|(kinds, _)| kinds.1 == new.kind());
        for (&(kind, _), links) in tables {
            let link = |child: Key| {
                let is_watched =
                    child.kind == kind && self.watched[kind as usize].contains(child.id);
                is_watched.then_some((child.id, new.id))
            };
            for gone in old.into_iter().flat_map(Element::children).filter_map(link) {
                links.remove(&gone);
            }
            links.extend(new.children().filter_map(link));
        }
    }
}
