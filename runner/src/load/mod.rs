//! Reads sets from files, and reports every mistake in them with its place.

mod set;

pub use set::{Body, Cases, ExprTest, Set, Test};
