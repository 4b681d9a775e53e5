//! CLIF leaves the sign and the payload of a NaN that arithmetic makes to the target, so the
//! interpreter makes no claim on them.
//!
//! A case that makes one is interpreted again with other NaNs in its place. Only what all those
//! runs agree on is claimed.

use crate::load::clif::field_of;
use crate::model::{Bits, Claim, Expected, Format, Outcome};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{DataFlowGraph, Inst, Opcode};

/// A call gives its results in one step only where it goes to the library, for rounding.
#[rustfmt::skip]
const ARITHMETIC: [Opcode; 17] = {
    use Opcode::*;
    [
        Fadd, Fsub, Fmul, Fdiv, Fma, Sqrt, Fmin, Fmax, Ceil, Floor, Trunc, Nearest,
        Fpromote, Fdemote, FvpromoteLow, Fvdemote, Call,
    ]
};

#[derive(Clone, Copy)]
enum Choice {
    /// Positive and quiet, with no payload.
    Plain,
    /// Every bit is set.
    Full,
}

/// The bits that one run gives to the NaNs that it makes.
pub(super) struct MadeNans {
    /// They take these in turn. With none, they are left as they are.
    turns: &'static [Choice],
    made: usize,
}

impl MadeNans {
    pub fn as_they_come() -> Self {
        Self { turns: &[], made: 0 }
    }

    /// The runs that tell what this one owes to its NaNs.
    pub fn other_choices(&self) -> impl Iterator<Item = Self> {
        let all: [&[Choice]; 3] =
            [&[Choice::Plain], &[Choice::Full], &[Choice::Full, Choice::Plain]];
        all.into_iter()
            .take(if self.made > 0 { all.len() } else { 0 })
            .map(|turns| Self { turns, made: 0 })
    }

    /// `results` are those of the instruction `at`.
    pub fn choose(&mut self, dfg: &DataFlowGraph, at: Inst, results: &mut [DataValue]) {
        let ([result], true) = (results, ARITHMETIC.contains(&dfg.insts[at].opcode())) else {
            return;
        };
        let ty = dfg.value_type(dfg.first_result(at));
        let (field, mut bytes) = (field_of(ty), [0; 16]);
        let (Some(fraction), Some(bytes)) = (field.fraction_bits(), bytes.get_mut(..field.bytes()))
        else {
            return;
        };
        // A vector's lanes are little-endian as they stand.
        match ty.is_vector() {
            true => result.write_to_slice_ne(bytes),
            false => result.write_to_slice_le(bytes),
        }
        for lane in bytes.chunks_mut(field.lane_bytes.into()) {
            if field.is_nan(Bits::of_fields(lane).word().expect("a lane is a word")) {
                self.made += 1;
                let full = u128::MAX >> (128 - 8 * lane.len());
                let bits =
                    match self.made.checked_rem(self.turns.len()).map(|turn| self.turns[turn]) {
                        None => continue,
                        Some(Choice::Plain) => full >> fraction << (fraction - 1),
                        Some(Choice::Full) => full,
                    };
                lane.copy_from_slice(&bits.to_le_bytes()[..lane.len()]);
            }
        }
        *result = match ty.is_vector() {
            true => DataValue::read_from_slice_ne(bytes, ty),
            false => DataValue::read_from_slice_le(bytes, ty),
        };
    }
}

/// What the interpreter gave with its own NaNs, and with others.
pub struct Opinion {
    pub first: Outcome,
    pub others: Vec<Outcome>,
}

/// How an outcome stands to an opinion, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Wrong,
    /// Some of it depends on a NaN's bits, and might be anything.
    Unknown,
    /// It is the same, but for which NaNs it has.
    Right,
}

impl Opinion {
    /// The claim on a case that gave `outcomes`.
    pub fn claim<'a>(
        self,
        format: &Format,
        written: Option<Expected>,
        outcomes: impl Iterator<Item = &'a Outcome>,
    ) -> Claim {
        let mut claim = Claim { written, ..Claim::default() };
        if self.others.iter().all(|other| *other == self.first) {
            return Claim { computed: Some(self.first), ..claim };
        }
        let seen: Vec<&Outcome> = match &claim.written {
            Some(Expected::Is(written)) => vec![written],
            _ => outcomes.map(|outcome| -> &Outcome { outcome }).collect(),
        };
        let fit = seen.iter().map(|outcome| self.fit(format, outcome)).min();
        claim.sees_made_nan = fit == Some(Fit::Unknown);
        let computed = match fit {
            None | Some(Fit::Wrong) => Some(self.first),
            // The interpreter vouches for whichever NaN they agree on.
            Some(Fit::Right) if seen.iter().all(|other| *other == seen[0]) => Some(seen[0].clone()),
            Some(_) => None,
        };
        Claim { computed, ..claim }
    }

    fn fit(&self, format: &Format, outcome: &Outcome) -> Fit {
        let lanes = |outcome: &Outcome| match outcome {
            Outcome::Value(bits) => Some(format.lanes(bits)),
            _ => None,
        };
        let runs = [&self.first].into_iter().chain(&self.others);
        let (runs, own) = match (runs.map(lanes).collect::<Option<Vec<_>>>(), lanes(outcome)) {
            (Some(runs), Some(own)) => (runs, own),
            // Whether it traps depends on a NaN.
            (None, _) => return Fit::Unknown,
            (_, None) => return Fit::Wrong,
        };
        let each = own.iter().enumerate().map(|(place, &(field, lane))| {
            let all = |holds: &dyn Fn(u128) -> bool| runs.iter().all(|run| holds(run[place].1));
            let is_right = match runs[0][place].1 {
                first if all(&|other| other == first) => lane == first,
                _ if all(&|other| field.is_nan(other)) => field.is_nan(lane),
                _ => return Fit::Unknown,
            };
            if is_right { Fit::Right } else { Fit::Wrong }
        });
        each.min().unwrap_or(Fit::Right)
    }
}
