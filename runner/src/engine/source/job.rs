//! One compiler, on one target, at one level: a harness for all of a batch, if that builds.
//!
//! The versions that an error names leave, and the rest are built again. Where errors name none,
//! halves are built apart, so that one version that breaks a compiler fails alone. So are they
//! where the harness does not start.

use super::harness::{Harness, Ran};
use super::{Pairing, left_unchecked, missing};
use crate::engine::Run;
use crate::engine::source::write::{self, Attempt, Bench, Subject, Version, Writer};
use crate::engine::stretch::Outcomes;
use crate::load::compiler::{self, Construct};
use crate::model::{
    Arm, Cell, Column, Error, Host, Opt, Outcome, Proof, Result, Skip, SkipReason, Variant,
};
use crate::process::End;
use std::collections::BTreeMap;

/// After this many builds that failed for no trap, the rest are not searched: enough to find some
/// ten versions among thousands.
const FAILED_BUILDS: u32 = 120;

/// So much is shown of a source whose harness does not start.
const SOURCE_LINES: usize = 30;

pub struct Job<'a> {
    pub run: &'a Run<'a>,
    pub pairing: &'a Pairing,
    pub opt: Option<Opt>,
}

/// A version, and where its outcomes go.
struct Planned<'a> {
    subject: usize,
    column: usize,
    arm: Arm,
    version: Version<'a>,
}

struct Results {
    outcomes: Vec<Outcomes>,
    /// By subject.
    proofs: BTreeMap<(usize, Arm), u64>,
}

impl Results {
    fn cell(&mut self, planned: &Planned, row: u32) -> &mut Cell {
        &mut self.outcomes[planned.subject].columns[planned.column].cells[row as usize]
    }

    fn fill(&mut self, planned: &Planned, cell: &Cell) {
        planned.version.rows.iter().for_each(|&row| *self.cell(planned, row) = cell.clone());
    }

    fn prove(&mut self, planned: &Planned, count: u64) {
        *self.proofs.entry((planned.subject, planned.arm)).or_default() += count;
    }
}

