//! How a language writes our types, operators and statements, and what its operators mean.
//!
//! That a spelling does mean what it should is not checked here: running it checks that.

use super::Order;
use super::construct::{OPERATOR_SLOTS, Section, TYPE_SLOTS};
use super::wire::Node;
use super::{Construct, Slot, Template};
use crate::lang::{Op, Operand, Program, Type, Use};
use crate::source::yaml::{self, Form, Map, Text};
use crate::source::{Diagnostics, Source};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use strum::VariantArray;

#[derive(Clone, Debug, Default)]
pub struct Spelling {
    pub order: Order,
    /// Between the items of a list, where that is no comma.
    pub separator: Option<String>,
    pub(super) types: FxHashMap<Type, String>,
    pub(super) operators: FxHashMap<Op, Vec<Choice>>,
    pub(super) constructs: FxHashMap<Construct, Vec<Choice>>,
}

/// One way to write something, and the types that it is for.
#[derive(Clone, Debug)]
pub struct Choice {
    pub code: Template,
    /// What the code needs at the top of the file.
    pub define: Option<Template>,
    pub means: Option<Means>,
    first: Types,
    result: Types,
}

#[derive(Clone, Debug)]
pub enum Means {
    /// Nothing is claimed.
    Agree,
    /// The expression that gives the claim, for each choice of types.
    Expression(Arc<FxHashMap<Use, Program>>),
}

/// A set of types, with a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Types(u16);

/// A name for several types, and the test for them.
type Family = (&'static str, fn(Type) -> bool);

impl Types {
    const ANY: Self = Self(u16::MAX);
    const FAMILIES: [Family; 5] = [
        ("any", |_| true),
        ("int", Type::is_integer),
        ("signed", Type::is_signed),
        ("unsigned", |ty| ty.is_integer() && !ty.is_signed()),
        ("float", Type::is_float),
    ];

    fn has(self, ty: Type) -> bool {
        self.0 & 1 << ty as u16 != 0
    }

    /// Reads a list such as `signed, f32`.
    fn read(list: &str) -> Result<Self, String> {
        let mut bits = 0;
        for word in list.split(',').map(str::trim) {
            let family = Self::FAMILIES.iter().find(|(name, _)| *name == word);
            let takes = |ty: &&Type| family.map_or(word.parse() == Ok(**ty), |(_, has)| has(**ty));
            let taken =
                Type::VARIANTS.iter().filter(takes).fold(0, |all, &ty| all | 1 << ty as u16);
            if taken == 0 {
                let words = ["code", "define", "means"]
                    .into_iter()
                    .chain(Self::FAMILIES.map(|(name, _)| name));
                return Err(yaml::unknown(
                    "key",
                    word,
                    words.chain(Type::VARIANTS.iter().map(Into::into)),
                ));
            }
            bits |= taken;
        }
        Ok(Self(bits))
    }
}

impl Spelling {
    pub fn list(&self, items: &[String]) -> String {
        items.join(self.separator.as_deref().unwrap_or(", "))
    }

    /// A list that goes on from an item before it.
    pub fn more(&self, items: &[String]) -> String {
        self.list(&[&[String::new()], items].concat())
    }

    pub fn type_name(&self, ty: Type) -> Option<&str> {
        self.types.get(&ty).map(String::as_str)
    }

    /// How the operator is written at these types, if they and it are spelled.
    pub fn operator(&self, used: &Use) -> Option<&Choice> {
        let typed =
            used.operands.iter().chain([&used.result]).all(|ty| self.types.contains_key(ty));
        let mut choices = self.operators.get(&used.op).filter(|_| typed)?.iter();
        choices.find(|choice| choice.first.has(used.operands[0]) && choice.result.has(used.result))
    }

    /// How a construct is written where its value, or its elements, have this type.
    pub fn construct(&self, construct: Construct, ty: Type) -> Option<&Choice> {
        self.constructs.get(&construct)?.iter().find(|choice| choice.first.has(ty))
    }
}

/// Every well-typed use of an operator.
pub fn uses(op: Op) -> Vec<Use> {
    let types = || Type::VARIANTS.iter().copied();
    let rest = op.signature().rest;
    let mut all = Vec::new();
    for (first, result) in types().flat_map(|first| types().map(move |result| (first, result))) {
        let seconds = types()
            .filter(|&ty| if rest == [Operand::Count] { ty.is_integer() } else { ty == first });
        for second in seconds.filter(|_| op.gives(first, result)) {
            let operands = [first].into_iter().chain(rest.iter().map(|_| second)).collect();
            all.push(Use { op, operands, result });
        }
    }
    all
}

/// A choice as the file has it, with what it takes from the keys around it.
#[derive(Clone, Copy)]
struct Written<'a> {
    code: Option<&'a Text>,
    define: Option<&'a Text>,
    means: Option<&'a Text>,
    first: Types,
    result: Types,
}

pub(super) struct Reader<'a> {
    pub source: &'a Source,
    pub mistakes: &'a mut Diagnostics,
}

