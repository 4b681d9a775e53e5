//! Everything that shapes a run, its sets and bounds aside.

use super::Keep;
use super::cranelift::{Cache, Honest, Tamper};
use crate::clif::rules::Catalogue;
use crate::judge::{Baseline, Demands, Detail, KnownPolicy};
use crate::load::compiler::Compilers;
use crate::model::{Format, Opt, TestInfo};
use crate::plan::Selection;
use crate::target::{Emulate, Selected};
use std::path::PathBuf;
use std::sync::Arc;
use strum::VariantArray;

/// What becomes of a `.clif` file on a target that it does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnnamedTargets {
    Skip,
    Try,
}

#[derive(Clone)]
pub struct Settings {
    pub targets: Vec<Selected>,
    pub compilers: Compilers,
    pub emulate: Emulate,
    pub selection: Selection,
    pub opts: Vec<Opt>,
    pub unnamed_targets: UnnamedTargets,
    pub known: KnownPolicy,
    pub baseline: Option<Arc<Baseline>>,
    /// Where to write the outcomes.
    pub record: Option<PathBuf>,
    /// How long the search for the causes of failures may take, if there is to be one.
    pub explain: Option<std::time::Duration>,
    pub demands: Demands,
    pub detail: Detail,
    pub keep: Keep,
    /// With these, a run counts the rules that fire in its CLIF functions.
    pub rules: Option<&'static Catalogue>,
    /// Never set together with a `tamper` that plants anything.
    pub cache: Option<Arc<Cache>>,
    pub tamper: Arc<dyn Tamper>,
    /// The options that a command needs in order to run a test again in the same way.
    pub rerun_options: Vec<String>,
}

impl Settings {
    /// Every test, arm and level, on these targets.
    pub fn new(targets: Vec<Selected>) -> Self {
        Self {
            targets,
            compilers: Compilers::default(),
            emulate: Emulate::WhenNeeded,
            selection: Selection::default(),
            opts: Opt::VARIANTS.to_vec(),
            unnamed_targets: UnnamedTargets::Skip,
            known: KnownPolicy::Apply,
            baseline: None,
            record: None,
            explain: None,
            demands: Demands::default(),
            detail: Detail::EveryTest,
            keep: Keep::Nothing,
            rules: None,
            cache: None,
            tamper: Arc::new(Honest),
            rerun_options: Vec::new(),
        }
    }

    /// The command that runs one test alone.
    pub fn rerun(&self, test: &TestInfo) -> String {
        if test.format == Format::Suite {
            return self.command(["test", "--filter", &format!("={}::{}", test.set, test.name)]);
        }
        let file = test
            .location
            .as_ref()
            .map_or_else(|| test.set.clone(), |at| at.path.display().to_string());
        // A set's name depends on which other sets are loaded, so the filter leaves it out.
        let filter = format!("={}", test.name);
        self.command(["matrix", &file, "--filter", &filter])
    }

    /// A shell command for the runner, with these words and then this run's options.
    pub fn command<'a>(&'a self, words: impl IntoIterator<Item = &'a str>) -> String {
        let words = ["runner"]
            .into_iter()
            .chain(words)
            .chain(self.rerun_options.iter().map(String::as_str));
        shlex::Quoter::new().allow_nul(true).join(words).expect("nothing is refused")
    }
}
