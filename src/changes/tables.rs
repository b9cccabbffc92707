//! A thing's tags and members, before and after.

use rustc_hash::FxHashMap;

use super::edits::{Edits, length};
use super::tags::{is_bookkeeping, is_discarded, name};
use super::words::kind;
use super::{Did, Kin, Thing, Tie, place};
use crate::base::format::svg::distance_text;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Key, Kind, TagChanges, tag_changes};
use crate::base::sys::order::Order;

/// A tag or a member, before and after.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub key: String,
    pub values: [Option<String>; 2],
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    /// The object that it came from, if the old values are not its own.
    pub against: Option<Key>,
    pub rows: Vec<Row>,
}

impl<'a> Thing<'a> {
    /// Its own tag changes, and those against each thing that it came from.
    pub fn tag_changes(&self) -> Vec<(Option<Kin<'a>>, TagChanges<'a>)> {
        let action = self.action;
        let mut all = Vec::new();
        // The tags that a reused id had are those of other ground, and its successors tell of them.
        let was_there = action.old.is_some() && !self.is_id_reused;
        let is_told_by_kin = !was_there && !self.origins.is_empty()
            || action.side(New).is_none() && !self.successors.is_empty();
        let came_or_went = self.did.contains(&Did::Deleted) || self.did.contains(&Did::Created);
        if action.is_edit() && (!is_told_by_kin || came_or_went) {
            let own =
                if was_there { action.tag_changes() } else { tag_changes(None, action.side(New)) };
            all.push((None, own));
        }
        for &origin in &self.origins {
            let mut changes = tag_changes(origin.action.side(Old), action.side(New));
            // What the origin has kept is not lost, nor what went from an outline to its multipolygon.
            let keeper =
                if origin.tie.is_of_lines() { origin.replacement } else { Some(origin.action) };
            if let Some(keeper) = keeper {
                changes.retain(|key, [old, new]| {
                    old.take_if(|old| keeper.new.element.tags.get(key) == Some(old));
                    old.is_some() || new.is_some()
                });
            }
            // What a building had of its own is no change to the shop that moved onto it, and a
            // way that is mostly new has listed its tags already.
            let is_new = !was_there && self.did.contains(&Did::Created);
            if is_new || was_there && !origin.tie.is_of_lines() {
                changes.retain(|_, [old, _]| old.is_some());
            }
            // How a multipolygon is drawn says nothing of the thing.
            changes.retain(|key, values| *key != "type" || !values.contains(&Some("multipolygon")));
            all.push((Some(origin), changes));
        }
        all.retain(|(_, changes)| !changes.is_empty());
        all
    }

    /// The changes of tags on the ground. Those that went to another object with the thing that
    /// they describe do not count, nor those that editors discard.
    pub fn real_tag_changes(&self) -> Vec<(Option<Kin<'a>>, TagChanges<'a>)> {
        let has_moved = |key: &str, values: &[Option<&str>; 2], side: Side| {
            let holds = |kin: &Kin| {
                let theirs = kin.action.side(side.other()).and_then(|it| it.element.tags.get(key));
                !matches!(kin.tie, Tie::Piece | Tie::Passed) && theirs.is_some()
            };
            values[side.other()].is_none() && self.kin(side).iter().any(holds)
        };
        let lasts = self.action.has_both_sides() && !self.is_id_reused;
        let mut all = self.tag_changes();
        for (origin, changes) in &mut all {
            changes.retain(|key, values| {
                let is_own =
                    || lasts && !has_moved(key, values, Old) && !has_moved(key, values, New);
                !is_discarded(key) && (origin.is_some() || is_own())
            });
        }
        all.retain(|(_, changes)| !changes.is_empty());
        all
    }

    pub fn tables(&self) -> Vec<Table> {
        let table = |(origin, changes): (Option<Kin>, TagChanges)| {
            let row = |(key, values): (&str, [Option<&str>; 2])| Row {
                key: key.into(),
                values: values.map(|value| value.map(String::from)),
            };
            let mut rows = Vec::from_iter(changes.into_iter().map(row));
            rows.order_by_key(|row| (is_bookkeeping(&row.key), row.key != "name"));
            Table { against: origin.map(|origin| origin.action.key()), rows }
        };
        self.tag_changes().into_iter().map(table).collect()
    }

    /// The members that came, went or have another role, and then those that moved in the list:
    /// each with what the adiff knows of it, and its roles or places before and after.
    pub fn member_rows(&self, edits: &Edits) -> Vec<(Key, Row)> {
        let action = self.action;
        if action.key().kind != Kind::Relation || !action.is_edit() || action.has_hidden_side() {
            return Vec::new();
        }
        let lines =
            FxHashMap::from_iter(action.old.iter().chain([&action.new]).flat_map(place::members));
        let roles = |roles: Vec<&str>| {
            let named = roles.iter().map(|role| if role.is_empty() { "(no role)" } else { role });
            (!roles.is_empty()).then(|| Vec::from_iter(named).join(", "))
        };
        let row = |(key, values): (Key, [Option<String>; 2])| {
            let edited = edits
                .get(key)
                .and_then(|member| name(member).map(String::from).or_else(|| kind(member)));
            let line = lines.get(&key).map_or(&[][..], |line| line);
            let measured = match line.get(line.len() / 2).and_then(|vertex| vertex.location) {
                None => "position unknown".to_owned(),
                Some(at) => {
                    let [lon, lat] = at.degrees();
                    let extent = if line.len() > 1 {
                        distance_text(length(line)) + " "
                    } else {
                        String::new()
                    };
                    format!("{extent}at {lat:.4}, {lon:.4}")
                }
            };
            (key, Row { key: edited.unwrap_or(measured), values })
        };
        let changed =
            self.changed_members().into_iter().map(|(key, sides)| (key, sides.map(roles)));
        changed.chain(self.member_moves()).map(row).collect()
    }

    /// Each place as in `no. 3, after way 7`. None if all is reversed, which a note says.
    pub fn member_moves(&self) -> Vec<(Key, [Option<String>; 2])> {
        let moves = self.moved_members();
        let is_reversed = |[old, new]: [Vec<Key>; 2]| old.iter().rev().eq(&new);
        if moves.is_empty() || is_reversed(self.kept_members()) {
            return Vec::new();
        }
        let place = |side: Side, index: usize| {
            let members = self.action.side(side)?.element.members();
            Some(match index.checked_sub(1) {
                Some(before) => format!("no. {}, after {}", index + 1, members[before].key()),
                None => "no. 1".into(),
            })
        };
        moves
            .into_iter()
            .map(|(key, [from, to])| (key, [place(Old, from), place(New, to)]))
            .collect()
    }
}
