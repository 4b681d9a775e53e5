//! `runner qualify`, and the command with which it counts checks in a child.

use super::options::{self, Judging, Limits, Output, Variants};
use crate::matrix::{self, Keep};
use crate::model::{Error, Result, SkipReason, Status};
use crate::process::Monitor;
use crate::qualify::{self, Allowance, Profile, Request, checks};
use crate::report::{Destinations, option_values, remove_earlier_reports, terminal};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use strum::VariantArray;

const OUT: &str = "runner-out";
const EVIDENCE: &str = "qualify.json";

#[derive(clap::Args)]
#[command(mut_arg("keep", |keep| keep.hide(true)))]
pub struct Arguments {
    /// Sets, directories of sets, or names of built-in sets [default: ./cases, else the built-in sets]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How hard to push
    #[arg(long, default_value = "fast")]
    profile: Profile,
    /// Where the report, qualify.json, and all generated files go
    #[arg(long, value_name = "DIR", default_value = OUT)]
    out: PathBuf,
    /// Take only the steps whose name contains TEXT, such as `corpus/` or `sets/nan`
    #[arg(long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    /// The time for each process [default: the profile's]
    #[arg(long, value_name = "TIME", value_parser = options::duration, help_heading = "Bounds")]
    timeout: Option<Duration>,
    /// The address space for each process, or 0 for no limit [default: the profile's]
    #[arg(long, value_name = "MIB", help_heading = "Bounds")]
    memory: Option<u32>,
    /// Stop the whole run after this long [default: none]
    #[arg(long, value_name = "TIME", value_parser = options::duration, help_heading = "Bounds")]
    budget: Option<Duration>,
    #[command(flatten)]
    variants: Variants,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let report = arguments.out.join(EVIDENCE);
    let own = Destinations { json: Some(report.clone()), ..Destinations::default() };
    own.prepare().and(arguments.output.files.prepare())?;
    let (mut verdict, extra) = qualify::run(&arguments.request()?)?;
    verdict.notes.push(format!("the evidence is in {}", report.display()));
    own.write(&verdict, extra.clone())?;
    arguments.output.deliver(&verdict, extra)
}

/// For a command line that was refused, and so may not be this command's at all.
pub fn remove_earlier_evidence(words: &[OsString]) {
    if words.iter().any(|word| word == "qualify") {
        let out = option_values(words, "--out").last().unwrap_or(Path::new(OUT));
        remove_earlier_reports(&["--json".into(), out.join(EVIDENCE).into()]);
    }
}

impl Arguments {
    fn request(&self) -> Result<Request> {
        let mut settings = matrix::for_compilers(self.variants.settings()?)?;
        if !matches!(settings.keep, Keep::Nothing) {
            return Err(Error::new("qualify takes no --keep: what it builds stays under --out"));
        }
        let variants = settings.rerun_options.clone();
        self.judging.apply(&mut settings)?;
        let excuses = settings.rerun_options[variants.len()..].to_vec();
        let demands = &settings.demands;
        let deny = (!demands.denied_skips.is_empty()).then(|| "--deny-skips".to_owned());
        let allowed = SkipReason::VARIANTS.iter().filter(|it| demands.allowed_skips.contains(it));
        let allow = allowed.map(|reason| format!("--allow-skip={reason}"));
        let skips = Vec::from_iter(deny.into_iter().chain(allow));

        let own = [
            Some(format!("--profile={}", self.profile)),
            self.timeout.map(|time| format!("--timeout={}", time.as_secs_f64())),
            self.memory.map(|size| format!("--memory={size}")),
            Some(format!("--out={}", self.out.display())),
        ];
        let paths: Vec<_> = self.paths.iter().map(|path| as_operand(path)).collect();
        let named = paths.iter().map(|path| path.display().to_string());
        settings.rerun_options.extend(own.into_iter().flatten().chain(skips.clone()).chain(named));

        let profile = self.profile.allowance();
        let memory = |size| Some(u64::from(size) << 20).filter(|&bytes| bytes > 0);
        Ok(Request {
            profile: self.profile,
            allowance: Allowance {
                time: self.timeout.unwrap_or(profile.time),
                memory: self.memory.map_or(profile.memory, memory),
            },
            budget: self.budget,
            paths,
            filters: self.filters.clone(),
            directory: as_operand(&self.out).join("qualify"),
            settings,
            variants,
            excuses,
            skips,
        })
    }
}

/// A path that no child takes for an option.
fn as_operand(path: &Path) -> PathBuf {
    let is_dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if is_dashed { Path::new(".").join(path) } else { path.to_owned() }
}

#[derive(clap::Args)]
pub struct CountChecks {
    #[command(flatten)]
    variants: Variants,
    #[command(flatten)]
    limits: Limits,
}

pub fn count_checks(arguments: &CountChecks) -> Result<Status> {
    let monitor = Monitor::new(arguments.limits.bounds(None))?;
    let counts = checks::count(&matrix::for_compilers(arguments.variants.settings()?)?, &monitor)?;
    terminal::emit(&format!("{}\n", serde_json::json!(counts))).map(|()| Status::Pass)
}
