//! Operators, methods and built-in functions, all typed by the operator table.

use super::check::{Checker, Typed, without_parentheses};
use super::control::count_arguments;
use super::infer::{Family, Form, Ty};
use super::{mistake, unsupported};
use crate::lang::{Expr, Node, Op, Operand, Syntax, Type, Yield, did_you_mean};
use strum::VariantArray;
use syn::spanned::Spanned;
use syn::{BinOp, Result, UnOp};

impl<'a> Checker<'a, '_> {
    /// Refuses an operation on a type that does not have it.
    pub fn admit(&self, op: Op, ty: Ty, at: &impl Spanned) -> Result<()> {
        let ty = self.types.settle(ty);
        if !self.types.is_solved() || op.signature().first.contains(ty) {
            return Ok(());
        }
        let spelling = match op.signature().syntax {
            Syntax::Infix(symbol) | Syntax::Prefix(symbol) => symbol,
            _ => op.into(),
        };
        let hint = match op {
            Op::Min | Op::Max if ty.is_float() => format!("; did you mean `{op}imum`?"),
            Op::Minimum | Op::Maximum if ty.is_integer() => {
                format!("; did you mean `{}`?", &spelling[..3])
            }
            _ => String::new(),
        };
        mistake(at, format!("`{spelling}` does not apply to `{ty}`{hint}"))
    }

    /// An operand after the first, whose type is `first`.
    pub fn operand(&mut self, op: Op, kind: Operand, first: Ty, at: &'a syn::Expr) -> Result<Expr> {
        if kind == Operand::Same {
            return self.expect(at, Form::Scalar(first));
        }
        let (ty, count) = self.scalar(at)?;
        if op.signature().syntax == Syntax::Method {
            self.types.prefer(ty, Type::U32);
        }
        if !self.types.settle(ty).is_integer() {
            return self.mismatch("an integer", Form::Scalar(ty), at);
        }
        Ok(count)
    }

    /// `named` is the result's type, for an operation that is written with one.
    fn apply(
        &mut self,
        op: Op,
        (ty, first): (Ty, Expr),
        rest: &[&'a syn::Expr],
        named: Option<Ty>,
        at: &impl Spanned,
    ) -> Result<Typed> {
        let signature = op.signature();
        count_arguments(signature.rest.len(), rest.len(), at)?;
        self.admit(op, ty, at)?;
        let mut operands = vec![first];
        for (&kind, operand) in signature.rest.iter().zip(rest) {
            operands.push(self.operand(op, kind, ty, operand)?);
        }
        let result = self.result_of(op, ty, named, at)?;
        self.typed(Form::Scalar(result), Node::Op(op, operands))
    }

    fn result_of(&mut self, op: Op, first: Ty, named: Option<Ty>, at: &impl Spanned) -> Result<Ty> {
        let result = match op.signature().result {
            Yield::Same => first,
            Yield::Fixed(ty) => Ty::Known(ty),
            Yield::Bits => self.types.bits_of(first),
            Yield::Float | Yield::Named(_) => {
                named.unwrap_or_else(|| self.types.fresh(Family::Integer))
            }
        };
        let (from, to) = (self.types.settle(first), self.types.settle(result));
        match (op, to) {
            _ if !self.types.is_solved() || op.gives(from, to) => Ok(result),
            (Op::Cast, Type::Bool) => mistake(at, "nothing casts to `bool`; compare with `!=`"),
            (Op::Cast, _) => mistake(at, format!("`{from}` does not cast to `{to}`")),
            _ => mistake(at, format!("`{op}` cannot give `{to}`")),
        }
    }

    pub fn unary(&mut self, unary: &'a syn::ExprUnary) -> Result<Typed> {
        let op = match unary.op {
            UnOp::Neg(_) => Op::Neg,
            UnOp::Not(_) => Op::Not,
            _ => return unsupported(&unary.op, "dereferences; index the slice"),
        };
        if op == Op::Neg
            && let Some(literal) = negated_literal(&unary.expr)
        {
            return self.literal(literal, Some(&unary.op));
        }
        let (ty, operand) = self.scalar(&unary.expr)?;
        if op == Op::Neg {
            self.types.negate(ty);
            // `-f64::NAN` is how a value is written, so it reads back as one.
            if let (syn::Expr::Path(_), &Node::Const(bits)) = (&*unary.expr, &operand.node)
                && operand.ty().is_float()
            {
                return self.typed(operand.ty(), Node::Const(bits ^ operand.ty().sign_bit()));
            }
        }
        self.apply(op, (ty, operand), &[], None, &unary.op)
    }

    pub fn binary(&mut self, binary: &'a syn::ExprBinary) -> Result<Typed> {
        match infix(&binary.op) {
            Some(Infix::Plain(op)) => {
                let left = self.scalar(&binary.left)?;
                self.apply(op, left, &[&binary.right], None, &binary.op)
            }
            Some(Infix::Assigning(op)) => self.assign(&binary.left, Some(op), &binary.right),
            Some(Infix::Lazy(node)) => self.lazy(binary, node),
            None => unsupported(&binary.op, "such operator"),
        }
    }

    fn lazy(&mut self, binary: &'a syn::ExprBinary, node: Join) -> Result<Typed> {
        let left = self.expect(&binary.left, Type::Bool)?;
        let diverged = self.diverged;
        let right = self.expect(&binary.right, Type::Bool)?;
        self.diverged = diverged;
        self.typed(Type::Bool, node(left.into(), right.into()))
    }

    pub fn cast(&mut self, cast: &'a syn::ExprCast) -> Result<Typed> {
        let operand = self.scalar(&cast.expr)?;
        let to = Ty::Known(self.items.scalar_type(&cast.ty)?);
        if takes_cast_type(&cast.expr) {
            self.types.unify(operand.0, to);
        }
        self.apply(Op::Cast, operand, &[], Some(to), &cast.ty)
    }

    pub fn method(&mut self, call: &'a syn::ExprMethodCall) -> Result<Typed> {
        if let Some(turbofish) = &call.turbofish {
            return mistake(turbofish, "no method takes a type");
        }
        if call.method == "len" {
            count_arguments(0, call.args.len(), &call.method)?;
            return self.length(&call.receiver);
        }
        let receiver = self.scalar(&call.receiver)?;
        let op = named_method(&call.method)?;
        self.apply(op, receiver, &Vec::from_iter(&call.args), None, &call.method)
    }

    pub fn call(&mut self, call: &'a syn::ExprCall) -> Result<Typed> {
        let syn::Expr::Path(path) = &*call.func else {
            return mistake(&call.func, "only a function can be called");
        };
        if path.qself.is_some() || path.path.segments.len() != 1 {
            return self.call_associated(path, call);
        }
        let segment = &path.path.segments[0];
        let name = segment.ident.to_string();
        let declared = self.items.visible(self.shelf).find_map(|shelf| shelf.get(&name)).copied();
        match declared {
            Some(id) if segment.arguments.is_none() => self.call_declared(id, call),
            Some(_) => mistake(&segment.arguments, format!("`{name}` takes no type")),
            None => self.call_built_in(segment, call),
        }
    }

    fn call_built_in(&mut self, name: &syn::PathSegment, call: &'a syn::ExprCall) -> Result<Typed> {
        let (op, named) = self.built_in(name)?;
        count_arguments(1, call.args.len(), name)?;
        let operand = self.scalar(&call.args[0])?;
        self.apply(op, operand, &[], named, name)
    }

    fn built_in(&self, segment: &syn::PathSegment) -> Result<(Op, Option<Ty>)> {
        let name = segment.ident.to_string();
        let op = name.parse::<Op>().ok();
        match (op.map(|op| (op, op.signature().syntax)), &segment.arguments) {
            (Some((op, Syntax::Function | Syntax::Turbofish)), syn::PathArguments::None) => {
                Ok((op, None))
            }
            (Some((op, Syntax::Turbofish)), syn::PathArguments::AngleBracketed(list))
                if let [syn::GenericArgument::Type(ty)] = Vec::from_iter(&list.args)[..] =>
            {
                Ok((op, Some(Ty::Known(self.items.scalar_type(ty)?))))
            }
            (Some((_, Syntax::Function | Syntax::Turbofish)), types) => {
                mistake(types, "write `convert::<T>(x)` or `bits_of(x)`")
            }
            (Some((_, Syntax::Method)), _) => {
                mistake(segment, format!("`{name}` is a method; write `x.{name}(...)`"))
            }
            _ => {
                let declared = self.items.visible(self.shelf).flat_map(|shelf| shelf.keys());
                let built_in = spelt(Syntax::Function).chain(spelt(Syntax::Turbofish));
                let hint = did_you_mean(&name, declared.map(String::as_str).chain(built_in));
                mistake(segment, format!("unknown function `{name}`{hint}"))
            }
        }
    }

    /// `f64::from_bits(x)`, or a method written like `i64::min(a, b)`.
    fn call_associated(&mut self, path: &syn::ExprPath, call: &'a syn::ExprCall) -> Result<Typed> {
        let (ty, name) = self.associated(path)?;
        let (op, first) = match name.to_string().parse() {
            Ok(Op::FromBits) if ty.is_float() => (Op::FromBits, ty.unsigned()),
            Ok(Op::FromBits) => return mistake(name, format!("`{ty}` has no `from_bits`")),
            _ => (named_method(name)?, ty),
        };
        let arguments = Vec::from_iter(&call.args);
        count_arguments(1 + op.signature().rest.len(), arguments.len(), name)?;
        let operand = self.expect(arguments[0], first)?;
        // This is how a NaN with a payload is written, so it reads back as one value.
        if op == Op::FromBits
            && matches!(arguments[0], syn::Expr::Lit(it) if it.lit.suffix().is_empty())
        {
            return self.typed(ty, operand.node);
        }
        self.apply(op, (Ty::Known(first), operand), &arguments[1..], Some(Ty::Known(ty)), name)
    }
}

