//! From text to a typed [`Program`]: `syn` reads it, and [`check`] resolves names and types.
//!
//! Borrows are not checked. Two slices may overlap, and each then sees the other's writes.
//!
//! Equal programs get equal trees: a block that holds only a value is that value, a block's last
//! expression is a statement unless it has a value, and no two functions share a name.

mod arrays;
mod check;
mod control;
mod infer;
mod items;
mod limits;
mod literals;
mod operators;

pub use limits::{MAX_ARRAY_LENGTH, MAX_NESTING, STACK_BYTES};
pub use literals::plain_literal;

use super::{Program, Type};
use proc_macro2::TokenStream;
use std::ops::Range;
use syn::parse::Parser;
use syn::spanned::Spanned;

/// What an expression may name, and what it must give.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    pub inputs: &'a [(String, Type)],
    /// The types that a test's `for` names.
    pub aliases: &'a [(String, Type)],
    pub expected: Option<Type>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// In bytes of the text.
    pub span: Range<usize>,
    pub message: String,
}

/// Reads an expression, or the inside of a block. Gives the first mistake of each function.
///
/// Text near the limits needs a thread with [`STACK_BYTES`] of stack.
pub fn parse(text: &str, scope: &Scope) -> Result<Program, Vec<SyntaxError>> {
    let result = statements(text)
        .map_err(|error| vec![error])
        .and_then(|statements| items::program(&statements, scope))
        .map_err(|errors| {
            let mut errors: Vec<_> = errors.iter().map(|error| locate(error, text)).collect();
            errors.sort_by_key(|error| error.span.start);
            errors
        });
    // Otherwise the thread keeps every text that it has ever parsed.
    proc_macro2::extra::invalidate_current_thread_spans();
    result
}

fn statements(text: &str) -> syn::Result<Vec<syn::Stmt>> {
    limits::check_length(text)?;
    let tokens: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
        let message = "unmatched bracket or quote, or a character that Rust does not allow";
        syn::Error::new(error.span(), message)
    })?;
    if tokens.is_empty() {
        return mistake(&tokens, "the expression is empty");
    }
    limits::check_nesting(tokens.clone())?;
    // As statements, `if c { a } else { b } - 1` would be two.
    match syn::parse2(tokens.clone()) {
        Ok(expr) => Ok(vec![syn::Stmt::Expr(expr, None)]),
        Err(_) => syn::Block::parse_within.parse2(tokens),
    }
}

fn locate(error: &syn::Error, text: &str) -> SyntaxError {
    let (span, message) = (error.span().byte_range(), error.to_string());
    let at_end = span.is_empty() && message.starts_with("unexpected end of input");
    let end = text.trim_end().len();
    SyntaxError { span: if at_end { end..end } else { span }, message }
}

fn mistake<T>(at: &impl Spanned, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(syn::Error::new(at.span(), message))
}

/// Refuses a piece of Rust that the language leaves out.
fn unsupported<T>(at: &impl Spanned, what: &str) -> syn::Result<T> {
    mistake(at, format!("the language has no {what}"))
}
