//! Reads sets from files, and reports every mistake in them with its place.
//!
//! Nothing is compiled or run here, and no case is folded: only constants are.

mod cases;
pub mod clif;
pub mod compiler;
mod constant;
mod eval;
mod expressions;
mod files;
mod flags;
mod known;
mod lists;
mod programs;
mod reader;
mod set;
mod suites;
mod wire;

pub use cases::{Cases, Part, Way, Written};
pub use eval::eval_test;
pub use files::{files, library, pinned_faults, set_from_text, sets};
pub use known::{KnownFile, Sort, add_known, add_known_to_recorded};
pub use programs::{
    ENDING, Environment, FloatType, ProgramTest, Tolerance, Where, line_pattern, parse_size,
};
pub use set::{Body, ExprTest, Set, Test};
pub use suites::{BuildTool, Outputs, Project, Suite, Tested};
pub use wire::SetFile;
