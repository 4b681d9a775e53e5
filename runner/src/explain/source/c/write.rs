//! Writes an expression out again, with each of its spots wrapped as `wrappers.h` or
//! `wrappers.hpp` defines.

use super::super::{Callee, Kind, Line, Mode, Operand, Spot, SpotId};
use super::expression::{Form, Node};
use super::statement::Function;
use crate::explain::tools::Language;
use std::ops::Range;

/// What becomes of an expression's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Use {
    Value,
    /// In C++, a reference may be bound to it.
    Bound,
    /// It is converted to this type.
    Into(Vec<u8>),
    /// It names an object or a function, which must stay what it is.
    Object,
    Dropped,
    /// It looks like a call, and declares a C++ variable with the arguments of its constructor.
    Declared,
}

/// An expression's new text, and what a trace knows of its value.
struct Written {
    text: Vec<u8>,
    operand: Operand,
}

/// Joins pieces of text, which need not be UTF-8.
macro_rules! join {
    ($($piece:expr),*) => { [$(AsRef::<[u8]>::as_ref(&$piece)),*].concat() };
}

impl Node {
    fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    pub fn is_constant(&self) -> bool {
        use Form::*;
        !self.any(&|it| {
            !matches!(it.form, Literal | Size | Parentheses | Unary | Cast | Binary | Choice)
        })
    }

    fn has_effects(&self) -> bool {
        use Form::*;
        self.any(&|it| matches!(it.form, Step | Assign | Call | Block | Opaque))
    }

    /// Whether its value may point into a compound literal, which ends with any block around it.
    fn may_borrow(&self, tokens: &super::Tokens) -> bool {
        self.any(&|it| match it.form {
            Form::Address => it.any(&|inner| inner.form == Form::List),
            Form::List => tokens.at(it.key) == "(" && tokens.at(tokens.after(it.key) - 2) == "]",
            _ => false,
        })
    }
}

impl Function<'_, '_> {
    /// Rewrites an expression that is part of no other.
    pub fn expression(&mut self, node: &Node, usage: Use) {
        self.line = self.line_of(node.range.start);
        let is_barred = self.marker.barred.has(&self.line);
        let written = self.write(node, usage);
        if !is_barred {
            self.rewrites.push((node.range.clone(), written.text));
        }
    }

    pub fn assembly(&mut self, range: Range<usize>) {
        let id = self.spot(range.start, range.clone(), Kind::Effect("asm".into()), Vec::new());
        if self.is_tracing() && !self.marker.barred.has(&self.line_of(range.start)) {
            let mark = format!("; __RUNNER_MARK({id}); }} while (0)");
            self.rewrites.push((range.clone(), join!("do { ", self.tokens.spell(range), mark)));
        }
    }

    pub fn type_of(&self, variable: &[u8]) -> Vec<u8> {
        if self.is_cpp() {
            join!("decltype(", variable, ")")
        } else {
            join!("__typeof__(((void)0, ", variable, "))")
        }
    }

    fn is_cpp(&self) -> bool {
        self.tokens.language == Language::Cpp
    }

    fn is_tracing(&self) -> bool {
        matches!(self.marker.mode, Mode::Trace(_))
    }

    fn line_of(&self, token: usize) -> Line {
        let own = self.tokens.own_line(token);
        let (file, number) = own.unwrap_or((&self.line.file, self.line.number));
        Line { file: file.clone(), number, function: self.name.clone() }
    }

    fn spot(
        &mut self,
        key: usize,
        range: Range<usize>,
        kind: Kind,
        operands: Vec<Operand>,
    ) -> SpotId {
        let tokens = self.tokens;
        let has_bit_field = range.clone().any(|at| {
            matches!(tokens.at(at), "." | "->") && tokens.bit_fields.contains(tokens.at(at + 1))
        });
        let text = String::from_utf8_lossy(&tokens.spell(range)).into_owned();
        let spot = Spot::new(self.line_of(key), self.tokens.language, kind, text);
        self.marker.add(Spot { operands, has_bit_field, ..spot })
    }

