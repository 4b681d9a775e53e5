//! Chooses types, conditions and constants for a rule's shape.

use super::edges::{Bindings, Conditions, find};
use super::hints::{Condition, Number};
use super::shape::{Instruction, Kind, Node, Shape};
use super::sketch::{Sink, Sketch, Term};
use super::tally::Tally;
use crate::generate::clif::evaluate::{access_type, address_operand, ones};
use crate::generate::clif::forms::{COMMON, Form, Immediates, Mode, TYPES, forms_of};
use crate::generate::clif::mix::{is_rare, is_rare_type};
use crate::generate::clif::numbers::{self, percent, pick};
use cranelift_codegen::ir::types::{I8, I16, I32, I64, I128};
use cranelift_codegen::ir::{Opcode, Type};
use cranelift_codegen::isa::CallConv;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

/// How many draws in a hundred overlook the types that the rule asks for.
const LOOSE_SHARE: u32 = 12;

/// How many draws in a hundred give one type to the constants that have to be equal.
const TWIN_SHARE: u32 = 80;

/// A helper's pattern can make a value its own operand.
const DEEPEST: u32 = 12;

/// What a draw may have besides what its rule asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Usual,
    /// An operand is more often a constant, a result or another operand again.
    Wide,
    /// As that, and with the types that few backends have.
    Rare,
}

