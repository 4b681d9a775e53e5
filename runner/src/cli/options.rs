//! The groups of options that commands share.

use crate::judge::{Baseline, Detail, KnownPolicy};
use crate::load::compiler::Compilers;
use crate::matrix::{Keep, Settings};
use crate::model::{Arm, Opt, Result, SkipReason, Status, Verdict};
use crate::process::Bounds;
use crate::record::Record;
use crate::report::Destinations;
use crate::report::terminal::{self, Verbosity};
use crate::target::{self, DEFAULT_TARGETS, Emulate, Need};
use clap::{Args, ValueEnum};
use serde_json::{Map, Value};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use strum::VariantArray;

/// More threads than this could not all have their stacks.
const MOST_JOBS: usize = 1024;

pub fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    text.parse()
        .ok()
        .filter(|jobs: &NonZeroUsize| jobs.get() <= MOST_JOBS)
        .ok_or(format!("give a number from 1 to {MOST_JOBS}"))
}

/// `30s`, `10m`, `1h 30m`, or a bare number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match seconds.map_or_else(|| humantime::parse_duration(text), Ok) {
        Ok(Duration::ZERO) => Err("it has to be longer than nothing".to_owned()),
        parsed => parsed.map_err(|cause| format!("{cause}; write a time such as 30s or 10m")),
    }
}

/// One item of a list, which may have been typed with a space after its comma.
pub fn item<T: ValueEnum + Clone + Send + Sync + 'static>()
-> impl clap::builder::TypedValueParser<Value = T> {
    #[derive(Clone)]
    struct Trimmed<T: ValueEnum + Clone + Send + Sync + 'static>(clap::builder::EnumValueParser<T>);
    impl<T: ValueEnum + Clone + Send + Sync + 'static> clap::builder::TypedValueParser for Trimmed<T> {
        type Value = T;
        fn parse_ref(
            &self,
            command: &clap::Command,
            argument: Option<&clap::Arg>,
            value: &std::ffi::OsStr,
        ) -> Result<T, clap::Error> {
            self.0.parse_ref(command, argument, value.to_string_lossy().trim().as_ref())
        }
        fn possible_values(
            &self,
        ) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
            self.0.possible_values()
        }
    }
    Trimmed(clap::builder::EnumValueParser::new())
}

/// The chosen values, each once and in their own order. To choose none is to choose all.
fn chosen<T: VariantArray + PartialEq + Copy>(given: &[T]) -> Vec<T> {
    T::VARIANTS.iter().copied().filter(|value| given.is_empty() || given.contains(value)).collect()
}

/// Where cases run.
#[derive(Args)]
#[command(next_help_heading = "Variants")]
pub struct Targets {
    /// Target names or target files; `all` is every built-in target [default: x86_64,aarch64]
    #[arg(long = "targets", alias = "target", value_name = "LIST", value_delimiter = ',')]
    names: Vec<String>,
    /// Run the host's own ISA under QEMU too
    #[arg(long)]
    emulate: bool,
}

impl Targets {
    pub fn settings(&self) -> Result<Settings> {
        let defaults = DEFAULT_TARGETS.map(String::from);
        let mut settings = Settings::new(target::select(if self.names.is_empty() {
            &defaults
        } else {
            &self.names
        })?);
        if !self.names.is_empty() {
            let named = settings.targets.iter().filter(|selected| selected.need == Need::Required);
            settings.demands.targets = named.map(|selected| selected.target.name.clone()).collect();
        }
        repeat(&mut settings, "--targets", &self.names);
        if self.emulate {
            settings.emulate = Emulate::Always;
            settings.rerun_options.push("--emulate".to_owned());
        }
        Ok(settings)
    }
}

/// Targets to prepare for, where nothing runs yet.
#[derive(Args)]
pub struct TargetList {
    /// Target names or target files; `all` is every built-in target
    #[arg(long = "targets", alias = "target", value_name = "LIST", value_delimiter = ',', default_values = DEFAULT_TARGETS)]
    names: Vec<String>,
}

impl TargetList {
    pub fn select(&self) -> Result<Vec<target::Selected>> {
        target::select(&self.names)
    }

    /// As a value of `--targets`.
    pub fn list(&self) -> String {
        Vec::from_iter(self.names.iter().map(|name| name.trim())).join(",")
    }
}

/// Makes rerun commands repeat a list that the user gave.
fn repeat(settings: &mut Settings, option: &str, list: &[impl ToString]) {
    if !list.is_empty() {
        let items: Vec<_> = list.iter().map(ToString::to_string).collect();
        settings.rerun_options.extend([option.to_owned(), items.join(",")]);
    }
}

