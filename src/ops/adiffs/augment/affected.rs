//! Plays the edits in order to find which elements each group affects, from when to when
//! (rules 2 and 4 of `docs/adiff.md`).

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Context;
use super::timeline::{Position, Timeline};
use crate::model::{Element, Key, Kind};
use crate::store::osmx::Snapshot;
use crate::sys::bitmap::Bitmap;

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
    /// (child, parent)
    links: BTreeSet<(Key, Key)>,
}

impl Parents {
    fn load(timeline: &Timeline, snapshot: &Snapshot, mut sources: Vec<Key>) -> Result<Parents> {
        let ids = |keys: &mut Vec<Key>, kind| -> Vec<u64> {
            keys.sort_unstable();
            keys.dedup();
            keys.iter().filter(|key| key.kind == kind).map(|key| key.id).collect()
        };
        let mut links = Vec::new();
        let nodes = ids(&mut sources, Kind::Node);
        snapshot.parents((Kind::Node, Kind::Way), &nodes, |node, way| links.push((node, way)))?;
        if !nodes.is_empty() {
            // An edited way may gain one of these nodes before it moves.
            sources.extend(links.iter().map(|(_, way)| *way));
            sources.extend(timeline.edited().filter(|key| key.kind == Kind::Way));
        }
        let ways = ids(&mut sources, Kind::Way);
        drop(sources);
        let mut watched = <[Bitmap; 2]>::default();
        for (kind, ids) in [(Kind::Node, nodes), (Kind::Way, ways)] {
            watched[kind as usize].extend(ids.iter().copied());
            snapshot.parents((kind, Kind::Relation), &ids, |child, parent| {
                links.push((child, parent))
            })?;
        }
        Ok(Parents { watched, links: links.into_iter().collect() })
    }

    fn of(&self, child: Key) -> impl Iterator<Item = Key> {
        let from_here = self.links.range((child, Kind::Node.key(0))..);
        from_here.take_while(move |link| link.0 == child).map(|link| link.1)
    }

    fn replace(&mut self, old: Option<&Element>, new: &Element) {
        if new.kind() == Kind::Node || old.is_some_and(|old| old.body == new.body) {
            return;
        }
        let watched = |child: &Key| {
            self.watched.get(child.kind as usize).is_some_and(|ids| ids.contains(child.id))
        };
        for child in old.into_iter().flat_map(Element::children).filter(watched) {
            self.links.remove(&(child, new.key()));
        }
        self.links.extend(new.children().filter(watched).map(|child| (child, new.key())));
    }
}
