//! `--rules`, which `fuzz` and `matrix` share.

use crate::clif::rules::{Catalogue, Part};
use crate::engine::cranelift;
use crate::matrix::Settings;
use crate::model::{Result, Verdict};
use crate::report::{self, RuleCoverage};
use serde_json::{Map, Value};
use std::path::PathBuf;

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Rules {
    /// Write which of Cranelift's rules fired in CLIF functions that ran, as lcov
    #[arg(id = "rules", long = "rules", value_name = "FILE", help_heading = "Reports")]
    pub file: Option<PathBuf>,
}

impl Rules {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        settings.rules = self.file.as_ref().map(|_| Catalogue::audible()).transpose()?;
        Ok(())
    }

    /// Writes the file, and adds the counts to what the other reports will show.
    pub fn deliver(
        &self,
        settings: &Settings,
        verdict: &mut Verdict,
        fields: &mut Map<String, Value>,
    ) -> Result<()> {
        let Some((file, catalogue)) = self.file.as_ref().zip(settings.rules) else { return Ok(()) };
        let targets = cranelift::targets(settings);
        let backends = targets.iter().map(|target| Part::Backend(cranelift::isa(target)));
        let parts = Vec::from_iter(backends.chain([Part::Optimiser]));
        let coverage = RuleCoverage::new(catalogue, &parts, &verdict.firings);
        coverage.add_to(verdict, fields);
        report::write_whole(file, coverage.lcov().as_bytes())
    }
}
