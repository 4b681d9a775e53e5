//! Cranelift's interpreter, as a second opinion.
//!
//! Its own loop recurses for every call and has no bound on memory, so its `step` is driven from
//! here. It takes the host's byte order.

use super::made_nans::{MadeNans, Opinion};
use super::unit::compile_failure;
use crate::engine::cranelift::codegen::{catch, trap_reason};
use crate::load::clif::{ClifTest, bits_of};
use crate::model::Outcome;
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::entities::AnyEntity;
use cranelift_codegen::ir::{Block, Function, Inst, LibCall};
use cranelift_codegen::settings::{self, Configurable, FlagsOrIsa};
use cranelift_codegen::{isa, verify_function};
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::instruction::DfgInstructionContext;
use cranelift_interpreter::interpreter::{InterpreterState, LibCallValues};
use cranelift_interpreter::state::State;
use cranelift_interpreter::step::{ControlFlow, CraneliftTrap, step};
use std::sync::Arc;

/// About a second's worth.
const MAX_STEPS: u64 = 10_000_000;

/// For the slots and values of all live frames: the size of a guest's stack.
const MAX_FRAME_BYTES: u64 = 64 << 20;

/// Why the interpreter cannot say what a case gives.
pub type NoOpinion = Arc<str>;

/// Calls the first of `functions`, which are valid and have different names.
pub fn interpret_among<'a>(
    functions: impl IntoIterator<Item = &'a Function>,
    arguments: &[DataValue],
) -> Result<Outcome, NoOpinion> {
    interpret(functions, arguments, &mut MadeNans::as_they_come())
}

/// What a case gives, as far as that does not depend on the bits of NaNs that arithmetic makes.
pub fn opinion(test: &ClifTest, arguments: &[DataValue]) -> Result<Opinion, NoOpinion> {
    let mut nans = MadeNans::as_they_come();
    let first = interpret(test.functions(), arguments, &mut nans)?;
    let others =
        nans.other_choices().map(|mut nans| interpret(test.functions(), arguments, &mut nans));
    Ok(Opinion { first, others: others.collect::<Result<_, _>>()? })
}

fn interpret<'a>(
    functions: impl IntoIterator<Item = &'a Function>,
    arguments: &[DataValue],
    nans: &mut MadeNans,
) -> Result<Outcome, NoOpinion> {
    catch(|| {
        let mut functions = functions.into_iter().peekable();
        let first = *functions.peek().ok_or("there is no function")?;
        let mut store = FunctionStore::default();
        if !first.dfg.ext_funcs.is_empty() {
            functions.for_each(|function| store.add(function.name.to_string(), function));
        }
        let state =
            InterpreterState::default().with_function_store(store).with_libcall_handler(library);
        Interpreter { state, calls: Vec::new(), frame_bytes: 0 }.run(first, arguments, nans)
    })
}

struct Interpreter<'a> {
    state: InterpreterState<'a>,
    /// The instructions that wait for a call to return.
    calls: Vec<Inst>,
    frame_bytes: u64,
}

fn frame_bytes(function: &Function) -> u64 {
    let slots: u64 = function.sized_stack_slots.values().map(|slot| u64::from(slot.size)).sum();
    slots + ((1 + function.dfg.num_values()) * size_of::<Option<DataValue>>()) as u64
}

impl<'a> Interpreter<'a> {
    fn run(
        mut self,
        first: &'a Function,
        arguments: &[DataValue],
        nans: &mut MadeNans,
    ) -> Result<Outcome, String> {
        let mut next = self.enter(first, arguments)?;
        for _ in 0..MAX_STEPS {
            let (function, at) =
                (self.state.get_current_function(), next.ok_or("a block has no end")?);
            let flow = step(&mut self.state, DfgInstructionContext::new(at, &function.dfg));
            next = match flow
                .map_err(|error| format!("{error}, at `{}`", function.dfg.insts[at].opcode()))?
            {
                ControlFlow::Assign(mut values) => {
                    nans.choose(&function.dfg, at, &mut values);
                    self.assign(at, &values)
                }
                ControlFlow::Continue => function.layout.next_inst(at),
                ControlFlow::ContinueAt(block, values) => self.jump(block, &values),
                ControlFlow::Call(callee, values) => {
                    self.calls.push(at);
                    self.enter(callee, &values)?
                }
                ControlFlow::ReturnCall(callee, values) => {
                    self.leave();
                    self.enter(callee, &values)?
                }
                ControlFlow::Return(values) => {
                    self.leave();
                    let Some(call) = self.calls.pop() else { return returned(first, &values) };
                    self.assign(call, &values)
                }
                ControlFlow::Trap(CraneliftTrap::User(code)) => {
                    return Ok(Outcome::trap(trap_reason(code)));
                }
                ControlFlow::Trap(other) => return Err(format!("it stopped with `{other}`")),
            };
        }
        Err(format!("it takes more than {MAX_STEPS} steps"))
    }

