//! Writes a function's body as statements and then one expression.
//!
//! Expressions stay nested, so that a compiler's front end sees them whole. An operand moves into
//! a variable only where Rust's order of evaluation would otherwise be lost. Every variable has a
//! name of its own, so blocks need no scope.

use super::speller::{Fills, Spelled, Speller, element};
use crate::lang::{Expr, Function, LocalId, Node, Place, Shape, Type, Value};
use crate::load::compiler::{Construct, Order, Slot, Template, use_of};

/// An operand longer than this moves into a variable, because compilers limit their nesting.
const LONGEST_OPERAND: usize = 400;

/// What the time of an expression's evaluation can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Nothing.
    Free,
    /// Its value, if a statement comes between.
    Variable,
    /// It may trap, or touch an array.
    Effect,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub text: String,
    pub timing: Timing,
}

impl Code {
    pub fn new(text: String, timing: Timing) -> Self {
        Self { text, timing }
    }
}

pub struct Body<'a> {
    pub speller: Speller<'a>,
    function: &'a Function,
    /// The names of the program's functions start with this.
    prefix: &'a str,
    /// How `return` is written here.
    exit: Construct,
    /// What stands for each input, where that is not its name.
    inputs: Vec<Option<Code>>,
    /// Whether the function takes slices. Its arrays are then declared first, so that none of
    /// them ends before a slice of it does.
    sliced: bool,
    declarations: Vec<String>,
    statements: Vec<String>,
    temporaries: usize,
}

pub fn local_name(local: usize) -> String {
    format!("v{local}")
}

/// Whether a template evaluates each of these once, in this order.
pub fn is_plain(template: &Template, operands: &[Slot]) -> bool {
    template.slots().filter(|slot| operands.contains(slot)).eq(operands.iter().copied())
}

impl<'a> Body<'a> {
    pub fn new(
        speller: Speller<'a>,
        function: &'a Function,
        prefix: &'a str,
        exit: Construct,
    ) -> Self {
        let mut sliced = false;
        function.body.visit(&mut |expr| sliced |= matches!(expr.node, Node::Slice { .. }));
        let (inputs, declarations, statements) =
            (vec![None; function.params], Vec::new(), Vec::new());
        Self {
            speller,
            function,
            prefix,
            exit,
            inputs,
            sliced,
            declarations,
            statements,
            temporaries: 0,
        }
    }

    /// Makes `code` the value of an input. A constant goes straight to its uses where it can.
    pub fn give(&mut self, input: usize, code: Code) -> Spelled<()> {
        let (shape, mut assigned) = (self.function.locals[input].shape, false);
        self.function.body.visit(&mut |expr| {
            assigned |= matches!(expr.node, Node::Assign { place: Place::Local(local), .. } if local.0 == input);
        });
        if assigned
            || code.timing != Timing::Free && self.speller.has(Construct::Let, element(shape))
        {
            return self.bind(&local_name(input), shape, &code.text);
        }
        self.inputs[input] = Some(code);
        Ok(())
    }

    /// The statements, and the expression that follows them.
    pub fn finish(mut self) -> Spelled<(String, String)> {
        let value = self.value(&self.function.body)?;
        self.declarations.append(&mut self.statements);
        Ok((self.declarations.join("\n"), value.text))
    }

    pub fn emit(&mut self, construct: Construct, ty: Type, fills: Fills) -> Spelled<()> {
        let statement = self.speller.construct(construct, ty, fills)?;
        self.statements.push(statement);
        Ok(())
    }

    fn variable(&mut self, construct: Construct, name: &str, shape: Shape, value: &str) -> Spelled {
        let spelled = self.speller.shape(shape)?;
        self.speller.construct(
            construct,
            element(shape),
            &[(Slot::Name, name), (Slot::Shape, &spelled), (Slot::Value, value)],
        )
    }