impl Reader<'_> {
    pub fn wrong(&mut self, at: &Text, why: impl std::fmt::Display) {
        self.mistakes.error(self.source, at.span(self.source), why);
    }

    pub fn template(&mut self, text: &Text, slots: &[Slot]) -> Template {
        Template::read(text, slots, self.source, self.mistakes)
    }

    pub fn types(&mut self, written: &Map<Text>, spelling: &mut Spelling) {
        for (ours, theirs) in written.iter() {
            match ours.parse() {
                Ok(ty) => drop(spelling.types.insert(ty, theirs.to_string())),
                Err(_) => self.wrong(
                    ours,
                    yaml::unknown("type", ours, Type::VARIANTS.iter().map(Into::into)),
                ),
            }
        }
    }

    pub fn section(&mut self, section: Section, written: &Map<Node>, spelling: &mut Spelling) {
        let constructs = || {
            Construct::VARIANTS
                .iter()
                .copied()
                .filter(|construct| construct.signature().0 == section)
        };
        let ops = || Op::VARIANTS.iter().copied().filter(|_| section == Section::Operators);
        for (key, node) in written.iter() {
            for name in key.split(',').map(str::trim) {
                if let Some(op) = ops().find(|&op| <&str>::from(op) == name) {
                    let absent = &[Slot::B, Slot::C][op.signature().rest.len()..];
                    let slots: Vec<_> = OPERATOR_SLOTS
                        .iter()
                        .copied()
                        .filter(|slot| !absent.contains(slot))
                        .collect();
                    let choices = self.rule(key, node, &slots, Some((op, spelling)));
                    spelling.operators.insert(op, choices);
                } else if let Some(construct) =
                    constructs().find(|&construct| <&str>::from(construct) == name)
                {
                    spelling
                        .constructs
                        .insert(construct, self.rule(key, node, construct.signature().1, None));
                } else {
                    let known = ops().map(<&str>::from).chain(constructs().map(<&str>::from));
                    self.wrong(key, yaml::unknown("key", name, known));
                }
            }
        }
    }

    fn rule(
        &mut self,
        key: &Text,
        node: &Node,
        slots: &[Slot],
        op: Option<(Op, &Spelling)>,
    ) -> Vec<Choice> {
        let slots = [slots, TYPE_SLOTS].concat();
        let mut all = Vec::new();
        let outermost = Written {
            code: None,
            define: None,
            means: None,
            first: Types::ANY,
            result: Types::ANY,
        };
        self.flatten(key, node, outermost, &mut all);
        let mut choices = Vec::new();
        for (place, written) in all.iter().enumerate() {
            let Some(code) = written.code else { continue };
            let covers = |written: &Written, used: &Use| {
                written.first.has(used.operands[0]) && written.result.has(used.result)
            };
            let means = written.means.and_then(|text| {
                let Some((op, spelling)) = op else {
                    self.wrong(text, "`means` is for operators that take all their operands");
                    return None;
                };
                let mut own = uses(op);
                own.retain(|used| {
                    all.iter().position(|written| covers(written, used)) == Some(place)
                });
                own.retain(|used| {
                    used.operands
                        .iter()
                        .chain([&used.result])
                        .all(|&ty| spelling.type_name(ty).is_some())
                });
                Some(self.means(text, own))
            });
            let define = written.define.map(|text| self.template(text, &slots));
            choices.push(Choice {
                code: self.template(code, &slots),
                define,
                means,
                first: written.first,
                result: written.result,
            });
        }
        choices
    }

    /// Lists a rule's choices, each before those that it takes precedence over.
    fn flatten<'a>(
        &mut self,
        key: &Text,
        node: &'a Node,
        around: Written<'a>,
        all: &mut Vec<Written<'a>>,
    ) {
        let map = match &node.0 {
            Form::Scalar(code) => {
                return all.push(Written { code: Some(code), define: None, ..around });
            }
            Form::List(_) => {
                return self.wrong(key, "a template that starts with `[` needs quotes");
            }
            Form::Map(map) => map,
        };
        let mut text = |name| match &map.get(name)?.0 {
            Form::Scalar(text) => Some(text),
            _ => {
                self.wrong(
                    key,
                    format!(
                        "`{name}` takes text, which needs quotes if it starts with `{{` or `[`"
                    ),
                );
                None
            }
        };
        let (code, define, means) = (text("code"), text("define"), text("means"));
        let define = define.or(around.define.filter(|_| code.is_none()));
        let own =
            Written { code: code.or(around.code), define, means: means.or(around.means), ..around };
        let before = all.len();
        for (types, node) in
            map.iter().filter(|(key, _)| !["code", "define", "means"].contains(&key.as_str()))
        {
            let (first, result) = types.split_once("->").unwrap_or((types, "any"));
            match Types::read(first).and_then(|first| Ok((first, Types::read(result)?))) {
                Ok((first, result)) => {
                    let (first, result) =
                        (Types(first.0 & own.first.0), Types(result.0 & own.result.0));
                    self.flatten(types, node, Written { first, result, ..own }, all);
                }
                Err(why) => self.wrong(types, why),
            }
        }
        if own.code.is_some() {
            all.push(own);
        } else if all.len() == before {
            self.wrong(key, "this needs `code`");
        }
    }

    fn means(&mut self, text: &Text, uses: Vec<Use>) -> Means {
        if text.trim() == "agree" {
            return Means::Agree;
        }
        let mut programs = FxHashMap::default();
        for used in uses {
            match used.parse(text) {
                Ok(program) => drop(programs.insert(used, program)),
                Err(errors) => {
                    let why = format!("{}, where `a` is `{}`", errors[0].message, used.operands[0]);
                    self.mistakes.error(
                        self.source,
                        text.span_of(self.source, errors[0].span.clone()),
                        why,
                    );
                    break;
                }
            }
        }
        Means::Expression(Arc::new(programs))
    }
}
