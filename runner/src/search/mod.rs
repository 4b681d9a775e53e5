//! Looks for faults in programs that nobody wrote, and shrinks what it finds.

mod coverage;
mod language;
mod symptom;

pub use coverage::Coverage;
pub use language::{Language, Size, Source, Writeup, random};
pub use symptom::{Class, Symptom};
