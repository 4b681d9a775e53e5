//! A target that cannot run here, and whether that is a skip or an error.

use super::Target;
use crate::model::{Error, Skip, SkipReason};
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It was named, so a run without it has no verdict.
    Required,
    /// It came with `all`, and is a skip where it cannot run.
    IfAvailable,
}

/// Why some code cannot run here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub skip: Arc<Skip>,
    /// What the user can do about it.
    pub advice: String,
    /// Something is there and does not work, which is no excuse for a skip: see [`Self::into_skip`].
    pub broken: bool,
}

impl Unavailable {
    pub fn absent(detail: String, advice: impl Into<String>) -> Self {
        Self {
            skip: Skip::new(SkipReason::TargetUnavailable, detail),
            advice: advice.into(),
            broken: false,
        }
    }

    pub fn broken(detail: String, advice: impl Into<String>) -> Self {
        Self { broken: true, ..Self::absent(detail, advice) }
    }

    pub(super) fn lacking(detail: String, advice: &str) -> Self {
        Self {
            skip: Skip::new(SkipReason::MissingFeature, detail),
            advice: advice.into(),
            broken: false,
        }
    }

    /// The skip to count, or the error that leaves the run without a verdict.
    pub fn into_skip(self, target: &Target, need: Need) -> Result<Arc<Skip>, Error> {
        if self.broken || need == Need::Required {
            return Err(Error::new(format!("cannot run {}: {self}", target.name)));
        }
        Ok(self.skip)
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}. {}", self.skip.detail, self.advice)
    }
}
