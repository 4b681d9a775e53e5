//! Arrays and slices. None is empty, so an index can be taken modulo the length.

use super::values::WILD;
use super::{Access, Construct, Draft, Variable, combine, constant, read, scalar};
use crate::lang::{Expr, Node, Op, Shape, Type};
use rand::Rng;

fn holds(ty: Type) -> impl Fn(Shape) -> bool {
    move |shape| matches!(shape, Shape::Array(own, _) | Shape::Slice(own) if own == ty)
}

pub fn is_sequence(shape: Shape) -> bool {
    matches!(shape, Shape::Array(..) | Shape::Slice(_))
}

impl<R: Rng> Draft<'_, R> {
    /// The shape of a new variable or of a result.
    pub(super) fn some_shape(&mut self) -> Shape {
        let ty = self.some_type();
        if self.has(Construct::Array) && self.chance(25) {
            Shape::Array(ty, 1 + self.below(5) as u32)
        } else {
            Shape::Scalar(ty)
        }
    }

    /// A scalar or an array.
    pub(super) fn value(&mut self, shape: Shape, size: usize) -> Expr {
        let Shape::Array(ty, length) = shape else { return self.scalar(shape.element(), size) };
        let special = match self.below(8) {
            0 | 1 => self.variable(Access::Read, |own| own == shape).map(read),
            2 if size > 1 => self.choice(shape, size),
            3 | 4 if size > 0 => self.call(shape, size),
            5 => Some(Expr { shape, node: Node::Repeat(self.scalar(ty, size).into()) }),
            _ => None,
        };
        special.unwrap_or_else(|| {
            let elements = (0..length).map(|_| self.scalar(ty, size / length as usize));
            Expr { shape, node: Node::Array(elements.collect()) }
        })
    }

    /// Lowers the access to a variable, until the caller puts the scope back.
    pub(super) fn restrict(&mut self, variable: Variable, most: Access) {
        for own in self.body.scope.iter_mut().filter(|own| own.id == variable.id) {
            own.access = own.access.min(most);
        }
    }

    /// Runs `build`, and then ends the borrows and the variables that it began.
    pub(super) fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.body.scope.clone();
        let built = build(self);
        self.body.scope = scope;
        built
    }

    /// An index into `base`, which is a variable if it is a slice.
    pub(super) fn position(&mut self, base: &Expr, size: usize) -> Expr {
        let (least, length) = match base.shape {
            Shape::Array(_, length) => (length, constant(Type::U64, length.into())),
            _ => (1, scalar(Type::U64, Node::Len(base.clone().into()))),
        };
        if !self.allows(Op::Rem, Type::U64) || self.chance(30) {
            let bound = least + u32::from(self.chance(WILD));
            return constant(Type::U64, self.below(bound as usize) as u128);
        }
        let free = self.scalar(Type::U64, size);
        if self.chance(WILD / 2) { free } else { combine(Op::Rem, free, length) }
    }

    /// Part of a variable, which stays borrowed with `access`.
    pub(super) fn borrow(&mut self, variable: Variable, access: Access, size: usize) -> Expr {
        let base = read(variable);
        // Rust lets a bound read an array that is being borrowed, but not one borrowed uniquely.
        let left = if access == Access::Write { Access::None } else { Access::Read };
        self.restrict(variable, left);
        let (from, to) = match (self.below(4), variable.shape) {
            (0, Shape::Array(_, length)) => {
                let to = 1 + self.below(length as usize);
                let from = constant(Type::U64, self.below(to) as u128);
                (Some(from), Some(constant(Type::U64, to as u128)))
            }
            (1, Shape::Array(..)) if self.allows(Op::SaturatingAdd, Type::U64) => {
                let last = self.position(&base, size);
                (None, Some(combine(Op::SaturatingAdd, last, constant(Type::U64, 1))))
            }
            (2, Shape::Array(..)) => (Some(self.position(&base, size)), None),
            (1 | 2, _) if access == Access::Read => (Some(self.position(&base, size)), None),
            _ => (None, None),
        };
        let (shape, from, to) = (Shape::Slice(base.ty()), from.map(Box::new), to.map(Box::new));
        Expr { shape, node: Node::Slice { base: base.into(), from, to } }
    }

    /// An argument for a slice parameter.
    pub(super) fn view(&mut self, ty: Type, access: Access, size: usize) -> Expr {
        if let Some(variable) = self.variable(access, holds(ty)) {
            return self.borrow(variable, access, size);
        }
        let elements: Vec<_> = (0..=self.below(3)).map(|_| self.scalar(ty, size / 3)).collect();
        let shape = Shape::Array(ty, elements.len() as u32);
        let base = Expr { shape, node: Node::Array(elements) }.into();
        Expr { shape: Shape::Slice(ty), node: Node::Slice { base, from: None, to: None } }
    }

    pub(super) fn element(&mut self, ty: Type, size: usize) -> Option<Expr> {
        let variable = self.variable(Access::Read, holds(ty));
        let (base, index) = self.scoped(|draft| {
            let base = match variable {
                Some(variable) if draft.has(Construct::Slice) && draft.chance(25) => {
                    let part = draft.borrow(variable, Access::Read, size - 1);
                    return Some((part, constant(Type::U64, draft.chance(WILD).into())));
                }
                Some(variable) => {
                    draft.restrict(variable, Access::Read);
                    read(variable)
                }
                None if draft.has(Construct::Array) && draft.chance(20) => {
                    let shape = Shape::Array(ty, 1 + draft.below(4) as u32);
                    let array = draft.value(shape, size / 2);
                    // Only a temporary is safe from what the index does.
                    (!matches!(array.node, Node::Local(_))).then_some(array)?
                }
                None => return None,
            };
            let index = draft.position(&base, size / 2);
            Some((base, index))
        })?;
        Some(scalar(ty, Node::Index { base: base.into(), index: index.into() }))
    }

    pub(super) fn length(&mut self, size: usize) -> Option<Expr> {
        let variable = self.variable(Access::Read, is_sequence)?;
        let base = match self.has(Construct::Slice) {
            true => self.scoped(|draft| draft.borrow(variable, Access::Read, size - 1)),
            false => read(variable),
        };
        Some(scalar(Type::U64, Node::Len(base.into())))
    }
}
