//! A linked guest, and what the host must know to read its output.

use super::boot::Fault;
use super::layout::{STACK_GUARD, Slot};
use super::stubs::Abi;
use super::wire::WORD;
use crate::clif::Isa;
use crate::engine::cranelift::codegen::TrapSite;
use crate::model::{Outcome, TrapReason};

pub struct Image {
    pub(super) isa: Isa,
    pub(super) bytes: Vec<u8>,
    /// Where in the file the driver's variables are.
    pub(super) state_start: usize,
    pub(super) digest: u64,
    pub(super) outputs: Vec<Output>,
    /// In order. Their offsets count from address 0.
    pub(super) traps: Vec<TrapSite>,
}

/// What an entry writes.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub cases: u32,
    pub output_bytes: u32,
}

impl Image {
    /// The executable file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// A copy of the file that starts at `case` and sends each outcome at once. The number is in
    /// the file because a target's `run` command need not pass arguments on.
    pub fn resuming_at(&self, case: u64) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for (slot, value) in [(Slot::Case, case), (Slot::Index, case), (Slot::Full, 0)] {
            set_slot(self.isa, &mut bytes[self.state_start..], slot, value);
        }
        bytes
    }

    /// Identifies the file. The guest's output starts with it.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// One for each entry.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The trap or crash that a signal stands for. `None` for one that the guest does not catch.
    pub fn outcome_of_signal(&self, signal: u64, pc: u64, address: u64) -> Option<Outcome> {
        let fault = Fault::from_repr(signal.try_into().ok()?)?;
        Some(match self.trap(fault, pc, address) {
            Some(reason) => Outcome::trap(reason),
            None => Outcome::Crash(fault.to_string().into()),
        })
    }

    /// The crash of a case that did not restore these callee-saved registers, a bit for each.
    pub fn outcome_of_spoiling(&self, registers: u64) -> Outcome {
        let all = Abi::of(self.isa).saved_registers().enumerate();
        let spoilt = all.filter(|(place, _)| registers >> place & 1 == 1).map(|(_, name)| name);
        let spoilt = Vec::from_iter(spoilt).join(", ");
        Outcome::Crash(format!("it did not restore the callee-saved {spoilt}").into())
    }

    /// A trap is the signal that its site was built to raise.
    fn trap(&self, fault: Fault, pc: u64, address: u64) -> Option<TrapReason> {
        // s390x reports these two after the instruction, and Cranelift lists its last byte.
        let late = self.isa == Isa::S390x && matches!(fault, Fault::Ill | Fault::Fpe);
        let pc = pc.wrapping_sub(late.into());
        let site = self.traps[self.traps.binary_search_by_key(&pc, |s| s.offset.into()).ok()?];
        let intended = match fault {
            Fault::Ill => site.explicit,
            Fault::Fpe => true,
            Fault::Segv | Fault::Bus => !site.explicit && !STACK_GUARD.contains(&address),
            Fault::Trap => false,
        };
        intended.then_some(site.reason)
    }
}

pub(super) fn set_slot(isa: Isa, state: &mut [u8], slot: Slot, value: u64) {
    let word = object::Endian::write_u64(Abi::of(isa).endian, value);
    state[slot as usize * WORD..][..WORD].copy_from_slice(&word);
}
