//! Finds the project's functions in a preprocessed file, and the expressions in their statements.

use super::super::{Line, Marker};
use super::expression::{Form, Parser, TYPE_WORDS, qualified_name, template_end};
use super::tokens::Tokens;
use super::write::Use;
use crate::explain::tools::Language;
use std::ops::Range;
use std::sync::Arc;

/// Tokens, and the text that takes their place.
pub type Rewrites = Vec<(Range<usize>, Vec<u8>)>;

/// Words before a function's name that are no part of what it returns.
const SPECIFIERS: &[&str] = &[
    "static",
    "inline",
    "__inline",
    "__inline__",
    "extern",
    "constexpr",
    "virtual",
    "const",
    "friend",
    "__extension__",
];

/// Words that take brackets and name no function.
const ANNOTATIONS: &[&str] = &["__attribute__", "alignas", "_Alignas", "decltype", "__typeof__"];

/// Statements that start so have nothing that is evaluated each time.
const FIXED: &[&str] = &[
    "static",
    "extern",
    "typedef",
    "constexpr",
    "using",
    "_Static_assert",
    "static_assert",
    "goto",
    "_Thread_local",
    "thread_local",
    "__thread",
    "break",
    "continue",
    "__label__",
];

pub struct Function<'a, 'm> {
    pub tokens: &'a Tokens<'a>,
    pub marker: &'a mut Marker<'m>,
    pub name: Arc<str>,
    /// The type that it returns, if that is spelt with words alone.
    pub result: Option<Vec<u8>>,
    /// Its head has a reference outside the parameters, so it may return one.
    may_lend: bool,
    /// The line of the statement that is being rewritten.
    pub line: Line,
    pub rewrites: Rewrites,
}

pub fn rewrite(tokens: &Tokens, marker: &mut Marker) -> Rewrites {
    let (mut rewrites, mut head, mut at) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        let next = match tokens.at(at) {
            ";" | "}" => at + 1,
            ":" if matches!(tokens.at(head), "public" | "private" | "protected") => at + 1,
            "template" => template_end(tokens, at + 1..tokens.len()).unwrap_or(at + 1),
            "{" => match opening(tokens, head..at) {
                Opening::Scope => at + 1,
                Opening::Body(name) => {
                    rewrites.extend(function(tokens, marker, head..name, at).unwrap_or_default());
                    tokens.after(at)
                }
                Opening::Values => {
                    at = tokens.after(at);
                    continue;
                }
            },
            _ => {
                at = tokens.after(at);
                continue;
            }
        };
        (head, at) = (next, next);
    }
    rewrites
}

enum Opening {
    /// A namespace or a class.
    Scope,
    /// With the place of the function's name.
    Body(usize),
    Values,
}

/// What the brace after `head` opens.
fn opening(tokens: &Tokens, head: Range<usize>) -> Opening {
    let is_parameters = |&place: &usize| {
        place > head.start
            && tokens.at(place) == "("
            && !ANNOTATIONS.contains(&tokens.at(place - 1))
    };
    let operator = Some(tokens.find(head.clone(), &["operator"])).filter(|&place| place < head.end);
    let has = |text| tokens.find(head.clone(), &[text]) < head.end;
    match tokens.outer(head.clone()).find(is_parameters) {
        _ if has("=") && operator.is_none() => {
            let sign = tokens.find(head, &["="]);
            let is_lambda = tokens.at(sign + 1) == "[";
            if is_lambda { Opening::Body(sign - 1) } else { Opening::Values }
        }
        // A member's initialiser, in a constructor.
        Some(_) if has(":") && tokens.is_word(head.end - 1) => Opening::Values,
        // `int (name)(void)`, which no macro of that name can change.
        Some(first)
            if tokens.at(first + 2) == ")" && tokens.at(first + 3) == "(" && operator.is_none() =>
        {
            Opening::Body(first + 1)
        }
        Some(parameters) => Opening::Body(operator.unwrap_or(parameters - 1)),
        None if has("enum") => Opening::Values,
        None => Opening::Scope,
    }
}

/// `before` is what stands before the function's name.
fn function(
    tokens: &Tokens,
    marker: &mut Marker,
    before: Range<usize>,
    body: usize,
) -> Option<Rewrites> {
    let (file, number) = tokens.own_line(body)?;
    let name = Arc::<str>::from(tokens.at(before.end));
    let is_type = |&place: &usize| {
        let word = tokens.at(place);
        !SPECIFIERS.contains(&word) && word != "__attribute__" && word != "("
    };
    let colon = tokens.find(before.end..body, &[":"]);
    let may_lend = tokens.find(before.start..colon, &["&", "&&", "decltype"]) < colon;
    let words = Vec::from_iter(tokens.outer(before).filter(is_type));
    let is_plain = |&place: &usize| {
        tokens.is_word(place) && !matches!(tokens.at(place), "void" | "auto" | "decltype")
    };
    let result = (!words.is_empty() && words.iter().all(is_plain))
        .then(|| words.iter().flat_map(|&place| tokens.spell(place..place + 1)).collect());
    let line = Line { file: file.clone(), number, function: name.clone() };
    let mut function =
        Function { tokens, marker, name, result, may_lend, line, rewrites: Vec::new() };
    for member in tokens.split(colon + 1..body) {
        let initialiser = Parser::new(tokens, member).whole();
        for value in
            initialiser.iter().flat_map(|it| &it.children[usize::from(it.form == Form::Call)..])
        {
            function.expression(value, Use::Bound);
        }
    }
    function.statements(tokens.inside(body));
    Some(function.rewrites)
}

