//! Literals, named constants and variables: the leaves of the tree.

use super::check::{Checker, Typed};
use super::infer::{Family, Form, Ty};
use super::{mistake, unsupported};
use crate::lang::{Node, Type, Value, did_you_mean};
use syn::Result;

/// Reads a decimal literal or a named constant of type `ty` without the parser, or gives `None`.
///
/// Here, and not inside an expression, `3` may stand for the float `3.0`.
pub fn plain_literal(text: &str, ty: Type) -> Option<Value> {
    if let Some(name) = text.strip_prefix(<&str>::from(ty)).and_then(|it| it.strip_prefix("::")) {
        let named = ty.constants().into_iter().find(|&(it, value)| it == name && value.ty == ty);
        return named.map(|(_, value)| value);
    }
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    match ty {
        Type::Bool => text.parse::<bool>().ok().map(|truth| Value::new(ty, truth.into())),
        _ if digits.starts_with(|first: char| first.is_ascii_digit()) => {
            number(digits, negative, ty)
        }
        _ => None,
    }
}

/// The value of decimal digits, if it is in the type's range.
fn number(digits: &str, negative: bool, ty: Type) -> Option<Value> {
    let sign = if negative { ty.sign_bit() } else { 0 };
    let bits = match ty {
        Type::F32 => {
            sign | u128::from(digits.parse().ok().filter(|x| f32::is_finite(*x))?.to_bits())
        }
        Type::F64 => {
            sign | u128::from(digits.parse().ok().filter(|x| f64::is_finite(*x))?.to_bits())
        }
        _ if negative => {
            digits.parse::<u128>().ok().filter(|&n| ty.is_signed() && n <= sign)?.wrapping_neg()
        }
        _ => digits.parse().ok().filter(|&n| n <= ty.mask() >> u32::from(ty.is_signed()))?,
    };
    Some(Value::new(ty, bits))
}

impl Checker<'_, '_> {
    /// A literal, together with the `-` before it, since `128i8` alone is out of range.
    pub fn literal(&mut self, literal: &syn::Lit, minus: Option<&syn::UnOp>) -> Result<Typed> {
        let (digits, family) = match literal {
            syn::Lit::Bool(truth) => {
                return self.typed(Type::Bool, Node::Const(truth.value.into()));
            }
            syn::Lit::Int(integer) => (integer.base10_digits(), Family::Integer),
            syn::Lit::Float(float) => (float.base10_digits(), Family::Float),
            _ => return unsupported(literal, "strings or characters"),
        };
        let ty = match (literal.suffix(), literal.suffix().parse::<Type>()) {
            ("", _) => self.types.fresh(family),
            (_, Ok(ty)) if ty.is_float() || (ty.is_integer() && family == Family::Integer) => {
                Ty::Known(ty)
            }
            (suffix, _) => return mistake(literal, format!("invalid suffix `{suffix}`")),
        };
        if minus.is_some() {
            self.types.negate(ty);
        }
        let Ty::Known(known) = ty else { return self.typed(Form::Scalar(ty), Node::Const(0)) };
        match (number(digits, minus.is_some(), known), minus) {
            (Some(value), _) => self.typed(known, Node::Const(value.bits)),
            (None, Some(minus)) if known == known.unsigned() => {
                mistake(minus, format!("`{known}` has no negative values"))
            }
            (None, _) => {
                let hint = match known {
                    Type::I32 if literal.suffix().is_empty() => {
                        "; a suffix such as `i64` widens it"
                    }
                    _ => "",
                };
                mistake(literal, format!("the literal is out of range for `{known}`{hint}"))
            }
        }
    }

    pub fn path(&mut self, path: &syn::ExprPath) -> Result<Typed> {
        if let (None, Some(name)) = (&path.qself, path.path.get_ident()) {
            let id = self.local(name)?;
            return self.typed(self.locals[id.0].form, Node::Local(id));
        }
        let (ty, name) = self.associated(path)?;
        let constants = ty.constants();
        match constants.iter().find(|(known, _)| name == known) {
            Some((_, value)) => self.typed(value.ty, Node::Const(value.bits)),
            None => {
                let hint = did_you_mean(&name.to_string(), constants.iter().map(|it| it.0));
                mistake(name, format!("`{ty}` has no constant `{name}`{hint}"))
            }
        }
    }

    /// The two halves of `T::name`.
    pub fn associated<'p>(&self, path: &'p syn::ExprPath) -> Result<(Type, &'p syn::Ident)> {
        let segments = &path.path.segments;
        let plain = path.qself.is_none() && segments.iter().all(|it| it.arguments.is_none());
        if !plain || segments.len() != 2 {
            return unsupported(path, "paths but those like `i64::MIN` and `f64::from_bits`");
        }
        Ok((self.items.named_type(&segments[0].ident)?, &segments[1].ident))
    }
}
