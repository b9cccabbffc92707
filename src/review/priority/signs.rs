//! The signs in a changeset's own edits that it will be undone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::harm;
use crate::base::model::{Action, Element, Kind};
use crate::base::sys::order::map_of;
use crate::changes::harm::{Damage, Loss};
use crate::changes::tags::is_bookkeeping;
use crate::changes::words::moved_metres;
use crate::changes::{Change, Changes, Did, Thing};
use crate::review::memory::records::Signs;

const FRESH_SECONDS: i64 = 30 * 86_400;

/// One edit that changed something.
struct Facts<'a> {
    old: Option<&'a Element>,
    new: Option<&'a Element>,
    /// None for an untagged node of a way.
    thing: Option<(&'a Thing<'a>, &'a Change<'a>)>,
    has_other_kind: bool,
    has_new_address: bool,
    is_retagged: bool,
    is_reshaped: bool,
    /// The last version was the mapper's own. Public extracts do not say, and then it seldom is.
    is_own: bool,
    metres: f64,
}

impl<'a> Facts<'a> {
    fn did(&self, did: Did) -> bool {
        self.thing.is_some_and(|(thing, _)| thing.did.contains(&did))
    }

    fn created(&self, kind: Kind) -> Option<&'a Element> {
        self.new.filter(|new| self.did(Did::Created) && new.kind() == kind)
    }

    /// The version before, unless the mapper had left that.
    fn others(&self) -> Option<&'a Element> {
        self.old.filter(|_| !self.is_own)
    }
}

struct Sign {
    name: &'static str,
    /// None for a sign of ordinary work. It must be true of every edit that passes the test.
    reason: Option<&'static str>,
    /// One such edit is enough; otherwise their share counts.
    is_absolute: bool,
    test: fn(&Facts) -> bool,
}

const fn share(name: &'static str, reason: Option<&'static str>, test: fn(&Facts) -> bool) -> Sign {
    Sign { name, reason, is_absolute: false, test }
}

const fn any(name: &'static str, reason: Option<&'static str>, test: fn(&Facts) -> bool) -> Sign {
    Sign { name, reason, is_absolute: true, test }
}

const SIGNS: &[Sign] = &[
    share("changed-kind", Some("changed what kind of thing an object is"), |edit| {
        edit.others().is_some() && edit.has_other_kind
    }),
    share("retagged-mature", Some("retagged an object with a long history"), |edit| {
        edit.is_retagged && edit.others().is_some_and(|old| old.version >= 5)
    }),
    any("retagged-prominent", Some("retagged a much-edited object"), |edit| {
        edit.is_retagged && edit.old.is_some_and(|old| old.version >= 15)
    }),
    share("deleted-mature", Some("deleted objects with a history"), |edit| {
        edit.did(Did::Deleted) && edit.old.is_some_and(|old| old.version >= 3)
    }),
    share("changed-fresh", Some("changed an object within a month of its last edit"), |edit| {
        let ages = edit.others().zip(edit.new);
        ages.is_some_and(|(old, new)| {
            new.author.timestamp < old.author.timestamp.plus(FRESH_SECONDS)
        })
    }),
    share("dragged", Some("moved nodes far"), |edit| edit.metres > 100.0),
    share("place", Some("created a place"), |edit| {
        edit.did(Did::Created) && edit.new.is_some_and(|new| new.tags.get("place").is_some())
    }),
    any("bare-way", Some("created a way without tags"), |edit| {
        edit.created(Kind::Way).is_some_and(|new| new.tags.is_empty())
    }),
    share("over-old-nodes", Some("drew ways over existing nodes"), |edit| {
        edit.created(Kind::Way).is_some()
            && edit.thing.is_some_and(|(_, change)| {
                change.components.iter().all(|component| component.old.is_some())
            })
    }),
    share("bare-nodes", None, |edit| edit.old.is_none() && edit.thing.is_none()),
    share("own-work", None, |edit| edit.new.is_some() && edit.is_own),
    share("reshaped-ways", None, |edit| {
        edit.is_reshaped && edit.new.is_some_and(|new| new.kind() == Kind::Way)
    }),
    any("nudged", None, |edit| edit.metres > 0.0 && edit.metres <= 100.0),
    any("addresses", None, |edit| edit.has_new_address),
    any("modified", None, |edit| edit.old.and(edit.new).is_some()),
    any("split-or-joined", None, |edit| edit.did(Did::Split) || edit.did(Did::Joined)),
];

impl<'a> Facts<'a> {
    fn of(
        action: &'a Action,
        thing: Option<(&'a Thing, &'a Change)>,
        has_other_kind: bool,
    ) -> Option<Facts<'a>> {
        let (old, new) = action.sides();
        let both = old.zip(new);
        let mut changes = action.tag_changes();
        let has_new_address = changes.keys().any(|key| key.starts_with("addr:"));
        changes.retain(|_, _| both.is_some());
        changes.remove("created_by");
        let is_reshaped = both.is_some_and(|(old, new)| old.element.body != new.element.body);
        if !action.is_edit()
            || action.has_hidden_side()
            || both.is_some() && changes.is_empty() && !is_reshaped
        {
            return None;
        }
        changes.retain(|key, _| !is_bookkeeping(key));
        let uid = action.new.element.author.uid;
        Some(Facts {
            old: old.map(|old| &old.element),
            new: new.map(|new| &new.element),
            thing,
            has_other_kind,
            has_new_address,
            is_retagged: !changes.is_empty(),
            is_reshaped,
            is_own: uid != 0 && old.is_some_and(|old| old.element.author.uid == uid),
            metres: moved_metres(action).unwrap_or(0.0),
        })
    }
}

/// Without the mapper's past.
pub fn signs(changes: &Changes, losses: &[Loss]) -> Signs {
    let things = changes.all.iter().flat_map(|change| {
        change.things.iter().map(move |thing| (thing.action.key(), (thing, change)))
    });
    let other_kinds = losses.iter().filter(|loss| loss.finding.damage == Damage::ChangedKind);
    let other_kinds = FxHashSet::from_iter(other_kinds.map(|loss| loss.object.key()));
    let things = FxHashMap::from_iter(things);
    let mut counts = [0_u32; SIGNS.len()];
    let mut edits = 0.0_f64;
    for facts in changes.edits.actions.iter().filter_map(|action| {
        Facts::of(action, things.get(&action.key()).copied(), other_kinds.contains(&action.key()))
    }) {
        edits += 1.0;
        counts
            .iter_mut()
            .zip(SIGNS)
            .for_each(|(count, sign)| *count += u32::from((sign.test)(&facts)));
    }
    let present = SIGNS.iter().zip(counts).filter(|(_, count)| *count > 0);
    let shares = present.map(|(sign, count)| {
        (sign.name, if sign.is_absolute { 1.0 } else { f64::from(count) / edits })
    });
    let small = (edits > 0.0).then(|| ("small", edits.sqrt().recip()));
    let harm = harm::signs(changes, losses);
    // Those who correct a detail know what they are doing.
    let upkeep = (harm.harm > 0.0 && harm.harm < 1.0).then_some(("upkeep", 1.0));
    let shares = shares
        .chain(small)
        .chain(upkeep)
        .map(|(name, share)| (name.to_owned(), (share * 1e3).round() / 1e3));
    Signs { shares: map_of(shares), ..harm }
}

pub(super) fn reason(name: &str) -> Option<&'static str> {
    SIGNS.iter().find(|sign| sign.name == name)?.reason
}
