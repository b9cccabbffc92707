//! The tests that one action can pass by itself, for `adiff-filter` and for watches.

use std::cell::OnceCell;

use crate::base::expression::{Contribution, Filter, Object};
use crate::base::geometry::Shape;
use crate::base::model::{Action, Author, Placed, TagChanges, Time};
use crate::base::sys::choice::choice;
use crate::base::sys::pattern;

/// The type of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verb(&'static str);
choice!(Verb { "create" => Verb("create"), "modify" => Verb("modify"), "delete" => Verb("delete") });

/// An action must pass all that are given. A list is passed by any of its entries.
#[derive(Debug, Default)]
pub struct Criteria {
    /// Either side matches.
    pub filter: Filter,
    /// The action is of this type.
    pub verbs: Vec<Verb>,
    /// This tag changed. A star in it stands for any text.
    pub changed_keys: Vec<String>,
    /// The mapper of this name or uid made the edit, or changed a parent's member.
    pub users: Vec<String>,
    /// That was at this time or later.
    pub since: Option<Time>,
    /// It was before this time.
    pub until: Option<Time>,
    /// The action is no mere parent.
    pub direct: bool,
    /// The others pass instead.
    pub invert: bool,
}

impl Criteria {
    pub(super) fn are_none(&self) -> bool {
        self.filter.is_empty()
            && self.verbs.is_empty()
            && self.changed_keys.is_empty()
            && self.users.is_empty()
            && self.since.or(self.until).is_none()
            && !self.direct
            && !self.invert
    }

    fn admit(&self, author: &Author) -> bool {
        let is_theirs = |user: &String| {
            *user == author.user || author.uid != 0 && *user == author.uid.to_string()
        };
        let time = author.timestamp.known();
        (self.users.is_empty() || self.users.iter().any(is_theirs))
            && self.since.is_none_or(|since| time.is_some_and(|time| since <= time))
            && self.until.is_none_or(|until| time.is_some_and(|time| time < until))
    }
}

/// An action under test. What is costly to find is found once, for any number of tests.
pub(crate) struct Candidate<'a> {
    action: &'a Action,
    author: &'a Author,
    objects: OnceCell<Vec<Object<'a>>>,
    changes: OnceCell<TagChanges<'a>>,
}

impl<'a> Candidate<'a> {
    pub fn new(action: &'a Action, author: &'a Author) -> Candidate<'a> {
        Candidate { action, author, objects: OnceCell::new(), changes: OnceCell::new() }
    }

    /// `passes_others` stands for the tests that need more, such as an area. The cheap ones come first.
    pub fn passes(&self, criteria: &Criteria, passes_others: impl FnOnce() -> bool) -> bool {
        let Criteria { verbs, changed_keys, .. } = criteria;
        let is_wanted =
            |key: &&str| changed_keys.iter().any(|wanted| pattern::matches(wanted, key));
        let passes = (verbs.is_empty() || verbs.contains(&Verb(self.action.verb())))
            && !(criteria.direct && self.action.is_parent())
            && criteria.admit(self.author)
            && (changed_keys.is_empty() || self.changes().keys().any(is_wanted))
            && self.matches(&criteria.filter)
            && passes_others();
        passes != criteria.invert
    }

    fn changes(&self) -> &TagChanges<'a> {
        self.changes.get_or_init(|| self.action.tag_changes())
    }

    /// Whether either side matches.
    pub fn matches(&self, filter: &Filter) -> bool {
        let contribution = || match self.action.sides() {
            (None, _) => Contribution::Creation,
            (_, None) => Contribution::Deletion,
            _ => {
                Contribution::of_change(!self.changes().is_empty(), self.action.geometry_changed())
            }
        };
        let object = |side: &'a Placed| Object::new(&side.element, move || Shape::of(side));
        let objects =
            self.objects.get_or_init(|| self.action.visible_sides().map(object).collect());
        objects.iter().any(|object| filter.matches(object, self.author, None, &contribution))
    }
}
