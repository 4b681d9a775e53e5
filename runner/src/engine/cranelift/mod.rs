//! The Cranelift engine: expression cases and `.clif` files, compiled into a guest of our own.

mod cache;
pub mod clif;
pub mod codegen;
mod execute;
pub mod expr;
pub mod expressions;
pub mod files;
pub mod guest;
pub mod lower;
mod setup;
pub mod sweep;
mod tamper;

pub use cache::Cache;
pub use setup::Recipe;
pub use tamper::{Honest, Tamper};

use crate::clif::{CRANELIFT, Isa};
use crate::engine::Settings;
use crate::model::{Error, Result, Site};
use crate::target::{Launcher, Libc, Need, Selected, Target};
use std::sync::Arc;

/// A guest has no C library, so on a built-in target that is there for its C library it would only
/// repeat another target's run. A user's file stands for a machine, whatever library that has.
pub fn supports(target: &Target) -> bool {
    Isa::of(&target.triple).is_some() && (target.libc() == Libc::Glibc || !target.is_built_in())
}

/// Whether a target stands for its whole ISA, and so runs a `.clif` file with any features that the
/// file's `target` lines ask for.
pub fn is_bare(target: &Target) -> bool {
    supports(target) && target.is_built_in() && target.is_base_level()
}

/// The backend of a target that Cranelift [`supports`].
pub fn isa(target: &Target) -> Isa {
    Isa::of(&target.triple).expect("only supported targets reach Cranelift")
}

/// The chosen targets that Cranelift supports.
pub fn targets(settings: &Settings) -> Vec<&Arc<Target>> {
    let all = settings.targets.iter().map(|selected| &selected.target);
    all.filter(|target| supports(target)).collect()
}

/// Refuses a target that was named and that Cranelift does not support.
pub fn check_named(targets: &[Selected]) -> Result<()> {
    let is_refused = |it: &&Selected| it.need == Need::Required && !supports(&it.target);
    let Some(Selected { target, .. }) = targets.iter().find(is_refused) else { return Ok(()) };
    let why = match Isa::of(&target.triple) {
        Some(_) => format!("Cranelift's code uses no C library, so it cannot test {}", target.name),
        None => format!("Cranelift has no backend for {}", target.name),
    };
    Err(Error::new(format!(
        "{why}. Expression sets run there through another compiler, such as `--compiler c` or `--compiler rust`"
    )))
}

/// A target as Cranelift's code runs on it.
fn site(target: &Target, launcher: Option<&Launcher>) -> Arc<Site> {
    Arc::new(Site {
        compiler: Some("cranelift".to_owned()),
        compiler_version: CRANELIFT.version.to_owned(),
        ..target.site(launcher.map(|launcher| &launcher.host))
    })
}
