//! Runs a batch of expression cases on one target through Cranelift: every stretch, arm and level
//! in one guest, unless a set's flags ask for another CPU.

use super::execute::execute;
use super::setup::Setup;
use super::sweep::{self, Swept};
use crate::engine::cranelift::codegen::{Codegen, FuncId, Listings, Object};
use crate::engine::cranelift::expr::sweep::{Answer, Sweep};
use crate::engine::cranelift::expr::{self, Lane, Piece};
use crate::engine::cranelift::guest::{self, Entry};
use crate::engine::stretch::{Outcomes, Prepared};
use crate::engine::workers::pipeline;
use crate::engine::{Run, cranelift};
use crate::lang::{Type, Value};
use crate::model::{Arm, Cell, Column, Flag, Opt, Outcome, Proof, Result, Variant};
use crate::target::{Launcher, Target};
use rustc_hash::FxHashMap;
use std::collections::hash_map;
use std::sync::Arc;

/// What one target made of a stretch, which is either listed or swept.
#[derive(Default)]
pub struct Results {
    pub listed: Outcomes,
    pub swept: Vec<Swept>,
}

/// One stretch, to be compiled in one way.
struct Order<'a> {
    /// The stretch's place in the batch.
    place: usize,
    prepared: &'a Prepared<'a>,
    opt: Opt,
    /// The flags, where the test runs under several lists of them.
    flags: Option<Arc<str>>,
    setup: Arc<Setup>,
}

/// What is needed to read an order's results.
enum Built {
    Listed(Vec<Lane>),
    Swept(Sweep),
}

pub fn run(
    run: &Run,
    batch: &str,
    target: &Arc<Target>,
    prepared: &[Prepared],
) -> Result<Vec<Results>> {
    let mut all: Vec<_> = prepared.iter().map(|_| Results::default()).collect();
    let mut guests: Vec<(Arc<Launcher>, Vec<Order>)> = Vec::new();
    for order in orders(run, target, prepared)? {
        match order.setup.launcher.clone() {
            Err(skip) => order.absent(Cell::Skipped(skip), &mut all),
            Ok(_) if run.monitor.stopped(&target.name) => order.absent(Cell::NotRun, &mut all),
            Ok(launcher) => match guests.iter_mut().find(|(other, _)| *other == launcher) {
                Some((_, orders)) => orders.push(order),
                None => guests.push((launcher, vec![order])),
            },
        }
    }
    let groups = Vec::from_iter(guests.iter().map(|(_, orders)| &orders[..]));
    let finish = |number: usize, built: Vec<_>| {
        let (launcher, orders) = &guests[number];
        let (objects, built): (Vec<Object>, Vec<_>) = built.into_iter().unzip();
        run.checked(objects.iter().map(|object| object.functions_checked).sum());
        let entries: Vec<_> = (0..orders.len())
            .flat_map(|object| orders[object].entries(object, &built[object]))
            .collect();
        let mut cells =
            execute(run, target, launcher, Some(&format!("{batch}.{number}")), &objects, &entries)?
                .into_iter();
        for ((order, built), object) in orders.iter().zip(built).zip(objects) {
            let results = &mut all[order.place];
            match built {
                Built::Listed(lanes) => order.take(lanes, &mut cells, &mut results.listed),
                Built::Swept(sweep) => {
                    let code = sweep::Code {
                        sweep,
                        object,
                        target: target.clone(),
                        launcher: launcher.clone(),
                    };
                    results.swept.push(Swept::ran(
                        order.variant(Arm::Runtime, None),
                        code,
                        &mut cells,
                    ));
                }
            }
        }
        Ok(())
    };
    pipeline(&groups, |order| order.build(run), || guest::prepare(cranelift::isa(target)), finish)?;
    Ok(all)
}

fn orders<'a>(run: &Run, target: &Target, prepared: &'a [Prepared]) -> Result<Vec<Order<'a>>> {
    let mut setups: FxHashMap<(Opt, &[Flag]), Arc<Setup>> = FxHashMap::default();
    let mut orders = Vec::new();
    for (place, prepared) in prepared.iter().enumerate() {
        let lists = &prepared.stretch.body.flags;
        for (flags, &opt) in
            lists.iter().flat_map(|flags| run.settings.opts.iter().map(move |opt| (flags, opt)))
        {
            let setup = match setups.entry((opt, flags)) {
                hash_map::Entry::Occupied(made) => made.get().clone(),
                hash_map::Entry::Vacant(room) => {
                    let codegen = Codegen::new(target, opt, flags)?;
                    room.insert(Arc::new(Setup::new(run, target, codegen, None)?)).clone()
                }
            };
            let varying =
                flags.iter().filter(|flag| !lists.iter().all(|other| other.contains(flag)));
            let varying: Vec<_> =
                varying.map(|flag| format!("{}={}", flag.name, flag.value)).collect();
            orders.push(Order {
                place,
                prepared,
                opt,
                flags: (!varying.is_empty()).then(|| varying.join(" ").into()),
                setup,
            });
        }
    }
    Ok(orders)
}

