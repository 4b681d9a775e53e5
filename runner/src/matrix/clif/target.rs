//! Compiles, links and runs one guest's share of a batch of `.clif` tests.

use super::orders::{Order, Orders, Slot};
use crate::build::clif::{self, Callable, Recipe, Subject, Unit};
use crate::build::codegen::Object;
use crate::build::guest::Entry;
use crate::matrix::Run;
use crate::matrix::cranelift::execute;
use crate::matrix::workers::in_turn;
use crate::model::{Cell, Result};

pub(super) struct Guest<'a, 'batch> {
    pub run: &'a Run<'a>,
    pub subjects: &'a [Subject<'batch>],
    pub of: &'a Orders<'batch>,
    pub orders: &'a [Order],
    /// For `--keep`.
    pub name: String,
}

/// A test that compiled, and has cases.
struct Call {
    slot: Slot,
    /// The place of its object in the guest.
    object: usize,
    callable: Callable,
}

impl Guest<'_, '_> {
    fn slots(&self) -> impl Iterator<Item = Slot> {
        self.orders.iter().flat_map(|order| &order.slots).copied()
    }

    pub fn tests(&self) -> usize {
        self.slots().count()
    }

    fn cases(&self, slot: Slot) -> usize {
        self.subjects[slot.subject].test.cases.len()
    }

    /// The cells of each slot. A test without cases has a single one if it failed to compile.
    pub fn fill(&self) -> Result<Vec<(Slot, Vec<Cell>)>> {
        if self.run.monitor.stopped(&self.of.target.name) {
            return Ok(self.slots().map(|at| (at, vec![Cell::NotRun; self.cases(at)])).collect());
        }
        let units = in_turn(self.orders, |order| self.compile(order));
        let (mut objects, mut calls, mut filled) = (Vec::new(), Vec::new(), Vec::new());
        for (order, unit) in self.orders.iter().zip(units) {
            self.run.checked(unit.object.functions_checked);
            for (&slot, call) in order.slots.iter().zip(unit.calls) {
                match call {
                    Ok(Some(callable)) => {
                        calls.push(Call { slot, object: objects.len(), callable })
                    }
                    Ok(None) => {}
                    Err(Cell::Skipped(_)) if self.cases(slot) == 0 => {}
                    Err(cell) => filled.push((slot, vec![cell; self.cases(slot).max(1)])),
                }
            }
            objects.push(unit.object);
        }
        for (call, mut cells) in calls.iter().zip(self.execute(&objects, &calls)?) {
            call.callable.read(self.subjects[call.slot.subject], &mut cells);
            filled.push((call.slot, cells));
        }
        Ok(filled)
    }

    fn compile(&self, order: &Order) -> Unit {
        let setup = &self.of.setups[order.setup];
        let subjects = Vec::from_iter(order.slots.iter().map(|slot| self.subjects[slot.subject]));
        let recipe = Recipe {
            name: &format!("{} and on at {}", subjects[0].test.function().name, setup.name),
            isa: self.of.target.isa,
            codegen: &setup.codegen,
            tamper: &*self.run.settings.tamper,
            listings: self.run.settings.keep.listings(),
        };
        clif::compile(&recipe, &setup.callers, &subjects)
    }

    /// The cells of each call. Each case of a wild test runs in a process of its own.
    fn execute(&self, objects: &[Object], calls: &[Call]) -> Result<Vec<Vec<Cell>>> {
        let entry = |call: &Call, cases| {
            let subject = self.subjects[call.slot.subject];
            call.callable.entry(call.object, subject, cases)
        };
        let execute = |name: Option<&str>, entries: &[Entry]| {
            let launcher = self.of.launcher(&self.orders[0]);
            execute(self.run, self.of.target, launcher, name, objects, entries)
        };
        match calls {
            [] => Ok(Vec::new()),
            [call] if self.subjects[call.slot.subject].habits.wild => {
                let alone = |case| {
                    execute((case == 0).then_some(&self.name), &[entry(call, case..case + 1)])
                };
                let each = (0..self.cases(call.slot)).map(alone).collect::<Result<Vec<_>>>()?;
                Ok(vec![each.into_iter().flatten().flatten().collect()])
            }
            _ => {
                let whole = |call| entry(call, 0..self.cases(call.slot));
                execute(Some(&self.name), &Vec::from_iter(calls.iter().map(whole)))
            }
        }
    }
}
