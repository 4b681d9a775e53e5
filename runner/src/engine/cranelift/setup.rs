//! Cranelift, set up for one target and one list of flags, with a CPU that can run what it emits.

use super::codegen::{Codegen, Listings};
use super::{Tamper, isa, site};
use crate::clif::Isa;
use crate::engine::Run;
use crate::model::{Features, Result, Site, Skip, SkipReason};
use crate::target::{Launcher, Target};
use std::sync::Arc;

pub struct Setup {
    pub codegen: Codegen,
    pub site: Arc<Site>,
    pub launcher: Result<Arc<Launcher>, Arc<Skip>>,
    isa: Isa,
}

/// What an object is made with.
pub struct Recipe<'a> {
    pub name: &'a str,
    pub isa: Isa,
    pub codegen: &'a Codegen,
    pub tamper: &'a dyn Tamper,
    pub listings: Listings,
}

impl Setup {
    /// Code that needs a feature beyond `ceiling` is a skip.
    pub fn new(
        run: &Run,
        target: &Target,
        codegen: Codegen,
        ceiling: Option<&Features>,
    ) -> Result<Self> {
        let features = codegen.features();
        let beyond = ceiling.into_iter().flat_map(|ceiling| features.difference(ceiling));
        let launcher = match Vec::from_iter(beyond.map(String::as_str)).join(", ") {
            beyond if beyond.is_empty() => run.launcher_for(target, &features)?,
            beyond => {
                let detail = format!("{} does not list {beyond}", target.name);
                Err(Skip::new(SkipReason::MissingFeature, detail))
            }
        };
        let site = site(target, launcher.as_deref().ok());
        Ok(Self { codegen, site, launcher, isa: isa(target) })
    }

    pub fn recipe<'a>(&'a self, run: &'a Run, name: &'a str) -> Recipe<'a> {
        Recipe {
            name,
            isa: self.isa,
            codegen: &self.codegen,
            tamper: &*run.settings.tamper,
            listings: run.settings.keep.listings(),
        }
    }
}
