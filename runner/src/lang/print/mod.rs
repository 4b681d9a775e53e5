//! Programs as source text, which parses back to an equal tree given the same inputs.
//!
//! That holds for trees in the form that the parser gives. Any other tree whose names resolve as
//! its ids do parses back to one with the same meaning.

mod mutability;
mod precedence;

use super::{Expr, FunctionId, LocalId, Node, Op, Operand, Place, Program, Shape, Syntax};
use super::{Type, Value};
use mutability::Mutability;
use precedence::{Level, ends_in_type};
use std::fmt::{self, Result};

/// Deeper blocks are not indented further, or the text would grow with the square of the depth.
const MAX_INDENT: usize = 12;

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> Result {
        let mutability = Mutability::of(self);
        let mut printer =
            Printer { out, program: self, mutability, function: FunctionId(0), indent: 0 };
        for id in 1..self.functions.len() {
            printer.function(FunctionId(id))?;
        }
        printer.function = FunctionId(0);
        printer.contents(&self.entry().body, Context::Free)
    }
}

/// What the place of an expression says about it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// Nothing, so a literal needs its suffix.
    Free,
    /// Its type.
    Typed,
    /// That it is a slice which will be written through.
    Written,
}

struct Printer<'a, 'f> {
    out: &'a mut fmt::Formatter<'f>,
    program: &'a Program,
    mutability: Mutability,
    function: FunctionId,
    indent: usize,
}

