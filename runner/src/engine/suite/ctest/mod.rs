//! CMake: configures and builds, and leaves the running to CTest, which knows of fixtures,
//! expected failures and the rest of a test's properties.

mod progress;
mod tree;
mod unlisted;

use super::site::Site;
use super::terms::{Batch, Listed, Listing, Sharing, Title};
use super::unit::{Decoder, Found, Unit};
use crate::build::toolchain::Built;
use crate::model::{Error, Result};
use crate::process::{Command, Patience, Stderr, remove_tree};
use crate::workplace::Own;
use progress::Progress;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The options that go to `cmake`, each with whether its value may be the next word.
const FOR_CMAKE: [(&str, bool); 4] =
    [("-D", true), ("-G", true), ("--preset", true), ("-W", false)];

/// A Makefile starts `cmake` for each line of progress, and to see whether it has to configure again.
const LEAN: [&str; 4] = [
    "-DCMAKE_RULE_MESSAGES=OFF",
    "-DCMAKE_TARGET_MESSAGES=OFF",
    "-DCMAKE_SUPPRESS_REGENERATION=ON",
    "--no-warn-unused-cli",
];

/// They would change the form of CTest's output, or have it run nothing.
const REFUSED: [&str; 7] = ["-Q", "--quiet", "-N", "--show-only", "--progress", "-B", "-S"];

/// CTest's options that choose tests by a value. Under them, `-I` would count only what they take.
const CHOOSING: [&str; 12] = [
    "-R",
    "-E",
    "-L",
    "-LE",
    "-I",
    "--tests-regex",
    "--exclude-regex",
    "--label-regex",
    "--label-exclude",
    "--tests-information",
    "--tests-from-file",
    "--exclude-from-file",
];

#[derive(Deserialize)]
struct Shown {
    #[serde(rename = "backtraceGraph")]
    graph: Graph,
    tests: Vec<ShownTest>,
}

#[derive(Deserialize)]
struct Graph {
    files: Vec<String>,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    file: usize,
    line: Option<u32>,
}

#[derive(Deserialize)]
struct ShownTest {
    name: String,
    backtrace: Option<usize>,
    #[serde(default)]
    command: Vec<PathBuf>,
}

/// Definitions are for `cmake` and all else is for `ctest`, unless a second `--` divides them.
fn divide(words: &[String]) -> Result<(Vec<String>, Vec<String>)> {
    let (mut cmake, mut ctest) = (Vec::new(), Vec::new());
    if let Some(at) = words.iter().position(|word| word == "--") {
        (cmake, ctest) = (words[..at].to_vec(), words[at + 1..].to_vec());
    } else {
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            match FOR_CMAKE.iter().find(|(option, _)| word.starts_with(option)) {
                Some(&(option, true)) if word == option => {
                    cmake.extend([word].into_iter().chain(words.next()))
                }
                Some(_) => cmake.push(word),
                None => ctest.push(word),
            }
        }
    }
    match cmake.iter().chain(&ctest).find(|word| REFUSED.contains(&word.as_str())) {
        Some(word) => Err(Error::new(format!("CMake and CTest cannot be given `{word}` here"))),
        None => Ok((cmake, ctest)),
    }
}

pub(super) fn build(site: &Site, found: Found) -> Result<Built> {
    let (for_cmake, for_ctest) = divide(&site.suite.args)?;
    // CMake remembers a definition that is no longer given.
    let key = blake3::hash(for_cmake.join("\0").as_bytes()).to_hex();
    let tree = site.workplace.home.own(Own::Configured).join(format!("cmake-{}", &key[..8]));
    let step = |command: Command| {
        let (said, finished) = site.output(&command)?;
        site.built(finished, &said)
    };
    let unwritable = |cause| Error::io(format_args!("write in {}", tree.display()), cause);
    tree::restore(&tree).and_then(|()| unlisted::ask_for_targets(&tree)).map_err(unwritable)?;
    // The build alone would not notice a new test that `file(GLOB)` finds.
    let configure = site.tool("cmake")?.args(["-S", ".", "-B"]).args([&tree]);
    match step(configure.args(LEAN).args(for_cmake))? {
        Built::Done(_) => {}
        unconfigured => {
            // CMake would remember what it did not find, even once that is installed.
            remove_tree(&tree);
            return Ok(unconfigured);
        }
    }
    let jobs = rayon::current_num_threads().to_string();
    let built = step(site.tool("cmake")?.args(["--build"]).args([&tree]).args(["-j", &jobs]))?;
    if let Built::Done(_) = built {
        let mut projects = Vec::new();
        for directory in tree::test_directories(&tree) {
            let within = directory.strip_prefix(&tree).unwrap_or(&directory).iter();
            let set =
                within.fold(site.suite.project.name(), |set, it| format!("{set}/{}", it.display()));
            let ctest = Command { dir: Some(directory), ..site.tool("ctest")? };
            let title = Title { set, command: "ctest".to_owned() };
            projects.push(Project::new(site, title, ctest, for_ctest.clone())?);
        }
        tree::note_as_built(&tree).map_err(unwritable)?;
        projects.retain(|project| !project.all.is_empty());
        if projects.is_empty() {
            unlisted::find(site, &tree, found)?;
        } else {
            projects.into_iter().for_each(|project| found(Box::new(project)));
        }
    }
    Ok(built)
}

