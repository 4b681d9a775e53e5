//! `runner enumerate`

use super::fuzz::Searching;
use super::options::item;
use crate::generate::grammar::{Grammar, MOST_SIZE};
use crate::model::{Result, Status};
use crate::search;
use strum::VariantArray;

#[derive(clap::Args)]
pub struct Arguments {
    /// The most operators in a chain, and the most statements in a program with control flow
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_SIZE)))]
    size: u8,
    /// The kinds of program to list [default: both]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = item::<Grammar>())]
    grammar: Vec<Grammar>,
    #[command(flatten)]
    searching: Searching,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (search, settings) = arguments.searching.resolve(None)?;
    let mut grammars = Grammar::VARIANTS.to_vec();
    grammars.retain(|it| arguments.grammar.is_empty() || arguments.grammar.contains(it));
    let (summary, formula) =
        search::enumerate(&grammars, arguments.size.into(), &search, &settings)?;
    let mut fields = summary.fields();
    fields.insert("size".to_owned(), arguments.size.into());
    fields.insert("formula".to_owned(), formula.into());
    arguments.searching.output.deliver(&summary.verdict, fields)
}