impl Order<'_> {
    fn variant(&self, arm: Arm, detail: Option<Arc<str>>) -> Variant {
        let detail = match (detail, &self.flags) {
            (Some(detail), Some(flags)) => Some(format!("{detail}, {flags}").into()),
            (detail, flags) => detail.or_else(|| flags.clone()),
        };
        Variant { site: self.setup.site.clone(), arm: Some(arm), opt: Some(self.opt), detail }
    }

    fn rows(&self) -> usize {
        self.prepared.stretch.rows() as usize
    }

    /// Gives every case the same cell, which says why it did not run.
    fn absent(&self, cell: Cell, all: &mut [Results]) {
        let results = &mut all[self.place];
        if !self.prepared.is_listed() {
            return results.swept.push(Swept::absent(self.variant(Arm::Runtime, None), cell));
        }
        let inputs = self.prepared.stretch.body.program.inputs().len();
        for &arm in self.prepared.arms.iter().filter(|arm| arm.applies_to(inputs)) {
            results.listed.columns.push(Column {
                variant: self.variant(arm, None),
                cells: vec![cell.clone(); self.rows()],
            });
        }
    }

    fn build(&self, run: &Run) -> (Object, Built) {
        let Prepared { stretch, operands, arms } = self.prepared;
        let (info, program) = (&run.infos[stretch.test], &stretch.body.program);
        let name = format!("{}::{} at {}", info.set, info.name, self.opt);
        let recipe = self.setup.recipe(run, &name);
        if !self.prepared.is_listed() {
            let (object, sweep) = Sweep::new(&recipe, program, sweep::operands(stretch, operands));
            return (object, Built::Swept(sweep));
        }
        let compile = || expr::listed(&recipe, program, self.opt, arms, operands, self.rows());
        let key =
            (&name, program, recipe.codegen.identity(), self.opt, arms, operands, self.rows());
        let Piece { object, lanes } = match &run.settings.cache {
            Some(cache) if recipe.listings == Listings::Omit => cache.get_or(&key, compile),
            _ => compile(),
        };
        (object, Built::Listed(lanes))
    }

    fn entries(&self, object: usize, built: &Built) -> Vec<Entry> {
        let Prepared { stretch, operands, .. } = self.prepared;
        match built {
            Built::Swept(sweep) => {
                let blocks: Vec<_> = sweep::blocks(stretch).collect();
                Vec::from_iter(sweep.entry(
                    object,
                    stretch.cases.start,
                    sweep::operands(stretch, operands),
                    &blocks,
                    Answer::Digest,
                ))
            }
            Built::Listed(lanes) => {
                let output_bytes = stretch.body.program.result().bytes() as u32;
                let parts = lanes.iter().flat_map(|lane| &lane.parts);
                let entry = |part: &expr::Part| {
                    let (function, cases) =
                        (FuncId::from_u32(*part.function.as_ref().ok()?), part.rows.len() as u32);
                    Some(Entry {
                        object,
                        function,
                        callee: None,
                        cases,
                        input: part.input.clone(),
                        stride: part.stride,
                        output_bytes,
                    })
                };
                parts.filter_map(entry).collect()
            }
        }
    }

    /// Takes this order's share of `results`, in the order of [`Self::entries`].
    fn take(
        &self,
        lanes: Vec<Lane>,
        results: &mut impl Iterator<Item = Vec<Cell>>,
        outcomes: &mut Outcomes,
    ) {
        let result = self.prepared.stretch.body.program.result();
        let mut proofs: Vec<Proof> = Vec::new();
        for lane in lanes {
            let mut cells = vec![Cell::NotRun; self.rows()];
            for part in lane.parts {
                let given = match part.function {
                    Ok(_) => results.next().unwrap_or_default(),
                    Err(message) => vec![Cell::Ran(Outcome::Compile(message)); part.rows.len()],
                };
                part.rows
                    .iter()
                    .zip(given)
                    .for_each(|(&row, cell)| cells[row as usize] = as_result(cell, result));
            }
            match proofs.last_mut() {
                _ if lane.arm == Arm::Runtime => {}
                Some(proof) if proof.arm == lane.arm => proof.count += lane.proof,
                _ => proofs.push(Proof {
                    compiler: "cranelift".to_owned(),
                    arm: lane.arm,
                    count: lane.proof,
                }),
            }
            outcomes.columns.push(Column { variant: self.variant(lane.arm, lane.detail), cells });
        }
        outcomes.proofs.extend(proofs);
    }
}

/// Reads every NaN as the canonical one.
fn as_result(cell: Cell, ty: Type) -> Cell {
    match &cell {
        Cell::Ran(Outcome::Value(bits)) if ty.is_float() => bits
            .word()
            .map_or(cell, |bits| Cell::Ran(Outcome::value(Value { ty, bits }.as_result()))),
        _ => cell,
    }
}
