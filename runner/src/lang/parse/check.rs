//! Checks one function and builds its tree. The other files of this directory add a topic each.
//!
//! Each kind of expression has a method of its own, which also keeps the stack frames small.

use super::infer::{Access, Family, Form, Inference, Ty};
use super::items::{Declared, Items, ShelfId};
use super::{mistake, unsupported};
use crate::lang::{Expr, Function, Local, LocalId, Node, Shape, did_you_mean};
use rustc_hash::FxHashMap;
use syn::Result;
use syn::spanned::Spanned;

#[derive(Clone)]
pub struct Binding {
    pub name: String,
    pub form: Form,
    pub access: Access,
}

/// A checked expression. Its shape is final only in the second pass.
pub struct Typed {
    pub form: Form,
    pub expr: Expr,
}

pub struct Checker<'a, 'i> {
    pub items: &'i mut Items<'a>,
    pub types: Inference,
    pub shelf: Option<ShelfId>,
    pub result: Form,
    pub locals: Vec<Binding>,
    /// The local that each name means now.
    names: FxHashMap<String, LocalId>,
    /// Each local in scope, with the one that it shadows.
    pub in_scope: Vec<(LocalId, Option<LocalId>)>,
    pub in_loop: bool,
    /// Control cannot reach this point from the start of the innermost block.
    pub diverged: bool,
}

impl<'a, 'i> Checker<'a, 'i> {
    pub fn function(items: &'i mut Items<'a>, declared: &Declared<'a>) -> Result<Function> {
        let mut checker = Self {
            items,
            types: Inference::default(),
            shelf: declared.shelf,
            result: Form::Unit,
            locals: Vec::new(),
            names: FxHashMap::default(),
            in_scope: Vec::new(),
            in_loop: false,
            diverged: false,
        };
        checker.pass(declared)?;
        checker.types.solve();
        let body = checker.pass(declared)?;
        let Self { types, locals, result, .. } = checker;
        let local = |it: Binding| Local { name: it.name, shape: types.shape(it.form) };
        Ok(Function {
            name: declared.name.clone(),
            params: declared.params.len(),
            locals: locals.into_iter().map(local).collect(),
            result: types.shape(result),
            body,
        })
    }

    fn pass(&mut self, declared: &Declared<'a>) -> Result<Expr> {
        self.locals.clear();
        self.result =
            declared.result.unwrap_or_else(|| Form::Scalar(self.types.fresh(Family::Any)));
        for param in &declared.params {
            self.bind(param.clone());
        }
        let body = self.block(declared.body)?;
        self.unbind(0);
        match declared.body.last() {
            Some(last) => self.coerce(body, self.result, last),
            None => self.coerce(body, self.result, &declared.end),
        }
    }

    pub fn bind(&mut self, binding: Binding) -> LocalId {
        let id = LocalId(self.locals.len());
        self.in_scope.push((id, self.names.insert(binding.name.clone(), id)));
        self.locals.push(binding);
        id
    }

    /// Ends the scope of all but the first `keep` locals in scope.
    pub fn unbind(&mut self, keep: usize) {
        for (id, shadowed) in self.in_scope.drain(keep..).rev() {
            let name = &self.locals[id.0].name;
            match shadowed {
                Some(earlier) => self.names.insert(name.clone(), earlier),
                None => self.names.remove(name),
            };
        }
    }

    pub fn local(&self, ident: &syn::Ident) -> Result<LocalId> {
        let name = ident.to_string();
        if let Some(&id) = self.names.get(&name) {
            return Ok(id);
        }
        let hint = match &*name.to_lowercase() {
            _ if self.items.functions[0].params.iter().any(|input| input.name == name) => {
                "; a function sees only its own parameters, so pass the input to it".into()
            }
            "nan" => "; did you mean `f64::NAN` or `f32::NAN`?".into(),
            "inf" | "infinity" => "; did you mean `f64::INFINITY` or `f32::INFINITY`?".into(),
            "min" | "max" => format!("; name its type, as in `i64::{}`", name.to_uppercase()),
            _ => {
                let locals = self.in_scope.iter().map(|(id, _)| self.locals[id.0].name.as_str());
                did_you_mean(&name, locals.chain(["true", "false"]))
            }
        };
        mistake(ident, format!("unknown name `{name}`{hint}"))
    }

