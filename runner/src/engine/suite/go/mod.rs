//! Go: one `go test` builds every package, and shows how it would start each program.

mod arguments;
mod events;
mod pointers;

use super::capture;
use super::site::Site;
use super::terms::{Batch, Listed, Listing, Manner, Sharing, Start, Title};
use super::unit::{Decoder, Found, Unit};
use crate::build::toolchain::Built;
use crate::model::{Location, Result};
use crate::process::Command;
use events::{Events, root};
use pointers::Pointers;
use regex::Regex;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::LazyLock;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^func ((?:Test|Example|Fuzz)[^\s(]*)\(").expect("the pattern is valid")
});

/// Go's compiler takes about a sixth less time when it collects garbage this seldom.
const COLLECTOR: (&str, &str) = ("GOGC", "400");

/// A line of `go test -json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    output: String,
}

pub(super) fn build(site: &Site, found: Found) -> Result<Built> {
    let jobs = rayon::current_num_threads();
    // `go vet` is no test, the runner keeps the time, and `go test` links without DWARF anyway.
    let defaults = ["-count=1", "-vet=off", "-timeout=0", &format!("-p={jobs}")];
    let defaults =
        defaults.into_iter().chain(site.only.is_none().then_some("-gcflags=-dwarf=false"));
    // The user's arguments overrule these, and `GOFLAGS` would not.
    let flags = site.variable("GOFLAGS").unwrap_or_default().to_string_lossy().into_owned();
    let name = |flag: &str| flag.trim_start_matches('-').split('=').next().map(str::to_owned);
    let is_unset = |own: &&str| !flags.split_whitespace().any(|it| name(it) == name(own));
    let mut command = (site.tool("go")?)
        .args(["test", "-json", "-exec", capture::SCRIPT])
        .args(defaults.filter(is_unset))
        .args(arguments::with_packages(site)?);
    command.env.extend(
        site.variable(COLLECTOR.0).is_none().then(|| (COLLECTOR.0.into(), COLLECTOR.1.into())),
    );
    let _script = capture::install(site, &mut command, include_str!("start.sh"))?;
    let (mut said, mut error) = (String::new(), None);
    let (finished, _) = site.lines(&command, &mut |line| {
        match serde_json::from_str::<Event>(line) {
            Ok(event) if event.action == "build-output" => said += &event.output,
            Ok(event) => match capture::marked(&event.output).map(|it| read(site, it)) {
                Some(Ok(start)) => found(Box::new(Package::new(event.package, start))),
                Some(Err(cause)) => error = Some(cause),
                None => {}
            },
            Err(_) => said += line,
        }
        if error.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    error.map_or_else(|| site.built(finished, &said), Err)
}

fn read(site: &Site, note: &str) -> Result<Start> {
    let mut start = capture::read(site, note)?;
    start.env.retain(|(name, _)| name != COLLECTOR.0 || site.variable(COLLECTOR.0).is_some());
    // Go removes this directory when it ends.
    start.args.retain(|word| !word.as_encoded_bytes().starts_with(b"-test.gocoverdir="));
    site.check_code(&start.program).map(|()| start)
}

/// One package's test program.
struct Package {
    title: Title,
    start: Start,
    pointers: Pointers,
}

impl Package {
    fn new(path: String, start: Start) -> Self {
        Self {
            title: Title { command: format!("go test {path}"), set: path },
            pointers: Pointers::of(&start.dir),
            start,
        }
    }

    /// The user's `-run`, cut into its pattern for tests and, with its slash, that for subtests.
    fn chosen(&self) -> (&str, &str) {
        let mut words = self.start.args.iter().filter_map(|word| word.to_str());
        let pattern = words.rfind(|word| word.starts_with("-test.run=")).unwrap_or("-test.run=.");
        let pattern = &pattern["-test.run=".len()..];
        let mut depth = 0;
        let slash = pattern.find(|c| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            c == '/' && depth == 0
        });
        pattern.split_at(slash.unwrap_or(pattern.len()))
    }

    /// Of two values for a flag the later holds, and flags end at the first word that is none.
    fn command(&self, site: &Site, flags: Vec<String>) -> Command {
        let mut args = self.start.args.clone();
        let own = args.iter().take_while(|it| it.as_encoded_bytes().starts_with(b"-test.")).count();
        args.splice(own..own, flags.into_iter().map(OsString::from));
        site.program(&Start { args, ..self.start.clone() })
    }

    /// Go lists no places, and `gofmt` gives every test function the same first line.
    fn definitions(&self, site: &Site) -> BTreeMap<String, Location> {
        let mut places = BTreeMap::new();
        let files = std::fs::read_dir(&self.start.dir).into_iter().flatten().flatten();
        let mut names = Vec::from_iter(files.filter_map(|it| it.file_name().into_string().ok()));
        names.sort();
        for name in names.iter().filter(|name| name.ends_with("_test.go")) {
            let Some(file) = site.locate(&self.start.dir, name, 1) else { continue };
            let text = std::fs::read_to_string(self.start.dir.join(name)).unwrap_or_default();
            for (line, text) in (1..).zip(text.lines()).filter(|it| it.1.starts_with("func ")) {
                let test = DEFINITION.captures(text).map(|found| found[1].to_owned());
                places.extend(test.map(|test| (test, Location { line, ..file.clone() })));
            }
        }
        places
    }
}

impl Unit for Package {
    fn title(&self) -> &Title {
        &self.title
    }

    fn sharing(&self) -> Sharing {
        Sharing::Beside
    }

    fn programs(&self) -> Vec<PathBuf> {
        vec![self.start.program.clone()]
    }

    fn list(&self, site: &Site) -> Result<Listing> {
        let tests = Some(self.chosen().0).filter(|pattern| !pattern.is_empty()).unwrap_or(".");
        let (output, finished) =
            site.output(&self.command(site, vec![format!("-test.list={tests}")]))?;
        let mut places = self.definitions(site);
        let is_test = |line: &&str| {
            ["Test", "Example", "Fuzz"].iter().any(|start| line.starts_with(start))
                && line.chars().all(|c| c == '_' || c.is_alphanumeric())
        };
        let listed =
            |name: &str| Listed { name: name.into(), place: places.remove(name), settled: None };
        let tests = Vec::from_iter(output.lines().filter(is_test).map(listed));
        if tests.is_empty() && finished.end.is_success() {
            // A `TestMain` that exits at once lists nothing either, but then gives no verdict.
            let (output, finished) =
                site.output(&self.command(site, vec!["-test.run=^$".into()]))?;
            if finished.end.is_success() && !output.lines().any(|line| line.ends_with("PASS")) {
                return Ok(Err((finished.end, output + "\n(its `TestMain` ran no test)")));
            }
        }
        // A `TestMain` may fail after the list as it would after the tests, which their run shows.
        let is_listed = finished.end.is_success() || !tests.is_empty();
        Ok(if is_listed { Ok(tests) } else { Err((finished.end, output)) })
    }

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>) {
        let mut flags = Vec::new();
        if let [subtest] = batch.tests
            && subtest.contains('/')
        {
            let parts = subtest.split('/').map(|part| format!("^{}$", regex::escape(part)));
            flags.push(format!("-test.run={}", Vec::from_iter(parts).join("/")));
        } else if !batch.is_whole {
            flags.push(format!("-test.run=^({})${}", batch.tests.join("|"), self.chosen().1));
        }
        flags.extend((batch.manner != Manner::Together).then(|| "-test.parallel=1".to_owned()));
        (self.command(site, flags), Box::new(Events::new(site, self, batch)))
    }

    fn root<'a>(&self, test: &'a str) -> &'a str {
        root(test)
    }
}
