//! Lays any number of outputs side by side: each is aligned with one of them, the reference.

use super::Origin;
use super::align::{Aligner, Edit};
use super::reader::{Line, Reader};
use crate::load::Tolerance;
use crate::model::FEW_CASES;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::io;
use std::path::Path;

/// The most bytes that all readers together look ahead.
const HELD_BYTES: usize = 64 << 20;

pub(super) struct Input<'a> {
    pub path: &'a Path,
    pub origin: Origin,
    /// The program failed, so the lines that it never got to are no differences of their own.
    pub is_cut: bool,
}

/// What one output has for one case.
#[derive(Clone, Copy)]
pub(super) enum Seen<'a> {
    Line(&'a Line),
    Nothing,
    /// It was cut short before this.
    Gone,
}

pub(super) trait Visitor {
    /// Lines that are the same in each output that is `present`.
    fn shared(&mut self, lines: u64, present: &[bool]);
    /// A line that may differ, or is among the first few.
    fn row(&mut self, seen: &[Seen]) -> io::Result<()>;
}

enum Step {
    Same(u64),
    /// So many lines of the reference lie past the place where the other was cut.
    Gone(u64),
    Changed(Line, Line),
    Missing(Line),
    Extra(Line),
    End,
}

/// The steps that lead from the reference to one other output.
struct Pair {
    input: usize,
    aligner: Aligner,
    script: VecDeque<Edit>,
    compares_endings: bool,
    step: Step,
}

impl Pair {
    fn next(&mut self) -> Step {
        let Aligner { reference, other, other_is_cut, .. } = &mut self.aligner;
        if self.script.is_empty() {
            let shared = reference.skip_shared(other);
            if shared > 0 {
                return Step::Same(shared);
            }
            match (reference.has(0), other.has(0)) {
                (false, false) => return Step::End,
                (true, false) if *other_is_cut => return Step::Gone(reference.skip_rest()),
                (true, false) => return Step::Missing(reference.take()),
                (false, true) => return Step::Extra(other.take()),
                (true, true) if self.aligner.alike(0, 0) => self.script.push_back(Edit::Pair),
                (true, true) => self.script = self.aligner.align().into(),
            }
        }
        let Aligner { reference, other, .. } = &mut self.aligner;
        match self.script.pop_front().expect("an alignment has an edit") {
            Edit::Missing => Step::Missing(reference.take()),
            Edit::Extra => Step::Extra(other.take()),
            Edit::Pair => {
                let (a, b) = (reference.take(), other.take());
                let same =
                    a.body() == b.body() && (!self.compares_endings || a.ending() == b.ending());
                if same { Step::Same(1) } else { Step::Changed(a, b) }
            }
        }
    }

    /// Moves on by lines of the reference, or by its one extra line.
    fn advance(&mut self, lines: u64) {
        match &mut self.step {
            Step::Same(left) | Step::Gone(left) if *left > lines => *left -= lines,
            _ => self.step = self.next(),
        }
    }

    fn is_gone(&self) -> bool {
        matches!(self.step, Step::Gone(_))
            || matches!(self.step, Step::End) && self.aligner.other_is_cut
    }

    fn extra(&self) -> Option<&Line> {
        if let Step::Extra(line) = &self.step { Some(line) } else { None }
    }

    /// What it has for the reference's `line`.
    fn beside<'a>(&'a self, line: &'a Line) -> Seen<'a> {
        match &self.step {
            Step::Same(_) => Seen::Line(line),
            // The cut fell inside this line.
            Step::Changed(_, own)
                if self.aligner.other_is_cut
                    && own.ending().is_empty()
                    && line.body().starts_with(own.body()) =>
            {
                Seen::Gone
            }
            Step::Changed(_, own) => Seen::Line(own),
            Step::Gone(_) => Seen::Gone,
            Step::Missing(_) | Step::Extra(_) | Step::End => Seen::Nothing,
        }
    }
}

/// Visits every line of every input once, in order.
pub(super) fn merge(
    inputs: &[Input],
    tolerance: Option<Tolerance>,
    visitor: &mut impl Visitor,
) -> io::Result<()> {
    // The reference goes on longest, and is exact if any input is.
    let rank = |&place: &usize| {
        let Input { path, origin, is_cut } = inputs[place];
        let size = path.metadata().ok().filter(|_| is_cut).map(|file| file.len());
        (is_cut, origin != Origin::Spooled, Reverse(size))
    };
    let Some(reference) = (0..inputs.len()).min_by_key(rank) else { return Ok(()) };
    let open = |place: usize| {
        let mut reader = Reader::open(inputs[place].path, HELD_BYTES / (2 * inputs.len()))?;
        if inputs[place].origin == Origin::Captured {
            reader.skip_byte_order_mark();
        }
        io::Result::Ok(reader)
    };
    let mut pairs = Vec::new();
    for input in (0..inputs.len()).filter(|&input| input != reference) {
        let aligner = Aligner {
            reference: open(reference)?,
            other: open(input)?,
            other_is_cut: inputs[input].is_cut,
            tolerance,
        };
        let compares_endings =
            [reference, input].iter().all(|&place| inputs[place].origin == Origin::Spooled);
        let mut pair =
            Pair { input, aligner, script: VecDeque::new(), compares_endings, step: Step::End };
        pair.advance(0);
        pairs.push(pair);
    }

    // The first few lines are listed even where they agree, for a report to show.
    let mut first = open(reference)?;
    let mut present = vec![true; inputs.len()];
    let mut done = 0;
    loop {
        if let Some(name) =
            pairs.iter().find_map(Pair::extra).map(|line| line.name().map(<[u8]>::to_vec))
        {
            let mut seen = vec![Seen::Nothing; inputs.len()];
            let has_it =
                |pair: &Pair| pair.extra().is_some_and(|line| line.name() == name.as_deref());
            for pair in &pairs {
                let otherwise = if pair.is_gone() { Seen::Gone } else { Seen::Nothing };
                seen[pair.input] =
                    pair.extra().filter(|_| has_it(pair)).map_or(otherwise, Seen::Line);
            }
            visitor.row(&seen)?;
            pairs.iter_mut().filter(|pair| has_it(pair)).for_each(|pair| pair.advance(1));
            continue;
        }
        let listed = (done < FEW_CASES && first.has(0)).then(|| first.take());
        let differing = pairs.iter().find_map(|pair| match &pair.step {
            Step::Changed(line, _) | Step::Missing(line) => Some(line),
            _ => None,
        });
        let lines = if let Some(line) = differing.or(listed.as_ref()) {
            let mut seen = vec![Seen::Line(line); inputs.len()];
            pairs.iter().for_each(|pair| seen[pair.input] = pair.beside(line));
            visitor.row(&seen)?;
            1
        } else {
            let runs = pairs.iter().map(|pair| match pair.step {
                Step::Same(lines) | Step::Gone(lines) => lines,
                _ => 0,
            });
            let lines = runs.min().unwrap_or_else(|| first.skip_rest());
            if lines == 0 {
                break;
            }
            pairs.iter().for_each(|pair| present[pair.input] = !pair.is_gone());
            visitor.shared(lines, &present);
            lines
        };
        done += lines;
        pairs.iter_mut().for_each(|pair| pair.advance(lines));
    }
    let readers = pairs.into_iter().flat_map(|pair| [pair.aligner.reference, pair.aligner.other]);
    readers.chain([first]).try_for_each(Reader::finish)
}
