//! Makes programs for the searches.

pub mod clif;
pub mod expr;
pub mod grammar;
