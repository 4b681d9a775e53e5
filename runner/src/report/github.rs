//! Workflow commands, with which GitHub Actions shows a failure at the line of its set.
//!
//! The rules are those of `ActionCommand.cs` in `actions/runner`.

use super::detail::{self, Depth};
use super::layout::plain;
use super::summary;
use crate::model::Verdict;
use std::path::{Path, PathBuf};

/// GitHub shows no more errors than this for one step.
const ANNOTATIONS: usize = 10;

/// Under GitHub Actions, adds annotations to a report.
pub fn frame(mut report: String, verdict: &Verdict) -> String {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return report;
    }
    let text = plain(&report);
    if text.contains("##[") || text.lines().any(|line| line.trim_start().starts_with("::")) {
        // Users' text would be obeyed as a command. It cannot hold its own digest.
        let token = blake3::hash(text.as_bytes());
        report = format!("::stop-commands::{token}\n{report}::{token}::\n");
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
    let others = summary::errors(verdict).into_iter();
    let others = others.map(|message| format!("::error title=runner::{}\n", data(&message)));
    report.extend(failures.chain(others).take(ANNOTATIONS));
    report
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
