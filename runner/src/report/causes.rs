//! What `--explain` found, in words for the terminal and as data for JSON.

use super::layout::{FAINT, STRONG, WARY, columns, indent, paint};
use super::text::{clean, escape, list};
use crate::model::words::count;
use crate::model::{
    self, Cause, CauseKind, Evidence, Explanation, Failure, Kind, Place, TestResult, Trial,
};
use serde::Serialize;

/// A list of places that goes on for longer is ranked, and its first are what matters.
pub const PLACES_SHOWN: usize = 8;

/// The command that explains a failure, unless that has been done or cannot be.
pub fn command(test: &TestResult, failure: &Failure) -> Option<String> {
    let differs = |example: &model::Example| {
        example.outcomes.iter().any(|it| it.outcome != example.outcomes[0].outcome)
    };
    let can = test.info.format.is_text()
        && failure.explanation.is_none()
        && matches!(failure.kind, Kind::Value | Kind::NanBits | Kind::Crash | Kind::Failed)
        && failure.examples.iter().any(differs);
    let (start, rest) = ["runner matrix", "runner test"]
        .into_iter()
        .find_map(|it| Some((it, test.rerun.strip_prefix(it)?)))?;
    can.then(|| {
        format!("{} {}\n", paint(FAINT, "explain:"), escape(&format!("{start} --explain{rest}")))
    })
}

pub fn text(explanation: &Explanation) -> String {
    let mut text = indent("", follows(explanation));
    for cause in &explanation.causes {
        text += &format!("{} {}\n", paint(STRONG, "cause:"), headline(cause));
        let shown = &cause.places[..cause.places.len().min(PLACES_SHOWN)];
        for (line, place) in columns(&Vec::from_iter(shown.iter().map(row))).iter().zip(shown) {
            text += &format!("  {line}\n");
            text += &indent("    inside ", place.inside.iter().map(|it| row(it).join("  ")));
        }
        let more = cause.places.len() - shown.len();
        text += &indent("  ", (more > 0).then(|| format!("… and {more} more")));
        text += &indent(&format!("{} ", paint(WARY, "note:")), emulation(cause));
        text += &format!("{} {}\n", paint(STRONG, "fix:"), fix(cause));
    }
    text += &indent(&format!("{} ", paint(STRONG, "cause:")), unknown(explanation));
    text + &indent(
        &format!("{} ", paint(WARY, "note:")),
        explanation.notes.iter().map(|it| clean(it)),
    )
}

fn row(place: &Place) -> Vec<String> {
    vec![at(place), paint(FAINT, &clean(&place.function)), clean(place.text())]
}

/// `sim.c:11`
pub fn at(place: &Place) -> String {
    format!("{}:{}", clean(&place.file), place.line)
}

pub fn follows(explanation: &Explanation) -> Option<String> {
    explanation
        .follows
        .as_ref()
        .map(|what| format!("The split follows {}, and not the ISA.", clean(what)))
}

pub fn headline(cause: &Cause) -> String {
    let how = if cause.evidence == Evidence::Proved { "Proved" } else { "Observed" };
    format!(
        "{}. {how} in {}: {}.",
        cause.kind.in_words(),
        count(cause.runs.into(), "run"),
        clean(&cause.experiment)
    )
}

/// An emulator's own fault would look the same as a cause at the user's line.
pub fn emulation(cause: &Cause) -> Option<String> {
    let doubt =
        if cause.kind == CauseKind::Other { ", and the fault may be the emulator's" } else { "" };
    (!cause.emulated.is_empty())
        .then(|| format!("the result on {} was emulated{doubt}", list(&cause.emulated)))
}

pub fn fix(cause: &Cause) -> String {
    let trial = match cause.fix.trial {
        Some(Trial::Agree) => " Tried: the targets then agree.",
        Some(Trial::StillDiffer) => " Tried: that alone is not enough.",
        None => "",
    };
    format!("{}.{trial}", clean(&cause.fix.advice))
}

pub fn unknown(explanation: &Explanation) -> Option<String> {
    explanation.causes.is_empty().then(|| match &explanation.ruled_out[..] {
        [] => "unknown.".to_owned(),
        ruled_out => format!("unknown. Ruled out: {}.", ruled_out.join("; ")),
    })
}

/// The keys that a failure has under `--explain`.
#[derive(Serialize)]
pub struct Json<'a> {
    follows: Option<&'a str>,
    causes: Vec<JsonCause<'a>>,
    ruled_out: &'a [String],
    notes: &'a [String],
}

#[derive(Serialize)]
struct JsonCause<'a> {
    cause: CauseKind,
    evidence: Evidence,
    experiment: &'a str,
    runs: u32,
    emulated: &'a [String],
    fix: &'a str,
    tried: Option<Trial>,
    places: Vec<JsonPlace<'a>>,
}

#[derive(Serialize)]
struct JsonPlace<'a> {
    file: &'a str,
    line: u32,
    function: &'a str,
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    inside: Option<Box<JsonPlace<'a>>>,
}

pub fn json(explanation: &Explanation) -> Json<'_> {
    let Explanation { follows, causes, ruled_out, notes, .. } = explanation;
    let causes = causes.iter().map(|cause| JsonCause {
        cause: cause.kind,
        evidence: cause.evidence,
        experiment: &cause.experiment,
        runs: cause.runs,
        emulated: &cause.emulated,
        fix: &cause.fix.advice,
        tried: cause.fix.trial,
        places: cause.places.iter().map(json_place).collect(),
    });
    Json { follows: follows.as_deref(), causes: causes.collect(), ruled_out, notes }
}

fn json_place(place: &Place) -> JsonPlace<'_> {
    let inside = place.inside.as_deref().map(|inside| Box::new(json_place(inside)));
    JsonPlace {
        file: &place.file,
        line: place.line,
        function: &place.function,
        text: place.text(),
        inside,
    }
}
