//! From objects to outcomes.

use super::codegen::Object;
use super::guest::{self, Entry, Uncompiled, Unlinked};
use crate::engine::{Run, cranelift};
use crate::model::{Cell, Error, Outcome, Result};
use crate::target::{Launcher, Target};

/// Links a guest and runs it. With a name, it is one that `--keep` keeps.
pub(super) fn execute(
    run: &Run,
    target: &Target,
    launcher: &Launcher,
    name: Option<&str>,
    objects: &[Object],
    entries: &[Entry],
) -> Result<Vec<Vec<Cell>>> {
    let image = match guest::link(cranelift::isa(target), objects, entries) {
        Ok(image) => image,
        Err(Unlinked::Uncompiled(Uncompiled(why))) => {
            let failed = Cell::Ran(Outcome::Compile(why));
            return Ok(entries
                .iter()
                .map(|entry| vec![failed.clone(); entry.cases as usize])
                .collect());
        }
        Err(Unlinked::Refused(why)) => {
            return Err(Error::new(format!("cannot link a guest for {}: {why}", target.name)));
        }
    };
    if let Some(name) = name {
        run.settings.keep.guest(target, name, objects, &image)?;
    }
    guest::run(&image, target, launcher, run.monitor)
}
