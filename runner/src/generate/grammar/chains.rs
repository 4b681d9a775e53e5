//! `a`, and then one step after another: each applies an operator to the value so far.

use super::{as_operator, local, operation, program};
use crate::lang::{Expr, Op, Program, Type, Value};

/// Each width once, signed and unsigned in turn. The second serves a compiler that lacks the first.
const TYPES: [[Type; 2]; 4] =
    [[Type::I8, Type::U8], [Type::U16, Type::I16], [Type::I32, Type::U32], [Type::U64, Type::I64]];

const UNARY: [Op; 4] = [Op::Not, Op::WrappingNeg, Op::SwapBytes, Op::LeadingZeros];

const BINARY: [Op; 12] = [
    Op::WrappingAdd,
    Op::Sub,
    Op::WrappingMul,
    Op::Div,
    Op::Rem,
    Op::BitAnd,
    Op::BitOr,
    Op::BitXor,
    Op::WrappingShl,
    Op::WrappingShr,
    Op::RotateLeft,
    Op::Min,
];

/// `b`, and four constants.
const RIGHT_SIDES: usize = 5;

#[derive(Clone)]
pub(super) struct Chains {
    ty: Type,
    /// Each operator, with its right side if it has one.
    steps: Vec<(Op, Option<Expr>)>,
    /// How many more the grammar has, that a compiler does not spell.
    unspelled: usize,
}

impl Chains {
    /// Those of each type that has a step that `is_spelled` takes, and how many it does not take.
    pub fn of_each_type(is_spelled: &dyn Fn(&Program) -> bool) -> (Vec<Self>, usize) {
        let each = TYPES.map(|types| {
            let [first, second] = types.map(|ty| Self::of(ty, is_spelled));
            if first.steps.is_empty() { second } else { first }
        });
        let unspelled = each.iter().map(|chains| chains.unspelled).sum();
        (each.into_iter().filter(|chains| !chains.steps.is_empty()).collect(), unspelled)
    }

    fn of(ty: Type, is_spelled: &dyn Fn(&Program) -> bool) -> Self {
        let constants = [1, u128::from(ty.bits() - 1), ty.sign_bit(), ty.mask()];
        let constants = constants.map(|bits| Expr::constant(Value::new(ty, bits)));
        let rights: Vec<_> = [local(ty, 1)].into_iter().chain(constants).collect();
        let binary =
            BINARY.iter().flat_map(|&op| rights.iter().map(move |it| (op, Some(it.clone()))));
        let mut chains = Self { ty, steps: Vec::new(), unspelled: 0 };
        for (op, right) in UNARY.map(|op| (op, None)).into_iter().chain(binary) {
            let ways =
                [op, as_operator(op)].into_iter().filter(|op| op.signature().first.contains(ty));
            let alone = |op| Self { ty, steps: vec![(op, right.clone())], unspelled: 0 };
            match ways.map(alone).find(|it| is_spelled(&it.program(1, 0))) {
                Some(spelled) => chains.steps.extend(spelled.steps),
                None => chains.unspelled += 1,
            }
        }
        chains
    }

    /// Of the choices that [`Self::program`] makes.
    pub fn count(&self, size: usize) -> u64 {
        (0..size).map(|_| self.steps.len() as u64).product()
    }

    pub fn formula(&self, size: usize) -> u64 {
        ((UNARY.len() + BINARY.len() * RIGHT_SIDES - self.unspelled) as u64).pow(size as u32)
    }

    pub fn program(&self, size: usize, mut number: u64) -> Program {
        let (ty, choices) = (self.ty, self.steps.len() as u64);
        let mut value = local(ty, 0);
        for _ in 0..size {
            let (op, right) = self.steps[(number % choices) as usize].clone();
            number /= choices;
            let operands = [value].into_iter().chain(right).collect();
            value = match op {
                Op::LeadingZeros => {
                    operation(ty, Op::Cast, vec![operation(Type::U32, op, operands)])
                }
                _ => operation(ty, op, operands),
            };
        }
        program(ty, &["a", "b"], 2, value)
    }

    /// The ends of the range against each other, shift counts around the width, and mixed bits.
    pub fn cases(&self) -> Vec<Vec<u128>> {
        let (top, all, width) = (self.ty.sign_bit(), self.ty.mask(), u128::from(self.ty.bits()));
        let (mixed, other) = (0x9e37_79b9_7f4a_7c15, 0x2545_f491_4f6c_dd9d);
        let pairs = [
            [0, 0],
            [1, all],
            [all, 1],
            [top, all],
            [top - 1, top],
            [all, width],
            [top + 1, width - 1],
            [top - 1, 2],
            [all - 6, 3],
            [5, top - 1],
            [mixed, other],
            [other, width + 3],
        ];
        pairs.iter().map(|pair| pair.iter().map(|bits| bits & all).collect()).collect()
    }
}