/// Where and how cases run.
#[derive(Args)]
#[command(next_help_heading = "Variants")]
pub struct Variants {
    #[command(flatten)]
    targets: Targets,
    /// cranelift, c, clang, c-sanitized, rust, go, or a compiler file; repeat it to compare [default: cranelift]
    #[arg(long = "compiler", alias = "compilers", value_name = "NAME|FILE", value_delimiter = ',')]
    compilers: Vec<String>,
    /// The ways in which operands reach the operator [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = item::<Arm>())]
    arms: Vec<Arm>,
    /// Optimisation levels [default: both]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = item::<Opt>())]
    opt: Vec<Opt>,
    /// Keep the IR, objects and binaries in this directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

impl Variants {
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = self.targets.settings()?;
        settings.selection.arms = chosen(&self.arms);
        settings.opts = chosen(&self.opt);
        settings.keep = self.keep.clone().map_or(Keep::Nothing, Keep::Files);
        settings.compilers = Compilers::select(&self.compilers)?;
        repeat(&mut settings, "--compiler", &self.compilers);
        repeat(&mut settings, "--arms", &self.arms);
        repeat(&mut settings, "--opt", &self.opt);
        Ok(settings)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Bounds")]
pub struct Limits {
    /// Kill a process that makes no progress for this long [default: 30s; 10m for a project's test; 5s in a search]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Stop the whole run after this long [default: 300s for a matrix without sweeps, programs or suites, else none]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    budget: Option<Duration>,
}

impl Limits {
    /// `budget` is the command's own default.
    pub fn bounds(&self, budget: Option<Duration>) -> Bounds {
        self.bounds_over(Bounds { budget, ..Bounds::default() })
    }

    pub fn bounds_over(&self, default: Bounds) -> Bounds {
        Bounds {
            timeout: self.timeout.unwrap_or(default.timeout),
            budget: self.budget.or(default.budget),
            ..default
        }
    }
}

/// Which skips fail a run.
#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub struct Skips {
    /// Fail if anything is skipped
    #[arg(long)]
    deny_skips: bool,
    /// Exempt one reason from --deny-skips and --baseline
    #[arg(long, value_name = "REASON", value_delimiter = ',', value_parser = item::<SkipReason>())]
    allow_skip: Vec<SkipReason>,
}

impl Skips {
    pub fn apply(&self, settings: &mut Settings) {
        let denied = SkipReason::VARIANTS
            .iter()
            .filter(|reason| self.deny_skips && !self.allow_skip.contains(reason));
        settings.demands.denied_skips = denied.copied().collect();
        settings.demands.allowed_skips = self.allow_skip.clone();
    }
}

/// What counts as a failure.
#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub struct Judging {
    #[command(flatten)]
    skips: Skips,
    /// Add the known differences in this file, by set and test
    #[arg(long, value_name = "FILE")]
    pub known: Vec<PathBuf>,
    /// Ignore every known difference
    #[arg(long)]
    no_known: bool,
    /// Fail only on what is newly wrong or newly skipped since this record; repeat it for shards
    #[arg(long, value_name = "RECORD")]
    pub baseline: Vec<PathBuf>,
}

impl Judging {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        self.skips.apply(settings);
        for file in &self.known {
            settings.rerun_options.extend(["--known".to_owned(), file.display().to_string()]);
        }
        if self.no_known {
            settings.known = KnownPolicy::Ignore;
            settings.rerun_options.push("--no-known".to_owned());
        }
        if !self.baseline.is_empty() {
            let mut baseline = Baseline::default();
            for file in &self.baseline {
                Record::open(file)?.excuse(&mut baseline)?;
                settings
                    .rerun_options
                    .extend(["--baseline".to_owned(), file.display().to_string()]);
            }
            settings.baseline = Some(baseline.into());
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Output {
    #[command(flatten)]
    pub files: Destinations,
    /// Show every test, and the outcomes of small tests that pass
    #[arg(long, short, help_heading = "Reports")]
    verbose: bool,
    /// The verdict itself, for the `qualify` that started this process. Only the same binary reads it.
    #[arg(long, hide = true)]
    verdict: Option<PathBuf>,
}

impl Output {
    /// The plain report on the terminal shows no more of a passing test than its counts.
    pub fn detail(&self) -> Detail {
        let is_plain = !self.verbose && self.files.is_empty() && self.verdict.is_none();
        if is_plain { Detail::Failures } else { Detail::EveryTest }
    }

    /// Renders a verdict everywhere it was asked for. `extra` goes into the JSON report.
    pub fn deliver(&self, verdict: &Verdict, extra: Map<String, Value>) -> Result<Status> {
        let verbosity = if self.verbose { Verbosity::Verbose } else { Verbosity::Normal };
        let printed =
            if self.files.uses_stdout() { Ok(()) } else { terminal::print(verdict, verbosity) };
        self.files.write(verdict, extra).and(printed)?;
        if let Some(file) = &self.verdict {
            crate::qualify::hand_over(verdict, file)?;
        }
        Ok(verdict.status())
    }
}
