//! `runner compare`

use super::options::{Judging, Output};
use crate::compare;
use crate::matrix::Settings;
use crate::model::{Result, Status};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Records, and files with a program's plain output
    #[arg(value_name = "RECORD", required = true)]
    files: Vec<PathBuf>,
    /// Take only tests whose `set::name` contains TEXT; `=NAME` takes exactly that name
    #[arg(long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.output.files.prepare()?;
    let mut settings = Settings::new(Vec::new());
    settings.selection.filters = arguments.filters.clone();
    arguments.judging.apply(&mut settings)?;
    let verdict = compare::compare(&arguments.files, &settings, &arguments.judging.known)?;
    arguments.output.deliver(&verdict, Default::default())
}
