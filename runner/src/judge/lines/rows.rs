//! Turns lines that stand side by side into cases, with notes on those that differ.

use super::explain::{explain, only_nans_differ};
use super::merge::{Input, Seen, Visitor};
use super::reader::{Line, hash};
use super::sheet::Sheet;
use super::tolerance::{admits, advice};
use super::{Comparison, Origin, Side, changed, files, who};
use crate::model::{Claim, Label, Outcome};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::io;

/// So many differences of each pattern are explained: far more than any report shows.
const EXPLAINED: u32 = 1 << 10;

/// Finding the difference in a line that is too long to hold means reading it again.
const LONG_LINES_EXPLAINED: u32 = 20;

type Each<T> = SmallVec<[T; 8]>;

pub(super) struct Lines<'a, 'b> {
    comparison: &'a Comparison<'a>,
    inputs: &'a [Input<'a>],
    /// The side of each input. The claim, which comes first, has none.
    owners: &'a [Option<usize>],
    sheet: &'a mut Sheet<'b>,
    /// How often each pattern of agreement between inputs has occurred.
    patterns: FxHashMap<u64, u32>,
    pub tolerated: u64,
}

impl<'a, 'b> Lines<'a, 'b> {
    pub fn new(
        comparison: &'a Comparison,
        inputs: &'a [Input],
        owners: &'a [Option<usize>],
        sheet: &'a mut Sheet<'b>,
    ) -> Self {
        Self { comparison, inputs, owners, sheet, patterns: FxHashMap::default(), tolerated: 0 }
    }

    fn name(&self, input: usize) -> String {
        self.owners[input]
            .map_or_else(|| "the claim".to_owned(), |side| who(&self.comparison.sides[side].0))
    }

    /// For each input whose value is within the tolerance of an earlier one's: that earlier input.
    fn close(&self, lines: &[(usize, &Line)]) -> Each<(usize, usize)> {
        let Some(tolerance) = self.comparison.tolerance else { return Each::new() };
        // Each group has its first input, and the values that a newcomer must be close to.
        let mut groups: Each<(usize, Each<&[u8]>)> = Each::new();
        let mut close = Each::new();
        for &(input, line) in lines {
            let near = |other: &&[u8]| admits(tolerance, other, line.value());
            match groups.iter_mut().find(|(_, values)| values.iter().all(near)) {
                Some((_, values)) if values[0] == line.value() => {}
                Some((first, values)) => {
                    close.push((input, *first));
                    // A claim is the one measure. Without one, every two values must be close.
                    values.extend(self.owners[*first].map(|_| line.value()));
                }
                None => groups.push((input, SmallVec::from_elem(line.value(), 1))),
            }
        }
        close
    }

    fn notes(
        &self,
        label: &str,
        seen: &[Seen],
        lines: &[(usize, &Line)],
        close: &[(usize, usize)],
        times: u32,
    ) -> io::Result<Vec<String>> {
        let (first, line) = lines[0];
        let mut notes = Vec::new();
        if self.patterns.len() == 1 && times == 1 && line.number > 1 {
            notes.push(format!("output line {} is the first that differs", line.number));
        } else if line.name().is_some() {
            notes.push(format!("output line {}", line.number));
        }
        if seen.iter().any(|seen| matches!(seen, Seen::Nothing)) {
            notes.push(
                "this line is missing from some outputs, or stands elsewhere in them".to_owned(),
            );
        }
        notes.extend(close.iter().map(|&(input, first)| {
            format!(
                "{} is within the tolerance of {}, and is shown with its value",
                self.name(input),
                self.name(first)
            )
        }));
        for &(input, other) in lines
            .iter()
            .filter(|(_, other)| other.value() != line.value())
            .filter(|(input, _)| close.iter().all(|(near, _)| near != input))
        {
            let more = if !line.is_abridged() && !other.is_abridged() {
                let tolerance = self.comparison.tolerance;
                let advice = tolerance.and_then(|it| advice(it, line.value(), other.value()));
                explain(label, line.value(), other.value()).into_iter().chain(advice).collect()
            } else if times <= LONG_LINES_EXPLAINED {
                let tails = [
                    (self.inputs[first].path, line.offset),
                    (self.inputs[input].path, other.offset),
                ];
                files::describe(tails, [&self.name(first), &self.name(input)])?
            } else {
                Vec::new()
            };
            for note in more {
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
        }
        Ok(notes)
    }
}

impl Visitor for Lines<'_, '_> {
    fn shared(&mut self, lines: u64, present: &[bool]) {
        let owners = self.owners;
        let has = |side| {
            owners.iter().zip(present).any(|(&owner, &present)| present && owner == Some(side))
        };
        self.sheet.shared(lines, (0..self.comparison.sides.len()).map(has));
    }