impl Function<'_, '_> {
    /// Needs no tree: whatever governs a statement or encloses it is stepped over.
    pub fn statements(&mut self, range: Range<usize>) {
        let (tokens, mut at) = (self.tokens, range.start);
        while at < range.end {
            let is_bracketed = tokens.at(at + 1) == "(";
            at = match tokens.at(at) {
                "{" | "}" | ";" | "else" | "do" | "try" => at + 1,
                "if" | "while" | "switch" | "for" if is_bracketed => {
                    self.header(at);
                    tokens.after(at + 1)
                }
                "if" if tokens.at(at + 1) == "constexpr" => tokens.after(at + 2),
                "catch" if is_bracketed => tokens.after(at + 1),
                "case" => tokens.find(at..range.end, &[":"]) + 1,
                _ if tokens.is_word(at) && tokens.at(at + 1) == ":" => at + 2,
                _ => {
                    let end = tokens.find(at..range.end, &[";"]);
                    self.simple(at..end, Use::Dropped);
                    end + 1
                }
            };
        }
    }

    /// What stands in brackets after `if`, `while`, `switch` or `for`.
    fn header(&mut self, keyword: usize) {
        let (tokens, mut range) = (self.tokens, self.tokens.inside(keyword + 1));
        for number in 0..3 {
            let end = tokens.find(range.clone(), &[";"]);
            let is_condition =
                if tokens.at(keyword) == "for" { number == 1 } else { end == range.end };
            self.simple(range.start..end, if is_condition { Use::Value } else { Use::Dropped });
            range.start = (end + 1).min(range.end);
        }
    }

    fn simple(&mut self, range: Range<usize>, usage: Use) {
        let tokens = self.tokens;
        match tokens.at(range.start) {
            _ if range.is_empty() => {}
            word if FIXED.contains(&word) => {}
            "asm" | "__asm" | "__asm__" => self.assembly(range),
            "return" => {
                let Some(node) = Parser::new(tokens, range.start + 1..range.end).whole() else {
                    return;
                };
                let usage = match (&self.result, node.form) {
                    (Some(ty), _) => Use::Into(ty.clone()),
                    // It may have no value, which only C++ can wrap. A copy of it must not be lent.
                    (None, Form::Call | Form::Cast | Form::Parentheses)
                        if tokens.language == Language::C || self.may_lend =>
                    {
                        Use::Object
                    }
                    (None, _) => Use::Bound,
                };
                self.expression(&node, usage);
            }
            _ if self.is_declaration(range.clone()) => self.declaration(range),
            _ => {
                if let Some(node) = Parser::new(tokens, range).whole() {
                    self.expression(&node, usage);
                }
            }
        }
    }

    fn is_declaration(&self, range: Range<usize>) -> bool {
        let tokens = self.tokens;
        let name_end = qualified_name(tokens, range.clone(), true);
        let starts_one = |word| TYPE_WORDS.contains(&word) || word == "__attribute__";
        starts_one(tokens.at(range.start))
            || name_end > range.start
                && tokens.at(range.start) != "__extension__"
                && (tokens.is_word(name_end) || matches!(tokens.at(name_end), "*" | "&" | "&&"))
            || tokens.language == Language::C && tokens.types.contains(tokens.at(range.start))
    }

    fn declaration(&mut self, range: Range<usize>) {
        let tokens = self.tokens;
        let first = range.start..tokens.find(range.clone(), &["="]);
        let has = |words| tokens.find(first.clone(), words) < first.end;
        let (is_deduced, mut at) = (has(&["auto", "__auto_type"]), range.start);
        let is_constant = has(&["const"]);
        if tokens.language == Language::Cpp && first == range && !has(FIXED) && !has(&[":"]) {
            // `Point at(x, y)` or `Point at{x, y}`
            let name = tokens.find(range.clone(), &["(", "{"]) - 1;
            let is_variable = name > range.start && !has(&["struct", "class", "union", "enum"]);
            if let Some(node) = Parser::new(tokens, name..range.end).whole().filter(|_| is_variable)
            {
                self.expression(&node, Use::Declared);
            }
        }
        while !has(FIXED) {
            let sign = tokens.find(at..range.end, &["="]);
            let Some(node) = Parser::new(tokens, sign + 1..range.end).one() else { return };
            at = node.range.end;
            if at < range.end && tokens.at(at) != "," {
                return;
            }
            let is_plain =
                tokens.is_word(sign - 1) && !matches!(tokens.at(sign - 2), "*" | "&" | "&&");
            let usage = if is_plain && !is_deduced && !(is_constant && node.is_constant()) {
                Use::Into(self.type_of(&tokens.spell(sign - 1..sign)))
            } else {
                Use::Bound
            };
            self.expression(&node, usage);
        }
    }
}
