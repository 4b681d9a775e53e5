//! Flattens a program into instructions, so that running it needs no recursion.
//!
//! Every expression leaves its value in a register. For an array or a slice that value is a view
//! of memory, and each array variable and temporary has memory of its own in the function's frame.

use super::kernel::Kernel;
use super::operators::kernel;
use crate::lang::{Expr, Function, Local, LocalId, Node, Op, Place, Shape, Type};

pub type Register = usize;

pub struct Routine {
    pub code: Vec<Instruction>,
    pub registers: usize,
    /// The frame's memory, as the folder lays it out.
    pub memory: usize,
    /// The size of the same arrays on a target.
    pub array_bytes: usize,
}

/// What an operation does with the mark of a NaN that arithmetic made.
#[derive(Clone, Copy)]
pub enum Nan {
    Ignores,
    /// Marks a result of this type if it is a NaN.
    Makes(Type),
    /// Passes on the mark of the first operand.
    Keeps,
    /// The same, and shows the sign of the second.
    CopiesSign,
    Shows,
}

pub enum Instruction {
    Const {
        to: Register,
        ty: Type,
        bits: u128,
    },
    Move {
        to: Register,
        from: Register,
    },
    Apply {
        to: Register,
        operands: [Register; 3],
        kernel: Box<dyn Kernel>,
        nan: Nan,
    },
    Jump(usize),
    JumpIf {
        condition: Register,
        is: bool,
        target: usize,
    },
    Call {
        to: Register,
        function: usize,
        arguments: Box<[Register]>,
    },
    Return(Register),
    /// A view of the frame's memory.
    View {
        to: Register,
        offset: usize,
        length: u32,
    },
    Narrow {
        to: Register,
        view: Register,
        bounds: [Option<Register>; 2],
        ty: Type,
    },
    Length {
        to: Register,
        view: Register,
    },
    Load {
        to: Register,
        view: Register,
        index: Register,
        ty: Type,
    },
    Store {
        view: Register,
        index: Register,
        value: Register,
        ty: Type,
    },
    Fill {
        view: Register,
        value: Register,
        ty: Type,
    },
    Copy {
        view: Register,
        from: Register,
        ty: Type,
    },
}

/// The bytes of an element in the folder's memory. A float's mark is in its ninth.
pub const fn stride(ty: Type) -> usize {
    if ty.is_float() { 9 } else { ty.bytes() }
}

struct Loop {
    start: usize,
    breaks: Vec<usize>,
}

struct Flattener<'a> {
    locals: &'a [Local],
    routine: Routine,
    /// The first register that is free. Those of the locals come first, by their ids.
    free: Register,
    /// For each local, whether it is ever assigned to.
    assigned: Vec<bool>,
    loops: Vec<Loop>,
}

pub fn flatten(function: &Function) -> Routine {
    let free = function.locals.len();
    let mut assigned = vec![false; free];
    function.body.visit(&mut |expr| {
        if let Node::Assign { place: Place::Local(local), .. } = expr.node {
            assigned[local.0] = true;
        }
    });
    let routine = Routine { code: Vec::new(), registers: free, memory: 0, array_bytes: 0 };
    let mut flattener =
        Flattener { locals: &function.locals, routine, free, assigned, loops: Vec::new() };
    // An array parameter is a view of the copy that the caller made.
    for (register, local) in function.locals.iter().enumerate().skip(function.params) {
        if let Shape::Array(..) = local.shape {
            flattener.allocate(register, local.shape);
        }
    }
    let result = flattener.place(&function.body);
    flattener.emit(Instruction::Return(result));
    flattener.routine
}

