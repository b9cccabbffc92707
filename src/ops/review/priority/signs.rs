//! The signs in a changeset's own edits.

use std::collections::BTreeMap;

use crate::model::{Action, Element, Kind};
use crate::ops::review::summary::flags::{is_bookkeeping, is_main_key, moved_metres};
use crate::store::memory::Signs;
use crate::store::memory::mappers::Past;

const FRESH_SECONDS: i64 = 30 * 86_400;

/// One edit that changed something.
struct Facts<'a> {
    old: Option<&'a Element>,
    new: Option<&'a Element>,
    /// The keys whose value was changed or removed on an object that stays.
    replaced: Vec<&'a str>,
    is_retagged: bool,
    is_reshaped: bool,
    /// The last version was someone else's; None if that is unknown.
    is_others: Option<bool>,
    metres: f64,
}

impl<'a> Facts<'a> {
    fn created(&self, kind: Kind) -> Option<&'a Element> {
        self.new.filter(|new| self.old.is_none() && new.kind() == kind)
    }

    /// The version that another mapper had left.
    fn others(&self) -> Option<&'a Element> {
        self.old.filter(|_| self.is_others == Some(true))
    }
}

struct Sign {
    name: &'static str,
    /// None for a sign of ordinary work.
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

const SIGNS: [Sign; 14] = [
    share("overwrote", Some("overwrote another mapper's tags"), |edit| {
        edit.others().is_some() && !edit.replaced.is_empty()
    }),
    share("changed-kind", Some("changed what kind of thing an object is"), |edit| {
        edit.others().is_some() && edit.replaced.iter().any(|key| is_main_key(key))
    }),
    share("retagged-mature", Some("retagged an object with a long history"), |edit| {
        edit.is_retagged && edit.others().is_some_and(|old| old.version >= 5)
    }),
    any("retagged-prominent", Some("retagged a much-edited object"), |edit| {
        edit.is_retagged && edit.old.is_some_and(|old| old.version >= 15)
    }),
    share("deleted-mature", Some("deleted objects with a history"), |edit| {
        edit.new.is_none() && edit.old.is_some_and(|old| old.version >= 3)
    }),
    share("changed-fresh", Some("changed another mapper's recent work"), |edit| {
        let ages = edit.others().zip(edit.new);
        ages.is_some_and(|(old, new)| {
            new.author.timestamp < old.author.timestamp.plus(FRESH_SECONDS)
        })
    }),
    share("dragged", Some("moved nodes far"), |edit| edit.metres > 100.0),
    share("named-node", Some("created a named point"), |edit| {
        edit.created(Kind::Node).is_some_and(|new| new.tags.get("name").is_some())
    }),
    share("place", Some("created a place"), |edit| {
        edit.old.is_none() && edit.new.is_some_and(|new| new.tags.get("place").is_some())
    }),
    any("bare-way", Some("created a way without tags"), |edit| {
        edit.created(Kind::Way).is_some_and(|new| new.tags.is_empty())
    }),
    share("new-ways", Some("drew ways over existing nodes"), |edit| {
        edit.created(Kind::Way).is_some()
    }),
    share("bare-nodes", None, |edit| {
        edit.created(Kind::Node).is_some_and(|new| new.tags.is_empty())
    }),
    share("own-work", None, |edit| edit.new.is_some() && edit.is_others == Some(false)),
    share("reshaped-ways", None, |edit| {
        edit.is_reshaped && edit.new.is_some_and(|new| new.kind() == Kind::Way)
    }),
];

#[derive(Default)]
pub struct Tally {
    edits: u32,
    counts: [u32; SIGNS.len()],
    overwrote_name: bool,
}

impl Tally {
    pub fn add(&mut self, action: &Action) {
        if action.is_parent() || action.has_hidden_side() {
            return;
        }
        let (old, new) = action.sides();
        let both = old.zip(new);
        let mut changes = if both.is_some() { action.tag_changes() } else { BTreeMap::new() };
        changes.remove("created_by");
        let is_reshaped = both.is_some_and(|(old, new)| old.element.body != new.element.body);
        if both.is_some() && changes.is_empty() && !is_reshaped {
            return;
        }
        changes.retain(|key, _| !is_bookkeeping(key));
        let last_uid = old.map(|old| old.element.author.uid).filter(|uid| *uid != 0);
        let facts = Facts {
            old: old.map(|old| &old.element),
            new: new.map(|new| &new.element),
            replaced: changes
                .iter()
                .filter(|(_, [old, _])| old.is_some())
                .map(|(key, _)| *key)
                .collect(),
            is_retagged: !changes.is_empty(),
            is_reshaped,
            is_others: last_uid.map(|uid| uid != action.new.element.author.uid),
            metres: both
                .filter(|_| is_reshaped)
                .and_then(|(old, new)| moved_metres(old, new))
                .unwrap_or(0.0),
        };
        self.edits += 1;
        self.overwrote_name |= facts.others().is_some() && facts.replaced.contains(&"name");
        for (count, sign) in self.counts.iter_mut().zip(&SIGNS) {
            *count += u32::from((sign.test)(&facts));
        }
    }

    /// Without the mapper's past.
    pub fn finish(self) -> Signs {
        let edits = f64::from(self.edits);
        let present = SIGNS.iter().zip(self.counts).filter(|(_, count)| *count > 0);
        let shares = present.map(|(sign, count)| {
            (sign.name, if sign.is_absolute { 1.0 } else { f64::from(count) / edits })
        });
        let small = (self.edits > 0).then(|| ("small", edits.sqrt().recip()));
        let shares =
            shares.chain(small).map(|(name, share)| (name.to_owned(), (share * 1e3).round() / 1e3));
        Signs {
            shares: shares.collect(),
            overwrote_name: self.overwrote_name,
            past: Past::default(),
        }
    }
}

impl Signs {
    pub(super) fn reason(&self, name: &str) -> Option<&'static str> {
        match name {
            "overwrote" if self.overwrote_name => Some("overwrote another mapper's name"),
            // An ordinary new way has a fifth of the edits, and its nodes the rest.
            "new-ways" if self.shares.contains_key("bare-nodes") => None,
            _ => SIGNS.iter().find(|sign| sign.name == name)?.reason,
        }
    }
}
