//! Runs a batch of expression cases on one target through Cranelift: every stretch, arm and level
//! in one guest, unless a set's flags ask for another CPU.

use super::sweep::{self, Swept};
use crate::engine::cranelift::codegen::{Codegen, FuncId, Listings, Object};
use crate::engine::cranelift::expr::sweep::{Answer, Sweep};
use crate::engine::cranelift::expr::{self, Lane, Piece, Recipe};
use crate::engine::cranelift::guest::{self, Entry, Uncompiled, Unlinked};
use crate::engine::stretch::{Claims, Harvest, Prepared};
use crate::engine::workers::pipeline;
use crate::engine::{Run, cranelift};
use crate::lang::{Type, Value};
use crate::model::{
    Arm, Cell, Column, Error, Flag, Opt, Outcome, Proof, Result, Site, Skip, Variant,
};
use crate::target::{Launcher, Target};
use rustc_hash::FxHashMap;
use std::collections::hash_map;
use std::sync::Arc;

/// A compiler's settings, and a CPU that can run what it emits.
struct Toolchain {
    codegen: Codegen,
    /// The triple, and every setting of the compiler.
    identity: String,
    site: Arc<Site>,
    launcher: Result<Arc<Launcher>, Arc<Skip>>,
}

/// One stretch, to be compiled in one way.
struct Order<'a> {
    /// The stretch's place in the batch.
    place: usize,
    prepared: &'a Prepared<'a>,
    opt: Opt,
    /// The flags, where the test runs under several lists of them.
    flags: Option<Arc<str>>,
    toolchain: Arc<Toolchain>,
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
) -> Result<Vec<Harvest>> {
    let mut harvests: Vec<_> = prepared.iter().map(|_| Harvest::default()).collect();
    let mut guests: Vec<(Arc<Launcher>, Vec<Order>)> = Vec::new();
    for order in orders(run, target, prepared)? {
        match order.toolchain.launcher.clone() {
            Err(skip) => order.absent(Cell::Skipped(skip), &mut harvests),
            Ok(_) if run.monitor.stopped(&target.name) => order.absent(Cell::NotRun, &mut harvests),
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
            let harvest = &mut harvests[order.place];
            match built {
                Built::Listed(lanes) => order.reap(lanes, &mut cells, harvest),
                Built::Swept(sweep) => {
                    let code = sweep::Code {
                        sweep,
                        object,
                        target: target.clone(),
                        launcher: launcher.clone(),
                    };
                    harvest.sweeps.push(Swept::ran(
                        order.variant(Arm::Runtime, None),
                        code,
                        &mut cells,
                    ));
                }
            }
        }
        Ok(())
    };
    pipeline(
        &groups,
        |order| order.build(run, target),
        || guest::prepare(cranelift::isa(target)),
        finish,
    )?;
    Ok(harvests)
}

/// Links a guest and runs it. With a name, it is one that `--keep` keeps.
pub(super) fn execute(
    run: &Run,
    target: &Target,
    launcher: &Launcher,
    name: Option<&str>,
    objects: &[Object],
    entries: &[Entry],
) -> Result<Vec<Vec<Cell>>> {
    let image = match guest::link(cranelift::isa(target), objects, entries) {
        Ok(image) => image,
        Err(Unlinked::Uncompiled(Uncompiled(why))) => {
            let failed = Cell::Ran(Outcome::Compile(why));
            return Ok(entries
                .iter()
                .map(|entry| vec![failed.clone(); entry.cases as usize])
                .collect());
        }
        Err(Unlinked::Refused(why)) => {
            return Err(Error::new(format!("cannot link a guest for {}: {why}", target.name)));
        }
    };
    if let Some(name) = name {
        run.settings.keep.guest(target, name, objects, &image)?;
    }
    guest::run(&image, target, launcher, run.monitor)
}

