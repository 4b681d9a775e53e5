//! A relocatable ELF file, with what Cranelift knows about it and the file does not hold.

use crate::model::TrapReason;
use cranelift_module::FuncId;
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    /// The ELF file. All its code is in one section.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub traps: Vec<TrapSite>,
    /// How many functions passed the verifier and the register allocation checker.
    pub functions_checked: u64,
    /// Empty unless the writer was asked to keep them.
    pub listings: Vec<Listing>,
    /// Where the code section starts in `bytes`.
    pub(super) text: usize,
    /// For each `FuncId`, its part of the code section. An import's is empty.
    pub(super) functions: Vec<Range<u32>>,
}

/// An instruction that may trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrapSite {
    /// From the start of the code section.
    pub offset: u32,
    pub reason: TrapReason,
    /// It is the ISA's trap instruction. At any other site SIGILL means that the CPU lacks the
    /// instruction, which is a crash.
    pub explicit: bool,
}

/// One function as text. Where it did not compile, only `clif` is filled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub clif: String,
    pub optimised: String,
    pub asm: String,
}

impl Object {
    /// The functions that have code here.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        let all = (0..self.functions.len() as u32).map(FuncId::from_u32);
        all.filter(|&function| self.offset(function).is_some())
    }

    /// Where a function starts in the code section, if this object defines it.
    pub fn offset(&self, function: FuncId) -> Option<u32> {
        let range = self.functions.get(function.as_u32() as usize)?;
        (!range.is_empty()).then_some(range.start)
    }

    /// All the machine code, for planting a fault in it.
    pub fn all_code_mut(&mut self) -> &mut [u8] {
        let end = self.functions.iter().map(|range| range.end).max().unwrap_or(0);
        &mut self.bytes[self.text..][..end as usize]
    }

    /// A function's machine code, for planting a fault in it.
    pub fn code_mut(&mut self, function: FuncId) -> &mut [u8] {
        let range = &self.functions[function.as_u32() as usize];
        &mut self.bytes[self.text..][range.start as usize..range.end as usize]
    }
}
