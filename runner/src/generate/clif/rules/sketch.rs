//! A few instructions with their types and constants: easy to vary, and to make a function of.

use crate::generate::clif::evaluate::{address_operand, ones};
use crate::generate::clif::forms::{COMMON, Form, Immediates, forms_of};
use crate::generate::clif::mix::is_rare;
use crate::generate::clif::numbers::{self, percent, pick};
use crate::generate::clif::{constant, flags_of};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{I8, I64, INVALID};
use cranelift_codegen::ir::{
    AbiParam, Endianness, Function, InstBuilder, Opcode, Signature, StackSlotData, StackSlotKind,
    TrapCode, Type, UserFuncName, Value,
};
use cranelift_codegen::isa::CallConv;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;
use smallvec::{SmallVec, smallvec};

#[derive(Clone)]
pub enum Term {
    Input(Type),
    /// The low part of a wider input, so that its upper bits are dirty.
    Cut(Type),
    /// An input by way of memory.
    Loaded(Type),
    /// That of a stack slot, which holds an input of this type in this byte order.
    Address(Type, Option<Endianness>),
    Constant(Type, u128),
    /// Its operands are earlier terms.
    Instruction(&'static Form, SmallVec<[usize; 3]>, Immediates),
}

impl Term {
    /// `INVALID` for an instruction without a result.
    pub fn ty(&self) -> Type {
        match *self {
            Self::Input(ty) | Self::Cut(ty) | Self::Loaded(ty) | Self::Constant(ty, _) => ty,
            Self::Address(..) => I64,
            Self::Instruction(form, ..) => form.results.first().copied().unwrap_or(INVALID),
        }
    }

    /// The type of the parameter that it takes, and of the part that counts.
    fn parameter(&self) -> Option<(Type, Type)> {
        match *self {
            Self::Input(ty) | Self::Loaded(ty) | Self::Address(ty, _) => Some((ty, ty)),
            Self::Cut(ty) => Some((I64, ty)),
            _ => None,
        }
    }
}

/// What becomes of the last term.
#[derive(Clone, Copy)]
pub enum Sink {
    Return,
    /// Its first result has no use.
    ReturnRest,
    /// It chooses between two blocks, of which this one only traps.
    Branch {
        trapping: Option<u8>,
    },
}

impl Sink {
    pub fn branch(random: &mut ChaCha8Rng) -> Self {
        Self::Branch { trapping: pick(random, &[None, None, Some(0), Some(1)]) }
    }
}

#[derive(Clone)]
pub struct Sketch {
    pub terms: Vec<Term>,
    pub sink: Sink,
    /// The numbers that its rule's conditions compare with.
    pub edges: Vec<u128>,
    pub convention: CallConv,
}

impl Sketch {
    /// The lanes of its constants, and the edges.
    pub fn numbers(&self) -> Vec<u128> {
        let lane = |term: &Term| match *term {
            Term::Constant(ty, bits) => Some(bits & ones(ty.lane_bits())),
            _ => None,
        };
        self.terms.iter().filter_map(lane).chain(self.edges.iter().copied()).collect()
    }

    /// What a target has to lower. A load stands for a type that is passed or is a constant.
    pub fn forms(&self) -> impl Iterator<Item = &'static Form> {
        let load = |ty, order| {
            forms_of(Opcode::Load).iter().find(|load| load.control == ty && load.order == order)
        };
        self.terms.iter().filter_map(move |term| match *term {
            Term::Instruction(form, ..) => Some(form),
            Term::Address(ty, order) => load(ty, order),
            _ => load(term.ty(), None),
        })
    }

    /// The terms that take one, each with its [`Term::parameter`]. They are in order of their types,
    /// so that more functions share a caller.
    fn parameters(&self) -> SmallVec<[(usize, (Type, Type)); 6]> {
        let terms = self.terms.iter().enumerate();
        let mut all: SmallVec<[_; 6]> =
            terms.filter_map(|(place, term)| Some((place, term.parameter()?))).collect();
        all.sort_by_key(|(_, (ty, _))| ty.index());
        all
    }

