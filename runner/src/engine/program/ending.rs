//! The way a run ended, as a case: its outcome, and what helps to understand a bad one.

use super::watch::{EMULATORS_LINE, Excess, OUTPUT_GIB, Watched};
use crate::build::toolchain::build_timeout;
use crate::load::ProgramTest;
use crate::model::Outcome;
use crate::process::{End, Finished, Monitor};
use crate::workplace::{Allowed, Mishap, Phase, Seen};
use regex::Regex;
use std::sync::LazyLock;

/// A line's `$0`, by which its own shell's complaints are told from those of any other.
pub(super) const SHELL_NAME: &str = "runner-sh";

/// What dash, bash and the C library say of a file that is not there.
const NOT_THERE: [&str; 4] = ["not found", "No such file", "can't cd", "Directory nonexistent"];

/// How dash and bash say that they could not start a command, or make sense of a test.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    let faults = format!(
        "{}|Permission denied|unexpected operator|Illegal number|operator expected|expression expected",
        NOT_THERE.join("|")
    );
    let pattern = format!(r"^(?<shell>[^\s:]+): (?:line )?\d+: (?<subject>.*)(?:{faults})");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// How they say that they gave up a command, or the script, for a fault in it.
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let faults = "parameter (?:null or )?not set|unbound variable|value too great|[Ss]yntax error|[Bb]ad substitution|arithmetic expression|division by 0|ambiguous redirect|bad array subscript|readonly variable|is read only|can't shift|Illegal option";
    Regex::new(&format!(r"^(?<shell>[^\s:]+): (?:-c: )?(?:line )?\d+: .*(?:{faults})"))
        .expect("the pattern is valid")
});

/// The status of dash after such a fault.
const FAULTY_SCRIPT: End = End::Exited(2);

/// The status of a command that could not be started.
const NOT_STARTED: End = End::Exited(127);

/// How many of the last lines of each stream are shown.
const STDOUT_LINES: usize = 3;
const STDERR_LINES: usize = 15;

const CULPRITS_NAMED: usize = 3;

/// How many lines of a compiler's message are kept ahead of its first error.
const LEAD_IN_LINES: usize = 5;

/// What allocators, Go's runtime and sanitizers say when they are refused memory.
const OUT_OF_MEMORY: [&str; 5] =
    ["memory", "bad_alloc", "failed to allocate", "failed to map", "mmap"];

/// The outcome of a run that ends as its set says.
pub(super) fn expected(body: &ProgramTest) -> Outcome {
    Outcome::text(body.end.to_string().as_bytes())
}

/// What went wrong in a line. A command that its shell could not start has no process to show it.
pub(super) fn mishap(seen: &Seen, finished: &Finished, allowed: Allowed) -> Option<Mishap> {
    let is_complaint = |line: &str| {
        let Some(found) = COMPLAINT.captures(line) else { return false };
        let (shell, subject) = (&found["shell"], &found["subject"]);
        // `system` and `popen` call theirs so.
        let is_programs = shell == "sh" && seen.has_child_that_missed();
        // A Makefile may ask a tool that is not installed, and Autoconf asks many.
        let is_question =
            allowed.phase == Phase::Build && !subject.contains('/') || shell.ends_with("configure");
        shell == SHELL_NAME || !is_programs && !is_question
    };
    let is_fault = |line: &str| {
        let shell = FAULT.captures(line).map(|it| it["shell"].to_owned());
        shell.is_some_and(|it| it == SHELL_NAME || seen.has_run_script(&it))
    };
    let told = |tells: &dyn Fn(&str) -> bool, end| {
        (finished.stderr.lines().any(tells) && !allowed.handled.contains(&end))
            .then(|| Mishap::of_line(end))
    };
    (seen.mishap(finished.end, allowed))
        .or_else(|| told(&is_complaint, NOT_STARTED))
        .or_else(|| told(&is_fault, FAULTY_SCRIPT))
}

/// Whether a message says that a file of this name, or something in such a directory, is not there.
pub(super) fn misses(message: &str, directory: &str) -> bool {
    let names_it =
        |line: &str| line.split(['/', ' ', '\'', '"', ':']).any(|word| word == directory);
    let says_so = |line: &str| {
        NOT_THERE.iter().chain(&["no program", "not a directory"]).any(|it| line.contains(it))
    };
    let is_makefile = directory == "Makefile"
        && (message.contains("no makefile found") || message.contains("No rule to make"));
    is_makefile
        || message
            .lines()
            .any(|line| names_it(line) && says_so(line) && !line.contains("make target"))
}

fn name(end: End, watched: &Watched) -> String {
    match watched.excess {
        Some(Excess::Output) => format!("over {OUTPUT_GIB} GiB of output"),
        Some(Excess::Time) => End::TimedOut.to_string(),
        None => end.to_string(),
    }
}

pub(super) fn judge(
    body: &ProgramTest,
    mishap: Option<&Mishap>,
    watched: &Watched,
    monitor: &Monitor,
) -> (Outcome, Vec<String>) {
    let Some(&Mishap { end, ref who, ref culprits, .. }) = mishap else {
        return (expected(body), Vec::new());
    };
    let mut notes = Vec::new();
    let is_late = end == End::TimedOut || watched.excess == Some(Excess::Time);
    if is_late && (body.run.is_some() || watched.excess.is_some()) {
        notes.push(format!(
            "killed after {}, which is ten times --timeout",
            humantime::format_duration(build_timeout(monitor))
        ));
    }
    if let Some(who) = who {
        notes.push(format!(
            "that is the ending of `{who}`; if the line is written to handle it, list it under `handled`"
        ));
    }
    if !body.end.is_success() {
        notes.push(format!("the set expects {}", body.end));
    }
    let stderr = watched.finished.stderr.lines().filter(|line| !line.starts_with(EMULATORS_LINE));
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
    let outcome = match &culprits[..] {
        _ if is_late => Outcome::Timeout,
        [_, ..] if watched.excess.is_none() => Outcome::Crash(each_named(culprits).into()),
        _ => Outcome::Crash(name(end, watched).into()),
    };
    (outcome, notes)
}

/// An excuse for one program's failure must not cover another's.
fn each_named(culprits: &[(End, String)]) -> String {
    let all = Vec::from_iter(culprits.iter().map(|(end, command)| format!("{end} of {command}")));
    match all.split_at_checked(CULPRITS_NAMED) {
        Some((named, more @ [_, ..])) => {
            let digest = blake3::hash(more.join("\n").as_bytes()).to_hex();
            format!("{} and {} more ({})", named.join("; "), more.len(), &digest[..8])
        }
        _ => all.join("; "),
    }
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
