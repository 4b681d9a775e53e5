//! The fold stage.
