//! Compiles a function only to hear which rules fire: with no check, and no further than needed.

use crate::clif::rules::{Catalogue, Part, RuleId, listen};
use crate::clif::{builders, catch};
use crate::generate::clif::mix::NEEDED_SETTINGS;
use crate::model::{Error, Flag, Result};
use crate::target::Target;
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::Flags;

pub struct Probe {
    optimising: OwnedTargetIsa,
    plain: OwnedTargetIsa,
}

impl Probe {
    pub fn new(target: &Target) -> Result<Self> {
        let isa = |level| {
            let own = [
                ("opt_level", level),
                ("enable_verifier", "false"),
                ("regalloc_algorithm", "single_pass"),
            ];
            let own = own.into_iter().chain(NEEDED_SETTINGS.map(|name| (name, "true")));
            let own = Vec::from_iter(
                own.map(|(name, value)| Flag { name: name.into(), value: value.into() }),
            );
            let (isa, shared) = builders(&target.triple, target.flags.iter().chain(&own))?;
            isa.finish(Flags::new(shared)).map_err(|cause| Error::new(cause.to_string()))
        };
        Ok(Self { optimising: isa("speed")?, plain: isa("none")? })
    }

    /// `None` if Cranelift refuses the function or panics.
    pub fn fired(
        &self,
        catalogue: &'static Catalogue,
        part: Part,
        function: Function,
    ) -> Option<Vec<RuleId>> {
        let (mut context, plane) = (Context::for_function(function), &mut ControlPlane::default());
        let compile = || match part {
            Part::Optimiser => Ok(context.optimize(&*self.optimising, plane).is_ok()),
            Part::Backend(_) => Ok(context.compile(&*self.plain, plane).is_ok()),
        };
        let (compiled, fired) = listen(catalogue, || catch(compile));
        (compiled == Ok(true)).then_some(fired)
    }
}
