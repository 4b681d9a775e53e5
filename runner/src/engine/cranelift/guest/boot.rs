//! The guest's first memory: the driver's variables, and the system calls that set the process up.
//!
//! The constants are the kernel's, and the same on all four ISAs.

use super::layout::{
    CALL_WORDS, CASE_STACK, DRIVER_STACK, FOUND, GIVEN, GUARDS, SAVE_AREA, STATE, Slot,
};
use super::stubs::Abi;
use super::wire::{FULL_PAYLOAD_BYTES, PAYLOAD, WORD};

const PR_SET_DUMPABLE: u64 = 4;
const PROT_NONE: u64 = 0;
const SIG_SETMASK: u64 = 2;
const SIGSET_BYTES: u64 = 8;
const ITIMER_REAL: u64 = 0;
const SIGALRM: u64 = 14;
const SA_SIGINFO: u64 = 4;
const SA_RESTORER: u64 = 0x0400_0000;
const SA_ONSTACK: u64 = 0x0800_0000;
const SA_RESTART: u64 = 0x1000_0000;
const SA_NODEFER: u64 = 0x4000_0000;

/// How long a finished case may wait in the guest while a later one runs: far below any useful
/// `--timeout`, and long enough to cost nothing.
const TICK_MICROSECONDS: u64 = 20_000;

/// Each callee-saved register gets a word of its own, with no byte that small numbers or addresses have.
const FIRST_GIVEN: u64 = 0xa1a2_a3a4_a5a6_a7a8;

/// The signals that an instruction can raise.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::FromRepr, strum::VariantArray)]
#[strum(prefix = "SIG", serialize_all = "UPPERCASE")]
pub enum Fault {
    Ill = 4,
    Trap = 5,
    Bus = 7,
    Fpe = 8,
    Segv = 11,
}

/// The guest's own exit statuses, apart from those of QEMU, shells and `ssh`.
#[derive(Clone, Copy, strum::FromRepr)]
pub enum Exit {
    Setup = 101,
    Write,
    DriverFault,
}

/// What the guest means by an exit status, if it is one of its own.
pub fn explain_exit(status: i32) -> Option<&'static str> {
    Exit::from_repr(status.try_into().ok()?).map(|exit| match exit {
        Exit::Setup => "the guest was refused a system call that sets it up",
        Exit::Write => "the guest could not write its output",
        Exit::DriverFault => "the guest faulted between cases",
    })
}

/// Where the linker put things.
pub struct Addresses {
    pub boot: u64,
    pub returned: u64,
    pub faulted: u64,
    pub tick: u64,
    pub recover: u64,
    pub restore: Option<u64>,
    pub entries: u64,
}

/// The words at [`STATE`], but for [`Slot::Digest`].
pub fn state(abi: &Abi, at: &Addresses, cases: u64) -> Vec<u64> {
    let mut words = vec![0; FOUND.end];
    let mut append = |data: &[u64]| {
        words.extend(data);
        STATE + ((words.len() - data.len()) * WORD) as u64
    };

    // `struct sigaction`. riscv64's has its mask where the others have the restorer; both are 0.
    let action = |handler, flags| match at.restore {
        Some(restore) => [handler, flags | SA_ONSTACK | SA_RESTORER, restore, 0],
        None => [handler, flags | SA_ONSTACK, 0, 0],
    };
    let on_fault = append(&action(at.recover, SA_SIGINFO | SA_NODEFER));
    let on_tick = append(&action(at.tick, SA_SIGINFO | SA_RESTART));
    let stack = append(&[DRIVER_STACK.start, 0, DRIVER_STACK.end - DRIVER_STACK.start]);
    let last_frame = append(&[0, 0]);
    let no_signals = append(&[0]);
    let timer = append(&[0, TICK_MICROSECONDS, 0, TICK_MICROSECONDS]);

    let calls = &abi.calls;
    let mut setup: Vec<[u64; CALL_WORDS]> = vec![[calls.prctl, PR_SET_DUMPABLE, 0, 0, 0]];
    setup.extend(GUARDS.map(|g| [calls.mprotect, g.start, g.end - g.start, PROT_NONE, 0]));
    setup.push([calls.sigaltstack, stack, 0, 0, 0]);
    for &fault in <Fault as strum::VariantArray>::VARIANTS {
        setup.push([calls.rt_sigaction, fault as u64, on_fault, 0, SIGSET_BYTES]);
    }
    setup.push([calls.rt_sigaction, SIGALRM, on_tick, 0, SIGSET_BYTES]);
    setup.push([calls.rt_sigprocmask, SIG_SETMASK, no_signals, 0, SIGSET_BYTES]);
    setup.push([calls.setitimer, ITIMER_REAL, timer, 0, 0]);
    let (setup_start, setup_end) = (append(setup.as_flattened()), append(&[]));

    for ((word, name), place) in words[GIVEN].iter_mut().zip(abi.saved_registers()).zip(0..) {
        // A walk up the frames has to come to an end.
        let is_walked = abi.frame_pointer == Some(name);
        *word = if is_walked { last_frame } else { FIRST_GIVEN + place * 0x0101_0101_0101_0101 };
    }
    for (slot, value) in [
        (Slot::Boot, at.boot),
        (Slot::Returned, at.returned),
        (Slot::Faulted, at.faulted),
        (Slot::CaseStack, CASE_STACK.end - SAVE_AREA),
        (Slot::DriverStack, DRIVER_STACK.end - SAVE_AREA),
        (Slot::Setup, setup_start),
        (Slot::SetupEnd, setup_end),
        (Slot::Total, cases),
        (Slot::Entry, at.entries),
        (Slot::Fill, PAYLOAD),
        (Slot::Full, PAYLOAD + FULL_PAYLOAD_BYTES as u64),
    ] {
        words[slot as usize] = value;
    }
    words
}
