//! Compiles a function only to see what the rules do: with few checks, and no further than needed.

use crate::clif::rules::{Catalogue, Rule, RuleId, listen};
use crate::clif::{builders, catch};
use crate::generate::clif::mix::NEEDED_SETTINGS;
use crate::model::{Error, Flag, Result};
use crate::target::Target;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::Flags;
use cranelift_codegen::{Context, verifier};
use cranelift_isle::ast::{Expr, IfLet, Pattern};
use rustc_hash::FxHashMap;
use std::cell::Cell;

thread_local! {
    /// Kept between functions for its allocations.
    static CONTEXT: Cell<Option<Box<Context>>> = const { Cell::new(None) };
}

pub struct Probe {
    catalogue: &'static Catalogue,
    optimising: OwnedTargetIsa,
    plain: OwnedTargetIsa,
    /// Whether the target has each feature of its ISA, by the name without `has_`.
    features: FxHashMap<&'static str, bool>,
}

impl Probe {
    pub fn new(catalogue: &'static Catalogue, target: &Target) -> Result<Self> {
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
        let (optimising, plain) = (isa("speed")?, isa("none")?);
        let flags = plain.isa_flags().into_iter();
        let features =
            flags.filter_map(|it| Some((it.name.strip_prefix("has_")?, it.as_bool()?))).collect();
        Ok(Self { catalogue, optimising, plain, features })
    }

    /// Whether the target has the features that a rule's conditions ask for, and lacks the others.
    pub fn suits(&self, rule: &Rule) -> bool {
        rule.syntax.iflets.iter().all(|IfLet { pattern, expr, .. }| match (pattern, expr) {
            (Pattern::ConstBool { val, .. }, Expr::Term { sym, .. }) => {
                let name = sym.0.strip_prefix("has_").or_else(|| sym.0.strip_prefix("use_"));
                name.and_then(|name| self.features.get(name)).is_none_or(|has| has == val)
            }
            _ => true,
        })
    }

    /// The rules of the backend that fire. `None` if Cranelift refuses the function or panics.
    pub fn lowered(&self, function: Function) -> Option<Vec<RuleId>> {
        let lower = |context: &mut Context| {
            context.compile(&*self.plain, &mut ControlPlane::default()).is_ok()
        };
        Some(self.with(function, lower)?.1)
    }

    /// What the optimiser makes of it, and by which rules. `None` for a panic or for invalid code.
    pub fn optimised(&self, function: Function) -> Option<(Function, Vec<RuleId>)> {
        self.with(function, |context| {
            let (isa, errors) = (&*self.optimising, &mut verifier::VerifierErrors::default());
            context.optimize(isa, &mut ControlPlane::default()).is_ok() && {
                let Context { func, cfg, domtree, .. } = context;
                verifier::verify_context(func, cfg, domtree, isa, errors).is_ok()
                    && errors.is_empty()
            }
        })
    }

    fn with(
        &self,
        mut function: Function,
        work: impl FnOnce(&mut Context) -> bool,
    ) -> Option<(Function, Vec<RuleId>)> {
        let mut context = CONTEXT.take().unwrap_or_else(|| Box::new(Context::new()));
        std::mem::swap(&mut context.func, &mut function);
        let (worked, fired) = listen(self.catalogue, || catch(|| Ok(work(&mut context))));
        // After a panic, the context is in no state to be used again.
        (worked == Ok(true)).then(|| {
            std::mem::swap(&mut context.func, &mut function);
            context.clear();
            CONTEXT.set(Some(context));
            (function, fired)
        })
    }
}
