//! What the other groups select by: areas and filter expressions.

pub mod area;
pub(crate) mod expression;
