//! The ohsome filter language.

mod object;
mod parse;

use std::ops::RangeInclusive;

pub use self::object::{Contribution, Metadata, Object};
use super::geometry::{Class, Shape, is_area_relation, is_closed};
use super::model::{Author, Element, Kind};
use super::sys::pattern;

/// A parsed filter. The empty one matches everything.
#[derive(Clone, Debug)]
pub struct Filter(Term);

impl Default for Filter {
    fn default() -> Filter {
        Filter(Term::All(Vec::new()))
    }
}

type Ids = Vec<(Option<Kind>, RangeInclusive<u64>)>;

#[derive(Clone, Debug)]
enum Term {
    All(Vec<Term>),
    Any(Vec<Term>),
    Not(Box<Term>),
    /// No `values` are any value.
    Tag {
        key: String,
        is_pattern: bool,
        values: Option<Vec<String>>,
    },
    /// Of a key and of a value.
    Pattern(String, String),
    Type(Kind),
    Id(Ids),
    Geometry(Class),
    Measure(fn(&Shape) -> Option<f64>, RangeInclusive<f64>),
    Author(fn(&Author) -> u32, Ids),
    UserName(Vec<String>),
    Contribution(Contribution),
    /// Patterns in lower case, without `#`.
    Hashtag(Vec<String>),
    /// Patterns in lower case.
    Editor(Vec<String>),
}

/// What is known of an object so far. Geometry and the type of a change cost work to find.
#[derive(Clone, Copy)]
struct Facts<'a> {
    element: &'a Element,
    author: Option<&'a Author>,
    metadata: Option<&'a Metadata>,
    shape: Option<&'a dyn Fn() -> &'a Shape>,
    contribution: Option<&'a dyn Fn() -> Contribution>,
}

impl Filter {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(&self.0, Term::All(terms) if terms.is_empty())
    }

    /// Whether the element can match, going by its tags, type and id alone.
    pub(crate) fn admits(&self, element: &Element) -> bool {
        let facts =
            Facts { element, author: None, metadata: None, shape: None, contribution: None };
        self.0.test(facts) != Some(false)
    }

    /// Whether the object matches. Geometry terms see its unclipped shape. Without
    /// `metadata`, whether it can match.
    pub(crate) fn matches(
        &self,
        object: &Object,
        author: &Author,
        metadata: Option<&Metadata>,
        contribution: &dyn Fn() -> Contribution,
    ) -> bool {
        let cheap = Facts {
            element: object.element,
            author: Some(author),
            metadata,
            shape: None,
            contribution: None,
        };
        let shape = || object.shape();
        let all = Facts { shape: Some(&shape), contribution: Some(contribution), ..cheap };
        self.0.test(cheap).or_else(|| self.0.test(all)) != Some(false)
    }

    pub(crate) fn needs_contributions(&self) -> bool {
        self.needs_metadata()
            || self.0.has(|term| {
                matches!(term, Term::Author(..) | Term::UserName(_) | Term::Contribution(_))
            })
    }

    pub(crate) fn needs_metadata(&self) -> bool {
        self.0.has(|term| matches!(term, Term::Hashtag(_) | Term::Editor(_)))
    }

    /// For those who have adiffs alone.
    pub(crate) fn refuse_metadata(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !self.needs_metadata(),
            "an adiff has no hashtags or editors; leave out hashtag: and editor:, or use osm-aggregate --changesets"
        );
        Ok(())
    }
}

impl Term {
    /// None if the answer depends on what was not given.
    fn test(&self, facts: Facts) -> Option<bool> {
        let Facts { element, author, metadata, shape, contribution } = facts;
        let fits = |patterns: &[String], text: &str| {
            patterns.iter().any(|wanted| pattern::matches(wanted, &text.to_lowercase()))
        };
        let among = |ids: &Ids, id: u64| {
            ids.iter().any(|(kind, range)| {
                range.contains(&id) && kind.is_none_or(|kind| kind == element.kind())
            })
        };
        Some(match self {
            Term::All(terms) => until(terms, false, |term| term.test(facts))?,
            Term::Any(terms) => until(terms, true, |term| term.test(facts))?,
            Term::Not(term) => !term.test(facts)?,
            Term::Tag { key, is_pattern, values } => {
                let is_wanted = |value: &str| {
                    values.as_ref().is_none_or(|values| values.iter().any(|wanted| wanted == value))
                };
                if *is_pattern {
                    element.tags.iter().any(|tag| pattern::matches(key, tag.0) && is_wanted(tag.1))
                } else {
                    element.tags.get(key).is_some_and(is_wanted)
                }
            }
            Term::Pattern(keys, values) => element
                .tags
                .iter()
                .any(|(key, value)| pattern::matches(keys, key) && pattern::matches(values, value)),
            Term::Hashtag(wanted) => {
                metadata?.hashtags.iter().any(|tag| fits(wanted, tag.trim_start_matches('#')))
            }
            Term::Editor(wanted) => metadata?.editor().is_some_and(|editor| fits(wanted, editor)),
            Term::Type(kind) => element.kind() == *kind,
            Term::Id(ids) => among(ids, element.id),
            Term::Geometry(Class::Point) => element.kind() == Kind::Node,
            Term::Geometry(class) => could_be(element, *class) && shape?().class == *class,
            Term::Measure(measure, range) => {
                measure(shape?()).is_some_and(|value| range.contains(&value))
            }
            Term::Author(number, ids) => among(ids, number(author?).into()),
            Term::UserName(names) => {
                let user = &author?.user;
                names.iter().any(|name| name == user)
            }
            Term::Contribution(wanted) => contribution?() == *wanted,
        })
    }

    fn has(&self, test: fn(&Term) -> bool) -> bool {
        match self {
            Term::All(terms) | Term::Any(terms) => terms.iter().any(|term| term.has(test)),
            Term::Not(term) => term.has(test),
            other => test(other),
        }
    }
}

/// `decisive` as soon as one term is, and None if that stays open.
fn until(terms: &[Term], decisive: bool, test: impl Fn(&Term) -> Option<bool>) -> Option<bool> {
    let mut answer = Some(!decisive);
    for term in terms {
        match test(term) {
            Some(value) if value == decisive => return Some(decisive),
            Some(_) => {}
            None => answer = None,
        }
    }
    answer
}

fn could_be(element: &Element, class: Class) -> bool {
    match class {
        Class::Point => element.kind() == Kind::Node,
        Class::Line => element.kind() == Kind::Way,
        Class::Polygon => is_closed(element) || is_area_relation(element),
        Class::Other => element.kind() == Kind::Relation,
    }
}
