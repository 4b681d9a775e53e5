//! Locals, statements and control flow.

use super::{Home, Lowered, Lowering, clif_type};
use crate::lang::{Expr, LocalId, Node, Op, Place, Shape, Type};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, MemFlagsData, Value, types};

/// A block where paths meet, each bringing a value of one shape.
#[derive(Clone, Copy)]
pub(super) struct Join {
    block: Block,
    shape: Shape,
}

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Lowered {
        match &expr.node {
            Node::Const(bits) => Lowered::Scalar(self.constant(expr.ty(), *bits)),
            Node::Local(local) => {
                let value = self.local(*local);
                self.own(expr.shape, value)
            }
            Node::Op(op, operands) => self.operation(*op, operands, expr.ty()),
            Node::And(left, right) => self.short_circuit(left, right, false),
            Node::Or(left, right) => self.short_circuit(left, right, true),
            Node::Block(statements, tail) => {
                for statement in statements {
                    self.borrow(statement);
                }
                match tail {
                    Some(tail) => self.expr(tail),
                    None => self.placeholder(expr.shape),
                }
            }
            Node::Let(local, value) => self.assign(&Place::Local(*local), None, value),
            Node::Assign { place, op, value } => self.assign(place, *op, value),
            Node::If { condition, then, otherwise } => {
                self.branch(expr.shape, condition, then, otherwise.as_deref())
            }
            Node::While { condition, body } => self.repeat(condition, body),
            Node::Break | Node::Continue | Node::Return(_) => self.leave(expr),
            Node::Call(function, arguments) => self.call(*function, arguments),
            Node::Array(elements) => self.array(expr.shape, elements),
            Node::Repeat(element) => self.filled_array(expr.shape, element),
            Node::Index { base, index } => self.index(base, index),
            Node::Slice { base, from, to } => self.slice(base, from.as_deref(), to.as_deref()),
            Node::Len(base) => Lowered::Scalar(self.borrow(base).elements().1),
        }
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Value {
        self.expr(expr).scalar()
    }

    fn operation(&mut self, op: Op, operands: &[Expr], result: Type) -> Lowered {
        let operands: Vec<_> =
            operands.iter().map(|operand| (self.scalar(operand), operand.ty())).collect();
        Lowered::Scalar(self.apply(op, &operands, result))
    }

    pub(super) fn home(&mut self, shape: Shape) -> Home {
        match shape {
            Shape::Unit => Home::Nowhere,
            Shape::Scalar(ty) => Home::Scalar(self.builder.declare_var(clif_type(ty))),
            Shape::Array(..) => Home::Array(self.slot(shape)),
            Shape::Slice(_) => Home::Slice {
                address: self.builder.declare_var(types::I64),
                len: self.builder.declare_var(types::I64),
            },
        }
    }

    /// A local as it is, an array not copied.
    pub(super) fn local(&mut self, local: LocalId) -> Lowered {
        match self.frame.locals[local.0] {
            (_, Home::Nowhere) => Lowered::Unit,
            (_, Home::Scalar(variable)) => Lowered::Scalar(self.builder.use_var(variable)),
            (shape, Home::Array(slot)) => self.array_in(slot, shape),
            (_, Home::Slice { address, len }) => Lowered::Elements {
                address: self.builder.use_var(address),
                len: self.builder.use_var(len),
            },
        }
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Lowered) {
        match self.frame.locals[local.0] {
            (_, Home::Nowhere) => {}
            (_, Home::Scalar(variable)) => self.builder.def_var(variable, value.scalar()),
            (shape, Home::Array(slot)) => self.copy_into(slot, shape, value),
            (_, Home::Slice { address, len }) => {
                self.builder.def_var(address, value.elements().0);
                self.builder.def_var(len, value.elements().1);
            }
        }
    }

    fn assign(&mut self, place: &Place, op: Option<Op>, value: &Expr) -> Lowered {
        let given = self.borrow(value);
        let combine = |this: &mut Self, op, old, ty| {
            this.apply(op, &[(old, ty), (given.scalar(), value.ty())], ty)
        };
        match (place, op) {
            (&Place::Local(local), None) => self.bind(local, given),
            (&Place::Local(local), Some(op)) => {
                let old = self.local(local).scalar();
                let new = combine(self, op, old, self.frame.locals[local.0].0.element());
                self.bind(local, Lowered::Scalar(new));
            }
            (Place::Element(local, index), _) => {
                let ty = self.frame.locals[local.0].0.element();
                let index = self.scalar(index);
                let base = self.local(*local);
                let address = self.element_address(base, index, ty);
                let new = match op {
                    None => given.scalar(),
                    Some(op) => {
                        let old = self.builder.ins().load(
                            clif_type(ty),
                            MemFlagsData::trusted(),
                            address,
                            0,
                        );
                        combine(self, op, old, ty)
                    }
                };
                self.builder.ins().store(MemFlagsData::trusted(), new, address, 0);
            }
        }
        Lowered::Unit
    }

    /// `decisive` is the value of `left` that settles the result.
    fn short_circuit(&mut self, left: &Expr, right: &Expr, decisive: bool) -> Lowered {
        let left = self.scalar(left);
        let (rest, join) = (self.builder.create_block(), self.join(Shape::Scalar(Type::Bool)));
        if decisive {
            self.builder.ins().brif(left, join.block, &[left.into()], rest, &[]);
        } else {
            self.builder.ins().brif(left, rest, &[], join.block, &[left.into()]);
        }
        self.enter(rest);
        let right = self.expr(right);
        self.jump_to(&join, right);
        self.resume_at(join)
    }

    fn branch(
        &mut self,
        shape: Shape,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Lowered {
        let condition = self.scalar(condition);
        let (yes, no, join) =
            (self.builder.create_block(), self.builder.create_block(), self.join(shape));
        self.builder.ins().brif(condition, yes, &[], no, &[]);
        for (block, arm) in [(yes, Some(then)), (no, otherwise)] {
            self.enter(block);
            let value = arm.map_or(Lowered::Unit, |arm| self.expr(arm));
            self.jump_to(&join, value);
        }
        self.resume_at(join)
    }

    fn repeat(&mut self, condition: &Expr, body: &Expr) -> Lowered {
        let [head, round, end] = [(); 3].map(|()| self.builder.create_block());
        self.builder.ins().jump(head, &[]);
        self.builder.switch_to_block(head);
        let condition = self.scalar(condition);
        self.builder.ins().brif(condition, round, &[], end, &[]);
        self.enter(round);
        self.frame.loops.push((head, end));
        self.expr(body);
        self.frame.loops.pop();
        self.builder.ins().jump(head, &[]);
        self.builder.seal_block(head);
        self.enter(end);
        Lowered::Unit
    }

    /// `break`, `continue` or `return`. What follows goes into a block that nothing reaches.
    fn leave(&mut self, expr: &Expr) -> Lowered {
        if let Node::Return(value) = &expr.node {
            let value = value.as_ref().map_or(Lowered::Unit, |value| self.borrow(value));
            let exit = self
                .frame
                .exit
                .unwrap_or_else(|| self.join(self.frame.result.expect("inside a body")));
            self.frame.exit = Some(exit);
            self.jump_to(&exit, value);
        } else {
            let &(head, end) = self.frame.loops.last().expect("inside a loop");
            self.builder.ins().jump(if expr.node == Node::Break { end } else { head }, &[]);
        }
        let unreachable = self.builder.create_block();
        self.enter(unreachable);
        self.placeholder(expr.shape)
    }

    /// A value for code that never runs.
    pub(super) fn placeholder(&mut self, shape: Shape) -> Lowered {
        match shape {
            Shape::Unit => Lowered::Unit,
            Shape::Scalar(ty) => Lowered::Scalar(self.constant(ty, 0)),
            Shape::Array(..) | Shape::Slice(_) => {
                let zero = self.constant(Type::U64, 0);
                Lowered::Elements { address: zero, len: zero }
            }
        }
    }

    fn join(&mut self, shape: Shape) -> Join {
        let block = self.builder.create_block();
        for ty in registers(shape) {
            self.builder.append_block_param(block, ty);
        }
        Join { block, shape }
    }

    pub(super) fn jump_to(&mut self, join: &Join, value: Lowered) {
        let arguments = Vec::from_iter(scatter(join.shape, value).into_iter().map(BlockArg::from));
        self.builder.ins().jump(join.block, &arguments);
    }

    pub(super) fn resume_at(&mut self, join: Join) -> Lowered {
        self.enter(join.block);
        let parameters = self.builder.block_params(join.block).to_vec();
        self.gather(join.shape, &mut parameters.into_iter())
    }

    /// The reverse of [`scatter`].
    pub(super) fn gather(
        &mut self,
        shape: Shape,
        values: &mut impl Iterator<Item = Value>,
    ) -> Lowered {
        let mut next = || values.next().expect("a value for each register");
        match shape {
            Shape::Unit => Lowered::Unit,
            Shape::Scalar(_) => Lowered::Scalar(next()),
            Shape::Array(_, len) => {
                Lowered::Elements { address: next(), len: self.constant(Type::U64, len.into()) }
            }
            Shape::Slice(_) => Lowered::Elements { address: next(), len: next() },
        }
    }
}

/// The types of the registers that carry a value. An array travels as its address.
pub(super) fn registers(shape: Shape) -> Vec<types::Type> {
    match shape {
        Shape::Unit => vec![],
        Shape::Scalar(ty) => vec![clif_type(ty)],
        Shape::Array(..) => vec![types::I64],
        Shape::Slice(_) => vec![types::I64; 2],
    }
}

/// A value as its [`registers`].
pub(super) fn scatter(shape: Shape, value: Lowered) -> Vec<Value> {
    match shape {
        Shape::Unit => vec![],
        Shape::Scalar(_) => vec![value.scalar()],
        Shape::Array(..) => vec![value.elements().0],
        Shape::Slice(_) => vec![value.elements().0, value.elements().1],
    }
}
