//! One object with the functions of many tests, from any number of files, under one set of flags.

use super::Needs;
use super::caller::{self, Callers, Interface};
use crate::clif::Isa;
use crate::clif::rules::{Catalogue, RuleId, listen};
use crate::engine::cranelift::Recipe;
use crate::engine::cranelift::codegen::{FuncId, Object, ObjectWriter, catch};
use crate::engine::cranelift::guest::Entry;
use crate::load::clif::{ClifTest, Module};
use crate::model::{Cell, Location, Outcome, Skip, SkipReason};
use cranelift_codegen::ir::entities::AnyEntity;
use cranelift_codegen::ir::{
    ExternalName, GlobalValueData, LibCall, UserExternalName, UserFuncName,
};
use cranelift_codegen::verify_function;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// The function through which clif-util lets a test throw, with Wasmtime's unwinder.
const THROW: &[u8] = b"__cranelift_throw";

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub test: &'a ClifTest,
    pub needs: Needs,
}

pub struct Unit {
    pub object: Object,
    /// For each subject: how to call it, or the cell that all its cases get. One with no cases
    /// that compiled has neither.
    pub calls: Vec<Result<Option<Callable>, Cell>>,
    /// For each subject: the rules that made its function and those that it calls, if any were asked for.
    pub fired: Vec<Vec<RuleId>>,
}

#[derive(Clone, Copy)]
pub struct Callable {
    isa: Isa,
    caller: FuncId,
    function: FuncId,
}

impl Callable {
    /// Runs some of a subject's cases. `place` is that of the unit's object in the guest.
    pub fn entry(self, place: usize, subject: Subject, cases: Range<usize>) -> Entry {
        let (signature, cases) = (&subject.test.function().signature, &subject.test.cases[cases]);
        Entry {
            object: place,
            function: self.caller,
            callee: Some(self.function),
            cases: cases.len() as u32,
            input: caller::input(cases, signature, subject.needs, self.isa.endianness()),
            stride: caller::stride(signature) as u32,
            output_bytes: caller::output_bytes(signature) as u32,
        }
    }

    /// Turns what the guest wrote into the function's results.
    pub fn read(self, subject: Subject, cells: &mut [Cell]) {
        for cell in cells {
            if let Cell::Ran(Outcome::Value(bits)) = cell {
                *bits = caller::results(
                    bits,
                    &subject.test.function().signature,
                    self.isa.endianness(),
                );
            }
        }
    }
}

/// Subjects of one module share its functions if they stand next to each other. `callers` are
/// those of the recipe's flags.
pub fn compile<'a>(
    recipe: &Recipe,
    callers: &Callers<'a>,
    subjects: &[Subject<'a>],
    rules: Option<&'static Catalogue>,
) -> Unit {
    let mut writer = ObjectWriter::new(recipe.codegen, recipe.name, recipe.listings);
    let mut placed = FxHashMap::default();
    let mut calls = Vec::with_capacity(subjects.len());
    let mut fired = Vec::with_capacity(subjects.len());
    for subjects in subjects.chunk_by(|a, b| Arc::ptr_eq(&a.test.module, &b.test.module)) {
        let module = &*subjects[0].test.module;
        let mut ids = FxHashMap::default();
        let mut places = Vec::new();
        for &place in subjects.iter().flat_map(|subject| &subject.test.reach) {
            ids.entry(place).or_insert_with(|| {
                places.push(place);
                let function = &module.functions[place];
                writer.declare(&function.name, &function.signature)
            });
        }
        let (mut failures, mut heard) = (FxHashMap::default(), FxHashMap::default());
        for place in places {
            let mut work = || define(recipe, &mut writer, module, place, &ids);
            let defined = match rules {
                None => work(),
                Some(catalogue) => {
                    let (defined, rules) = listen(catalogue, work);
                    heard.insert(place, rules);
                    defined
                }
            };
            failures.extend(defined.err().map(|cell| (place, cell)));
        }
        fired.extend(subjects.iter().map(|subject| {
            let all = subject.test.reach.iter().filter_map(|place| heard.get(place)).flatten();
            Vec::from_iter(BTreeSet::from_iter(all.copied()))
        }));
        calls.extend(subjects.iter().map(|&Subject { test, needs }| {
            let failed = test.reach.iter().filter_map(|place| failures.get(place));
            if let Some(cell) = failed.min_by_key(|cell| matches!(cell, Cell::Skipped(_))) {
                return Err(cell.clone());
            }
            if test.cases.is_empty() {
                return Ok(None);
            }
            let interface = Interface::new(&test.function().signature, needs);
            match placed
                .entry(interface)
                .or_insert_with(|| callers.place(interface, recipe, &mut writer))
            {
                Ok(caller) => Ok(Some(Callable {
                    isa: recipe.isa,
                    caller: *caller,
                    function: ids[&test.reach[0]],
                })),
                Err(why) => Err(failure(
                    module,
                    test.reach[0],
                    AnyEntity::Function,
                    &format!("in a call of it, {why}"),
                )),
            }
        }));
    }
    let mut object = writer.finish();
    recipe.tamper.emitted(recipe.isa, &mut object);
    Unit { object, calls, fired }
}