impl<'a> Printer<'a, '_> {
    fn text(&mut self, text: &str) -> Result {
        self.out.write_str(text)
    }

    fn line(&mut self) -> Result {
        write!(self.out, "\n{:1$}", "", 4 * self.indent.min(MAX_INDENT))
    }

    fn name(&self, local: LocalId) -> &'a str {
        &self.program.functions[self.function.0].locals[local.0].name
    }

    /// The context of a value that is stored in a local.
    fn stored_in(&self, function: FunctionId, local: LocalId) -> Context {
        let shape = self.program.functions[function.0].locals[local.0].shape;
        let written = self.mutability.written.contains(&(function, local));
        if written && matches!(shape, Shape::Slice(_)) { Context::Written } else { Context::Typed }
    }

    fn function(&mut self, id: FunctionId) -> Result {
        let function = &self.program.functions[id.0];
        self.function = id;
        write!(self.out, "fn {}(", function.name)?;
        for param in 0..function.params {
            self.text(if param > 0 { ", " } else { "" })?;
            self.declaration(LocalId(param))?;
        }
        self.text(") ")?;
        if function.result != Shape::Unit {
            write!(self.out, "-> {} ", spell(function.result, Context::Typed))?;
        }
        self.braced(&function.body, Context::Typed)?;
        self.line()
    }

    fn declaration(&mut self, local: LocalId) -> Result {
        let variable = (self.function, local);
        let shape = self.program.functions[self.function.0].locals[local.0].shape;
        let mutable = self.mutability.assigned.contains(&variable)
            || matches!(shape, Shape::Array(..)) && self.mutability.written.contains(&variable);
        let (name, ty) = (self.name(local), spell(shape, self.stored_in(self.function, local)));
        write!(self.out, "{}{name}: {ty}", if mutable { "mut " } else { "" })
    }

    fn braced(&mut self, expr: &Expr, context: Context) -> Result {
        match &expr.node {
            Node::Block(statements, None) if statements.is_empty() => self.text("{}"),
            Node::Block(..) => {
                self.text("{")?;
                self.indent += 1;
                self.line()?;
                self.contents(expr, context)?;
                self.indent -= 1;
                self.line()?;
                self.text("}")
            }
            _ => {
                self.text("{ ")?;
                self.contents(expr, context)?;
                self.text(" }")
            }
        }
    }

    /// The inside of a block.
    fn contents(&mut self, expr: &Expr, context: Context) -> Result {
        let (statements, tail) = match &expr.node {
            Node::Block(statements, tail) => (&statements[..], tail.as_deref()),
            _ if expr.shape == Shape::Unit => (std::slice::from_ref(expr), None),
            _ => (&[][..], Some(expr)),
        };
        for (place, statement) in statements.iter().enumerate() {
            self.expr(statement, Context::Free)?;
            let braced =
                matches!(statement.node, Node::If { .. } | Node::While { .. } | Node::Block(..));
            self.text(if braced && statement.shape == Shape::Unit { "" } else { ";" })?;
            if place + 1 < statements.len() || tail.is_some() {
                self.line()?;
            }
        }
        tail.map_or(Ok(()), |tail| self.expr(tail, context))
    }

    fn enclosed(&mut self, parentheses: bool, expr: &Expr, context: Context) -> Result {
        self.text(if parentheses { "(" } else { "" })?;
        self.expr(expr, context)?;
        self.text(if parentheses { ")" } else { "" })
    }

    fn at_least(&mut self, level: Level, expr: &Expr, context: Context) -> Result {
        self.enclosed(Level::of(expr) < level, expr, context)
    }

    fn list(&mut self, list: &[Expr], context: impl Fn(&Self, usize) -> Context) -> Result {
        for (place, item) in list.iter().enumerate() {
            self.text(if place > 0 { ", " } else { "" })?;
            self.expr(item, context(self, place))?;
        }
        Ok(())
    }

    fn expr(&mut self, expr: &Expr, context: Context) -> Result {
        match &expr.node {
            Node::Const(bits) => self.constant(Value::new(expr.ty(), *bits), context),
            Node::Local(local) => self.text(self.name(*local)),
            Node::Op(op, operands) => self.operation(*op, operands, expr.ty()),
            Node::And(left, right) => self.lazy(left, " && ", Level::And, right),
            Node::Or(left, right) => self.lazy(left, " || ", Level::Or, right),
            Node::Block(..) => self.braced(expr, context),
            Node::Let(local, value) => {
                self.text("let ")?;
                self.declaration(*local)?;
                self.text(" = ")?;
                self.expr(value, self.stored_in(self.function, *local))
            }
            Node::Assign { place, op, value } => self.assign(place, *op, value),
            Node::If { condition, then, otherwise } => {
                self.guarded("if ", condition, then, context)?;
                let Some(otherwise) = otherwise else { return Ok(()) };
                self.text(" else ")?;
                match otherwise.node {
                    Node::If { .. } => self.expr(otherwise, context),
                    _ => self.braced(otherwise, context),
                }
            }
            Node::While { condition, body } => self.guarded("while ", condition, body, context),
            Node::Break => self.text("break"),
            Node::Continue => self.text("continue"),
            Node::Return(None) => self.text("return"),
            Node::Return(Some(value)) => {
                self.text("return ")?;
                self.expr(value, if self.function.0 == 0 { Context::Free } else { Context::Typed })
            }
            Node::Call(callee, arguments) => {
                write!(self.out, "{}(", self.program.functions[callee.0].name)?;
                self.list(arguments, |printer, param| printer.stored_in(*callee, LocalId(param)))?;
                self.text(")")
            }
            Node::Array(_) | Node::Repeat(_) => self.array(expr, context),
            Node::Index { base, index } => {
                self.base(base)?;
                self.subscript(index)
            }
            Node::Slice { base, from, to } => {
                self.text(if context == Context::Written { "&mut " } else { "&" })?;
                match (base.shape, from, to) {
                    (Shape::Array(..), None, None) => self.base(base),
                    _ => self.base(expr),
                }
            }
            Node::Len(base) => {
                self.base(base)?;
                self.text(".len()")
            }
        }
    }

    fn constant(&mut self, value: Value, context: Context) -> Result {
        let text = value.to_string();
        self.text(&text)?;
        let number = text.ends_with(|last: char| last.is_ascii_digit());
        self.text(if number && context == Context::Free { value.ty.into() } else { "" })
    }

    fn lazy(&mut self, left: &Expr, symbol: &str, level: Level, right: &Expr) -> Result {
        self.at_least(level, left, Context::Free)?;
        self.text(symbol)?;
        self.enclosed(Level::of(right) <= level, right, Context::Free)
    }

    fn guarded(&mut self, word: &str, condition: &Expr, body: &Expr, context: Context) -> Result {
        self.text(word)?;
        self.at_least(Level::Or, condition, Context::Free)?;
        self.text(" ")?;
        self.braced(body, context)
    }

    fn assign(&mut self, place: &Place, op: Option<Op>, value: &Expr) -> Result {
        let (Place::Local(local) | Place::Element(local, _)) = *place;
        self.text(self.name(local))?;
        if let Place::Element(_, index) = place {
            self.subscript(index)?;
        }
        let (symbol, context) = match op.map(|op| (op, op.signature().syntax)) {
            Some((op, Syntax::Infix(symbol))) => (symbol, later_operand(op, value)),
            _ => ("", self.stored_in(self.function, local)),
        };
        write!(self.out, " {symbol}= ")?;
        self.expr(value, context)
    }

    fn array(&mut self, array: &Expr, context: Context) -> Result {
        match (&array.node, array.shape) {
            (Node::Array(elements), _) if !elements.is_empty() || context == Context::Typed => {
                self.text("[")?;
                self.list(elements, |_, place| if place == 0 { context } else { Context::Typed })?;
                self.text("]")
            }
            (Node::Repeat(element), Shape::Array(_, length)) => {
                self.text("[")?;
                self.expr(element, context)?;
                write!(self.out, "; {length}]")
            }
            // Nothing else would say the type of an empty array.
            _ => {
                self.text("[")?;
                self.constant(Value::new(array.ty(), 0), Context::Free)?;
                self.text("; 0]")
            }
        }
    }

    /// What stands before `[` or `.len()`, where a slice needs no `&`.
    fn base(&mut self, expr: &Expr) -> Result {
        let Node::Slice { base, from, to } = &expr.node else {
            return self.at_least(Level::Postfix, expr, Context::Free);
        };
        self.base(base)?;
        for (before, bound) in [("[", from), ("..", to)] {
            self.text(before)?;
            if let Some(bound) = bound {
                self.at_least(Level::Or, bound, Context::Typed)?;
            }
        }
        self.text("]")
    }

    fn subscript(&mut self, index: &Expr) -> Result {
        self.text("[")?;
        self.expr(index, Context::Typed)?;
        self.text("]")
    }

    fn operation(&mut self, op: Op, operands: &[Expr], result: Type) -> Result {
        let first = &operands[0];
        match op.signature().syntax {
            Syntax::Infix(symbol) => return self.infix(op, first, symbol, &operands[1]),
            Syntax::Prefix(symbol) => {
                self.text(symbol)?;
                // Without parentheses, the sign would become part of the constant.
                let fuses =
                    op == Op::Neg && matches!(first.node, Node::Const(_) | Node::Op(Op::Neg, _));
                let parentheses = fuses || Level::of(first) < Level::Prefix;
                return self.enclosed(parentheses, first, Context::Free);
            }
            Syntax::As => {
                self.at_least(Level::Cast, first, Context::Free)?;
                return write!(self.out, " as {result}");
            }
            Syntax::Method => {
                self.at_least(Level::Postfix, first, Context::Free)?;
                write!(self.out, ".{op}(")?;
                self.list(&operands[1..], |_, place| later_operand(op, &operands[1 + place]))?;
                return self.text(")");
            }
            Syntax::Function => write!(self.out, "{op}"),
            Syntax::Turbofish => write!(self.out, "{op}::<{result}>"),
            Syntax::Associated => write!(self.out, "{result}::{op}"),
        }?;
        self.enclosed(true, first, Context::Free)
    }

    fn infix(&mut self, op: Op, left: &Expr, symbol: &str, right: &Expr) -> Result {
        let level = Level::of_op(op);
        let typed_by_right = level != Level::Shift
            && matches!(right.node, Node::Local(_) | Node::Call(..) | Node::Index { .. });
        let constant = matches!(left.node, Node::Const(_));
        let context = if constant && typed_by_right { Context::Typed } else { Context::Free };
        let parentheses = Level::of(left) < level
            || (level == Level::Compare && Level::of(left) == level)
            || (matches!(op, Op::Lt | Op::Shl) && ends_in_type(left));
        self.enclosed(parentheses, left, context)?;
        write!(self.out, " {symbol} ")?;
        self.enclosed(Level::of(right) <= level, right, later_operand(op, right))
    }
}

/// The context of an operand after the first. A bare count has the type that it falls back to.
fn later_operand(op: Op, operand: &Expr) -> Context {
    let signature = op.signature();
    let fallback = if signature.syntax == Syntax::Method { Type::U32 } else { Type::I32 };
    let typed = signature.rest[0] == Operand::Same || operand.ty() == fallback;
    if typed && matches!(operand.node, Node::Const(_)) { Context::Typed } else { Context::Free }
}

fn spell(shape: Shape, context: Context) -> String {
    match shape {
        Shape::Unit => "()".into(),
        Shape::Scalar(ty) => ty.to_string(),
        Shape::Array(ty, length) => format!("[{ty}; {length}]"),
        Shape::Slice(ty) if context == Context::Written => format!("&mut [{ty}]"),
        Shape::Slice(ty) => format!("&[{ty}]"),
    }
}
