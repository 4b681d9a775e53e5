//! The steps of the gate, and those of them that run once.

use super::checks::{self, Count, Found};
use super::child::{Call, Input};
use super::findings::Findings;
use super::invalid::{self, Sample};
use super::profile::{Axis, Profile};
use super::sanitizers::{self, Sanitizer};
use super::{Gate, corpus, directory};
use crate::judge::KnownPolicy;
use crate::load;
use crate::model::{Kind, Result, SkipReason};
use crate::search::Lang;
use crate::target::{Emulate, Need, Target};
use clap::ValueEnum;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use strum::VariantArray;

/// Another compiler takes about this many times as long as Cranelift for a generated program.
const FOREIGN_COST: u64 = 20;

/// The part of its time for which a search waits on one program, which leaves it time to report one
/// that never ends. Under `fast` that is the default of `fuzz`.
const SEARCH_PATIENCE: f64 = 0.25;

/// A child's own bounds, in times its allowance: more than a busy machine ever stretches that.
const BEYOND: f64 = 100.0;

pub enum Task {
    Selftest,
    Search(Lang),
    /// Files with one stem, which take their names from each other.
    Sets(Vec<PathBuf>),
    Large(Axis),
    Kernels,
    Checks,
    Invalid(Sample),
    Sanitized(Arc<Target>),
}

