//! One test of one variant, which can be built and run again and again to find why it differs.

use super::first;
use super::place::{Place, Wanted};
use super::restart::Restarts;
use super::site::Site;
use super::terms::{EXAMPLE, Manner, Title, absent};
use super::unit::Unit;
use crate::build::toolchain::Built;
use crate::judge::suite::Lexer;
use crate::model::{Cell, Result, TestInfo};
use crate::process::Monitor;
use crate::workplace::{Placing, Watch, Workplace, Workplaces};

pub struct Specimen {
    place: Place,
    title: Title,
    test: String,
    unit: Option<Box<dyn Unit>>,
}

/// What one run of a test showed. Runs that went alike are equal, on whichever target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    pub result: Cell,
    /// Without our paths, the target's own name, durations and addresses.
    pub output: String,
}

impl Specimen {
    /// `test` is one of the tests that running `wanted.suite` gave.
    pub fn open(
        wanted: Wanted,
        test: &TestInfo,
        placing: Placing,
        workplaces: &Workplaces,
        monitor: &Monitor,
    ) -> Result<Self> {
        let set = test.set.strip_prefix(&wanted.suite.set_name("")).unwrap_or(&test.set);
        let command = test.code.split_once(EXAMPLE).map_or(&*test.code, |(command, _)| command);
        Ok(Self {
            place: Place::open(wanted, placing, workplaces, monitor)?,
            title: Title { set: set.to_owned(), command: command.to_owned() },
            test: test.name.clone(),
            unit: None,
        })
    }

    /// Turns to another test of the same program.
    pub fn choose(&mut self, test: &str) {
        test.clone_into(&mut self.test);
    }

    pub fn workplace(&self) -> &Workplace {
        &self.place.workplace
    }

    fn site<'a>(&'a self, watch: Watch<'a>, monitor: &'a Monitor) -> Site<'a> {
        Site { place: &self.place, monitor, progress: None, watch, only: Some(&self.title) }
    }

    /// Builds the test's program and no more, as far as its tool can be told so.
    pub fn build(&mut self, watch: Watch, monitor: &Monitor) -> Result<Built> {
        let mut own = None;
        let built = first::build(&self.site(watch, monitor), &mut |unit| {
            own = Some(unit).filter(|unit| *unit.title() == self.title).or(own.take());
        });
        self.unit = own;
        built
    }

    /// Runs what the last build made.
    pub fn run(&self, watch: Watch, monitor: &Monitor) -> Result<Observation> {
        let unrun = || Observation { result: absent("it was not built"), output: String::new() };
        let Some(unit) = self.unit.as_deref().filter(|unit| unit.can_start(&self.test)) else {
            return Ok(unrun());
        };
        let site = &self.site(watch, monitor);
        let restarts = Restarts { site, unit, listed: 0, manner: Manner::ProcessEach };
        let lexer = Lexer::new(site.target().spellings());
        Ok(restarts.run(&[&self.test])?.tests.remove(&self.test).map_or_else(unrun, |seen| {
            let output = lexer.without_own(&seen.output.unwrap_or_default());
            Observation { result: seen.result, output }
        }))
    }
}
