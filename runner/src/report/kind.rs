//! The kinds of file that a run writes, and how to know one that an earlier run wrote.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// So much of a file tells its kind.
const START_BYTES: u64 = 4 << 10;

/// Shown as its option.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase", prefix = "--")]
pub(super) enum Report {
    Junit,
    Json,
    Markdown,
    Html,
    Record,
    Rules,
}

impl Report {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Junit => "JUnit report",
            Self::Json => "JSON report of the runner's",
            Self::Markdown => "Markdown report of the runner's",
            Self::Html => "HTML report of the runner's",
            Self::Record => "record",
            Self::Rules => "report of Cranelift's rules",
        }
    }

    /// Whether a regular file is a report of this kind.
    pub fn is_in(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
        let start = String::from_iter(String::from_utf8_lossy(&start).split_whitespace());
        let has_verdict =
            |text: &str| ["PASS:", "FAIL:", "NOVERDICT:"].iter().any(|word| text.starts_with(word));
        let after = |mark| start.split_once(mark).map_or("", |(_, rest)| rest);
        Ok(match self {
            Self::Junit => {
                let root = if start.starts_with("<?xml") { after("?>") } else { &start };
                root.starts_with("<testsuite")
            }
            Self::Json => start.starts_with(r#"{"format":"#) && after(",").starts_with(r#""ok":"#),
            Self::Markdown => {
                start.starts_with("##")
                    && ["##✅", "##❌", "##⚠️"].map(after).into_iter().any(has_verdict)
            }
            Self::Html => start.contains("default-src'none'") && has_verdict(after("<title>")),
            Self::Record => start.starts_with("runnerrecord"),
            Self::Rules => start.starts_with(super::rules::LCOV_START),
        })
    }
}
