//! Writes the summary of a search as a record, so that `compare` can join its shards.
//!
//! It holds one case of each fault, and only the number of the cases that passed.

use super::summary::{Entry, OUTSIDE_SHARD};
use crate::judge::{FailuresAndSkips, Fingerprint};
use crate::lang::Type;
use crate::load::Sort;
use crate::matrix::{Settings, record_header};
use crate::model::{Result, Rows, Status, Verdict};
use crate::record::{self, Header, Packed, RecordedTest, Recorder};
use serde::Serialize;
use std::path::Path;
use strum::VariantArray;

/// `work` is equal for the shards of one search, and for no others.
pub(super) fn write(
    path: &Path,
    settings: &Settings,
    work: &impl Serialize,
    entries: &[Entry],
    failures_and_skips: Vec<FailuresAndSkips>,
    verdict: &Verdict,
) -> Result<()> {
    let (recorder, mut tests) = (Recorder::new()?, Vec::new());
    for (place, (Entry { info, table, agreed }, failures_and_skips)) in
        entries.iter().zip(failures_and_skips).enumerate()
    {
        if let Some(table) = table {
            recorder.add(place, table.first, &record::Entry::Listed(Packed::new(table)));
        }
        agreed
            .iter()
            .for_each(|it| recorder.add(place, it.first, &record::Entry::Agreed(it.clone())));
        recorder.add(place, u64::MAX, &record::Entry::FailuresAndSkips(failures_and_skips));
        let result = Type::VARIANTS.iter().find(|&&ty| info.format == ty.into());
        let case = table.as_ref().map(|table| &table.rows);
        tests.push(RecordedTest {
            info: (**info).clone(),
            sort: match (case, result) {
                (Some(Rows::Labels(_)), _) | (_, None) => Sort::Clif,
                (_, Some(&result)) => Sort::Expression(result),
            },
            content: Fingerprint::of(&(&info.name, &info.code, info.cases, case)),
            expected: agreed.iter().map(|it| it.cases).sum::<u64>() + u64::from(table.is_some()),
        });
    }
    // What left this search without a verdict has to leave the comparison without one too.
    if let Some(passed) = tests.last_mut().filter(|_| verdict.status() == Status::NoVerdict) {
        passed.expected += verdict.totals.not_run.max(1);
    }
    let processes = |name: &str| {
        verdict.targets.iter().filter(|it| it.name == name).map(|it| it.processes).sum()
    };
    let mut not_checked = verdict.not_checked.clone();
    not_checked.retain(|line| !line.starts_with(OUTSIDE_SHARD));
    let header = Header {
        tests,
        stops: verdict.stops.clone(),
        not_checked,
        functions_checked: verdict.functions_checked,
        ..record_header(settings, work, &processes)
    };
    recorder.write(path, &header)
}
