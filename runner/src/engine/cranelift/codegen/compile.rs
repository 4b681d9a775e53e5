//! From one function to its machine code, which belongs to no object yet.

use super::clock::timed;
use super::trap::is_explicit;
use super::{Listing, TrapSite, catch, trap_reason};
use crate::load::clif::print;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, Function, LibCall};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_module::{FuncId, ModuleReloc};
use std::cell::Cell;
use std::sync::Arc;

/// The relocations of static code, which are those that the guest's linker applies.
const RELOCATIONS: [Reloc; 12] = [
    Reloc::Abs8,
    Reloc::X86PCRel4,
    Reloc::X86CallPCRel4,
    Reloc::X86CallPLTRel4,
    Reloc::Arm64Call,
    Reloc::Aarch64AdrPrelPgHi21,
    Reloc::Aarch64AddAbsLo12Nc,
    Reloc::RiscvCallPlt,
    Reloc::RiscvPCRelHi20,
    Reloc::RiscvPCRelLo12I,
    Reloc::S390xPCRel32Dbl,
    Reloc::S390xPLTRel32Dbl,
];

thread_local! {
    /// Kept between functions for its allocations.
    static CONTEXT: Cell<Option<Box<Context>>> = const { Cell::new(None) };
}

/// Whether the text of each function is kept beside its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listings {
    Keep,
    Omit,
}

/// What Cranelift made of a function.
pub struct Compiled {
    pub(super) code: Result<Code, Arc<str>>,
    /// It has no name yet.
    pub(super) listing: Option<Listing>,
}

pub(super) struct Code {
    pub bytes: Vec<u8>,
    pub alignment: u64,
    /// Those that point into the function itself name it by a stand-in.
    pub relocations: Vec<ModuleReloc>,
    /// Counted from the function's start.
    pub traps: Vec<TrapSite>,
}

impl Compiled {
    /// Whether it passed the verifier and the register allocation checker.
    pub fn is_checked(&self) -> bool {
        self.code.is_ok()
    }

    /// Cranelift's complaint, if it had one.
    pub fn refusal(&self) -> Option<&str> {
        self.code.as_ref().err().map(|message| &**message)
    }
}

/// Leaves `function` as the optimiser left it, if it compiled.
pub fn compile(isa: &dyn TargetIsa, function: &mut Function, listings: Listings) -> Compiled {
    let mut listing = (listings == Listings::Keep).then(|| Listing {
        // A function that the verifier would refuse may be too broken to print.
        clif: catch(|| Ok(print(function))).unwrap_or_default(),
        ..Listing::default()
    });
    let mut context = CONTEXT.take().unwrap_or_else(|| Box::new(Context::new()));
    std::mem::swap(&mut context.func, function);
    context.set_disasm(listing.is_some());
    let code = catch(|| emit(isa, &mut context, listing.as_mut()));
    // After a panic, the context is in no state to be used again.
    if code.is_ok() {
        std::mem::swap(&mut context.func, function);
        context.clear();
        CONTEXT.set(Some(context));
    }
    Compiled { code, listing }
}

fn emit(
    isa: &dyn TargetIsa,
    context: &mut Context,
    listing: Option<&mut Listing>,
) -> Result<Code, String> {
    let compile = || {
        context.compile(isa, &mut ControlPlane::default()).map(drop).map_err(|error| error.inner)
    };
    timed(compile).map_err(|error| match error {
        CodegenError::Verifier(errors) => format!("the verifier refuses it:\n{errors}"),
        other => other.to_string(),
    })?;
    let compiled = context.compiled_code().expect("it has just compiled");
    let (buffer, bytes) = (&compiled.buffer, compiled.buffer.data());
    let relocations = buffer.relocs().iter().map(|reloc| {
        check_linkable(reloc, &context.func)?;
        Ok(ModuleReloc::from_mach_reloc(reloc, &context.func, FuncId::from_u32(0)))
    });
    let relocations = relocations.collect::<Result<_, String>>()?;
    let traps = buffer.traps().iter().map(|trap| TrapSite {
        offset: trap.offset,
        reason: trap_reason(trap.code),
        explicit: is_explicit(isa, bytes, trap.offset as usize),
    });
    if let Some(listing) = listing {
        listing.optimised = print(&context.func);
        listing.asm = compiled.vcode.clone().unwrap_or_default();
    }
    Ok(Code {
        bytes: bytes.to_vec(),
        alignment: buffer.alignment.into(),
        relocations,
        traps: traps.collect(),
    })
}

/// Refuses here, for one function, what would otherwise fail the link of all.
fn check_linkable(reloc: &FinalizedMachReloc, of: &Function) -> Result<(), String> {
    if !RELOCATIONS.contains(&reloc.kind) {
        return Err(format!("a static guest has no relocation {:?}", reloc.kind));
    }
    match &reloc.target {
        FinalizedRelocTarget::ExternalName(
            name @ (ExternalName::LibCall(LibCall::ElfTlsGetAddr | LibCall::ElfTlsGetOffset)
            | ExternalName::TestCase(_)
            | ExternalName::KnownSymbol(_)),
        ) => Err(format!("the guest has no {}", name.display(Some(&of.params)))),
        _ => Ok(()),
    }
}
