//! Users' files as text, and messages that point into them.
//!
//! Nothing here knows what a file means.

mod diagnostics;
mod outline;
mod text;
pub mod yaml;

pub use diagnostics::{Diagnostics, MAX_DIAGNOSTICS};
pub use text::{MAX_FILE_BYTES, Source};
