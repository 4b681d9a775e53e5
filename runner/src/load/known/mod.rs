//! Known differences, in a set or in a file of their own.

mod entry;
mod file;
mod wire;

pub(super) use entry::{covers, of_expression, read};
pub use file::{Sort, add_known, add_known_to_recorded};
pub(super) use wire::KnownEntry;
pub use wire::KnownFile;
