//! What a rule's pattern asks of the instructions that it matches.
//!
//! Most extractors are Rust, which cannot be read. Their names are taken as hints, and a wrong
//! guess costs only a draw: whether a rule fires is always seen by compiling.

use crate::clif::rules::{Catalogue, Part, Rule};
use crate::generate::clif::forms::{Mode, TYPES, forms_of};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::instructions::InstructionFormat;
use cranelift_codegen::ir::types::{F16, F32, F64, F128};
use cranelift_codegen::ir::{Opcode, Type};
use cranelift_isle::ast::Pattern;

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
    Loaded,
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

pub enum Condition {
    Any,
    Is(Mode),
    Named(String),
}

#[derive(Default)]
pub struct Number {
    pub exact: Option<i128>,
    pub name: Option<String>,
    pub is_power_of_two: bool,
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
    /// `None` for a pattern with a store, an atomic, a call or anything else that is not drawn here.
    pub fn of(catalogue: &Catalogue, rule: &Rule) -> Option<Self> {
        let mut reader =
            Reader { catalogue, part: rule.part, nodes: Vec::new(), names: Vec::new() };
        let pattern = rule.head().1.first()?;
        let condition = root(pattern).filter(|(opcode, _)| *opcode == Opcode::Brif);
        reader.operand(condition.map_or(Some(pattern), |(_, below)| below.first())?)?;
        Some(Self { nodes: reader.nodes, branches: condition.is_some() })
    }

    pub fn constants(&self) -> usize {
        self.nodes.iter().filter(|node| matches!(node.kind, Kind::Constant(_))).count()
    }

    /// Lets a value that may be anything be what a helper's rule looks for.
    pub fn graft(
        &mut self,
        catalogue: &Catalogue,
        part: Part,
        at: usize,
        pattern: &Pattern,
    ) -> Option<()> {
        let nodes = std::mem::take(&mut self.nodes);
        let first_new = nodes.len();
        let mut reader = Reader { catalogue, part, nodes, names: Vec::new() };
        let own_names = std::mem::take(&mut reader.nodes[at].type_names);
        reader.refine(at, pattern)?;
        self.nodes = reader.nodes;
        // The helper's variables are its own.
        for place in (first_new..self.nodes.len()).chain([at]) {
            self.nodes[place].type_names.iter_mut().for_each(|name| name.push('\''));
        }
        self.nodes[at].type_names.extend(own_names);
        Some(())
    }
}

