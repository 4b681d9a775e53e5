//! One case, with its claims and each target's outcomes side by side, in words that are ready
//! for any format to lay out.

use super::text::{capped, clean, clean_lines, distinct};
use super::{value, variants};
use crate::model::{
    Bits, Case, Example, Expected, Field, Format, Observed, Outcome, Reading, Standing, TestInfo,
    Variant,
};
use serde::Serialize;

/// The most lines shown of a compiler's message.
const MESSAGE_LINES: usize = 40;
/// How many bytes of a long line of output are shown before its first difference.
const LEAD_IN: usize = 40;

#[derive(Serialize)]
pub struct Comparison {
    /// The operands, the run line or the name of the line of output.
    pub case: String,
    /// The claims first. The others are read against the first row that has bits.
    pub rows: Vec<Row>,
    /// Empty unless values differ. A scalar has one.
    pub lanes: Vec<Lane>,
    /// Who gave each column of `lanes`.
    pub columns: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
    /// A target, or the source of a claim.
    pub who: String,
    /// Empty for a claim.
    pub host: String,
    pub variants: String,
    pub standing: Standing,
    pub value: String,
    /// Absent for what is no number, and where several [`Comparison::lanes`] have them.
    pub bits: Option<String>,
    /// The lines of a message that is too long for `value`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub message: Vec<String>,
}

#[derive(Serialize)]
pub struct Lane {
    pub name: String,
    /// For a float, the number of bits below its exponent.
    pub fraction: Option<u32>,
    /// The value and the bits in each column.
    pub cells: Vec<(String, String)>,
    pub differs: bool,
}

/// `a = 1, b = 0.5 (0x3f000000)`, or the label. A float's digits do not tell its bits.
pub fn case(info: &TestInfo, case: &Case) -> String {
    let operands = match case {
        Case::Label(label) => return clean(&label.text),
        Case::Operands(operands) if operands.is_empty() => return "no operands".to_owned(),
        Case::Operands(operands) => info.inputs.iter().zip(operands),
    };
    let each = operands.map(|((name, ty), &bits)| {
        let field = Field::from(*ty);
        let mut shown = format!("{} = {}", clean(name), value::number(field, bits));
        let hex = value::hex(field, bits);
        if ty.is_float() && !shown.contains(&hex) {
            shown += &format!(" ({hex})");
        }
        shown
    });
    capped(each, 64).join(", ")
}

/// What computes the claims of a test.
pub fn claimant(info: &TestInfo, case: &Case) -> &'static str {
    match (case, &info.format) {
        (Case::Operands(_), _) => "folder",
        (Case::Label(_), Format::Text | Format::Suite) => "claim",
        (Case::Label(_), Format::Fields(_)) => "interpreter",
    }
}

pub fn target(observed: &Observed) -> &str {
    observed.variants.first().map_or("", |variant| &variant.site.target)
}

/// Which of its target's variants gave an outcome.
pub fn variants_of(example: &Example, observed: &Observed) -> String {
    let siblings = example.outcomes.iter().filter(|other| target(other) == target(observed));
    let all: Vec<&Variant> = siblings.flat_map(|other| &other.variants).collect();
    variants::describe(&observed.variants, &all)
}

impl Row {
    fn new(who: &str, format: &Format, outcome: &Outcome, standing: Standing) -> Self {
        let long = value::message(outcome).filter(|message| !value::is_brief(message));
        Self {
            who: clean(who),
            host: String::new(),
            variants: String::new(),
            standing,
            value: value::outcome(format, outcome),
            bits: value::bits(format, outcome),
            message: long.map_or_else(Vec::new, |message| clean_lines(message, MESSAGE_LINES)),
        }
    }
}