    fn assign(&mut self, name: &str, shape: Shape, value: &str) -> Spelled<()> {
        self.variable(Construct::Assign, name, shape, value)
            .map(|statement| self.statements.push(statement))
    }

    fn bind(&mut self, name: &str, shape: Shape, value: &str) -> Spelled<()> {
        if self.sliced && matches!(shape, Shape::Array(..)) {
            self.declare(name, shape)?;
            return self.assign(name, shape, value);
        }
        self.variable(Construct::Let, name, shape, value)
            .map(|statement| self.statements.push(statement))
    }

    /// Declares a variable at the start of the function.
    pub fn declare(&mut self, name: &str, shape: Shape) -> Spelled<()> {
        let zero = self.zero(shape)?;
        self.variable(Construct::Let, name, shape, &zero)
            .map(|statement| self.declarations.push(statement))
    }

    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Evaluates `value` now, into a new variable.
    pub fn hold(&mut self, shape: Shape, value: &str) -> Spelled {
        let name = self.temporary();
        self.bind(&name, shape, value).map(|()| name)
    }

    /// The value of the variable `name`.
    pub fn read(&mut self, name: String, shape: Shape) -> Spelled {
        if !self.speller.has(Construct::Variable, element(shape)) {
            return Ok(name);
        }
        self.speller.construct(Construct::Variable, element(shape), &[(Slot::Name, &name)])
    }

