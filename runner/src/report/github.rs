//! Workflow commands, with which GitHub Actions shows a failure at the line of its set.
//!
//! The rules are those of `ActionCommand.cs` in `actions/runner`.

use super::detail::{self, Depth};
use super::kind::Report;
use super::layout::plain;
use super::{causes, summary};
use crate::model::{Cause, Place, TestResult, Verdict};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// GitHub shows no more errors than this for one step.
const ANNOTATIONS: usize = 10;

/// Starts a command anywhere in a line. `::` starts one only as a line's first word.
const OLD_START: &str = "##[";

fn is_watching() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Under GitHub Actions, switches commands off for whole lines of text that would be taken for one.
pub fn guard(lines: &str) -> Cow<'_, str> {
    if !is_watching() {
        return lines.into();
    }
    let text = plain(lines);
    let starts_one = |line: &str| line.trim_start().starts_with("::") || line.contains(OLD_START);
    if ![lines, &text].iter().any(|text| text.split(['\n', '\r']).any(starts_one)) {
        return lines.into();
    }
    // The text cannot hold its own digest.
    let token = blake3::hash(lines.as_bytes());
    format!("::stop-commands::{token}\n{}\n::{token}::\n", lines.trim_end_matches('\n')).into()
}

/// As [`guard`], for a report that goes to the log and may be piped on, so that it has to stay valid.
pub(super) fn defuse(report: Report, bytes: Vec<u8>) -> Vec<u8> {
    if !is_watching() {
        return bytes;
    }
    let harmless = if report == Report::Json { r"##\u005b" } else { "## [" };
    let text = String::from_utf8_lossy(&bytes).replace(OLD_START, harmless);
    let lines =
        text.split_inclusive(['\n', '\r']).map(|line| match line.trim_start().starts_with("::") {
            true => line.replacen("::", ": :", 1),
            false => line.to_owned(),
        });
    String::from_iter(lines).into_bytes()
}

/// Under GitHub Actions, the commands that annotate a verdict's failures and errors.
pub fn annotations(verdict: &Verdict) -> String {
    if !is_watching() {
        return String::new();
    }
    let failures = summary::failures(verdict).map(|(test, failure)| {
        let place = detail::location(&test.info, failure).map(|location| {
            let file = in_workspace(&location.path);
            format!("file={},line={},", property(&file.to_string_lossy()), location.line)
        });
        let body = plain(&detail::failure(test, failure, Depth { examples: 1, ..Depth::BRIEF }));
        let message = format!("{}\n{}", detail::headline(&test.info, failure), body.trim_end());
        let title = property(&detail::name(&test.info));
        format!("::error {}title={title}::{}\n", place.unwrap_or_default(), data(&message))
    });
    let causes = summary::failures(verdict).flat_map(|(test, failure)| {
        let causes = failure.explanation.iter().flat_map(|it| &it.causes);
        causes.flat_map(move |cause| at_places(test, cause))
    });
    let others = summary::errors(verdict).into_iter();
    let others = others.map(|message| format!("::error title=runner::{}\n", data(&message)));
    let causes = super::text::distinct(causes).into_iter().take(ANNOTATIONS);
    failures.chain(others).take(ANNOTATIONS).chain(causes).collect()
}

/// Warnings have a limit of their own, so a cause takes no failure's place.
fn at_places(test: &TestResult, cause: &Cause) -> Vec<String> {
    let title = property(&format!("{}: {}", detail::name(&test.info), cause.kind));
    let note = causes::emulation(cause).map(|note| format!("\nnote: {note}")).unwrap_or_default();
    let message = data(&format!("{}{note}\nfix: {}", causes::headline(cause), causes::fix(cause)));
    let annotation = |place: &Place| {
        let file = property(&in_workspace(Path::new(&place.file)).to_string_lossy());
        format!("::warning file={file},line={},title={title}::{message}\n", place.line)
    };
    cause.places.iter().take(3).map(annotation).collect()
}

/// GitHub wants a path from the repository's root, wherever the step runs.
fn in_workspace(path: &Path) -> PathBuf {
    let relative = || {
        let root = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned())
    };
    relative().unwrap_or_else(|| path.strip_prefix(".").unwrap_or(path).to_owned())
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
