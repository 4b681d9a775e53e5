//! Bounds on an expression, checked before anything recurses over it.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

/// The stack of every thread that handles programs. Text at [`MAX_NESTING`] fits in it in an
/// unoptimised build too: see the test `every_kind_of_nesting_fits_the_stack_or_is_refused`.
pub const STACK_BYTES: usize = 64 << 20;

/// Room for the `campaign` profile's 65,536 array elements, written out at 128 bits each.
pub const MAX_TEXT_BYTES: usize = 4 << 20;

/// How many brackets, operators and keywords may stand between the top of an expression and a
/// leaf. That is six for each of the `campaign` profile's 1,024 levels.
pub const MAX_NESTING: usize = 6 * 1024;

/// Sixteen times the `campaign` profile's arrays.
pub const MAX_ARRAY_LENGTH: u32 = 1 << 20;

pub fn check_length(text: &str) -> syn::Result<()> {
    if text.len() <= MAX_TEXT_BYTES {
        return Ok(());
    }
    let message = format!("the expression is longer than the limit of {MAX_TEXT_BYTES} bytes");
    Err(syn::Error::new(Span::call_site(), message))
}

/// Overestimates the depth of the syntax tree of the tokens between one pair of brackets.
#[derive(Default)]
struct Gauge {
    /// The deepest statement or list item that has ended.
    finished: usize,
    /// The tokens of the current item that may each add a level.
    chain: usize,
    /// The deepest brackets in the current item.
    inner: usize,
    /// The current item has a `<` or a `|`, so a comma may be inside generics or a closure.
    may_continue: bool,
    /// The chains of the earlier items of which that was so.
    carried: usize,
    after_brace: bool,
    after_word: bool,
}

impl Gauge {
    fn depth(&self) -> usize {
        self.finished.max(self.carried + self.chain + self.inner)
    }

    fn end_item(&mut self, carried: usize) {
        *self = Self { finished: self.depth(), carried, ..Self::default() };
    }

    fn count(&mut self, token: &TokenTree) {
        match token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => self.end_item(0),
                ',' => self.end_item(self.carried + usize::from(self.may_continue) * self.chain),
                other => {
                    self.chain += 1;
                    self.may_continue |= matches!(other, '<' | '|');
                }
            },
            TokenTree::Ident(word) if self.after_brace => {
                if ["else", "as", "in"].iter().any(|joining| word == joining) {
                    self.chain += 1;
                } else {
                    self.end_item(0);
                }
            }
            // Of two words in a row, one is a keyword.
            TokenTree::Ident(word) => self.chain += usize::from(self.after_word || word == "as"),
            TokenTree::Group(_) => self.chain += 1,
            TokenTree::Literal(_) => {}
        }
        self.after_word = matches!(token, TokenTree::Ident(_));
        self.after_brace =
            matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    }
}

pub fn check_nesting(tokens: TokenStream) -> syn::Result<()> {
    let mut open = vec![(tokens.into_iter(), Gauge::default(), Span::call_site())];
    while let Some((rest, gauge, start)) = open.last_mut() {
        let (depth, at) = match rest.next() {
            Some(token) => {
                gauge.count(&token);
                let seen = (gauge.depth(), token.span());
                if let TokenTree::Group(group) = token {
                    open.push((group.stream().into_iter(), Gauge::default(), group.span_open()));
                }
                seen
            }
            None => {
                let (inner, at) = (gauge.depth(), *start);
                open.pop();
                let Some((_, outer, _)) = open.last_mut() else { break };
                outer.inner = outer.inner.max(inner);
                (outer.depth(), at)
            }
        };
        if depth.max(open.len()) > MAX_NESTING {
            let message = format!(
                "the expression is nested more deeply than the limit of {MAX_NESTING} brackets \
                 and operators; split it up with `let`"
            );
            return Err(syn::Error::new(at, message));
        }
    }
    Ok(())
}
