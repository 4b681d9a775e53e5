//! Statements over two variables. Every `if` and every loop starts with a statement of its own, so
//! that the result shows whether, and how often, even an otherwise empty one ran.

use super::{as_operator, local, operation, program};
use crate::lang::{Expr, LocalId, Node, Op, Place, Program, Shape, Type, Value};
use rustc_hash::FxHashMap;

const TYPE: Type = Type::U32;
const NAMES: [&str; 9] = ["a", "b", "n", "m", "x", "y", "i", "j", "k"];
const INPUTS: usize = 4;
const X: usize = 4;
const Y: usize = 5;
/// The counter of the outermost loop. Those of the others follow.
const COUNTER: usize = 6;

const ASSIGNMENTS: u8 = 4;
const CONDITIONS: u8 = 2;
const BOUNDS: u8 = 3;
const DEEPEST: usize = 3;

/// The number of programs with exactly `size` statements.
pub(super) fn formula(size: usize) -> u64 {
    let [assignments, conditions, bounds] = [ASSIGNMENTS, CONDITIONS, BOUNDS].map(u64::from);
    // `blocks[n][d]` counts the blocks of `n` statements inside `d` loops.
    let mut blocks = vec![[1; DEEPEST + 1]];
    for n in 1..=size {
        blocks.push(std::array::from_fn(|d| {
            let first_has = |k: usize| {
                let inner = blocks[k - 1].get(d + 1).unwrap_or(&0);
                assignments * u64::from(k == 1) + conditions * blocks[k - 1][d] + bounds * inner
            };
            let jumps = 2 * u64::from(n == 1 && d > 0);
            jumps + (1..=n).map(|k| first_has(k) * blocks[n - k][d]).sum::<u64>()
        }));
    }
    blocks[size][0]
}

/// Each of the bounds `n` and `m` is 0, 1 and 3, and `x & 3` takes every value.
pub(super) fn cases() -> Vec<Vec<u128>> {
    let starts = [[0, 1], [7, 2], [0xffff_fffd, 0x8000_0000], [6, 6]];
    let bounds = [0, 1, 3].into_iter().flat_map(|n| [0, 1, 3].map(|m| [n, m]));
    bounds.zip(starts.iter().cycle()).map(|(bounds, start)| [*start, bounds].concat()).collect()
}

/// A program is written from left to right, one of these at a time.
#[derive(Clone, Copy)]
enum Token {
    Assign(u8),
    Break,
    Continue,
    If(u8),
    Loop(u8),
    Close,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    /// The statements still to write.
    left: usize,
    /// For each open block, whether it is a loop's.
    open: Vec<bool>,
    /// Nothing follows `break` or `continue` in its block.
    jumped: bool,
}

impl State {
    fn moves(&self) -> Vec<(Token, Self)> {
        let mut moves = Vec::new();
        if let Some((_, outer)) = self.open.split_last() {
            moves.push((
                Token::Close,
                Self { left: self.left, open: outer.to_vec(), jumped: false },
            ));
        }
        if self.left == 0 || self.jumped {
            return moves;
        }
        let loops = self.open.iter().filter(|&&is_loop| is_loop).count();
        let next = |opens: &[bool], jumped| Self {
            left: self.left - 1,
            open: [&self.open, opens].concat(),
            jumped,
        };
        moves.extend((0..ASSIGNMENTS).map(|it| (Token::Assign(it), next(&[], false))));
        moves.extend(
            [Token::Break, Token::Continue]
                .map(|it| (it, next(&[], true)))
                .into_iter()
                .filter(|_| loops > 0),
        );
        moves.extend((0..CONDITIONS).map(|it| (Token::If(it), next(&[false], false))));
        moves.extend(
            (0..BOUNDS)
                .filter(|_| loops < DEEPEST)
                .map(|it| (Token::Loop(it), next(&[true], false))),
        );
        moves
    }
}

/// The ways to go on from one state.
struct Fork {
    /// How many programs they lead to.
    programs: u64,
    /// Each with the place of the fork that it leads to.
    moves: Vec<(Token, usize)>,
}

/// How programs are put for a compiler that lacks `u32`, or the wrapping methods.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    ty: Type,
    has_methods: bool,
}

impl Dialect {
    /// The grammar's own comes first.
    pub fn all() -> impl Iterator<Item = Self> {
        let types = [TYPE, Type::I32, Type::U64, Type::I64].into_iter();
        types.flat_map(|ty| [true, false].map(|has_methods| Self { ty, has_methods }))
    }

    fn translate(self, body: &mut Expr) {
        body.visit_mut(&mut |expr| {
            if expr.shape == Shape::Scalar(TYPE) {
                expr.shape = Shape::Scalar(self.ty);
            }
            if let (Node::Op(op, _), false) = (&mut expr.node, self.has_methods) {
                *op = as_operator(*op);
            }
        });
    }
}

/// The programs of one size.
pub(super) struct Control {
    /// The last is the first choice.
    forks: Vec<Fork>,
    dialect: Dialect,
}