struct Project {
    title: Title,
    /// With the user's arguments.
    ctest: Command,
    /// CTest numbers them from 1, whatever is chosen. Their names are made to differ.
    all: Vec<Listed>,
    /// The places in `all` of those that the user's arguments choose.
    chosen: Vec<usize>,
    programs: BTreeSet<PathBuf>,
}

impl Project {
    fn new(site: &Site, title: Title, ctest: Command, arguments: Vec<String>) -> Result<Self> {
        let Shown { graph, tests } = show(site, &ctest)?;
        let tree = ctest.dir.clone().unwrap_or_default();
        let ctest = ctest.args(&arguments);
        let names = |shown: Shown| BTreeSet::from_iter(shown.tests.into_iter().map(|it| it.name));
        let wanted = (!arguments.is_empty()).then(|| show(site, &ctest).map(names)).transpose()?;
        let (mut all, mut chosen, mut taken) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut programs = BTreeSet::new();
        for ShownTest { name, backtrace, command } in tests {
            if wanted.as_ref().is_none_or(|names| names.contains(&name)) {
                chosen.push(all.len());
                programs
                    .extend(command.into_iter().filter(|it| it.starts_with(&tree) && is_elf(it)));
            }
            let node = backtrace.and_then(|node| graph.nodes.get(node));
            let place = node.and_then(|node| {
                site.locate(&site.directory, graph.files.get(node.file)?, node.line?)
            });
            let mut names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name} #{n}")));
            let name =
                names.find(|name| taken.insert(name.clone())).expect("numbers do not run out");
            all.push(Listed { name, place, settled: None });
        }
        programs.iter().try_for_each(|program| site.check_code(program))?;
        Ok(Self { title, ctest, all, chosen, programs })
    }
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read =
        std::fs::File::open(path).and_then(|mut it| std::io::Read::read_exact(&mut it, &mut magic));
    read.is_ok() && magic == *b"\x7fELF" && crate::process::find_program(path).is_some()
}

fn show(site: &Site, ctest: &Command) -> Result<Shown> {
    let command = Command { stderr: Stderr::Apart, ..ctest.clone().args(["--show-only=json-v1"]) };
    let (text, finished) = site.output(&command)?;
    // A script that finds tests may print ahead of the list.
    let json = text.find("{\n").map_or("", |at| &text[at..]);
    serde_json::from_str(json).map_err(|_| {
        let said = site.steady(format!("{}{text}", finished.stderr).trim());
        Error::new(format!("CTest did not list the tests for {}:\n{said}", site.target().name))
    })
}

impl Unit for Project {
    fn title(&self) -> &Title {
        &self.title
    }

    fn sharing(&self) -> Sharing {
        Sharing::InTurn
    }

    fn programs(&self) -> Vec<PathBuf> {
        self.programs.iter().cloned().collect()
    }

    fn list(&self, _: &Site) -> Result<Listing> {
        Ok(Ok(self.chosen.iter().map(|&place| self.all[place].clone()).collect()))
    }

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>) {
        let limit = site.monitor.timeout().as_secs_f64().to_string();
        let mut command = self.ctest.clone().args(["-V"]);
        command.args.splice(0..0, ["--timeout".into(), limit.into()]);
        if !batch.is_whole {
            let wanted = BTreeSet::from_iter(batch.tests.iter().copied());
            let numbers = (1..).zip(&self.all).filter(|(_, test)| wanted.contains(&*test.name));
            let numbers = String::from_iter(numbers.map(|(number, _)| format!(",{number}")));
            let mut is_value = false;
            command.args.retain(|word| {
                let word = word.to_string_lossy();
                let chooses = CHOOSING.contains(&word.split('=').next().unwrap_or_default());
                !std::mem::replace(&mut is_value, CHOOSING.contains(&&*word)) && !chooses
            });
            command = command.args(["-I".to_owned(), format!("0,0,0{numbers}")]);
        }
        // CTest keeps the time, since a test may have a limit of its own.
        command.patience = Patience::Silence(Duration::MAX);
        command.env.push(("CTEST_PROGRESS_OUTPUT".into(), "0".into()));
        command.env.push(("CLICOLOR_FORCE".into(), "0".into()));
        (command, Box::new(Progress::new(site, &self.all)))
    }
}
