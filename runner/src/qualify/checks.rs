//! Counts the bounds and overflow checks in `kernels.yaml`, before and after optimisation.
//!
//! A count does not show that a check works. The kernels' written cases do, when they run.

use crate::clif::trap_code;
use crate::load::{self, Body};
use crate::matrix::{self, CheckCounts, Feedback, Keep, Settings};
use crate::model::{Arm, Error, Opt, Result, TrapReason};
use crate::process::Monitor;
use crate::target::Need;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

pub const KERNELS: &str = include_str!("kernels.yaml");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub kernel: String,
    pub compiler: String,
    pub target: String,
    #[serde(flatten)]
    pub found: Found,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Found {
    Checks { bounds: Change, overflow: Change },
    Skipped { skipped: String },
}

impl Count {
    /// The rule that this count breaks. Loop and masked indexes have none.
    pub fn objection(&self) -> Option<String> {
        let Found::Checks { bounds, overflow } = self.found else { return None };
        let why = match self.kernel.as_str() {
            "constant_index" if bounds.after > 0 => "a check on a valid constant index is left",
            "variable_array_index" | "variable_slice_index" if bounds.after == 0 => {
                "the check on a variable index is gone"
            }
            "block_counter" if overflow.after == 0 => "the check on a variable sum is gone",
            _ => return None,
        };
        Some(format!(
            "{why}: {}, by {} on {}, {}",
            self.kernel, self.compiler, self.target, self.found
        ))
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Checks { bounds, overflow } => write!(
                f,
                "bounds {} -> {}, overflow {} -> {}",
                bounds.before, bounds.after, overflow.before, overflow.after
            ),
            Self::Skipped { skipped } => f.write_str(skipped),
        }
    }
}

/// Compiles every kernel's runtime arm with every compiler, for every target.
pub fn count(settings: &Settings, monitor: &Monitor) -> Result<Vec<Count>> {
    let set = load::set_from_text("kernels", KERNELS)?;
    let mut counts = match settings.compilers.cranelift {
        true => of_cranelift(&set, settings, monitor)?,
        false => Vec::new(),
    };
    let targets = || settings.targets.iter().map(|selected| &selected.target);
    let pairs = settings.compilers.files.iter().flat_map(|it| targets().map(move |on| (it, on)));
    for (compiler, target) in pairs {
        let launcher = match target.launcher(settings.emulate, monitor) {
            Ok(launcher) => launcher,
            Err(why) => return why.into_skip(target, Need::Required).map(|_| counts),
        };
        counts.extend(matrix::Workers::new().each(&set.tests, |test| {
            let Body::Expr(body) = &test.body else { unreachable!("kernels are expressions") };
            let at = |opt| {
                matrix::count_checks(compiler, target, &launcher, &body.program, opt, monitor)
            };
            let found = match (at(Opt::None)?, at(Opt::Speed)?) {
                (Ok(before), Ok(after)) => found(before, after),
                (Err(skip), _) | (_, Err(skip)) => Found::Skipped { skipped: skip.detail.clone() },
            };
            Ok(Count {
                kernel: test.info.name.clone(),
                compiler: compiler.name.clone(),
                target: target.name.clone(),
                found,
            })
        })?);
    }
    Ok(counts)
}

fn found(before: CheckCounts, after: CheckCounts) -> Found {
    Found::Checks {
        bounds: Change { before: before.bounds, after: after.bounds },
        overflow: Change { before: before.overflow, after: after.overflow },
    }
}

fn of_cranelift(set: &load::Set, settings: &Settings, monitor: &Monitor) -> Result<Vec<Count>> {
    let listings = Arc::new(Mutex::new(Vec::new()));
    let mut own = Settings {
        emulate: settings.emulate,
        opts: vec![Opt::Speed],
        keep: Keep::Listings(listings.clone()),
        ..Settings::new(settings.targets.clone())
    };
    own.selection.arms = vec![Arm::Runtime];
    matrix::run(std::slice::from_ref(set), &own, monitor, Feedback::Silent)?;
    let listings = listings.lock().unwrap_or_else(PoisonError::into_inner);

    let targets = settings.targets.iter().map(|selected| &selected.target.name);
    let pairs =
        targets.flat_map(|target| set.tests.iter().map(move |test| (target, &test.info.name)));
    let count = |(target, kernel): (&String, &String)| {
        let start = format!("{}::{kernel} ", set.name);
        let its =
            listings.iter().filter(|(on, object, _)| on == target && object.starts_with(&start));
        let (before, after): (String, String) =
            its.map(|(.., listing)| (listing.clif.as_str(), listing.optimised.as_str())).unzip();
        if after.is_empty() {
            return Err(Error::new(format!("{kernel} was not compiled for {target}")));
        }
        Ok(Count {
            kernel: kernel.clone(),
            compiler: "cranelift".to_owned(),
            target: target.clone(),
            found: found(in_clif(&before), in_clif(&after)),
        })
    };
    pairs.map(count).collect()
}

/// Only an instruction that can trap names a trap code, whichever one the optimiser has made of it.
fn in_clif(text: &str) -> CheckCounts {
    let count = |reason| {
        let code = trap_code(reason).to_string();
        text.split_whitespace().filter(|word| *word == code).count() as u64
    };
    CheckCounts { bounds: count(TrapReason::Bounds), overflow: count(TrapReason::Overflow) }
}
