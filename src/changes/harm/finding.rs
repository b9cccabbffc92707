//! What one of the measures of harm finds.

use crate::base::model::{Element, Key, Location, TagChanges};

/// What was done to a thing, that a user of the map may lose by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Damage {
    Deleted,
    ChangedKind,
    Renamed,
    Unnamed,
    /// These three are of another key than `name`.
    OtherName,
    LostOtherName,
    Renumbered,
    Stripped,
    Overwritten,
    Reversed,
    LostMembers,
    OtherRoles,
    Restricted,
    Barred,
    ReversedOneway,
    CutOff,
    Dragged,
    Distorted,
    Displaced,
    Shortened,
    BrokenArea,
    BrokenRoute,
    BrokenRestriction,
    BrokenCoastline,
}

impl Damage {
    /// The flag that it raises, and the words that stand before the thing's name.
    fn words(self) -> [&'static str; 2] {
        match self {
            Damage::Deleted => ["deleted-feature", "deleted"],
            Damage::ChangedKind => ["changed-kind", "changed the kind of"],
            Damage::Renamed => ["renamed", "renamed"],
            Damage::Unnamed => ["renamed", "removed the name of"],
            Damage::OtherName => ["lost-details", "changed a name of"],
            Damage::LostOtherName => ["lost-details", "removed a name from"],
            Damage::Renumbered => ["lost-details", "changed the ref of"],
            Damage::Stripped => ["lost-details", "removed tags from"],
            Damage::Overwritten => ["lost-details", "overwrote tags of"],
            Damage::Reversed => ["lost-details", "reversed"],
            Damage::LostMembers => ["lost-details", "removed members from"],
            Damage::OtherRoles => ["lost-details", "changed the roles in"],
            Damage::Restricted => ["restricted", "restricted travel on"],
            Damage::Barred => ["restricted", "barred a way with"],
            Damage::ReversedOneway => ["reversed-oneway", "reversed the traffic on"],
            Damage::CutOff => ["cut-off", "cut off"],
            Damage::Dragged => ["dragged", "dragged"],
            Damage::Distorted => ["distorted", "distorted"],
            Damage::Displaced => ["lost-ground", "displaced"],
            Damage::Shortened => ["lost-ground", "shortened"],
            Damage::BrokenArea => ["broken-area", "broke"],
            Damage::BrokenRoute => ["broken-route", "broke"],
            Damage::BrokenRestriction => ["broken-restriction", "broke"],
            Damage::BrokenCoastline => ["broken-coastline", "broke"],
        }
    }

    pub fn flag(self) -> &'static str {
        self.words()[0]
    }

    pub fn verb(self) -> &'static str {
        self.words()[1]
    }
}

pub struct Finding {
    pub damage: Damage,
    /// In houses.
    pub cost: f64,
    pub detail: String,
    /// None if it is of the whole object.
    pub at: Option<Location>,
    /// The object whose tags it speaks of as the old ones, if that is another.
    pub origin: Option<Key>,
    /// It is everyday upkeep, unless a changeset has much of it.
    pub is_mild: bool,
}

impl Finding {
    pub fn new(damage: Damage, cost: f64, detail: String) -> Finding {
        Finding { damage, cost, detail, at: None, origin: None, is_mild: false }
    }

    pub fn at(self, at: Option<Location>) -> Finding {
        Finding { at, ..self }
    }

    pub fn mild(self) -> Finding {
        Finding { is_mild: true, ..self }
    }
}

/// A thing's tags, against its own before or against those of a thing that it came from.
pub struct Retagging<'a> {
    pub old: &'a Element,
    pub new: &'a Element,
    pub changes: TagChanges<'a>,
    /// Of the old one, or of as much of it as this is about.
    pub worth: f64,
    /// Its nodes now go the other way.
    pub is_turned: bool,
}

impl<'a> Retagging<'a> {
    /// Those that were changed or removed.
    pub fn former_tags(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.changes.iter().filter_map(|(key, [old, _])| Some((*key, (*old)?)))
    }

    /// Those that were changed or added, with their new values.
    pub fn gained_tags(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.changes.iter().filter_map(|(key, [_, new])| Some((*key, (*new)?)))
    }
}
