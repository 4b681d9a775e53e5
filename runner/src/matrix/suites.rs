//! Runs the suites of a run ahead of all else, since only that shows which tests they have.

use super::Feedback;
use crate::engine::Settings;
use crate::engine::suite::{self, Expanded};
use crate::load::{Body, Set};
use crate::model::{Result, TestInfo};
use crate::process::Monitor;
use crate::report::Progress;

pub fn has_suites(sets: &[Set]) -> bool {
    sets.iter().flat_map(|set| &set.tests).any(|test| matches!(test.body, Body::Suite(_)))
}

/// `None` if there is no suite.
pub(super) fn expand(
    sets: &[Set],
    settings: &Settings,
    monitor: &Monitor,
    feedback: Feedback,
) -> Result<Option<Expanded>> {
    let run = || {
        let progress = (feedback == Feedback::Progress).then(|| Progress::new(None, "results"));
        suite::expand(sets, settings, monitor, progress.as_ref())
    };
    has_suites(sets).then(run).transpose()
}

/// The command that runs one test alone, if it is of a suite that a set names.
pub(super) fn rerun(expanded: &Expanded, settings: &Settings, test: &TestInfo) -> Option<String> {
    let set = expanded.sets.iter().find(|set| set.name == test.set)?;
    let Body::Tested(tested) = &set.tests.first()?.body else { return None };
    let file = tested.suite.home.as_ref()?.location.path.display().to_string();
    Some(settings.command(["matrix", &file, "--filter", &format!("={}::{}", test.set, test.name)]))
}
