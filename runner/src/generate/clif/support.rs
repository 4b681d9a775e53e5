//! What each target should lower: what the released Cranelift does, and whatever else compiles
//! alone when it is first wanted.

use super::forms::{FORMS, Form, Immediates};
use super::released::{Released, has_vectors, is_unusual};
use crate::clif::Isa;
use crate::engine::cranelift;
use crate::engine::cranelift::codegen::{Codegen, Compiled, Listings, compile};
use crate::model::{Opt, Result};
use crate::target::Target;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Type};
use std::sync::{Arc, LazyLock, OnceLock};

static LOADS: LazyLock<Vec<&Form>> =
    LazyLock::new(|| FORMS.iter().filter(|form| form.opcode == Opcode::Load).collect());

/// The opcodes that the released Cranelift refuses with a panic, at some type that is not rare.
const REFUSED_BY_PANIC: [(Isa, &[Opcode]); 4] = {
    use Opcode::*;
    [
        (Isa::X86_64, &[FcvtToSint, FcvtToSintSat, FcvtToUint, FcvtToUintSat, ScalarToVector]),
        (Isa::Aarch64, &[Fcmp, Smax, Smin, Umax, Umin]),
        (
            Isa::Riscv64,
            &[FcvtToSint, FcvtToSintSat, FcvtToUint, FcvtToUintSat, Isplit, SelectSpectreGuard],
        ),
        (Isa::S390x, &[Bitselect, SaddSat, SsubSat]),
    ]
};

pub struct Backend {
    pub target: Arc<Target>,
    pub isa: Isa,
    codegen: Codegen,
    released: Option<Released>,
    /// One for each of [`FORMS`].
    lowers: Vec<OnceLock<bool>>,
}

impl Backend {
    pub fn new(target: Arc<Target>) -> Result<Self> {
        let codegen = Codegen::new(&target, Opt::None, &[])?;
        Ok(Self {
            isa: cranelift::isa(&target),
            released: Released::of(&target),
            target,
            codegen,
            lowers: vec![OnceLock::new(); FORMS.len()],
        })
    }

    /// A backend may lower an instruction on a type that it cannot load, and so cannot be passed.
    pub fn lowers(&self, form: &Form) -> bool {
        let is_loaded = |ty: Type| {
            let mut loads = LOADS.iter().filter(|load| load.control == ty);
            ty.is_int() || loads.any(|load| self.compiles(load))
        };
        self.compiles(form) && form.types().all(is_loaded)
    }

    pub fn has_pinned_register(&self) -> bool {
        matches!(self.isa, Isa::X86_64 | Isa::Aarch64)
    }

    /// A failure that the released Cranelift does not have is no refusal. The form is then used, and
    /// so the search reports it.
    fn compiles(&self, form: &Form) -> bool {
        *self.lowers[form.place].get_or_init(|| {
            if self.released.as_ref().is_some_and(|released| released.lowers(form)) {
                return true;
            }
            let alone = self.alone(form);
            alone.is_checked() || self.is_new_panic(form, &alone)
        })
    }

    fn is_new_panic(&self, form: &Form, alone: &Compiled) -> bool {
        let is_listed =
            |(isa, opcodes): &(Isa, &[Opcode])| *isa == self.isa && opcodes.contains(&form.opcode);
        alone.refusal().is_some_and(|message| message.starts_with("Cranelift panicked"))
            && !is_unusual(form, has_vectors(&self.target))
            && !REFUSED_BY_PANIC.iter().any(is_listed)
    }

    pub(super) fn alone(&self, form: &Form) -> Compiled {
        let mut function = Function::with_name_signature(
            Default::default(),
            self.codegen.signature(&form.operands, &form.results),
        );
        let block = function.dfg.make_block();
        let operands = Vec::from_iter(
            form.operands.iter().map(|&ty| function.dfg.append_block_param(block, ty)),
        );
        let mut at = FuncCursor::new(&mut function);
        at.insert_block(block);
        let shuffle = std::array::from_fn(|place| (place * place % 31) as u8);
        let instruction =
            form.emit(&mut at, &operands, Immediates { shuffle, ..Immediates::default() });
        let results = at.func.dfg.inst_results(instruction).to_vec();
        at.ins().return_(&results);
        compile(self.codegen.isa(), &mut function, Listings::Omit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::clif::forms::forms_of;
    use crate::generate::clif::mix::is_rare;
    use std::collections::BTreeSet;

    #[test]
    fn an_instruction_stays_in_use_when_its_lowering_is_lost() {
        let level = |name| Arc::new(crate::target::built_in_named(name).unwrap().clone());
        let plain = || Backend::new(level("riscv64")).unwrap();
        let patched =
            Backend { codegen: plain().codegen, ..Backend::new(level("riscv64-v")).unwrap() };
        let swizzle = forms_of(Opcode::Swizzle).iter().find(|form| !is_rare(form)).unwrap();
        assert!(!patched.alone(swizzle).is_checked());
        assert!(patched.lowers(swizzle) && !plain().lowers(swizzle));
    }

    #[test]
    fn every_panic_of_the_released_cranelift_on_a_lone_instruction_is_listed() {
        let mut unlisted = BTreeSet::new();
        for target in crate::target::built_in().iter().filter(|it| cranelift::supports(it)) {
            let backend = Backend::new(Arc::new(target.clone())).unwrap();
            let usual = FORMS.iter().filter(|form| !is_rare(form));
            let new = usual.filter(|form| backend.is_new_panic(form, &backend.alone(form)));
            unlisted.extend(new.map(|form| format!("{} {:?}", backend.isa, form.opcode)));
        }
        assert_eq!(unlisted, BTreeSet::new());
    }
}
