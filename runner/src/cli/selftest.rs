//! `runner selftest`

use super::options::{Limits, Targets};
use crate::matrix;
use crate::model::{Result, Status};
use crate::report::{Destinations, planted};
use crate::selftest::{self, Selftest};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    files: Destinations,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.files.prepare()?;
    let Selftest { verdict, findings } = selftest::run(
        &matrix::for_compilers(arguments.targets.settings()?)?,
        arguments.limits.bounds(None),
    )?;
    let faults = serde_json::json!(findings);
    arguments.files.write(&verdict, [("faults".to_owned(), faults)].into_iter().collect())?;
    if !arguments.files.uses_stdout() {
        planted::print(&verdict, &findings)?;
    }
    Ok(verdict.status())
}
