//! A cross-target conformance runner: `load -> plan -> build -> run -> judge -> report`.
//!
//! The modules stand in the order of their imports: each uses only those above it.
//! `docs/architecture.md` has the map and the invariants.

pub mod lang;

pub mod model;

pub mod fold;

pub mod source;

pub mod process;

pub mod clif;

pub mod target;

pub mod load;

pub mod plan;

pub mod build;

pub mod workplace;

pub mod judge;

pub mod report;

pub mod record;

pub mod engine;

pub mod explain;

pub mod matrix;

pub mod compare;

pub mod generate;

pub mod search;

pub mod selftest;

pub mod qualify;

pub mod cli;