fn spelt<'a>(syntax: Syntax) -> impl Iterator<Item = &'a str> {
    let ops = Op::VARIANTS.iter().filter(move |op| op.signature().syntax == syntax);
    ops.map(|&op| -> &str { op.into() })
}

fn named_method(ident: &syn::Ident) -> Result<Op> {
    let name = ident.to_string();
    match name.parse::<Op>() {
        Ok(op) if op.signature().syntax == Syntax::Method => Ok(op),
        Ok(Op::BitsOf) => mistake(ident, "`bits_of` is a function; write `bits_of(x)`"),
        _ if name == "round" => mistake(ident, "unknown method `round`; try `round_ties_even`"),
        _ => {
            let hint = did_you_mean(&name, spelt(Syntax::Method).chain(["len", "from_bits"]));
            mistake(ident, format!("unknown method `{name}`{hint}"))
        }
    }
}

/// The number that a `-` before `operand` is part of. `-(1)` stays a negation, so that one can be
/// written. `-(128i8)` does not: Rust allows it, and `128i8` is out of range.
fn negated_literal(operand: &syn::Expr) -> Option<&syn::Lit> {
    let syn::Expr::Lit(syn::ExprLit { lit, .. }) = without_parentheses(operand) else {
        return None;
    };
    let bare = matches!(operand, syn::Expr::Lit(_));
    let is_minimum = |integer: &syn::LitInt| {
        let may_be = |ty: &&Type| ["", (**ty).into()].contains(&integer.suffix());
        let mut signed = Type::VARIANTS.iter().filter(|ty| ty.is_signed()).filter(may_be);
        signed.any(|ty| integer.base10_parse().ok() == Some(ty.sign_bit()))
    };
    match lit {
        syn::Lit::Int(integer) if bare || is_minimum(integer) => Some(lit),
        syn::Lit::Float(_) if bare => Some(lit),
        _ => None,
    }
}

