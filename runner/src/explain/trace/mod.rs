//! The values that a program's expressions had, in order, and where two such traces part.

mod align;
mod file;
mod origins;

pub use file::{Class, Event, FILE_BYTES, MOST_EVENTS, Orders, Trace, TraceFile};
pub use origins::{Origin, Traced, compare};
