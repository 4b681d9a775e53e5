//! The reports that the user asked for, and where each goes.

use super::file::{self, Sink, unwritable};
use super::{html, json, junit, markdown, write_whole};
use crate::model::{Error, Result, Verdict};
use serde_json::{Map, Value};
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

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase", prefix = "--")]
enum Report {
    Junit,
    Json,
    Markdown,
    Html,
    Record,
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
    /// pass for this one's if it ended early, and refuses paths that cannot be written.
    pub fn prepare(&self) -> Result<()> {
        self.prepare_with(None)
    }

    /// As [`Self::prepare`], for a run that may also write a record.
    pub fn prepare_with(&self, record: Option<&Path>) -> Result<()> {
        let mut taken: Vec<(Report, Sink)> = Vec::new();
        let each =
            self.chosen().chain(record.map(|path| (Report::Record, path))).map(|(report, path)| {
                refuse_an_input(report, path)?;
                let sink = Sink::of(path).map_err(|cause| unwritable(path, cause))?;
                let other = taken.iter().find(|(_, theirs)| *theirs == sink && path != "/dev/null");
                if let Some((other, _)) = other {
                    let path = path.display();
                    return Err(Error::new(format!("{other} and {report} both write to {path}")));
                }
                sink.clear().map_err(|cause| unwritable(path, cause))?;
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
                Report::Record => {
                    unreachable!("a record is written from outcomes, not from a verdict")
                }
            };
            write_whole(path, &bytes)
        }))
    }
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