/// Whether rustc lets a cast's type reach a literal: `!0 as u64` has 64 ones, `(0 + 1) as u64`
/// adds in `i32`.
fn takes_cast_type(mut expr: &syn::Expr) -> bool {
    loop {
        expr = match without_parentheses(expr) {
            syn::Expr::Lit(_) => return true,
            syn::Expr::Unary(unary) => &unary.expr,
            syn::Expr::Block(block) => match block.block.stmts.last() {
                Some(syn::Stmt::Expr(tail, None)) => tail,
                _ => return false,
            },
            _ => return false,
        };
    }
}

type Join = fn(Box<Expr>, Box<Expr>) -> Node;

enum Infix {
    Plain(Op),
    Assigning(Op),
    Lazy(Join),
}

fn infix(op: &BinOp) -> Option<Infix> {
    use Infix::{Assigning, Lazy, Plain};
    Some(match op {
        BinOp::Add(_) => Plain(Op::Add),
        BinOp::Sub(_) => Plain(Op::Sub),
        BinOp::Mul(_) => Plain(Op::Mul),
        BinOp::Div(_) => Plain(Op::Div),
        BinOp::Rem(_) => Plain(Op::Rem),
        BinOp::Shl(_) => Plain(Op::Shl),
        BinOp::Shr(_) => Plain(Op::Shr),
        BinOp::BitAnd(_) => Plain(Op::BitAnd),
        BinOp::BitOr(_) => Plain(Op::BitOr),
        BinOp::BitXor(_) => Plain(Op::BitXor),
        BinOp::Eq(_) => Plain(Op::Eq),
        BinOp::Ne(_) => Plain(Op::Ne),
        BinOp::Lt(_) => Plain(Op::Lt),
        BinOp::Le(_) => Plain(Op::Le),
        BinOp::Gt(_) => Plain(Op::Gt),
        BinOp::Ge(_) => Plain(Op::Ge),
        BinOp::AddAssign(_) => Assigning(Op::Add),
        BinOp::SubAssign(_) => Assigning(Op::Sub),
        BinOp::MulAssign(_) => Assigning(Op::Mul),
        BinOp::DivAssign(_) => Assigning(Op::Div),
        BinOp::RemAssign(_) => Assigning(Op::Rem),
        BinOp::ShlAssign(_) => Assigning(Op::Shl),
        BinOp::ShrAssign(_) => Assigning(Op::Shr),
        BinOp::BitAndAssign(_) => Assigning(Op::BitAnd),
        BinOp::BitOrAssign(_) => Assigning(Op::BitOr),
        BinOp::BitXorAssign(_) => Assigning(Op::BitXor),
        BinOp::And(_) => Lazy(Node::And),
        BinOp::Or(_) => Lazy(Node::Or),
        _ => return None,
    })
}