impl Gate<'_> {
    /// Each with its name. The long ones come first, so that the cores finish together.
    pub(super) fn steps(&self) -> Result<Vec<(String, Task)>> {
        let (profile, settings) = (self.request.profile, &self.request.settings);
        let mut steps = Vec::new();
        for selected in settings.targets.iter().filter(|_| profile == Profile::Sanitizer) {
            let target = selected.target.clone();
            steps.push((format!("sanitized/{}", target.level), Task::Sanitized(target)));
        }
        steps.push(("selftest".to_owned(), Task::Selftest));
        steps.extend(Axis::VARIANTS.iter().map(|&it| (format!("corpus/{it}"), Task::Large(it))));
        let languages = (Lang::value_variants().iter().copied())
            .filter(|&it| settings.compilers.cranelift || it == Lang::Expr);
        steps.extend(languages.map(|it| (format!("search/{it}"), Task::Search(it))));
        let mut sets: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for file in load::files(&self.request.paths)? {
            let stem = file.file_stem().unwrap_or_default().display().to_string();
            sets.entry(format!("sets/{stem}")).or_default().push(file);
        }
        steps.extend(sets.into_iter().map(|(name, files)| (name, Task::Sets(files))));
        steps.push(("corpus/kernels".to_owned(), Task::Kernels));
        steps.push(("checks".to_owned(), Task::Checks));
        let samples = invalid::samples(profile).into_iter();
        steps.extend(samples.map(|it| (format!("invalid/{}", it.name), Task::Invalid(it))));
        Ok(steps)
    }

    pub(super) fn take(&self, task: &Task, findings: &mut Findings) -> Result<()> {
        let name = findings.step.name.clone();
        match task {
            Task::Selftest => self.selftest(findings),
            Task::Search(language) => self.search(*language, findings),
            Task::Sets(files) => {
                self.adopt(self.matrix(&name, self.jobs()).with(files), Input::Users, findings)
            }
            Task::Large(axis) => self.large(*axis, findings),
            Task::Kernels => self.valid(&[("kernels", checks::KERNELS)], findings),
            Task::Checks => self.checks(findings),
            Task::Invalid(sample) => self.invalid(sample, findings),
            Task::Sanitized(target) => self.sanitized(target, findings),
        }
    }

    /// For a child that runs once.
    fn jobs(&self) -> usize {
        self.request.allowance.most_jobs().min(rayon::current_num_threads())
    }

    /// A child's own bounds lie beyond the gate's, which decide.
    fn bounded(&self, name: &str, command: &str, jobs: usize) -> Call {
        let seconds = BEYOND * self.request.allowance.time.as_secs_f64();
        Call::new(name, command, jobs)
            .with([format!("--timeout={seconds}"), format!("--budget={seconds}")])
    }

    pub(super) fn matrix(&self, name: &str, jobs: usize) -> Call {
        let request = self.request;
        let call = self.bounded(name, "matrix", jobs).with(&request.variants);
        call.with(&request.excuses).with(&request.skips)
    }

    fn on<'a>(&self, call: Call, targets: impl Iterator<Item = &'a Target>) -> Call {
        let emulate = self.request.settings.emulate == Emulate::Always;
        call.with(targets.map(|target| format!("--targets={}", target.name)))
            .with(emulate.then_some("--emulate"))
    }

    fn adopt(&self, call: Call, input: Input, findings: &mut Findings) -> Result<()> {
        self.verdict(call, input, findings)?
            .into_iter()
            .for_each(|verdict| findings.adopt_set(verdict));
        Ok(())
    }

    fn selftest(&self, findings: &mut Findings) -> Result<()> {
        let report = self.directory.join("selftest.json");
        let call = Call::new("selftest", "selftest", self.jobs()).path("--json", &report);
        let targets = self.request.settings.targets.iter().map(|selected| &*selected.target);
        let Some(ended) = self.start(self.on(call, targets), findings)? else { return Ok(()) };
        let text = std::fs::read(&report).unwrap_or_default();
        let mut report: Value = serde_json::from_slice(&text).unwrap_or_default();
        let planted = report["faults"].take();
        match (ended.code, planted.as_array().map_or(0, Vec::len)) {
            (0, faults @ 1..) => {
                findings.notes.push(format!("selftest caught all of {faults} planted faults"));
            }
            (1, _) => {
                let each = report["objections"].as_array().into_iter().flatten();
                findings.fail(Kind::Value, Vec::from_iter(each.flat_map(Value::as_str)).join("\n"));
            }
            _ => findings.object(ended.complaint()),
        }
        findings.planted = Some(planted);
        Ok(())
    }

    fn search(&self, language: Lang, findings: &mut Findings) -> Result<()> {
        let (request, name) = (self.request, findings.step.name.clone());
        let call = Call::new(&name, "fuzz", self.jobs()).path("--out", &self.directory.join(&name));
        let (call, cost) = match language == Lang::Expr {
            true => {
                let foreign = request.settings.compilers.files.len() as u64;
                (call.with(&request.variants), (FOREIGN_COST * foreign).max(1))
            }
            false => (self.on(call, request.settings.targets.iter().map(|it| &*it.target)), 1),
        };
        let (count, seed) = (request.profile.programs().div_ceil(cost), corpus::SEED);
        let words =
            [format!("--lang={language}"), format!("--seed={seed}"), format!("--count={count}")];
        let patience = request.allowance.time.as_secs_f64() * SEARCH_PATIENCE;
        let no_known = (request.settings.known == KnownPolicy::Ignore).then_some("--no-known");
        let call = call.with(words).with([format!("--timeout={patience}")]);
        let call = call.with(&request.skips).with(no_known);
        if let Some(verdict) = self.verdict(call, Input::Generated, findings)? {
            findings.adopt(verdict);
        }
        Ok(())
    }

    fn checks(&self, findings: &mut Findings) -> Result<()> {
        let call = self.bounded("checks", "count-checks", self.jobs()).with(&self.request.variants);
        let Some(ended) = self.start(call, findings)? else { return Ok(()) };
        let Ok(counts) = serde_json::from_str::<Vec<Count>>(&ended.stdout) else {
            findings.object(ended.complaint());
            return Ok(());
        };
        let broken: Vec<_> = counts.iter().filter_map(Count::objection).collect();
        if !broken.is_empty() {
            findings.fail(Kind::Value, broken.join("\n"));
        }
        let mut alike: Vec<(&Count, Vec<&str>)> = Vec::new();
        for count in &counts {
            let key = |it: &Count| (it.kernel.clone(), it.compiler.clone(), it.found.clone());
            match alike.iter_mut().find(|(first, _)| key(first) == key(count)) {
                Some((_, targets)) => targets.push(&count.target),
                None => alike.push((count, vec![&count.target])),
            }
        }
        let denied = &self.request.settings.demands.denied_skips;
        for (Count { kernel, compiler, found, .. }, targets) in alike {
            let line =
                format!("checks in {kernel}, by {compiler} on {}: {found}", targets.join(", "));
            match found {
                Found::Checks { .. } => findings.notes.push(line),
                _ if denied.contains(&SkipReason::Unsupported) => {
                    findings.fail(Kind::Value, format!("--deny-skips is set, and skipped: {line}"));
                }
                _ => findings.not_checked.push(line),
            }
        }
        findings.checks = counts;
        Ok(())
    }

    /// Runs `boundary` and the corpus through C, each set in a process of its own.
    fn sanitized(&self, target: &Target, findings: &mut Findings) -> Result<()> {
        let launcher = match target.launcher(self.request.settings.emulate, &self.monitor) {
            Ok(launcher) => launcher,
            Err(why) => return why.into_skip(target, Need::Required).map(drop),
        };
        let mut working = Vec::new();
        for sanitizer in [Sanitizer::Address, Sanitizer::Undefined] {
            match sanitizer.obstacle(target, &launcher, &self.monitor)? {
                Some(why) => {
                    findings.not_checked.push(format!("{sanitizer} on {}: {why}", target.name))
                }
                None => {
                    findings.notes.push(format!("C was built with {sanitizer} on {}", target.name));
                    working.push(sanitizer);
                }
            }
        }
        if working.is_empty() {
            return Ok(());
        }
        let step = findings.step.name.clone();
        let written = |name: &str, text: &str| {
            let file = self.directory.join(format!("{step}/{name}.yaml"));
            directory::write(&file, text).map(|()| file)
        };
        let compiler = written("c-sanitized", &sanitizers::compiler_file(&working))?;
        let mut sets = vec!["built-in/boundary.yaml".into(), written("kernels", checks::KERNELS)?];
        for &axis in Axis::VARIANTS {
            let text = corpus::set(axis, self.request.profile.size(axis));
            sets.push(written(&axis.to_string(), &text)?);
        }
        for set in sets {
            let name = format!("{step}/{}", set.file_stem().unwrap_or_default().display());
            let call = self.bounded(&name, "matrix", self.jobs()).path("--compiler", &compiler);
            self.adopt(
                self.on(call, [target].into_iter()).with([set]),
                Input::Generated,
                findings,
            )?;
            if !findings.passes() {
                break;
            }
        }
        Ok(())
    }
}
