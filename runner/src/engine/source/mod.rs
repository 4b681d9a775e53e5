//! The engine of compiler files: expression cases, written in another language and built with its
//! own compiler.

mod checks;
mod harness;
mod job;
pub mod write;

pub use checks::{CheckCounts, count_checks};
pub use job::Job;

use crate::engine::stretch;
use crate::engine::{Run, Settings, Workers};
use crate::load::compiler::{Compiler, Meaning};
use crate::model::{Claim, Error, Opt, Result, Site, Skip};
use crate::plan::{Batch, Stretch};
use crate::process::Monitor;
use crate::target::{Launcher, Need, Selected, Unavailable};
use std::sync::Arc;
use write::Bench;

/// A compiler on a target.
pub struct Pairing {
    /// Without the types that it lacks there.
    pub compiler: Compiler,
    selected: Selected,
    pub site: Arc<Site>,
    launcher: Result<Arc<Launcher>, Arc<Skip>>,
}

/// Refuses a compiler that is missing for a target that has to run.
pub fn pairings(settings: &Settings, monitor: &Monitor, workers: &Workers) -> Result<Vec<Pairing>> {
    let pairs = settings
        .compilers
        .files
        .iter()
        .flat_map(|compiler| settings.targets.iter().map(move |selected| (compiler, selected)));
    workers.each(&Vec::from_iter(pairs), |&(compiler, selected)| {
        let target = &selected.target;
        let (mut version, mut lacking) = (String::new(), Vec::new());
        let launcher = match target.launcher(settings.emulate, monitor) {
            Err(why) => Err(why.into_skip(target, selected.need)?),
            Ok(launcher) => {
                let bench = Bench::new(compiler, target, &launcher, None, monitor)?;
                match bench.version()? {
                    Ok(said) => {
                        (version, lacking) = (said, bench.lacking()?);
                        Ok(launcher)
                    }
                    Err(why) => Err(missing(compiler, selected, why)?),
                }
            }
        };
        let site = Site {
            compiler: Some(compiler.name.clone()),
            compiler_version: version,
            ..target.site(launcher.as_ref().ok().map(|launcher| &launcher.host))
        };
        Ok(Pairing {
            compiler: compiler.without(&lacking),
            selected: selected.clone(),
            site: Arc::new(site),
            launcher,
        })
    })
}

/// Says so if some tests take no compiler file.
pub fn passed_over(settings: &Settings, batches: &[Batch]) -> Option<String> {
    let names =
        Vec::from_iter(settings.compilers.files.iter().map(|compiler| compiler.name.as_str()))
            .join(", ");
    let some = !names.is_empty() && batches.iter().any(|batch| !matches!(batch, Batch::Expr(_)));
    some.then(|| {
        format!("`.clif` files and program sets through {names}: --compiler is for expression sets")
    })
}

/// Notes something that holds of a compiler, and so of no one test.
fn left_unchecked(run: &Run, what: String) {
    run.left_unchecked(usize::MAX, what);
}

fn missing(compiler: &Compiler, selected: &Selected, why: Unavailable) -> Result<Arc<Skip>> {
    match selected.need {
        Need::Required => Err(Error::new(format!(
            "cannot use {} on {}: {why}",
            compiler.name, selected.target.name
        ))),
        Need::IfAvailable => Ok(why.skip),
    }
}

impl Pairing {
    /// The chosen levels that the compiler has. One that names none is built once.
    pub fn levels(&self, run: &Run) -> Vec<Option<Opt>> {
        match self.compiler.opts.is_empty() {
            true => vec![None],
            false => run.settings.opts.iter().copied().map(Some).collect(),
        }
    }
}

/// The claims of a compiler's own rules, unless those are ours here.
pub fn own_claims(
    run: &Run,
    compiler: &Compiler,
    stretch: &Stretch,
    operands: &[u128],
    ours: &[Claim],
) -> Result<Option<Vec<Claim>>> {
    match compiler.meaning(&stretch.body.program) {
        Meaning::Ours => Ok(None),
        Meaning::Unclaimed => {
            left_unchecked(
                run,
                format!(
                    "the values of operators that {} marks `agree`: they only had to match",
                    compiler.name
                ),
            );
            Ok(Some(vec![Claim::default(); ours.len()]))
        }
        Meaning::Own(program) => {
            let mut claims =
                stretch::claims_of(run, stretch, &program, stretch.cases.clone(), operands)?;
            // A result was written under our rules, and does not bind where the language's differ.
            claims
                .iter_mut()
                .zip(ours)
                .filter(|(own, ours)| own.computed != ours.computed)
                .for_each(|(own, _)| own.written = None);
            Ok((claims != ours).then_some(claims))
        }
    }
}
