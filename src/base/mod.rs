//! What all products share: the OSM model, plumbing, geometry, file formats and the filter language.

pub(crate) mod expression;
pub(crate) mod format;
pub(crate) mod geometry;
pub(crate) mod model;
pub(crate) mod sys;
