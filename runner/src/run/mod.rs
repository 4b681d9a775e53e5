//! The run stage: starts what was built, and gives each case its cell.

mod guest;
mod harness;
mod stream;

pub use guest::guest;
pub use harness::Harness;
