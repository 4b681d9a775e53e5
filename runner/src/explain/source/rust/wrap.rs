//! Wraps the expressions of one Rust file. No type is known here, so a variable that might be
//! borrowed rather than moved is only looked at, just before the expression that uses it.

use super::super::{Callee, Edits, Kind, Line, Marker, Operand, Spot, SpotId};
use crate::explain::tools::Language;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, BinOp, Expr, Stmt, UnOp};

/// The standard macros whose arguments are expressions.
const MACROS: &[&str] = &[
    "print",
    "println",
    "eprint",
    "eprintln",
    "format",
    "write",
    "writeln",
    "vec",
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
];

pub fn file(
    tree: &syn::File,
    text: &str,
    file: Arc<Path>,
    is_conditional: bool,
    marker: &mut Marker,
) -> Vec<u8> {
    let edits = Edits::default();
    let mut wrapper = Wrapper { text, file, marker, edits, function: None, is_conditional };
    wrapper.visit_file(tree);
    wrapper.edits.apply(text.as_bytes())
}

/// Whether an attribute makes its subject depend on the target.
pub fn is_cfg(attribute: &Attribute) -> bool {
    let list = attribute.meta.require_list().ok().filter(|list| list.path.is_ident("cfg"));
    list.is_some_and(|list| list.tokens.to_string().contains("target_"))
}

/// How an expression's parent takes it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Taken {
    /// By value, as an operand of arithmetic is.
    Moved,
    /// Perhaps by reference, as a method's receiver is.
    Borrowed,
    /// In some other way, so a variable or a constant is left alone.
    Otherwise,
}

impl Taken {
    /// How to take what is stored or returned. A variable may be a reference that is borrowed anew.
    fn of_result(expr: &Expr) -> Taken {
        let is_number =
            is_constant(expr) || matches!(expr, Expr::Index(_) | Expr::Unary(_) | Expr::Macro(_));
        if is_number { Taken::Moved } else { Taken::Otherwise }
    }
}

struct Wrapper<'a, 'm> {
    text: &'a str,
    file: Arc<Path>,
    marker: &'a mut Marker<'m>,
    edits: Edits,
    /// `None` in whatever the compiler evaluates.
    function: Option<Arc<str>>,
    is_conditional: bool,
}

fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// The name of a macro that may compute a number, out of sight.
fn unread_macro(expr: &Expr) -> Option<String> {
    const NO_NUMBERS: &[&str] =
        &["panic", "unreachable", "todo", "unimplemented", "format_args", "pin"];
    let Expr::Macro(call) = expr else { return None };
    Some(last_name(&call.mac.path)).filter(|it| ![MACROS, NO_NUMBERS].concat().contains(&&**it))
}

/// Whether it is made of literals and of constants such as `usize::MAX`.
fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(it) => {
            let name = last_name(&it.path);
            name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
        }
        Expr::Paren(it) => is_constant(&it.expr),
        Expr::Unary(it) => !matches!(it.op, UnOp::Deref(_)) && is_constant(&it.expr),
        Expr::Cast(it) => is_constant(&it.expr),
        Expr::Binary(it) => {
            !is_assignment(it.op) && is_constant(&it.left) && is_constant(&it.right)
        }
        Expr::Macro(it) => it.mac.path.is_ident("cfg"),
        _ => false,
    }
}

/// Whether it can be evaluated twice to no effect.
fn is_pure(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Paren(it) => is_pure(&it.expr),
        Expr::Unary(it) => is_pure(&it.expr),
        Expr::Cast(it) => is_pure(&it.expr),
        Expr::Field(it) => is_pure(&it.base),
        Expr::Index(it) => is_pure(&it.expr) && is_pure(&it.index),
        Expr::Binary(it) => !is_assignment(it.op) && is_pure(&it.left) && is_pure(&it.right),
        Expr::MethodCall(it) => it.method == "len" && is_pure(&it.receiver),
        _ => false,
    }
}