impl Comparison {
    pub fn new(info: &TestInfo, example: &Example) -> Self {
        let format = &info.format;
        // Each row, with the outcome that it stands for.
        let mut rows: Vec<(Row, Option<&Outcome>)> = Vec::new();
        match &example.claim.written {
            // That a test should pass goes without saying.
            _ if *format == Format::Suite => {}
            Some(Expected::Is(outcome)) => {
                rows.push((Row::new("written", format, outcome, Standing::Agrees), Some(outcome)));
            }
            Some(Expected::Not(bits)) => {
                let excluded = Outcome::Value(bits.clone());
                let row = Row::new("written", format, &excluded, Standing::Agrees);
                rows.push((Row { value: format!("not {}", row.value), bits: None, ..row }, None));
            }
            None => {}
        }
        if let Some(outcome) = &example.claim.computed {
            let agrees = example.claim.written.as_ref().is_none_or(|it| it.admits(outcome));
            let standing = if agrees { Standing::Agrees } else { Standing::Differs };
            let who = claimant(info, &example.case);
            rows.push((Row::new(who, format, outcome, standing), Some(outcome)));
        }
        for observed in &example.outcomes {
            let row = Row {
                host: variants::hosts(observed.variants.iter().map(|variant| &variant.site.host)),
                variants: variants_of(example, observed),
                ..Row::new(target(observed), format, &observed.outcome, observed.standing)
            };
            rows.push((row, Some(&observed.outcome)));
        }

        let (lanes, columns) = lane_by_lane(format, &rows, example.claim.sees_made_nan);
        if lanes.len() > 1 {
            rows.iter_mut().for_each(|(row, _)| row.bits = None);
        }
        if format.is_text() {
            start_near_the_difference(&mut rows);
        }
        let notes = match &example.case {
            Case::Label(label) => label.notes.as_slice(),
            Case::Operands(_) => &[],
        };
        Self {
            case: case(info, &example.case),
            rows: rows.into_iter().map(|(row, _)| row).collect(),
            lanes,
            columns,
            notes: notes.iter().flat_map(|note| clean_lines(note, MESSAGE_LINES)).collect(),
        }
    }
}

/// A column for each distinct value.
fn lane_by_lane(
    format: &Format,
    rows: &[(Row, Option<&Outcome>)],
    sees_nan: bool,
) -> (Vec<Lane>, Vec<String>) {
    let values = distinct(rows.iter().filter_map(|(_, outcome)| match outcome {
        Some(outcome @ Outcome::Value(bits)) => Some((*outcome, bits)),
        _ => None,
    }));
    let names = if values.len() > 1 { value::lane_names(format) } else { Vec::new() };
    if names.is_empty() {
        return Default::default();
    }
    let split: Vec<_> = values.iter().map(|(_, bits)| format.lanes(bits)).collect();
    let lanes = names.into_iter().enumerate().map(|(at, name)| {
        let across = || split.iter().map(move |lanes| lanes[at]);
        let cell = |(field, lane)| (value::number(field, lane), value::hex(field, lane));
        // What `to_bits` makes of a NaN is an integer, and still has a float's parts.
        let field = split[0][at].0;
        let float = Field { reading: Reading::Float, ..field };
        let is_nan = sees_nan
            && matches!(field.lane_bytes, 4 | 8)
            && across().all(|(_, lane)| float.is_nan(lane));
        Lane {
            name,
            fraction: if is_nan { float } else { field }.fraction_bits(),
            cells: across().map(cell).collect(),
            differs: across().any(|lane| lane != split[0][at]),
        }
    });
    let columns = values.iter().map(|&(value, _)| {
        let givers = rows.iter().filter(|(_, outcome)| *outcome == Some(value));
        let name = |(row, _): &(Row, _)| {
            let is_split = rows.iter().filter(|(other, _)| other.who == row.who).count() > 1;
            if is_split { format!("{} {}", row.who, row.variants) } else { row.who.clone() }
        };
        givers.map(name).collect::<Vec<_>>().join(", ")
    });
    (lanes.collect(), columns.collect())
}

/// Drops most of a long start that all lines share, which would push the difference out of sight.
fn start_near_the_difference(rows: &mut [(Row, Option<&Outcome>)]) {
    let lines = rows.iter_mut().filter_map(|(row, outcome)| match outcome {
        Some(Outcome::Value(Bits::Bytes(line))) => Some((row, line.to_vec())),
        _ => None,
    });
    let lines: Vec<_> = lines.collect();
    let unequal = lines.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    let shared =
        unequal.map(|pair| pair[0].1.iter().zip(&pair[1].1).take_while(|(a, b)| a == b).count());
    if let Some(shared) = shared.min().filter(|&shared| shared > 2 * LEAD_IN) {
        for (row, line) in lines {
            row.value = value::quoted(&line, shared - LEAD_IN);
        }
    }
}
