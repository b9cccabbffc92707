//! The ohsome filter language.

mod object;
mod parse;

use std::ops::RangeInclusive;

pub use self::object::{Contribution, Object};
use crate::geometry::{Class, Shape, is_area_relation, is_closed};
use crate::model::{Author, Element, Kind};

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
    /// None is any value.
    Tag(String, Option<Vec<String>>),
    Type(Kind),
    Id(Ids),
    Geometry(Class),
    Measure(fn(&Shape) -> Option<f64>, RangeInclusive<f64>),
    Author(fn(&Author) -> u32, Ids),
    UserName(Vec<String>),
    Contribution(Contribution),
}

/// What is known of an object so far. Geometry and the type of a change cost work to find.
#[derive(Clone, Copy)]
struct Facts<'a> {
    element: &'a Element,
    author: Option<&'a Author>,
    shape: Option<&'a dyn Fn() -> &'a Shape>,
    contribution: Option<&'a dyn Fn() -> Contribution>,
}

impl Filter {
    /// Whether the element can match, going by its tags, type and id alone.
    pub(crate) fn admits(&self, element: &Element) -> bool {
        self.0.test(Facts { element, author: None, shape: None, contribution: None }) != Some(false)
    }

    /// Whether the object matches. Geometry terms see its unclipped shape.
    pub(crate) fn matches(
        &self,
        object: &Object,
        author: &Author,
        contribution: &dyn Fn() -> Contribution,
    ) -> bool {
        let cheap = Facts {
            element: object.element,
            author: Some(author),
            shape: None,
            contribution: None,
        };
        let shape = || object.shape();
        let all = Facts { shape: Some(&shape), contribution: Some(contribution), ..cheap };
        self.0.test(cheap).or_else(|| self.0.test(all)) == Some(true)
    }

    pub(crate) fn needs_contributions(&self) -> bool {
        self.0.needs_contributions()
    }
}

impl Term {
    /// None if the answer depends on what was not given.
    fn test(&self, facts: Facts) -> Option<bool> {
        let Facts { element, author, shape, contribution } = facts;
        let among = |ids: &Ids, id: u64| {
            ids.iter().any(|(kind, range)| {
                range.contains(&id) && kind.is_none_or(|kind| kind == element.kind())
            })
        };
        Some(match self {
            Term::All(terms) => until(terms, false, |term| term.test(facts))?,
            Term::Any(terms) => until(terms, true, |term| term.test(facts))?,
            Term::Not(term) => !term.test(facts)?,
            Term::Tag(key, values) => element.tags.get(key).is_some_and(|value| {
                values.as_ref().is_none_or(|values| values.iter().any(|wanted| wanted == value))
            }),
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

    fn needs_contributions(&self) -> bool {
        match self {
            Term::All(terms) | Term::Any(terms) => terms.iter().any(Term::needs_contributions),
            Term::Not(term) => term.needs_contributions(),
            other => matches!(other, Term::Author(..) | Term::UserName(_) | Term::Contribution(_)),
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
