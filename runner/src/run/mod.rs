//! The run stage: starts what was built, and gives each case its cell.

mod guest;
mod stream;

pub use guest::guest;
