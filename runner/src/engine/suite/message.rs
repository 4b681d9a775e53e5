//! Finds the message and the place of a failure in what a test printed.

use super::log::{is_launchers, telling_lines};
use super::site::Site;
use crate::model::Assertion;
use crate::process::End;
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static PANIC: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^thread '(.*)' panicked at (.+):([0-9]+):[0-9]+:\n"));

/// `file.c:12` or `file.cpp(12)`, as `assert`, Unity, GoogleTest, Catch2, doctest and Boost write it.
static C_PLACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"([^\s:(\[]+\.(?:c|cc|cpp|cxx|h|hh|hpp|hxx))(?::|\(|, line )([0-9]+)")
});

static C_FAILURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)fail|error|assert|expect"));

/// What glibc, musl and libstdc++ print before they abort.
static C_ASSERTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"Assertion (?:[`'].*' )?failed"));

/// How many lines of a C test's output make its message, from the one that has the place.
const C_LINES: usize = 12;

/// The last panic of the test's own thread, or else the first of any.
pub(super) fn of_panic(site: &Site, base: &Path, output: &str, test: &str) -> Option<Assertion> {
    let own = PANIC.captures_iter(output).filter(|found| found[1] == *test).last();
    let found = own.or_else(|| PANIC.captures(output))?;
    let rest = output[found.get(0)?.end()..].lines();
    let lines = Vec::from_iter(rest.filter(|line| !is_launchers(line)));
    let place = site.locate(base, &found[2], found[3].parse().ok()?);
    // A place in a dependency is of use too, though nothing can be annotated there.
    let elsewhere = place.is_none().then(|| format!("\nat {}:{}", &found[2], &found[3]));
    let elsewhere = elsewhere.filter(|_| !found[2].contains("doctest")).unwrap_or_default();
    Some(Assertion { message: lines.join("\n").trim_end().to_owned() + &elsewhere, place })
}

/// For a program in any language that ended so. `None` if it died, and not of an assertion.
pub(super) fn of_any(site: &Site, base: &Path, output: &str, end: End) -> Option<Assertion> {
    let is_abort = matches!(end, End::Signalled { signal: libc::SIGABRT, .. });
    let has_said = is_abort && (C_ASSERTION.is_match(output) || PANIC.is_match(output));
    if !(has_said || matches!(end, End::Exited(1..))) {
        return None;
    }
    of_panic(site, base, output, "main")
        .or_else(|| Some(of_c(site, base, output, &end.to_string())))
}

/// `otherwise` is the message of a test that printed nothing.
pub(super) fn of_c(site: &Site, base: &Path, output: &str, otherwise: &str) -> Assertion {
    let lines = Vec::from_iter(output.lines());
    let placed = lines.iter().enumerate().find_map(|(number, line)| {
        let found = C_PLACE.captures(line)?;
        // Unity names the place of each test that passes, too.
        let words = line.replace(&found[1], "");
        let is_failure = C_FAILURE.is_match(&words) && !line.trim_end().ends_with(":PASS");
        is_failure.then(|| (number, found[2].parse().ok(), found))
    });
    let Some((number, Some(line), found)) = placed else {
        let message = Some(telling_lines(output).join("\n")).filter(|text| !text.is_empty());
        return Assertion { message: message.unwrap_or_else(|| otherwise.to_owned()), place: None };
    };
    let rest = lines[number..].iter().copied().filter(|line| !line.ends_with(":PASS"));
    let rest = Vec::from_iter(rest.take(C_LINES)).join("\n");
    Assertion {
        message: telling_lines(&rest).join("\n"),
        place: site.locate(base, &found[1], line),
    }
}
