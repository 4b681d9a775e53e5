//! The build stage: from tests to machine code, and from machine code to a guest.

mod cache;
pub mod clif;
pub mod codegen;
pub mod expr;
pub mod foreign;
pub mod guest;
pub mod lower;
mod tamper;
pub mod toolchain;

pub use cache::Cache;
pub use tamper::{Honest, Tamper};
