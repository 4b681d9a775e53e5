//! Makes programs for the searches.

pub mod expr;