    fn enter(
        &mut self,
        function: &'a Function,
        arguments: &[DataValue],
    ) -> Result<Option<Inst>, String> {
        self.frame_bytes += frame_bytes(function);
        if self.frame_bytes > MAX_FRAME_BYTES {
            return Err(format!("its frames take more than {} MiB", MAX_FRAME_BYTES >> 20));
        }
        self.state.push_frame(function);
        Ok(self.jump(function.layout.entry_block().ok_or("a function has no block")?, arguments))
    }

    fn leave(&mut self) {
        self.frame_bytes -= frame_bytes(self.state.get_current_function());
        self.state.pop_frame();
    }

    fn jump(&mut self, block: Block, values: &[DataValue]) -> Option<Inst> {
        let function = self.state.get_current_function();
        self.state.current_frame_mut().set_all(function.dfg.block_params(block), values.to_vec());
        function.layout.first_inst(block)
    }

    fn assign(&mut self, instruction: Inst, values: &[DataValue]) -> Option<Inst> {
        let function = self.state.get_current_function();
        self.state
            .current_frame_mut()
            .set_all(function.dfg.inst_results(instruction), values.to_vec());
        function.layout.next_inst(instruction)
    }
}

fn returned(function: &Function, values: &[DataValue]) -> Result<Outcome, String> {
    let sizes = function.signature.returns.iter().map(|result| result.value_type.bytes());
    match sizes.eq(values.iter().map(|value| value.ty().bytes())) {
        true => Ok(Outcome::Value(bits_of(values))),
        false => Err("its results have the wrong types".to_owned()),
    }
}

/// The calls on floats. Those on memory are beyond a handler, which sees only their arguments.
fn library(call: LibCall, arguments: LibCallValues) -> Result<LibCallValues, CraneliftTrap> {
    use DataValue::{F32, F64};
    let result = match (call, &arguments[..]) {
        (LibCall::CeilF32, [F32(x)]) => F32(x.ceil()),
        (LibCall::CeilF64, [F64(x)]) => F64(x.ceil()),
        (LibCall::FloorF32, [F32(x)]) => F32(x.floor()),
        (LibCall::FloorF64, [F64(x)]) => F64(x.floor()),
        (LibCall::TruncF32, [F32(x)]) => F32(x.trunc()),
        (LibCall::TruncF64, [F64(x)]) => F64(x.trunc()),
        (LibCall::NearestF32, [F32(x)]) => F32(x.round_ties_even()),
        (LibCall::NearestF64, [F64(x)]) => F64(x.round_ties_even()),
        _ => return Err(CraneliftTrap::BadSignature),
    };
    Ok([result].into())
}

/// The verifier's complaint about a test that no target has compiled.
pub fn verify(test: &ClifTest) -> Result<(), Outcome> {
    let header = &test.module.header;
    let mut shared = settings::builder();
    for flag in &header.settings {
        shared.set(&flag.name, &flag.value).expect("the loader has checked it");
    }
    let flags = settings::Flags::new(shared);
    // Some instructions are valid only for a backend.
    let backend = header.targets.iter().find_map(|line| line.isa);
    let backend = backend
        .and_then(|name| isa::lookup_by_name(&name.to_string()).ok()?.finish(flags.clone()).ok());
    let context = FlagsOrIsa { flags: &flags, isa: backend.as_deref() };
    test.reach.iter().try_for_each(|&place| {
        let failure = |entity, why: &str| compile_failure(&test.module, place, entity, why);
        match catch(|| Ok(verify_function(&test.module.functions[place], context))) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(errors)) => Err(failure(
                errors.0[0].location,
                format!("the verifier refuses it:\n{errors}").trim_end(),
            )),
            Err(panic) => Err(failure(AnyEntity::Function, &panic)),
        }
    })
}
