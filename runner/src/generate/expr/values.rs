//! Scalar expressions.

use super::{Access, Construct, Draft, Usage, combine, constant, operand, read, scalar};
use crate::lang::{Expr, LocalId, Node, Op, Operand, Shape, Type};
use rand::Rng;

/// How often in a hundred an operand is left free to cause a trap.
pub const WILD: u32 = 6;

impl<R: Rng> Draft<'_, R> {
    pub(super) fn scalar(&mut self, ty: Type, size: usize) -> Expr {
        if size == 0 {
            return self.leaf(ty);
        }
        let shape = Shape::Scalar(ty);
        let (first, rest) = self.split(size);
        let special = match self.below(24) {
            0 | 1 if size > 1 => self.choice(shape, size),
            2 if first > 0 => Some(self.block(first, |draft| Some(draft.scalar(ty, rest)))),
            3..=6 => self.call(shape, size),
            7..=10 => self.element(ty, size),
            11 | 12 if ty == Type::U64 => self.length(size),
            11..=14 if ty == Type::Bool && self.has(Construct::Lazy) => {
                let node = if self.chance(50) { Node::And } else { Node::Or };
                Some(scalar(ty, node(self.scalar(ty, first).into(), self.scalar(ty, rest).into())))
            }
            _ => None,
        };
        special.or_else(|| self.some_operation(ty, size)).unwrap_or_else(|| self.leaf(ty))
    }

    /// A function's result. An integer also depends on the newest variables, so that a fault in
    /// the statements before it shows.
    pub(super) fn summary(&mut self, shape: Shape, size: usize) -> Expr {
        let mut result = self.value(shape, size);
        let Shape::Scalar(ty) = shape else { return result };
        if !ty.is_integer() || !self.allows(Op::BitXor, ty) || !self.allows(Op::Cast, ty) {
            return result;
        }
        let newest = self.body.scope[self.body.inputs..].iter().rev().take(4);
        for variable in Vec::from_iter(newest.copied()) {
            let own = variable.shape.element();
            let mut part = read(variable);
            if variable.access == Access::None {
                continue;
            }
            if part.shape != Shape::Scalar(own) {
                let index = self.position(&part, 0).into();
                part = scalar(own, Node::Index { base: part.into(), index });
            }
            if self.allows(Op::BitsOf, own) && self.allows(Op::Cast, own.unsigned()) {
                part = scalar(own.unsigned(), Node::Op(Op::BitsOf, vec![part]));
            }
            if part.ty() != ty {
                part = scalar(ty, Node::Op(Op::Cast, vec![part]));
            }
            result = combine(Op::BitXor, result, part);
        }
        result
    }

    fn leaf(&mut self, ty: Type) -> Expr {
        if self.chance(20) {
            return constant(ty, operand(ty, self.rng));
        }
        if let Some(same) = self.variable(Access::Read, |shape| shape == Shape::Scalar(ty)) {
            return read(same);
        }
        let castable = |shape| matches!(shape, Shape::Scalar(from) if Op::Cast.gives(from, ty));
        match self.variable(Access::Read, castable) {
            Some(other) if self.allows(Op::Cast, ty) => {
                scalar(ty, Node::Op(Op::Cast, vec![read(other)]))
            }
            _ => constant(ty, operand(ty, self.rng)),
        }
    }

    fn some_operation(&mut self, ty: Type, size: usize) -> Option<Expr> {
        let groups = &self.generator.giving[&ty];
        let group = groups.get(self.below(groups.len().max(1)))?;
        let liked = self.some_type();
        let usage = group.iter().copied().find(|it| it.1 == liked).or_else(|| self.pick(group))?;
        Some(self.operation(usage, size))
    }

    fn operation(&mut self, usage: Usage, size: usize) -> Expr {
        let (op, ty, _) = usage;
        let (mut own, mut rest) = self.split(size);
        if op.signature().rest.is_empty() {
            (own, rest) = (own + rest, 0);
        }
        let first = if op == Op::ToBits { self.exact(ty, own) } else { self.scalar(ty, own) };
        self.complete(usage, first, rest)
    }

    fn complete(&mut self, (op, ty, result): Usage, first: Expr, size: usize) -> Expr {
        let mut operands = vec![self.tame_first(op, first, result)];
        let rest = op.signature().rest;
        for &kind in rest {
            operands.push(self.later_operand(op, kind, ty, size / rest.len()));
        }
        scalar(result, Node::Op(op, operands))
    }

    /// An operation, and up to two more that take its result.
    pub(super) fn around(&mut self, usage: Usage, size: usize) -> Expr {
        let (own, rest) = self.split(size + 1);
        let mut expr = self.operation(usage, own + 1);
        for _ in 0..self.below(3) {
            let takes = |it: &Usage| it.1 == expr.ty() && it.0 != Op::ToBits;
            let usages = Vec::from_iter(self.generator.usages.iter().copied().filter(takes));
            let Some(next) = self.pick(&usages) else { break };
            expr = self.complete(next, expr, rest / 2);
        }
        expr
    }

    /// A float whose bits are the same everywhere even if it is a NaN.
    fn exact(&mut self, ty: Type, size: usize) -> Expr {
        if size > 0 && self.allows(Op::FromBits, ty.unsigned()) && self.chance(50) {
            return self.operation((Op::FromBits, ty.unsigned(), ty), size);
        }
        if let Some(op) = self.pick(&[Op::Neg, Op::Abs, Op::Copysign])
            && size > 0
            && self.allows(op, ty)
        {
            let (own, rest) = self.split(size);
            let first = self.exact(ty, own);
            return self.complete((op, ty, ty), first, rest);
        }
        let of_type = |&id: &usize| self.body.locals[id].shape == Shape::Scalar(ty);
        match self.pick(&Vec::from_iter((0..self.body.inputs).filter(of_type))) {
            Some(id) => scalar(ty, Node::Local(LocalId(id))),
            None => constant(ty, operand(ty, self.rng)),
        }
    }

    fn tame_first(&mut self, op: Op, first: Expr, result: Type) -> Expr {
        let ty = first.ty();
        match op {
            _ if self.chance(WILD) => first,
            Op::Add | Op::Sub | Op::Mul if ty.is_integer() => self.shrink(op, first, true),
            Op::Convert if ty.is_integer() && ty != result => {
                self.masked(first, (ty.mask() & result.mask()) >> 1)
            }
            Op::Convert if self.allows(Op::Minimum, ty) && self.allows(Op::Abs, ty) => {
                let most = (result.mask() >> 2) as f32;
                let bits = match ty {
                    Type::F32 => most.to_bits().into(),
                    _ => f64::from(most).to_bits().into(),
                };
                combine(Op::Minimum, scalar(ty, Node::Op(Op::Abs, vec![first])), constant(ty, bits))
            }
            _ => first,
        }
    }

    /// Makes an operand of `+`, `-` or `*` one that cannot overflow with another such.
    fn shrink(&mut self, op: Op, value: Expr, is_first: bool) -> Expr {
        let ty = value.ty();
        let spare = if op == Op::Mul { ty.bits() / 2 } else { 1 };
        let (op, bits) = match op {
            Op::Sub if is_first && !ty.is_signed() => (Op::BitOr, ty.sign_bit()),
            _ => (Op::Shr, spare.into()),
        };
        if self.allows(op, ty) { combine(op, value, constant(ty, bits)) } else { value }
    }

    pub(super) fn masked(&mut self, value: Expr, mask: u128) -> Expr {
        let ty = value.ty();
        if self.allows(Op::BitAnd, ty) {
            combine(Op::BitAnd, value, constant(ty, mask))
        } else {
            value
        }
    }

    pub(super) fn later_operand(&mut self, op: Op, kind: Operand, ty: Type, size: usize) -> Expr {
        if op == Op::Copysign {
            return self.exact(ty, size);
        }
        let own = match kind {
            Operand::Count if self.chance(50) => self.pick(&self.generator.integers).unwrap_or(ty),
            _ => ty,
        };
        if kind == Operand::Count && size == 0 && self.chance(50) {
            return constant(own, self.below(ty.bits() as usize) as u128);
        }
        let value = self.scalar(own, size);
        match op {
            _ if !ty.is_integer() || self.chance(WILD) => value,
            Op::Add | Op::Sub | Op::Mul => self.shrink(op, value, false),
            Op::Shl | Op::Shr => self.masked(value, (ty.bits() - 1).into()),
            Op::Div | Op::Rem if matches!(value.node, Node::Const(1..)) => value,
            Op::Div | Op::Rem if self.allows(Op::BitOr, ty) => {
                combine(Op::BitOr, value, constant(ty, 1 << self.below(3)))
            }
            _ => value,
        }
    }

    /// An `if` with a value.
    pub(super) fn choice(&mut self, shape: Shape, size: usize) -> Option<Expr> {
        self.has_conditions().then(|| {
            let (own, rest) = self.split(size);
            let condition = self.scalar(Type::Bool, 1 + own / 2).into();
            let [then, otherwise] = [own / 2, rest].map(|size| self.value(shape, size).into());
            Expr { shape, node: Node::If { condition, then, otherwise: Some(otherwise) } }
        })
    }
}
