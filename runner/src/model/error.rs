//! Trouble in the harness or its input, which leaves a command without a verdict.
//!
//! What a case does, be it a trap, a crash or a compile failure, is an outcome and never an error.

use std::io;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A sentence for the user: what went wrong and, where we know, what to do about it.
    #[error("{0}")]
    Message(String),
    /// Mistakes in input files, each rendered with its place and the line's text.
    #[error("{0}")]
    Diagnostics(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Message(message.into())
    }

    /// `action` completes "cannot ...", as in `write report.xml`.
    pub fn io(action: impl std::fmt::Display, cause: io::Error) -> Self {
        Self::Message(format!("cannot {action}: {cause}"))
    }
}
