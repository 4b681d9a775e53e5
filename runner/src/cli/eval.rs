//! `runner eval`

use super::options::{Limits, Variants};
use crate::load::{self, Set};
use crate::matrix::{self, Feedback, Keep};
use crate::model::{Result, Status};
use crate::process::Monitor;
use crate::report::{Destinations, terminal};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(clap::Args)]
pub struct Arguments {
    /// An expression, such as '(a / b).to_bits()'
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
    /// Its operands, such as a=0.0, n=3u8 or x:i32=-1
    #[arg(value_name = "NAME=VALUE")]
    operands: Vec<String>,
    /// Show each target's machine code
    #[arg(long, conflicts_with = "keep")]
    asm: bool,
    /// Show the CLIF, as lowered and as optimised
    #[arg(long, conflicts_with = "keep")]
    clif: bool,
    #[command(flatten)]
    variants: Variants,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    files: Destinations,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.files.prepare()?;
    let mut settings = matrix::for_compilers(arguments.variants.settings()?)?;
    let listings = Arc::new(Mutex::new(Vec::new()));
    if arguments.asm || arguments.clif {
        settings.keep = Keep::Listings(listings.clone());
    }
    let test = load::eval_test(&arguments.expression, &arguments.operands)?;
    let set =
        Set { name: test.info.set.clone(), path: None, about: String::new(), tests: vec![test] };
    let monitor = Monitor::new(arguments.limits.bounds(None))?;
    let mut verdict = matrix::run(&[set], &settings, &monitor, Feedback::Silent)?;
    let words = [&arguments.expression].into_iter().chain(&arguments.operands).map(String::as_str);
    verdict.tests[0].rerun = settings.command(["eval"].into_iter().chain(words));
    arguments.files.write(&verdict, Default::default())?;
    if arguments.files.uses_stdout() {
        return Ok(verdict.status());
    }

    let listings = listings.lock().unwrap_or_else(PoisonError::into_inner);
    let mut text = String::new();
    for selected in &settings.targets {
        for (target, object, listing) in
            listings.iter().filter(|(target, ..)| *target == selected.target.name)
        {
            let parts = [
                ("CLIF", &listing.clif, arguments.clif),
                (
                    "optimised CLIF",
                    &listing.optimised,
                    arguments.clif && listing.optimised != listing.clif,
                ),
                ("machine code", &listing.asm, arguments.asm),
            ];
            for (what, body, _) in parts.into_iter().filter(|&(.., wanted)| wanted) {
                text += &format!(
                    ";; {target}, {object}, {}: {what}\n{}\n\n",
                    listing.name,
                    body.trim_end()
                );
            }
        }
    }
    terminal::emit(&text)?;
    terminal::print_case(&verdict).map(|()| verdict.status())
}
