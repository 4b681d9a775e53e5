//! Compares what programs printed, and hands the judge their cases: each line, each output file,
//! and the way each run ended.
//!
//! Outputs are files, read once from start to end, so memory does not grow with their size. Equal
//! text is all that is checked: it need not stand for equal bits.

mod align;
mod explain;
mod files;
mod matches;
mod merge;
mod numbers;
mod reader;
mod rows;
mod sheet;
mod spool;
#[cfg(test)]
mod tests;
mod tolerance;

pub(super) use explain::explain;
pub use matches::whole_matches;
pub use spool::{LeftOut, Spool};

use super::{Judge, TestId};
use crate::load::{ENDING, Tolerance};
use crate::model::words::{count, number};
use crate::model::{Agreed, Bits, Cell, Claim, Error, Label, Outcome, Result, Table, Variant};
use serde::{Deserialize, Serialize};
use sheet::Sheet;
use std::io;
use std::path::{Path, PathBuf};

/// The note on a case that changed when its program ran again.
const UNSTEADY: &str = "it changes between runs on one target: look for a clock, an address, an unseeded generator, threads or the order of a hash table, or leave it out with `lines`";

/// How many bytes of each value are quoted where a case has changed.
const QUOTED_BYTES: usize = 160;

/// What one run of a program left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    /// The text to compare, as a [`Spool`] wrote it.
    pub lines: PathBuf,
    pub origin: Origin,
    /// One for each of [`Comparison::files`], where the run wrote it.
    pub files: Vec<Option<PathBuf>>,
    /// A value if it ended as it should, else a crash or a timeout. Captured text has none.
    pub ending: Option<Outcome>,
    /// What helps to understand a bad ending.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Straight from the program, so every byte counts.
    Spooled,
    /// Text that may have passed through another system, whose line endings and UTF-8 byte-order
    /// mark do not count.
    Captured,
}

/// What one variant has to show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Side {
    /// `again` is a second run, where there was one.
    Ran {
        first: Output,
        again: Option<Box<Output>>,
    },
    /// The outcome of a build that failed.
    Unbuilt(Outcome),
    Absent(Cell),
}

pub struct Comparison<'a> {
    pub sides: &'a [(Variant, Side)],
    /// The lines that every side must print, and the ending that it must have.
    pub claim: Option<(&'a Path, &'a Outcome)>,
    /// The names of the output files.
    pub files: &'a [String],
    pub tolerance: Option<Tolerance>,
}

/// Some cases for the judge.
pub enum Cases<'a> {
    Listed(&'a Table),
    Agreed(&'a Agreed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compared {
    /// The cases that are lines.
    pub lines: u64,
    /// Those of them that differ, and were handed over as equal because of the tolerance.
    pub tolerated: u64,
}

impl Output {
    fn is_cut(&self) -> bool {
        !matches!(self.ending, None | Some(Outcome::Value(_)))
    }

    /// Whether it has just these lines.
    pub fn prints(&self, lines: &Path) -> Result<bool> {
        files::are_equal(&self.lines, lines).map_err(unreadable)
    }

    /// Equal for two runs just if [`Self::equals`] holds.
    pub fn digest(&self) -> Result<blake3::Hash> {
        let mut all = blake3::Hasher::new();
        all.update(format!("{:?}", self.ending).as_bytes());
        for file in [Some(&self.lines)].into_iter().chain(self.files.iter().map(Option::as_ref)) {
            let mut own = blake3::Hasher::new();
            if let Some(file) = file {
                let file = std::fs::File::open(file).map_err(unreadable)?;
                own.update(b"+").update_reader(file).map_err(unreadable)?;
            }
            all.update(own.finalize().as_bytes());
        }
        Ok(all.finalize())
    }

    /// Whether two runs left the same bytes and ended alike.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        let mut equal = self.ending == other.ending && self.prints(&other.lines)?;
        for pair in self.files.iter().zip(&other.files) {
            equal = equal
                && match pair {
                    (Some(a), Some(b)) => files::are_equal(a, b).map_err(unreadable)?,
                    (a, b) => a.is_none() && b.is_none(),
                };
        }
        Ok(equal)
    }
}

impl Side {
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        let runs = match self {
            Self::Ran { first, again } => [Some(first), again.as_deref()],
            _ => [None, None],
        };
        runs.into_iter().flatten()
    }
}

/// What a report lists as not checked, where the pattern of the test `name` left `lines` out.
pub fn left_out(name: &str, lines: LeftOut) -> Option<String> {
    let what = match (lines.whole, lines.in_part) {
        (0, 0) => return None,
        (whole, 0) => count(whole, "line"),
        (0, some) => format!("a part of {}", count(some, "line")),
        (whole, some) => format!("{}, and a part of {} more,", count(whole, "line"), number(some)),
    };
    Some(format!("{what} of {name} that `lines` left out"))
}

fn unreadable(cause: io::Error) -> Error {
    Error::io("read a program's output", cause)
}

