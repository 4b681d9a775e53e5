//! A project's own tests, as the command line or a set names them.

mod entry;
mod known;
mod project;
mod suite;

pub(super) use entry::{SuiteEntry, read};
pub(super) use known::add_known;
pub use project::{BuildTool, Project};
pub use suite::{Outputs, Suite, Tested};
