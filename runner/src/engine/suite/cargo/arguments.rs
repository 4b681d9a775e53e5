//! The user's arguments for `cargo test`, without those that would change the form of its output.

use crate::model::{Error, Result};

/// They would build for another target, run nothing, or write outside the project's copy.
const REFUSED: [&str; 5] = ["--target", "--no-run", "--message-format", "--target-dir", "--list"];

const DROPPED: [&str; 8] =
    ["-q", "--quiet", "-v", "-vv", "--verbose", "--nocapture", "--no-capture", "--show-output"];

const DROPPED_WITH_VALUE: [&str; 3] = ["--color", "--format", THREADS];

const THREADS: &str = "--test-threads";

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Arguments {
    /// Such as `+nightly`.
    pub toolchain: Option<String>,
    pub cargo: Vec<String>,
    /// Those after a second `--`.
    pub harness: Vec<String>,
    pub threads: Option<String>,
}

impl Arguments {
    pub fn read(words: &[String]) -> Result<Self> {
        let (mut own, mut words) = (Self::default(), words.iter().peekable());
        own.toolchain = words.next_if(|word| word.starts_with('+')).cloned();
        let mut is_for_harness = false;
        while let Some(word) = words.next() {
            let (name, value) =
                word.split_once('=').map_or((&**word, None), |it| (it.0, Some(it.1)));
            if REFUSED.contains(&name) {
                let advice = if name == "--target" { "; name targets with --targets" } else { "" };
                return Err(Error::new(format!("Cargo cannot be given `{name}` here{advice}")));
            } else if DROPPED_WITH_VALUE.contains(&name) {
                let value = value.or_else(|| words.next().map(String::as_str));
                own.threads = value.filter(|_| name == THREADS).map(Into::into).or(own.threads);
            } else if word == "--" && !is_for_harness {
                is_for_harness = true;
            } else if !DROPPED.contains(&name) && name != "--no-fail-fast" {
                if is_for_harness { &mut own.harness } else { &mut own.cargo }.push(word.clone());
            }
        }
        Ok(own)
    }
}
