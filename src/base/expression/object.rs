//! What a filter is asked about.

use std::cell::OnceCell;

use crate::base::format::changesets::Comment;
use crate::base::geometry::Shape;
use crate::base::model::Element;
use crate::base::sys::order::Order;

/// An element in one state. Its geometry is built only if something asks for it.
pub struct Object<'a> {
    pub element: &'a Element,
    build: Box<dyn Fn() -> Shape + 'a>,
    shape: OnceCell<Shape>,
    measures: OnceCell<[f64; 2]>,
}

impl<'a> Object<'a> {
    pub fn new(element: &'a Element, build: impl Fn() -> Shape + 'a) -> Object<'a> {
        Object {
            element,
            build: Box::new(build),
            shape: OnceCell::new(),
            measures: OnceCell::new(),
        }
    }

    pub fn built(element: &'a Element, shape: Shape) -> Object<'a> {
        let class = shape.class;
        Object { shape: shape.into(), ..Object::new(element, move || Shape::empty(class)) }
    }

    pub fn shape(&self) -> &Shape {
        self.shape.get_or_init(&self.build)
    }

    /// Area and length.
    pub fn measures(&self) -> [f64; 2] {
        *self.measures.get_or_init(|| [self.shape().area_m2(), self.shape().length_m()])
    }
}

/// What is known of a changeset beside its edits.
#[derive(Default)]
pub struct Metadata {
    pub comment: Option<Comment>,
    /// In lower case, since mappers spell one campaign in many ways.
    pub hashtags: Vec<String>,
}

impl Metadata {
    pub fn of(comment: Comment) -> Metadata {
        let mut hashtags = Vec::from_iter(comment.hashtags().iter().map(|tag| tag.to_lowercase()));
        hashtags.order();
        hashtags.dedup();
        Metadata { hashtags, comment: Some(comment) }
    }

    pub fn editor(&self) -> Option<&str> {
        self.comment.as_ref()?.editor()
    }
}

/// What a change did to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contribution {
    Creation,
    Deletion,
    TagChange,
    GeometryChange,
    TagAndGeometryChange,
    Other,
}

impl Contribution {
    pub const ALL: [(&str, Contribution); 6] = [
        ("creation", Contribution::Creation),
        ("deletion", Contribution::Deletion),
        ("tag_change", Contribution::TagChange),
        ("geometry_change", Contribution::GeometryChange),
        ("tag_and_geometry_change", Contribution::TagAndGeometryChange),
        ("other", Contribution::Other),
    ];

    pub fn of_change(tags: bool, geometry: bool) -> Contribution {
        match (tags, geometry) {
            (true, true) => Contribution::TagAndGeometryChange,
            (true, false) => Contribution::TagChange,
            (false, true) => Contribution::GeometryChange,
            (false, false) => Contribution::Other,
        }
    }

    pub fn name(self) -> &'static str {
        Contribution::ALL[self as usize].0
    }
}
