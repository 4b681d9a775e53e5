//! The end of a search, as a verdict of ordinary tests: one for each finding, one for each pinned
//! fault that was met, and one that counts the cases that agreed.

use super::census::{Attendance, Lapses};
use super::lab::Lab;
use super::pins::Pins;
use super::{Census, Class, Finding, Language, Lapse, MOST_FINDINGS, Search, recording};
use crate::judge::{self, Detail, FailuresAndSkips, Judge, LoneOutcomes, Scope, TestId};
use crate::lang::{Type, Value};
use crate::matrix::{Settings, own_tools};
use crate::model::words::{count, number};
use crate::model::{
    Agreed, Bound, Case, Cell, Column, Counts, Example, Objection, Panel, Result, Rows, SkipReason,
    Table, TargetResult, TestInfo, Totals, Variant, Verdict,
};
use crate::report::text::{duration, list};
use serde_json::{Map, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use strum::VariantArray;

pub(super) const OUTSIDE_SHARD: &str = "the programs outside shard";

pub struct Summary {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// The pinned faults that were met, as `set::test`, each with the number of programs.
    pub known: Vec<(String, u64)>,
    pub census: Census,
    /// Programs that failed and were only counted.
    pub unshrunk: u64,
}

/// What has been entered so far.
#[derive(Default)]
pub(super) struct Books {
    pub census: Census,
    pub findings: Vec<Finding>,
    /// Programs and cases, by the place of their pin.
    pub known: BTreeMap<usize, (u64, u64)>,
    /// Programs and cases, by what is listed about the emulator that aborted on them.
    pub aborts: BTreeMap<String, (u64, u64)>,
    /// Cases, by target.
    pub known_on: BTreeMap<String, u64>,
    pub unshrunk: u64,
    /// Timeouts that did not come again, alone or in their batch.
    pub stalls: u64,
    /// The files of findings whose shrinking the time may have cut short.
    pub hurried: Vec<PathBuf>,
}

/// A test of the summary, with what is known of its cases.
pub(super) struct Entry {
    pub info: Arc<TestInfo>,
    pub table: Option<Table>,
    pub agreed: Vec<Agreed>,
}

impl Entry {
    /// A test of which one case is shown.
    pub fn of(info: &Arc<TestInfo>, example: &Example) -> Self {
        let columns = example.outcomes.iter().flat_map(|observed| {
            let cells = vec![Cell::Ran(observed.outcome.clone())];
            observed
                .variants
                .iter()
                .map(move |it| Column { variant: it.clone(), cells: cells.clone() })
        });
        let table = Table {
            first: example.index,
            rows: match &example.case {
                Case::Operands(operands) => Rows::Operands(operands.clone()),
                Case::Label(label) => Rows::Labels(vec![label.clone()]),
            },
            panels: vec![Panel { claims: vec![example.claim.clone()], columns: columns.collect() }],
            proofs: Vec::new(),
        };
        Self { info: info.clone(), table: Some(table), agreed: Vec::new() }
    }
}

/// Judges the entries of a summary, as `matrix` would have.
pub(super) fn judge<L: Language>(
    lab: &Lab<L>,
    settings: &Settings,
    entries: &[Entry],
    elapsed: Duration,
) -> Result<(Verdict, Vec<FailuresAndSkips>)> {
    let scope = Scope {
        targets: settings.targets.iter().map(|selected| selected.target.name.clone()).collect(),
        arms: settings.selection.arms.clone(),
        opts: settings.opts.clone(),
        known: settings.known,
        lone_outcomes: match settings.record {
            Some(_) => LoneOutcomes::Record,
            None => LoneOutcomes::Skip,
        },
        detail: Detail::EveryTest,
        baseline: None,
    };
    let judge = Judge::new(scope, entries.iter().map(|entry| entry.info.clone()))?;
    for (place, entry) in entries.iter().enumerate() {
        entry.table.iter().for_each(|table| drop(judge.table(TestId(place), table)));
        entry.agreed.iter().for_each(|agreed| judge.agreed(TestId(place), agreed));
    }
    let mut stops = lab.budgeted.stops();
    stops.retain(|stop| matches!(stop.bound, Bound::Budget(_)));
    let rerun = |info: &TestInfo| match &info.location {
        Some(at) if info.known.is_empty() => {
            settings.command(["matrix", &at.path.to_string_lossy()])
        }
        _ if info.known.is_empty() => settings.command(info.code.split(' ')),
        _ => settings.rerun(info),
    };
    let failures_and_skips =
        (0..entries.len()).map(|place| judge.failures_and_skips(TestId(place))).collect();
    let verdict = judge.verdict(judge::Context {
        demands: &settings.demands,
        tools: own_tools(),
        processes: &|target| lab.processes(target),
        stops,
        rerun: &rerun,
        not_checked: Vec::new(),
        notes: Vec::new(),
        functions_checked: 0,
        elapsed,
    });
    Ok((verdict, failures_and_skips))
}

/// Adds to each finding's failure what the search knows of it.
pub(super) fn explain(verdict: &mut Verdict, findings: &[Finding]) {
    for (test, finding) in verdict.tests.iter_mut().zip(findings) {
        let [before, after] = finding.instructions;
        let message = format!(
            "{}: {}, shrunk from {}. The evidence points to {}.",
            finding.class(),
            count(after, "instruction"),
            number(before),
            finding.blame.evidence
        );
        test.failures.iter_mut().for_each(|failure| failure.message = Some(message.clone()));
    }
}

impl Books {
    pub fn add_known_on(&mut self, targets: &[String], cases: u64) {
        for target in targets {
            *self.known_on.entry(target.clone()).or_default() += cases;
        }
    }

    pub fn summary<L: Language>(
        mut self,
        lab: &Lab<L>,
        pins: &Pins,
        command: &str,
        search: &Search,
        settings: &Settings,
        elapsed: Duration,
    ) -> Result<Summary> {
        self.findings.sort_by_key(Finding::class);
        let met = || self.known.iter().map(|(&pin, &counts)| (&pins.all[pin], counts));
        let mut entries: Vec<_> =
            self.findings.iter().map(|it| Entry::of(&it.info, &it.example)).collect();
        entries.extend(met().map(|(pin, _)| Entry::of(&pin.info, &pin.example)));
        entries.push(self.agreed(command, settings));
        let (mut verdict, failures_and_skips) = judge(lab, settings, &entries, elapsed)?;
        explain(&mut verdict, &self.findings);
        self.count_every_case(&mut verdict);

        let known: Vec<_> = met()
            .map(|(pin, (programs, _))| (format!("{}::{}", pin.info.set, pin.info.name), programs))
            .collect();
        verdict.notes = self.notes(command, &known);
        verdict.not_checked = self.not_checked(settings);
        let mut object = |why| verdict.objections.push(Objection::unproven(why));
        if self.unshrunk > 0 && self.findings.is_empty() {
            object(format!("{} failed, and were not shrunk", count(self.unshrunk, "program")));
        }
        if self.census.ran.totals.not_run > 0 {
            object(format!(
                "{} did not run everywhere",
                count(self.census.ran.totals.not_run, "case")
            ));
        }
        if self.stalls > 0 {
            object(format!(
                "{} did not come again; raise --timeout",
                count(self.stalls, "timeout")
            ));
        }
        if let Some(path) = &settings.record {
            let work = (command, search.count, search.time);
            recording::write(path, settings, &work, &entries, failures_and_skips, &verdict)?;
        }
        let Self { findings, census, unshrunk, .. } = self;
        Ok(Summary { verdict, findings, known, census, unshrunk })
    }

    /// The passing programs, as one test.
    fn agreed(&self, command: &str, settings: &Settings) -> Entry {
        let variant = |place: usize| {
            let target = &settings.targets[place].target;
            let hosts = self.census.ran.targets.get(place).map(|target| &target.hosts);
            let site = target.site(hosts.and_then(|hosts| hosts.first()));
            Variant { site: Arc::new(site), arm: None, opt: None, detail: None }
        };
        let place_of = |name: &Option<String>| {
            settings.targets.iter().position(|it| Some(&it.target.name) == name.as_ref())
        };
        let mut first = 0;
        let block = |(Attendance { ran, skips }, &(cases, traps)): (&Attendance, &(u64, u64))| {
            let compared = skips.iter().all(|(_, skip)| skip.reason != SkipReason::NotCompared);
            let absent = skips.iter().map(|(target, skip)| {
                (variant(place_of(target).unwrap_or(0)), Cell::Skipped(skip.clone()))
            });
            first += cases;
            Agreed {
                first: first - cases,
                cases,
                traps,
                claimed: true,
                variants: (0..ran.len()).filter(|&it| compared && ran[it]).map(variant).collect(),
                absent: absent.collect(),
            }
        };
        let agreed = self.census.agreed.iter().map(block).collect();
        let info = TestInfo {
            set: command.split(' ').next().unwrap_or_default().to_owned(),
            name: match settings.selection.shard {
                Some(shard) => format!("{} in shard {shard}", TestInfo::REST_OF_SEARCH),
                None => TestInfo::REST_OF_SEARCH.to_owned(),
            },
            location: None,
            code: command.to_owned(),
            inputs: Vec::new(),
            format: Type::Bool.into(),
            cases: Some(first),
            known: Vec::new(),
        };
        Entry { info: Arc::new(info), table: None, agreed }
    }

    /// The tests show one case of each fault, but the totals are those of all that ran.
    fn count_every_case(&self, verdict: &mut Verdict) {
        let ran = self.census.ran.clone();
        let known: u64 =
            self.known.values().chain(self.aborts.values()).map(|(_, cases)| cases).sum();
        verdict.totals = Totals { known, failed: ran.totals.failed - known, ..ran.totals };
        for (target, TargetResult { counts, hosts, .. }) in
            verdict.targets.iter_mut().zip(ran.targets)
        {
            let known = self.known_on.get(&target.name).map_or(0, |&it| it.min(counts.failed));
            target.counts = Counts { known, failed: counts.failed - known, ..counts };
            target.hosts = hosts;
        }
        (verdict.arms, verdict.opts) = (ran.arms, ran.opts);
        verdict.functions_checked = ran.functions_checked;
        verdict.firings = ran.firings.clone();
        if !ran.tools.is_empty() {
            verdict.tools = ran.tools;
        }
    }

    fn notes(&self, command: &str, known: &[(String, u64)]) -> Vec<String> {
        let census = &self.census;
        let each = |total: u64| total as f64 / census.programs.max(1) as f64;
        let mut notes = vec![format!(
            "`runner {command}` ran {}, of {:.1} instructions on average; {:.1}% gave a value.",
            count(census.programs, "program"),
            each(census.instructions),
            100.0 * each(census.gave_a_value)
        )];
        let reached = census.coverage.groups().into_iter().map(|(group, members)| {
            let reached = members.values().filter(|&&programs| programs > 0).count();
            match census.coverage.is_listed(group) {
                true => format!("{reached} of {} {group}", members.len()),
                false => count(reached as u64, group.trim_end_matches('s')),
            }
        });
        notes.push(format!("They reached {}.", list(reached)));
        notes.extend(self.findings.iter().map(|finding| {
            format!(
                "{} ({}): first after {}, and in {} in all.",
                finding.file.display(),
                finding.class(),
                duration(finding.found_after),
                count(finding.programs, "program")
            )
        }));
        notes.extend(self.hurried.iter().map(|file| {
            format!("The time ran out, so `runner minimize` may shrink {} further.", file.display())
        }));
        notes.extend(known.iter().map(|(name, programs)| {
            format!("The known fault {name} was met in {}.", count(*programs, "program"))
        }));
        notes.extend(self.aborts.iter().map(|(what, (programs, _))| {
            format!(
                "A known fault of the emulator was met in {}. {what}",
                count(*programs, "program")
            )
        }));
        if self.findings.len() == MOST_FINDINGS {
            notes.push(format!("The search ended at the limit of {MOST_FINDINGS} findings."));
        }
        notes
    }

    fn not_checked(&self, settings: &Settings) -> Vec<String> {
        let mut all = self.census.ran.not_checked.clone();
        all.sort();
        for (group, members) in self.census.coverage.groups() {
            let missed: Vec<_> = members.iter().filter(|it| *it.1 == 0).map(|it| it.0).collect();
            all.extend((!missed.is_empty()).then(|| format!("these {group}: {}", list(missed))));
        }
        if self.unshrunk > 0 {
            all.push(format!("the causes of {} that failed", count(self.unshrunk, "more program")));
        }
        all.extend(settings.selection.shard.map(|it| format!("{OUTSIDE_SHARD} {it}")));
        all
    }
}

impl Summary {
    /// A sentence for each way to depart from a claim, with the smallest program that does.
    pub fn lapse_notes(&self) -> Vec<String> {
        let note = |lapse: &Lapse| {
            let what = match lapse {
                Lapse::TrapForValue => "trapped where the folder gives a value",
                Lapse::ValueForTrap => "gave a value where the folder traps",
                Lapse::WrongValue => "gave a wrong value",
                Lapse::WrongTrap => "trapped for another reason than the folder's",
            };
            match self.census.lapses.get(lapse) {
                None => format!("No case {what}."),
                Some(it) => format!(
                    "{} {what}. The smallest program: `{}` with {}.",
                    count(it.cases, "case"),
                    Vec::from_iter(it.smallest.code.split_whitespace()).join(" "),
                    operands(it)
                ),
            }
        };
        Lapse::VARIANTS.iter().map(note).collect()
    }

    /// The fields that a search adds to the JSON report.
    pub fn fields(&self) -> Map<String, serde_json::Value> {
        let census = &self.census;
        let known = self.known.iter().map(|(test, n)| json!({"test": test, "programs": n}));
        let lapses = Lapse::VARIANTS.iter().map(|lapse| {
            let found = census.lapses.get(lapse);
            let smallest = found.map(|it| json!({"code": it.smallest.code, "case": operands(it)}));
            json!({"lapse": lapse, "cases": found.map_or(0, |it| it.cases), "smallest": smallest})
        });
        let classes =
            [Class::WrongCode, Class::Unsupported, Class::Panic, Class::Refused, Class::Unstable];
        let of_class = |class| self.findings.iter().filter(|it| it.class() == class).count();
        let by_class: BTreeMap<_, _> = classes.map(|it| (it.to_string(), of_class(it))).into();
        [
            ("programs", json!(census.programs)),
            ("gave_a_value", json!(census.gave_a_value)),
            ("instructions", json!(census.instructions)),
            ("coverage", json!(census.coverage.groups())),
            ("findings", self.findings.iter().map(Finding::json).collect()),
            ("findings_by_class", json!(by_class)),
            ("known_faults", known.collect()),
            ("unshrunk", json!(self.unshrunk)),
            ("lapses", lapses.collect()),
        ]
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
    }
}

impl Finding {
    pub fn json(&self) -> serde_json::Value {
        json!({
            "file": self.file.to_string_lossy(),
            "class": self.class(),
            "kind": self.symptom.kind,
            "targets": self.symptom.targets,
            "compiler": self.symptom.compiler,
            "signature": self.signature,
            "suspect": self.blame.suspect,
            "evidence": self.blame.evidence,
            "original_instructions": self.instructions[0],
            "instructions": self.instructions[1],
            "program": self.program,
            "programs": self.programs,
            "seconds": self.found_after.as_secs_f64(),
        })
    }
}

fn operands(lapses: &Lapses) -> String {
    match &lapses.example.case {
        Case::Label(label) => label.text.clone(),
        Case::Operands(all) => {
            let inputs = lapses.smallest.inputs.iter().zip(all);
            list(inputs.map(|((name, ty), &bits)| format!("{name} = {}", Value::new(*ty, bits))))
        }
    }
}
