//! `runner list`

use super::matrix::Sets;
use crate::load;
use crate::model::{Result, Status};
use crate::plan::Selection;
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sets: Sets,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let sets = load::sets(&arguments.sets.paths)?;
    let tests = Selection { filters: arguments.sets.filters.clone(), ..Selection::default() }
        .tests(&sets)?;
    let by_set = tests.chunk_by(|(one, _), (other, _)| one.name == other.name);
    let by_set: Vec<(_, Vec<_>)> = by_set
        .map(|tests| (tests[0].0, tests.iter().map(|(_, test)| test.info.clone()).collect()))
        .collect();
    let rows: Vec<_> =
        by_set.iter().map(|(set, tests)| (&*set.name, Some(&*set.about), &tests[..])).collect();
    terminal::print_list(&rows).map(|()| Status::Pass)
}
