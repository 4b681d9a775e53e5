//! Compiles functions into one object. A function that fails spoils no other.

use super::clock::timed;
use super::trap::{is_explicit, trap_instruction};
use super::{Codegen, Listing, Object, TrapSite, catch, trap_reason};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, FuncRef, Function, LibCall, Signature};
use cranelift_codegen::{CodegenError, Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_module::{FuncId, Linkage, Module, ModuleReloc};
use cranelift_object::{ObjectBuilder, ObjectModule};
use object::{Object as _, ObjectSection};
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

/// Starts the names of the guest's own symbols, and of no function that an object declares.
const GUEST_PREFIX: &str = "guest_";

thread_local! {
    /// Kept between functions for its allocations.
    static CONTEXT: Cell<Option<Box<Context>>> = const { Cell::new(None) };
}

/// The symbol by which an object refers to a library call.
pub fn libcall_symbol(call: LibCall) -> String {
    format!("{GUEST_PREFIX}{call}")
}

pub struct ObjectWriter {
    name: String,
    module: ObjectModule,
    /// By `FuncId`: the trap sites of each function that compiled, counted from its own start.
    traps: Vec<Option<Vec<TrapSite>>>,
    listings: Option<Vec<Listing>>,
    optimised: Option<Function>,
}

impl ObjectWriter {
    pub fn new(codegen: &Codegen, name: &str) -> Self {
        let builder =
            ObjectBuilder::new(codegen.isa.clone(), symbol_name(name), Box::new(libcall_symbol))
                .expect("every target is an ELF target");
        Self {
            name: name.into(),
            module: ObjectModule::new(builder),
            traps: Vec::new(),
            listings: None,
            optimised: None,
        }
    }

    /// Keeps the text of the functions that are defined from now on.
    pub fn keep_listings(&mut self) {
        self.listings.get_or_insert_default();
    }

    /// A new function, local to this object. A name that is taken gets a suffix.
    pub fn declare(&mut self, name: &str, signature: &Signature) -> FuncId {
        let mut name = symbol_name(name);
        if name.starts_with(GUEST_PREFIX) {
            name.insert(0, '_');
        }
        while self.module.get_name(&name).is_some() {
            name = format!("{name}.{}", self.traps.len());
        }
        self.add(&name, Linkage::Local, signature)
    }

    /// One of the guest's stubs, such as `guest_syscall`.
    pub fn import(&mut self, stub: &str, signature: &Signature) -> FuncId {
        self.add(stub, Linkage::Import, signature)
    }

    fn add(&mut self, name: &str, linkage: Linkage, signature: &Signature) -> FuncId {
        let id = self.module.declare_function(name, linkage, signature);
        let id = id.expect("a name has one signature");
        if id.as_u32() as usize == self.traps.len() {
            self.traps.push(None);
        }
        id
    }

    /// Lets `caller` call `callee`, or take its address.
    pub fn func_ref(&mut self, callee: FuncId, caller: &mut Function) -> FuncRef {
        self.module.declare_func_in_func(callee, caller)
    }

    /// Compiles a function, and gives it back as the optimiser left it, or Cranelift's complaint.
    pub fn define(&mut self, id: FuncId, function: Function) -> Result<&Function, Arc<str>> {
        if let Some(listings) = &mut self.listings {
            let name = self.module.declarations().get_function_decl(id).linkage_name(id).into();
            // A function that the verifier would refuse may be too broken to print.
            let clif = catch(|| Ok(function.to_string())).unwrap_or_default();
            listings.push(Listing { name, clif, ..Listing::default() });
        }
        let mut context = CONTEXT.take().unwrap_or_else(|| Box::new(Context::new()));
        context.func = function;
        context.set_disasm(self.listings.is_some());
        catch(|| self.compile(id, &mut context))?;
        let optimised = std::mem::replace(&mut context.func, Function::new());
        context.clear();
        CONTEXT.set(Some(context));
        Ok(self.optimised.insert(optimised))
    }

    fn compile(&mut self, id: FuncId, context: &mut Context) -> Result<(), String> {
        let isa = self.module.isa();
        let compile = || {
            context
                .compile(isa, &mut ControlPlane::default())
                .map(drop)
                .map_err(|error| error.inner)
        };
        timed(compile).map_err(|error| match error {
            CodegenError::Verifier(errors) => format!("the verifier refuses it:\n{errors}"),
            other => other.to_string(),
        })?;
        let compiled = context.compiled_code().expect("it has just compiled");
        let (buffer, code) = (&compiled.buffer, compiled.buffer.data());
        let relocations = buffer.relocs().iter().map(|reloc| {
            self.check_linkable(reloc, &context.func)?;
            Ok(ModuleReloc::from_mach_reloc(reloc, &context.func, id))
        });
        let relocations = relocations.collect::<Result<Vec<_>, String>>()?;
        let traps = buffer.traps().iter().map(|trap| TrapSite {
            offset: trap.offset,
            reason: trap_reason(trap.code),
            explicit: is_explicit(isa, code, trap.offset as usize),
        });
        let traps = traps.collect();
        self.module
            .define_function_bytes(id, buffer.alignment.into(), code, &relocations)
            .map_err(|error| error.to_string())?;
        self.traps[id.as_u32() as usize] = Some(traps);
        if let Some(listing) = self.listings.as_mut().and_then(|listings| listings.last_mut()) {
            listing.optimised = context.func.to_string();
            listing.asm = compiled.vcode.clone().unwrap_or_default();
        }
        Ok(())
    }

    /// Refuses here, for one function, what would otherwise fail the link of all.
    fn check_linkable(&self, reloc: &FinalizedMachReloc, of: &Function) -> Result<(), String> {
        if !RELOCATIONS.contains(&reloc.kind) {
            return Err(format!("a static guest has no relocation {:?}", reloc.kind));
        }
        let FinalizedRelocTarget::ExternalName(name) = &reloc.target else { return Ok(()) };
        let linkable = match name {
            ExternalName::User(name) => {
                let name = &of.params.user_named_funcs()[*name];
                name.namespace == 0 && (name.index as usize) < self.traps.len()
            }
            ExternalName::LibCall(LibCall::ElfTlsGetAddr | LibCall::ElfTlsGetOffset) => false,
            ExternalName::LibCall(_) => true,
            ExternalName::TestCase(_) | ExternalName::KnownSymbol(_) => false,
        };
        match linkable {
            true => Ok(()),
            false => Err(format!("the guest has no {}", name.display(Some(&of.params)))),
        }
    }

    /// A function that failed, or was never defined, becomes an illegal instruction that is in no
    /// trap table: to reach it is a crash.
    pub fn finish(mut self) -> Object {
        let ids = || (0..self.traps.len() as u32).map(FuncId::from_u32);
        let isa = self.module.isa();
        let (illegal, alignment) = (trap_instruction(isa), isa.function_alignment().minimum.into());
        for (id, traps) in ids().zip(&self.traps) {
            let linkage = self.module.declarations().get_function_decl(id).linkage;
            if traps.is_none() && linkage == Linkage::Local {
                let defined = self.module.define_function_bytes(id, alignment, illegal, &[]);
                defined.expect("it had no definition");
            }
        }
        let product = self.module.finish();
        let functions: Vec<_> = ids()
            .map(|id| product.object.symbol(product.function_symbol(id)))
            .map(|symbol| symbol.value as u32..(symbol.value + symbol.size) as u32)
            .collect();
        let mut traps = Vec::new();
        for (range, sites) in functions.iter().zip(&self.traps) {
            let placed = |site: &TrapSite| TrapSite { offset: range.start + site.offset, ..*site };
            traps.extend(sites.iter().flatten().map(placed));
        }
        traps.sort_by_key(|site| site.offset);
        let bytes = product.emit().expect("every relocation was checked");
        let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes)
            .expect("cranelift-object writes valid ELF");
        let text = file.section_by_name(".text").and_then(|section| section.file_range());
        Object {
            name: self.name,
            text: text.map_or(0, |(start, _)| start as usize),
            bytes,
            traps,
            functions,
            functions_checked: self.traps.iter().flatten().count() as u64,
            listings: self.listings.unwrap_or_default(),
        }
    }
}

/// An ELF string cannot hold a NUL.
fn symbol_name(name: &str) -> String {
    name.replace('\0', "_")
}