    fn row(&mut self, seen: &[Seen]) -> io::Result<()> {
        let lines: Each<(usize, &Line)> = (seen.iter().enumerate())
            .filter_map(
                |(input, seen)| {
                    if let Seen::Line(line) = seen { Some((input, *line)) } else { None }
                },
            )
            .collect();
        let line = lines[0].1;
        let close = self.close(&lines);
        // Line endings are part of the values only where they are what differs.
        let mut endings = lines
            .iter()
            .filter(|(input, _)| self.inputs[*input].origin == Origin::Spooled)
            .map(|(_, line)| line.ending());
        let shows_endings = endings.next().is_some_and(|first| endings.any(|other| other != first));
        let values: Each<Option<Outcome>> = (seen.iter().enumerate())
            .map(|(input, own)| match *own {
                Seen::Gone => None,
                Seen::Nothing => Some(Outcome::NO_LINE),
                Seen::Line(own) => {
                    let value = match close.iter().find(|(near, _)| *near == input) {
                        Some(&(_, first)) if let Seen::Line(first) = seen[first] => first.value(),
                        _ => own.value(),
                    };
                    Some(if shows_endings {
                        Outcome::text(&[value, own.ending()].concat())
                    } else {
                        Outcome::text(value)
                    })
                }
            })
            .collect();

        let text = line.name().map_or_else(
            || Label::of_unnamed_line(line.number),
            |name| String::from_utf8_lossy(name).trim().to_owned(),
        );
        let mut label = Label { text, line: None, notes: Vec::new() };
        let mut claim = Claim::default();
        let first = &values[lines[0].0];
        if values.iter().all(|value| value.is_none() || value == first) {
            self.tolerated += u64::from(!close.is_empty());
        } else {
            let is_nan = |seen: &Seen| match seen {
                Seen::Line(other) => {
                    other.value() == line.value() || only_nans_differ(line.value(), other.value())
                }
                Seen::Nothing => false,
                Seen::Gone => true,
            };
            claim.sees_made_nan = !shows_endings && seen.iter().all(is_nan);
            let pattern = values.iter().fold(u64::from(claim.sees_made_nan), |pattern, value| {
                hash((pattern, value == first))
            });
            let times = self.patterns.entry(pattern).or_default();
            *times = times.saturating_add(1);
            if let times @ ..=EXPLAINED = *times {
                label.notes = self.notes(&label.text, seen, &lines, &close, times)?;
            }
        }

        let mut outcomes: Each<Option<Outcome>> =
            self.comparison.sides.iter().map(|_| None).collect();
        for (value, owner) in values.into_iter().zip(self.owners) {
            let place = owner.map_or(&mut claim.computed, |side| &mut outcomes[side]);
            *place = match (place.take(), value) {
                (Some(first), Some(again)) => Some(changed(first, again)),
                (first, again) => first.or(again),
            };
        }
        // What a run changes by itself says nothing about its target.
        if outcomes.iter().any(|outcome| matches!(outcome, Some(Outcome::Nondeterministic(_))))
            && !label.notes.is_empty()
        {
            label.notes = vec![format!("output line {}", line.number), super::UNSTEADY.to_owned()];
        }
        self.sheet.row(
            label,
            claim,
            &mut outcomes,
            lines.iter().map(|(_, line)| line.body().len()).sum(),
        );
        Ok(())
    }
}

/// The files of a comparison, each with the side that printed it.
pub(super) fn inputs<'a>(comparison: &'a Comparison) -> (Vec<Input<'a>>, Vec<Option<usize>>) {
    let claim = comparison
        .claim
        .map(|(path, _)| (Input { path, origin: Origin::Captured, is_cut: false }, None));
    let runs = comparison.sides.iter().enumerate().flat_map(|(place, (_, side))| {
        Side::outputs(side).map(move |output| {
            (
                Input { path: &output.lines, origin: output.origin, is_cut: output.is_cut() },
                Some(place),
            )
        })
    });
    claim.into_iter().chain(runs).unzip()
}
