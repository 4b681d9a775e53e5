//! Doctests. rustdoc compiles them, and each is then a program of ours, which can run again without
//! being compiled again.
//!
//! The script fails in place of each program, so rustdoc shows the script's note under the test's
//! name. One that is marked `should_panic` passes by that and shows nothing: those are matched
//! with the remaining notes by their order.

use super::arguments::Arguments;
use super::command::{command, own_start};
use super::merged::Merged;
use super::messages::Artifact;
use crate::engine::suite::capture;
use crate::engine::suite::plain::{Expectation, Programs};
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{Listed, PASSED, Sharing, Title, failed, ignored};
use crate::model::{Cell, Error, Host, Outcome, Result};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// What Cargo prints before the name of a crate whose doctests follow.
pub(super) const HEADING: &str = "   Doc-tests ";

/// The variable by which a program of merged doctests runs just one.
const NUMBER: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    let form = r"^test ((.+?) - .*\(line ([0-9]+)\))(?: - (.+?))? \.\.\. (ok|FAILED|ignored)";
    Regex::new(form).expect("the pattern is valid")
});

/// One doctest, as rustdoc told of it.
struct Told {
    name: String,
    file: String,
    line: u32,
    fate: Fate,
}

enum Fate {
    Settled(Cell),
    /// With the script's note, and the test's number there if it is one of several.
    Runs(String),
    Panics(Option<String>),
}

/// The doctests of each crate, in the order in which rustdoc told of them.
type Crates = Vec<(String, Vec<Told>)>;

pub(super) struct Doctests<'a> {
    pub site: &'a Site<'a>,
    pub arguments: &'a Arguments,
    pub artifacts: &'a [Artifact],
}

