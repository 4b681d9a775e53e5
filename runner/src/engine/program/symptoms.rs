//! What tells two failures with one ending apart, so that an excuse for one does not cover the other.

use crate::model::{Known, Outcome};
use crate::workplace::Seen;
use regex::Regex;
use std::sync::LazyLock;

/// How assertions, tests and the allocator tell of a failure.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)assert|fail|panic|free\(\)|corrupt").expect("the pattern is valid")
});

/// Line numbers, addresses and temporary names change while a failure stays.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"/tmp/\S+|\w*\d\w*").expect("the pattern is valid"));

/// A digest of the failures that standard error names, and of what a comparison has refused.
pub(super) fn of(seen: &Seen, stderr: &str) -> Option<String> {
    let failures = stderr.lines().filter(|it| FAILURE.is_match(it));
    let mut all = Vec::from_iter(failures.map(|it| NUMBER.replace_all(it, "").into_owned()));
    all.extend(seen.refused_output());
    all.sort();
    (!all.is_empty()).then(|| blake3::hash(all.join("\n").as_bytes()).to_hex()[..8].to_owned())
}

pub(super) fn are_named_by(entry: &Known) -> bool {
    matches!(entry.pin.got(), Some(Outcome::Crash(how)) if how.contains(Outcome::BEFORE_SYMPTOMS))
}
