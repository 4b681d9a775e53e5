//! What differs between ISAs: the few instructions that CLIF cannot say, and the kernel's numbers.
//!
//! Each file under `stubs/` is valid assembly, with each instruction's bytes in a comment before
//! it. Only the bytes and the labels are read here; `stub_bytes_are_what_their_assembly_gives`
//! checks the rest.
//!
//! | stub | does |
//! | --- | --- |
//! | `guest_start` | moves to the driver's stack, and calls `Slot::Boot` |
//! | `guest_syscall(number, a, b, c, d)` | a system call |
//! | `guest_enter(input, output, index, function)` | loads the callee-saved registers from `GIVEN`, runs a case on its own stack, stores them at `FOUND`, and calls `Slot::Returned` on the driver's stack |
//! | `guest_recover` | a signal handler: resets the floating-point unit, and calls `Slot::Faulted` |
//! | `guest_Probestack` | where Cranelift has outline probes, whose convention CLIF cannot say |

use crate::clif::Isa;
use object::{Endianness, elf};

pub const START: &str = "guest_start";
pub const SYSCALL: &str = "guest_syscall";
pub const ENTER: &str = "guest_enter";
pub const RECOVER: &str = "guest_recover";
pub const RESTORE: &str = "guest_restore";

pub struct Abi {
    pub elf_machine: u16,
    pub elf_flags: u32,
    pub endian: Endianness,
    /// The place of the program counter in the kernel's `struct ucontext`.
    pub pc_offset: i32,
    /// The callee-saved registers of the C convention, in the order in which `guest_enter` lists them.
    saved: &'static str,
    /// The one of those that leads to the calling frame.
    pub frame_pointer: Option<&'static str>,
    pub calls: Calls,
    source: &'static str,
}

/// System call numbers, from the kernel's `asm/unistd.h`.
pub struct Calls {
    pub write: u64,
    pub exit_group: u64,
    pub prctl: u64,
    pub mprotect: u64,
    pub sigaltstack: u64,
    pub rt_sigaction: u64,
    pub rt_sigprocmask: u64,
    pub setitimer: u64,
}

const GENERIC_CALLS: Calls = Calls {
    write: 64,
    exit_group: 94,
    prctl: 167,
    mprotect: 226,
    sigaltstack: 132,
    rt_sigaction: 134,
    rt_sigprocmask: 135,
    setitimer: 103,
};

impl Abi {
    pub fn of(isa: Isa) -> Self {
        match isa {
            Isa::X86_64 => Self {
                elf_machine: elf::EM_X86_64,
                elf_flags: 0,
                endian: Endianness::Little,
                pc_offset: 168,
                saved: "rbx rbp r12 r13 r14 r15",
                frame_pointer: Some("rbp"),
                calls: Calls {
                    write: 1,
                    exit_group: 231,
                    prctl: 157,
                    mprotect: 10,
                    sigaltstack: 131,
                    rt_sigaction: 13,
                    rt_sigprocmask: 14,
                    setitimer: 38,
                },
                source: include_str!("stubs/x86_64.s"),
            },
            Isa::Aarch64 => Self {
                elf_machine: elf::EM_AARCH64,
                elf_flags: 0,
                endian: Endianness::Little,
                pc_offset: 440,
                saved: "d8 d9 d10 d11 d12 d13 d14 d15 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29",
                frame_pointer: Some("x29"),
                calls: GENERIC_CALLS,
                source: include_str!("stubs/aarch64.s"),
            },
            Isa::Riscv64 => Self {
                elf_machine: elf::EM_RISCV,
                elf_flags: elf::EF_RISCV_FLOAT_ABI_DOUBLE,
                endian: Endianness::Little,
                pc_offset: 176,
                // Not fs1, which Cranelift never saves: see `docs/known-faults.md`.
                saved: "s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11",
                frame_pointer: Some("s0"),
                calls: GENERIC_CALLS,
                source: include_str!("stubs/riscv64.s"),
            },
            Isa::S390x => Self {
                elf_machine: elf::EM_S390,
                elf_flags: 0,
                endian: Endianness::Big,
                pc_offset: 48,
                saved: "r6 r7 r8 r9 r10 r11 r12 r13 f8 f9 f10 f11 f12 f13 f14 f15",
                frame_pointer: None,
                calls: Calls {
                    write: 4,
                    exit_group: 248,
                    prctl: 172,
                    mprotect: 125,
                    sigaltstack: 186,
                    rt_sigaction: 174,
                    rt_sigprocmask: 175,
                    setitimer: 104,
                },
                source: include_str!("stubs/s390x.s"),
            },
        }
    }

    pub fn saved_registers(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.saved.split(' ')
    }

    /// Appends the stubs to `code`, and gives each label with its offset there.
    pub fn append_stubs(&self, code: &mut Vec<u8>) -> Vec<(&'static str, usize)> {
        let mut labels = Vec::new();
        for line in self.source.lines() {
            if let Some((bytes, _)) = line.strip_prefix("/*").and_then(|l| l.split_once("*/")) {
                let byte = |hex| u8::from_str_radix(hex, 16).expect("a stub's bytes are hex");
                code.extend(bytes.split_whitespace().map(byte));
            } else if let Some(label) = line.strip_suffix(':') {
                labels.push((label, code.len()));
            }
        }
        labels
    }

    /// Appends words in the target's byte order.
    pub fn append_words(&self, bytes: &mut Vec<u8>, words: &[u64]) {
        for &word in words {
            bytes.extend_from_slice(&object::Endian::write_u64(self.endian, word));
        }
    }
}
