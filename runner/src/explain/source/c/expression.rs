//! Parses an expression of C or C++ into a tree of token ranges.

use super::tokens::{Class, Tokens};
use crate::explain::tools::Language;
use std::ops::Range;

pub struct Node {
    pub range: Range<usize>,
    /// The token that stands for it: its operator, or the name that it reads or calls.
    pub key: usize,
    pub form: Form,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A number, a string, an enumerator, or in C++ a qualified name.
    Literal,
    /// `sizeof` and its kin, whose operand is not evaluated.
    Size,
    /// What must stay as it is, such as `va_arg(list, int)` or a `new`.
    Opaque,
    Name,
    Parentheses,
    /// `a[i]`, `a.b`, `a->b` or `*a`. The first child is `a`.
    Access,
    Address,
    /// `++` or `--`.
    Step,
    Unary,
    Cast,
    Binary,
    Choice,
    Comma,
    Assign,
    /// The first child is the function.
    Call,
    /// An initialiser list, with any type before it. Its children are the values.
    List,
    /// A statement expression or a lambda. Its key opens its body.
    Block,
}

pub const TYPE_WORDS: &[&str] = &[
    "void",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "signed",
    "unsigned",
    "_Bool",
    "bool",
    "_Complex",
    "__int128",
    "_Float16",
    "_Float128",
    "__float128",
    "wchar_t",
    "char16_t",
    "char32_t",
    "struct",
    "union",
    "enum",
    "const",
    "volatile",
    "_Atomic",
    "typeof",
    "__typeof",
    "__typeof__",
    "__signed__",
    "__builtin_va_list",
    "typename",
    "decltype",
];

const SIZES: &[&str] =
    &["sizeof", "_Alignof", "alignof", "__alignof", "__alignof__", "__builtin_offsetof"];

/// Words that look like functions, and take types or expressions that are not evaluated.
const SPECIAL: &[&str] = &[
    "_Generic",
    "noexcept",
    "typeid",
    "__builtin_va_arg",
    "__builtin_va_start",
    "__builtin_va_end",
    "__builtin_va_copy",
    "__builtin_constant_p",
    "__builtin_choose_expr",
    "__builtin_tgmath",
    "__builtin_types_compatible_p",
    "__builtin_object_size",
    "__builtin_dynamic_object_size",
    "__builtin_convertvector",
    "__builtin_bit_cast",
    "__builtin_classify_type",
    "_setjmp",
    "__sigsetjmp",
    "setjmp",
];

const CONSTANTS: &[&str] =
    &["true", "false", "nullptr", "__null", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];

/// The stack of a thread holds a tree of this depth with room to spare.
const DEEPEST: usize = 200;

/// How tightly an operator binds.
fn binding(sign: &str) -> Option<(u8, Form)> {
    Some(match sign {
        "," => (0, Form::Comma),
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
            (1, Form::Assign)
        }
        "?" => (1, Form::Choice),
        "||" => (2, Form::Binary),
        "&&" => (3, Form::Binary),
        "|" => (4, Form::Binary),
        "^" => (5, Form::Binary),
        "&" => (6, Form::Binary),
        "==" | "!=" => (7, Form::Binary),
        "<" | ">" | "<=" | ">=" => (8, Form::Binary),
        "<<" | ">>" => (9, Form::Binary),
        "+" | "-" => (10, Form::Binary),
        "*" | "/" | "%" => (11, Form::Binary),
        _ => return None,
    })
}

