//! A suite, once it is read, and its tests, once it has run.

use super::project::Project;
use crate::load::Environment;
use crate::model::{Known, Location, Showing, TestInfo};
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
    pub(super) known: Vec<KnownTest>,
}

#[derive(Clone, Debug)]
pub struct Home {
    /// What the names of its tests' sets begin with.
    pub prefix: String,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub(super) struct KnownTest {
    /// Without one, `name` is the test's own or ends with that, as in `unit::name`.
    pub set: Option<String>,
    pub name: String,
    pub entries: Vec<Known>,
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

    /// Gives its tests their entries. Returns a sentence for each name that none of them has.
    pub fn add_known(&self, tests: &mut [&mut TestInfo]) -> Vec<String> {
        let mut idle = Vec::new();
        for KnownTest { set, name, entries } in &self.known {
            let full =
                set.as_ref().map_or_else(|| self.set_name(name), |set| format!("{set}::{name}"));
            let is_named = |test: &&mut &mut TestInfo| {
                set.is_none() && test.name == *name || test.matches(&format!("={full}"))
            };
            let named =
                tests.iter_mut().filter(is_named).map(|it| it.known.extend(entries.clone()));
            if named.count() == 0 {
                let name = if set.is_some() { &full } else { name };
                idle.push(format!("the known differences of `{name}`: there is no such test"));
            }
        }
        idle
    }
}
