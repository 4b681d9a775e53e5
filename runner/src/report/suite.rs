//! The words for a project's own tests, which are counted as tests and not by their cases.

use super::comparison;
use super::detail::{after_colon, on};
use super::summary::Mark;
use super::text::distinct;
use crate::model::words::{count, number};
use crate::model::{
    Assertion, Failure, Format, Kind, Outcome, SkipReason, Standing, TestResult, Verdict,
};

pub fn are_all(tests: &[TestResult]) -> bool {
    !tests.is_empty() && tests.iter().all(|test| test.info.format == Format::Suite)
}

/// What the test said on the first target that a failure blames.
pub fn assertion(failure: &Failure) -> Option<&Assertion> {
    let outcomes = &failure.examples.first().filter(|_| failure.kind == Kind::Failed)?.outcomes;
    outcomes.iter().find_map(|observed| match &observed.outcome {
        Outcome::Failed(assertion) if observed.standing == Standing::Differs => Some(&**assertion),
        _ => None,
    })
}

fn passing(failure: &Failure) -> Vec<&str> {
    let outcomes = failure.examples.iter().flat_map(|example| &example.outcomes);
    distinct(outcomes.filter(|it| it.outcome == Outcome::PASSED).map(comparison::target))
}

/// Whether a failure says nothing about targets, since the test ran on several and passed on none.
pub fn is_everywhere(test: &TestResult, failure: &Failure) -> bool {
    let ran = test.targets.iter().filter(|counts| counts.cases > 0).count();
    test.info.format == Format::Suite
        && matches!(failure.kind, Kind::Failed | Kind::Crash | Kind::Timeout)
        && ran > 1
        && passing(failure).is_empty()
}

/// `fails on s390x, and passes on x86_64 (failed)`
pub fn headline(failure: &Failure) -> Option<String> {
    let (kind, blamed, passing) = (failure.kind, on(&failure.targets), passing(failure));
    let verb = match kind {
        Kind::Failed => "fails",
        Kind::Crash => "crashes",
        Kind::Timeout => "times out",
        Kind::Compile => "does not compile",
        Kind::Nondeterministic => {
            return Some(format!("is flaky, which says nothing about a target ({kind})"));
        }
        Kind::Value => {
            let lines = count(failure.cases, "line");
            let verb = if failure.cases == 1 { "differs" } else { "differ" };
            let split = after_colon(failure);
            return Some(format!(
                "passes, but {lines} of its output {verb}{blamed} ({kind}){split}"
            ));
        }
        _ => return None,
    };
    let rest = match passing[..] {
        [] if failure.targets.len() > 1 => ", and passes nowhere".to_owned(),
        [] => String::new(),
        _ => format!(", and passes{}", on(&passing)),
    };
    Some(format!("{verb}{blamed}{rest} ({kind})"))
}

fn is_skipped(test: &TestResult, reason: SkipReason, target: Option<&str>) -> bool {
    let mut skips = test.skips.iter().filter(|it| it.skip.reason == reason);
    skips.any(|it| target.is_none() || it.target.as_deref() == target)
}

/// `190 passed, 7 failed, 1 ignored`, on the target at `place` or on all.
pub fn tally(verdict: &Verdict, tests: &[TestResult], place: Option<usize>) -> String {
    let target = place.map(|place| &*verdict.targets[place].name);
    let word = |test: &TestResult| {
        let (mark, known) = match place {
            Some(place) => (Mark::on_target(verdict, test, place), test.targets[place].known),
            None => (Mark::of(verdict, std::slice::from_ref(test)), test.totals.known),
        };
        match mark {
            Mark::Pass if known > 0 => "known",
            Mark::Pass => "passed",
            Mark::Fail => "failed",
            Mark::Skip if is_skipped(test, SkipReason::Ignored, target) => "ignored",
            Mark::Skip if is_skipped(test, SkipReason::Absent, target) => "absent",
            Mark::Skip => "skipped",
            _ => "not run",
        }
    };
    let words = Vec::from_iter(tests.iter().map(word));
    let parts = ["passed", "failed", "known", "ignored", "absent", "skipped", "not run"];
    let parts = parts.into_iter().filter_map(|part| {
        let tests = words.iter().filter(|&&word| word == part).count() as u64;
        (tests > 0).then(|| format!("{} {part}", number(tests)))
    });
    Vec::from_iter(parts).join(", ")
}
