//! Arrays, slices and indices.

use super::check::{Checker, Typed};
use super::infer::{Access, Family, Form, Ty};
use super::{items, mistake};
use crate::lang::{Expr, Node, Op, Shape, Type, Value};
use syn::Result;

impl<'a> Checker<'a, '_> {
    pub fn array(&mut self, array: &'a syn::ExprArray) -> Result<Typed> {
        let length = items::bounded_length(array.elems.len(), &array.bracket_token.span.open())?;
        let ty = self.types.fresh(Family::Any);
        let mut elements = Vec::new();
        for element in &array.elems {
            elements.push(self.expect(element, Form::Scalar(ty))?);
        }
        self.typed(Form::Array(ty, length), Node::Array(elements))
    }

    pub fn filled_array(&mut self, array: &'a syn::ExprRepeat) -> Result<Typed> {
        let (ty, element) = self.scalar(&array.expr)?;
        self.typed(Form::Array(ty, items::length(&array.len)?), Node::Repeat(element.into()))
    }

    pub fn element(&self, form: Form, at: &syn::Expr) -> Result<Ty> {
        match form {
            Form::Array(ty, _) | Form::Slice(ty, _) => Ok(ty),
            _ => self.mismatch("an array or a slice", form, at),
        }
    }

    pub fn require_writable(&self, base: &Typed, at: &syn::Expr) -> Result<()> {
        match (base.form, &base.expr.node) {
            (Form::Slice(_, Access::Read), Node::Slice { base, .. })
                if let (Shape::Array(..), Node::Local(id)) = (base.shape, &base.node)
                    && self.locals[id.0].access == Access::Read =>
            {
                self.require_mut(*id, at)
            }
            (Form::Slice(_, Access::Read), _) => {
                mistake(at, "cannot write through a `&` slice; make it `&mut`")
            }
            (Form::Array(..), &Node::Local(id)) => self.require_mut(id, at),
            _ => Ok(()),
        }
    }

    /// An index or a bound, as a `u64`. A negative one becomes too large for any array.
    pub fn position(&mut self, at: &'a syn::Expr) -> Result<Expr> {
        let (ty, expr) = self.scalar(at)?;
        self.types.prefer(ty, Type::U64);
        match self.types.settle(ty) {
            Type::U64 => Ok(expr),
            other if other.is_integer() && other.bits() <= 64 => Ok(of_u64(Op::Cast, vec![expr])),
            _ => self.mismatch("an integer of at most 64 bits", Form::Scalar(ty), at),
        }
    }

    pub fn index(&mut self, index: &'a syn::ExprIndex) -> Result<Typed> {
        let base = self.expr(&index.expr)?;
        let ty = self.element(base.form, &index.expr)?;
        if let syn::Expr::Range(range) = &*index.index {
            return self.slice(base, ty, range);
        }
        let index = self.position(&index.index)?.into();
        self.typed(Form::Scalar(ty), Node::Index { base: base.expr.into(), index })
    }

    fn slice(&mut self, base: Typed, ty: Ty, range: &'a syn::ExprRange) -> Result<Typed> {
        let from = range.start.as_ref().map(|from| self.position(from)).transpose()?;
        let mut to = range.end.as_ref().map(|to| self.position(to)).transpose()?;
        if let syn::RangeLimits::Closed(_) = range.limits {
            // Saturating, so that `..=u64::MAX` is out of bounds and no overflow.
            let one = Expr::constant(Value::new(Type::U64, 1));
            to = to.map(|last| of_u64(Op::SaturatingAdd, vec![last, one]));
        }
        let access = match (base.form, &base.expr.node) {
            (Form::Slice(_, access), _) => access,
            (_, Node::Local(id)) => self.locals[id.0].access,
            _ => Access::Write,
        };
        let (base, from, to) = (base.expr.into(), from.map(Box::new), to.map(Box::new));
        self.typed(Form::Slice(ty, access), Node::Slice { base, from, to })
    }

    pub fn reference(&mut self, reference: &'a syn::ExprReference) -> Result<Typed> {
        let base = self.expr(&reference.expr)?;
        let ty = self.element(base.form, &reference.expr)?;
        let access = items::access(reference.mutability);
        if access == Access::Write {
            self.require_writable(&base, &reference.expr)?;
        }
        let node = match base.form {
            Form::Slice(..) => base.expr.node,
            _ => Node::Slice { base: base.expr.into(), from: None, to: None },
        };
        self.typed(Form::Slice(ty, access), node)
    }

    pub fn length(&mut self, base: &'a syn::Expr) -> Result<Typed> {
        let found = self.expr(base)?;
        self.element(found.form, base)?;
        self.typed(Type::U64, Node::Len(found.expr.into()))
    }
}

fn of_u64(op: Op, operands: Vec<Expr>) -> Expr {
    Expr { shape: Shape::Scalar(Type::U64), node: Node::Op(op, operands) }
}
