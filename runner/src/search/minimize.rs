//! Shrinks the failures of a set that someone else made.

use super::finding::{self, Exhibit, Scribe};
use super::lab::{Lab, Sighting};
use super::shrink::{Aim, Shrinker};
use super::summary::{self, Entry};
use super::{Finding, Language, Symptom};
use crate::load::{Set, Test};
use crate::matrix::{self, Feedback, Settings};
use crate::model::{Error, Failure, Kind, Location, Objection, Result, Status, TestInfo, Verdict};
use crate::process::Bounds;
use crate::report::text::list;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub struct Minimized {
    /// Has a failing test for each finding, and for each failure that could not be shrunk.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

/// What running one failing test alone leads to.
enum Start<S> {
    Shrinkable(Box<Sighting<S>>),
    /// It passes alone.
    InItsBatch,
    /// A sentence that says why not.
    Unshrinkable(&'static str),
}

pub(super) fn run<L: Language>(
    language: &L,
    set: &Set,
    out: &Path,
    settings: &Settings,
    bounds: Bounds,
) -> Result<Minimized> {
    let started = Instant::now();
    let lab = Lab::new(language, settings, bounds, None)?;
    let as_given = Settings {
        selection: settings.selection.clone(),
        known: settings.known,
        demands: settings.demands.clone(),
        ..lab.settings.clone()
    };
    let sets = std::slice::from_ref(set);
    let mut whole = matrix::run(sets, &as_given, &lab.budgeted, Feedback::Silent)?;
    if whole.status() != Status::Fail {
        whole.objections.push(Objection::idle("nothing fails, so there is nothing to shrink"));
        return Ok(Minimized { verdict: whole, findings: Vec::new() });
    }

    let (mut findings, mut left, mut originals) = (Vec::new(), Vec::new(), Vec::new());
    for ((_, test), result) in as_given.selection.tests(sets)?.into_iter().zip(&whole.tests) {
        for (failure, symptom) in
            result.failures.iter().filter_map(|it| Some((it, Symptom::of(it)?)))
        {
            match start(&lab, &as_given, set, test, failure, &symptom)? {
                Start::Shrinkable(seen) => originals.push((test, *seen)),
                Start::InItsBatch => {
                    findings.push(keep_batch(&lab, &as_given, set, test, failure, out)?)
                }
                Start::Unshrinkable(why) => left.push((test, failure, why)),
            }
        }
    }
    let shrinker = Shrinker::new(&lab, Aim::Symptom);
    let scribe = Scribe { lab: &lab, out, keep: &settings.keep };
    let (tests, originals): (Vec<_>, Vec<_>) = originals.into_iter().unzip();
    for (test, trail) in tests.into_iter().zip(shrinker.screen(originals)?) {
        let repeat = |findings: &mut Vec<Finding>, seen| {
            let cause = lab.cause(seen);
            let same = |it: &&mut Finding| {
                (&it.symptom, &it.signature) == (&cause.symptom, &cause.signature)
            };
            findings.iter_mut().find(same).map(|finding| finding.programs += 1).is_some()
        };
        if repeat(&mut findings, trail.end()) {
            continue;
        }
        // If it has stopped failing alone, the program that once did is all there is to show.
        let held = shrinker.confirm(&trail)?;
        let end = held.as_ref().map_or(trail.original(), |held| held.end());
        let exhibit =
            Exhibit::alone(end.clone(), language.size(&trail.original().subject).instructions);
        let origin = format!("`runner minimize`, from {}::{}", test.info.set, test.info.name);
        findings
            .push(Finding { found_after: started.elapsed(), ..scribe.write(&exhibit, &origin)? });
    }
    if findings.is_empty() && left.is_empty() {
        return Ok(Minimized { verdict: whole, findings });
    }

    let mut entries: Vec<_> = findings.iter().map(|it| Entry::of(&it.info, &it.example)).collect();
    for (test, failure, _) in &left {
        let info = Arc::new(TestInfo { known: Vec::new(), ..(*test.info).clone() });
        entries.push(Entry::of(&info, &failure.examples[0]));
    }
    let mut verdict = summary::judge(&lab, settings, &entries, started.elapsed())?.0;
    summary::explain(&mut verdict, &findings);
    for (test, (.., why)) in verdict.tests[findings.len()..].iter_mut().zip(&left) {
        test.failures.iter_mut().for_each(|failure| failure.message = Some((*why).to_owned()));
    }
    if !findings.is_empty() {
        verdict.notes.push(format!("Wrote {}.", list(findings.iter().map(|it| it.file.display()))));
    }
    Ok(Minimized { verdict, findings })
}

fn start<L: Language>(
    lab: &Lab<L>,
    as_given: &Settings,
    set: &Set,
    test: &Test,
    failure: &Failure,
    symptom: &Symptom,
) -> Result<Start<L::Subject>> {
    let adopted = lab.language.adopt(test, &failure.examples[0]);
    let fresh = adopted.as_ref().map(|subject| lab.alone(subject)).transpose()?.unwrap_or_default();
    // A written result blames targets, where without one all that took part are named.
    let like = |seen: &&Sighting<_>| seen.symptom.kind == symptom.kind;
    let same = fresh.iter().find(|seen| seen.symptom == *symptom);
    if let Some(seen) = same.or_else(|| fresh.iter().find(like)) {
        return Ok(Start::Shrinkable(seen.clone().into()));
    }
    let own =
        Set { name: set.name.clone(), path: None, about: String::new(), tests: vec![test.clone()] };
    let example = &failure.examples[0];
    let written = example.claim.written.is_some();
    let again = lab.run_sets(&[own], as_given)?;
    let fails_alone = again.tests[0].failures.iter().any(|it| it.kind == failure.kind);
    Ok(match adopted {
        None if fails_alone => {
            Start::Unshrinkable("Not shrunk: the shrinker cannot take this test.")
        }
        Some(_) if fails_alone && written => Start::Unshrinkable(
            "Not shrunk: only its written result differs, and that cannot carry over to a changed program.",
        ),
        _ => Start::InItsBatch,
    })
}

/// The batch of a case that fails only among others is the user's own file.
fn keep_batch<L: Language>(
    lab: &Lab<L>,
    as_given: &Settings,
    set: &Set,
    test: &Test,
    failure: &Failure,
    out: &Path,
) -> Result<Finding> {
    let again = lab.run_sets(std::slice::from_ref(set), as_given)?;
    let own = again.tests.iter().filter(|result| result.info.name == test.info.name);
    let recurs = own.flat_map(|result| &result.failures).any(|it| it.kind == failure.kind);
    let kind = if recurs { Kind::StateDependent } else { Kind::Nondeterministic };
    let mut symptom = Symptom::of(failure).expect("the failure has a case");
    let mut example = failure.examples[0].clone();
    let subject = lab.language.adopt(test, &example);
    finding::mark_unstable(&mut symptom, &mut example, kind);
    let file = match &set.path {
        Some(path) => {
            let reading = |cause| Error::io(format_args!("read {}", path.display()), cause);
            let stem = format!("{}_batch", path.file_stem().unwrap_or_default().display());
            finding::write_new(out, &stem, L::EXTENSION, &std::fs::read(path).map_err(reading)?)?
        }
        None => set.name.clone().into(),
    };
    let line = test.info.location.as_ref().map_or(1, |at| at.line);
    let location = Some(Location { path: file.clone(), line });
    Ok(Finding {
        file,
        symptom,
        signature: String::new(),
        blame: finding::unstable_blame(kind),
        instructions: [subject.map_or(0, |it| lab.language.size(&it).instructions); 2],
        program: 0,
        found_after: Duration::ZERO,
        programs: 1,
        info: Arc::new(TestInfo { location, known: Vec::new(), ..(*test.info).clone() }),
        example,
    })
}