struct Draw<'a> {
    nodes: &'a [Node],
    /// What the rule's helpers look for in its operands.
    sought: &'a [Opcode],
    random: &'a mut ChaCha8Rng,
    tally: &'a mut Tally,
    range: Range,
    is_loose: bool,
    /// The types of named constants, in a draw that keeps to them.
    twins: Option<Vec<(&'a str, Type)>>,
    depth: u32,
    known: Bindings<'a>,
    modes: Vec<(&'a str, Mode)>,
    /// The term of each node.
    made: Vec<Option<usize>>,
    terms: Vec<Term>,
    /// The terms that wait for their bits until all types are known.
    constants: Vec<(usize, Option<&'a Number>)>,
}

/// `None` if the choices led to types that do not fit together.
pub fn draw(
    shape: &Shape,
    conditions: Conditions,
    sought: &[Opcode],
    range: Range,
    tally: &mut Tally,
    random: &mut ChaCha8Rng,
) -> Option<Sketch> {
    tally.start_draw();
    let mut draw = Draw {
        nodes: &shape.nodes,
        sought,
        is_loose: percent(random, LOOSE_SHARE),
        twins: percent(random, TWIN_SHARE).then(Vec::new),
        depth: 0,
        random,
        tally,
        range,
        known: Bindings::default(),
        modes: Vec::new(),
        made: vec![None; shape.nodes.len()],
        terms: Vec::new(),
        constants: Vec::new(),
    };
    let fits = |&ty: &Type| draw.admits(0, ty) && (ty.is_int() || !shape.branches);
    let types = Vec::from_iter(TYPES.into_iter().filter(fits));
    let ty = draw.tally.choose(draw.random, types.into_iter(), |ty| (ty, weight(ty)))?;
    draw.term(0, ty)?;
    let edges = draw.fill_constants(conditions);
    let sink = match draw.terms.last() {
        _ if shape.branches => Sink::branch(draw.random),
        Some(Term::Instruction(form, ..))
            if form.results.len() + usize::from(form.opcode.can_store()) > 1
                && percent(draw.random, 30) =>
        {
            Sink::ReturnRest
        }
        _ => Sink::Return,
    };
    Some(Sketch { terms: draw.terms, sink, edges, convention: CallConv::SystemV })
}

fn weight(ty: Type) -> u32 {
    match ty {
        I8 | I16 | I32 | I64 => 6,
        I128 => 3,
        _ if ty.is_float() => 3,
        _ => 1,
    }
}

impl<'a> Draw<'a> {
    fn admits(&self, node: usize, ty: Type) -> bool {
        if let Some(term) = self.made[node] {
            return self.terms[term].ty() == ty;
        }
        let Node { possible, asked, type_names, .. } = &self.nodes[node];
        let is_as_named = |name: &String| find(&self.known.types, name).is_none_or(|it| it == ty);
        let is_asked = || asked.has(ty) && type_names.iter().all(is_as_named);
        let twin = self.constant_name(node).and_then(|name| find(self.twins.as_ref()?, name));
        possible.has(ty)
            && (self.range == Range::Rare || !is_rare_type(ty))
            && twin.is_none_or(|twin| twin == ty)
            && (self.is_loose || is_asked())
    }

    fn constant_name(&self, node: usize) -> Option<&'a str> {
        let Kind::Constant(number) = &self.nodes[node].kind else { return None };
        number.name.as_deref()
    }

    fn term(&mut self, place: usize, ty: Type) -> Option<usize> {
        (self.admits(place, ty) && self.depth < DEEPEST).then_some(())?;
        if let Some(term) = self.made[place] {
            return Some(term);
        }
        let node = &self.nodes[place];
        self.known.types.extend(node.type_names.iter().map(|name| (name.as_str(), ty)));
        let share = if self.range == Range::Usual { 6 } else { 16 };
        self.depth += 1;
        let term = match &node.kind {
            Kind::Any if place > 0 && percent(self.random, share) => self.constant(ty, None),
            Kind::Any if place > 0 && percent(self.random, share + 4) => self.computed(ty, COMMON),
            Kind::Any
                if place > 0 && !self.sought.is_empty() && percent(self.random, 3 * share) =>
            {
                self.computed(ty, self.sought)
            }
            Kind::Any if place > 0 && percent(self.random, share) => self.again(ty),
            Kind::Any => self.push(Term::Input(ty)),
            Kind::Constant(number) => self.constant(ty, Some(number)),
            Kind::Instruction(it) if it.is_optional && (ty == I8 || percent(self.random, 30)) => {
                self.term(it.operands[0], ty)?
            }
            Kind::Instruction(instruction) => self.instruction(instruction, ty)?,
        };
        self.depth -= 1;
        self.made[place] = Some(term);
        Some(term)
    }

    fn push(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn constant(&mut self, ty: Type, number: Option<&'a Number>) -> usize {
        self.constants.push((self.terms.len(), number));
        self.push(Term::Constant(ty, 0))
    }

    /// An earlier input, if one has this type.
    fn again(&mut self, ty: Type) -> usize {
        let fits = |&it: &usize| matches!(self.terms[it], Term::Input(own) if own == ty);
        let earlier = (0..self.terms.len()).filter(fits).choose(self.random);
        earlier.unwrap_or_else(|| self.push(Term::Input(ty)))
    }

    /// The result of one more instruction, so that rules meet what others make of their operands.
    fn computed(&mut self, ty: Type, opcodes: &[Opcode]) -> usize {
        let fits = |form: &&Form| {
            form.results.first() == Some(&ty) && !form.touches_memory() && !is_rare(form)
        };
        let forms = Vec::from_iter(forms_of(pick(self.random, opcodes)).iter().filter(fits));
        let Some(&form) = forms.choose(self.random) else { return self.push(Term::Input(ty)) };
        let operand = |(place, &ty): (usize, &Type)| match place > 0 && percent(self.random, 40) {
            true => self.constant(ty, None),
            false => self.push(Term::Input(ty)),
        };
        let operands = form.operands.iter().enumerate().map(operand).collect();
        self.push(Term::Instruction(form, operands, Immediates::default()))
    }

    fn instruction(&mut self, instruction: &'a Instruction, ty: Type) -> Option<usize> {
        let mode = match &instruction.condition {
            Condition::Any => None,
            Condition::Is(mode) => Some(*mode),
            Condition::Named(name) => find(&self.modes, name),
        };
        let address = address_operand(instruction.opcode).map(|it| instruction.operands[it]);
        let shared = address.and_then(|node| self.made[node]).map(|term| &self.terms[term]);
        let fits = |form: &&Form| {
            mode.is_none_or(|mode| form.mode == mode)
                && form.results.first().is_none_or(|&result| result == ty)
                && (self.range == Range::Rare || !is_rare(form))
                && shared
                    .is_none_or(|it| matches!(it, Term::Address(_, order) if *order == form.order))
                && (instruction.operands.iter().zip(&form.operands))
                    .all(|(&it, &ty)| Some(it) == address || self.admits(it, ty))
        };
        let forms = Vec::from_iter(forms_of(instruction.opcode).iter().filter(fits));
        let lightest = |form: &Form| form.operands.iter().copied().map(weight).min().unwrap_or(1);
        let form =
            self.tally.choose(self.random, forms.into_iter(), |it| (it.place, lightest(it)))?;
        if let Condition::Named(name) = &instruction.condition {
            self.modes.push((name, form.mode));
        }
        for (&node, &ty) in instruction.operands.iter().zip(&form.operands) {
            let twin = self.constant_name(node).map(|name| (name, ty));
            self.twins.iter_mut().for_each(|twins| twins.extend(twin));
        }
        if let Some(node) = address.filter(|&node| self.made[node].is_none()) {
            // Not every target that can widen a short vector as it loads it can also pass one.
            let held = access_type(form.opcode, form.control);
            let held = if held.is_vector() && held != form.control { I64 } else { held };
            self.made[node] = Some(self.push(Term::Address(held, form.order)));
        }
        let operands = instruction.operands.iter().zip(&form.operands);
        let operands = operands.map(|(&node, &ty)| self.term(node, ty)).collect::<Option<_>>()?;
        let (exact, mut immediates) = (instruction.immediate.exact, Immediates::default());
        match form.opcode {
            Opcode::Shuffle => {
                let named =
                    exact.map(i128::to_le_bytes).filter(|it| it.iter().all(|&index| index < 32));
                immediates.shuffle = named.unwrap_or_else(|| numbers::shuffle(self.random));
            }
            Opcode::Insertlane | Opcode::Extractlane => {
                let lane = exact.map_or_else(|| self.random.random(), |lane| lane as u32);
                immediates.lane = (lane % form.control.lane_count()) as u8;
            }
            _ => {}
        }
        Some(self.push(Term::Instruction(form, operands, immediates)))
    }

    /// In any order, so that each may be the one that meets a condition on the others. Gives the
    /// edges of the conditions.
    fn fill_constants(&mut self, conditions: Conditions<'a>) -> Vec<u128> {
        let mut near = Vec::new();
        self.constants.shuffle(self.random);
        for (term, number) in std::mem::take(&mut self.constants) {
            let ty = self.terms[term].ty();
            let name = number.and_then(|number| number.name.as_deref());
            let given = number.and_then(|number| number.exact).map(|exact| exact as u128);
            let given = given.or_else(|| find(&self.known.numbers, name?));
            let (edges, shifted) = (conditions.edges(&self.known), shifted_by(&self.terms, term));
            let random = &mut *self.random;
            let bits = match given {
                Some(bits) => bits,
                _ if !ty.is_int() => numbers::any(random, ty, &near),
                _ if number.is_some_and(|it| it.is_power_of_two) => {
                    1 << random.random_range(0..ty.bits())
                }
                _ if !edges.is_empty() && percent(random, 55) => {
                    let steps = [(0, 3), (1, 1), (u128::MAX, 1)];
                    let around =
                        |edge: &u128| steps.map(|(by, share)| (edge.wrapping_add(by), share));
                    self.tally
                        .choose(random, edges.iter().flat_map(around), |it| it)
                        .map_or(0, |it| it.0)
                }
                _ if let Some(shifted) = shifted
                    && percent(random, 80) =>
                {
                    numbers::count(random, shifted.lane_bits(), &near)
                }
                _ => numbers::any(random, ty, &near),
            } & ones(ty.bits());
            self.known.numbers.extend(name.map(|name| (name.to_owned(), bits)));
            near.push(bits & ones(ty.lane_bits()));
            self.terms[term] = Term::Constant(ty, bits);
        }
        conditions.edges(&self.known)
    }
}

/// The type of what a term is the shift count for.
fn shifted_by(terms: &[Term], count: usize) -> Option<Type> {
    use Opcode::*;
    let shifted = |term: &Term| match term {
        Term::Instruction(form, operands, _)
            if matches!(form.opcode, Ishl | Ushr | Sshr | Rotl | Rotr) =>
        {
            (operands[1] == count).then_some(form.control)
        }
        _ => None,
    };
    terms.iter().find_map(shifted)
}
