//! What a rule's pattern asks of the instructions that it matches.

use super::hints::{self, Condition, Number, number, seems_to_admit, takes_a_constant};
use crate::clif::rules::{Catalogue, Part, Rule};
use crate::generate::clif::forms::{TYPES, forms_of};
use cranelift_codegen::ir::instructions::InstructionFormat;
use cranelift_codegen::ir::types::{F16, F32, F64, F128, I8};
use cranelift_codegen::ir::{Opcode, Type};
use cranelift_isle::ast::{Expr, IfLet, Pattern};

/// Some of [`TYPES`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Types(u32);

impl Types {
    const ALL: Self = Self(u32::MAX);

    fn keep(&mut self, holds: impl Fn(Type) -> bool) {
        self.0 &=
            TYPES.iter().enumerate().map(|(place, &ty)| u32::from(holds(ty)) << place).sum::<u32>();
    }

    pub fn has(self, ty: Type) -> bool {
        TYPES.iter().position(|&listed| listed == ty).is_some_and(|place| self.0 >> place & 1 == 1)
    }
}

/// A value in a pattern. The root is the first.
pub struct Node {
    pub kind: Kind,
    /// Those that its instruction can make.
    pub possible: Types,
    /// Those that the rule seems to ask for.
    pub asked: Types,
    /// The variables that stand for its type.
    pub type_names: Vec<String>,
}

pub enum Kind {
    Any,
    Constant(Number),
    Instruction(Instruction),
}

pub struct Instruction {
    pub opcode: Opcode,
    pub operands: Vec<usize>,
    pub condition: Condition,
    /// A lane, or the indices of a shuffle.
    pub immediate: Number,
    /// The pattern also matches its operand alone.
    pub is_optional: bool,
}

pub struct Shape {
    pub nodes: Vec<Node>,
    /// The root is the condition of a `brif`.
    pub branches: bool,
}

struct Reader<'a> {
    catalogue: &'a Catalogue,
    part: Part,
    nodes: Vec<Node>,
    names: Vec<(String, usize)>,
    /// The number of the rule that is being read, and of the latest. Each one's variables are its own.
    scope: usize,
    scopes: usize,
}

/// The opcode at the top of a pattern, and the patterns below it.
pub fn root(pattern: &Pattern) -> Option<(Opcode, &[Pattern])> {
    match pattern {
        Pattern::Term { sym, args, .. } => match sym.0.parse() {
            Ok(opcode) => Some((opcode, args)),
            Err(_) => args.iter().find_map(root),
        },
        Pattern::BindPattern { subpat, .. } => root(subpat),
        Pattern::And { subpats, .. } => subpats.iter().find_map(root),
        _ => None,
    }
}

impl Shape {
    /// What an entry asks for, and the helpers that it calls one through the other. `None` for a
    /// pattern with a call or anything else that is not drawn here.
    pub fn of(catalogue: &Catalogue, way: &[&Rule]) -> Option<Self> {
        let (entry, (nodes, names)) = (way.first()?, Default::default());
        let mut reader = Reader { catalogue, part: entry.part, nodes, names, scope: 0, scopes: 0 };
        let pattern = entry.head().1.first()?;
        let condition = root(pattern).filter(|(opcode, _)| *opcode == Opcode::Brif);
        reader.operand(condition.map_or(Some(pattern), |(_, below)| below.first())?)?;
        reader.clauses(entry)?;
        for [caller, callee] in way.array_windows() {
            reader.call(caller, callee)?;
            reader.clauses(callee)?;
        }
        Some(Self { nodes: reader.nodes, branches: condition.is_some() })
    }

    pub fn instructions(&self) -> usize {
        self.nodes.iter().filter(|node| matches!(node.kind, Kind::Instruction(_))).count()
    }

    /// How much the pattern leaves open: the result's type, each constant that it does not fix, and
    /// each instruction whose operands may have several types for one type of result.
    pub fn freedoms(&self) -> usize {
        let is_open = |node: &&Node| match &node.kind {
            Kind::Any => false,
            Kind::Constant(number) => number.exact.is_none(),
            Kind::Instruction(it) => (forms_of(it.opcode).array_windows())
                .any(|[a, b]| a.results == b.results && a.operands != b.operands),
        };
        1 + self.nodes.iter().filter(is_open).count()
    }
}

/// The arguments of the first call of a term.
fn arguments<'a>(expression: &'a Expr, term: &str) -> Option<&'a [Expr]> {
    match expression {
        Expr::Term { sym, args, .. } if sym.0 == term => Some(args),
        Expr::Term { args, .. } => args.iter().find_map(|it| arguments(it, term)),
        Expr::Let { defs, body, .. } => {
            defs.iter().map(|it| &it.val).chain([body]).find_map(|it| arguments(it, term))
        }
        _ => None,
    }
}

