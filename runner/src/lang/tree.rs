//! The typed tree of a program. Every node knows its shape, and every name is resolved.

use super::{Op, Type, Value};

/// An expression over its inputs, with the functions that it declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// The first is the expression itself: its parameters are the inputs, and they and its
    /// result are scalars. Nothing calls it.
    pub functions: Vec<Function>,
}

impl Program {
    /// The name of the first function.
    pub const ENTRY_NAME: &str = "main";

    pub fn entry(&self) -> &Function {
        &self.functions[0]
    }

    /// The name and type of each input, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, Type)> {
        let entry = self.entry();
        entry.locals[..entry.params]
            .iter()
            .map(|local| (local.name.as_str(), local.shape.element()))
    }

    pub fn result(&self) -> Type {
        self.entry().result.element()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: String,
    /// How many of the first `locals` are parameters.
    pub params: usize,
    /// One for each parameter and each `let`, so names may repeat.
    pub locals: Vec<Local>,
    /// Never a slice, so no slice outlives its array.
    pub result: Shape,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Local {
    pub name: String,
    pub shape: Shape,
}

/// A position in [`Program::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub usize);

/// A position in [`Function::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalId(pub usize);

/// The type of anything inside a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Unit,
    Scalar(Type),
    /// A value: binding, assigning, passing or returning it makes a copy.
    Array(Type, u32),
    /// A view of part of an array: `&[T]`, `&mut [T]`, or a reference to a whole array.
    Slice(Type),
}

impl Shape {
    /// The type of a scalar, or of the elements of an array or slice.
    ///
    /// # Panics
    /// On `Unit`, which a well-typed tree never has where a value is needed.
    pub fn element(self) -> Type {
        match self {
            Self::Scalar(ty) | Self::Array(ty, _) | Self::Slice(ty) => ty,
            Self::Unit => panic!("`()` holds no value"),
        }
    }
}

/// `break`, `continue`, `return` and blocks that end in them have whatever shape their context needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub shape: Shape,
    pub node: Node,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of a scalar.
    Const(u128),
    Local(LocalId),
    Op(Op, Vec<Expr>),
    /// `a && b`
    And(Box<Expr>, Box<Expr>),
    /// `a || b`
    Or(Box<Expr>, Box<Expr>),
    /// Statements, and the expression that gives the block's value.
    Block(Vec<Expr>, Option<Box<Expr>>),
    Let(LocalId, Box<Expr>),
    /// `place = value`, or with an operator `place += value`. As in Rust, `value` is evaluated
    /// first, then the place's index and its bounds check, and only then is the place read.
    Assign {
        place: Place,
        op: Option<Op>,
        value: Box<Expr>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    While {
        condition: Box<Expr>,
        body: Box<Expr>,
    },
    Break,
    Continue,
    Return(Option<Box<Expr>>),
    Call(FunctionId, Vec<Expr>),
    /// `[a, b, c]`
    Array(Vec<Expr>),
    /// `[a; N]`, with `N` in the shape.
    Repeat(Box<Expr>),
    /// `base[index]`. Every index and bound is a `u64`. An array in a local is not copied, so the
    /// element is read after `index` has been evaluated.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    /// `&base[from..to]`: a view of the array itself, not of a copy. `&base` has neither bound.
    Slice {
        base: Box<Expr>,
        from: Option<Box<Expr>>,
        to: Option<Box<Expr>>,
    },
    /// `base.len()`, a `u64`.
    Len(Box<Expr>),
}

/// What an assignment writes to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Local(LocalId),
    /// An element of the array or slice in a local.
    Element(LocalId, Box<Expr>),
}

impl Expr {
    pub fn constant(value: Value) -> Self {
        Self { shape: Shape::Scalar(value.ty), node: Node::Const(value.bits) }
    }

    /// The type of a scalar expression, or of the elements of an array or slice.
    pub fn ty(&self) -> Type {
        self.shape.element()
    }
}