impl Control {
    pub fn new(size: usize, dialect: Dialect) -> Self {
        let mut control = Self { forks: Vec::new(), dialect };
        control
            .fork(State { left: size, open: Vec::new(), jumped: false }, &mut FxHashMap::default());
        control
    }

    fn fork(&mut self, state: State, places: &mut FxHashMap<State, usize>) -> usize {
        if let Some(&place) = places.get(&state) {
            return place;
        }
        let moves: Vec<_> = state
            .moves()
            .into_iter()
            .map(|(token, next)| (token, self.fork(next, places)))
            .collect();
        let onward = moves.iter().map(|&(_, next)| self.forks[next].programs).sum();
        self.forks.push(Fork { programs: if moves.is_empty() { 1 } else { onward }, moves });
        places.insert(state, self.forks.len() - 1);
        self.forks.len() - 1
    }

    pub fn count(&self) -> u64 {
        self.forks[self.forks.len() - 1].programs
    }

    pub fn program(&self, mut number: u64) -> Program {
        let mut fork = &self.forks[self.forks.len() - 1];
        let mut tokens = std::iter::from_fn(|| {
            for &(token, next) in &fork.moves {
                match number.checked_sub(self.forks[next].programs) {
                    Some(later) => number = later,
                    None => {
                        fork = &self.forks[next];
                        return Some(token);
                    }
                }
            }
            None
        });
        let (mut statements, mut counters) = (vec![bind(X, read(0)), bind(Y, read(1))], Vec::new());
        block(&mut tokens, 0, &mut counters, &mut statements);
        let result = apply(Op::BitXor, read(X), apply(Op::WrappingMul, read(Y), number_of(7)));
        let mut body =
            Expr { shape: result.shape, node: Node::Block(statements, Some(result.into())) };
        let names = NAMES[..COUNTER]
            .iter()
            .copied()
            .chain(counters.iter().map(|depth| NAMES[COUNTER + depth]));
        self.dialect.translate(&mut body);
        program(self.dialect.ty, &Vec::from_iter(names), INPUTS, body)
    }
}

/// Adds statements up to the end of a block. `counters` gets the depth of each loop.
fn block(
    tokens: &mut impl Iterator<Item = Token>,
    depth: usize,
    counters: &mut Vec<usize>,
    statements: &mut Vec<Expr>,
) {
    while let Some(token) = tokens.next() {
        let node = match token {
            Token::Close => return,
            Token::Break => Node::Break,
            Token::Continue => Node::Continue,
            Token::Assign(0) => assign(X, apply(Op::WrappingMul, read(X), number_of(3))),
            Token::Assign(1) => assign(Y, apply(Op::BitXor, read(Y), read(X))),
            Token::Assign(2) => assign(X, read(Y)),
            Token::Assign(_) => assign(X, apply(Op::Sub, read(X), read(Y))),
            Token::If(condition) => {
                let condition = match condition {
                    0 => less(read(X), read(Y)),
                    _ => less(apply(Op::BitAnd, read(Y), number_of(1)), number_of(1)),
                };
                let mut inside =
                    vec![unit(assign(X, apply(Op::WrappingAdd, read(X), number_of(5))))];
                block(tokens, depth, counters, &mut inside);
                Node::If {
                    condition: condition.into(),
                    then: unit(Node::Block(inside, None)).into(),
                    otherwise: None,
                }
            }
            Token::Loop(bound) => {
                let counter = COUNTER + counters.len();
                counters.push(depth);
                statements.push(bind(counter, number_of(0)));
                let bound = match bound {
                    0 | 1 => read(2 + usize::from(bound)),
                    _ => apply(Op::BitAnd, read(X), number_of(3)),
                };
                let mut inside = vec![
                    unit(assign(counter, apply(Op::Add, read(counter), number_of(1)))),
                    unit(assign(Y, apply(Op::WrappingAdd, read(Y), read(counter)))),
                ];
                block(tokens, depth + 1, counters, &mut inside);
                Node::While {
                    condition: less(read(counter), bound).into(),
                    body: unit(Node::Block(inside, None)).into(),
                }
            }
        };
        statements.push(unit(node));
    }
}

fn unit(node: Node) -> Expr {
    Expr { shape: Shape::Unit, node }
}

fn read(id: usize) -> Expr {
    local(TYPE, id)
}

fn number_of(bits: u128) -> Expr {
    Expr::constant(Value::new(TYPE, bits))
}

fn apply(op: Op, left: Expr, right: Expr) -> Expr {
    operation(TYPE, op, vec![left, right])
}

fn less(left: Expr, right: Expr) -> Expr {
    operation(Type::Bool, Op::Lt, vec![left, right])
}

fn bind(id: usize, value: Expr) -> Expr {
    unit(Node::Let(LocalId(id), value.into()))
}

fn assign(id: usize, value: Expr) -> Node {
    Node::Assign { place: Place::Local(LocalId(id)), op: None, value: value.into() }
}