impl Reader<'_> {
    fn operand(&mut self, pattern: &Pattern) -> Option<usize> {
        if let Pattern::Var { var, .. } = pattern
            && let Some(&(_, node)) = self.names.iter().find(|(name, _)| *name == var.0)
        {
            return Some(node);
        }
        let node = self.nodes.len();
        let (possible, asked) = (Types::ALL, Types::ALL);
        self.nodes.push(Node { kind: Kind::Any, possible, asked, type_names: Vec::new() });
        self.refine(node, pattern).map(|()| node)
    }

    fn refine(&mut self, node: usize, pattern: &Pattern) -> Option<()> {
        match pattern {
            Pattern::Var { var, .. } => self.names.push((var.0.clone(), node)),
            Pattern::BindPattern { var, subpat, .. } => {
                self.refine(node, subpat)?;
                self.names.push((var.0.clone(), node));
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
            _ if name.starts_with("sinkable") => self.nodes[node].kind = Kind::Loaded,
            _ if let Some(pattern) = self.catalogue.expand(self.part, name, arguments) => {
                self.refine(node, &pattern)?
            }
            (_, [inner]) if takes_a_constant(name) => {
                self.nodes[node].kind = Kind::Constant(number(inner))
            }
            (_, [inner]) => self.refine(node, inner)?,
            _ => {}
        }
        Some(())
    }

    fn instruction(&mut self, node: usize, opcode: Opcode, arguments: &[Pattern]) -> Option<()> {
        use InstructionFormat::*;
        let (before, after) = match opcode.format() {
            Unary | Binary | Ternary => (0, 0),
            IntCompare | FloatCompare => (1, 0),
            LoadNoOffset if opcode == Opcode::Bitcast => (1, 0),
            Load if opcode == Opcode::Load => (1, 1),
            UnaryImm | UnaryIeee16 | UnaryIeee32 | UnaryIeee64 | UnaryConst => (0, 1),
            BinaryImm8 | TernaryImm8 | Shuffle | CondTrap | IntAddTrap => (0, 1),
            _ => return None,
        };
        let values = opcode.constraints().num_fixed_value_arguments();
        // The type comes first, where there is one.
        let (ty, rest) = arguments.split_at(arguments.len().checked_sub(before + values + after)?);
        ty.iter().for_each(|ty| self.type_of(node, ty));
        let immediate = rest.get(before + values).map(number).unwrap_or_default();
        if values == 0 {
            self.nodes[node].possible.keep(|ty| match opcode {
                Opcode::Iconst => ty.is_int() && ty.bits() <= 64,
                Opcode::F16const => ty == F16,
                Opcode::F32const => ty == F32,
                Opcode::F64const => ty == F64,
                Opcode::F128const => ty == F128,
                _ => ty.is_vector(),
            });
            self.nodes[node].kind = Kind::Constant(immediate);
        } else if opcode == Opcode::Load {
            self.nodes[node].kind = Kind::Loaded;
        } else {
            let forms = Some(forms_of(opcode)).filter(|forms| !forms.is_empty())?;
            let makes =
                |ty| forms.iter().any(|form| form.results.first().is_none_or(|&it| it == ty));
            self.nodes[node].possible.keep(makes);
            let operands = rest[before..before + values].iter().map(|it| self.operand(it));
            let operands = operands.collect::<Option<_>>()?;
            let condition = rest[..before].first().map_or(Condition::Any, condition);
            let instruction =
                Instruction { opcode, operands, condition, immediate, is_optional: false };
            self.nodes[node].kind = Kind::Instruction(instruction);
        }
        Some(())
    }

    fn type_of(&mut self, node: usize, pattern: &Pattern) {
        let Node { asked, type_names, .. } = &mut self.nodes[node];
        match pattern {
            Pattern::Var { var, .. } => type_names.push(var.0.clone()),
            Pattern::ConstPrim { val, .. } => {
                asked.keep(|ty| ty.to_string().eq_ignore_ascii_case(&val.0))
            }
            Pattern::BindPattern { var, subpat, .. } => {
                type_names.push(var.0.clone());
                self.type_of(node, subpat);
            }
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

fn seems_to_admit(extractor: &str, ty: Type) -> bool {
    match extractor {
        _ if let Some(Ok(bits)) = extractor.strip_prefix("fits_in_").map(str::parse) => {
            ty.bits() <= bits
        }
        "ty_int" => ty.is_int(),
        "ty_vec128" | "ty_vec128_int" | "ty_supported_vec" => ty.is_vector(),
        "ty_scalar_float" => ty.is_float(),
        _ => true,
    }
}

fn takes_a_constant(extractor: &str) -> bool {
    let is_of_value = extractor.contains("_from_") && extractor.ends_with("value");
    extractor.contains("const") || is_of_value && !extractor.starts_with("extended")
}

pub fn number(pattern: &Pattern) -> Number {
    match pattern {
        Pattern::ConstInt { val, .. } => Number { exact: Some(*val), ..Number::default() },
        Pattern::Var { var, .. } => Number { name: Some(var.0.clone()), ..Number::default() },
        Pattern::BindPattern { var, subpat, .. } => {
            Number { name: Some(var.0.clone()), ..number(subpat) }
        }
        Pattern::Term { sym, args, .. } => {
            let inner = args.first().map(number).unwrap_or_default();
            Number {
                is_power_of_two: inner.is_power_of_two || sym.0.contains("power_of_two"),
                ..inner
            }
        }
        _ => Number::default(),
    }
}

fn condition(pattern: &Pattern) -> Condition {
    match pattern {
        Pattern::Var { var, .. } => Condition::Named(var.0.clone()),
        Pattern::BindPattern { subpat, .. } => condition(subpat),
        Pattern::Term { sym, .. } => {
            let integers = IntCC::all().iter().map(|&it| (format!("IntCC.{it:?}"), Mode::Int(it)));
            let floats =
                FloatCC::all().iter().map(|&it| (format!("FloatCC.{it:?}"), Mode::Float(it)));
            let named = integers.chain(floats).find(|(name, _)| *name == sym.0);
            named.map_or(Condition::Any, |(_, mode)| Condition::Is(mode))
        }
        _ => Condition::Any,
    }
}