    /// So many lists of arguments, at boundaries, at its numbers and at each other. One, if it takes none.
    pub fn arguments(
        &self,
        count: usize,
        random: &mut ChaCha8Rng,
    ) -> impl Iterator<Item = Vec<u128>> {
        let (parameters, mut near) = (self.parameters(), self.numbers());
        let own = near.len();
        (0..if parameters.is_empty() { 1 } else { count }).map(move |_| {
            near.truncate(own);
            let argument = |&(_, (whole, ty)): &(usize, (Type, Type))| {
                let bits = match (random.random_range(0..10), near[own..].choose(random)) {
                    // A small number is the likeliest to be a shift count in range.
                    (0, _) if ty.is_int() => random.random_range(0..8),
                    (1, Some(&earlier)) if !ty.is_vector() => earlier & ones(ty.bits()),
                    _ => numbers::any(random, ty, &near),
                };
                near.push(bits & ones(ty.lane_bits()));
                let dirt =
                    if whole == ty { 0 } else { numbers::any(random, whole, &[]) << ty.bits() };
                (bits | dirt) & ones(whole.bits())
            };
            parameters.iter().map(argument).collect()
        })
    }

    /// With one small change, after which its rule may or may not still fire.
    pub fn neighbour(&self, random: &mut ChaCha8Rng) -> Self {
        let mut next = self.clone();
        let (place, near) = (random.random_range(0..self.terms.len()), self.numbers());
        let ty = self.terms[place].ty();
        match &mut next.terms[place] {
            _ if percent(random, 12) => next.extend(random),
            Term::Address(..) => {}
            Term::Instruction(_, operands, _) if operands.is_empty() => {}
            Term::Constant(_, bits) => {
                let step = pick(random, &[1, u128::MAX, 1 << (ty.lane_bits() - 1), 8, 16, 32, 64]);
                let moved = bits.wrapping_add(step) & ones(ty.bits());
                *bits = if percent(random, 50) { moved } else { numbers::any(random, ty, &near) };
            }
            Term::Instruction(form, operands, _) => match random.random_range(0..4) {
                0 if matches!(form.operands[..], [.., a, b] if a == b) => {
                    let last = operands.len() - 1;
                    operands.swap(last - 1, last);
                }
                0 | 1 => {
                    let operand = random.random_range(0..operands.len());
                    let fits = |&it: &usize| self.terms[it].ty() == form.operands[operand];
                    operands[operand] = (0..place).filter(fits).choose(random).unwrap_or(0);
                }
                _ => {
                    let opcode =
                        if percent(random, 40) { form.opcode } else { pick(random, COMMON) };
                    let is_like = |it: &&Form| {
                        it.operands == form.operands && it.results == form.results && !is_rare(it)
                    };
                    *form = forms_of(opcode).iter().filter(is_like).choose(random).unwrap_or(form);
                }
            },
            input => {
                *input = match random.random_range(0..4) {
                    0 | 1 if ty.is_int() && ty.bits() < 64 => Term::Cut(ty),
                    0 => Term::Loaded(ty),
                    _ => Term::Constant(ty, numbers::any(random, ty, &near)),
                }
            }
        }
        next
    }

    /// With dirt above every narrow input, and a narrow result widened to a register. A rule that
    /// takes a value for wider than it is gives the right low bits, and shows only so.
    pub fn exposed(mut self, random: &mut ChaCha8Rng) -> Self {
        let is_narrow = |ty: Type| ty.is_int() && ty.bits() < 64;
        for term in &mut self.terms {
            if let Term::Input(ty) = *term
                && is_narrow(ty)
            {
                *term = Term::Cut(ty);
            }
        }
        let last = self.terms.len() - 1;
        let ty = self.terms[last].ty();
        let has_more =
            matches!(self.terms[last], Term::Instruction(form, ..) if form.results.len() > 1);
        let forms = forms_of(pick(random, &[Opcode::Uextend, Opcode::Sextend]));
        let widening = forms.iter().find(|form| form.operands[0] == ty && form.control == I64);
        if let Some(form) = widening.filter(|_| !has_more && matches!(self.sink, Sink::Return)) {
            self.terms.push(Term::Instruction(form, smallvec![last], Immediates::default()));
        }
        self
    }

