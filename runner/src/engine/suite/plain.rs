//! Tests that are each a program, and pass by how it ends: doctests, Cargo's `harness = false`, and
//! the test programs of a CMake project that tells CTest of none.

use super::log::Log;
use super::message;
use super::site::Site;
use super::terms::{Batch, Listed, Listing, PASSED, Sharing, Start, Title, cut_short, failed};
use super::unit::{Decoder, Unit};
use crate::model::Result;
use crate::process::{Command, End};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) struct Programs {
    pub title: Title,
    pub sharing: Sharing,
    pub listed: Vec<Listed>,
    /// One for each listed test that is not settled.
    pub programs: BTreeMap<String, (Start, Expectation)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expectation {
    Success,
    /// As `Success`, for a program that rustdoc wrote, whose lines are not the user's.
    Doctest,
    Panic,
}

impl Programs {
    pub fn one(title: Title, listed: Listed, start: Start) -> Self {
        let programs = [(listed.name.clone(), (start, Expectation::Success))].into();
        Self { title, sharing: Sharing::InTurn, listed: vec![listed], programs }
    }
}

impl Unit for Programs {
    fn title(&self) -> &Title {
        &self.title
    }

    fn sharing(&self) -> Sharing {
        self.sharing
    }

    /// Doctests are left out, since all have one name.
    fn programs(&self) -> Vec<PathBuf> {
        let own = self.programs.values().filter(|it| it.1 == Expectation::Success);
        own.map(|(start, _)| start.program.clone()).collect()
    }

    fn list(&self, _: &Site) -> Result<Listing> {
        Ok(Ok(self.listed.clone()))
    }

    fn can_start(&self, test: &str) -> bool {
        self.programs.contains_key(test)
    }

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>) {
        let (name, (start, expectation)) =
            self.programs.get_key_value(batch.tests[0]).expect("only listed tests are run");
        (site.program(start), Box::new(Ending { site, name, start, expectation: *expectation }))
    }
}

struct Ending<'a> {
    site: &'a Site<'a>,
    name: &'a str,
    start: &'a Start,
    expectation: Expectation,
}

impl Decoder for Ending<'_> {
    fn begin(&mut self, log: &mut Log) {
        log.begin(self.name);
    }

    fn line(&mut self, line: &str, log: &mut Log) {
        log.print(self.name, line);
    }

    fn end(&mut self, end: End, log: &mut Log) {
        let Self { site, name, start, expectation } = *self;
        log.is_complete = true;
        if expectation == Expectation::Panic {
            // The message names the file that rustdoc wrote.
            log.forget_output(name);
        }
        log.end_with_process(name, |output| {
            let said = message::of_any(site, &start.dir, output, end);
            match (expectation, end, said) {
                (Expectation::Panic, End::Exited(0), _) => {
                    failed("it is marked `should_panic`, and did not panic", None)
                }
                (Expectation::Panic, End::Exited(_) | End::Signalled { .. }, _) => PASSED,
                (_, End::Exited(0), _) => PASSED,
                (Expectation::Doctest, _, Some(said)) => failed(&said.message, None),
                (_, _, Some(said)) => failed(&said.message, said.place),
                (_, _, None) => cut_short(end),
            }
        });
    }
}
