//! `runner minimize`

use super::fuzz::Out;
use super::options::{Limits, Output, Variants};
use crate::judge::KnownPolicy;
use crate::load;
use crate::model::{Error, Result, Status};
use crate::search::{self, Finding, Minimized};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// A set that fails: `.yaml` or `.clif`
    file: PathBuf,
    /// Take only tests whose `set::name` contains TEXT; `=NAME` takes exactly that name
    #[arg(long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    #[command(flatten)]
    out: Out,
    /// Shrink the set's known differences too
    #[arg(long)]
    no_known: bool,
    #[command(flatten)]
    variants: Variants,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let out = arguments.out.directory();
    arguments.output.files.prepare()?;
    let mut settings = arguments.variants.settings()?;
    settings.selection.filters = arguments.filters.clone();
    if arguments.no_known {
        settings.known = KnownPolicy::Ignore;
    }
    let sets = load::sets(std::slice::from_ref(&arguments.file))?;
    let [set] = &sets[..] else {
        let directory = arguments.file.display();
        return Err(Error::new(format!("{directory} holds several sets: name the one to shrink")));
    };
    let Minimized { verdict, findings } =
        search::minimize(set, out?, &settings, arguments.limits.bounds(None))?;
    let findings = findings.iter().map(Finding::json).collect();
    arguments.output.deliver(&verdict, [("findings".to_owned(), findings)].into_iter().collect())
}
