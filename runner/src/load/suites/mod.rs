//! A project's own tests.

mod project;

pub use project::{BuildTool, Project};