    fn write(&mut self, node: &Node, usage: Use) -> Written {
        let tokens = self.tokens;
        let is_wrappable = !matches!(node.form, Form::List) && !node.may_borrow(tokens);
        if let (Use::Into(ty), true) = (&usage, is_wrappable) {
            let inner = self.write(node, Use::Bound);
            let id =
                self.spot(node.range.start, node.range.clone(), Kind::Convert, vec![inner.operand]);
            // In C++ a zero may be a null pointer, which it no longer is after a comma.
            let is_null = self.is_cpp()
                && node.form == Form::Literal
                && matches!(tokens.at(node.key), "0" | "__null");
            let text = match self.is_cpp() {
                _ if !self.is_tracing() || is_null => inner.text,
                true => join!("(__runner::into<", ty, format!(">{{{id}}}, "), inner.text, ")"),
                false => join!(
                    format!("__RUNNER_INTO({id}, "),
                    ty,
                    ")",
                    inner.text,
                    format!(" __RUNNER_OUT({id})")
                ),
            };
            return Written { text, operand: Operand::Spot(id) };
        }
        let is_wanted = is_wrappable && matches!(usage, Use::Value | Use::Bound);
        if node.is_constant() {
            return self.constant(node, is_wanted);
        }
        let sign = tokens.at(node.key);
        let (kind, uses) = match node.form {
            Form::Parentheses => {
                let inner = self.write(&node.children[0], usage);
                return Written { operand: inner.operand, text: self.around(node, &[inner]) };
            }
            Form::Block => return Written { text: self.block(node), operand: Operand::Untraced },
            Form::Assign
                if usage == Use::Dropped && !node.children[0].has_effects() && is_wrappable =>
            {
                return Written { text: self.assignment(node), operand: Operand::Untraced };
            }
            Form::Call => return self.call(node, &usage, is_wanted),
            Form::Name => (Some(Kind::Variable), vec![]),
            Form::Access => (Some(Kind::Memory), vec![Use::Object, Use::Value]),
            Form::Step => (Some(Kind::Variable), vec![Use::Object]),
            Form::Assign => (Some(Kind::Variable), vec![Use::Object, Use::Value]),
            Form::Cast if tokens.at(node.key + 1) == "void" && tokens.at(node.key + 2) == ")" => {
                (None, vec![Use::Dropped])
            }
            Form::Cast => {
                (Some(Kind::Convert), vec![if self.is_cpp() { Use::Bound } else { Use::Value }])
            }
            // `>>` may read from a stream.
            Form::Binary if sign == ">>" => {
                (Some(Kind::Operator(sign.into())), vec![Use::Value, Use::Bound])
            }
            Form::Unary | Form::Binary => (Some(Kind::Operator(sign.into())), vec![Use::Value; 2]),
            Form::Choice => {
                let arm = if is_wanted { usage.clone() } else { Use::Object };
                (Some(Kind::Operator(sign.into())), vec![Use::Value, arm.clone(), arm])
            }
            Form::Comma => (None, vec![Use::Dropped, usage.clone()]),
            Form::List => (None, vec![Use::Bound; node.children.len()]),
            Form::Address | Form::Literal | Form::Size | Form::Opaque => (None, vec![Use::Object]),
        };
        let children = node.children.iter().zip(uses);
        let children = Vec::from_iter(children.map(|(child, usage)| self.write(child, usage)));
        let text = self.around(node, &children);
        let Some(kind) = kind.filter(|_| is_wanted) else {
            return Written { text, operand: Operand::Untraced };
        };
        let operands = children.iter().map(|child| child.operand).collect();
        let is_object = matches!(kind, Kind::Variable | Kind::Memory) || node.form == Form::Choice;
        let id = self.spot(node.key, node.range.clone(), kind, operands);
        let is_bound =
            self.is_cpp() && usage == Use::Bound && is_object && !tokens.bit_fields.contains(sign);
        self.marker.spots.last_mut().expect("it was just added").1.is_read_only = is_bound;
        self.wrap(id, text, if is_bound { "bound" } else { "value" })
    }

