//! What the engine asks of a build tool.
//!
//! A tool builds a project into [`Unit`]s. A unit lists its tests and gives the command that runs
//! some of them, with a [`Decoder`] for what that prints. Restarting after a crash, running again
//! and comparing are the same for all.

use super::log::Log;
use super::site::Site;
use super::terms::{Batch, Listing, Sharing, Title};
use crate::model::Result;
use crate::process::{Command, End};
use crate::workplace::Seen;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Takes each unit as soon as it is built.
pub(super) type Found<'a> = &'a mut dyn FnMut(Box<dyn Unit>);

/// Tests that were built together for one target: a binary, a package or a CMake project.
pub(super) trait Unit: Send + Sync {
    fn title(&self) -> &Title;

    fn sharing(&self) -> Sharing;

    /// The target's programs that its tests are, for `--keep`.
    fn programs(&self) -> Vec<PathBuf>;

    fn list(&self, site: &Site) -> Result<Listing>;

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>);

    fn has_trial_run(&self) -> bool {
        false
    }

    /// Runs all tests in a cheaper way than [`Self::start`] has, and gives what each printed that
    /// passed. What any other did there counts for nothing.
    fn trial_run(&self, _site: &Site) -> Result<BTreeMap<String, String>> {
        Ok(BTreeMap::new())
    }

    /// Whether a test is one that runs, and was not settled by the build.
    fn can_start(&self, _test: &str) -> bool {
        true
    }

    /// The listed test that a subtest belongs to. Any other test is its own.
    fn root<'a>(&self, test: &'a str) -> &'a str {
        test
    }
}

pub(super) trait Decoder {
    fn begin(&mut self, _log: &mut Log) {}

    /// `line` has its line ending, unless it is the last and had none.
    fn line(&mut self, line: &str, log: &mut Log);

    fn end(&mut self, _end: End, _log: &mut Log) {}

    /// Once the command has ended: `seen` are its processes.
    fn observed(&mut self, _seen: &Seen, _log: &mut Log) {}
}
