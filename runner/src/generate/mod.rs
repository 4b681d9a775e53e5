//! Makes programs for the searches.

pub mod expr;
pub mod grammar;
