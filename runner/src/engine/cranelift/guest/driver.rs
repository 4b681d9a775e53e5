//! The guest's main loop, which is the same CLIF on every ISA.
//!
//! No call is pending while a case runs: `next` enters it, and `returned` or `faulted` starts
//! afresh and calls `next` again. All state is in memory, so a case may end with any registers
//! and any stack, and leaving a signal handler is no different from going on.

use super::boot::Exit;
use super::emit::{Emit, Uncompiled, define};
use super::layout::{CALL_WORDS, Column, FOUND, FRAME, GIVEN, OUTPUT, STATE, Slot};
use super::stubs::{self, Abi};
use super::wire::{self, PAYLOAD, WORD};
use crate::clif::Isa;
use crate::engine::cranelift::codegen::{Codegen, FuncId, Listings, Object, ObjectWriter};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Value};
use std::sync::OnceLock;
use strum::EnumCount;

const NATIVE: MemFlagsData = MemFlagsData::new().with_notrap();
const LITTLE: MemFlagsData = NATIVE.with_endianness(Endianness::Little);

/// The place of `si_addr` in the kernel's `siginfo_t`, on every 64-bit ISA.
const FAULT_ADDRESS_OFFSET: i32 = 16;

pub struct Driver {
    pub object: Object,
    pub functions: Functions,
}

#[derive(Clone, Copy)]
pub struct Functions {
    pub boot: FuncId,
    pub returned: FuncId,
    pub faulted: FuncId,
    pub tick: FuncId,
    advance: FuncId,
    next: FuncId,
    flush: FuncId,
    send: FuncId,
    exit: FuncId,
    syscall: FuncId,
    enter: FuncId,
}

impl Driver {
    pub fn of(isa: Isa) -> Result<&'static Self, Uncompiled> {
        static DRIVERS: [OnceLock<Result<Driver, Uncompiled>>; 4] = [const { OnceLock::new() }; 4];
        DRIVERS[isa as usize].get_or_init(|| Self::compile(isa)).as_ref().map_err(Clone::clone)
    }

    fn compile(isa: Isa) -> Result<Self, Uncompiled> {
        let codegen = Codegen::base(isa);
        let mut writer = ObjectWriter::new(&codegen, "driver", Listings::Omit);
        let taking = |words: usize| codegen.signature(&vec![I64; words], &[]);
        let functions = Functions {
            boot: writer.declare("boot", &taking(0)),
            returned: writer.declare("returned", &taking(0)),
            faulted: writer.declare("faulted", &taking(3)),
            tick: writer.declare("tick", &taking(0)),
            advance: writer.declare("advance", &taking(1)),
            next: writer.declare("next", &taking(0)),
            flush: writer.declare("flush", &taking(0)),
            send: writer.declare("send", &taking(1)),
            exit: writer.declare("exit", &taking(1)),
            syscall: writer.import(stubs::SYSCALL, &codegen.signature(&[I64; CALL_WORDS], &[I64])),
            enter: writer.import(stubs::ENTER, &taking(4)),
        };
        let source = Source { functions, abi: Abi::of(isa) };
        let mut add = |id, words, body: fn(&Source, &mut Emit, &[Value])| {
            define(&codegen, &mut writer, id, &taking(words), |e, params| {
                body(&source, e, params);
                None
            })
        };
        add(functions.boot, 0, Source::boot)?;
        add(functions.returned, 0, Source::returned)?;
        add(functions.faulted, 3, Source::faulted)?;
        add(functions.tick, 0, Source::tick)?;
        add(functions.advance, 1, Source::advance)?;
        add(functions.next, 0, Source::next)?;
        add(functions.flush, 0, Source::flush)?;
        add(functions.send, 1, Source::send)?;
        add(functions.exit, 1, Source::exit)?;
        Ok(Self { object: writer.finish(), functions })
    }
}

struct Source {
    functions: Functions,
    abi: Abi,
}

impl Source {
    /// Sets the process up, and sends the start marker.
    fn boot(&self, e: &mut Emit, _: &[Value]) {
        let setup = (get(e, Slot::Setup), get(e, Slot::SetupEnd));
        e.each(setup, CALL_WORDS * WORD, |e, call| {
            let words: [_; CALL_WORDS] = std::array::from_fn(|place| load(e, call, place));
            let failed = e.call(self.functions.syscall, &words).expect("it has a result");
            self.exit_if(e, failed, Exit::Setup);
        });

        let (frame, first) = (e.word(FRAME), get(e, Slot::Case));
        let marker = [e.word(wire::MAGIC), get(e, Slot::Digest), first];
        let end = put(e, frame, &marker);
        e.call(self.functions.send, &[end]);
        put(e, frame, &[first]);
        e.call(self.functions.next, &[]);
    }

