//! Blocks, statements and control flow.

use super::check::{Binding, Checker, Typed, without_parentheses};
use super::infer::{Access, Form};
use super::{items, mistake, unsupported};
use crate::lang::{Expr, FunctionId, LocalId, Node, Op, Place, Type};
use std::mem::replace;
use syn::{Result, Stmt};

impl<'a> Checker<'a, '_> {
    pub fn block(&mut self, block: &'a [Stmt]) -> Result<Typed> {
        let outer = (self.shelf, self.in_scope.len(), replace(&mut self.diverged, false));
        self.shelf = self.items.enter(block, self.shelf)?;
        let (mut statements, mut tail) = (Vec::new(), None);
        for (place, statement) in block.iter().enumerate() {
            match statement {
                Stmt::Expr(expr, None) if place + 1 == block.len() => tail = Some(self.expr(expr)?),
                _ => statements.extend(self.statement(statement)?),
            }
        }
        let ending = if self.diverged { Form::Never } else { Form::Unit };
        self.shelf = outer.0;
        self.unbind(outer.1);
        self.diverged |= outer.2;
        self.join(statements, tail, ending)
    }

    fn join(&self, mut statements: Vec<Expr>, tail: Option<Typed>, ending: Form) -> Result<Typed> {
        match tail {
            None | Some(Typed { form: Form::Unit | Form::Never, .. }) => {
                statements.extend(tail.map(|tail| tail.expr));
                self.typed(ending, Node::Block(statements, None))
            }
            Some(tail) if statements.is_empty() => Ok(tail),
            Some(tail) => self.typed(tail.form, Node::Block(statements, Some(tail.expr.into()))),
        }
    }

    fn statement(&mut self, statement: &'a Stmt) -> Result<Option<Expr>> {
        match statement {
            Stmt::Local(local) => self.binding(local).map(|typed| Some(typed.expr)),
            Stmt::Item(syn::Item::Fn(_)) => Ok(None),
            Stmt::Item(item) => unsupported(item, "items but `fn`"),
            Stmt::Macro(call) => unsupported(call, "macros"),
            // This is how syn gives a `;` that stands alone.
            Stmt::Expr(syn::Expr::Verbatim(tokens), _) if tokens.is_empty() => Ok(None),
            Stmt::Expr(expr, Some(_)) => self.expr(expr).map(|typed| Some(typed.expr)),
            Stmt::Expr(expr, None) => self.expect(expr, Form::Unit).map(Some),
        }
    }

    fn binding(&mut self, local: &'a syn::Local) -> Result<Typed> {
        let (pattern, written) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(self.items.form(&typed.ty)?)),
            plain => (plain, None),
        };
        let (name, access) = items::pattern(pattern)?;
        let Some(syn::LocalInit { expr, diverge: None, .. }) = &local.init else {
            return mistake(local, format!("give `{name}` its first value: `let {name} = ...;`"));
        };
        let found = self.expr(expr)?;
        let form = written.unwrap_or(found.form);
        let value = self.coerce(found, form, expr)?;
        let form = if let Form::Never = form { Form::Unit } else { form };
        let id = self.bind(Binding { name, form, access });
        self.typed(Form::Unit, Node::Let(id, value.into()))
    }

    pub fn assign(
        &mut self,
        left: &'a syn::Expr,
        op: Option<Op>,
        right: &'a syn::Expr,
    ) -> Result<Typed> {
        let (place, form) = self.place(left)?;
        let value = match (op, form) {
            (None, _) => self.expect(right, form)?,
            (Some(op), Form::Scalar(ty)) => {
                self.admit(op, ty, left)?;
                self.operand(op, op.signature().rest[0], ty, right)?
            }
            (Some(_), _) => return self.mismatch("a number or a `bool`", form, left),
        };
        self.typed(Form::Unit, Node::Assign { place, op, value: value.into() })
    }

    fn place(&mut self, expr: &'a syn::Expr) -> Result<(Place, Form)> {
        let (base, index) = match without_parentheses(expr) {
            syn::Expr::Index(element) => (without_parentheses(&element.expr), Some(&element.index)),
            whole => (whole, None),
        };
        let id = match base {
            syn::Expr::Path(path) if let Some(name) = path.path.get_ident() => self.local(name)?,
            _ => return mistake(expr, "only a variable, or an element of one, can be assigned to"),
        };
        let form = self.locals[id.0].form;
        let Some(index) = index else {
            self.require_mut(id, expr)?;
            return Ok((Place::Local(id), form));
        };
        let base_value = self.typed(form, Node::Local(id))?;
        let element = self.element(form, base)?;
        self.require_writable(&base_value, base)?;
        Ok((Place::Element(id, self.position(index)?.into()), Form::Scalar(element)))
    }

    pub fn require_mut(&self, id: LocalId, at: &syn::Expr) -> Result<()> {
        let Binding { name, access, .. } = &self.locals[id.0];
        match access {
            Access::Write => Ok(()),
            Access::Read => mistake(at, format!("`{name}` is not mutable; use `let mut {name}`")),
        }
    }

    pub fn branch(&mut self, branch: &'a syn::ExprIf) -> Result<Typed> {
        let condition = self.expect(&branch.cond, Type::Bool)?.into();
        let before = replace(&mut self.diverged, false);
        let then = self.block(&branch.then_branch.stmts)?;
        let then_diverged = replace(&mut self.diverged, false);
        let otherwise = match &branch.else_branch {
            Some((_, otherwise)) => Some(self.expr(otherwise)?),
            None => None,
        };
        self.diverged = before || (then_diverged && self.diverged);
        self.merge(branch, condition, then, otherwise)
    }

    fn merge(
        &mut self,
        branch: &syn::ExprIf,
        condition: Box<Expr>,
        then: Typed,
        otherwise: Option<Typed>,
    ) -> Result<Typed> {
        let form = match (then.form, otherwise.as_ref().map(|it| it.form)) {
            (Form::Never | Form::Unit, None) => Form::Unit,
            (_, None) => return mistake(&branch.if_token, "an `if` with a value needs an `else`"),
            (Form::Never, Some(form)) => form,
            (Form::Slice(ty, a), Some(Form::Slice(_, b))) => Form::Slice(ty, a.min(b)),
            (form, _) => form,
        };
        let then = self.coerce(then, form, &branch.then_branch)?.into();
        let otherwise = match otherwise.zip(branch.else_branch.as_ref()) {
            Some((found, (_, at))) => Some(self.coerce(found, form, at)?.into()),
            None => None,
        };
        self.typed(form, Node::If { condition, then, otherwise })
    }

    pub fn repeat(&mut self, repeat: &'a syn::ExprWhile) -> Result<Typed> {
        let in_loop = replace(&mut self.in_loop, false);
        let condition = self.expect(&repeat.cond, Type::Bool)?.into();
        let diverged = self.diverged;
        self.in_loop = true;
        let body = self.block(&repeat.body.stmts)?;
        (self.in_loop, self.diverged) = (in_loop, diverged);
        let body = self.coerce(body, Form::Unit, &repeat.body)?.into();
        self.typed(Form::Unit, Node::While { condition, body })
    }

    pub fn jump(&mut self, node: Node, at: &syn::Expr) -> Result<Typed> {
        if !self.in_loop {
            return mistake(at, "`break` and `continue` belong in the body of a `while`");
        }
        self.diverged = true;
        self.typed(Form::Never, node)
    }

    pub fn leave(&mut self, leave: &'a syn::ExprReturn) -> Result<Typed> {
        let value = match &leave.expr {
            Some(value) => Some(self.expect(value, self.result)?.into()),
            None if matches!(self.result, Form::Unit) => None,
            None => return self.mismatch(&self.types.describe(self.result), Form::Unit, leave),
        };
        self.diverged = true;
        self.typed(Form::Never, Node::Return(value))
    }

    pub fn call_declared(&mut self, id: FunctionId, call: &'a syn::ExprCall) -> Result<Typed> {
        let callee = self.items.functions[id.0].clone();
        count_arguments(callee.params.len(), call.args.len(), &call.func)?;
        let mut arguments = Vec::new();
        for (param, argument) in callee.params.iter().zip(&call.args) {
            arguments.push(self.expect(argument, param.form)?);
        }
        self.typed(callee.result.unwrap_or(Form::Unit), Node::Call(id, arguments))
    }
}

pub fn count_arguments(wanted: usize, given: usize, at: &impl syn::spanned::Spanned) -> Result<()> {
    match wanted {
        _ if wanted == given => Ok(()),
        1 => mistake(at, format!("this takes 1 argument, not {given}")),
        _ => mistake(at, format!("this takes {wanted} arguments, not {given}")),
    }
}
