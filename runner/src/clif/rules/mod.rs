//! Cranelift's ISLE rules: which there are, and which of them fire.

mod catalogue;
mod listen;
mod sources;

pub use catalogue::{Catalogue, Part, Rule, RuleId};
pub use listen::listen;