fn orders<'a>(run: &Run, target: &Target, prepared: &'a [Prepared]) -> Result<Vec<Order<'a>>> {
    let mut toolchains: FxHashMap<(Opt, &[Flag]), Arc<Toolchain>> = FxHashMap::default();
    let mut orders = Vec::new();
    for (place, prepared) in prepared.iter().enumerate() {
        let lists = &prepared.stretch.body.flags;
        for (flags, &opt) in
            lists.iter().flat_map(|flags| run.settings.opts.iter().map(move |opt| (flags, opt)))
        {
            let toolchain = match toolchains.entry((opt, flags)) {
                hash_map::Entry::Occupied(made) => made.get().clone(),
                hash_map::Entry::Vacant(room) => {
                    let codegen = Codegen::new(target, opt, flags)?;
                    let launcher = run.launcher_for(target, &codegen.features())?;
                    let site = cranelift::site(target, launcher.as_deref().ok());
                    let isa = codegen.isa();
                    let own = Vec::from_iter(isa.isa_flags().iter().map(ToString::to_string));
                    let identity = format!("{} {} {}", isa.triple(), isa.flags(), own.join(" "));
                    room.insert(Arc::new(Toolchain { codegen, identity, site, launcher })).clone()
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
                toolchain,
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
        Variant { site: self.toolchain.site.clone(), arm: Some(arm), opt: Some(self.opt), detail }
    }

    fn rows(&self) -> usize {
        self.prepared.stretch.rows() as usize
    }

    /// Gives every case the same cell, which says why it did not run.
    fn absent(&self, cell: Cell, harvests: &mut [Harvest]) {
        let harvest = &mut harvests[self.place];
        if let Claims::Swept(_) = self.prepared.claims {
            return harvest.sweeps.push(Swept::absent(self.variant(Arm::Runtime, None), cell));
        }
        let inputs = self.prepared.stretch.body.program.inputs().len();
        for &arm in self.prepared.arms.iter().filter(|arm| arm.applies_to(inputs)) {
            harvest.columns.push(Column {
                variant: self.variant(arm, None),
                cells: vec![cell.clone(); self.rows()],
            });
        }
    }

    fn build(&self, run: &Run, target: &Target) -> (Object, Built) {
        let Prepared { stretch, operands, claims, arms } = self.prepared;
        let info = &run.infos[stretch.test];
        let recipe = Recipe {
            name: &format!("{}::{} at {}", info.set, info.name, self.opt),
            program: &stretch.body.program,
            isa: cranelift::isa(target),
            codegen: &self.toolchain.codegen,
            tamper: &*run.settings.tamper,
            listings: run.settings.keep.listings(),
        };
        match claims {
            Claims::Listed(_) => {
                let compile = || expr::listed(&recipe, self.opt, arms, operands, self.rows());
                let key = (
                    recipe.name,
                    recipe.program,
                    &self.toolchain.identity,
                    self.opt,
                    arms,
                    operands,
                    self.rows(),
                );
                let Piece { object, lanes } = match &run.settings.cache {
                    Some(cache) if recipe.listings == Listings::Omit => cache.get_or(&key, compile),
                    _ => compile(),
                };
                (object, Built::Listed(lanes))
            }
            Claims::Swept(_) => {
                let (object, sweep) = Sweep::new(&recipe, sweep::operands(stretch, operands));
                (object, Built::Swept(sweep))
            }
        }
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
    fn reap(
        &self,
        lanes: Vec<Lane>,
        results: &mut impl Iterator<Item = Vec<Cell>>,
        harvest: &mut Harvest,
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
            harvest.columns.push(Column { variant: self.variant(lane.arm, lane.detail), cells });
        }
        harvest.proofs.extend(proofs);
    }
}

/// Reads every NaN as the canonical one.
pub(super) fn as_result(cell: Cell, ty: Type) -> Cell {
    match &cell {
        Cell::Ran(Outcome::Value(bits)) if ty.is_float() => bits
            .word()
            .map_or(cell, |bits| Cell::Ran(Outcome::value(Value { ty, bits }.as_result()))),
        _ => cell,
    }
}
