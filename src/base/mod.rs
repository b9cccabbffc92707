//! What all products share: the OSM model, plumbing, geometry, file formats and criteria.

pub mod criteria;
pub(crate) mod format;
pub(crate) mod geometry;
pub(crate) mod model;
pub(crate) mod sys;
