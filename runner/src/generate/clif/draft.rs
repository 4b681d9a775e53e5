//! One function in the making. Each result is a short chain over a few operands and constants,
//! which is how the patterns of optimisers and backends look.

use super::evaluate::ones;
use super::forms::{COMMON, Form, Immediates};
use super::memory::Buffer;
use super::mix::{Construct, Focus, Group, Mix};
use super::numbers::{self, percent, pick};
use super::program::constant;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I64};
use cranelift_codegen::ir::{
    Block, Function, InstBuilder, Opcode, Signature, Type, UserFuncName, Value,
};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use smallvec::SmallVec;

/// Past so many instructions, every operand that is still wanted is a leaf.
const MAX_INSTRUCTIONS: usize = 26;

pub struct Draft<'a> {
    pub mix: &'a Mix,
    pub random: &'a mut ChaCha8Rng,
    pub function: Function,
    pub block: Block,
    /// The values that the current block may use: the inputs, then those made.
    pub pool: Vec<Value>,
    pub inputs: usize,
    /// Where the current chain starts in the pool.
    chain: usize,
    /// The few inputs that the current chain keeps coming back to.
    favourites: SmallVec<[Value; 8]>,
    /// A value that the next leaf of its type is.
    pending: Option<Value>,
    menu: SmallVec<[Opcode; 8]>,
    /// How many leaves in a hundred are constants.
    constant_share: u32,
    /// The lanes of every constant.
    pub constants: Vec<u128>,
    pub buffer: Option<Buffer>,
    pub callees: Vec<Function>,
}

impl<'a> Draft<'a> {
    /// The first `inputs` parameters are operands like any other.
    pub fn new(
        mix: &'a Mix,
        random: &'a mut ChaCha8Rng,
        name: &str,
        signature: Signature,
        inputs: usize,
    ) -> Self {
        let mut function =
            Function::with_name_signature(UserFuncName::testcase(name), signature.clone());
        let block = function.dfg.make_block();
        function.layout.append_block(block);
        let mut pool = Vec::from_iter(
            signature
                .params
                .iter()
                .map(|parameter| function.dfg.append_block_param(block, parameter.value_type)),
        );
        pool.truncate(inputs);
        let (favourites, menu) = Default::default();
        Self {
            mix,
            random,
            function,
            block,
            pool,
            inputs,
            chain: inputs,
            favourites,
            pending: None,
            menu,
            constant_share: 0,
            constants: Vec::new(),
            buffer: None,
            callees: Vec::new(),
        }
    }

