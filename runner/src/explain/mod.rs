//! `--explain`: finds by experiment why two variants of a program differ, and at which lines.
//!
//! It works on new copies of the project, after the verdict, and only adds to the verdict's failures.
//! `probes` has the experiments, `source` and `fusion` the changes that they make, and `trace` the
//! comparison of what two programs computed.

mod bisect;
mod debug;
mod fix;
mod fusion;
mod lab;
mod pair;
mod probes;
mod program;
mod side;
mod source;
mod split;
mod subject;
mod suite;
mod tools;
mod trace;

use crate::engine::Settings;
use crate::engine::program::detail;
use crate::load::{Body, Environment, Test};
use crate::model::{
    Case, CauseKind, Error, Explanation, Failure, Kind, Printout, Result, TestResult,
};
use crate::process::{Bounds, Monitor};
use crate::report::Progress;
use crate::target::{Launcher, Target};
use crate::workplace::Workplaces;
use lab::Kit;
use side::Side;
use split::Pair;
use std::collections::BTreeMap;
use std::time::Duration;
use subject::{Step, Subject};

/// What is needed to run any test again.
pub struct Context<'a> {
    pub settings: &'a Settings,
    /// That of the run, which gave the verdict.
    pub monitor: &'a Monitor,
    pub workplaces: &'a Workplaces,
    /// For all tests together.
    pub limit: Duration,
    pub progress: Option<&'a Progress>,
}

/// Gives each failure of a program an explanation, which may be that nothing was found.
pub fn failures<'a>(
    tests: impl Iterator<Item = (&'a Test, &'a mut TestResult, Vec<Printout>)>,
    context: &Context,
) -> Result<()> {
    let bounds =
        Bounds { timeout: context.monitor.timeout(), budget: Some(context.limit), crashes: None };
    let monitor = Monitor::new(bounds)?;
    let lister = source::Lister::default();
    let (mut kits, mut previous) = (BTreeMap::new(), None);
    for (test, result, printouts) in tests.filter(|(_, result, _)| !result.failures.is_empty()) {
        let printouts = match &test.body {
            Body::Program(_) => printouts,
            Body::Tested(tested) => suite::printouts(tested, result),
            _ => continue,
        };
        if !previous.replace(test).is_some_and(|previous| suite::share_a_program(previous, test)) {
            kits.clear();
        }
        let name = format!("{}::{}", test.info.set, test.info.name);
        let mut pairs = split::pairs(&printouts, context.settings);
        pairs.retain(|pair| result.failures.iter().any(|failure| pair.is_part_of(failure)));
        let explain = |pair: &Pair| {
            let mut _activity = None;
            let mut progress = |doing: &str| {
                _activity = context.progress.map(|it| it.begin(format!("{name}: {doing}")));
            };
            let side = |at: usize| {
                Side::new(open(test, &name, &pair.sides[at], context, &monitor)?, &monitor)
            };
            let key = pair.sides.each_ref().map(|side| side.variant.clone());
            let kept = kits.remove(&key);
            let kit = || kept.map_or_else(|| Ok(Kit::new([side(0)?, side(1)?], &lister)), Ok);
            let (explanation, kit) = pair::explain(kit, &test.info.name, &mut progress);
            kits.extend(kit.map(|kit| (key, kit)));
            context.progress.inspect(|progress| progress.advance(1));
            Explanation { follows: pair.follows.clone(), pictures: pair.pictures(), ..explanation }
        };
        let explained = Vec::from_iter(pairs.iter().zip(pairs.iter().map(explain)));
        for failure in &mut result.failures {
            failure.explanation = Some(of_failure(failure, &explained));
        }
    }
    Ok(())
}

fn open<'a>(
    test: &'a Test,
    name: &str,
    reported: &Printout,
    context: &Context,
    monitor: &'a Monitor,
) -> Step<Box<dyn Subject + 'a>> {
    let target = split::target(&reported.variant, context.settings);
    let launcher = target.launcher(context.settings.emulate, context.monitor);
    let launcher = &*launcher.map_err(|why| Error::new(why.to_string()))?;
    let request = Request { reported, target, launcher, workplaces: context.workplaces, monitor };
    match &test.body {
        Body::Program(body) => program::open(body, name, request),
        Body::Tested(tested) => suite::open(&tested.suite, &test.info, request),
        _ => unreachable!("no other test has printouts"),
    }
}

/// All that was found for the pairs that a failure sets apart.
fn of_failure(failure: &Failure, explained: &[(&Pair, Explanation)]) -> Explanation {
    let mut own =
        explained.iter().filter(|(pair, _)| pair.is_part_of(failure)).map(|(_, it)| it.clone());
    let Some(mut all) = own.next() else {
        return pair::only(
            "Only a difference between two variants that each ran, and printed the same twice, can be studied.".into(),
        );
    };
    for more in own {
        for cause in more.causes {
            if all
                .causes
                .iter()
                .all(|known| (known.kind, &known.places) != (cause.kind, &cause.places))
            {
                all.causes.push(cause);
            }
        }
        all.pictures.extend(more.pictures);
        all.notes.extend(more.notes);
        all.notes.dedup();
        all.ruled_out.retain(|it| more.ruled_out.contains(it));
    }
    all.causes
        .sort_by_key(|cause| (cause.kind == CauseKind::NanBits) != (failure.kind == Kind::NanBits));
    let is_of = |file: &str| {
        failure
            .examples
            .iter()
            .any(|it| matches!(&it.case, Case::Label(label) if label.text.contains(file)))
    };
    all.pictures.retain(|pictures| is_of(&pictures.file));
    all
}

/// What it takes to make a subject of a variant.
#[derive(Clone, Copy)]
struct Request<'a, 'b> {
    reported: &'b Printout,
    target: &'b Target,
    launcher: &'b Launcher,
    workplaces: &'b Workplaces,
    monitor: &'a Monitor,
}

impl Request<'_, '_> {
    fn among<'e>(&self, environments: &'e [Environment]) -> &'e Environment {
        let is_own = |it: &&Environment| detail(it) == self.reported.variant.detail;
        environments.iter().find(is_own).expect("the variant ran in one of them")
    }
}
