//! A failure, a known difference and a case as text, for every format that shows text.

use super::comparison::{Comparison, Row, claimant};
use super::layout::{BAD, FAINT, STRONG, WARY, columns, indent, paint};
use super::text::{clean, clean_lines, distinct, escape, list};
use crate::model::words::count;
use crate::model::{
    Case, Example, Failure, Format, Kind, KnownResult, Location, Standing, TestInfo, TestResult,
};

/// So many lines of a program are all shown, since each may have a cause of its own.
const FEW_LINES: u64 = 10;

/// How much of a failure to show.
#[derive(Clone, Copy)]
pub struct Depth {
    pub examples: usize,
    pub lines: usize,
}

impl Depth {
    /// About a screenful.
    pub const BRIEF: Self = Self { examples: 3, lines: 30 };
    pub const FULL: Self = Self { examples: usize::MAX, lines: 500 };
}

/// `set::test`
pub fn name(info: &TestInfo) -> String {
    format!("{}::{}", clean(&info.set), clean(&info.name))
}

/// The line to look at.
pub fn location(info: &TestInfo, failure: &Failure) -> Option<Location> {
    if let Some(place) = super::suite::assertion(failure).and_then(|it| it.place.clone()) {
        return Some(place);
    }
    let of_case = failure.examples.first().and_then(|example| match &example.case {
        Case::Label(label) => label.line,
        Case::Operands(_) => None,
    });
    let Location { path, line } = info.location.clone()?;
    Some(Location { path, line: failure.line.or(of_case).unwrap_or(line) })
}

/// `cases/nan.yaml:12`
pub fn place(location: &Location) -> String {
    format!("{}:{}", clean(&location.path.to_string_lossy()), location.line)
}

/// ` on a and b`, or nothing.
pub fn on(targets: &[impl std::fmt::Display]) -> String {
    if targets.is_empty() { String::new() } else { format!(" on {}", list(targets)) }
}

/// `2 cases differ on x86_64 (nan-bits)`
pub fn headline(info: &TestInfo, failure: &Failure) -> String {
    if info.format == Format::Suite
        && let Some(headline) = super::suite::headline(failure)
    {
        return headline;
    }
    let (one, many) = match failure.kind {
        Kind::Failed => ("fails", "fail"),
        Kind::Value | Kind::NanBits | Kind::Trap => ("differs", "differ"),
        // A program's exit code and a failed `diff` are of this kind too.
        Kind::Crash if info.format == Format::Text => ("ends wrongly", "end wrongly"),
        Kind::Crash => ("crashes", "crash"),
        Kind::Timeout => ("times out", "time out"),
        Kind::Compile => ("does not compile", "do not compile"),
        Kind::Nondeterministic => ("changes between runs", "change between runs"),
        Kind::StateDependent => ("fails only in its batch", "fail only in their batch"),
        Kind::StaleKnown => {
            let targets = on(&failure.targets);
            return format!("a known difference is not as listed{targets} ({})", failure.kind);
        }
    };
    let mut places = on(&failure.targets);
    if failure.folder {
        let who = failure.examples.first().map_or("folder", |first| claimant(info, &first.case));
        places += &format!("{} in the {who}", if places.is_empty() { "" } else { ", and" });
    }
    let verb = if failure.cases == 1 { one } else { many };
    format!(
        "{} {verb}{places} ({}){}",
        count(failure.cases, "case"),
        failure.kind,
        after_colon(failure)
    )
}

/// How the targets are split, to end a headline.
pub(super) fn after_colon(failure: &Failure) -> String {
    split(failure).map(|split| format!(": {split}")).unwrap_or_default()
}

/// `s390x differs from the other three`, where the list of failing targets does not tell as much.
fn split(failure: &Failure) -> Option<String> {
    const NUMBERS: [&str; 8] = ["two", "three", "four", "five", "six", "seven", "eight", "nine"];
    let (largest, others) = failure.groups.split_first()?;
    let all = failure.groups.iter().map(Vec::len).sum::<usize>();
    if others.is_empty() || all < 3 || failure.groups.contains(&failure.targets) {
        return None;
    }
    Some(match others {
        _ if largest.len() == 1 => "no two of them agree".to_owned(),
        [few] if few.len() < largest.len() => {
            let verb = if few.len() == 1 { "differs" } else { "differ" };
            let rest =
                NUMBERS.get(largest.len() - 2).map_or(largest.len().to_string(), |&it| it.into());
            format!("{} {verb} from the other {rest}", list(few))
        }
        _ => {
            let group = |group: &Vec<String>| match &group[..] {
                [alone] => format!("{} stands alone", clean(alone)),
                _ => format!("{} agree", list(group)),
            };
            Vec::from_iter(failure.groups.iter().map(group)).join("; ")
        }
    })
}

