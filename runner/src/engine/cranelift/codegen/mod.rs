//! Cranelift, set up for one target and level, and the objects that it makes.
//!
//! Whatever goes wrong inside Cranelift comes back as a message about one function. Nothing here
//! knows what the functions compute.

mod clock;
mod compile;
mod inline;
mod object;
mod trap;
mod writer;

pub use self::object::{Listing, Object, TrapSite};
pub use crate::clif::{catch, trap_code, trap_reason};
pub use clock::{start_clock, time_spent};
pub use compile::{Compiled, Listings, compile};
pub use cranelift_module::FuncId;
pub use inline::inline;
pub use writer::{ObjectWriter, libcall_symbol};

use crate::clif::{Isa, builders, features_of};
use crate::model::{Error, Features, Flag, Opt, Result};
use crate::target::Target;
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use std::sync::{Arc, OnceLock};

/// Settings that a target file or a set may override. The probes let a large frame meet the
/// stack's guard; the other two admit `i128` parameters and any number of results.
const DEFAULTS: [(&str, &str); 4] = [
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
    ("enable_llvm_abi_extensions", "true"),
    ("enable_multi_ret_implicit_sret", "true"),
];

/// Settings that nothing overrides: both checks, and code for a static executable.
const FIXED: [(&str, &str); 3] =
    [("enable_verifier", "true"), ("regalloc_checker", "true"), ("is_pic", "false")];

#[derive(Clone)]
pub struct Codegen {
    isa: OwnedTargetIsa,
    identity: OnceLock<String>,
}

impl Codegen {
    /// `flags` win over `opt`, and over the target's own.
    pub fn new(target: &Target, opt: Opt, flags: &[Flag]) -> Result<Self> {
        Self::with(&DEFAULTS, target, opt, flags)
    }

    /// As [`Self::new`], but a setting that nothing names keeps Cranelift's own default.
    pub fn plain(target: &Target, opt: Opt, flags: &[Flag]) -> Result<Self> {
        Self::with(&[], target, opt, flags)
    }

    fn with(defaults: &[(&str, &str)], target: &Target, opt: Opt, flags: &[Flag]) -> Result<Self> {
        let flag = |name: &str, value: &str| Flag { name: name.into(), value: value.into() };
        let extra: Vec<Flag> = defaults
            .iter()
            .filter(|(name, _)| target.flags.iter().all(|own| own.name != *name))
            .map(|(name, value)| flag(name, value))
            .chain([flag("opt_level", &opt.to_string())])
            .chain(flags.iter().cloned())
            .collect();
        let (isa, shared) = builders(&target.triple, target.flags.iter().chain(&extra))?;
        Self::finish(&isa, shared).map_err(|cause| {
            Error::new(format!("Cranelift refuses the flags for {}: {cause}", target.name))
        })
    }

    /// Unoptimised code that every CPU of the ISA runs, for the guest's own functions.
    pub(super) fn base(isa: Isa) -> Self {
        let builder = isa::lookup_by_name(&format!("{isa}-unknown-linux-gnu"))
            .expect("Cranelift is built with every backend");
        Self::finish(&builder, settings::builder()).expect("the default flags are valid")
    }

    fn finish(isa: &isa::Builder, mut shared: settings::Builder) -> Result<Self, Arc<str>> {
        for (name, value) in FIXED {
            shared.set(name, value).expect("Cranelift has this setting");
        }
        catch(|| isa.finish(settings::Flags::new(shared)).map_err(|error| error.to_string()))
            .map(|isa| Self { isa, identity: OnceLock::new() })
    }

    pub fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }

    /// The triple and every setting. Two that share it make the same code.
    pub fn identity(&self) -> &str {
        self.identity.get_or_init(|| {
            let own = Vec::from_iter(self.isa.isa_flags().iter().map(|flag| flag.value_string()));
            format!("{} {} {}", self.isa.triple(), self.isa.flags(), own.join(" "))
        })
    }

    /// What the CPU needs in order to run this code.
    pub fn features(&self) -> Features {
        features_of(self.isa())
    }

    /// `fn(input: *const u8, output: *mut u8, index: i64)`, which the guest calls for each case.
    /// An entry may give the address of a function in place of `index`.
    pub fn case_signature(&self) -> Signature {
        self.signature(&[types::I64; 3], &[])
    }

    /// A signature in the target's C calling convention.
    pub fn signature(&self, params: &[types::Type], returns: &[types::Type]) -> Signature {
        let list = |types: &[types::Type]| types.iter().copied().map(AbiParam::new).collect();
        Signature {
            params: list(params),
            returns: list(returns),
            call_conv: self.isa.default_call_conv(),
        }
    }
}
