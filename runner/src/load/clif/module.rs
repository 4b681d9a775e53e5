//! Functions that may call each other, and the settings to build them with.

use super::Header;
use super::limits::MAX_REACH;
use crate::model::Location;
use cranelift_codegen::ir::entities::AnyEntity;
use cranelift_codegen::ir::{
    ExternalName, FuncRef, Function, GlobalValue, GlobalValueData, Inst, InstructionData,
    UserFuncName,
};
use cranelift_reader::SourceMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Debug)]
pub struct Module {
    pub header: Arc<Header>,
    pub functions: Vec<Function>,
    /// For each function, the names that its instructions use, library calls aside.
    pub callees: Vec<Vec<Callee>>,
    /// For each function, if the module is a file.
    pub places: Vec<Place>,
}

/// A use of a name.
#[derive(Debug)]
pub struct Callee {
    /// The `fnN` or `gvN` that declares it.
    pub entity: AnyEntity,
    /// Its place in the module, or the name that no function there has.
    pub function: Result<usize, UserFuncName>,
}

/// Where a function and its parts stand in a file.
#[derive(Debug)]
pub struct Place {
    pub start: Location,
    pub(super) map: SourceMap,
    /// The lines before the text that `map` was made from.
    pub(super) skipped: u32,
}

impl Place {
    pub fn of(&self, entity: AnyEntity) -> Location {
        let line = self.map.location(entity).map(|at| at.line_number as u32 + self.skipped);
        Location { path: self.start.path.clone(), line: line.unwrap_or(self.start.line) }
    }
}

impl Module {
    pub fn new(header: Arc<Header>, functions: Vec<Function>) -> Self {
        let names: FxHashMap<_, _> =
            functions.iter().enumerate().map(|(place, function)| (&function.name, place)).collect();
        let callees = functions.iter().map(|function| callees(function, &names)).collect();
        Self { header, functions, callees, places: Vec::new() }
    }

    /// A function, then all that it can reach; `None` if they are more than the limit.
    pub fn reach(&self, function: usize) -> Option<Vec<usize>> {
        let (mut reach, mut seen) = (vec![function], FxHashSet::default());
        let mut next = 0;
        while let Some(&caller) = reach.get(next) {
            let called = self.callees[caller].iter().filter_map(|c| c.function.as_ref().ok());
            reach.extend(called.filter(|&&callee| callee != function && seen.insert(callee)));
            if reach.len() > MAX_REACH {
                return None;
            }
            next += 1;
        }
        Some(reach)
    }
}

/// In the order of the text.
pub fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    function.layout.blocks().flat_map(|block| function.layout.block_insts(block))
}

fn callees(function: &Function, names: &FxHashMap<&UserFuncName, usize>) -> Vec<Callee> {
    if function.dfg.ext_funcs.is_empty() && function.global_values.is_empty() {
        return Vec::new();
    }
    let mut used: Vec<FuncRef> = instructions(function)
        .filter_map(|instruction| match function.dfg.insts[instruction] {
            InstructionData::Call { func_ref, .. }
            | InstructionData::TryCall { func_ref, .. }
            | InstructionData::FuncAddr { func_ref, .. } => Some(func_ref),
            _ => None,
        })
        .collect();
    used.sort_unstable();
    used.dedup();
    let called = used.into_iter().filter_map(|reference| {
        Some((reference.into(), &function.dfg.ext_funcs.get(reference)?.name))
    });
    let symbols = function.global_values.iter().filter_map(|(value, data): (GlobalValue, _)| {
        let GlobalValueData::Symbol { name, .. } = data else { return None };
        Some((value.into(), name))
    });
    let resolve = |(entity, name): (AnyEntity, &ExternalName)| {
        let name = match name {
            // The parser fills gaps in the numbering with nameless symbols.
            ExternalName::TestCase(name) if !name.raw().is_empty() => {
                UserFuncName::Testcase(name.clone())
            }
            ExternalName::User(name) => {
                UserFuncName::User(function.params.user_named_funcs().get(*name)?.clone())
            }
            _ => return None,
        };
        Some(Callee { entity, function: names.get(&name).copied().ok_or(name) })
    };
    called.chain(symbols).filter_map(resolve).collect()
}
