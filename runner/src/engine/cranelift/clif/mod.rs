//! Compiles `.clif` functions, with the callers that let a guest run their cases.
//!
//! Functions are compiled as they were written: only the names of their callees change.

mod caller;
mod habits;
mod interpret;
mod unit;

pub use caller::Callers;
pub use habits::Habits;
pub use interpret::{interpret_among, verify};
pub use unit::{Callable, Recipe, Subject, Unit, compile};