impl Doctests<'_> {
    /// `said` is what Cargo and rustdoc printed. `None` if rustdoc did not get through it.
    pub fn units(&self, said: &str) -> Result<Option<Vec<Merged>>> {
        let Some(mut crates) = self.read(said) else { return Ok(None) };
        let unclaimed = self.unclaimed(&crates);
        // Merged doctests are started one by one. The others are not, unless rustdoc is told to.
        if unclaimed.iter().filter(|note| !note.contains(' ')).count() > 1 {
            let mut again = self.one_by_one(&crates)?;
            let unclaimed = self.unclaimed(&again);
            pair(&mut again, unclaimed)?;
            for (name, test) in panicking(&mut crates) {
                let mut others = panicking(&mut again);
                let found = others.find(|(other, it)| *other == name && it.name == test.name);
                test.fate =
                    std::mem::replace(&mut found.ok_or_else(unmatched)?.1.fate, Fate::Panics(None));
            }
        } else {
            pair(&mut crates, unclaimed)?;
        }
        crates
            .retain(|(name, _)| self.artifact(name).is_none_or(|it| it.is_for(self.site.target())));
        crates.into_iter().map(|(name, tests)| self.unit(&name, tests).map(Some)).collect()
    }

    fn read(&self, said: &str) -> Option<Crates> {
        let read_crate = |text: &str| {
            let (name, text) = text.split_once('\n')?;
            let tests = Vec::from_iter(text.lines().filter_map(|line| self.told(line, text)));
            let counts = text.lines().filter_map(|line| {
                let count = line.strip_prefix("running ")?.strip_suffix("s").unwrap_or("1 test");
                count.strip_suffix(" test")?.parse::<usize>().ok()
            });
            (counts.reduce(|a, b| a + b)? == tests.len()).then(|| (name.trim().to_owned(), tests))
        };
        said.split(HEADING).skip(1).map(read_crate).collect()
    }

    fn told(&self, line: &str, all: &str) -> Option<Told> {
        let found = RESULT.captures(line)?;
        let mode = found.get(4).map_or("", |mode| mode.as_str());
        let section = || {
            let text = all.split_once(&format!("\n---- {} stdout ----\n", &found[1]));
            let text = text.map_or("", |(_, rest)| rest.split("\n---- ").next().unwrap_or(rest));
            text.split("\nfailures:\n").next().unwrap_or(text)
        };
        let fate = match (&found[5], mode) {
            ("ignored", _) => Fate::Settled(ignored("it is marked `ignore`")),
            ("ok", "compile" | "compile fail") => Fate::Settled(PASSED),
            ("ok", _) => Fate::Panics(None),
            (_, "compile fail") => Fate::Settled(failed(section(), None)),
            _ => match section().lines().find_map(capture::marked) {
                Some(note) => Fate::Runs(note.to_owned()),
                None => {
                    let message = self.site.steady(section().trim());
                    Fate::Settled(Cell::Ran(Outcome::Compile(message.into())))
                }
            },
        };
        let (name, file) = (found[1].to_owned(), found[2].to_owned());
        Some(Told { name, file, line: found[3].parse().ok()?, fate })
    }

    /// The notes that the script has taken since the last call, and that no test has shown.
    fn unclaimed(&self, crates: &Crates) -> Vec<String> {
        let list = self.site.notes.path().join("doctests");
        let notes = std::fs::read_to_string(&list).unwrap_or_default();
        let _ = std::fs::remove_file(list);
        let fates = crates.iter().flat_map(|(_, tests)| tests).map(|test| &test.fate);
        let claimed = BTreeSet::from_iter(
            fates.filter_map(|fate| if let Fate::Runs(note) = fate { Some(&**note) } else { None }),
        );
        notes.lines().filter(|note| !claimed.contains(note)).map(String::from).collect()
    }

    /// Has rustdoc go through the tests that should panic again, one at a time.
    fn one_by_one(&self, crates: &Crates) -> Result<Crates> {
        let tests = crates.iter().flat_map(|(_, tests)| tests);
        // rustdoc cuts a filter at its spaces, so each is the last word of a name.
        let ends =
            tests.filter(|it| matches!(it.fate, Fate::Panics(_))).map(|it| format!("{})", it.line));
        let ends = BTreeSet::from_iter(ends);
        let for_libtest =
            Vec::from_iter(["--test-threads=1"].into_iter().chain(ends.iter().map(|it| &**it)));
        let only_docs =
            Some("--doc").filter(|_| !self.arguments.cargo.iter().any(|it| it == "--doc"));
        let (command, _script) =
            command(self.site, self.arguments, only_docs.as_slice(), &for_libtest)?;
        self.read(&self.site.output(&command)?.0).ok_or_else(unmatched)
    }

    fn artifact(&self, name: &str) -> Option<&Artifact> {
        let is_it = |it: &&Artifact| {
            it.target.doctest && it.target.name.replace('-', "_") == name.replace('-', "_")
        };
        self.artifacts.iter().rfind(is_it)
    }

    fn unit(&self, name: &str, tests: Vec<Told>) -> Result<Merged> {
        let artifact = self.artifact(name);
        let package = artifact.map_or(name, Artifact::package);
        let base = artifact.map_or(&*self.site.directory, |it| it.target.src_path.as_ref());
        let (mut listed, mut programs) = (Vec::new(), BTreeMap::new());
        let mut wholes = BTreeMap::new();
        let is_native = *self.site.workplace.toolchain.host() == Host::Native;
        for Told { name, file, line, fate } in tests {
            let place = self.site.locate(base, &file, line);
            let (note, expectation) = match fate {
                Fate::Settled(result) => {
                    listed.push(Listed { name, place, settled: Some(result) });
                    continue;
                }
                Fate::Runs(note) => (note, Expectation::Doctest),
                Fate::Panics(note) => (note.ok_or_else(unmatched)?, Expectation::Panic),
            };
            let (note, number) = note.split_once(' ').unwrap_or((&note, ""));
            let mut start = own_start(self.site, note)?;
            if !number.is_empty() {
                if !is_native {
                    wholes.entry(note.to_owned()).or_insert_with(|| start.clone());
                }
                start.env.push((NUMBER.into(), number.into()));
            }
            // A macro can make several tests of one name.
            let mut names = (2..).map(|number| format!("{name} #{number}"));
            let name = match programs.contains_key(&name) {
                true => names.find(|name| !programs.contains_key(name)).ok_or_else(unmatched)?,
                false => name,
            };
            programs.insert(name.clone(), (start, expectation));
            listed.push(Listed { name, place, settled: None });
        }
        let command = format!("cargo test -p {package} --doc");
        let title = Title { set: format!("{package}/doc"), command };
        let each = Programs { title, sharing: Sharing::ProcessEach, listed, programs };
        Ok(Merged { each, wholes: wholes.into_values().collect() })
    }
}

fn panicking(crates: &mut Crates) -> impl Iterator<Item = (&String, &mut Told)> {
    let each = crates.iter_mut().flat_map(|(name, tests)| tests.iter_mut().map(|it| (&*name, it)));
    each.filter(|(_, test)| matches!(test.fate, Fate::Panics(_)))
}

fn pair(crates: &mut Crates, notes: Vec<String>) -> Result<()> {
    if panicking(crates).count() != notes.len() {
        return Err(unmatched());
    }
    panicking(crates).zip(notes).for_each(|((_, test), note)| test.fate = Fate::Panics(Some(note)));
    Ok(())
}

fn unmatched() -> Error {
    Error::new(
        "cannot match rustdoc's tests with the programs that it built; `-- --tests` leaves doctests out",
    )
}
