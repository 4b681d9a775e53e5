//! What a batch of `.clif` tests needs on one target: an object for each set of flags, and guests
//! for each CPU model. A test that may write anywhere has a guest to itself.

use super::flags::{Setups, Shared};
use crate::engine::Run;
use crate::engine::cranelift::clif::Subject;
use crate::model::{Cell, Column, Host, Result};
use crate::target::{Launcher, Target};
use std::sync::Arc;

/// A batch is cut into about so many objects, to keep every core busy. The number is not that of
/// the cores, since a guest must be the same on every machine.
const UNITS: usize = 32;

/// The tests in one object: enough to be worth another core, and few enough to end with the others.
const FEWEST_UNIT_TESTS: usize = 16;
const MOST_UNIT_TESTS: usize = 256;

/// A native guest starts in a thirtieth of the time that so many tests take to compile, so it runs
/// while the next is compiled. An emulator is too slow to start for that.
const NATIVE_GUEST_TESTS: usize = 2048;

/// A test by its place in the batch, and one of its columns.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub subject: usize,
    pub column: usize,
}

/// Some tests, to be compiled into one object.
pub(super) struct Order {
    /// A place in [`Orders::setups`].
    pub setup: usize,
    pub slots: Vec<Slot>,
}

pub(super) struct Orders<'a> {
    pub target: &'a Target,
    pub setups: Vec<Shared<'a>>,
    /// The objects of each guest.
    pub guests: Vec<Vec<Order>>,
}

impl<'a> Orders<'a> {
    /// Also gives the columns of each subject. The cases that are ordered have not run yet.
    pub fn new(
        run: &Run,
        target: &'a Target,
        subjects: &[Subject<'a>],
    ) -> Result<(Self, Vec<Vec<Column>>)> {
        let mut setups = Setups::new(run, target)?;
        let mut columns = Vec::with_capacity(subjects.len());
        let (mut shared, mut alone): (Vec<Vec<Slot>>, _) = (Vec::new(), Vec::new());
        let same_file =
            |a: &Subject, b: &Subject| Arc::ptr_eq(&a.test.module.header, &b.test.module.header);
        for file in subjects.chunk_by(same_file) {
            let ways = setups.ways(&file[0].test.module.header)?;
            shared.resize(setups.all.len(), Vec::new());
            for subject in file {
                let mut own = Vec::with_capacity(ways.len());
                for way in &ways {
                    let slot = Slot { subject: columns.len(), column: own.len() };
                    match &way.setup {
                        &Ok(setup) if subject.needs.own_process => {
                            alone.push(vec![Order { setup, slots: vec![slot] }])
                        }
                        &Ok(setup) => shared[setup].push(slot),
                        Err(_) => {}
                    }
                    let cell = way.setup.clone().map_or_else(Cell::Skipped, |_| Cell::NotRun);
                    let cells = vec![cell; subject.test.cases.len()];
                    own.push(Column { variant: way.variant.clone(), cells });
                }
                columns.push(own);
            }
        }

        let mut orders = Self { target, setups: setups.all, guests: Vec::new() };
        let tests: usize = shared.iter().map(Vec::len).sum();
        for (setup, slots) in shared.iter().enumerate() {
            for slots in slots.chunks((tests / UNITS).clamp(FEWEST_UNIT_TESTS, MOST_UNIT_TESTS)) {
                orders.add(Order { setup, slots: slots.to_vec() });
            }
        }
        orders.guests.extend(alone);
        Ok((orders, columns))
    }

    pub fn launcher(&self, order: &Order) -> &Arc<Launcher> {
        self.setups[order.setup]
            .setup
            .launcher
            .as_ref()
            .expect("only setups that can run are ordered")
    }

    fn add(&mut self, order: Order) {
        let launcher = self.launcher(&order);
        let has_room = |guest: &Vec<Order>| {
            let tests: usize = guest.iter().chain([&order]).map(|order| order.slots.len()).sum();
            self.launcher(&guest[0]) == launcher
                && (launcher.host != Host::Native || tests <= NATIVE_GUEST_TESTS)
        };
        match self.guests.iter().position(has_room) {
            Some(guest) => self.guests[guest].push(order),
            None => self.guests.push(vec![order]),
        }
    }
}
