//! Seeded random programs of the expression language.
//!
//! Each is well typed, ends, passes Rust's borrow checker, and is in the form that the parser
//! gives. It sees a NaN that arithmetic made through `bits_of` alone, so it has one result on
//! every target. Most operations that can trap get operands for which they do not.

mod arrays;
mod statements;
mod values;

use crate::lang::{self, Expr, Function, Local, LocalId, Node, Op, Program, Shape, Type};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use std::collections::BTreeMap;
use strum::VariantArray;

/// What a program may have besides operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Construct {
    /// `&&` and `||`.
    Lazy,
    /// Blocks with `let`, which every statement needs.
    Let,
    Assign,
    If,
    /// With `break` and `continue`. Its counter needs `Assign`, `+`, `<` and an integer type.
    While,
    Array,
    Slice,
    /// With `return` and recursion.
    Call,
}

#[derive(Clone, Debug)]
pub struct Config {
    /// Roughly how many operations and statements a program has.
    pub size: usize,
    pub types: Vec<Type>,
    pub ops: Vec<Op>,
    pub constructs: Vec<Construct>,
    /// Unless this is empty, one of these is on the way to every program's result.
    pub required: Vec<Op>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            size: 24,
            types: Type::VARIANTS.to_vec(),
            ops: Op::VARIANTS.to_vec(),
            constructs: Construct::VARIANTS.to_vec(),
            required: Vec::new(),
        }
    }
}

/// Why no program fits a [`Config`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsatisfiable {
    #[error("no type is allowed")]
    NoType,
    #[error("`{0}` is not available on any of the allowed types")]
    Op(Op),
}

/// An operation, with the type of its first operand and of its result.
type Usage = (Op, Type, Type);

pub struct Generator {
    config: Config,
    /// For each result type, the usages of each operation that gives it.
    giving: BTreeMap<Type, Vec<Vec<Usage>>>,
    usages: Vec<Usage>,
    integers: Vec<Type>,
}

impl Generator {
    pub fn new(config: Config) -> Result<Self, Unsatisfiable> {
        let types = &config.types;
        if types.is_empty() {
            return Err(Unsatisfiable::NoType);
        }
        let mut usages = Vec::new();
        let mut giving = BTreeMap::new();
        for &result in types {
            let of = |&op: &Op| -> Vec<Usage> {
                let firsts = types.iter().filter(|&&first| op.gives(first, result));
                firsts.map(|&first| (op, first, result)).collect()
            };
            let groups: Vec<_> = config.ops.iter().map(of).filter(|it| !it.is_empty()).collect();
            usages.extend(groups.iter().flatten());
            giving.insert(result, groups);
        }
        let unusable = |op: &&Op| !usages.iter().any(|usage: &Usage| usage.0 == **op);
        if let Some(&op) = config.required.iter().find(unusable) {
            return Err(Unsatisfiable::Op(op));
        }
        let integers = types.iter().copied().filter(|ty| ty.is_integer()).collect();
        Ok(Self { config, giving, usages, integers })
    }

    pub fn program(&self, rng: &mut impl Rng) -> Program {
        let size = self.config.size;
        // A few types make up most of a program, so that its values meet each other.
        let count = rng.random_range(1..=3);
        let favourites = self.config.types.sample(rng, count).copied().collect();
        let mut draft =
            Draft { generator: self, rng, favourites, callees: Vec::new(), body: Body::default() };
        let helpers =
            if draft.has(Construct::Call) { draft.below(1 + (size / 8).min(3)) } else { 0 };
        let share = size / (2 * helpers).max(1);
        let mut functions: Vec<_> = (0..helpers).map(|_| draft.helper(share)).collect();
        functions.insert(0, draft.entry(size - share * helpers));
        Program { functions }
    }
}

/// Operands for one case of a program.
pub fn operands(program: &Program, rng: &mut impl Rng) -> Vec<u128> {
    program.inputs().map(|(_, ty)| operand(ty, rng)).collect()
}

fn operand(ty: Type, rng: &mut impl Rng) -> u128 {
    match lang::operands::edges(ty).choose(rng) {
        Some(&edge) if rng.random_bool(0.5) => edge,
        _ => lang::operands::hard_value(ty, rng),
    }
}

/// What may be done with a variable just now. Borrows lower it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    None,
    Read,
    Write,
}

#[derive(Clone, Copy)]
struct Variable {
    id: LocalId,
    shape: Shape,
    access: Access,
}

/// A function that may be called.
#[derive(Clone)]
struct Callee {
    params: Vec<Variable>,
    result: Shape,
    /// Its first parameter counts down the calls that it may still make to itself.
    recursive: bool,
    called: bool,
}

