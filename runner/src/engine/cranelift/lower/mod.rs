//! Lowers the typed tree of a program to CLIF.
//!
//! Nothing here evaluates an operator or drops a check, even on constants: that is Cranelift's
//! job, and the thing under test.

mod arrays;
mod control;
mod convert;
mod functions;
mod integer;
mod operators;
mod routines;

pub use functions::Functions;

use super::codegen::{ObjectWriter, trap_code};
use crate::fold::digest::status;
use crate::lang::{Function, Shape, Type};
use crate::model::TrapReason;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, Block, FuncRef, InstBuilder, Value, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_module::FuncId;
use rustc_hash::FxHashMap;

/// What a failed check does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Checks {
    Trap,
    /// It leaves with a [`status`], and raises no signal. A sweep may fail billions of checks.
    Report,
}

/// How to find out that arithmetic overflowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// With `sadd_overflow` and its kin, on the ISAs that lower them.
    Flags,
    /// With plain arithmetic and comparisons, which Cranelift can fold.
    Arithmetic,
}

pub fn clif_type(ty: Type) -> ir::Type {
    match ty {
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        _ => ir::Type::int_with_byte_size(ty.bytes() as u16).expect("an integer of 1 to 16 bytes"),
    }
}

/// A value of any shape.
#[derive(Clone, Copy)]
enum Lowered {
    Unit,
    Scalar(Value),
    /// An array or a slice.
    Elements {
        address: Value,
        len: Value,
    },
}

impl Lowered {
    fn scalar(self) -> Value {
        match self {
            Self::Scalar(value) => value,
            _ => unreachable!("the tree is well typed"),
        }
    }

    fn elements(self) -> (Value, Value) {
        match self {
            Self::Elements { address, len } => (address, len),
            _ => unreachable!("the tree is well typed"),
        }
    }
}

/// Where a local lives.
#[derive(Clone, Copy)]
enum Home {
    Nowhere,
    Scalar(Variable),
    Array(ir::StackSlot),
    Slice { address: Variable, len: Variable },
}

/// The state of the one body that is being lowered.
#[derive(Default)]
struct Frame {
    locals: Vec<(Shape, Home)>,
    /// The head and the end of each enclosing loop.
    loops: Vec<(Block, Block)>,
    /// Where `return` goes, once one has been met.
    exit: Option<control::Join>,
    result: Option<Shape>,
}

/// Builds one CLIF function, which may hold a program's body many times over.
pub struct Lowering<'a> {
    pub builder: FunctionBuilder<'a>,
    writer: &'a mut ObjectWriter,
    functions: &'a mut Functions,
    overflow: Overflow,
    /// Under [`Checks::Report`], takes the status of a failed check as its one `i8` parameter.
    failed: Option<Block>,
    imported: FxHashMap<FuncId, FuncRef>,
    frame: Frame,
}

/// Builds a function by calling `fill` with its parameters, at the start of its entry block.
pub fn function(
    writer: &mut ObjectWriter,
    functions: &mut Functions,
    signature: ir::Signature,
    overflow: Overflow,
    fill: impl FnOnce(&mut Lowering, &[Value]),
) -> ir::Function {
    let mut function = ir::Function::with_name_signature(ir::UserFuncName::default(), signature);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let parameters = builder.block_params(entry).to_vec();
    let config = functions.codegen().isa().frontend_config();
    let mut lowering = Lowering {
        builder,
        writer,
        functions,
        overflow,
        failed: None,
        imported: FxHashMap::default(),
        frame: Frame::default(),
    };
    fill(&mut lowering, &parameters);
    lowering.builder.seal_all_blocks();
    lowering.builder.finalize(config);
    function
}

impl Lowering<'_> {
    /// Lowers the program's expression here, on these operands.
    pub fn expression(&mut self, operands: &[Value]) -> Value {
        let program = self.functions.program();
        let operands: Vec<_> = operands.iter().copied().map(Lowered::Scalar).collect();
        self.body(program.entry(), &operands).scalar()
    }

    /// Makes every later check a [`Checks::Report`] one, and returns the block that they go to.
    pub fn report_checks(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.append_block_param(block, types::I8);
        self.builder.set_cold_block(block);
        self.failed = Some(block);
        block
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        match ty {
            Type::F32 => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            Type::F64 => self.builder.ins().f64const(Ieee64::with_bits(bits as u64)),
            Type::I128 | Type::U128 => {
                let low = self.constant(Type::U64, bits);
                let high = self.constant(Type::U64, bits >> 64);
                self.builder.ins().iconcat(low, high)
            }
            _ => self.builder.ins().iconst(clif_type(ty), (bits & ty.mask()) as i64),
        }
    }

    fn compare(&mut self, condition: IntCC, value: Value, ty: Type, bits: u128) -> Value {
        let constant = self.constant(ty, bits);
        self.builder.ins().icmp(condition, value, constant)
    }

    fn checks(&self) -> Checks {
        if self.failed.is_some() { Checks::Report } else { Checks::Trap }
    }

    /// Fails for `reason` where `condition` is not zero.
    fn fail_if(&mut self, condition: Value, reason: TrapReason) {
        if self.failed.is_some() {
            let status = self.constant(Type::U8, status(reason).into());
            self.report_if(condition, status);
        } else {
            self.builder.ins().trapnz(condition, trap_code(reason));
        }
    }

    fn report_if(&mut self, condition: Value, status: Value) {
        let failed = self.failed.expect("checks are reported");
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, failed, &[status.into()], next, &[]);
        self.enter(next);
    }

    /// Goes on in a block whose predecessors are all known.
    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    fn body(&mut self, function: &Function, arguments: &[Lowered]) -> Lowered {
        let locals =
            function.locals.iter().map(|local| (local.shape, self.home(local.shape))).collect();
        self.frame = Frame { locals, result: Some(function.result), ..Frame::default() };
        for (place, &argument) in arguments.iter().enumerate() {
            self.bind(crate::lang::LocalId(place), argument);
        }
        let value = self.expr(&function.body);
        match self.frame.exit.take() {
            Some(exit) => {
                self.jump_to(&exit, value);
                self.resume_at(exit)
            }
            None => value,
        }
    }
}
