//! Values that come out of branches, tables, loops, calls and a crowd of other live values.

use super::draft::Draft;
use super::forms::Immediates;
use super::mix::Construct;
use super::numbers::pick;
use crate::clif::Isa;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, ExceptionTable, ExceptionTableData, ExceptionTableItem, ExtFuncData,
    ExternalName, Function, GlobalValueData, InstBuilder, JumpTableData, Opcode, SigRef, Signature,
    TrapCode, Type, Value,
};
use cranelift_codegen::isa::CallConv;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

/// From a few fewer than x86_64 has registers to a few more than the others have.
const CROWD: std::ops::Range<usize> = 12..36;

/// Enough that some go on the stack in every convention.
const MAX_ARGUMENTS: usize = 20;

fn passed(values: &[Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::from).collect()
}

impl Draft<'_> {
    pub fn construct(&mut self, construct: Construct, ty: Type, depth: u32) -> Value {
        match construct {
            Construct::Branch | Construct::Table => self.choice(construct, ty, depth),
            Construct::Loop => self.repetition(ty, depth),
            Construct::Call => {
                let opcode = pick(
                    self.random,
                    &[Opcode::Call, Opcode::Call, Opcode::CallIndirect, Opcode::ReturnCall],
                );
                self.call(ty, opcode)
            }
            Construct::Pressure => self.crowd(ty),
            Construct::Keep(reader) => self.keep(reader, ty, depth),
        }
    }

    /// A register has to keep its value through a call, or while all others are in use.
    fn keep(&mut self, reader: Opcode, ty: Type, depth: u32) -> Value {
        let read = |draft: &mut Self| {
            let mut at = draft.at();
            let (instruction, dfg) = at.ins().NullAry(reader, I64);
            dfg.first_result(instruction)
        };
        let before = if reader == Opcode::GetPinnedReg {
            let value = self.operand(I64, depth);
            self.at().ins().set_pinned_reg(value);
            value
        } else {
            read(self)
        };
        let made = match self.random.random_range(0..3) {
            0 => self.crowd(ty),
            _ => self.construct(Construct::Call, ty, depth),
        };
        let after = read(self);
        let change = self.at().ins().isub(after, before);
        self.at().ins().trapnz(change, TrapCode::unwrap_user(3));
        made
    }

    fn any_type(&mut self) -> Type {
        pick(self.random, &self.mix.types)
    }

    /// `first`, and up to `more` others.
    fn types(&mut self, first: Type, more: usize) -> Vec<Type> {
        let more = self.random.random_range(0..=more);
        [first].into_iter().chain((0..more).map(|_| self.any_type())).collect()
    }

    fn values(&mut self, types: &[Type], depth: u32) -> Vec<Value> {
        types.iter().map(|&ty| self.operand(ty, depth)).collect()
    }

    fn new_block(&mut self, types: &[Type]) -> Block {
        let block = self.function.dfg.make_block();
        for &ty in types {
            self.function.dfg.append_block_param(block, ty);
        }
        block
    }

    /// Goes on in a block, whose parameters it gives.
    fn enter(&mut self, block: Block) -> Vec<Value> {
        self.function.layout.append_block(block);
        self.block = block;
        let parameters = self.function.dfg.block_params(block).to_vec();
        self.pool.extend(&parameters);
        parameters
    }

    /// Ways that join again. Each leads straight there with arguments, or through a block.
    fn choice(&mut self, construct: Construct, ty: Type, depth: u32) -> Value {
        let types = self.types(ty, 2);
        let join = self.new_block(&types);
        let is_table = construct == Construct::Table;
        let (mut ways, mut blocks) = (Vec::new(), Vec::new());
        for _ in 0..if is_table { self.random.random_range(1..=4) } else { 2 } {
            let is_direct = self.percent(40);
            let (block, arguments) = if is_direct {
                (join, self.values(&types, 0))
            } else {
                (self.new_block(&[]), Vec::new())
            };
            blocks.extend((!is_direct).then_some(block));
            ways.push((block, passed(&arguments)));
        }
        if is_table {
            let mut index = self.operand(I32, depth);
            if self.percent(50) {
                index = self.at().ins().band_imm_u(index, 7);
            }
            let repeats = Vec::from_iter(
                (0..self.random.random_range(0..5))
                    .filter_map(|_| ways.choose(self.random).cloned()),
            );
            let dfg = &mut self.function.dfg;
            let calls = Vec::from_iter(
                ways.iter()
                    .chain(&repeats)
                    .map(|(block, arguments)| dfg.block_call(*block, arguments)),
            );
            let table = self.function.create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
            self.at().ins().br_table(index, table);
        } else {
            let tested =
                Some(self.any_type()).filter(|ty| ty.is_int() && self.percent(40)).unwrap_or(I8);
            let depth = self.random.random_range(1..=2);
            let condition = self.value(tested, depth);
            self.at().ins().brif(condition, ways[0].0, &ways[0].1, ways[1].0, &ways[1].1);
        }
        for (place, block) in blocks.into_iter().enumerate() {
            self.scoped(|draft| {
                draft.enter(block);
                if draft.percent(10) {
                    draft.function.layout.set_cold(block);
                }
                if place == 1 && draft.percent(15) {
                    return draft.at().ins().trap(TrapCode::unwrap_user(2));
                }
                let values = draft.values(&types, depth);
                draft.at().ins().jump(join, &passed(&values))
            });
        }
        self.enter(join)[0]
    }

    /// Runs one to four times, with values that may change places on the way round.
    fn repetition(&mut self, ty: Type, depth: u32) -> Value {
        let types = self.types(ty, 3);
        let (body, after) = (self.new_block(&[&types[..], &[I32]].concat()), self.new_block(&[ty]));
        let mut first = self.values(&types, 0);
        let turns = self.leaf(I32);
        first.push(self.at().ins().band_imm_u(turns, 3));
        self.at().ins().jump(body, &passed(&first));
        let mut next = self.enter(body);
        let left = next[types.len()];
        let (other, old) = (self.random.random_range(0..types.len()), next[0]);
        let made = self.value(ty, depth);
        next[0] = self.combine(made, old);
        if types[other] == ty {
            next.swap(0, other);
        }
        next[types.len()] = self.at().ins().iadd_imm_s(left, -1);
        self.at().ins().brif(left, body, &passed(&next), after, &passed(&next[..1]));
        self.enter(after)[0]
    }

    /// A value that depends on both, which have one type.
    fn combine(&mut self, a: Value, b: Value) -> Value {
        let (ty, first) =
            (self.type_of(a), pick(self.random, &[Opcode::Iadd, Opcode::Isub, Opcode::Bxor]));
        let form = [first, Opcode::Bxor, Opcode::Fsub]
            .into_iter()
            .find_map(|opcode| self.mix.forms(opcode, ty).first());
        form.map_or(a, |form| self.emit(form, &[a, b], Immediates::default())[0])
    }

    /// More values than registers. Each is used twice, so that no order of work frees it early.
    fn crowd(&mut self, ty: Type) -> Value {
        let mut crowd = vec![self.leaf(ty), self.leaf(ty)];
        for _ in 0..self.random.random_range(CROWD) {
            let (last, other) =
                (crowd[crowd.len() - 1], pick(self.random, &crowd[..crowd.len() - 1]));
            crowd.push(self.combine(last, other));
        }
        let mut result = crowd[crowd.len() - 1];
        if let Some(group) = self
            .mix
            .makers(ty)
            .choose(self.random)
            .filter(|group| !group[0].touches_memory() || self.buffer.is_some())
        {
            let form = self.form_of(group);
            let made = if self.percent(30) {
                vec![self.call(ty, Opcode::Call)]
            } else {
                self.apply(form, 1).to_vec()
            };
            crowd.extend(
                made.into_iter().filter(|&value| self.function.dfg.value_type(value) == ty),
            );
        }
        crowd.shuffle(self.random);
        for value in crowd {
            result = self.combine(result, value);
        }
        result
    }

    fn signature(&mut self, results: &[Type], convention: CallConv) -> Signature {
        let first = self.any_type();
        let parameters = self.types(first, MAX_ARGUMENTS - 1);
        let mut describe = |ty: &Type| match self.random.random_range(0..3) {
            0 if ty.is_int() && ty.bits() < 64 => AbiParam::new(*ty).uext(),
            1 if ty.is_int() && ty.bits() < 64 => AbiParam::new(*ty).sext(),
            _ => AbiParam::new(*ty),
        };
        Signature {
            params: parameters.iter().map(&mut describe).collect(),
            returns: results.iter().map(describe).collect(),
            call_conv: convention,
        }
    }

    /// Calls a new function. `opcode` is this call's, or that of a tail call in the callee.
    pub fn call(&mut self, ty: Type, opcode: Opcode) -> Value {
        let is_tail = opcode.is_return();
        let mut conventions = vec![CallConv::SystemV, CallConv::Fast, CallConv::Tail];
        if self.mix.isas.iter().all(|isa| matches!(isa, Isa::X86_64 | Isa::Aarch64)) {
            conventions.push(CallConv::WindowsFastcall);
        }
        if self.mix.isas == [Isa::Aarch64] {
            conventions.push(CallConv::AppleAarch64);
        }
        if opcode.is_branch() {
            conventions.retain(CallConv::supports_exceptions);
        }
        let convention = if is_tail { CallConv::Tail } else { pick(self.random, &conventions) };
        let most = pick(self.random, &[0, 2, 11]);
        let results = self.types(ty, most);
        let signature = self.signature(&results, convention);
        let last = is_tail.then(|| Signature {
            returns: signature.returns.clone(),
            ..self.signature(&[], convention)
        });
        let last = last.map(|signature| self.define(signature, None));
        let callee = self.define(signature, last.map(|last| (last, opcode)));
        let callee = self.callees[callee].clone();
        let results = self.invoke(&callee, if is_tail { Opcode::Call } else { opcode });
        self.pool.extend(&results);
        let alike = Vec::from_iter(results.into_iter().filter(|&value| self.type_of(value) == ty));
        alike[1..].iter().fold(alike[0], |sum, &value| self.combine(sum, value))
    }

    /// Adds a callee that returns a mixture of its parameters, or passes them on in a tail call.
    fn define(&mut self, signature: Signature, tail: Option<(usize, Opcode)>) -> usize {
        let (name, inputs) = (format!("callee{}", self.callees.len()), signature.params.len());
        let mut draft = Draft::new(self.mix, self.random, &name, signature.clone(), inputs);
        match tail {
            Some((callee, opcode)) => drop(draft.invoke(&self.callees[callee], opcode)),
            None => {
                let result = |result: &AbiParam| {
                    let (a, b) =
                        (draft.argument(result.value_type), draft.argument(result.value_type));
                    if a != b && draft.percent(50) { draft.combine(a, b) } else { a }
                };
                let results = Vec::from_iter(signature.returns.iter().map(result));
                draft.at().ins().return_(&results);
            }
        }
        self.callees.push(draft.function);
        self.callees.len() - 1
    }

    /// Any value of the type, so that neighbouring arguments mostly differ.
    fn argument(&mut self, ty: Type) -> Value {
        let fitting =
            Vec::from_iter(self.pool.iter().copied().filter(|&value| self.type_of(value) == ty));
        fitting
            .choose(self.random)
            .copied()
            .filter(|_| self.percent(85))
            .unwrap_or_else(|| self.leaf(ty))
    }

    /// Gives the results, and goes on where they are.
    fn invoke(&mut self, callee: &Function, opcode: Opcode) -> Vec<Value> {
        let arguments = Vec::from_iter(
            callee.signature.params.iter().map(|parameter| self.argument(parameter.value_type)),
        );
        let signature = self.function.import_signature(callee.signature.clone());
        let name = ExternalName::testcase(callee.name.to_string().trim_start_matches('%'));
        let colocated = self.percent(50);
        let declared = ExtFuncData { name: name.clone(), signature, colocated, patchable: false };
        let reference = self.function.import_function(declared);
        let address = match opcode {
            Opcode::Call | Opcode::ReturnCall | Opcode::TryCall => None,
            _ if self.percent(75) => Some(self.at().ins().func_addr(I64, reference)),
            _ => {
                let symbol =
                    GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls: false };
                let symbol = self.function.create_global_value(symbol);
                Some(self.at().ins().symbol_value(I64, symbol))
            }
        };
        let after = opcode.is_branch().then(|| self.exceptions(signature));
        let mut at = self.at();
        let call = match (address, after) {
            (None, Some((table, _))) => at.ins().try_call(reference, &arguments, table),
            (Some(address), Some((table, _))) => {
                at.ins().try_call_indirect(address, &arguments, table)
            }
            (None, _) if opcode.is_return() => at.ins().return_call(reference, &arguments),
            (None, _) => at.ins().call(reference, &arguments),
            (Some(address), _) if opcode.is_return() => {
                at.ins().return_call_indirect(signature, address, &arguments)
            }
            (Some(address), _) => at.ins().call_indirect(signature, address, &arguments),
        };
        match after {
            Some((_, block)) => self.enter(block),
            None => self.function.dfg.inst_results(call).to_vec(),
        }
    }

    /// The table of a `try_call`, and the block that takes its results. Its handler traps.
    fn exceptions(&mut self, signature: SigRef) -> (ExceptionTable, Block) {
        let returns = &self.function.dfg.signatures[signature].returns;
        let types = Vec::from_iter(returns.iter().map(|it| it.value_type));
        let (after, handler, own) = (self.new_block(&types), self.new_block(&[]), self.block);
        self.enter(handler);
        self.at().ins().trap(TrapCode::unwrap_user(2));
        self.block = own;
        let results = Vec::from_iter((0..types.len() as u32).map(BlockArg::TryCallRet));
        let dfg = &mut self.function.dfg;
        let handlers = [ExceptionTableItem::Default(dfg.block_call(handler, &[]))];
        let table = ExceptionTableData::new(signature, dfg.block_call(after, &results), handlers);
        (dfg.exception_tables.push(table), after)
    }
}
