//! What the other groups select by: areas and filter expressions.

