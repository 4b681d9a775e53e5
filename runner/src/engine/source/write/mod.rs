//! Expression cases for compilers other than Cranelift: writes them in the language of a compiler
//! file, and builds them with its tools.
//!
//! Nothing here knows any language. What the text means is the file's business.

mod arrays;
mod bench;
mod body;
mod lanes;
mod source;
mod speller;

pub use bench::{Attempt, Bench};
pub use lanes::{lanes, spells};
pub use source::{Source, Subject, Version, Writer, input};
pub use speller::{Spelled, Unspelled};