fn is_assignment(op: BinOp) -> bool {
    use BinOp::*;
    matches!(
        op,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

/// The kind of an expression that names a value where it lies.
fn place_kind(expr: &Expr) -> Option<Kind> {
    match expr {
        Expr::Path(it) => {
            let name = it.path.get_ident()?.to_string();
            (!name.starts_with(char::is_uppercase)).then_some(Kind::Variable)
        }
        Expr::Field(_) | Expr::Index(_) => Some(Kind::Memory),
        Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => Some(Kind::Memory),
        _ => None,
    }
}

impl Wrapper<'_, '_> {
    /// Gives no number where the line is barred.
    fn spot(
        &mut self,
        expr: &Expr,
        kind: Kind,
        operands: Vec<Operand>,
        is_read_only: bool,
    ) -> Option<SpotId> {
        let key = match expr {
            Expr::Binary(it) => it.op.span(),
            Expr::MethodCall(it) => it.method.span(),
            Expr::Cast(it) => it.as_token.span,
            _ => expr.span(),
        };
        let function = self.function.clone()?;
        let line = Line { file: self.file.clone(), number: key.start().line as u32, function };
        let is_barred = self.marker.barred.has(&line);
        let spot = Spot::new(line, Language::Rust, kind, self.text[range(expr)].to_owned());
        let is_conditional = self.is_conditional;
        let id = self.marker.add(Spot { operands, is_read_only, is_conditional, ..spot });
        (!is_barred).then_some(id)
    }

    /// `peeks` gets the statements that look at a variable which may be borrowed.
    fn value(&mut self, expr: &Expr, taken: Taken, peeks: &mut String) -> Operand {
        let bytes = range(expr);
        let text = &self.text[bytes.clone()];
        if self.function.is_none() || text.starts_with('#') {
            visit::visit_expr(self, expr);
            return Operand::Untraced;
        }
        if let Expr::Paren(inner) = expr {
            return self.value(&inner.expr, taken, peeks);
        }
        let is_constant = is_constant(expr);
        let is_plain = matches!(expr, Expr::Lit(_)) && !self.is_conditional;
        let is_named = is_constant && taken == Taken::Borrowed && matches!(expr, Expr::Path(_));
        if is_constant && !is_named && (taken != Taken::Moved || is_plain) {
            return Operand::constant(text);
        }
        let place = if is_named { Some(Kind::Constant) } else { place_kind(expr) };
        if let Some(kind) = place.clone().filter(|_| taken != Taken::Moved) {
            self.inside_place(expr);
            if taken == Taken::Otherwise || !is_pure(expr) || text.contains('\n') {
                return Operand::Untraced;
            }
            let id = self.spot(expr, kind, Vec::new(), true);
            peeks.extend(id.map(|id| format!("crate::__runner::peek({id}, &{text});")));
            return id.map_or(Operand::Untraced, Operand::Spot);
        }

        let (opening, mut peeks) = (self.edits.reserve(bytes.start), String::new());
        let parts = match place {
            _ if is_constant => Some((Kind::Constant, Vec::new())),
            Some(kind) => Some((kind, vec![self.inside_place(expr)])),
            // A macro that is not moved may name a place.
            None => match unread_macro(expr).filter(|_| taken == Taken::Moved) {
                Some(name) => Some((Kind::Call(name, Callee::Foreign), vec![Operand::Untraced])),
                None => self.operation(expr, &mut peeks),
            },
        };
        let id = parts.and_then(|(kind, operands)| self.spot(expr, kind, operands, false));
        let Some(id) = id else { return Operand::Untraced };
        self.edits.fill(opening, format!("crate::__runner::see({id}, {{{peeks}}}, "));
        self.edits.insert(bytes.end, ")");
        Operand::Spot(id)
    }

    /// Wraps what a place is found by, and gives its index.
    fn inside_place(&mut self, place: &Expr) -> Operand {
        match place {
            Expr::Index(it) => {
                self.visit_expr(&it.expr);
                self.value(&it.index, Taken::Moved, &mut String::new())
            }
            _ => {
                visit::visit_expr(self, place);
                Operand::Untraced
            }
        }
    }

    /// Wraps the operands, and tells what the expression is if it is to be wrapped too.
    fn operation(&mut self, expr: &Expr, peeks: &mut String) -> Option<(Kind, Vec<Operand>)> {
        let text = self.text;
        let sign = |op: Range<usize>| Kind::Operator(text[op].to_owned());
        let (kind, taken, operands): (_, _, Vec<&Expr>) = match expr {
            Expr::Binary(it) if is_assignment(it.op) => return self.update(expr, it).and(None),
            // Either side may be a `let`, and the right one may not be evaluated.
            Expr::Binary(it) if matches!(it.op, BinOp::And(_) | BinOp::Or(_)) => {
                (None, Taken::Moved, vec![&it.left, &it.right])
            }
            Expr::Binary(it) => {
                use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
                let compares = matches!(it.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_));
                let taken = if compares { Taken::Borrowed } else { Taken::Moved };
                (Some(sign(range(&it.op))), taken, vec![&it.left, &it.right])
            }
            Expr::Unary(it) => (Some(sign(range(&it.op))), Taken::Moved, vec![&it.expr]),
            Expr::Cast(it) if matches!(*it.ty, syn::Type::Path(_)) => {
                (Some(Kind::Convert), Taken::Moved, vec![&it.expr])
            }
            Expr::MethodCall(it) => {
                let kind = Kind::Call(it.method.to_string(), Callee::ByName);
                (Some(kind), Taken::Borrowed, [&*it.receiver].into_iter().chain(&it.args).collect())
            }
            Expr::Call(it) => {
                self.visit_expr(&it.func);
                let name = if let Expr::Path(it) = &*it.func {
                    last_name(&it.path)
                } else {
                    String::new()
                };
                // `Some(x)` builds a value, and may keep a temporary alive.
                let kind = (!name.starts_with(char::is_uppercase))
                    .then_some(Kind::Call(name, Callee::ByName));
                (kind, Taken::Borrowed, it.args.iter().collect())
            }
            Expr::Assign(it) => {
                visit::visit_expr(self, &it.left);
                (None, Taken::of_result(&it.right), vec![&it.right])
            }
            Expr::Return(syn::ExprReturn { expr: Some(it), .. }) => {
                (None, Taken::of_result(it), vec![it])
            }
            Expr::If(it) => {
                self.value(&it.cond, Taken::Moved, peeks);
                self.visit_block(&it.then_branch);
                (None, Taken::Otherwise, it.else_branch.iter().map(|(_, it)| &**it).collect())
            }
            _ => {
                visit::visit_expr(self, expr);
                return None;
            }
        };
        let operands = operands.into_iter().map(|it| self.value(it, taken, peeks)).collect();
        Some((kind?, operands))
    }

    fn result(&mut self, expr: &Expr) {
        self.value(expr, Taken::of_result(expr), &mut String::new());
    }

    /// `a += b`, whose variable is read before and after.
    fn update(&mut self, whole: &Expr, parts: &syn::ExprBinary) -> Option<()> {
        let (bytes, mut peeks) = (range(whole), String::new());
        let opening = self.edits.reserve(bytes.start);
        let old = self.value(&parts.left, Taken::Borrowed, &mut peeks);
        let change = self.value(&parts.right, Taken::Moved, &mut peeks);
        let sign = self.text[range(&parts.op)].trim_end_matches('=').to_owned();
        matches!(old, Operand::Spot(_)).then_some(())?;
        let id = self.spot(whole, Kind::Operator(sign), vec![old, change], false)?;
        let variable = &self.text[range(&parts.left)];
        self.edits.fill(opening, format!("{{ {peeks} "));
        self.edits
            .insert(bytes.end, format!("; crate::__runner::stored({id}, &mut {variable}); }}"));
        Some(())
    }

    fn in_function(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let name = signature.constness.is_none().then(|| signature.ident.to_string().into());
        let outer = std::mem::replace(&mut self.function, name);
        self.visit_block(body);
        self.function = outer;
    }

    /// Visits a node, and notes whether its attributes make it conditional.
    fn under(&mut self, node: &impl Spanned, visit: impl FnOnce(&mut Self)) {
        let lines = self.text[range(node)].lines().map(str::trim_start);
        let mut attributes = lines.take_while(|line| line.starts_with(['#', '/']));
        let outer = self.is_conditional;
        self.is_conditional |=
            attributes.any(|line| line.contains("cfg(") && line.contains("target_"));
        visit(self);
        self.is_conditional = outer;
    }
}

impl<'ast> Visit<'ast> for Wrapper<'_, '_> {
    fn visit_expr(&mut self, expr: &'ast Expr) {
        self.value(expr, Taken::Otherwise, &mut String::new());
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        self.under(statement, |this| match statement {
            Stmt::Local(syn::Local {
                init: Some(syn::LocalInit { expr, diverge: None, .. }),
                ..
            }) => this.result(expr),
            Stmt::Expr(expr, None) => this.result(expr),
            _ => visit::visit_stmt(this, statement),
        });
    }

    fn visit_item(&mut self, item: &'ast syn::Item) {
        let outer = self.function.take();
        self.under(item, |this| visit::visit_item(this, item));
        self.function = outer;
    }

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.in_function(&item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.under(item, |this| this.in_function(&item.sig, &item.block));
    }

    fn visit_trait_item_fn(&mut self, item: &'ast syn::TraitItemFn) {
        item.default.iter().for_each(|body| self.in_function(&item.sig, body));
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let parser = Punctuated::<Expr, syn::Token![,]>::parse_terminated;
        if MACROS.contains(&&*last_name(&call.path)) {
            for argument in call.parse_body_with(parser).iter().flatten() {
                self.value(argument, Taken::Otherwise, &mut String::new());
            }
        }
    }

    fn visit_expr_repeat(&mut self, repeat: &'ast syn::ExprRepeat) {
        self.visit_expr(&repeat.expr);
    }

    fn visit_expr_const(&mut self, _: &'ast syn::ExprConst) {}

    fn visit_attribute(&mut self, _: &'ast Attribute) {}

    fn visit_generic_argument(&mut self, _: &'ast syn::GenericArgument) {}

    fn visit_pat(&mut self, _: &'ast syn::Pat) {}

    fn visit_type(&mut self, _: &'ast syn::Type) {}
}
