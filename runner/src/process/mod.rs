//! The process stage.
