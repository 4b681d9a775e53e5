//! Explains the difference between two variants: runs the probes, and words what they found.

use super::fix;
use super::lab::{Finding, Kit, Lab};
use super::probes::{PROBES, Probe};
use super::source::Line;
use super::subject::{Halt, Step};
use crate::model::{Cause, Evidence, Explanation, Fix, Place};
use std::collections::BTreeSet;

/// How many lines on either side of a place go with it.
const CONTEXT: u32 = 3;

/// `progress` is told each step as it begins. Gives the kit back, unless it has proved unusable.
pub fn explain<'a>(
    kit: impl FnOnce() -> Step<Kit<'a>>,
    test: &str,
    progress: &mut dyn FnMut(&str),
) -> (Explanation, Option<Kit<'a>>) {
    const FIRST: &str = "building with debug information";
    progress(FIRST);
    match kit().and_then(|kit| Lab::open(kit, test)) {
        Ok(mut lab) => (study(&mut lab, progress), Some(lab.close())),
        Err(halt) => (only(stopped(&halt, FIRST)), None),
    }
}

fn study(lab: &mut Lab, progress: &mut dyn FnMut(&str)) -> Explanation {
    let mut sides = lab.sides.iter().zip(lab.original);
    if let Some((side, _)) = sides.find(|(side, printed)| !side.is_as_reported(*printed)) {
        return only(format!(
            "Built again with debug information, {} printed something else, so the difference that was reported cannot be studied.",
            side.name
        ));
    } else if lab.agrees() {
        return only(
            "Built again with debug information and run alone, both printed the same.".into(),
        );
    }
    let last = Probe { doing: "trying the fix", is_needed: |_| true, run: conclude };
    for Probe { doing, is_needed, run } in PROBES.into_iter().chain([last]) {
        if !is_needed(lab) {
            continue;
        }
        progress(doing);
        if let Err(halt) = run(lab) {
            lab.notes.push(stopped(&halt, doing));
            if matches!(halt, Halt::OutOfTime) {
                break;
            }
        }
    }
    drop_shared(lab);
    Explanation {
        causes: merged(&lab.findings).iter().map(|finding| cause(lab, finding)).collect(),
        ruled_out: lab.ruled_out.clone(),
        notes: lab.notes.clone(),
        ..Explanation::default()
    }
}

fn conclude(lab: &mut Lab) -> Step<()> {
    drop_shared(lab);
    fix::try_all(lab)
}

pub fn only(note: String) -> Explanation {
    Explanation { notes: vec![note], ..Explanation::default() }
}

fn stopped(halt: &Halt, doing: &str) -> String {
    match halt {
        Halt::OutOfTime => format!("The time ran out while {doing}. --explain-time gives it more."),
        Halt::Unbuilt(said) => {
            let line = said
                .lines()
                .find(|line| line.contains("error") || line.contains(": "))
                .or(said.lines().last());
            format!("A build failed while {doing}: {}", line.unwrap_or_default().trim())
        }
        Halt::Trouble(error) => format!("Stopped while {doing}: {error}"),
    }
}

/// Two sides that both fuse change when they are unfused, though they may have fused alike. That
/// is known to be a cause only if nothing else was needed.
fn drop_shared(lab: &mut Lab) {
    let (all, agrees) = (lab.findings.clone(), lab.agrees());
    lab.findings.retain(|finding| {
        let is_on =
            |side| all.iter().any(|it| it.kind == finding.kind && it.undone_on == Some(side));
        !(is_on(0) && is_on(1)) || agrees && all.iter().all(|it| it.kind == finding.kind)
    });
}

/// One finding of each kind, with the sites of all.
fn merged(findings: &[Finding]) -> Vec<Finding> {
    let mut merged = Vec::<Finding>::new();
    for finding in findings {
        match merged.iter_mut().find(|it| it.kind == finding.kind) {
            Some(first) => first.sites.extend_from_slice(&finding.sites),
            None => merged.push(finding.clone()),
        }
    }
    for finding in &mut merged {
        let mut seen = BTreeSet::new();
        finding.sites.retain(|site| seen.insert((site.line.file.clone(), site.line.number)));
    }
    merged
}

fn cause(lab: &Lab, finding: &Finding) -> Cause {
    let is_alone = lab.findings.iter().all(|it| it.kind == finding.kind);
    let names = lab.sides.each_ref().map(|side| &side.name);
    let (evidence, outcome) = match finding.undone_on {
        Some(side) if lab.agrees() => {
            let others = if is_alone { "" } else { " and the other causes undone" };
            (
                Evidence::Proved,
                format!("{others}, {} prints what {} does", names[side], names[1 - side]),
            )
        }
        Some(side) => (
            Evidence::Observed,
            format!(
                ", {} prints something else, though not yet what {} does",
                names[side],
                names[1 - side]
            ),
        ),
        None => (Evidence::Observed, String::new()),
    };
    let places = finding.sites.iter().map(|site| Place {
        inside: site.inside.as_ref().map(|line| Box::new(place(lab, line))),
        ..place(lab, &site.line)
    });
    Cause {
        kind: finding.kind,
        evidence,
        experiment: finding.account.clone() + &outcome,
        runs: lab.sides.iter().map(|side| side.runs).sum(),
        emulated: lab
            .sides
            .iter()
            .filter(|side| side.is_emulated)
            .map(|side| side.name.clone())
            .collect(),
        places: places.collect(),
        fix: Fix { advice: fix::advice(finding), trial: finding.trial },
    }
}

fn place(lab: &Lab, line: &Line) -> Place {
    let file = lab.sides[0].origin.join(&line.file);
    let here = std::env::current_dir().unwrap_or_default();
    let near = |(number, _): &(u32, String)| number.abs_diff(line.number) <= CONTEXT;
    Place {
        file: file.strip_prefix(here).unwrap_or(&file).display().to_string(),
        line: line.number,
        function: line.function.to_string(),
        source: (1..).zip(lab.source(&line.file)).filter(near).collect(),
        inside: None,
    }
}
