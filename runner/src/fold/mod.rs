//! The folder: evaluates a case on the host, and claims its one value for every target.
//!
//! It shares nothing with any compiler or lowering but the typed tree, so it cannot see a mistake
//! in the parser. The tests in `rustc.rs` check the two together against rustc.

mod code;
mod columns;
pub mod digest;
mod kernel;
mod machine;
mod operators;
mod scalar;

pub use kernel::Lanes;

use crate::lang::{self, Program, Scope, SyntaxError, Type, Value};
use crate::model::{Claim, Outcome, TrapReason};
use code::Routine;
use columns::Columns;
use machine::{Halt, Machine};

/// The operations of one case: a loop of a million rounds with a body of some dozen operators.
pub const MAX_STEPS: usize = 50_000_000;

/// Over four times the `campaign` profile's call chain.
pub const MAX_CALL_DEPTH: usize = 1_000;

/// The arrays, temporaries included, of all the calls that are under way. A guest keeps them on
/// its stack.
pub const MAX_ARRAY_BYTES: usize = 16 << 20;

/// Why the folder gave up on a case. That is a mistake in the test, and no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the case passes the limit of {MAX_STEPS} steps; does a loop never end?")]
    Steps,
    #[error("the case passes the limit of {MAX_CALL_DEPTH} nested calls")]
    CallDepth,
    #[error("the case passes the limit of {} MiB of live arrays and variables", MAX_ARRAY_BYTES >> 20)]
    Memory,
}

/// One program, ready to evaluate.
pub struct Folder {
    routines: Vec<Routine>,
    inputs: usize,
    result: Type,
    machine: Machine,
    columns: Option<Columns>,
}

impl Folder {
    pub fn new(program: &Program) -> Self {
        let routines: Vec<_> = program.functions.iter().map(code::flatten).collect();
        Self {
            columns: Columns::for_routine(&routines[0]),
            routines,
            inputs: program.inputs().len(),
            result: program.result(),
            machine: Machine::default(),
        }
    }

    /// Gives up on a case after this many steps, for those who try programs that may never end.
    pub fn within(mut self, steps: usize) -> Self {
        self.machine.most_steps = Some(steps.min(MAX_STEPS));
        self
    }

    /// The value with its exact bits, or the trap.
    pub fn evaluate(&mut self, operands: &[u128]) -> Result<Result<Value, TrapReason>, Limit> {
        assert_eq!(operands.len(), self.inputs, "one operand for each input");
        match self.machine.run(&self.routines, operands) {
            Ok(bits) => Ok(Ok(Value::new(self.result, bits))),
            Err(Halt::Trap(reason)) => Ok(Err(reason)),
            Err(Halt::Limit(limit)) => Err(limit),
        }
    }

    /// `operands` has the bits of each input, with zeros above them.
    pub fn claim(&mut self, operands: &[u128]) -> Result<Claim, Limit> {
        let outcome = match self.evaluate(operands)? {
            Ok(value) => Outcome::value(value.as_result()),
            Err(reason) => Outcome::trap(reason),
        };
        Ok(Claim {
            computed: Some(outcome),
            written: None,
            sees_made_nan: self.machine.saw_made_nan,
        })
    }

    /// The outcomes of the first `rows` rows of `inputs`, as [`Self::claim`] gives them. `out`
    /// and `traps` end up with `rows` entries, and a row that traps has the value 0.
    pub fn block(
        &mut self,
        inputs: &[Lanes],
        rows: usize,
        out: &mut Lanes,
        traps: &mut Vec<Option<TrapReason>>,
    ) -> Result<(), Limit> {
        assert_eq!(inputs.len(), self.inputs, "one column for each input");
        traps.clear();
        traps.resize(rows, None);
        if let Some(columns) = &mut self.columns {
            columns.run(&self.routines[0], inputs, self.result, out, traps);
            return Ok(());
        }
        out.resize(self.result, rows);
        let mut operands = Vec::new();
        for (row, trap) in traps.iter_mut().enumerate() {
            operands.clear();
            operands.extend(inputs.iter().map(|input| input.get(row)));
            let result = self.evaluate(&operands)?;
            out.set(row, result.map_or(0, Value::as_result));
            *trap = result.err();
        }
        Ok(())
    }
}

/// The value of an expression without inputs. A NaN keeps its exact bits.
pub fn constant(
    text: &str,
    ty: Type,
    aliases: &[(String, Type)],
) -> Result<Value, Vec<SyntaxError>> {
    if let Some(value) = lang::plain_literal(text.trim(), ty) {
        return Ok(value);
    }
    let program = lang::parse(text, &Scope { inputs: &[], aliases, expected: Some(ty) })?;
    let message = match Folder::new(&program).evaluate(&[]) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(reason)) => format!("this has no value: it traps with {reason}"),
        Err(limit) => limit.to_string(),
    };
    Err(vec![SyntaxError { span: 0..text.len(), message }])
}
