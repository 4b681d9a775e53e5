//! Rust's precedence, for printing no more parentheses than are needed.

use crate::lang::{Expr, Node, Op, Syntax, Value};

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Assignments and jumps, and whatever ends in a block, which would end a statement early.
    Statement,
    Or,
    And,
    Compare,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Cast,
    Prefix,
    Postfix,
}

impl Level {
    pub fn of(expr: &Expr) -> Self {
        match &expr.node {
            Node::Const(bits) if Value::new(expr.ty(), *bits).to_string().starts_with('-') => {
                Self::Prefix
            }
            Node::Op(op, _) => Self::of_op(*op),
            Node::And(..) => Self::And,
            Node::Or(..) => Self::Or,
            Node::Slice { .. } => Self::Prefix,
            Node::Const(_)
            | Node::Local(_)
            | Node::Call(..)
            | Node::Array(_)
            | Node::Repeat(_)
            | Node::Index { .. }
            | Node::Len(_) => Self::Postfix,
            _ => Self::Statement,
        }
    }

    pub fn of_op(op: Op) -> Self {
        match op.signature().syntax {
            Syntax::Infix("*" | "/" | "%") => Self::Product,
            Syntax::Infix("+" | "-") => Self::Sum,
            Syntax::Infix("<<" | ">>") => Self::Shift,
            Syntax::Infix("&") => Self::BitAnd,
            Syntax::Infix("^") => Self::BitXor,
            Syntax::Infix("|") => Self::BitOr,
            Syntax::Infix(_) => Self::Compare,
            Syntax::Prefix(_) => Self::Prefix,
            Syntax::As => Self::Cast,
            _ => Self::Postfix,
        }
    }
}

/// Whether `expr` is printed with a type at its end, after which `<` would open generics.
pub fn ends_in_type(expr: &Expr) -> bool {
    match &expr.node {
        Node::Op(Op::Cast, _) => true,
        Node::Op(op, operands) if matches!(op.signature().syntax, Syntax::Infix(_)) => {
            Level::of(&operands[1]) > Level::of_op(*op) && ends_in_type(&operands[1])
        }
        _ => false,
    }
}