    pub fn at(&mut self) -> FuncCursor<'_> {
        FuncCursor::new(&mut self.function).at_bottom(self.block)
    }

    pub fn percent(&mut self, share: u32) -> bool {
        percent(self.random, share)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.dfg.value_type(value)
    }

    /// Chooses the few opcodes, operands and share of constants of the next chain.
    pub fn start_chain(&mut self) {
        self.chain = self.pool.len();
        self.constant_share = pick(self.random, &[0, 15, 30, 30, 30, 45, 45, 60, 100]);
        self.favourites.clear();
        self.menu.clear();
        for _ in 0..self.random.random_range(1..=3) {
            self.menu.push(pick(self.random, COMMON));
        }
        for _ in 0..self.random.random_range(0..=2) {
            self.menu.extend(self.mix.groups.choose(self.random).map(|group| group[0].opcode));
        }
        if let Focus::Form(form) = self.mix.focus
            && self.percent(40)
        {
            self.menu.push(form.opcode);
        }
    }

    /// A chain that has the mix's focus, at its root or below.
    pub fn focused_chain(&mut self, ty: Type) -> Value {
        self.start_chain();
        let depth = self.random.random_range(1..=2);
        let made = match self.mix.focus {
            Focus::Form(form) => self.apply(form, depth).first().copied(),
            Focus::Construct(Construct::Call, opcode) => Some(self.call(ty, opcode)),
            Focus::Construct(construct, _) => Some(self.construct(construct, ty, depth)),
        };
        let Some(made) = made else { return self.value(ty, 2) };
        if self.percent(30) {
            return made;
        }
        self.pending = Some(made);
        let depth = self.random.random_range(1..=2);
        let root = self.value(ty, depth);
        // Where no leaf took it, the rest is dead code.
        self.pending.take().unwrap_or(root)
    }

    pub fn chain(&mut self, ty: Type) -> Value {
        self.start_chain();
        let depth = pick(self.random, &[1, 2, 2, 2, 3, 3]);
        self.value(ty, depth)
    }

    /// Makes a NaN canonical, often enough that cases with NaN results are kept too.
    pub fn observable(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        let may = matches!(ty, F32 | F64) && !self.mix.forms(Opcode::Select, ty).is_empty();
        if !may || !self.percent(25) {
            return value;
        }
        let is_nan = self.at().ins().fcmp(FloatCC::Unordered, value, value);
        let nan = constant(&mut self.at(), ty, if ty == F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 });
        self.at().ins().select(is_nan, nan, value)
    }

    /// A value that is at most `depth` operations away from its leaves.
    pub fn value(&mut self, ty: Type, depth: u32) -> Value {
        let mix = self.mix;
        if depth == 0 || self.function.dfg.num_insts() > MAX_INSTRUCTIONS {
            return self.leaf(ty);
        }
        if let Some(&construct) = mix.constructs.choose(self.random)
            && self.percent(15)
        {
            return self.construct(construct, ty, depth);
        }
        let makers = mix.makers(ty);
        let mut offered: SmallVec<[&Group; 8]> =
            makers.iter().filter(|group| self.menu.contains(&group[0].opcode)).collect();
        // Where `i8` is there only for conditions, it mostly is one.
        if ty == I8 && !mix.types.contains(&I8) && self.percent(70) {
            offered = makers
                .iter()
                .filter(|group| matches!(group[0].opcode, Opcode::Icmp | Opcode::Fcmp))
                .collect();
        }
        let Some(group) =
            offered.choose(self.random).copied().or_else(|| makers.choose(self.random))
        else {
            return self.leaf(ty);
        };
        let form = self.form_of(group);
        let results = self.apply(form, depth);
        let fitting: SmallVec<[Value; 2]> =
            results.into_iter().filter(|&value| self.type_of(value) == ty).collect();
        pick(self.random, &fitting)
    }

    /// One of some forms, seldom with an `i8` that the mix has only for conditions.
    pub fn form_of(&mut self, forms: &[&'static Form]) -> &'static Form {
        let is_usual = |form: &Form| {
            let is_selected = matches!(form.opcode, Opcode::Select | Opcode::SelectSpectreGuard);
            let first_fits = form
                .operands
                .first()
                .is_none_or(|ty| if is_selected { *ty == I8 } else { self.mix.types.contains(ty) });
            first_fits && (!form.touches_memory() || form.order == self.mix.order)
        };
        let first = pick(self.random, forms);
        if is_usual(first) { first } else { pick(self.random, forms) }
    }

    /// Makes an instruction's operands, and then the instruction.
    pub fn apply(&mut self, form: &Form, depth: u32) -> SmallVec<[Value; 2]> {
        if form.touches_memory() {
            return self.access(form, depth);
        }
        let mut operands = SmallVec::<[Value; 3]>::new();
        for (place, &ty) in form.operands.iter().enumerate() {
            use Opcode::*;
            let operand = match (form.opcode, place) {
                (Ishl | Ushr | Sshr | Rotl | Rotr, 1) if self.percent(60) => {
                    let count =
                        numbers::count(self.random, form.control.lane_bits(), &self.constants)
                            & ones(ty.bits());
                    self.constants.push(count);
                    constant(&mut self.at(), ty, count)
                }
                (Udiv | Sdiv | Urem | Srem, 1) if self.percent(50) => self.constant(ty),
                (Select | SelectSpectreGuard | Trapz | Trapnz, 0) if self.percent(80) => {
                    self.value(ty, depth.max(2) - 1)
                }
                (Bitselect, 0) if ty.is_vector() && self.percent(50) => self.lane_mask(ty),
                _ => self.operand(ty, depth),
            };
            operands.push(operand);
        }
        let mut immediates = Immediates::default();
        match form.opcode {
            Opcode::Shuffle => immediates.shuffle = numbers::shuffle(self.random),
            Opcode::Insertlane | Opcode::Extractlane => {
                immediates.lane = self.random.random_range(0..form.control.lane_count()) as u8
            }
            _ => {}
        }
        self.emit(form, &operands, immediates)
    }

    /// An operand of an operation that is `depth` from its leaves.
    pub fn operand(&mut self, ty: Type, depth: u32) -> Value {
        let below = if self.percent(30) { 0 } else { depth.saturating_sub(1) };
        self.value(ty, below)
    }

    pub fn emit(
        &mut self,
        form: &Form,
        operands: &[Value],
        immediates: Immediates,
    ) -> SmallVec<[Value; 2]> {
        let instruction = form.emit(&mut self.at(), operands, immediates);
        let results = SmallVec::from_slice(self.function.dfg.inst_results(instruction));
        self.pool.extend_from_slice(&results);
        results
    }

    fn lane_mask(&mut self, ty: Type) -> Value {
        let opcode =
            pick(self.random, &[Opcode::Icmp, Opcode::Icmp, Opcode::Fcmp, Opcode::Bitcast]);
        match self.mix.forms(opcode, ty).choose(self.random) {
            Some(form) => self.apply(form, if opcode == Opcode::Bitcast { 2 } else { 1 })[0],
            None => self.leaf(ty),
        }
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        if let Some(form) = self.mix.forms(Opcode::Splat, ty).first()
            && self.percent(40)
        {
            let lane = self.constant(ty.lane_type());
            return self.emit(form, &[lane], Immediates::default())[0];
        }
        let bits = numbers::any(self.random, ty, &self.constants);
        self.constants.push(bits & ones(ty.lane_bits()));
        let value = constant(&mut self.at(), ty, bits);
        self.pool.push(value);
        value
    }

    /// One of the pool's values in `range` that has this type.
    fn reuse(&mut self, range: std::ops::Range<usize>, ty: Type) -> Option<Value> {
        let values = self.pool.get(range)?.iter().copied();
        let fitting: SmallVec<[Value; 16]> =
            values.filter(|&value| self.type_of(value) == ty).collect();
        fitting.choose(self.random).copied()
    }

    pub fn leaf(&mut self, ty: Type) -> Value {
        if let Some(value) = self.pending.filter(|&value| self.type_of(value) == ty) {
            self.pending = None;
            return value;
        }
        let shared = match self.random.random_range(0..100) {
            0..14 => self.reuse(self.chain..self.pool.len(), ty),
            14..20 => self.reuse(self.inputs..self.pool.len(), ty),
            _ => None,
        };
        if let Some(value) = shared {
            return value;
        }
        if self.buffer.is_some() && self.percent(22) && !self.mix.forms(Opcode::Load, ty).is_empty()
        {
            let form = self.form_of(self.mix.forms(Opcode::Load, ty));
            return self.access(form, 0)[0];
        }
        if self.percent(self.constant_share) {
            return self.constant(ty);
        }
        let in_scope = |value: &Value| self.type_of(*value) == ty && self.pool.contains(value);
        let favourites: SmallVec<[Value; 4]> =
            self.favourites.iter().copied().filter(in_scope).collect();
        if self.percent([0, 35, 85, 100][favourites.len().min(3)]) {
            return pick(self.random, &favourites);
        }
        let fresh = self.input(ty);
        self.favourites.push(fresh);
        fresh
    }

    /// A parameter, or the low part of a wider one, whose upper bits are then dirty.
    fn input(&mut self, ty: Type) -> Value {
        let own = self.reuse(0..self.inputs, ty);
        let is_cut = ty.is_int() && ty.bits() < 64 && (own.is_none() || self.percent(30));
        match self.reuse(0..self.inputs, I64).filter(|_| is_cut) {
            Some(wide) => {
                let narrow = self.at().ins().ireduce(ty, wide);
                self.pool.push(narrow);
                narrow
            }
            None => own.unwrap_or_else(|| self.constant(ty)),
        }
    }

    /// Makes values that later blocks cannot use.
    pub fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.pool.len();
        let made = make(self);
        self.pool.truncate(length);
        made
    }
}
