//! Gathers functions into one object. A function that fails spoils no other.

use super::trap::trap_instruction;
use super::{Codegen, Compiled, Listing, Listings, Object, TrapSite, compile};
use cranelift_codegen::ir::{FuncRef, Function, LibCall, Signature};
use cranelift_module::{FuncId, Linkage, Module, ModuleRelocTarget};
use cranelift_object::{ObjectBuilder, ObjectModule};
use object::{Object as _, ObjectSection};
use std::fmt::Display;
use std::sync::Arc;

/// Starts the names of the guest's own symbols, and of no function that an object declares.
const GUEST_PREFIX: &str = "guest_";

/// The symbol by which an object refers to a library call.
pub fn libcall_symbol(call: LibCall) -> String {
    format!("{GUEST_PREFIX}{call}")
}

pub struct ObjectWriter {
    name: String,
    module: ObjectModule,
    /// By `FuncId`: the trap sites of each function that compiled, counted from its own start.
    traps: Vec<Option<Vec<TrapSite>>>,
    functions_checked: u64,
    wanted: Listings,
    listings: Vec<Listing>,
    optimised: Option<Function>,
}

impl ObjectWriter {
    pub fn new(codegen: &Codegen, name: &str, listings: Listings) -> Self {
        let builder =
            ObjectBuilder::new(codegen.isa.clone(), symbol_name(name), Box::new(libcall_symbol))
                .expect("every target is an ELF target");
        Self {
            name: name.into(),
            module: ObjectModule::new(builder),
            traps: Vec::new(),
            functions_checked: 0,
            wanted: listings,
            listings: Vec::new(),
            optimised: None,
        }
    }

    /// A new function, local to this object. It has its name only where someone will read it, beside
    /// the listings. A name that is taken gets a suffix.
    pub fn declare(&mut self, name: impl Display, signature: &Signature) -> FuncId {
        if self.wanted == Listings::Omit {
            self.traps.push(None);
            return self.module.declare_anonymous_function(signature).expect("it has no rival");
        }
        let mut name = symbol_name(name.to_string().trim_start_matches('%'));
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
    pub fn define(&mut self, id: FuncId, mut function: Function) -> Result<&Function, Arc<str>> {
        self.place(id, &compile(self.module.isa(), &mut function, self.wanted))?;
        self.functions_checked += 1;
        Ok(self.optimised.insert(function))
    }

    /// Defines a function with code that was compiled, and counted, elsewhere.
    pub fn place(&mut self, id: FuncId, compiled: &Compiled) -> Result<(), Arc<str>> {
        if let Some(listing) = &compiled.listing {
            let name = self.module.declarations().get_function_decl(id).linkage_name(id).into();
            self.listings.push(Listing { name, ..listing.clone() });
        }
        let code = compiled.code.as_ref().map_err(Arc::clone)?;
        let mut relocations = code.relocations.clone();
        for relocation in &mut relocations {
            match &mut relocation.name {
                ModuleRelocTarget::FunctionOffset(itself, _) => *itself = id,
                &mut ModuleRelocTarget::User { namespace, index }
                    if namespace != 0 || index as usize >= self.traps.len() =>
                {
                    return Err(format!("the guest has no u{namespace}:{index}").into());
                }
                _ => {}
            }
        }
        self.module
            .define_function_bytes(id, code.alignment, &code.bytes, &relocations)
            .map_err(|error| error.to_string())?;
        self.traps[id.as_u32() as usize] = Some(code.traps.clone());
        Ok(())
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
            functions_checked: self.functions_checked,
            listings: self.listings,
        }
    }
}

/// An ELF string cannot hold a NUL.
fn symbol_name(name: &str) -> String {
    name.replace('\0', "_")
}