impl Job<'_> {
    /// The outcomes of each subject. `name` is the batch's, for `--keep`.
    pub fn run(&self, name: &str, subjects: &[Subject], arms: &[Arm]) -> Result<Vec<Outcomes>> {
        let Pairing { compiler, selected, site, launcher } = self.pairing;
        let unsupported = |what| {
            Skip::new(SkipReason::Unsupported, format!("{} does not spell {what}", compiler.name))
        };
        let no_level = self
            .opt
            .filter(|opt| !compiler.opts.contains_key(opt))
            .map(|opt| unsupported(format!("the level `{opt}`")));
        let absent = launcher.as_ref().err().cloned().or(no_level);

        let mut results = Results {
            outcomes: subjects.iter().map(|_| Outcomes::default()).collect(),
            proofs: BTreeMap::new(),
        };
        let (mut all, mut writer) = (Vec::new(), Writer::new(compiler));
        for (place, subject) in subjects.iter().enumerate() {
            for (column, lane) in write::lanes(compiler, subject, arms).into_iter().enumerate() {
                let variant = Variant {
                    site: site.clone(),
                    arm: Some(lane.arm),
                    opt: self.opt,
                    detail: lane.detail,
                };
                results.outcomes[place]
                    .columns
                    .push(Column { variant, cells: vec![Cell::NotRun; subject.rows] });
                for version in lane.versions {
                    let planned = Planned { subject: place, column, arm: lane.arm, version };
                    match absent.clone().or_else(|| {
                        writer
                            .check(&planned.version)
                            .err()
                            .map(|what| unsupported(what.to_string()))
                    }) {
                        Some(skip) => results.fill(&planned, &Cell::Skipped(skip)),
                        None => all.push(planned),
                    }
                }
            }
        }
        if let (Ok(launcher), false) = (launcher, all.is_empty()) {
            let bench =
                Bench::new(compiler, &selected.target, launcher, self.opt, self.run.monitor)?;
            self.build(name, &bench, Vec::from_iter(&all), &mut results)?;
        }
        for ((subject, arm), count) in results.proofs {
            results.outcomes[subject].proofs.push(Proof {
                compiler: compiler.name.clone(),
                arm,
                count,
            });
        }
        Ok(results.outcomes)
    }

    fn build(
        &self,
        name: &str,
        bench: &Bench,
        all: Vec<&Planned>,
        results: &mut Results,
    ) -> Result<()> {
        let Pairing { compiler, selected, .. } = self.pairing;
        let (mut pending, mut builds, mut failed, mut probed) = (vec![all], 0, 0, false);
        while let Some(mut unit) =
            pending.pop().filter(|_| !self.run.monitor.stopped(&selected.target.name))
        {
            let attempt =
                bench.build(&Vec::from_iter(unit.iter().map(|planned| &planned.version)))?;
            let level = self.opt.map_or(String::new(), |opt| format!("-{opt}"));
            self.run.settings.keep.build_directory(
                &selected.target,
                &format!("{name}-{}{level}-{builds}", compiler.name),
                bench.directory(),
            )?;
            builds += 1;
            match attempt {
                Attempt::Built => match self.execute(bench, &unit, results)? {
                    Some(why) if unit.len() == 1 => return Err(self.with_source(bench, &why)),
                    Some(_) => {
                        let later = unit.split_off(unit.len() / 2);
                        pending.extend([later, unit]);
                    }
                    None => {}
                },
                Attempt::Cancelled => break,
                Attempt::Missing(why) => {
                    let skipped = Cell::Skipped(missing(compiler, selected, why)?);
                    unit.iter().for_each(|planned| results.fill(planned, &skipped));
                }
                Attempt::Rejected(outcomes) => {
                    for (&place, outcome) in &outcomes {
                        if let Outcome::Trap(_) = outcome {
                            self.note(outcome);
                            self.prove_constant(unit[place], results);
                        }
                        results.fill(unit[place], &Cell::Ran(outcome.clone()));
                    }
                    let mut places = 0..;
                    unit.retain(|_| {
                        places.next().is_some_and(|place| !outcomes.contains_key(&place))
                    });
                    pending.extend((!unit.is_empty()).then_some(unit));
                }
                Attempt::Failed { end, log } => {
                    if !std::mem::replace(&mut probed, true)
                        && let Attempt::Failed { end, log } = bench.build(&[])?
                    {
                        let (target, said) = (&selected.target.name, bench.excerpt(end, &log));
                        return Err(Error::new(format!(
                            "{} cannot build its harness for {target}, even with no case:\n{said}",
                            compiler.name
                        )));
                    }
                    failed += u32::from(compiler.refusals.traps.of_message(&log).is_none());
                    if end == End::TimedOut || failed > FAILED_BUILDS {
                        let failure = Cell::Ran(Outcome::Compile(
                            format!("in a build with other cases: {}", bench.excerpt(end, &log))
                                .into(),
                        ));
                        unit.iter().for_each(|planned| results.fill(planned, &failure));
                    } else {
                        let later = unit.split_off(unit.len() / 2);
                        pending.extend([later, unit]);
                    }
                }
            }
        }
        Ok(())
    }

    fn with_source(&self, bench: &Bench, why: &Error) -> Error {
        let name = &self.pairing.compiler.source;
        let source = std::fs::read_to_string(bench.directory().join(name)).unwrap_or_default();
        let start = Vec::from_iter(source.trim_start().lines().take(SOURCE_LINES)).join("\n");
        Error::new(format!("{why}\nThat was with one function. {name} starts so:\n{start}"))
    }

    /// Gives the reason if the harness did not start.
    fn execute(
        &self,
        bench: &Bench,
        unit: &[&Planned],
        results: &mut Results,
    ) -> Result<Option<Error>> {
        let compiler = &self.pairing.compiler;
        let cases = || {
            unit.iter()
                .flat_map(|&planned| planned.version.rows.iter().map(move |&row| (planned, row)))
        };
        let harness = Harness {
            compiler,
            target: &self.pairing.site.target,
            command: bench.harness(),
            input: &write::input(&Vec::from_iter(unit.iter().map(|planned| &planned.version))),
            results: &Vec::from_iter(
                cases().map(|(planned, _)| planned.version.subject.program().result()),
            ),
        };
        let is_built_there = bench.take_starts();
        let answers = match harness.run(self.run.monitor)? {
            Ran::Answered(answers) => answers,
            Ran::Refused(why) => return Ok(Some(why)),
        };
        if !answers.is_empty() {
            self.rule_out_host(bench, is_built_there)?;
        }
        for ((planned, row), mut answer) in cases().zip(answers) {
            // A version of the mixed arm stands for many cases, of which only some may trap.
            let refuses =
                planned.arm != Arm::Mixed && compiler.refusals.arms.contains(&planned.version.arm);
            if refuses && matches!(answer.outcome, Outcome::Trap(_)) {
                answer.outcome =
                    Outcome::Compile("not refused, and then it trapped at run time".into());
            }
            if compiler.proofs.get(&planned.arm) == Some(&compiler::Proof::Marked)
                && planned.version.arm != Construct::Constant
            {
                results.prove(planned, answer.marked.into());
            }
            self.note(&answer.outcome);
            *results.cell(planned, row) = Cell::Ran(answer.outcome);
        }
        for planned in unit {
            self.prove_constant(planned, results);
            if planned.arm == Arm::Mixed {
                results.prove(planned, 1);
            }
        }
        for (arm, proof) in &compiler.proofs {
            let first = unit
                .iter()
                .find(|planned| planned.arm == *arm && planned.version.arm != Construct::Constant);
            if let (compiler::Proof::Counted(line), Some(first)) = (proof, first) {
                results.prove(first, bench.count(line)?.unwrap_or(0));
            }
        }
        Ok(None)
    }

    /// Refuses a harness that has just given the host's results for another target's.
    /// `is_built_there` says that its build started something through `$RUN`.
    fn rule_out_host(&self, bench: &Bench, is_built_there: bool) -> Result<()> {
        let Pairing { compiler, site, selected, .. } = self.pairing;
        let (name, target) = (&compiler.name, &site.target);
        let is_host = site.host == Host::Native && selected.target.is_hosts_platform();
        if bench.take_starts() || is_host || bench.starts_targets_code() {
            return Ok(());
        }
        let why = match (&compiler.trust, &compiler.run) {
            (Some(why), _) => why,
            _ if is_built_there => "only its build started anything through $RUN",
            (None, run) => {
                let cure = match run {
                    Some(_) => "its `run` line started nothing through `$RUN`",
                    None => {
                        "\"$OUT\" has another ISA or C library, which `$CC` or `--target $TRIPLE` would mend"
                    }
                };
                return Err(Error::new(format!(
                    "{name} gave the host's results for {target}: {cure}. If it reaches {target} in its own way, say how in its file: `trust: HOW`"
                )));
            }
        };
        left_unchecked(self.run, format!("that {name} ran code of {target}: {why}"));
        Ok(())
    }

    /// The language itself promises to have folded a version in its constant form.
    fn prove_constant(&self, planned: &Planned, results: &mut Results) {
        if planned.version.arm == Construct::Constant {
            results.prove(planned, planned.version.rows.len() as u64);
        }
    }

    fn note(&self, outcome: &Outcome) {
        if *outcome == Outcome::Trap(None) {
            left_unchecked(
                self.run,
                format!("the reasons of traps for which {} gives none", self.pairing.compiler.name),
            );
        }
    }
}