impl Reader<'_> {
    fn name(&self, variable: &str) -> String {
        variable.to_owned() + &"'".repeat(self.scope)
    }

    fn node(&self, name: &str) -> Option<usize> {
        self.names.iter().find(|(own, _)| own == name).map(|&(_, node)| node)
    }

    fn number(&self, pattern: &Pattern) -> Number {
        let number = number(pattern);
        Number { name: number.name.map(|name| self.name(&name)), ..number }
    }

    fn condition(&self, pattern: &Pattern) -> Condition {
        match hints::condition(pattern) {
            Condition::Named(name) => Condition::Named(self.name(&name)),
            other => other,
        }
    }

    /// Takes in those of a rule's conditions that match one of its variables.
    fn clauses(&mut self, rule: &Rule) -> Option<()> {
        for IfLet { pattern, expr, .. } in &rule.syntax.iflets {
            match expr {
                Expr::Var { name, .. } if root(pattern).is_some() => {
                    self.bind(&self.name(&name.0), pattern)?
                }
                Expr::Term { sym, args, .. }
                    if let [Expr::Var { name, .. }] = &args[..]
                        && let Some(node) = self.node(&self.name(&name.0)) =>
                {
                    self.test(&sym.0, node, pattern)?
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Takes in a condition that gives a value to a helper and matches what comes back, by the
    /// helper's first rule.
    fn test(&mut self, helper: &str, node: usize, result: &Pattern) -> Option<()> {
        if helper == "zero_value" {
            self.nodes[node].kind = Kind::Constant(Number { exact: Some(0), ..Number::default() });
        }
        let mut rules = self.catalogue.rules.iter().filter(|it| it.part == self.part);
        let Some(rule) = rules.find(|it| it.head().0 == helper) else { return Some(()) };
        let ([pattern], Expr::Var { name, .. }) = (rule.head().1, &rule.syntax.expr) else {
            return Some(());
        };
        let (given, caller) = (self.operand(result)?, self.scope);
        self.scopes += 1;
        self.scope = self.scopes;
        self.names.push((self.name(&name.0), given));
        self.refine(node, pattern)?;
        self.scope = caller;
        Some(())
    }

    /// Takes in what a helper's rule asks of the variables that its caller passes.
    fn call(&mut self, caller: &Rule, callee: &Rule) -> Option<()> {
        let (term, patterns) = callee.head();
        let passed = caller.expressions().find_map(|it| arguments(it, term))?;
        let variable = |argument: &Expr| match argument {
            Expr::Var { name, .. } => Some(self.name(&name.0)),
            _ => None,
        };
        let passed = Vec::from_iter(passed.iter().map(variable));
        self.scopes += 1;
        self.scope = self.scopes;
        let mut pairs =
            passed.iter().zip(patterns).filter_map(|(name, it)| name.as_ref().zip(Some(it)));
        pairs.try_for_each(|(name, pattern)| self.bind(name, pattern))
    }

    /// Matches a variable, which may stand for a value, a type or a condition.
    fn bind(&mut self, name: &str, pattern: &Pattern) -> Option<()> {
        if let Some(node) = self.node(name) {
            return self.refine(node, pattern);
        }
        for node in 0..self.nodes.len() {
            if self.nodes[node].type_names.iter().any(|own| own == name) {
                self.type_of(node, pattern);
            }
            let asked = self.condition(pattern);
            if let Kind::Instruction(Instruction { condition, .. }) = &mut self.nodes[node].kind
                && matches!(condition, Condition::Named(own) if own == name)
            {
                *condition = asked;
            }
        }
        Some(())
    }

    fn open_node(&mut self) -> usize {
        let (possible, asked) = (Types::ALL, Types::ALL);
        self.nodes.push(Node { kind: Kind::Any, possible, asked, type_names: Vec::new() });
        self.nodes.len() - 1
    }

    fn operand(&mut self, pattern: &Pattern) -> Option<usize> {
        if let Pattern::Var { var, .. } = pattern
            && let Some(node) = self.node(&self.name(&var.0))
        {
            return Some(node);
        }
        let node = self.open_node();
        self.refine(node, pattern).map(|()| node)
    }

    fn refine(&mut self, node: usize, pattern: &Pattern) -> Option<()> {
        match pattern {
            Pattern::Var { var, .. } => self.names.push((self.name(&var.0), node)),
            Pattern::BindPattern { var, subpat, .. } => {
                self.refine(node, subpat)?;
                self.names.push((self.name(&var.0), node));
            }
            Pattern::And { subpats, .. } => {
                subpats.iter().try_for_each(|pattern| self.refine(node, pattern))?
            }
            Pattern::Term { sym, args, .. } => self.term(node, &sym.0, args)?,
            _ => {}
        }
        Some(())
    }

    fn term(&mut self, node: usize, name: &str, arguments: &[Pattern]) -> Option<()> {
        let extension = |opcode| if name.starts_with('u') { opcode } else { Opcode::Sextend };
        match (name, arguments) {
            ("value_type", [ty]) => self.type_of(node, ty),
            ("iconst_s", _) => self.instruction(node, Opcode::Iconst, arguments)?,
            ("uextend_maybe" | "sextend_maybe", _) => {
                self.instruction(node, extension(Opcode::Uextend), arguments)?;
                if let Node { kind: Kind::Instruction(it), possible, .. } = &mut self.nodes[node] {
                    (it.is_optional, *possible) = (true, Types::ALL);
                }
            }
            _ if let Ok(opcode) = name.parse() => self.instruction(node, opcode, arguments)?,
            _ if let Some(pattern) = self.catalogue.expand(self.part, name, arguments) => {
                self.refine(node, &pattern)?
            }
            (_, [inner]) if name.starts_with("sinkable") => {
                if let Kind::Any = self.nodes[node].kind {
                    self.nodes[node].kind = Kind::Instruction(Instruction {
                        opcode: Opcode::Load,
                        operands: vec![self.open_node()],
                        condition: Condition::Any,
                        immediate: Number::default(),
                        is_optional: false,
                    });
                }
                self.refine(node, inner)?
            }
            (_, [inner]) if takes_a_constant(name) => {
                self.nodes[node].kind = Kind::Constant(self.number(inner))
            }
            (_, [inner]) => self.refine(node, inner)?,
            _ => {}
        }
        Some(())
    }

    fn instruction(&mut self, node: usize, opcode: Opcode, arguments: &[Pattern]) -> Option<()> {
        use InstructionFormat::*;
        let (before, after) = match opcode.format() {
            NullAry | Unary | Binary | Ternary => (0, 0),
            IntCompare | FloatCompare | LoadNoOffset | StoreNoOffset | AtomicCas => (1, 0),
            AtomicRmw => (2, 0),
            Load | Store => (1, 1),
            UnaryImm | UnaryIeee16 | UnaryIeee32 | UnaryIeee64 | UnaryConst => (0, 1),
            BinaryImm8 | TernaryImm8 | Shuffle | CondTrap | IntAddTrap => (0, 1),
            _ => return None,
        };
        let values = opcode.constraints().num_fixed_value_arguments();
        // The type comes first, where there is one.
        let (ty, rest) = arguments.split_at(arguments.len().checked_sub(before + values + after)?);
        ty.iter().for_each(|ty| self.type_of(node, ty));
        let immediate = rest.get(before + values).map(|it| self.number(it)).unwrap_or_default();
        if values == 0 && after == 1 {
            self.nodes[node].possible.keep(|ty| match opcode {
                Opcode::Iconst => ty.is_int() && ty.bits() <= 64,
                Opcode::F16const => ty == F16,
                Opcode::F32const => ty == F32,
                Opcode::F64const => ty == F64,
                Opcode::F128const => ty == F128,
                _ => ty.is_vector(),
            });
            self.nodes[node].kind = Kind::Constant(immediate);
        } else {
            let forms = Some(forms_of(opcode)).filter(|forms| !forms.is_empty())?;
            let makes = |ty| forms.iter().any(|form| *form.results.first().unwrap_or(&I8) == ty);
            self.nodes[node].possible.keep(makes);
            let operands = rest[before..before + values].iter().map(|it| self.operand(it));
            let operands = operands.collect::<Option<_>>()?;
            let condition = rest[..before].last().map_or(Condition::Any, |it| self.condition(it));
            let instruction =
                Instruction { opcode, operands, condition, immediate, is_optional: false };
            self.nodes[node].kind = Kind::Instruction(instruction);
        }
        Some(())
    }

    fn type_of(&mut self, node: usize, pattern: &Pattern) {
        if let Pattern::Var { var, .. } | Pattern::BindPattern { var, .. } = pattern {
            let name = self.name(&var.0);
            self.nodes[node].type_names.push(name);
        }
        let asked = &mut self.nodes[node].asked;
        match pattern {
            Pattern::ConstPrim { val, .. } => {
                asked.keep(|ty| ty.to_string().eq_ignore_ascii_case(&val.0))
            }
            Pattern::BindPattern { subpat, .. } => self.type_of(node, subpat),
            Pattern::And { subpats, .. } => subpats.iter().for_each(|it| self.type_of(node, it)),
            Pattern::Term { sym, args, .. } => match (&*sym.0, &args[..]) {
                ("multi_lane", [bits, lanes]) => {
                    let is =
                        |pattern, n: u32| number(pattern).exact.is_none_or(|it| it == n.into());
                    asked.keep(|ty| {
                        ty.is_vector() && is(bits, ty.lane_bits()) && is(lanes, ty.lane_count())
                    });
                }
                (name, _) => {
                    asked.keep(|ty| seems_to_admit(name, ty));
                    args.iter().for_each(|it| self.type_of(node, it));
                }
            },
            _ => {}
        }
    }
}
