//! Looks for faults in programs that nobody wrote, and shrinks what it finds.
//!
//! Everything runs through [`crate::matrix::run`], so a search judges as `matrix` does. What it adds
//! is the sorting of failures into causes, and that is a guess: two faults whose smallest programs
//! look alike are taken for one, and one fault may have several smallest programs.

mod blame;
mod census;
mod clif;
mod commands;
mod coverage;
mod expr;
mod finding;
mod lab;
mod language;
mod minimize;
mod pace;
mod pins;
mod recording;
mod rounds;
mod shrink;
mod summary;
mod symptom;
mod turns;

pub use blame::Suspect;
pub use census::Census;
pub use commands::{Fuzz, Lang, enumerate, fuzz, minimize};
pub use coverage::Coverage;
pub use finding::Finding;
pub use language::{Language, Size, Source, Writeup, random};
pub use minimize::Minimized;
pub use rounds::{MOST_FINDINGS, Search};
pub use summary::Summary;
pub use symptom::{Class, Lapse, Symptom};
