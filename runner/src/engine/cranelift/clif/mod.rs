//! Compiles `.clif` functions, with the callers that let a guest run their cases.
//!
//! Functions are compiled as they were written: only the names of their callees change.

mod caller;
mod interpret;
mod made_nans;
mod needs;
mod unit;

pub use caller::Callers;
pub use interpret::{interpret_among, opinion, verify};
pub use needs::Needs;
pub use unit::{Callable, Subject, Unit, compile};
