//! Runs a batch of `.clif` tests on one target: an object for each set of flags, and a guest for
//! each CPU model. A case that may write anywhere has a guest to itself.

use super::flags::Setups;
use crate::build::clif::{self, Recipe, Subject, Unit};
use crate::matrix::Run;
use crate::matrix::cranelift::execute;
use crate::model::{Cell, Column, Result};
use crate::target::{Launcher, Target};
use rayon::prelude::*;
use std::sync::Arc;

/// The tests in one object: enough to share callers, and few enough to keep every core busy.
const UNIT_TESTS: usize = 512;

/// Some tests, to be compiled with one setup.
struct Order {
    setup: usize,
    /// For each, its place in the batch and the place of the column that it fills.
    slots: Vec<(usize, usize)>,
}

/// The columns of each subject. One without cases has a single cell where it failed to compile.
pub(super) fn run(
    run: &Run,
    batch: usize,
    target: &Target,
    subjects: &[Subject],
) -> Result<Vec<Vec<Column>>> {
    let mut setups = Setups::new(run, target)?;
    let mut columns: Vec<Vec<Column>> = Vec::with_capacity(subjects.len());
    let (mut shared, mut alone): (Vec<Vec<_>>, Vec<Order>) = (Vec::new(), Vec::new());
    for file in subjects.chunk_by(|a, b| Arc::ptr_eq(&a.test.module.header, &b.test.module.header))
    {
        let ways = setups.ways(&file[0].test.module.header)?;
        shared.resize(setups.all.len(), Vec::new());
        for subject in file {
            let mut own = Vec::with_capacity(ways.len());
            for way in &ways {
                let slot = (columns.len(), own.len());
                match way.setup {
                    Ok(setup) if subject.habits.wild => {
                        alone.push(Order { setup, slots: vec![slot] })
                    }
                    Ok(setup) => shared[setup].push(slot),
                    Err(_) => {}
                }
                let cell = way.setup.clone().map_or_else(Cell::Skipped, |_| Cell::NotRun);
                own.push(Column {
                    variant: way.variant.clone(),
                    cells: vec![cell; subject.test.cases.len()],
                });
            }
            columns.push(own);
        }
    }

    let launcher = |order: &Order| {
        setups.all[order.setup].launcher.as_ref().expect("only setups that can run are ordered")
    };
    let mut guests: Vec<Vec<Order>> = Vec::new();
    for (setup, slots) in shared.iter().enumerate() {
        for slots in slots.chunks(UNIT_TESTS) {
            let order = Order { setup, slots: slots.to_vec() };
            match guests.iter_mut().find(|orders| launcher(&orders[0]) == launcher(&order)) {
                Some(orders) => orders.push(order),
                None => guests.push(vec![order]),
            }
        }
    }
    guests.extend(alone.into_iter().map(|order| vec![order]));
    if run.monitor.stopped(&target.name) {
        return Ok(columns);
    }

    let build = |order: &Order| {
        let setup = &setups.all[order.setup];
        let recipe = Recipe {
            name: &format!(
                "{} and on at {}",
                subjects[order.slots[0].0].test.function().name,
                setup.name
            ),
            isa: target.isa,
            codegen: &setup.codegen,
            tamper: &*run.settings.tamper,
            listings: run.settings.keep.wants_listings(),
        };
        clif::compile(
            &recipe,
            &Vec::from_iter(order.slots.iter().map(|&(place, _)| subjects[place])),
        )
    };
    let units: Vec<Vec<Unit>> = guests
        .par_iter()
        .with_max_len(1)
        .map(|orders| orders.par_iter().with_max_len(1).map(build).collect())
        .collect();
    for (number, (orders, units)) in guests.iter().zip(units).enumerate() {
        let guest = Guest {
            run,
            target,
            launcher: launcher(&orders[0]),
            name: format!("{batch}.{number}"),
        };
        guest.fill(orders, units, subjects, &mut columns)?;
    }
    Ok(columns)
}

struct Guest<'a> {
    run: &'a Run<'a>,
    target: &'a Target,
    launcher: &'a Launcher,
    name: String,
}

impl Guest<'_> {
    fn fill(
        &self,
        orders: &[Order],
        units: Vec<Unit>,
        subjects: &[Subject],
        columns: &mut [Vec<Column>],
    ) -> Result<()> {
        let (mut objects, mut entries, mut readers) = (Vec::new(), Vec::new(), Vec::new());
        for (order, Unit { object, calls }) in orders.iter().zip(units) {
            self.run.checked(object.functions_checked);
            for (&(place, column), call) in order.slots.iter().zip(calls) {
                let (subject, cases) = (subjects[place], subjects[place].test.cases.len());
                match call {
                    Ok(Some(call)) => {
                        let step = if subject.habits.wild { 1 } else { cases };
                        for first in (0..cases).step_by(step) {
                            entries.push(call.entry(
                                objects.len(),
                                &object,
                                subject,
                                first..first + step,
                            ));
                            readers.push((call, place, column, first));
                        }
                    }
                    Ok(None) => {}
                    Err(Cell::Skipped(_)) if cases == 0 => {}
                    Err(cell) => columns[place][column].cells = vec![cell; cases.max(1)],
                }
            }
            objects.push(object);
        }

        let together =
            if subjects[orders[0].slots[0].0].habits.wild { 1 } else { entries.len().max(1) };
        for (part, (entries, readers)) in
            entries.chunks(together).zip(readers.chunks(together)).enumerate()
        {
            let name = (part == 0).then_some(self.name.as_str());
            let results = execute(self.run, self.target, self.launcher, name, &objects, entries)?;
            for (&(call, place, column, first), mut cells) in readers.iter().zip(results) {
                call.read(subjects[place], &mut cells);
                columns[place][column].cells[first..][..cells.len()].swap_with_slice(&mut cells);
            }
        }
        Ok(())
    }
}
