//! What each target can lower, learnt by compiling an instruction alone when it is first wanted.

use super::forms::{FORMS, Form, Immediates};
use crate::clif::Isa;
use crate::engine::cranelift;
use crate::engine::cranelift::codegen::{Codegen, Listings, compile};
use crate::model::{Opt, Result};
use crate::target::Target;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Type};
use std::sync::{Arc, LazyLock, OnceLock};

static LOADS: LazyLock<Vec<&Form>> =
    LazyLock::new(|| FORMS.iter().filter(|form| form.opcode == Opcode::Load).collect());

pub struct Backend {
    pub target: Arc<Target>,
    pub isa: Isa,
    codegen: Codegen,
    /// One for each of [`FORMS`].
    lowers: Vec<OnceLock<bool>>,
}

impl Backend {
    pub fn new(target: Arc<Target>) -> Result<Self> {
        let codegen = Codegen::new(&target, Opt::None, &[])?;
        Ok(Self {
            isa: cranelift::isa(&target),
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

    /// Cranelift refuses some instructions with an error and some with a panic. Both are a no.
    fn compiles(&self, form: &Form) -> bool {
        *self.lowers[form.place].get_or_init(|| {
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
            compile(self.codegen.isa(), &mut function, Listings::Omit).is_checked()
        })
    }
}
