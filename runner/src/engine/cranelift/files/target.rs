//! Runs a batch of `.clif` tests on one target. Its guests run in order, so that they do not race
//! each other for the bound on crashes.

use super::flags::Shared;
use super::orders::{Order, Orders, Slot};
use crate::clif::rules::RuleId;
use crate::engine::cranelift::clif::{self, Callable, Subject, Unit};
use crate::engine::cranelift::codegen::Object;
use crate::engine::cranelift::execute::execute;
use crate::engine::cranelift::guest::{self, Entry};
use crate::engine::workers::pipeline;
use crate::engine::{Run, cranelift};
use crate::model::{Cell, Column, Outcome, Result};
use crate::target::Target;

/// The columns of each subject. One without cases has a single cell where it failed to compile.
pub(super) fn run(
    run: &Run,
    batch: usize,
    target: &Target,
    subjects: &[Subject],
) -> Result<Vec<Vec<Column>>> {
    let (of, mut columns) = Orders::new(run, target, subjects)?;
    if run.monitor.stopped(&target.name) {
        return Ok(columns);
    }
    let guest = |orders| Guest { run, subjects, of: &of, orders };
    let groups = Vec::from_iter(of.guests.iter().map(Vec::as_slice));
    let finish = |number: usize, units| {
        for (slot, cells) in guest(groups[number]).fill(&format!("{batch}.{number}"), units)? {
            columns[slot.subject][slot.column].cells = cells;
        }
        Ok(())
    };
    let compile = |order: &Order| compile(run, &of, subjects, order);
    pipeline(&groups, compile, || guest::prepare(cranelift::isa(target)), finish)?;
    run.checked(of.setups.iter().map(|setup| setup.callers.checked()).sum());
    Ok(columns)
}

fn compile<'a>(run: &Run, of: &Orders<'a>, subjects: &[Subject<'a>], order: &Order) -> Unit {
    let Shared { setup, callers, name } = &of.setups[order.setup];
    let subjects = Vec::from_iter(order.slots.iter().map(|slot| subjects[slot.subject]));
    let name = format!("{} and on at {name}", subjects[0].test.function().name);
    clif::compile(&setup.recipe(run, &name), callers, &subjects, run.settings.rules)
}

fn has_run(cell: &Cell) -> bool {
    matches!(cell, Cell::Ran(outcome) if !matches!(outcome, Outcome::Compile(_)))
}

struct Guest<'a, 'batch> {
    run: &'a Run<'a>,
    subjects: &'a [Subject<'batch>],
    of: &'a Orders<'batch>,
    orders: &'a [Order],
}

/// A test that compiled, and has cases.
struct Call {
    slot: Slot,
    /// The place of its object in the guest.
    object: usize,
    callable: Callable,
    fired: Vec<RuleId>,
}

impl Guest<'_, '_> {
    fn cases(&self, slot: Slot) -> usize {
        self.subjects[slot.subject].test.cases.len()
    }

    /// The cells of each slot that has any. `name` is for `--keep`.
    fn fill(&self, name: &str, units: Vec<Unit>) -> Result<Vec<(Slot, Vec<Cell>)>> {
        let (mut objects, mut calls, mut filled) = (Vec::new(), Vec::new(), Vec::new());
        for (order, unit) in self.orders.iter().zip(units) {
            self.run.checked(unit.object.functions_checked);
            for ((&slot, call), fired) in order.slots.iter().zip(unit.calls).zip(unit.fired) {
                match call {
                    Ok(Some(callable)) => {
                        calls.push(Call { slot, object: objects.len(), callable, fired })
                    }
                    Ok(None) => {}
                    Err(Cell::Skipped(_)) if self.cases(slot) == 0 => {}
                    Err(cell) => filled.push((slot, vec![cell; self.cases(slot).max(1)])),
                }
            }
            objects.push(unit.object);
        }
        for (call, mut cells) in calls.iter().zip(self.execute(name, &objects, &calls)?) {
            call.callable.read(self.subjects[call.slot.subject], &mut cells);
            if !call.fired.is_empty() && cells.iter().any(has_run) {
                self.run.fired(&call.fired);
            }
            filled.push((call.slot, cells));
        }
        Ok(filled)
    }

    /// The cells of each call. Each case of a test that may write anywhere has a process of its own.
    fn execute(&self, name: &str, objects: &[Object], calls: &[Call]) -> Result<Vec<Vec<Cell>>> {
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
            [call] if self.subjects[call.slot.subject].needs.own_process => {
                let alone =
                    |case| execute((case == 0).then_some(name), &[entry(call, case..case + 1)]);
                let each = (0..self.cases(call.slot)).map(alone).collect::<Result<Vec<_>>>()?;
                Ok(vec![each.into_iter().flatten().flatten().collect()])
            }
            _ => {
                let whole = |call| entry(call, 0..self.cases(call.slot));
                execute(Some(name), &Vec::from_iter(calls.iter().map(whole)))
            }
        }
    }
}