pub struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    at: usize,
    end: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a Tokens<'a>, range: Range<usize>) -> Self {
        Self { tokens, at: range.start, end: range.end, depth: 0 }
    }

    /// The expression that fills the range.
    pub fn whole(mut self) -> Option<Node> {
        self.binary(0).filter(|_| self.at == self.end)
    }

    /// The expression at the start of the range, up to a comma.
    pub fn one(&mut self) -> Option<Node> {
        self.binary(1)
    }

    fn within(&self, range: Range<usize>) -> Self {
        Self { depth: self.depth + 1, ..Self::new(self.tokens, range) }
    }

    fn peek(&self) -> &'a str {
        if self.at < self.end { self.tokens.at(self.at) } else { ";" }
    }

    fn is_cpp(&self) -> bool {
        self.tokens.language == Language::Cpp
    }

    fn node(&self, start: usize, key: usize, form: Form, children: Vec<Node>) -> Option<Node> {
        (self.at <= self.end).then_some(Node { range: start..self.at, key, form, children })
    }

    fn binary(&mut self, least: u8) -> Option<Node> {
        let (start, depth) = (self.at, self.depth);
        let mut left = self.unary()?;
        while let Some((power, form)) = binding(self.peek()).filter(|&(power, _)| power >= least) {
            let (key, mut children) = (self.at, vec![left]);
            (self.at, self.depth) = (key + 1, self.depth + 1);
            if form == Form::Choice {
                children.push(self.binary(0)?);
                self.at += (self.peek() == ":").then_some(1)?;
            }
            children.push(self.binary(if power == 1 { 1 } else { power + 1 })?);
            left = self.node(start, key, form, children)?;
        }
        self.depth = depth;
        Some(left)
    }

    fn unary(&mut self) -> Option<Node> {
        let start = self.at;
        let form = match self.peek() {
            _ if self.depth > DEEPEST => return None,
            "+" | "-" | "!" | "~" => Form::Unary,
            "*" => Form::Access,
            "&" => Form::Address,
            "++" | "--" => Form::Step,
            "__extension__" => Form::Parentheses,
            "(" if self.is_type(self.tokens.inside(start)) => {
                if self.tokens.at(self.tokens.after(start)) != "{" {
                    Form::Cast
                } else {
                    self.at = self.tokens.after(start);
                    let list = self.list(start)?;
                    return self.postfix(list);
                }
            }
            word if SIZES.contains(&word) => {
                self.at += 1;
                if self.peek() == "(" {
                    self.at = self.tokens.after(self.at);
                } else {
                    self.unary()?;
                }
                return self.node(start, start, Form::Size, Vec::new());
            }
            _ => {
                let primary = self.primary()?;
                return self.postfix(primary);
            }
        };
        (self.at, self.depth) = (self.tokens.after(start), self.depth + 1);
        let operand = self.unary()?;
        self.depth -= 1;
        self.node(start, start, form, vec![operand])
    }

    fn is_type(&self, range: Range<usize>) -> bool {
        let tokens = self.tokens;
        let name_end = qualified_name(tokens, range.start..range.end, true);
        let is_named = name_end > range.start
            && (tokens.types.contains(tokens.at(name_end - 1)) || tokens.at(name_end - 1) == ">");
        let is_keyword = |place| TYPE_WORDS.contains(&tokens.at(place));
        let is_call = self.is_cpp() && matches!(tokens.at(name_end), "(" | "{");
        let is_declarator = |place| {
            matches!(tokens.at(place), "*" | "&" | "[" | "(" | "__restrict") || is_keyword(place)
        };
        let is_pointer = matches!(tokens.at(range.end - 1), "*" | "&");
        is_pointer
            || is_keyword(range.start) && (!is_call || tokens.at(name_end + 1) == "*")
            || is_named && !is_call && tokens.outer(name_end..range.end).all(is_declarator)
    }

    fn primary(&mut self) -> Option<Node> {
        let (tokens, start) = (self.tokens, self.at);
        match self.peek() {
            "(" if tokens.at(start + 1) == "{" => {
                self.at = tokens.after(start);
                self.node(start, start + 1, Form::Block, Vec::new())
            }
            "(" => {
                let inner = self.within(tokens.inside(start)).whole()?;
                self.at = tokens.after(start);
                self.node(start, start, Form::Parentheses, vec![inner])
            }
            "{" => self.list(start),
            "[" if self.is_cpp() => {
                let body = tokens.find(start..self.end, &["{"]);
                self.at = tokens.after(body);
                self.node(start, body, Form::Block, Vec::new())
            }
            "new" | "delete" | "throw" | "co_await" | "co_yield" if self.is_cpp() => None,
            word if SPECIAL.contains(&word) => {
                self.at = tokens.after(start + 1);
                self.node(start, start, Form::Opaque, Vec::new())
            }
            _ if start < self.end && tokens.class(start) == Class::Literal => {
                self.at = (start..self.end)
                    .find(|&at| tokens.class(at) != Class::Literal)
                    .unwrap_or(self.end);
                self.node(start, start, Form::Literal, Vec::new())
            }
            _ => self.name(),
        }
    }

    fn name(&mut self) -> Option<Node> {
        let (tokens, start) = (self.tokens, self.at);
        self.at =
            Some(qualified_name(tokens, start..self.end, false)).filter(|&end| end > start)?;
        let angle = (start..self.at).find(|&at| tokens.at(at) == "<");
        let ends_in_word = tokens.is_word(self.at - 1);
        let key = angle.filter(|_| !ends_in_word).unwrap_or(self.at) - 1;
        let word = tokens.at(key);
        if self.is_cpp() && self.peek() == "{" {
            return self.list(start);
        }
        let is_number_type =
            TYPE_WORDS.contains(&word) || word.ends_with("_t") && tokens.types.contains(word);
        if self.is_cpp() && self.peek() == "(" && (word == "static_cast" || is_number_type) {
            let operand = self.within(tokens.inside(self.at)).whole()?;
            self.at = tokens.after(self.at);
            return self.node(start, key, Form::Cast, vec![operand]);
        }
        let is_constant =
            self.at > start + 1 || CONSTANTS.contains(&word) || tokens.enumerators.contains(word);
        self.node(start, key, if is_constant { Form::Literal } else { Form::Name }, Vec::new())
    }

    fn list(&mut self, start: usize) -> Option<Node> {
        let values = self.values(self.at)?;
        self.at = self.tokens.after(self.at);
        self.node(start, start, Form::List, values)
    }

    /// The expressions between a bracket's commas, without any `.field =` or `[index] =`.
    fn values(&self, bracket: usize) -> Option<Vec<Node>> {
        let (mut inner, mut values) = (self.within(self.tokens.inside(bracket)), Vec::new());
        while inner.at < inner.end {
            if inner.peek() == "." || inner.peek() == "[" && !self.is_cpp() {
                inner.at = self.tokens.find(inner.at..inner.end, &["="]) + 1;
            }
            values.push(inner.one()?);
            inner.at += (inner.at == inner.end || inner.peek() == ",").then_some(1)?;
        }
        Some(values)
    }

    fn postfix(&mut self, mut node: Node) -> Option<Node> {
        let (tokens, start) = (self.tokens, node.range.start);
        for _ in 0..DEEPEST {
            let (sign, mut key) = (self.at, self.at);
            let (form, rest) = match self.peek() {
                "[" => (Form::Access, vec![self.within(tokens.inside(sign)).whole()?]),
                "(" => {
                    key = node.key;
                    (Form::Call, self.values(sign)?)
                }
                "." | "->" => {
                    key = Some(sign + 1).filter(|&name| tokens.is_word(name))?;
                    (Form::Access, Vec::new())
                }
                "++" | "--" => (Form::Step, Vec::new()),
                _ => return Some(node),
            };
            self.at = if key > sign {
                qualified_name(tokens, key..self.end, false)
            } else {
                tokens.after(sign)
            };
            node = self.node(start, key, form, [node].into_iter().chain(rest).collect())?;
        }
        None
    }
}

