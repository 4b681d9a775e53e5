//! `runner matrix`

use super::options::{Judging, Limits, Output, Variants};
use crate::engine::cranelift::Cache;
use crate::load::{self, Set};
use crate::matrix::{self, Feedback, Settings, UnnamedTargets};
use crate::model::{Error, Result, Status};
use crate::plan::{Selection, Shard};
use crate::process::Monitor;
use std::path::PathBuf;
use std::time::Duration;

/// The default for a run without sweeps, which should never come near it.
const BUDGET: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sets: Sets,
    /// Run only one of N equal parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Try `.clif` files on the chosen targets that they do not name, too
    #[arg(long)]
    try_unnamed: bool,
    #[command(flatten)]
    variants: Variants,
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
    /// Sets, folders of sets, or names of built-in sets [default: ./cases, else the built-in sets]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take only tests whose `set::name` contains TEXT; `=NAME` takes exactly that name
    #[arg(long = "filter", value_name = "TEXT")]
    pub filters: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (record, baselines) = (arguments.record.as_deref(), &arguments.judging.baseline);
    arguments.output.files.prepare_with(record)?;
    if let Some(both) = record.and_then(|path| path.canonicalize().ok())
        && baselines.iter().any(|path| path.canonicalize().is_ok_and(|path| path == both))
    {
        return Err(Error::new(
            "--record would replace the --baseline; record to a new file, and move it when the run has passed",
        ));
    }
    let settings = settings(arguments)?;
    let mut sets = load::sets(&arguments.sets.paths)?;
    for file in &arguments.judging.known {
        load::add_known(&mut sets, file)?;
    }
    let monitor =
        Monitor::new(arguments.limits.bounds(default_budget(&sets, &settings.selection)?))?;
    let verdict = matrix::run(&sets, &settings, &monitor, Feedback::Progress)?;
    let status = arguments.output.deliver(&verdict, Default::default());
    // The process is about to end, and freeing thousands of tests takes milliseconds.
    std::mem::forget((sets, verdict));
    status
}

fn settings(arguments: &Arguments) -> Result<Settings> {
    let mut settings = arguments.variants.settings()?;
    settings.selection.filters = arguments.sets.filters.clone();
    settings.selection.shard = arguments.shard;
    if arguments.try_unnamed {
        settings.unnamed_targets = UnnamedTargets::Try;
        settings.rerun_options.push("--try-unnamed".to_owned());
    }
    arguments.judging.apply(&mut settings)?;
    settings.cache = Cache::of_user().map(Into::into);
    settings.detail = arguments.output.detail();
    settings.record = arguments.record.clone();
    settings.demands.is_recorded_shard =
        settings.record.is_some() && arguments.shard.is_some_and(|shard| shard.of > 1);
    Ok(settings)
}

fn default_budget(sets: &[Set], selection: &Selection) -> Result<Option<Duration>> {
    let sweeps = selection.tests(sets)?.iter().any(|(_, test)| test.has_sweep());
    Ok((!sweeps).then_some(BUDGET))
}
