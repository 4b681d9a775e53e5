//! The function that a guest calls for a case: it loads the arguments, calls the test's function
//! and stores the results. One serves every function of a signature under one set of flags, and is
//! copied into each object that needs it.
//!
//! No two signatures share a caller. Its choice of registers decides what a fault in a test's
//! function overwrites, and that must not depend on other tests.
//!
//! ```text
//! input  = a slot with the bytes of stack to clear, a slot for each argument
//! output = a slot for each result
//! ```
//!
//! Scalars lie in the target's byte order and vectors little-endian, as in clif-util.

use super::Needs;
use crate::engine::cranelift::Recipe;
use crate::engine::cranelift::codegen::{Compiled, FuncId, ObjectWriter, catch, compile};
use crate::engine::cranelift::guest::output_address;
use crate::load::clif::Case;
use crate::model::Bits;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    Endianness, Function, InstBuilder, MemFlagsData, Signature, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// The widest value of a run line.
const SLOT: usize = 16;
const WORD: usize = 8;

/// The callers that have been compiled under one set of flags.
#[derive(Default)]
pub struct Callers<'a>(Mutex<FxHashMap<Interface<'a>, Room>>);

/// Whoever needs a caller first compiles it, while others that need the same one wait.
type Room = Arc<OnceLock<Result<Compiled, Arc<str>>>>;

impl<'a> Callers<'a> {
    /// Adds a caller to an object.
    pub(super) fn place(
        &self,
        interface: Interface<'a>,
        recipe: &Recipe,
        writer: &mut ObjectWriter,
    ) -> Result<FuncId, Arc<str>> {
        let room = self.all().entry(interface).or_default().clone();
        let compiled = room.get_or_init(|| interface.compile(recipe));
        let compiled = compiled.as_ref().map_err(Arc::clone)?;
        let id = writer.declare("caller", &recipe.codegen.case_signature());
        writer.place(id, compiled).map(|()| id)
    }

    /// How many passed the verifier and the register allocation checker.
    pub fn checked(&self) -> u64 {
        let passed = |room: &&Room| matches!(room.get(), Some(Ok(caller)) if caller.is_checked());
        self.all().values().filter(passed).count() as u64
    }

    fn all(&self) -> MutexGuard<'_, FxHashMap<Interface<'a>, Room>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// All that a caller's code depends on, besides the flags.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Interface<'a> {
    signature: &'a Signature,
    clears_stack: bool,
    clears_pinned_register: bool,
}

impl<'a> Interface<'a> {
    pub fn new(signature: &'a Signature, needs: Needs) -> Self {
        Self {
            signature,
            clears_stack: needs.cleared_bytes > 0,
            clears_pinned_register: needs.uses_pinned_register,
        }
    }

    fn compile(self, recipe: &Recipe) -> Result<Compiled, Arc<str>> {
        thread_local! {
            /// Kept between callers for its allocations.
            static FUNCTION: RefCell<Function> = RefCell::new(Function::new());
        }
        FUNCTION.with_borrow_mut(|function| {
            function.clear();
            function.signature = recipe.codegen.case_signature();
            catch(|| {
                self.write(function);
                Ok(())
            })?;
            Ok(compile(recipe.codegen.isa(), function, recipe.listings))
        })
    }

