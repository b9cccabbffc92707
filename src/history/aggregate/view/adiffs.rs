//! Contributions from adiffs: each action is one.
//!
//! That can differ from a history. With the default context, a tag change on a way's node gives the way no
//! `other`. An untagged node is left out if a parent is in the same changeset or file. A parent takes the
//! author of its members' newest edit there; if that is not shown, it has user -1 and the time of `osm_base`.

use anyhow::Result;
use std::collections::BTreeMap;

use super::query::{Edit, Present, Query};
use super::succession::{Neighbours, dated_author};
use crate::base::format::adiff::Reader;
use crate::base::format::adiff::attribution::Attribution;
use crate::base::geometry::Shape;
use crate::base::model::{Action, Author, Key, Kind, Placed, Time};
use crate::history::aggregate::item::{Place, Sink};

#[derive(Default)]
struct Group {
    /// Untagged nodes, which count only if no parent turns up.
    bare_nodes: BTreeMap<Key, Vec<(Action, Place)>>,
}

/// `see` gets every action, with its time.
pub fn read(
    mut reader: Reader,
    mut neighbours: Option<Neighbours>,
    query: &Query,
    see: &mut dyn FnMut(&Action, Time),
    sink: &mut Sink,
) -> Result<()> {
    let mut group = Group::default();
    let mut attribution = Attribution::default();
    while let Some(action) = reader.next_action()? {
        if attribution.is_new_group(&action, &reader) {
            std::mem::take(&mut group).finish(query, sink)?;
        }
        let sides = || action.old.iter().chain([&action.new]);
        let author = dated_author(&mut attribution, &action, &reader);
        let [previous, next] = neighbours.as_mut().map_or(Ok([None; 2]), |times| times.next())?;
        let minor_version = (!action.is_parent()).then_some(0);
        let version = action.new.element.version;
        let place = Place { previous, next, number: None, minor_version, version };
        see(&action, author.timestamp);
        if !group.bare_nodes.is_empty() {
            sides()
                .flat_map(Placed::descendants)
                .for_each(|member| _ = group.bare_nodes.remove(&member));
        }
        if action.key().kind == Kind::Node && sides().all(|side| side.element.tags.is_empty()) {
            if sides().any(|side| query.scope.admits(&side.element)) {
                let mut action = action;
                action.new.element.author = author;
                group.bare_nodes.entry(action.key()).or_default().push((action, place));
            }
        } else {
            contribute(&action, &author, place, query, sink)?;
        }
    }
    group.finish(query, sink)
}

impl Group {
    fn finish(self, query: &Query, sink: &mut Sink) -> Result<()> {
        self.bare_nodes.values().flatten().try_for_each(|(node, place)| {
            contribute(node, &node.new.element.author, *place, query, sink)
        })
    }
}

fn contribute(
    action: &Action,
    author: &Author,
    place: Place,
    query: &Query,
    sink: &mut Sink,
) -> Result<()> {
    let Some(slot) = query.interval(author.timestamp) else { return Ok(()) };
    let [before, after] = <[_; 2]>::from(action.sides()).map(|side| {
        side.and_then(|side| query.scope.present(&side.element, || Shape::of(side)))
            .filter(Present::meets_area)
    });
    let edit = Edit { author, time: author.timestamp, place, is_remote: false };
    query.contribution([before.as_ref(), after.as_ref()], slot, edit, sink)
}