/// The end of the name that starts `range`, such as `std::vector<int>::size_type`. Where the name
/// need not be a type, `<` opens a template's arguments only before `(`, `{` or `::`.
pub fn qualified_name(tokens: &Tokens, range: Range<usize>, is_type: bool) -> usize {
    let mut at = range.start + usize::from(tokens.at(range.start) == "::");
    loop {
        if at >= range.end || !tokens.is_word(at) {
            return range.start;
        }
        at += 1;
        if tokens.language == Language::Cpp && tokens.at(at) == "<" {
            let fits = |&end: &usize| is_type || matches!(tokens.at(end), "(" | "{" | "::");
            at = template_end(tokens, at..range.end).filter(fits).unwrap_or(at);
        }
        if tokens.at(at) != "::" {
            return at;
        }
        at += 1;
    }
}

pub fn template_end(tokens: &Tokens, range: Range<usize>) -> Option<usize> {
    let mut depth = 0;
    for place in tokens.outer(range) {
        depth += match tokens.at(place) {
            "<" => 1,
            ">" => -1,
            ">>" => -2,
            ";" | "&&" | "||" | "?" | "{" => return None,
            _ => 0,
        };
        if depth <= 0 {
            return (depth == 0).then_some(place + 1);
        }
    }
    None
}
