//! The loop that runs a block of a sweep inside the guest, and the bytes that go in and out.
//!
//! One call runs one block and gives its [`Digest`]. The very same code lists a block's outcomes:
//! it always writes each outcome at a cursor, and only a listing moves that cursor.

use super::digest::{FACTORS, absorb};
use super::layout::{Layout, Width, store_result};
use super::unit::Unit;
use crate::engine::cranelift::Recipe;
use crate::engine::cranelift::codegen::Object;
use crate::engine::cranelift::guest::Entry;
use crate::engine::cranelift::lower::{Lowering, Overflow};
use crate::fold::digest::{self, Digest, KEY_STEP};
use crate::lang::{Program, Type};
use crate::model::{Bits, Outcome};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use cranelift_module::FuncId;
use std::ops::Range;
use std::sync::Arc;

/// The cases that one digest covers: enough to hide the cost of a call, and few enough that the
/// folder's columns for them stay in the processor's cache.
pub const BLOCK: u64 = 2048;

/// A call's input starts with its first counter, its last plus one, the cursor's step, its first
/// key, the key's step and the digest's factors. Its output starts with the digest. Both are padded
/// to keep what follows aligned.
const HEADER: usize = 64;

/// An outcome in a listing: a status, a low word and a high word.
const RECORD: usize = 24;

/// Where a sweep's operands come from.
#[derive(Clone, Copy)]
pub enum Operands<'a> {
    /// From the bits of a counter that starts here, the last input lowest.
    Counted(u64),
    /// From this table, row after row.
    Drawn(&'a [u128]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Digest,
    Listing,
}

/// For each input of a counted sweep, the lowest bit of the counter that it takes.
pub fn counter_fields(program: &Program) -> Vec<(Type, u32)> {
    let mut shift: u32 = program.inputs().map(|(_, ty)| ty.bits()).sum();
    let field = |(_, ty): (_, Type)| {
        shift -= ty.bits();
        (ty, shift)
    };
    program.inputs().map(field).collect()
}

pub struct Sweep {
    /// Or the reason why it did not compile.
    pub function: Result<FuncId, Arc<str>>,
    layout: Layout,
    inputs: usize,
}

impl Sweep {
    pub fn new(recipe: &Recipe, program: &Arc<Program>, operands: Operands) -> (Object, Self) {
        let order = recipe.codegen.isa().endianness();
        let layout = Layout::new(program, None, order);
        let mut unit = Unit::new(recipe, program);
        let function = unit.lower(Overflow::Flags, |lowering, input, output| {
            emit(lowering, program, &layout, operands, input, output);
        });
        let function = unit.define("sweep", function).map(|(id, _)| id);
        let (object, failure) = unit.finish();
        (
            object,
            Self {
                function: failure.map_or(function, Err),
                layout,
                inputs: program.inputs().len(),
            },
        )
    }

    /// An entry with one call for each of `stretches`, which are rows of `operands`.
    /// Code that did not compile has none.
    pub fn entry(
        &self,
        object: usize,
        first_case: u64,
        operands: Operands,
        stretches: &[Range<u64>],
        answer: Answer,
    ) -> Option<Entry> {
        let function = *self.function.as_ref().ok()?;
        let longest =
            stretches.iter().map(|rows| (rows.end - rows.start) as usize).max().unwrap_or(0);
        let table =
            if let Operands::Drawn(_) = operands { longest * self.layout.stride } else { 0 };
        let stride = (HEADER + table).next_multiple_of(16);
        let (step, records) = if answer == Answer::Listing { (RECORD, longest) } else { (0, 1) };
        let mut input = Vec::with_capacity(stride * stretches.len());
        for (place, rows) in stretches.iter().enumerate() {
            let counters = match operands {
                Operands::Counted(first) => [first + rows.start, first + rows.end],
                Operands::Drawn(_) => [0, (rows.end - rows.start) * self.layout.stride as u64],
            };
            input.extend(
                [
                    counters[0],
                    counters[1],
                    step as u64,
                    (first_case + rows.start).wrapping_mul(KEY_STEP),
                    KEY_STEP,
                    FACTORS[0],
                    FACTORS[1],
                    0,
                ]
                .into_iter()
                .flat_map(|word| self.layout.word(word)),
            );
            if let Operands::Drawn(all) = operands {
                for row in all[rows.start as usize * self.inputs..rows.end as usize * self.inputs]
                    .chunks(self.inputs)
                {
                    self.layout.push_row(row.iter().copied(), &mut input);
                }
            }
            input.resize((place + 1) * stride, 0);
        }
        Some(Entry {
            object,
            function,
            callee: None,
            cases: stretches.len() as u32,
            input: input.into(),
            stride: stride as u32,
            output_bytes: (HEADER + records * RECORD) as u32,
        })
    }
}