    pub fn typed(&self, form: impl Into<Form>, node: Node) -> Result<Typed> {
        let form = form.into();
        Ok(Typed { form, expr: Expr { shape: self.types.shape(form), node } })
    }

    pub fn coerce(&mut self, found: Typed, wanted: Form, at: &impl Spanned) -> Result<Expr> {
        let Typed { form, mut expr } = found;
        if !self.types.accepts(wanted, form) {
            return self.mismatch(&self.types.describe(wanted), form, at);
        }
        if let Form::Never = form {
            reshape(&mut expr, self.types.shape(wanted));
        }
        Ok(expr)
    }

    pub fn mismatch<T>(&self, wanted: &str, found: Form, at: &impl Spanned) -> Result<T> {
        let found = self.types.describe(found);
        let hint = match (wanted, &*found) {
            ("`f32`" | "`f64`" | "`{float}`", "`{integer}`") => "; write a float like `1.0`",
            _ => "",
        };
        mistake(at, format!("mismatched types: expected {wanted}, found {found}{hint}"))
    }

    pub fn expect(&mut self, expr: &'a syn::Expr, wanted: impl Into<Form>) -> Result<Expr> {
        let found = self.expr(expr)?;
        self.coerce(found, wanted.into(), expr)
    }

    pub fn scalar(&mut self, expr: &'a syn::Expr) -> Result<(Ty, Expr)> {
        let found = self.expr(expr)?;
        let ty = match found.form {
            Form::Scalar(ty) => return Ok((ty, found.expr)),
            Form::Never => self.types.fresh(Family::Any),
            other => return self.mismatch("a number or a `bool`", other, expr),
        };
        Ok((ty, self.coerce(found, Form::Scalar(ty), expr)?))
    }

    pub fn expr(&mut self, expr: &'a syn::Expr) -> Result<Typed> {
        use syn::Expr as E;
        match without_parentheses(expr) {
            E::Lit(literal) => self.literal(&literal.lit, None),
            E::Path(path) => self.path(path),
            E::Unary(unary) => self.unary(unary),
            E::Binary(binary) => self.binary(binary),
            E::Cast(cast) => self.cast(cast),
            E::MethodCall(call) => self.method(call),
            E::Call(call) => self.call(call),
            E::Block(block) if block.label.is_none() => self.block(&block.block.stmts),
            E::Tuple(tuple) if tuple.elems.is_empty() => self.block(&[]),
            E::Assign(assign) => self.assign(&assign.left, None, &assign.right),
            E::If(branch) => self.branch(branch),
            E::While(repeat) if repeat.label.is_none() => self.repeat(repeat),
            E::Break(syn::ExprBreak { label: None, expr: None, .. }) => {
                self.jump(Node::Break, expr)
            }
            E::Continue(syn::ExprContinue { label: None, .. }) => self.jump(Node::Continue, expr),
            E::Return(leave) => self.leave(leave),
            E::Array(array) => self.array(array),
            E::Repeat(array) => self.filled_array(array),
            E::Index(index) => self.index(index),
            E::Reference(reference) => self.reference(reference),
            other => unsupported(other, left_out(other)),
        }
    }
}

pub fn without_parentheses(mut expr: &syn::Expr) -> &syn::Expr {
    while let syn::Expr::Paren(inner) = expr {
        expr = &inner.expr;
    }
    expr
}

/// Gives an expression that never finishes the shape that its context needs.
fn reshape(expr: &mut Expr, shape: Shape) {
    expr.shape = shape;
    if let Node::If { then, otherwise: Some(otherwise), .. } = &mut expr.node {
        reshape(then, shape);
        reshape(otherwise, shape);
    }
}

fn left_out(expr: &syn::Expr) -> &'static str {
    use syn::Expr as E;
    match expr {
        E::ForLoop(_) => "`for`; use `while`",
        E::Loop(_) => "`loop`; use `while true`",
        E::Match(_) => "`match`; use `if`",
        E::Closure(_) => "closures; use `fn`",
        E::Macro(_) => "macros",
        E::Tuple(_) => "tuples",
        E::Struct(_) => "structs",
        E::Field(_) => "fields; a method needs `()` after its name",
        E::Range(_) => "ranges outside an index",
        E::Let(_) => "`let` as a value; end it with `;` and go on to an expression",
        E::Block(_) | E::While(_) | E::Break(_) | E::Continue(_) => {
            "labels, or `break` with a value"
        }
        _ => "such expression",
    }
}