    /// Only a size, or a cast to a type whose range may differ, is worth an event.
    fn constant(&mut self, node: &Node, is_wanted: bool) -> Written {
        let text = self.tokens.spell(node.range.clone());
        let is_pointer =
            node.range.clone().any(|at| self.tokens.at(at) == "*" && self.tokens.at(at + 1) == ")");
        let varies = node.any(&|it| it.form == Form::Size)
            || node.any(&|it| it.form == Form::Cast) && !is_pointer;
        if is_wanted && varies {
            let id = self.spot(node.key, node.range.clone(), Kind::Constant, Vec::new());
            return self.wrap(id, text, "value");
        }
        Written { operand: Operand::constant(&String::from_utf8_lossy(&text)), text }
    }

    /// `how` is the wrapper's name in C++.
    fn wrap(&self, id: SpotId, text: Vec<u8>, how: &str) -> Written {
        let (number, end) = match self.marker.mode {
            Mode::Trace(_) => (id.to_string(), "OUT"),
            Mode::Settle(spots) if spots.contains(&id) => ("~0u".to_owned(), "SETTLED"),
            _ => return Written { text, operand: Operand::Spot(id) },
        };
        let text = if self.is_cpp() {
            join!(format!("(__runner::{how}{{{number}}}, "), text, ")")
        } else {
            join!(format!("__RUNNER_IN({id}) "), text, format!(" __RUNNER_{end}({id})"))
        };
        Written { text, operand: Operand::Spot(id) }
    }

    /// A node's own tokens, with its children's new text between them.
    fn around(&self, node: &Node, children: &[Written]) -> Vec<u8> {
        let pieces = node.children.iter().zip(children);
        self.splice(&node.range, pieces.map(|(child, new)| (&child.range, &new.text)))
    }