impl Flattener<'_> {
    fn emit(&mut self, instruction: Instruction) -> usize {
        self.routine.code.push(instruction);
        self.routine.code.len() - 1
    }

    /// Points an earlier jump at the next instruction.
    fn land(&mut self, jump: usize) {
        let here = self.routine.code.len();
        if let Instruction::Jump(target) | Instruction::JumpIf { target, .. } =
            &mut self.routine.code[jump]
        {
            *target = here;
        }
    }

    fn temporary(&mut self) -> Register {
        self.free += 1;
        self.routine.registers = self.routine.registers.max(self.free);
        self.free - 1
    }

    fn allocate(&mut self, to: Register, array: Shape) {
        let Shape::Array(ty, length) = array else { unreachable!("{array:?} is no array") };
        self.emit(Instruction::View { to, offset: self.routine.memory, length });
        self.routine.memory += stride(ty) * length as usize;
        self.routine.array_bytes += ty.bytes() * length as usize;
    }

    /// A register with the value of `expr`, which later operands cannot change.
    fn value(&mut self, expr: &Expr) -> Register {
        match (&expr.node, expr.shape) {
            (Node::Local(local), Shape::Scalar(_) | Shape::Slice(_)) if !self.assigned[local.0] => {
                local.0
            }
            _ => {
                let to = self.temporary();
                self.expr(expr, to);
                to
            }
        }
    }

    /// Like [`Self::value`], but a variable is not copied.
    fn place(&mut self, expr: &Expr) -> Register {
        match expr.node {
            Node::Local(local) => local.0,
            _ => self.value(expr),
        }
    }

    /// The array or slice to index: an array in a variable is used in place.
    fn view(&mut self, base: &Expr) -> Register {
        if let Shape::Array(..) = base.shape { self.place(base) } else { self.value(base) }
    }

    fn effect(&mut self, expr: &Expr) {
        let free = self.free;
        self.place(expr);
        self.free = free;
    }

    fn expr(&mut self, expr: &Expr, to: Register) {
        let free = self.free;
        match &expr.node {
            Node::Const(bits) => {
                _ = self.emit(Instruction::Const { to, ty: expr.ty(), bits: *bits })
            }
            Node::Local(local) => self.duplicate(to, local.0, expr.shape),
            Node::Op(op, operands) => self.operation(*op, operands, expr.ty(), to),
            Node::And(left, right) => self.lazy(left, false, right, to),
            Node::Or(left, right) => self.lazy(left, true, right, to),
            Node::Block(statements, tail) => {
                statements.iter().for_each(|statement| self.effect(statement));
                tail.iter().for_each(|tail| self.expr(tail, to));
            }
            Node::Let(local, value)
            | Node::Assign { place: Place::Local(local), op: None, value } => {
                self.set(*local, value);
            }
            Node::Assign { place, op, value } => self.update(place, *op, value),
            Node::If { condition, then, otherwise } => {
                self.branch(condition, then, otherwise.as_deref(), to);
            }
            Node::While { condition, body } => self.repeat(condition, body),
            Node::Break | Node::Continue => self.jump(&expr.node),
            Node::Return(value) => {
                let value = value.as_ref().map_or(to, |value| self.place(value));
                self.emit(Instruction::Return(value));
            }
            Node::Call(function, arguments) => self.call(function.0, arguments, expr.shape, to),
            _ => self.of_arrays(expr, to),
        }
        self.free = free;
    }

    fn duplicate(&mut self, to: Register, from: Register, shape: Shape) {
        match shape {
            Shape::Unit => {}
            Shape::Array(ty, _) => {
                self.allocate(to, shape);
                self.emit(Instruction::Copy { view: to, from, ty });
            }
            _ => _ = self.emit(Instruction::Move { to, from }),
        }
    }

    fn operation(&mut self, op: Op, operands: &[Expr], result: Type, to: Register) {
        let first = operands[0].ty();
        // A cast to the same type is no arithmetic, so it keeps a NaN as it is.
        if op == Op::Cast && first == result {
            return self.expr(&operands[0], to);
        }
        let mut registers = [self.value(&operands[0]); 3];
        for (register, operand) in registers.iter_mut().zip(operands).skip(1) {
            *register = self.value(operand);
        }
        let second = operands.get(1).map_or(first, Expr::ty);
        self.apply(op, registers, [first, second, result], to);
    }

    fn apply(&mut self, op: Op, operands: [Register; 3], types: [Type; 3], to: Register) {
        let [first, second, result] = types;
        let nan = match op {
            Op::ToBits => Nan::Shows,
            _ if !result.is_float() || op == Op::FromBits => Nan::Ignores,
            Op::Neg | Op::Abs => Nan::Keeps,
            Op::Copysign => Nan::CopiesSign,
            _ => Nan::Makes(result),
        };
        self.emit(Instruction::Apply {
            to,
            operands,
            kernel: kernel(op, first, second, result),
            nan,
        });
    }

    fn lazy(&mut self, left: &Expr, decisive: bool, right: &Expr, to: Register) {
        self.expr(left, to);
        let skip = self.emit(Instruction::JumpIf { condition: to, is: decisive, target: 0 });
        self.expr(right, to);
        self.land(skip);
    }

    fn set(&mut self, local: LocalId, value: &Expr) {
        let from = self.place(value);
        match value.shape {
            Shape::Array(ty, _) => _ = self.emit(Instruction::Copy { view: local.0, from, ty }),
            shape => self.duplicate(local.0, from, shape),
        }
    }

    fn update(&mut self, place: &Place, op: Option<Op>, value: &Expr) {
        let (Place::Local(local) | Place::Element(local, _)) = place;
        let ty = self.locals[local.0].shape.element();
        let types = [ty, value.ty(), ty];
        let mut value = self.value(value);
        match (place, op) {
            (Place::Local(local), Some(op)) => {
                self.apply(op, [local.0, value, local.0], types, local.0)
            }
            (Place::Local(_), None) => unreachable!("a plain assignment is no update"),
            (Place::Element(local, index), _) => {
                let (view, index) = (local.0, self.place(index));
                if let Some(op) = op {
                    let to = self.temporary();
                    self.emit(Instruction::Load { to, view, index, ty });
                    self.apply(op, [to, value, to], types, to);
                    value = to;
                }
                self.emit(Instruction::Store { view, index, value, ty });
            }
        }
    }

    fn unless(&mut self, condition: &Expr) -> usize {
        let condition = self.place(condition);
        self.emit(Instruction::JumpIf { condition, is: false, target: 0 })
    }

    fn branch(&mut self, condition: &Expr, then: &Expr, otherwise: Option<&Expr>, to: Register) {
        let mut skip = self.unless(condition);
        self.expr(then, to);
        if let Some(otherwise) = otherwise {
            let end = self.emit(Instruction::Jump(0));
            self.land(std::mem::replace(&mut skip, end));
            self.expr(otherwise, to);
        }
        self.land(skip);
    }

    fn repeat(&mut self, condition: &Expr, body: &Expr) {
        let start = self.routine.code.len();
        let breaks = vec![self.unless(condition)];
        self.loops.push(Loop { start, breaks });
        self.effect(body);
        self.emit(Instruction::Jump(start));
        for jump in self.loops.pop().into_iter().flat_map(|finished| finished.breaks) {
            self.land(jump);
        }
    }

    fn jump(&mut self, node: &Node) {
        let innermost = self.loops.last_mut().expect("the parser keeps jumps inside loops");
        if let Node::Break = node {
            innermost.breaks.push(self.routine.code.len());
        }
        self.routine.code.push(Instruction::Jump(innermost.start));
    }

    fn call(&mut self, function: usize, arguments: &[Expr], result: Shape, to: Register) {
        let arguments = arguments.iter().map(|argument| self.value(argument)).collect();
        // A returned array lies in the callee's frame, which the next call overwrites.
        let from = self.temporary();
        self.emit(Instruction::Call { to: from, function, arguments });
        self.duplicate(to, from, result);
    }

    fn of_arrays(&mut self, expr: &Expr, to: Register) {
        let ty = expr.ty();
        let last = match &expr.node {
            Node::Array(elements) => return self.array(elements, expr.shape, to),
            Node::Repeat(element) => {
                let value = self.place(element);
                self.allocate(to, expr.shape);
                Instruction::Fill { view: to, value, ty }
            }
            Node::Index { base, index } => {
                Instruction::Load { to, view: self.view(base), index: self.place(index), ty }
            }
            Node::Slice { base, from, to: end } => {
                let view = self.view(base);
                let bounds = [from, end].map(|bound| bound.as_ref().map(|it| self.value(it)));
                Instruction::Narrow { to, view, bounds, ty }
            }
            Node::Len(base) => Instruction::Length { to, view: self.view(base) },
            other => unreachable!("{other:?} is not about arrays"),
        };
        self.emit(last);
    }

    fn array(&mut self, elements: &[Expr], shape: Shape, view: Register) {
        self.allocate(view, shape);
        let (index, value) = (self.temporary(), self.temporary());
        for (bits, element) in (0..).zip(elements) {
            self.expr(element, value);
            self.emit(Instruction::Const { to: index, ty: Type::U64, bits });
            self.emit(Instruction::Store { view, index, value, ty: element.ty() });
        }
    }
}
