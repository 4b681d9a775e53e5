//! The expression language: its types, its operators and the typed tree of a program.
//!
//! This module says what can be written. What a program means is said twice, on purpose:
//! by the folder, and by each compiler under test.

mod constants;
mod op;
pub mod operands;
mod parse;
mod print;
mod substitute;
mod suggest;
mod tree;
mod ty;
mod walk;

pub use op::{Domain, Op, Operand, Syntax, Yield};
pub use parse::{MAX_NESTING, STACK_BYTES};
pub use parse::{Scope, SyntaxError, parse, plain_literal};
pub use substitute::Use;
pub use suggest::{did_you_mean, suggest};
pub use tree::{Expr, Function, FunctionId, Local, LocalId, Node, Place, Program, Shape};
pub use ty::{Type, Value};
