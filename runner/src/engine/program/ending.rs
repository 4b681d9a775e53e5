//! The way a run ended, as a case: its outcome, and what helps to understand a bad one.

use super::watch::{Excess, OUTPUT_GIB, Watched};
use crate::build::toolchain::build_timeout;
use crate::load::ProgramTest;
use crate::model::Outcome;
use crate::process::{End, Monitor, SHELL_OFFSET};

/// How many of the last lines of each stream are shown.
const STDOUT_LINES: usize = 3;
const STDERR_LINES: usize = 15;

/// How many lines of a compiler's message are kept ahead of its first error.
const LEAD_IN_LINES: usize = 5;

/// What allocators, Go's runtime and sanitizers say when they are refused memory.
const OUT_OF_MEMORY: [&str; 5] =
    ["memory", "bad_alloc", "failed to allocate", "failed to map", "mmap"];

/// The outcome of a run that ends as its set says.
pub(super) fn expected(body: &ProgramTest) -> Outcome {
    Outcome::text(body.end.to_string().as_bytes())
}

/// Whether a `run` line would pass over a binary's failure, as a pipe or a list of commands does,
/// and shows no sign of meaning to.
pub(super) fn hides_failures(line: &str) -> bool {
    let has = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let tests = line.split([' ', '\t', '\n', ';']).any(|word| matches!(word, "if" | "!"));
    has(&["|", ";", "\n", "$("]) && !tests && !has(&["$?", "$!", "||"])
}

/// The end of a line that ended with `own`, and whose binaries ended with `statuses`.
pub(super) fn of_line(body: &ProgramTest, own: End, statuses: &[i32]) -> End {
    // One that writes to `head` is stopped by SIGPIPE, which is no fault of its own.
    let failures =
        statuses.iter().filter(|&&status| ![0, SHELL_OFFSET + libc::SIGPIPE].contains(&status));
    let ends = failures.map(|&status| match status - SHELL_OFFSET {
        signal @ 1..32 if body.end != End::Exited(status) => {
            End::Signalled { signal, core_dumped: false }
        }
        _ => End::Exited(status),
    });
    match ends.min_by_key(|&end| end == body.end) {
        Some(end) if matches!(own, End::Exited(_)) && (end != body.end || own.is_success()) => end,
        _ => own,
    }
}

pub(super) fn name(watched: &Watched) -> String {
    match watched.excess {
        Some(Excess::Output) => format!("over {OUTPUT_GIB} GiB of output"),
        Some(Excess::Time) => End::TimedOut.to_string(),
        None => watched.finished.end.to_string(),
    }
}

pub(super) fn judge(
    body: &ProgramTest,
    watched: &Watched,
    monitor: &Monitor,
) -> (Outcome, Vec<String>) {
    let end = watched.finished.end;
    let is_expected = match (body.end, end) {
        (End::Signalled { signal: wanted, .. }, End::Signalled { signal, .. }) => signal == wanted,
        // A shell reports its child's signal in this way.
        (End::Signalled { signal, .. }, End::Exited(code)) => {
            body.run.is_some() && code == 128 + signal
        }
        (wanted, _) => end == wanted,
    };
    if is_expected {
        return (expected(body), Vec::new());
    }

    let mut notes = Vec::new();
    let is_late = end == End::TimedOut || watched.excess == Some(Excess::Time);
    if is_late && (body.run.is_some() || watched.excess.is_some()) {
        notes.push(format!(
            "killed after {}, which is ten times --timeout",
            humantime::format_duration(build_timeout(monitor))
        ));
    }
    if !body.end.is_success() {
        notes.push(format!("the set expects {}", body.end));
    }
    // QEMU adds a line of its own about a signal.
    let stderr = watched
        .finished
        .stderr
        .lines()
        .filter(|line| !line.starts_with("qemu: uncaught target signal"));
    notes.extend(last("standard output ends with", watched.tail.lines(), STDOUT_LINES));
    notes.extend(last("standard error ends with", stderr, STDERR_LINES));
    if !matches!(end, End::Exited(_)) && watched.tail.is_empty() {
        notes.push(
            "nothing reached standard output; C holds what it prints until `fflush(stdout)`"
                .to_owned(),
        );
    }
    let stderr = watched.finished.stderr.to_ascii_lowercase();
    if let Some(bytes) =
        body.memory.filter(|_| OUT_OF_MEMORY.iter().any(|words| stderr.contains(words)))
    {
        notes.push(format!(
            "its address space is limited to {} MiB, which `memory` changes",
            bytes >> 20
        ));
    }
    (if is_late { Outcome::Timeout } else { Outcome::Crash(name(watched).into()) }, notes)
}

fn last<'a>(heading: &str, lines: impl Iterator<Item = &'a str>, count: usize) -> Option<String> {
    let lines = Vec::from_iter(lines.filter(|line| !line.trim().is_empty()));
    let lines = &lines[lines.len().saturating_sub(count)..];
    (!lines.is_empty()).then(|| format!("{heading}\n    {}", lines.join("\n    ")))
}

/// A report shows the start of a message, which progress and warnings could fill.
pub(super) fn from_first_error(message: &str) -> &str {
    let lines = Vec::from_iter(message.split_inclusive('\n'));
    let first =
        lines.iter().position(|line| line.starts_with("error") || line.contains(" error: "));
    let skipped = lines.iter().take(first.unwrap_or(0).saturating_sub(LEAD_IN_LINES));
    &message[skipped.map(|line| line.len()).sum()..]
}
