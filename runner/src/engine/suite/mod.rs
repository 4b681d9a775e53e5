//! A project's own tests: built by its own tool for each variant, run, and run again where they
//! fail or print differently.
//!
//! Which tests there are shows only once they have run. So suites run first, and [`expand`] turns
//! each into sets whose tests hold their results. Those are planned and judged like any others.

mod again;
mod capture;
mod cargo;
mod ctest;
mod failures;
mod first;
mod gather;
mod go;
mod keep;
mod leftovers;
mod log;
mod message;
mod outputs;
mod place;
mod plain;
mod queue;
mod restart;
mod session;
mod site;
mod specimen;
mod terms;
mod unit;

pub use place::Wanted;
pub use specimen::{Observation, Specimen};

use super::{Run, Settings};
use crate::judge::TestId;
use crate::judge::suite::{self, Lexer};
use crate::load::{Body, Set, Tested};
use crate::model::Result;
use crate::process::Monitor;
use crate::record::Entry;
use crate::report::Progress;
use crate::workplace::Workplaces;
use again::Again;
use session::Session;
use std::sync::Arc;

/// Sets that hold no suite.
#[derive(Default)]
pub struct Expanded {
    pub sets: Vec<Set>,
    pub not_checked: Vec<String>,
}

/// Runs the suites of `sets`, and puts their tests in their place.
pub fn expand(
    sets: &[Set],
    settings: &Settings,
    monitor: &Monitor,
    progress: Option<&Progress>,
) -> Result<Expanded> {
    let (mut expanded, workplaces) = (Expanded::default(), Workplaces::default());
    for set in sets {
        let mut rest = Set { tests: Vec::new(), ..set.clone() };
        for test in &set.tests {
            let Body::Suite(suite) = &test.body else {
                rest.tests.push(test.clone());
                continue;
            };
            let session = Session::open(suite, settings, &workplaces, monitor, progress)?;
            let units = first::run(&session)?;
            let again = Again::new(&session, &units);
            failures::confirm(&again)?;
            outputs::confirm(&again, &mut expanded.not_checked)?;
            keep::files(&session, &units)?;
            gather::sets(&session, &units, &mut expanded)?;
        }
        expanded.sets.push(rest);
    }
    Ok(expanded)
}

/// Hands the results of some tests, each with its place, to the judge.
pub fn judge(run: &Run, tests: &[(usize, Arc<Tested>)]) {
    let lexer = Lexer::of(tests.iter().flat_map(|(_, tested)| &tested.showings));
    for &(test, ref tested) in tests {
        run.record(test, 0, || Entry::Shown(tested.showings.clone()));
        let omitted =
            suite::judge(&run.judge, TestId(test), &run.infos[test], &tested.showings, &lexer);
        omitted.into_iter().for_each(|what| run.left_unchecked(test, what));
    }
}
