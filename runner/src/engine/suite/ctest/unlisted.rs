//! A project that tells CTest of no test may still build a program called `test`, `unit_tests` or
//! the like, which its own CI starts by hand. Each such program is one test.

use crate::engine::suite::plain::Programs;
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{Listed, Start, Title};
use crate::engine::suite::unit::Found;
use crate::model::Result;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

/// Where CMake takes questions about a build tree, and answers them.
const FILE_API: &str = ".cmake/api/v1";

#[derive(Deserialize)]
struct CMakeTarget {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    artifacts: Vec<Artifact>,
    paths: Paths,
}

#[derive(Deserialize)]
struct Artifact {
    path: PathBuf,
}

#[derive(Deserialize)]
struct Paths {
    source: PathBuf,
}

pub(super) fn ask_for_targets(tree: &Path) -> io::Result<()> {
    let questions = tree.join(FILE_API).join("query");
    std::fs::create_dir_all(&questions)?;
    std::fs::write(questions.join("codemodel-v2"), "")
}

fn is_named_as_test(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(['_', '-', '.']).any(|word| {
        matches!(word.trim_start_matches("unit").trim_start_matches("run"), "test" | "tests")
    })
}

pub(super) fn find(site: &Site, tree: &Path, found: Found) -> Result<()> {
    let answers = std::fs::read_dir(tree.join(FILE_API).join("reply")).into_iter().flatten();
    let targets = answers.filter_map(|file| {
        serde_json::from_slice::<CMakeTarget>(&std::fs::read(file.ok()?.path()).ok()?).ok()
    });
    // The source of a dependency that was fetched lies outside the project's.
    let own = targets.filter(|it| it.kind == "EXECUTABLE" && it.paths.source.is_relative());
    let programs = own.filter(|it| is_named_as_test(&it.name)).filter_map(|it| {
        Some((it.name, tree.join(&it.artifacts.first()?.path))).filter(|(_, path)| path.is_file())
    });
    for (name, program) in BTreeMap::from_iter(programs) {
        site.check_code(&program)?;
        let command = format!("./{}", program.strip_prefix(tree).unwrap_or(&program).display());
        let title = Title { set: site.suite.project.name(), command };
        let start = Start { program, args: Vec::new(), dir: tree.into(), env: Vec::new() };
        found(Box::new(Programs::one(title, Listed { name, place: None, settled: None }, start)));
    }
    Ok(())
}
