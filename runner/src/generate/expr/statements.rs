//! Statements, loops and functions.

use super::arrays::is_sequence;
use super::{Access, Callee, Construct, Draft, Variable, combine, constant, read, scalar, unit};
use crate::lang::{Expr, Function, FunctionId, Node, Op, Place, Shape, Syntax, Type};
use rand::Rng;

/// With at most four rounds a loop, this keeps a case to some thousands of steps.
const MAX_LOOP_NESTING: usize = 3;

impl<R: Rng> Draft<'_, R> {
    /// Statements of about `size`, and then whatever `tail` gives.
    pub(super) fn block(
        &mut self,
        size: usize,
        tail: impl FnOnce(&mut Self) -> Option<Expr>,
    ) -> Expr {
        self.scoped(|draft| {
            let mut statements = Vec::new();
            let mut left = if draft.has(Construct::Let) { size } else { 0 };
            while left > 0 {
                let own = 1 + draft.below(left.min(4 + size / 2));
                draft.statement(own, &mut statements);
                left -= own;
            }
            match tail(draft) {
                Some(tail) if tail.shape == Shape::Unit => {
                    statements.push(tail);
                    unit(Node::Block(statements, None))
                }
                Some(tail) if statements.is_empty() => tail,
                Some(tail) => {
                    Expr { shape: tail.shape, node: Node::Block(statements, Some(tail.into())) }
                }
                None => unit(Node::Block(statements, None)),
            }
        })
    }

    fn statement(&mut self, size: usize, statements: &mut Vec<Expr>) {
        let has_state = self.variable(Access::Write, |_| true).is_some();
        let idle = self.callees.iter().rfind(|callee| !callee.called).map(|callee| callee.result);
        let special = match self.below(12) {
            ..8 if let Some(shape) = idle => {
                self.call(shape, size).map(|call| self.bind(call, self.ownership()))
            }
            _ if !has_state => None,
            0..=2 if size > 1 => self.repeat(size, statements),
            3 | 4 => self.branch(size),
            5 => self.binding_of_slice(size),
            6 => None,
            _ => self.assignment(size),
        };
        statements.push(special.unwrap_or_else(|| {
            let shape = self.some_shape();
            let value = self.value(shape, size - 1);
            self.bind(value, self.ownership())
        }));
    }

    fn ownership(&self) -> Access {
        if self.has(Construct::Assign) { Access::Write } else { Access::Read }
    }

    fn bind(&mut self, value: Expr, access: Access) -> Expr {
        unit(Node::Let(self.declare(value.shape, access).id, value.into()))
    }

    fn binding_of_slice(&mut self, size: usize) -> Option<Expr> {
        let access = self.pick(&[Access::Read, Access::Write])?;
        let array = self.variable(access, is_sequence).filter(|_| self.has(Construct::Slice))?;
        let value = self.borrow(array, access, size - 1);
        Some(self.bind(value, access))
    }

    fn assignment(&mut self, size: usize) -> Option<Expr> {
        let variable = self.variable(Access::Write, |_| true)?;
        let ty = variable.shape.element();
        let (place, size) = match variable.shape {
            Shape::Scalar(_) => (Place::Local(variable.id), size),
            Shape::Array(..) if self.chance(20) => {
                let (place, value) = (Place::Local(variable.id), self.value(variable.shape, size));
                return Some(unit(Node::Assign { place, op: None, value: value.into() }));
            }
            _ => return Some(self.store(variable, size)),
        };
        let (op, value) = self.update(ty, size);
        Some(unit(Node::Assign { place, op, value }))
    }

    fn store(&mut self, variable: Variable, size: usize) -> Expr {
        // The parser numbers the index's variables before the value's.
        let index = self.scoped(|draft| {
            draft.restrict(variable, Access::Read);
            draft.position(&read(variable), size / 3)
        });
        let (op, value) = self.update(variable.shape.element(), size - size / 3);
        unit(Node::Assign { place: Place::Element(variable.id, index.into()), op, value })
    }

    /// The operator, if any, and the right side of an assignment to a scalar.
    fn update(&mut self, ty: Type, size: usize) -> (Option<Op>, Box<Expr>) {
        let compound = |&op: &Op| {
            matches!(op.signature().syntax, Syntax::Infix(_))
                && op.signature().result == crate::lang::Yield::Same
                && self.allows(op, ty)
        };
        let ops = Vec::from_iter(self.generator.config.ops.iter().copied().filter(compound));
        // Nothing tames the left side of these, so they trap often.
        let risky = |op| ty.is_integer() && matches!(op, Op::Add | Op::Sub | Op::Mul);
        match self.pick(&ops) {
            Some(op) if self.chance(if risky(op) { 10 } else { 50 }) => {
                (Some(op), self.later_operand(op, op.signature().rest[0], ty, size - 1).into())
            }
            _ => (None, self.scalar(ty, size).into()),
        }
    }

    fn branch(&mut self, size: usize) -> Option<Expr> {
        self.has_conditions().then(|| {
            let (first, rest) = self.split(size);
            let condition = self.scalar(Type::Bool, 1 + first / 2).into();
            let then = self.block(rest, |draft| draft.exit(rest == 0)).into();
            let otherwise = (first > 1).then(|| self.block(first / 2, |_| None).into());
            unit(Node::If { condition, then, otherwise })
        })
    }

    /// Perhaps a `break`, a `continue` or a `return`.
    fn exit(&mut self, wanted: bool) -> Option<Expr> {
        if self.body.may_jump && (wanted || self.chance(50)) {
            return Some(unit(if self.chance(50) { Node::Break } else { Node::Continue }));
        }
        let shape = self.body.result.filter(|_| self.has(Construct::Call))?;
        (wanted || self.chance(15)).then(|| unit(Node::Return(Some(self.value(shape, 1).into()))))
    }

    /// An integer type that can count rounds or calls with `step`.
    fn counter_type(&mut self, step: Op) -> Option<Type> {
        let ty = self.pick(&self.generator.integers)?;
        (self.allows(step, ty) && self.allows(Op::Lt, ty)).then_some(ty)
    }

    /// A number from 0 to 4.
    fn few(&mut self, ty: Type) -> Expr {
        if self.allows(Op::BitAnd, ty) && self.chance(60) {
            let free = self.scalar(ty, 0);
            self.masked(free, 3)
        } else {
            constant(ty, self.below(5) as u128)
        }
    }

    /// Gives the loop, after adding its counter to `statements`.
    fn repeat(&mut self, size: usize, statements: &mut Vec<Expr>) -> Option<Expr> {
        if !self.has(Construct::While) || self.body.loops == MAX_LOOP_NESTING {
            return None;
        }
        let ty = self.counter_type(Op::Add)?;
        let rounds = self.few(ty);
        let counter = self.declare(Shape::Scalar(ty), Access::Read);
        statements.push(unit(Node::Let(counter.id, constant(ty, 0).into())));
        let condition = less(read(counter), rounds).into();
        let could_jump = std::mem::replace(&mut self.body.may_jump, true);
        self.body.loops += 1;
        let mut body = self.block(size, |_| None);
        self.body.loops -= 1;
        self.body.may_jump = could_jump;
        if let Node::Block(inside, _) = &mut body.node {
            // It comes first, where no `continue` can skip it.
            let (place, value) = (Place::Local(counter.id), constant(ty, 1).into());
            inside.insert(0, unit(Node::Assign { place, op: Some(Op::Add), value }));
        }
        Some(unit(Node::While { condition, body: body.into() }))
    }

    pub(super) fn call(&mut self, result: Shape, size: usize) -> Option<Expr> {
        // Calls from the loops of a helper would multiply with those of its callers.
        if self.body.inputs == 0 && self.body.loops > 0 {
            return None;
        }
        let fitting = (0..self.callees.len()).filter(|&place| self.callees[place].result == result);
        let place = self.pick(&Vec::from_iter(fitting))?;
        self.callees[place].called = true;
        let callee = self.callees[place].clone();
        let depth = callee.recursive.then(|| self.few(callee.params[0].shape.element()));
        Some(self.call_with(FunctionId(1 + place), &callee, depth, size - 1))
    }

    fn call_with(
        &mut self,
        id: FunctionId,
        callee: &Callee,
        depth: Option<Expr>,
        size: usize,
    ) -> Expr {
        let mut arguments = Vec::from_iter(depth);
        let share = size / callee.params.len();
        self.scoped(|draft| {
            for param in &callee.params[arguments.len()..] {
                arguments.push(match param.shape {
                    Shape::Slice(ty) => draft.view(ty, param.access, share),
                    shape => draft.value(shape, share),
                });
            }
        });
        Expr { shape: callee.result, node: Node::Call(id, arguments) }
    }

    /// A function that may call the earlier ones, and itself.
    pub(super) fn helper(&mut self, size: usize) -> Function {
        let id = FunctionId(1 + self.callees.len());
        let recurses = self.has_conditions() && self.has(Construct::Let) && self.chance(25);
        let depth = self.counter_type(Op::Sub).filter(|_| recurses);
        let depth = depth.map(|ty| self.declare(Shape::Scalar(ty), Access::Read));
        // Sometimes more than any ISA passes in registers.
        let most = if self.chance(10) { 12 } else { 3 };
        for _ in 0..=self.below(most) {
            let (shape, access) = match self.some_shape() {
                Shape::Array(ty, _) if self.has(Construct::Slice) && self.chance(60) => (
                    Shape::Slice(ty),
                    if self.chance(50) { self.ownership() } else { Access::Read },
                ),
                shape => (shape, self.ownership()),
            };
            self.declare(shape, access);
        }
        let result = self.some_shape();
        let callee = Callee {
            params: self.body.scope.clone(),
            result,
            recursive: depth.is_some(),
            called: false,
        };
        self.body.result = Some(result);
        let (first, rest) = self.split(size);
        let body = self.block(first, |draft| {
            Some(match depth {
                Some(depth) => draft.recursion(id, &callee, depth, rest),
                None => draft.summary(result, rest + 1),
            })
        });
        let function = self.finish(format!("f{}", id.0), callee.params.len(), body);
        self.callees.push(callee);
        function
    }

    /// `if depth < 1 { .. } else { let v = f(depth - 1, ..); .. }`
    fn recursion(&mut self, id: FunctionId, callee: &Callee, depth: Variable, size: usize) -> Expr {
        let (shape, one) = (callee.result, constant(depth.shape.element(), 1));
        let condition = less(read(depth), one.clone()).into();
        let then = self.value(shape, 0).into();
        let node = self.scoped(|draft| {
            let call =
                draft.call_with(id, callee, Some(combine(Op::Sub, read(depth), one)), size / 2);
            Node::Block(
                vec![draft.bind(call, Access::Read)],
                Some(draft.value(shape, 1 + size / 2).into()),
            )
        });
        let otherwise = Some(Expr { shape, node }.into());
        Expr { shape, node: Node::If { condition, then, otherwise } }
    }
}

fn less(left: Expr, right: Expr) -> Expr {
    scalar(Type::Bool, Node::Op(Op::Lt, vec![left, right]))
}
