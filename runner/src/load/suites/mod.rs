//! A project's own tests, as the command line or a set names them.

mod entry;
mod known;
mod project;

pub(super) use entry::{SuiteEntry, read};
pub(super) use known::add_known;
pub use project::{BuildTool, Project};

use super::{Body, Environment, Test};
use crate::model::{Format, Location, Showing, TestInfo};
use known::KnownTest;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Suite {
    pub project: Project,
    /// For the project's tool.
    pub args: Vec<String>,
    pub env: Environment,
    /// Each is added to `env` for one variant. There is at least one, which may be empty.
    pub environments: Vec<Environment>,
    pub outputs: Outputs,
    /// The set that names it, if one does.
    pub home: Option<Home>,
    known: Vec<KnownTest>,
}

#[derive(Clone, Debug)]
pub struct Home {
    /// What the names of its tests' sets begin with.
    pub prefix: String,
    pub location: Location,
}

/// Whose printed output is compared between targets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outputs {
    /// Every test's, but for those that one of these filters takes.
    ComparedBut(Vec<String>),
    Ignored,
}

/// One of a suite's tests, once the suite has run.
#[derive(Clone, Debug)]
pub struct Tested {
    pub suite: Arc<Suite>,
    /// One for each variant, or none if the test was not chosen.
    pub showings: Vec<Showing>,
}

impl Outputs {
    pub fn compares(&self, test: &TestInfo) -> bool {
        matches!(self, Self::ComparedBut(filters) if !filters.iter().any(|it| test.matches(it)))
    }
}

impl Suite {
    pub fn new(project: Project, args: Vec<String>, outputs: Outputs) -> Self {
        let environments = vec![Vec::new()];
        Self {
            project,
            args,
            env: Vec::new(),
            environments,
            outputs,
            home: None,
            known: Vec::new(),
        }
    }

    /// The name in reports of the set that holds the tests of one binary or package.
    pub fn set_name(&self, unit: &str) -> String {
        self.home.as_ref().map_or_else(|| unit.to_owned(), |home| format!("{}/{unit}", home.prefix))
    }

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