fn words(bytes: &[u8]) -> [u64; 3] {
    std::array::from_fn(|place| u64::from_le_bytes(bytes.as_chunks().0[place]))
}

/// The digest in a call's output.
pub fn digest(output: &Bits) -> Digest {
    Digest::from_words(words(&output.to_bytes()))
}

/// The first `rows` outcomes in the output of a call for a listing.
pub fn listing(output: &Bits, rows: usize) -> Vec<Outcome> {
    let outcome = |record| match words(record) {
        [0, low, high] => Outcome::Value(Bits::Word([low, high])),
        [status, ..] => digest::reason(status)
            .map_or_else(|| Outcome::Crash("a corrupt status".into()), Outcome::trap),
    };
    output.to_bytes()[HEADER..].chunks(RECORD).take(rows).map(outcome).collect()
}

fn emit(
    lowering: &mut Lowering,
    program: &Program,
    layout: &Layout,
    operands: Operands,
    input: Value,
    output: Value,
) {
    let [first, end, step, first_key, key_step, factors @ ..] =
        [0, 8, 16, 24, 32, 40, 48].map(|offset| {
            lowering.builder.ins().load(types::I64, MemFlagsData::trusted(), input, offset)
        });
    let zero = lowering.constant(Type::U64, 0);
    let records = lowering.builder.ins().iadd_imm_u(output, HEADER as i64);
    let [counter, cursor, key, low, high, reasons] = [first, records, first_key, zero, zero, zero]
        .map(|start| {
            let variable = lowering.builder.declare_var(types::I64);
            lowering.builder.def_var(variable, start);
            variable
        });
    let [round, next, done] = [(); 3].map(|()| lowering.builder.create_block());
    let failed = lowering.report_checks();
    let record = |lowering: &mut Lowering, sum, word, offset| {
        let [before, key, cursor] =
            [sum, key, cursor].map(|variable| lowering.builder.use_var(variable));
        store_result(lowering, word, cursor, offset);
        let after = absorb(lowering, before, word, key, factors);
        lowering.builder.def_var(sum, after);
    };
    lowering.builder.ins().jump(round, &[]);

    lowering.builder.switch_to_block(round);
    let count = lowering.builder.use_var(counter);
    let (values, advance): (Vec<_>, _) = match operands {
        Operands::Counted(_) => (
            counter_fields(program).into_iter().map(|field| cut(lowering, count, field)).collect(),
            1,
        ),
        Operands::Drawn(_) => {
            let table = lowering.builder.ins().iadd_imm_u(input, HEADER as i64);
            let row = lowering.builder.ins().iadd(table, count);
            (
                (0..program.inputs().len())
                    .map(|slot| layout.load(lowering, row, slot, Width::Cut))
                    .collect(),
                layout.stride,
            )
        }
    };
    let result = lowering.expression(&values);
    let bits = lowering.result_bits(result, program.result());
    if program.result().bits() == 128 {
        let halves = lowering.builder.ins().isplit(bits);
        record(lowering, low, halves.0, 8);
        record(lowering, high, halves.1, 16);
    } else {
        let word = lowering.cast(bits, program.result().unsigned(), Type::U64);
        record(lowering, low, word, 8);
    }
    lowering.builder.ins().jump(next, &[]);

    lowering.enter(failed);
    let status = lowering.builder.block_params(failed)[0];
    let status = lowering.cast(status, Type::U8, Type::U64);
    record(lowering, reasons, status, 0);
    lowering.builder.ins().jump(next, &[]);

    lowering.enter(next);
    let advance = lowering.constant(Type::U64, advance as u128);
    let [count, ..] =
        [(counter, advance), (cursor, step), (key, key_step)].map(|(variable, amount)| {
            let before = lowering.builder.use_var(variable);
            let after = lowering.builder.ins().iadd(before, amount);
            lowering.builder.def_var(variable, after);
            after
        });
    let more = lowering.builder.ins().icmp(IntCC::UnsignedLessThan, count, end);
    lowering.builder.ins().brif(more, round, &[], done, &[]);

    lowering.enter(done);
    for (sum, offset) in [(low, 0), (high, 8), (reasons, 16)] {
        let sum = lowering.builder.use_var(sum);
        store_result(lowering, sum, output, offset);
    }
    lowering.builder.ins().return_(&[]);
}

/// One operand, out of the counter.
fn cut(lowering: &mut Lowering, counter: Value, (ty, shift): (Type, u32)) -> Value {
    let shifted = if shift == 0 {
        counter
    } else {
        lowering.builder.ins().ushr_imm_u(counter, i64::from(shift))
    };
    let bits = lowering.cast(shifted, Type::U64, ty.unsigned());
    match ty {
        Type::Bool => lowering.builder.ins().band_imm_u(bits, 1),
        _ if ty.is_float() => lowering.reinterpret(bits, ty),
        _ => bits,
    }
}
