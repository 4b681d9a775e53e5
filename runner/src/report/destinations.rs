//! The reports that the user asked for, and where each goes.

use super::file::{self, Sink, unwritable};
use super::kind::Report;
use super::{github, html, json, junit, markdown, write_whole};
use crate::model::{Error, Result, Verdict};
use serde_json::{Map, Value};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Destinations {
    /// Write a JUnit XML report, with a testcase for each test and target
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub junit: Option<PathBuf>,
    /// Write a JSON report; with `-`, to standard output
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub json: Option<PathBuf>,
    /// Write a Markdown report, sized for "$GITHUB_STEP_SUMMARY"
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub markdown: Option<PathBuf>,
    /// Write a report as one self-contained web page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub html: Option<PathBuf>,
}

impl Destinations {
    fn chosen(&self) -> impl Iterator<Item = (Report, &Path)> {
        let all = [
            (Report::Junit, &self.junit),
            (Report::Json, &self.json),
            (Report::Markdown, &self.markdown),
            (Report::Html, &self.html),
        ];
        all.into_iter().filter_map(|(report, path)| Some((report, path.as_deref()?)))
    }

    pub fn is_empty(&self) -> bool {
        self.chosen().next().is_none()
    }

    /// Whether a report goes to standard output, where the terminal's would spoil it.
    pub fn uses_stdout(&self) -> bool {
        self.chosen().any(|(_, path)| file::is_stdout(path))
    }

    /// Call before anything else can fail. It removes the reports of an earlier run, which would
    /// pass for this one's if it ended early, and refuses paths that cannot be written or
    /// that hold something else.
    pub fn prepare(&self) -> Result<()> {
        self.prepare_with(None, None)
    }

    /// As [`Self::prepare`], for a run that may also write a record, and the coverage of rules.
    /// An old record stays until then.
    pub fn prepare_with(&self, record: Option<&Path>, rules: Option<&Path>) -> Result<()> {
        if rules.is_some_and(file::is_stdout) {
            return Err(Error::new("--rules takes a file, and does not write to standard output"));
        }
        let others = [(Report::Record, record), (Report::Rules, rules)];
        let others = others.into_iter().filter_map(|(report, path)| Some((report, path?)));
        let mut taken: Vec<(Report, Sink)> = Vec::new();
        let each = self.chosen().chain(others).map(|(report, path)| {
            refuse_an_input(report, path)?;
            let sink = Sink::of(path).map_err(|cause| unwritable(path, cause))?;
            let other = taken.iter().find(|(_, theirs)| *theirs == sink && path != "/dev/null");
            if let Some((other, _)) = other {
                let path = path.display();
                return Err(Error::new(format!("{other} and {report} both write to {path}")));
            }
            refuse_another_file(report, path, &sink)?;
            let cleared = if report == Report::Record { Ok(()) } else { sink.clear() };
            cleared.and_then(|()| sink.check()).map_err(|cause| unwritable(path, cause))?;
            taken.push((report, sink));
            Ok(())
        });
        try_all(each)
    }

    /// `extra` holds more fields for the top of the JSON report.
    pub fn write(&self, verdict: &Verdict, extra: Map<String, Value>) -> Result<()> {
        try_all(self.chosen().map(|(report, path)| {
            let bytes = match report {
                Report::Junit => junit::render(verdict),
                Report::Json => json::render(verdict, &extra),
                Report::Markdown => markdown::render(verdict),
                Report::Html => html::render(verdict),
                Report::Record | Report::Rules => unreachable!("it is none of the chosen"),
            };
            let sink = Sink::of(path).map_err(|cause| unwritable(path, cause))?;
            // A program that ran in between may have written there.
            refuse_another_file(report, path, &sink)?;
            match sink {
                Sink::Stdout | Sink::Stderr => write_whole(path, &github::defuse(report, bytes)),
                _ => write_whole(path, &bytes),
            }
        }))
    }
}

/// Removes the earlier reports that a command line names. The line need not be valid, so
/// only a file that is such a report goes.
pub fn remove_earlier_reports(words: &[OsString]) {
    for report in [Report::Junit, Report::Json, Report::Markdown, Report::Html, Report::Rules] {
        for path in option_values(words, &report.to_string()) {
            if path.is_file() && report.is_in(path).unwrap_or(false) {
                // A command that gets as far as `prepare` reports this.
                let _ = Sink::of(path).and_then(|sink| sink.clear());
            }
        }
    }
}

/// The paths that a command line gives to an option, whatever is wrong with the rest of it.
pub fn option_values<'a>(words: &'a [OsString], option: &str) -> impl Iterator<Item = &'a Path> {
    let own = words.iter().take_while(|word| *word != "--").enumerate();
    own.filter_map(move |(place, word)| match word.as_bytes().strip_prefix(option.as_bytes())? {
        [] => words.get(place + 1).map(Path::new),
        [b'=', path @ ..] => Some(Path::new(OsStr::from_bytes(path))),
        _ => None,
    })
}

/// Takes every step, even after one has failed, and gives the first error.
fn try_all(steps: impl Iterator<Item = Result<()>>) -> Result<()> {
    steps.collect::<Vec<_>>().into_iter().collect()
}

/// `--json cases/*.yaml` or `--html *.rec`, typed as if the option took no file, must not destroy
/// the first of them.
fn refuse_an_input(report: Report, path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let input = match (extension.to_str(), report) {
        (Some("yaml" | "yml" | "clif"), _) => "set",
        (_, Report::Record) => return Ok(()),
        (Some("rec"), _) => "record",
        _ => return Ok(()),
    };
    let path = path.display();
    Err(Error::new(format!("{report} takes the file to write, and {path} names a {input}")))
}

fn refuse_another_file(report: Report, path: &Path, sink: &Sink) -> Result<()> {
    let Sink::Replace(file) = sink else { return Ok(()) };
    if !file.metadata().is_ok_and(|about| about.len() > 0)
        || report.is_in(file).map_err(|cause| unwritable(path, cause))?
    {
        return Ok(());
    }
    Err(Error::new(format!(
        "{report} would replace {}, which is no {}; name another file, or remove that one",
        path.display(),
        report.noun()
    )))
}