/// The function being written.
#[derive(Default)]
struct Body {
    locals: Vec<Local>,
    scope: Vec<Variable>,
    /// How many of the locals are the program's inputs: none, in a helper.
    inputs: usize,
    result: Option<Shape>,
    /// The loops around this point, and whether it is in the body of the innermost.
    loops: usize,
    may_jump: bool,
}

struct Draft<'a, R> {
    generator: &'a Generator,
    rng: &'a mut R,
    favourites: Vec<Type>,
    callees: Vec<Callee>,
    body: Body,
}

impl<R: Rng> Draft<'_, R> {
    fn has(&self, construct: Construct) -> bool {
        self.generator.config.constructs.contains(&construct)
    }

    fn allows(&self, op: Op, ty: Type) -> bool {
        let config = &self.generator.config;
        config.ops.contains(&op) && config.types.contains(&ty) && op.signature().first.contains(ty)
    }

    fn has_conditions(&self) -> bool {
        self.has(Construct::If) && self.generator.config.types.contains(&Type::Bool)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_ratio(percent, 100)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.rng.random_range(0..bound)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.choose(self.rng).copied()
    }

    /// Shares out what is left of `size` after one operation.
    fn split(&mut self, size: usize) -> (usize, usize) {
        let first = self.below(size.max(1));
        (first, size.saturating_sub(first + 1))
    }

    fn some_type(&mut self) -> Type {
        let types = if self.chance(80) { &self.favourites } else { &self.generator.config.types };
        *types.choose(self.rng).expect("there is a type")
    }

    /// A variable in scope, the later ones more often, so that statements feed each other.
    fn variable(&mut self, least: Access, fits: impl Fn(Shape) -> bool) -> Option<Variable> {
        let usable = |it: &&Variable| it.access >= least && fits(it.shape);
        let all: Vec<_> = self.body.scope.iter().filter(usable).copied().collect();
        let place = self.below(all.len().max(1)).max(self.below(all.len().max(1)));
        all.get(place).copied()
    }

    fn declare(&mut self, shape: Shape, access: Access) -> Variable {
        let id = LocalId(self.body.locals.len());
        self.body.locals.push(Local { name: format!("v{}", id.0), shape });
        self.body.scope.push(Variable { id, shape, access });
        Variable { id, shape, access }
    }

    fn finish(&mut self, name: String, params: usize, body: Expr) -> Function {
        let locals = std::mem::take(&mut self.body).locals;
        Function { name, params, locals, result: body.shape, body }
    }

    fn entry(&mut self, size: usize) -> Function {
        let generator = self.generator;
        let required = self.pick(&generator.config.required).and_then(|op| {
            self.pick(&Vec::from_iter(generator.usages.iter().copied().filter(|it| it.0 == op)))
        });
        self.favourites.extend(required.map(|usage| usage.1));
        let mut types = self.favourites.clone();
        types.extend((0..self.below(3)).map(|_| self.some_type()));
        for (ty, name) in types.into_iter().zip('a'..) {
            let input = self.declare(Shape::Scalar(ty), Access::Read);
            self.body.locals[input.id.0].name = name.into();
        }
        self.body.inputs = self.body.locals.len();
        let (first, rest) = self.split(size);
        let body = match required {
            Some(usage) => self.block(first, |draft| Some(draft.around(usage, rest))),
            None => {
                let (liked, integer) = (self.some_type(), self.pick(&generator.integers));
                let ty =
                    integer.filter(|_| !liked.is_integer() && self.chance(50)).unwrap_or(liked);
                self.body.result = Some(Shape::Scalar(ty));
                self.block(first, |draft| Some(draft.summary(Shape::Scalar(ty), rest + 1)))
            }
        };
        self.finish(Program::ENTRY_NAME.into(), self.body.inputs, body)
    }
}

fn scalar(ty: Type, node: Node) -> Expr {
    Expr { shape: Shape::Scalar(ty), node }
}

fn unit(node: Node) -> Expr {
    Expr { shape: Shape::Unit, node }
}

fn constant(ty: Type, bits: u128) -> Expr {
    scalar(ty, Node::Const(bits & ty.mask()))
}

fn read(variable: Variable) -> Expr {
    Expr { shape: variable.shape, node: Node::Local(variable.id) }
}

/// An operation whose result has the type of its first operand.
fn combine(op: Op, left: Expr, right: Expr) -> Expr {
    scalar(left.ty(), Node::Op(op, vec![left, right]))
}