    fn write(self, function: &mut Function) {
        let called = function.import_signature(self.signature.clone());
        let block = function.dfg.make_block();
        let [input, _, callee] = [(); 3].map(|()| function.dfg.append_block_param(block, I64));
        let mut at = FuncCursor::new(function);
        at.insert_block(block);

        if self.clears_stack {
            clear_stack(&mut at, input);
        }
        // The guest expects this register back, and Cranelift saves it for nobody.
        let pinned = self.clears_pinned_register.then(|| {
            let (before, zero) = (at.ins().get_pinned_reg(I64), at.ins().iconst(I64, 0));
            at.ins().set_pinned_reg(zero);
            before
        });
        let load = |(slot, ty): (usize, Type)| {
            at.ins().load(ty, flags(ty), input, ((slot + 1) * SLOT) as i32)
        };
        let arguments: Vec<_> =
            self.signature.params.iter().map(|p| p.value_type).enumerate().map(load).collect();
        let call = at.ins().call_indirect(called, callee, &arguments);
        if let Some(before) = pinned {
            at.ins().set_pinned_reg(before);
        }
        // As a constant it takes no callee-saved register, which leaves those for the guest to check.
        let output = at.ins().iconst(I64, output_address(output_bytes(self.signature)) as i64);
        for (slot, result) in self.signature.returns.iter().enumerate() {
            let value = at.func.dfg.inst_results(call)[slot];
            at.ins().store(flags(result.value_type), value, output, (slot * SLOT) as i32);
        }
        at.ins().return_(&[]);
    }
}

fn flags(ty: Type) -> MemFlagsData {
    let mut flags = MemFlagsData::trusted();
    if ty.is_vector() {
        flags.set_endianness(Endianness::Little);
    }
    flags
}

/// Zeroes the words below the stack pointer. Signals are handled on another stack.
fn clear_stack(at: &mut FuncCursor, input: Value) {
    let top = at.ins().get_stack_pointer(I64);
    let bytes = at.ins().load(I64, flags(I64), input, 0);
    let bottom = at.ins().isub(top, bytes);
    let [body, after] = [(); 2].map(|()| at.func.dfg.make_block());
    let address = at.func.dfg.append_block_param(body, I64);
    at.ins().jump(body, &[bottom.into()]);
    at.insert_block(body);
    let [zero, word] = [0, WORD as i64].map(|number| at.ins().iconst(I64, number));
    at.ins().store(flags(I64), zero, address, 0);
    let next = at.ins().iadd(address, word);
    let more = at.ins().icmp(IntCC::UnsignedLessThan, next, top);
    at.ins().brif(more, body, &[next.into()], after, &[]);
    at.insert_block(after);
}

pub(super) fn stride(signature: &Signature) -> usize {
    (1 + signature.params.len()) * SLOT
}

pub(super) fn output_bytes(signature: &Signature) -> usize {
    signature.returns.len() * SLOT
}

pub(super) fn input(
    cases: &[Case],
    signature: &Signature,
    needs: Needs,
    order: Endianness,
) -> Arc<[u8]> {
    let mut bytes = vec![0; cases.len() * stride(signature)];
    let records = bytes.chunks_exact_mut(stride(signature));
    let cleared = match order {
        Endianness::Big => needs.cleared_bytes.to_be_bytes(),
        Endianness::Little => needs.cleared_bytes.to_le_bytes(),
    };
    for (case, record) in cases.iter().zip(records) {
        let (head, slots) = record.split_at_mut(SLOT);
        head[..WORD].copy_from_slice(&cleared);
        for (value, slot) in case.arguments.iter().zip(slots.chunks_exact_mut(SLOT)) {
            match order {
                _ if value.is_vector() => value.write_to_slice_ne(slot),
                Endianness::Little => value.write_to_slice_le(slot),
                Endianness::Big => value.write_to_slice_be(slot),
            }
        }
    }
    bytes.into()
}

/// The results in an output, as the judge compares them.
pub(super) fn results(output: &Bits, signature: &Signature, order: Endianness) -> Bits {
    let word = output.word().unwrap_or_default().to_le_bytes();
    let slots = if let Bits::Bytes(bytes) = output { &bytes[..] } else { &word[..] };
    let mut packed = SmallVec::<[u8; 32]>::new();
    for (result, slot) in signature.returns.iter().zip(slots.chunks_exact(SLOT)) {
        let start = packed.len();
        packed.extend_from_slice(&slot[..result.value_type.bytes() as usize]);
        if order == Endianness::Big && !result.value_type.is_vector() {
            packed[start..].reverse();
        }
    }
    Bits::of_fields(&packed)
}