/// `2 cases on x86_64: the reason`
pub fn known(known: &KnownResult) -> String {
    let why = known.entry.why.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}{}: {}", count(known.cases, "case"), on(&known.targets), clean(&why))
}

/// How many of a failure's cases are not among the `shown`.
pub fn rest(failure: &Failure, shown: usize) -> Option<String> {
    let more = failure.cases.saturating_sub(shown as u64);
    (shown > 0 && more > 0).then(|| format!("… and {} like this", count(more, "more case")))
}

pub fn rerun(test: &TestResult) -> String {
    format!("{} {}\n", paint(FAINT, "rerun:"), escape(&test.rerun))
}

/// All that follows the headline: the place, the code, the cases and the command that reruns it.
pub fn failure(test: &TestResult, failure: &Failure, depth: Depth) -> String {
    let info = &test.info;
    let place = location(info, failure).map(|location| paint(FAINT, &place(&location)));
    let code = indent(&(paint(FAINT, "│") + " "), clean_lines(&info.code, depth.lines));
    let mut parts = vec![indent("", place) + &code];
    parts.extend(failure.message.iter().map(|text| indent("", clean_lines(text, depth.lines))));
    let has_few_lines = info.format.is_text() && failure.cases <= FEW_LINES;
    let most = if has_few_lines { usize::MAX } else { depth.examples };
    let shown = &failure.examples[..failure.examples.len().min(most)];
    parts.extend(shown.iter().map(|example| case(info, example)));
    let causes = failure.explanation.as_ref().map(super::causes::text).unwrap_or_default();
    let explain = super::causes::command(test, failure).unwrap_or_default();
    parts.push(indent("", rest(failure, shown.len())) + &causes + &rerun(test) + &explain);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// A case's operands, and under them its table.
pub fn case(info: &TestInfo, example: &Example) -> String {
    let comparison = Comparison::new(info, example);
    format!("{}\n{}", paint(STRONG, &comparison.case), table(&comparison))
}

fn mark(standing: Standing) -> String {
    match standing {
        Standing::Agrees => " ".to_owned(),
        Standing::Known => paint(WARY, "~"),
        Standing::Differs => paint(BAD, "✗"),
    }
}

/// Marks the digits of `bits` that are not those of `reference`.
fn against(bits: &str, reference: &str) -> String {
    let pairs: Vec<_> = bits.chars().zip(reference.chars().chain(std::iter::repeat(' '))).collect();
    let runs = pairs.chunk_by(|a, b| (a.0 == a.1) == (b.0 == b.1)).map(|run| {
        let digits: String = run.iter().map(|pair| pair.0).collect();
        if run[0].0 == run[0].1 { digits } else { paint(BAD.underline(), &digits) }
    });
    runs.collect()
}

pub fn table(comparison: &Comparison) -> String {
    let rows = &comparison.rows;
    let reference = rows.iter().find_map(|row| row.bits.as_deref()).unwrap_or_default();
    let cells = |row: &Row| {
        vec![
            format!("{} {}", mark(row.standing), row.who),
            paint(FAINT, &row.host),
            row.value.clone(),
            row.bits.as_deref().map(|bits| against(bits, reference)).unwrap_or_default(),
            paint(FAINT, &row.variants),
            paint(WARY, if row.standing == Standing::Known { "known" } else { "" }),
        ]
    };
    let mut text = indent("", columns(&rows.iter().map(cells).collect::<Vec<_>>()));
    text += &lanes(comparison);
    for message in distinct(rows.iter().map(|row| &row.message).filter(|it| !it.is_empty())) {
        let from = rows.iter().filter(|row| row.message == *message).map(|row| &row.who);
        text += &format!("  {}:\n{}", list(distinct(from)), indent("    ", message));
    }
    text + &indent(&format!("  {} ", paint(WARY, "note:")), &comparison.notes)
}

fn lanes(comparison: &Comparison) -> String {
    let lanes = &comparison.lanes;
    if lanes.len() < 2 {
        return String::new();
    }
    let mut rows = vec![vec![String::new()]];
    for lane in lanes {
        let standing = if lane.differs { Standing::Differs } else { Standing::Agrees };
        rows.push(vec![format!("{} {}", mark(standing), lane.name)]);
    }
    for (at, givers) in comparison.columns.iter().enumerate() {
        let cells = lanes.iter().map(|lane| {
            let (value, bits) = &lane.cells[at];
            vec![against(bits, &lane.cells[0].1), value.clone()]
        });
        let column = [paint(FAINT, givers)].into_iter().chain(columns(&cells.collect::<Vec<_>>()));
        rows.iter_mut().zip(column).for_each(|(row, cell)| row.push(cell + " "));
    }
    format!("\n{}", indent("", columns(&rows)))
}
