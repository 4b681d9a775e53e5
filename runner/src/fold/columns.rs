//! Runs straight-line code on many cases at once, an instruction at a time.

use super::code::{Instruction, Routine};
use super::kernel::Lanes;
use super::scalar::{Scalar, canonical};
use crate::lang::Type;
use crate::model::TrapReason;
use std::mem::swap;

/// With more, the columns of a block would outgrow the CPU's caches by far.
const MAX_REGISTERS: usize = 1024;

pub struct Columns {
    registers: Vec<Lanes>,
    spare: Lanes,
}

impl Columns {
    /// `None` if the code branches, calls or has arrays.
    pub fn for_routine(routine: &Routine) -> Option<Self> {
        use Instruction::{Apply, Const, Move, Return};
        let straight = |it: &_| matches!(it, Const { .. } | Move { .. } | Apply { .. } | Return(_));
        (routine.registers <= MAX_REGISTERS && routine.code.iter().all(straight)).then(|| Self {
            registers: vec![Lanes::default(); routine.registers],
            spare: Lanes::default(),
        })
    }

    /// `traps` has a `None` for each row.
    pub fn run(
        &mut self,
        routine: &Routine,
        inputs: &[Lanes],
        result: Type,
        out: &mut Lanes,
        traps: &mut [Option<TrapReason>],
    ) {
        let Self { registers, spare } = self;
        let (rows, mut trapped) = (traps.len(), false);
        for (register, input) in registers.iter_mut().zip(inputs) {
            copy(register, input, rows);
        }
        for instruction in &routine.code {
            match *instruction {
                Instruction::Const { to, ty, bits } => {
                    registers[to].resize(ty, rows);
                    registers[to].low.fill(bits as u64);
                    registers[to].high.fill((bits >> 64) as u64);
                }
                Instruction::Move { to, from } => {
                    copy(spare, &registers[from], rows);
                    swap(&mut registers[to], spare);
                }
                Instruction::Apply { to, operands, ref kernel, .. } => {
                    trapped |= kernel.many(operands.map(|from| &registers[from]), spare, traps);
                    swap(&mut registers[to], spare);
                }
                Instruction::Return(from) => {
                    swap(out, &mut registers[from]);
                    break;
                }
                _ => unreachable!("the code is a straight line"),
            }
        }
        match result {
            Type::F32 => make_canonical::<f32>(out),
            Type::F64 => make_canonical::<f64>(out),
            _ => {}
        }
        if trapped {
            (0..rows).filter(|&row| traps[row].is_some()).for_each(|row| out.set(row, 0));
        }
    }
}

fn copy(to: &mut Lanes, from: &Lanes, rows: usize) {
    from.low[..rows].clone_into(&mut to.low);
    from.high[..rows.min(from.high.len())].clone_into(&mut to.high);
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl",
    "x86_64+avx2+fma"
))]
fn make_canonical<S: Scalar>(lanes: &mut Lanes) {
    for bits in &mut lanes.low {
        *bits = canonical(S::unpack((*bits).into())).pack() as u64;
    }
}