    fn splice<'t>(
        &self,
        whole: &Range<usize>,
        pieces: impl Iterator<Item = (&'t Range<usize>, &'t Vec<u8>)>,
    ) -> Vec<u8> {
        let (mut text, mut at) = (Vec::new(), whole.start);
        for (range, new) in pieces {
            text.extend(join!(self.tokens.spell(at..range.start), new, " "));
            at = range.end;
        }
        join!(text, self.tokens.spell(at..whole.end))
    }

    fn block(&mut self, node: &Node) -> Vec<u8> {
        let (outer, result) = (std::mem::take(&mut self.rewrites), self.result.take());
        let mut body = self.tokens.inside(node.key);
        if self.tokens.at(node.range.start) == "(" {
            // The last statement is the value, and stays as it is.
            let before_last = self.tokens.outer(body.start..body.end.saturating_sub(1));
            let ends = before_last.filter(|&at| matches!(self.tokens.at(at), ";" | "{"));
            body.end = ends.last().map_or(body.start, |at| self.tokens.after(at));
        }
        self.statements(body);
        let inner = std::mem::replace(&mut self.rewrites, outer);
        self.result = result;
        self.splice(&node.range, inner.iter().map(|(range, text)| (range, text)))
    }

    /// An assignment that is a statement. Its variable is read before and after it.
    fn assignment(&mut self, node: &Node) -> Vec<u8> {
        let (tokens, target) = (self.tokens, &node.children[0]);
        let variable = tokens.spell(target.range.clone());
        let sign = tokens.at(node.key).trim_end_matches('=');
        let children = [self.write(target, Use::Object), self.write(&node.children[1], Use::Value)];
        let (mut text, mut operands) = (self.around(node, &children), vec![children[1].operand]);
        let mut before = None;
        if !sign.is_empty() {
            let kind = if target.form == Form::Name { Kind::Variable } else { Kind::Memory };
            let old = self.spot(target.key, target.range.clone(), kind, Vec::new());
            self.marker.spots.last_mut().expect("it was just added").1.is_read_only = true;
            operands.insert(0, Operand::Spot(old));
            before =
                Some(self.wrap(old, variable.clone(), "value").text).filter(|_| self.is_tracing());
        }
        let kind = if sign.is_empty() { Kind::Convert } else { Kind::Operator(sign.into()) };
        let id = self.spot(node.key, node.range.clone(), kind, operands);
        if !self.is_cpp() {
            let after = self.wrap(id, variable.clone(), "").text;
            if after != variable {
                let store = join!(variable, " = ", after);
                text = join!(
                    "(",
                    text,
                    ", __RUNNER_IS_NUMBER(",
                    variable,
                    ") ? (void)(",
                    store,
                    ") : (void)0)"
                );
            }
        } else if !tokens.bit_fields.contains(tokens.at(target.key)) {
            text = self.wrap(id, text, "stored").text;
        }
        match before {
            Some(before) => join!("((void)", before, ", ", text, ")"),
            None => text,
        }
    }

    fn call(&mut self, node: &Node, usage: &Use, is_wanted: bool) -> Written {
        let (tokens, function) = (self.tokens, &node.children[0]);
        let name = tokens.at(node.key);
        let mut children = vec![self.write(function, Use::Object)];
        children.extend(node.children[1..].iter().map(|argument| self.write(argument, Use::Bound)));
        let operands = children[1..].iter().map(|child| child.operand).collect();
        let is_builtin = name.starts_with("__builtin_");
        let is_system = function.form != Form::Access
            && (is_builtin || tokens.library_functions.contains(name));
        let is_effect = is_system && *usage == Use::Dropped && !is_builtin;
        let converts = self.is_cpp()
            && *usage != Use::Declared
            && children.len() == 2
            && function.form == Form::Name
            && tokens.types.contains(name);
        let name = name.trim_start_matches("__builtin_").to_owned();
        let kind = match (is_effect, is_system) {
            (true, _) => Kind::Effect(name),
            (_, true) => Kind::Call(name, Callee::System),
            _ if converts => Kind::Convert,
            _ => Kind::Call(name, Callee::ByName),
        };
        let id = self.spot(node.key, node.range.clone(), kind, operands);
        let is_ordered = match self.marker.mode {
            Mode::Trace(_) => true,
            Mode::Order(calls) => calls.contains(&id),
            Mode::Settle(_) => false,
        };
        let is_free = |child: &Node| {
            !child.is_constant() && child.form != Form::List && child.form != Form::Block
        };
        let moved = Vec::from_iter((1..children.len()).filter(|&at| is_free(&node.children[at])));
        let is_ordered = is_ordered && moved.len() > 1 && !is_builtin && !node.may_borrow(tokens);
        let text = match usage {
            Use::Declared if is_ordered && node.children.iter().any(Node::has_effects) => {
                let ty = self.type_of(&children[0].text);
                let variable = std::mem::replace(&mut children[0].text, ty);
                join!(variable, "= ", self.in_order(node, id, children, &moved))
            }
            _ if is_ordered && *usage != Use::Declared => self.in_order(node, id, children, &moved),
            _ => self.around(node, &children),
        };
        if is_effect && self.is_tracing() {
            // The marks enclose whatever a function such as `qsort` calls back.
            let mark = format!("__RUNNER_MARK({id})");
            return Written {
                text: join!("(", mark, ", ", text, ", ", mark, ")"),
                operand: Operand::Untraced,
            };
        }
        if is_wanted {
            self.wrap(id, text, "bound")
        } else {
            Written { text, operand: Operand::Untraced }
        }
    }

    /// A call that evaluates the arguments at `moved` from left to right.
    fn in_order(
        &self,
        node: &Node,
        id: SpotId,
        mut children: Vec<Written>,
        moved: &[usize],
    ) -> Vec<u8> {
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for &place in moved {
            let name = format!("__runner{id}_{place}");
            let passed = if self.is_cpp() {
                format!("static_cast<decltype({name})>({name})")
            } else {
                name.clone()
            };
            let value = std::mem::replace(&mut children[place].text, passed.into());
            let is_bit_field =
                self.tokens.bit_fields.contains(self.tokens.at(node.children[place].key));
            values.push(match self.is_cpp() {
                true => join!(if is_bit_field { "+" } else { "" }, value),
                false => join!(format!("__auto_type {name} = ((void)0, "), value, ");"),
            });
            names.push(format!("auto &&{name}"));
        }
        let call = self.around(node, &children);
        if self.is_cpp() {
            let lambda = format!("}}.call([&]({}) -> decltype(auto) {{ return ", names.join(", "));
            join!("(__runner::in_order{", values.join(&b','), lambda, call, "; }))")
        } else {
            join!("(__extension__({ ", values.concat(), call, "; }))")
        }
    }
}
