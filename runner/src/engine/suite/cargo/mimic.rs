//! A `harness = false` program that is built on libtest-mimic. It takes one filter only, and captures
//! no output, so each test gets a process.

use super::libtest::MODES;
use crate::engine::suite::log::{Log, Text};
use crate::engine::suite::message;
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{
    Batch, Listed, Listing, PASSED, Sharing, Start, Title, cut_short, failed, ignored,
};
use crate::engine::suite::unit::{Decoder, Unit};
use crate::model::{Location, Result};
use crate::process::{Command, End};
use regex::Regex;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The crate's name, as it stands in its symbols, and in the paths of its panics.
pub(super) static MARK: LazyLock<regex::bytes::Regex> =
    LazyLock::new(|| regex::bytes::Regex::new("libtest[-_]mimic").expect("the pattern is valid"));

/// What the harness prints around a test's own output.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    let form = r"(?s)^(.*?)\nrunning [0-9]+ tests?\ntest .*? \.\.\. (.*?)(ok|FAILED|ignored)(?:, [^\n]*| \([^\n]*\))?\n\n(?:failures:\n(.*)\nfailures:\n.*)?test result: [^\n]*\n\n?(.*)$";
    Regex::new(form).expect("the pattern is valid")
});

pub(super) struct Mimic {
    title: Title,
    start: Start,
    tests: Vec<Listed>,
}

impl Mimic {
    /// `None` if the program does not hand its arguments to the harness.
    pub fn ask(
        site: &Site,
        title: Title,
        start: &Start,
        place: &Option<Location>,
    ) -> Result<Option<Self>> {
        let args = [&["--list".into()], &start.args[..]].concat();
        let (output, finished) = site.output(&site.program(&Start { args, ..start.clone() }))?;
        let names = output
            .lines()
            .filter_map(|it| it.strip_suffix(": test").or(it.strip_suffix(": bench")));
        let listed = |name: &str| Listed { name: name.into(), place: place.clone(), settled: None };
        let tests = Vec::from_iter(BTreeSet::from_iter(names).into_iter().map(listed));
        let is_listed = finished.end.is_success() && !tests.is_empty();
        Ok(is_listed.then(|| Self { title, start: start.clone(), tests }))
    }
}

impl Unit for Mimic {
    fn title(&self) -> &Title {
        &self.title
    }

    fn sharing(&self) -> Sharing {
        Sharing::InTurn
    }

    fn programs(&self) -> Vec<PathBuf> {
        vec![self.start.program.clone()]
    }

    fn list(&self, _: &Site) -> Result<Listing> {
        Ok(Ok(self.tests.clone()))
    }

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>) {
        let test = batch.tests[0];
        // The list has a test's kind before its name, and the filter does not.
        let name =
            test.strip_prefix('[').and_then(|it| it.split_once("] ")).map_or(test, |it| it.1);
        let modes = self.start.args.iter().filter(|word| MODES.iter().any(|mode| word == mode));
        let own = ["--test-threads=1", "--color=never", "--exact", "--", name].map(OsString::from);
        let args = modes.cloned().chain(own).collect();
        let trial =
            Trial { site, start: &self.start, test: test.to_owned(), said: Text::default() };
        (site.program(&Start { args, ..self.start.clone() }), Box::new(trial))
    }
}

struct Trial<'a> {
    site: &'a Site<'a>,
    start: &'a Start,
    test: String,
    said: Text,
}

impl Decoder for Trial<'_> {
    fn begin(&mut self, log: &mut Log) {
        log.begin(&self.test);
    }

    fn line(&mut self, line: &str, _: &mut Log) {
        self.said.push(line);
    }

    fn end(&mut self, end: End, log: &mut Log) {
        let found = FRAME.captures(&self.said.kept);
        let part = |at| found.as_ref().and_then(|it| it.get(at)).map_or("", |it| it.as_str());
        let own = found.is_some().then(|| [1, 2, 5].map(part).concat());
        log.print(&self.test, own.as_ref().unwrap_or(&self.said.kept));
        log.is_complete = true;
        log.end_with_process(&self.test, |output| match (part(3), end) {
            ("ignored", End::Exited(0)) => ignored("its harness ignores it"),
            (_, End::Exited(0)) if !output.contains("\nrunning 0 tests\n") => PASSED,
            (_, End::Exited(0)) => failed("its harness lists it, and did not run it", None),
            ("FAILED", End::Exited(_)) => {
                let message = part(4).split_once(" ----\n").map_or(part(4), |it| it.1);
                let panic = message::of_panic(self.site, &self.start.dir, output, "main");
                failed(&self.site.steady(message), panic.and_then(|it| it.place))
            }
            _ => message::of_any(self.site, &self.start.dir, output, end)
                .map_or_else(|| cut_short(end), |said| failed(&said.message, said.place)),
        });
    }
}
