//! `runner matrix`

use super::options::{Judging, Limits, Output, Variants, duration};
use super::rules::Rules;
use crate::engine::cranelift::Cache;
use crate::load::{self, Body, Project, Set, Test};
use crate::matrix::{self, Feedback, Settings, UnnamedTargets};
use crate::model::{Error, Result, Status};
use crate::plan::{Selection, Shard};
use crate::process::{Bounds, Monitor};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The default for a run without sweeps, which should never come near it.
const BUDGET: Duration = Duration::from_secs(300);

/// The default where a project's own tests run: one that takes seconds can take minutes under QEMU.
/// It is the limit of `go test`.
const SUITE_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sets: Sets,
    /// Try `.clif` files on the chosen targets that they do not name, too
    #[arg(long)]
    try_unnamed: bool,
    #[command(flatten)]
    variants: Variants,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    rules: Rules,
}

/// The options that `matrix` and `test` share.
#[derive(clap::Args)]
#[command(next_help_heading = None::<&str>)]
pub struct Common {
    /// Run only one of N equal parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Find the cause of each difference in a program, and its place in the source
    #[arg(long)]
    explain: bool,
    /// Stop explaining after this long, and report what is known by then
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "5m", requires = "explain")]
    explain_time: Duration,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    output: Output,
    /// Write the outcomes to a record, for `runner compare` and --baseline
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    record: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sets {
    /// Sets, directories of sets, or names of built-in sets [default: ./cases, else the built-in sets]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take only tests whose `set::name` contains TEXT; `=NAME` takes exactly that name
    #[arg(long = "filter", value_name = "TEXT")]
    pub filters: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.common.prepare(arguments.rules.file.as_deref())?;
    let settings = settings(arguments)?;
    let mut sets = load::sets(&arguments.sets.paths)?;
    if arguments.sets.paths.is_empty() && sets.iter().all(|set| set.path.is_none()) {
        point_to_test();
        // The library's `.clif` sets would pass, and say nothing of another compiler.
        let is_clif = |test: &Test| matches!(test.body, Body::Clif(_));
        sets.retain(|set| settings.compilers.cranelift || !set.tests.iter().any(is_clif));
    }
    if settings.rules.is_some() {
        let tests = settings.selection.tests(&sets)?;
        if !tests.iter().any(|(_, test)| matches!(test.body, Body::Clif(_))) {
            return Err(Error::new(
                "--rules counts in `.clif` files, and no test of one is selected",
            ));
        }
    }
    arguments.common.run(sets, &settings, &arguments.rules)
}

/// A pass of the built-in sets must not be taken for one of the project in which they ran.
fn point_to_test() {
    if let Ok(Some(project)) = Project::find(Path::new("."), None) {
        crate::report::terminal::emit_aside(&format!(
            "note: there is no ./cases, so this runs the runner's built-in library, and none of the code of {}. `runner test` runs the project's own tests.\n",
            project.name()
        ));
    }
}

fn settings(arguments: &Arguments) -> Result<Settings> {
    let mut settings = arguments.variants.settings()?;
    settings.selection.filters = arguments.sets.filters.clone();
    if arguments.try_unnamed {
        settings.unnamed_targets = UnnamedTargets::Try;
        settings.rerun_options.push("--try-unnamed".to_owned());
    }
    arguments.common.apply(&mut settings)?;
    arguments.rules.apply(&mut settings)?;
    settings.cache = Cache::of_user().map(Into::into);
    Ok(settings)
}

impl Common {
    /// Removes the reports of an earlier run.
    pub fn prepare(&self, rules: Option<&Path>) -> Result<()> {
        let (record, baselines) = (self.record.as_deref(), &self.judging.baseline);
        self.output.files.prepare_with(record, rules)?;
        if let Some(both) = record.and_then(|path| path.canonicalize().ok())
            && baselines.iter().any(|path| path.canonicalize().is_ok_and(|path| path == both))
        {
            return Err(Error::new(
                "--record would replace the --baseline; record to a new file, and move it when the run has passed",
            ));
        }
        Ok(())
    }

    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        settings.selection.shard = self.shard;
        settings.detail = self.output.detail();
        settings.record = self.record.clone();
        settings.explain = self.explain.then_some(self.explain_time);
        settings.demands.is_recorded_shard =
            self.record.is_some() && self.shard.is_some_and(|shard| shard.of > 1);
        self.judging.apply(settings)
    }

    pub fn run(&self, mut sets: Vec<Set>, settings: &Settings, rules: &Rules) -> Result<Status> {
        for file in &self.judging.known {
            load::add_known(&mut sets, file)?;
        }
        let bounds = self.limits.bounds_over(default_bounds(&sets, &settings.selection)?);
        let mut verdict = matrix::run(&sets, settings, &Monitor::new(bounds)?, Feedback::Progress)?;
        let mut fields = Default::default();
        let written = rules.deliver(settings, &mut verdict, &mut fields);
        let status = self.output.deliver(&verdict, fields);
        // The process is about to end, and freeing thousands of tests takes milliseconds.
        std::mem::forget((sets, verdict));
        written.and(status)
    }
}

fn default_bounds(sets: &[Set], selection: &Selection) -> Result<Bounds> {
    if matrix::has_suites(sets) {
        return Ok(Bounds { timeout: SUITE_TIMEOUT, ..Bounds::default() });
    }
    let takes_any_time = |test: &Test| test.has_sweep() || matches!(test.body, Body::Program(_));
    let is_long = selection.tests(sets)?.iter().any(|(_, test)| takes_any_time(test));
    Ok(Bounds { budget: (!is_long).then_some(BUDGET), ..Bounds::default() })
}