    /// Runs `write`, and gives the statements that it made in place of keeping them.
    fn apart<T>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Spelled<T>,
    ) -> Spelled<(Vec<String>, T)> {
        let outer = std::mem::take(&mut self.statements);
        let written = write(self)?;
        Ok((std::mem::replace(&mut self.statements, outer), written))
    }

    /// Evaluates from left to right. Unless the text that they go into is `plain`, none of the
    /// results has an effect.
    pub fn operands(&mut self, exprs: &[&Expr], plain: bool) -> Spelled<Vec<String>> {
        let each: Vec<_> =
            exprs.iter().map(|expr| self.apart(|body| body.value(expr))).collect::<Spelled<_>>()?;
        let last_statement = each.iter().rposition(|(statements, _)| !statements.is_empty());
        let last_effect = each.iter().rposition(|(_, code)| code.timing == Timing::Effect);
        let long = each.iter().any(|(_, code)| code.text.len() > LONGEST_OPERAND);
        let all = (!plain || long)
            && exprs.iter().all(|expr| self.speller.has(Construct::Let, element(expr.shape)));
        let unordered = self.speller.spelling.order == Order::Unspecified;
        let mut texts = Vec::new();
        for (place, (statements, code)) in each.into_iter().enumerate() {
            self.statements.extend(statements);
            let held = match code.timing {
                Timing::Free => false,
                Timing::Variable => Some(place) < last_statement,
                Timing::Effect => {
                    all || Some(place) < last_statement || unordered && Some(place) < last_effect
                }
            };
            let shape = exprs[place].shape;
            texts.push(match held {
                true => self.hold(shape, &code.text).and_then(|name| self.read(name, shape))?,
                false => code.text,
            });
        }
        Ok(texts)
    }

    pub fn value(&mut self, expr: &Expr) -> Spelled<Code> {
        match self.expr(expr)? {
            Some(code) => Ok(code),
            None => Ok(Code::new(self.zero(expr.shape)?, Timing::Free)),
        }
    }

    /// Evaluates an expression and drops its value.
    pub fn effect(&mut self, expr: &Expr) -> Spelled<()> {
        let Some(code) = self.expr(expr)?.filter(|code| code.timing == Timing::Effect) else {
            return Ok(());
        };
        match self.speller.has(Construct::Discard, element(expr.shape)) {
            true => {
                self.emit(Construct::Discard, element(expr.shape), &[(Slot::Value, &code.text)])
            }
            false => self.hold(expr.shape, &code.text).map(drop),
        }
    }

    fn local(&mut self, LocalId(local): LocalId, shape: Shape) -> Spelled<Code> {
        // A call can change an array through a slice of it.
        let timing = if self.sliced && matches!(shape, Shape::Array(..)) {
            Timing::Effect
        } else {
            Timing::Variable
        };
        match self.inputs.get(local).cloned().flatten() {
            Some(code) => Ok(code),
            None => Ok(Code::new(self.read(local_name(local), shape)?, timing)),
        }
    }

    /// `None` for a statement, and for what never gives its value.
    fn expr(&mut self, expr: &Expr) -> Spelled<Option<Code>> {
        let ty = element(expr.shape);
        let text = match &expr.node {
            Node::Const(bits) => {
                return Ok(Some(Code::new(
                    self.speller.constant(Value::new(ty, *bits))?,
                    Timing::Free,
                )));
            }
            Node::Local(local) => return self.local(*local, expr.shape).map(Some),
            Node::Op(_, operands) => {
                let used = use_of(expr).expect("it is an operator");
                let plain = is_plain(
                    &self.speller.operator_choice(&used)?.code,
                    &[Slot::A, Slot::B, Slot::C][..operands.len()],
                );
                let operands = self.operands(&Vec::from_iter(operands), plain)?;
                self.speller.operator(&used, &operands)?
            }
            Node::And(left, right) => return self.lazy(Construct::And, left, right).map(Some),
            Node::Or(left, right) => return self.lazy(Construct::Or, left, right).map(Some),
            Node::Block(statements, tail) => {
                statements.iter().try_for_each(|statement| self.effect(statement))?;
                return tail.as_ref().map_or(Ok(None), |tail| self.expr(tail));
            }
            Node::If { condition, then, otherwise } => {
                return self.branch(expr.shape, condition, then, otherwise.as_deref());
            }
            Node::Call(callee, arguments) => {
                let arguments = self.operands(&Vec::from_iter(arguments), true)?;
                let arguments = self.speller.spelling.list(&arguments);
                let name = format!("{}{}", self.prefix, callee.0);
                self.speller.construct(
                    Construct::FunctionCall,
                    ty,
                    &[(Slot::Name, &name), (Slot::Arguments, &arguments)],
                )?
            }
            Node::Array(_)
            | Node::Repeat(_)
            | Node::Index { .. }
            | Node::Slice { .. }
            | Node::Len(_) => self.of_array(expr)?,
            Node::Let(..)
            | Node::Assign { .. }
            | Node::While { .. }
            | Node::Break
            | Node::Continue
            | Node::Return(_) => {
                return self.statement(&expr.node).map(|()| None);
            }
        };
        Ok(Some(Code::new(text, Timing::Effect)))
    }

    fn statement(&mut self, node: &Node) -> Spelled<()> {
        let shape = |local: &LocalId| self.function.locals[local.0].shape;
        match node {
            Node::Let(local, value) => {
                let (shape, value) = (shape(local), self.value(value)?);
                self.bind(&local_name(local.0), shape, &value.text)
            }
            Node::Assign { place: Place::Local(local), op: None, value } => {
                let (shape, value) = (shape(local), self.value(value)?);
                self.assign(&local_name(local.0), shape, &value.text)
            }
            Node::Assign { place: Place::Element(local, index), op: None, value } => {
                self.set(&local_name(local.0), shape(local), index, value)
            }
            Node::While { condition, body } => {
                let (mut statements, Code { text: mut condition, .. }) =
                    self.apart(|this| this.value(condition))?;
                if !statements.is_empty() {
                    let leave = self.speller.construct(Construct::Break, Type::Bool, &[])?;
                    statements.push(self.fork(&condition, &[], &[leave])?);
                    condition = self.speller.constant(Value::new(Type::Bool, 1))?;
                }
                statements.extend(self.apart(|this| this.effect(body))?.0);
                self.emit(
                    Construct::While,
                    Type::Bool,
                    &[(Slot::Condition, &condition), (Slot::Body, &statements.join("\n"))],
                )
            }
            Node::Break => self.emit(Construct::Break, Type::Bool, &[]),
            Node::Continue => self.emit(Construct::Continue, Type::Bool, &[]),
            Node::Return(value) => {
                let value = match value {
                    Some(value) => self.value(value)?.text,
                    None => self.zero(Shape::Unit)?,
                };
                let ty = element(self.function.result);
                let exit =
                    if self.speller.has(self.exit, ty) { self.exit } else { Construct::Return };
                self.emit(exit, ty, &[(Slot::Value, &value)])
            }
            _ => unreachable!(
                "compound assignments are spelled out first, and the rest are no statements"
            ),
        }
    }

    fn fork(&mut self, condition: &str, then: &[String], otherwise: &[String]) -> Spelled {
        let fills = [
            (Slot::Condition, condition),
            (Slot::Then, &then.join("\n")),
            (Slot::Else, &otherwise.join("\n")),
        ];
        self.speller.construct(Construct::If, Type::Bool, &fills)
    }

    /// `&&` or `||`.
    fn lazy(&mut self, operator: Construct, left: &Expr, right: &Expr) -> Spelled<Code> {
        self.speller.choice(operator, Type::Bool)?;
        let left = self.value(left)?;
        let (mut statements, right) = self.apart(|this| this.value(right))?;
        if statements.is_empty() {
            let text = self.speller.construct(
                operator,
                Type::Bool,
                &[(Slot::A, &left.text), (Slot::B, &right.text)],
            )?;
            return Ok(Code::new(text, Timing::Effect));
        }
        let shape = Shape::Scalar(Type::Bool);
        let result = self.hold(shape, &left.text)?;
        statements.push(self.variable(Construct::Assign, &result, shape, &right.text)?);
        let (then, otherwise) = if operator == Construct::And {
            (&statements[..], &[][..])
        } else {
            (&[][..], &statements[..])
        };
        let result = self.read(result, shape)?;
        self.fork(&result, then, otherwise).map(|fork| self.statements.push(fork))?;
        Ok(Code::new(result, Timing::Free))
    }

    fn branch(
        &mut self,
        shape: Shape,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Spelled<Option<Code>> {
        let condition = self.value(condition)?.text;
        let Some(otherwise) = otherwise.filter(|_| shape != Shape::Unit) else {
            let (then, ()) = self.apart(|this| this.effect(then))?;
            let (otherwise, ()) =
                self.apart(|this| otherwise.map_or(Ok(()), |otherwise| this.effect(otherwise)))?;
            self.fork(&condition, &then, &otherwise).map(|fork| self.statements.push(fork))?;
            return Ok(None);
        };
        let (mut first, yes) = self.apart(|this| this.value(then))?;
        let (mut second, no) = self.apart(|this| this.value(otherwise))?;
        let short =
            [&condition, &yes.text, &no.text].iter().all(|text| text.len() <= LONGEST_OPERAND);
        let nested = first.is_empty()
            && second.is_empty()
            && (short || !self.speller.has(Construct::If, Type::Bool));
        if nested && self.speller.has(Construct::Choose, element(shape)) {
            let fills =
                [(Slot::Condition, &*condition), (Slot::Then, &yes.text), (Slot::Else, &no.text)];
            return Ok(Some(Code::new(
                self.speller.construct(Construct::Choose, element(shape), &fills)?,
                Timing::Effect,
            )));
        }
        let zero = self.zero(shape)?;
        let result = self.hold(shape, &zero)?;
        first.push(self.variable(Construct::Assign, &result, shape, &yes.text)?);
        second.push(self.variable(Construct::Assign, &result, shape, &no.text)?);
        self.fork(&condition, &first, &second).map(|fork| self.statements.push(fork))?;
        Ok(Some(Code::new(self.read(result, shape)?, Timing::Free)))
    }
}