    /// Enters the current case, or ends the stream.
    fn next(&self, e: &mut Emit, _: &[Value]) {
        let (case, total) = (get(e, Slot::Case), get(e, Slot::Total));
        let done = e.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, case, total);
        e.when(done, |e| {
            self.flush_records(e);
            e.call(self.functions.flush, &[]);
            let success = e.word(0);
            e.call(self.functions.exit, &[success]);
        });

        let place = [get(e, Slot::Entry), get(e, Slot::Index)];
        let [entry, index] = e.repeat(
            place,
            |e, [entry, index]| {
                let cases = load(e, entry, Column::Cases as usize);
                e.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, cases)
            },
            |e, [entry, index]| {
                let cases = load(e, entry, Column::Cases as usize);
                [e.plus(entry, (Column::COUNT * WORD) as i64), e.ins().isub(index, cases)]
            },
        );
        set(e, Slot::Entry, entry);
        set(e, Slot::Index, index);

        let [function, callee, input, stride, output] =
            [Column::Function, Column::Callee, Column::Input, Column::Stride, Column::Output]
                .map(|column| load(e, entry, column as usize));
        let end = e.word(OUTPUT.end);
        e.each((output, end), 2 * WORD, |e, at| {
            let zero = e.word(0);
            e.ins().store(NATIVE, zero, at, 0);
            e.ins().store(NATIVE, zero, at, WORD as i32);
        });
        let offset = e.ins().imul(index, stride);
        let input = e.ins().iadd(input, offset);
        let argument = e.ins().select(callee, callee, index);
        set_constant(e, Slot::InCase, 1);
        e.call(self.functions.enter, &[input, output, argument, function]);
    }

    fn returned(&self, e: &mut Emit, _: &[Value]) {
        set_constant(e, Slot::InCase, 0);
        let (entry, fill, no_signal) = (get(e, Slot::Entry), get(e, Slot::Fill), e.word(0));
        let spoilt = self.spoilt_registers(e);
        e.when(spoilt, |e| {
            let record = [e.word(wire::SPOILT), spoilt, e.word(0)];
            let fill = put(e, fill, &record);
            e.call(self.functions.advance, &[fill]);
        });
        let start = [load(e, entry, Column::Output as usize), put(e, fill, &[no_signal])];
        let end = load(e, entry, Column::OutputEnd as usize);
        let [_, fill] = e.repeat(
            start,
            |e, [from, _]| e.ins().icmp(IntCC::UnsignedLessThan, from, end),
            |e, [from, to]| {
                let word = load(e, from, 0);
                e.ins().store(NATIVE, word, to, 0);
                [from, to].map(|at| e.plus(at, WORD as i64))
            },
        );
        e.call(self.functions.advance, &[fill]);
    }

    /// A bit for each callee-saved register that the case did not restore.
    fn spoilt_registers(&self, e: &mut Emit) -> Value {
        let (state, none) = (e.word(STATE), e.word(0));
        (0..self.abi.saved_registers().count()).fold(none, |all, place| {
            let [given, found] = [GIVEN, FOUND].map(|words| load(e, state, words.start + place));
            let differs = e.ins().icmp(IntCC::NotEqual, given, found);
            let bit = e.ins().uextend(I64, differs);
            let bit = e.ins().ishl_imm_u(bit, place as i64);
            e.ins().bor(all, bit)
        })
    }

    /// `faulted(signal, info, context)`. It never returns to the kernel, which does not mind: the
    /// signal is not blocked, and the stack pointer alone says whether its stack is in use.
    fn faulted(&self, e: &mut Emit, params: &[Value]) {
        let in_case = get(e, Slot::InCase);
        let in_driver = e.ins().icmp_imm_u(IntCC::Equal, in_case, 0);
        self.exit_if(e, in_driver, Exit::DriverFault);
        set_constant(e, Slot::InCase, 0);
        let record = [
            // An `int`, whose register may have any upper half.
            e.ins().band_imm_u(params[0], i64::from(u32::MAX)),
            e.ins().load(I64, NATIVE, params[2], self.abi.pc_offset),
            e.ins().load(I64, NATIVE, params[1], FAULT_ADDRESS_OFFSET),
        ];
        let fill = get(e, Slot::Fill);
        let fill = put(e, fill, &record);
        e.call(self.functions.advance, &[fill]);
    }

    /// `advance(fill)`: takes the record that ends at `fill`, and goes on to the next case.
    fn advance(&self, e: &mut Emit, params: &[Value]) {
        set(e, Slot::Fill, params[0]);
        for slot in [Slot::Case, Slot::Index] {
            let count = get(e, slot);
            let count = e.plus(count, 1);
            set(e, slot, count);
        }
        let full = get(e, Slot::Full);
        let is_full = e.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, params[0], full);
        e.when(is_full, |e| {
            e.call(self.functions.flush, &[]);
        });
        e.call(self.functions.next, &[]);
    }

    /// The timer's handler. It sends what has finished, so that when a case hangs, it is the first
    /// that the host lacks.
    fn tick(&self, e: &mut Emit, _: &[Value]) {
        let in_case = get(e, Slot::InCase);
        e.when(in_case, |e| {
            set_constant(e, Slot::InCase, 0);
            self.flush_records(e);
            set_constant(e, Slot::InCase, 1);
        });
    }

    fn flush_records(&self, e: &mut Emit) {
        let fill = get(e, Slot::Fill);
        let any = e.ins().icmp_imm_u(IntCC::NotEqual, fill, PAYLOAD as i64);
        e.when(any, |e| {
            e.call(self.functions.flush, &[]);
        });
    }

    /// Sends the frame and starts another. With no record in it, it is the end marker.
    fn flush(&self, e: &mut Emit, _: &[Value]) {
        let (frame, fill, digest) = (e.word(FRAME), get(e, Slot::Fill), get(e, Slot::Digest));
        let length = e.plus(fill, -(PAYLOAD as i64));
        e.ins().store(LITTLE, length, frame, WORD as i32);
        let [_, check] = e.repeat(
            [frame, digest],
            |e, [at, _]| e.ins().icmp(IntCC::UnsignedLessThan, at, fill),
            |e, [at, check]| {
                let word = e.ins().load(I64, LITTLE, at, 0);
                let check = e.ins().bxor(check, word);
                let check = e.ins().imul_imm_s(check, wire::CHECK_FACTOR as i64);
                [
                    e.plus(at, WORD as i64),
                    e.ins().rotl_imm_u(check, i64::from(wire::CHECK_ROTATION)),
                ]
            },
        );
        let end = put(e, fill, &[check]);
        e.call(self.functions.send, &[end]);
        let case = get(e, Slot::Case);
        put(e, frame, &[case]);
        set_constant(e, Slot::Fill, PAYLOAD);
    }

    /// `send(end)`: writes from `FRAME` up to `end`. The timer restarts a write that it interrupts.
    fn send(&self, e: &mut Emit, params: &[Value]) {
        let (frame, end) = (e.word(FRAME), params[0]);
        e.repeat(
            [frame],
            |e, [at]| e.ins().icmp(IntCC::UnsignedLessThan, at, end),
            |e, [at]| {
                let (write, stdout) = (e.word(self.abi.calls.write), e.word(1));
                let length = e.ins().isub(end, at);
                let written = e.call(self.functions.syscall, &[write, stdout, at, length, length]);
                let written = written.expect("it has a result");
                let failed = e.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, written, 0);
                self.exit_if(e, failed, Exit::Write);
                [e.ins().iadd(at, written)]
            },
        );
    }

    /// `exit(status)`
    fn exit(&self, e: &mut Emit, params: &[Value]) {
        let mut words = [params[0]; CALL_WORDS];
        words[0] = e.word(self.abi.calls.exit_group);
        e.call(self.functions.syscall, &words);
    }

    fn exit_if(&self, e: &mut Emit, condition: Value, status: Exit) {
        e.when(condition, |e| {
            let status = e.word(status as u64);
            e.call(self.functions.exit, &[status]);
        });
    }
}

fn load(e: &mut Emit, words: Value, place: usize) -> Value {
    e.ins().load(I64, NATIVE, words, (place * WORD) as i32)
}

fn get(e: &mut Emit, slot: Slot) -> Value {
    let state = e.word(STATE);
    load(e, state, slot as usize)
}

fn set(e: &mut Emit, slot: Slot, value: Value) {
    let state = e.word(STATE);
    e.ins().store(NATIVE, value, state, (slot as usize * WORD) as i32);
}

fn set_constant(e: &mut Emit, slot: Slot, value: u64) {
    let value = e.word(value);
    set(e, slot, value);
}

/// Stores words of the stream, and gives the address after them.
fn put(e: &mut Emit, at: Value, words: &[Value]) -> Value {
    for (place, &word) in words.iter().enumerate() {
        e.ins().store(LITTLE, word, at, (place * WORD) as i32);
    }
    e.plus(at, (words.len() * WORD) as i64)
}