    /// Puts the result to a use that shows bits which returning it would not.
    fn extend(&mut self, random: &mut ChaCha8Rng) {
        let last = self.terms.len() - 1;
        let ty = self.terms[last].ty();
        let opcode = pick(random, &[Opcode::Uextend, Opcode::Sextend, Opcode::Ireduce]);
        match forms_of(opcode).iter().filter(|form| form.operands[0] == ty).choose(random) {
            Some(form) if percent(random, 70) => {
                self.terms.push(Term::Instruction(form, smallvec![last], Immediates::default()))
            }
            _ if ty.is_int() => self.sink = Sink::Branch { trapping: None },
            _ => {}
        }
    }

    pub fn function(&self) -> Function {
        let inputs = self.parameters();
        let mut signature = Signature::new(self.convention);
        signature.params.extend(inputs.iter().map(|&(_, (ty, _))| AbiParam::new(ty)));
        let mut function = Function::with_name_signature(UserFuncName::testcase("f"), signature);
        let block = function.dfg.make_block();
        let mut values = vec![None; self.terms.len()];
        for (place, (ty, _)) in inputs {
            values[place] = Some(function.dfg.append_block_param(block, ty));
        }
        let at = &mut FuncCursor::new(&mut function);
        at.insert_block(block);
        // A store between a load and its use would keep a backend from joining them.
        for (term, value) in self.terms.iter().zip(&mut values) {
            if let Term::Address(_, order) = *term {
                *value = value.map(|held| stored(at, held, order));
            }
        }
        let (mut results, mut written) = (SmallVec::new(), Vec::new());
        for (place, term) in self.terms.iter().enumerate() {
            let value = |place: usize| values[place].expect("it is an input or an earlier result");
            results = match *term {
                Term::Input(_) | Term::Address(..) => smallvec![value(place)],
                Term::Cut(ty) => smallvec![at.ins().ireduce(ty, value(place))],
                Term::Loaded(ty) => {
                    let address = stored(at, value(place), None);
                    smallvec![at.ins().load(ty, flags_of(None), address, 0)]
                }
                Term::Constant(ty, bits) => smallvec![constant(at, ty, bits)],
                Term::Instruction(form, ref operands, immediates) => {
                    if let Some(address) = address_operand(form.opcode).map(|it| operands[it])
                        && let Term::Address(ty, order) = self.terms[address]
                        && form.opcode.can_store()
                    {
                        written.push((ty, order, value(address)));
                    }
                    let operands =
                        SmallVec::<[Value; 3]>::from_iter(operands.iter().copied().map(value));
                    let instruction = form.emit(at, &operands, immediates);
                    SmallVec::<[Value; 2]>::from_slice(at.func.dfg.inst_results(instruction))
                }
            };
            values[place] = results.first().copied();
        }
        let returned = match (self.sink, &results[..]) {
            (Sink::Branch { trapping }, &[condition, ..]) => {
                branch(at, condition, trapping);
                vec![I8]
            }
            (sink, _) => {
                if matches!(sink, Sink::ReturnRest) && !results.is_empty() {
                    results.remove(0);
                }
                for (ty, order, address) in written {
                    results.push(at.ins().load(ty, flags_of(order), address, 0));
                }
                if results.is_empty() {
                    results.push(at.ins().iconst(I8, 0));
                }
                at.ins().return_(&results);
                results.iter().map(|&result| at.func.dfg.value_type(result)).collect()
            }
        };
        function.signature.returns.extend(returned.into_iter().map(AbiParam::new));
        function
    }
}

/// The address of a new stack slot that holds `value`.
fn stored(at: &mut FuncCursor, value: Value, order: Option<Endianness>) -> Value {
    let slot =
        at.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4));
    let address = at.ins().stack_addr(I64, slot, 0);
    at.ins().store(flags_of(order), value, address, 0);
    address
}

/// Returns the number of the block that was taken.
fn branch(at: &mut FuncCursor, condition: Value, trapping: Option<u8>) {
    let blocks = [(); 2].map(|()| at.func.dfg.make_block());
    at.ins().brif(condition, blocks[0], &[], blocks[1], &[]);
    for (number, block) in (0..).zip(blocks) {
        at.insert_block(block);
        if trapping == Some(number) {
            at.ins().trap(TrapCode::unwrap_user(1));
        } else {
            let number = at.ins().iconst(I8, i64::from(number));
            at.ins().return_(&[number]);
        }
    }
}
