//! `runner toolchains`

use super::options::{TargetList, item};
use crate::build::toolchain::{Language, install_script};
use crate::model::{Result, Status};
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    targets: TargetList,
    /// The languages to build for them [default: none, as for expression sets]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = item::<Language>())]
    languages: Vec<Language>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let targets = arguments.targets.select()?;
    let script = install_script(targets.iter().map(|it| &*it.target), &arguments.languages);
    terminal::emit(&script).map(|()| Status::Pass)
}
