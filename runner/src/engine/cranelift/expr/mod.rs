//! Compiles cases of an expression with Cranelift, into one object for each stretch of a test.

mod arms;
mod digest;
mod layout;
mod proofs;
pub mod sweep;
mod unit;

pub use arms::{Lane, Part, Piece, listed};