/// Has every case judged. `judged` hears of each batch of them: how many, and the targets that crashed.
pub fn judge(
    judge: &Judge,
    test: TestId,
    comparison: &Comparison,
    judged: &mut dyn FnMut(u64, Vec<&str>),
) -> Result<Option<Compared>> {
    let skips = comparison.sides.iter().map(|(variant, side)| match side {
        Side::Absent(Cell::Skipped(skip)) => Some((&variant.site.target, skip)),
        _ => None,
    });
    if let Some(skips) = skips.collect::<Option<Vec<_>>>() {
        skips.into_iter().for_each(|(target, skip)| judge.skip(test, Some(target), skip.clone()));
        return Ok(None);
    }
    let compared = compare(comparison, &mut |cases| match cases {
        Cases::Listed(table) => judged(table.cases(), judge.table(test, table)),
        Cases::Agreed(agreed) => {
            judge.agreed(test, agreed);
            judged(agreed.cases, Vec::new());
        }
    })?;
    judge.tolerated(test, compared.tolerated);
    Ok(Some(compared))
}

/// Hands `sink` every case, in order.
pub fn compare(comparison: &Comparison, sink: &mut dyn FnMut(Cases)) -> Result<Compared> {
    let mut sheet = Sheet::new(comparison.sides, comparison.claim.is_some(), sink);
    let (inputs, owners) = rows::inputs(comparison);
    let mut lines = rows::Lines::new(comparison, &inputs, &owners, &mut sheet);
    // A claim alone has nothing to be compared with.
    if owners.iter().any(Option::is_some) {
        merge::merge(&inputs, comparison.tolerance, &mut lines).map_err(unreadable)?;
    }
    let compared = Compared { tolerated: lines.tolerated, lines: sheet.cases() };
    for file in 0..comparison.files.len() {
        file_case(comparison, file, &mut sheet).map_err(unreadable)?;
    }
    ending_case(comparison, &mut sheet);
    sheet.flush();
    Ok(compared)
}

fn file_case(comparison: &Comparison, file: usize, sheet: &mut Sheet) -> io::Result<()> {
    let (mut outcomes, mut written) = (Vec::new(), Vec::new());
    for (variant, side) in comparison.sides {
        let mut runs = Vec::new();
        for output in side.outputs() {
            match output.files.get(file) {
                Some(Some(path)) => {
                    let summary = files::summary(path)?;
                    runs.push(Outcome::text(summary.as_bytes()));
                    written.push((who(variant), path, summary));
                }
                Some(None) if !output.is_cut() => {
                    runs.push(Outcome::Crash("it wrote no such file".into()))
                }
                _ => {}
            }
        }
        outcomes.push(runs.into_iter().reduce(changed));
    }
    let notes = match written.iter().find(|(.., summary)| *summary != written[0].2) {
        _ if outcomes
            .iter()
            .any(|outcome| matches!(outcome, Some(Outcome::Nondeterministic(_)))) =>
        {
            vec![UNSTEADY.to_owned()]
        }
        Some((name, path, _)) => {
            files::describe([(written[0].1, 0), (path, 0)], [&written[0].0, name])?
        }
        None => Vec::new(),
    };
    if outcomes.iter().any(Option::is_some) {
        sheet.row(
            Label { text: comparison.files[file].clone(), line: None, notes },
            Claim::default(),
            &mut outcomes,
            0,
        );
    }
    Ok(())
}

fn ending_case(comparison: &Comparison, sheet: &mut Sheet) {
    let ending = |(_, side): &(_, Side)| match side {
        Side::Unbuilt(outcome) => Some(outcome.clone()),
        _ => side.outputs().filter_map(|output| output.ending.clone()).reduce(changed),
    };
    let mut outcomes = Vec::from_iter(comparison.sides.iter().map(ending));
    // Sides that have the same to say say it once.
    let mut notes: Vec<(&String, Vec<String>)> = Vec::new();
    for (variant, side) in comparison.sides {
        for note in side
            .outputs()
            .find(|output| output.is_cut())
            .into_iter()
            .flat_map(|output| &output.notes)
        {
            match notes.iter_mut().find(|(known, _)| *known == note) {
                Some((_, names)) => names.push(who(variant)),
                None => notes.push((note, vec![who(variant)])),
            }
        }
    }
    let notes =
        notes.into_iter().map(|(note, names)| format!("{}: {note}", names.join(", "))).collect();
    let claim =
        Claim { computed: comparison.claim.map(|(_, ending)| ending.clone()), ..Claim::default() };
    sheet.row(Label { text: ENDING.to_owned(), line: None, notes }, claim, &mut outcomes, 0);
}

/// `aarch64`, or `aarch64 (OPT=3)`.
fn who(variant: &Variant) -> String {
    let target = &variant.site.target;
    variant.detail.as_ref().map_or_else(|| target.clone(), |detail| format!("{target} ({detail})"))
}

/// The outcome of a case that ran twice.
fn changed(first: Outcome, again: Outcome) -> Outcome {
    let show = |outcome: &Outcome| match outcome {
        Outcome::Value(Bits::Bytes(text)) => {
            format!("\"{}\"", text[..text.len().min(QUOTED_BYTES)].escape_ascii())
        }
        Outcome::Value(Bits::Word(_)) => "no line".to_owned(),
        Outcome::Crash(how) => how.to_string(),
        _ => "timeout".to_owned(),
    };
    if first == again {
        first
    } else {
        Outcome::Nondeterministic(format!("{}, then {}", show(&first), show(&again)).into())
    }
}
