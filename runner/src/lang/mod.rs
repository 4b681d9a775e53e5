//! The expression language: its types, its operators and the typed tree of a program.
//!
//! This module says what can be written. What a program means is said twice, on purpose:
//! by the folder, and by each compiler under test.

mod op;
pub mod operands;
mod tree;
mod ty;

pub use op::{Domain, Op, Operand, Signature, Syntax, Yield};
pub use tree::{Expr, Function, FunctionId, Local, LocalId, Node, Place, Program, Shape};
pub use ty::{Type, Value};
