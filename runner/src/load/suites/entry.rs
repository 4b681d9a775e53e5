//! The `suites` of a set. The comments on the entry's type are what an editor shows.

use super::suite::Home;
use super::{BuildTool, Outputs, Project, Suite, known};
use crate::load::known::KnownEntry;
use crate::load::reader::Reader;
use crate::load::{Body, Test, programs};
use crate::model::{Format, TestInfo};
use crate::source::yaml::{List, Map, Text};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;
use std::sync::Arc;
use strum::VariantArray;

/// A Cargo, Go or CMake project's own tests, as `runner test` runs them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::load) struct SuiteEntry {
    /// Unique in the set.
    name: Text,
    /// The project's directory, from the set's directory. The default is the project around the set.
    path: Option<Text>,
    /// `cargo`, `go` or `cmake`, where the directory has the files of several.
    tool: Option<Text>,
    /// Arguments for the project's tool.
    args: Option<Vec<Text>>,
    /// Environment variables for the build and the tests.
    env: Option<Map<Text>>,
    /// Environment variables with several values. Every combination runs, and all must agree.
    #[serde(rename = "for")]
    environments: Option<Map<Vec<Text>>>,
    /// Tests whose output is not compared, each named as for `--filter`.
    ignore_output: Option<List>,
    /// With `true`, no test's output is compared.
    results_only: Option<bool>,
    /// Under the name of a test, its known differences. An assertion that fails has `kind: failed`.
    known: Option<Map<Vec<KnownEntry>>>,
}

pub(in crate::load) fn read(
    reader: &mut Reader,
    set: &str,
    entries: &[SuiteEntry],
) -> Option<Vec<Test>> {
    let mut names = FxHashSet::default();
    reader.each(entries, |reader, entry| {
        let name = &entry.name;
        reader.test_name(name)?;
        reader.require(
            names.insert(name.as_str()),
            name,
            format_args!("duplicate suite name `{name}`"),
        )?;
        let project = project(reader, entry);
        let args = reader.each(entry.args.iter().flatten(), programs::plain);
        let env = programs::variables(reader, &entry.env);
        let environments = programs::environments(reader, name, &entry.env, &entry.environments);
        let known =
            entry.known.as_ref().map_or(Some(Vec::new()), |it| known::read(reader, None, it));
        let excused = entry.ignore_output.as_deref().unwrap_or_default();
        let outputs = match entry.results_only {
            Some(true) => Outputs::Ignored,
            _ => Outputs::ComparedBut(excused.iter().map(Text::to_string).collect()),
        };
        let location = reader.source.location(name.start());
        let suite = Suite {
            env: env?,
            environments: environments?,
            home: Some(Home { prefix: format!("{set}/{name}"), location }),
            known: known?,
            ..Suite::new(project?, args?, outputs)
        };
        Some(suite.into_test(set, name))
    })
}

fn project(reader: &mut Reader, entry: &SuiteEntry) -> Option<Project> {
    let tool = match &entry.tool {
        Some(at) => Some(reader.choice("tool", at, BuildTool::VARIANTS)?),
        None => None,
    };
    let directory = Path::new(".").join(reader.source.path().parent().unwrap_or(Path::new("")));
    let start = entry.path.as_ref().map_or(directory.clone(), |path| directory.join(path.as_str()));
    let at = entry.path.as_ref().unwrap_or(&entry.name);
    match Project::find(&start, tool) {
        Ok(Some(project)) => Some(project),
        Ok(None) => {
            let files = BuildTool::files(tool);
            reader.fail(at, format_args!("there is no {files} in or above this directory"))
        }
        Err(error) => reader.fail(at, error),
    }
}

impl Suite {
    /// The test that stands for all of its tests until it has run.
    pub fn into_test(self, set: &str, name: &str) -> Test {
        let info = TestInfo {
            set: set.to_owned(),
            name: name.to_owned(),
            location: self.home.as_ref().map(|home| home.location.clone()),
            code: self.project.tool.to_string(),
            inputs: Vec::new(),
            format: Format::Suite,
            cases: None,
            known: Vec::new(),
        };
        Test { info: Arc::new(info), body: Body::Suite(Arc::new(self)) }
    }
}