fn define(
    recipe: &Recipe,
    writer: &mut ObjectWriter,
    module: &Module,
    place: usize,
    ids: &FxHashMap<usize, FuncId>,
) -> Result<(), Cell> {
    let written = &module.functions[place];
    let mut function = written.clone();
    for callee in &module.callees[place] {
        let id = match &callee.function {
            Ok(place) => ids[place],
            Err(UserFuncName::Testcase(name)) if name.raw() == THROW => {
                let why = format!("{name} is a function of clif-util's own process");
                return Err(Cell::Skipped(Skip::new(SkipReason::HostOnly, why)));
            }
            Err(name) => {
                return Err(failure(
                    module,
                    place,
                    callee.entity,
                    &format!("the file has no function {name}"),
                ));
            }
        };
        let name = ExternalName::User(
            function.declare_imported_user_function(UserExternalName::new(0, id.as_u32())),
        );
        match callee.entity {
            AnyEntity::FuncRef(reference) => function.dfg.ext_funcs[reference].name = name,
            AnyEntity::GlobalValue(value) => {
                if let GlobalValueData::Symbol { name: symbol, .. } =
                    &mut function.global_values[value]
                {
                    *symbol = name;
                }
            }
            _ => unreachable!("only these declare a name"),
        }
    }
    let shuffle = ExternalName::LibCall(LibCall::X86Pshufb);
    let foreign = written
        .dfg
        .ext_funcs
        .iter()
        .find(|(_, callee)| recipe.isa != Isa::X86_64 && callee.name == shuffle);
    if let Some((reference, _)) = foreign {
        return Err(failure(module, place, reference.into(), "only x86_64 has this library call"));
    }
    recipe.tamper.lowered(&mut function);
    writer.define(ids[&place], function).map(drop).map_err(|why| {
        let errors = catch(|| Ok(verify_function(written, recipe.codegen.isa()).err()));
        let entity =
            errors.ok().flatten().and_then(|errors| errors.0.first().map(|error| error.location));
        failure(module, place, entity.unwrap_or(AnyEntity::Function), &why)
    })
}

fn failure(module: &Module, place: usize, entity: AnyEntity, why: &str) -> Cell {
    Cell::Ran(compile_failure(module, place, entity, why))
}

/// Names the function at fault, which may be a callee of the test's, and its line.
pub(super) fn compile_failure(
    module: &Module,
    place: usize,
    entity: AnyEntity,
    why: &str,
) -> Outcome {
    let at = module.places.get(place).map(|place| place.of(entity));
    let at = at
        .map_or_else(String::new, |Location { path, line }| format!("{}:{line}: ", path.display()));
    Outcome::Compile(format!("{at}{}: {why}", module.functions[place].name).into())
}
