//! What the released Cranelift lowers on each built-in target. A patch that loses one of these
//! lowerings is at fault, so the instruction stays in use and the search reports it.
//!
//! Most forms are lowered, and few [unusual](is_unusual) ones. `released.txt` has the exceptions: on
//! each line an opcode, some targets, and the [names](name) of forms.

use super::forms::{Form, Mode};
use super::mix::is_rare;
use crate::clif::Isa;
use crate::target::Target;
use cranelift_codegen::ir::Opcode;
use rustc_hash::FxHashSet;

pub struct Released {
    has_vectors: bool,
    exceptions: FxHashSet<(Opcode, &'static str)>,
}

impl Released {
    /// `None` for a user's target, whose settings may take any lowering away.
    pub fn of(target: &Target) -> Option<Self> {
        target.is_built_in().then_some(())?;
        let mut exceptions = FxHashSet::default();
        for line in include_str!("released.txt").lines() {
            let mut words = line.split(' ');
            let opcode: Opcode = words.next()?.parse().ok()?;
            if words.next()?.split(',').any(|level| level == target.level) {
                exceptions.extend(words.map(|name| (opcode, name)));
            }
        }
        Some(Self { has_vectors: has_vectors(target), exceptions })
    }

    /// Whether it lowers this form, and every other of the same name.
    pub fn lowers(&self, form: &Form) -> bool {
        is_unusual(form, self.has_vectors) == self.exceptions.contains(&(form.opcode, &name(form)))
    }
}

pub fn has_vectors(target: &Target) -> bool {
    Isa::of(&target.triple) != Some(Isa::Riscv64) || target.features.contains("has_v")
}

/// Whether a target is not expected to lower it.
pub fn is_unusual(form: &Form, has_vectors: bool) -> bool {
    is_rare(form) || !has_vectors && form.types().any(|ty| ty.is_vector())
}

/// Its types with the result's first, a float comparison's condition, and its byte order.
fn name(form: &Form) -> String {
    let mut words = Vec::from_iter(form.types().map(|ty| ty.to_string()));
    words.dedup();
    if let Mode::Float(condition) = form.mode {
        words.push(condition.to_string());
    }
    words.extend(form.order.map(|order| format!("{order:?}").to_lowercase()));
    words.join(".")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::clif::forms::FORMS;
    use crate::generate::clif::support::Backend;
    use std::collections::BTreeMap;
    use std::sync::Arc;

    /// The lines of one opcode, by what the linked Cranelift does with its forms.
    fn lines(forms: &[Form], backends: &[Backend]) -> String {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        forms.iter().for_each(|form| by_name.entry(name(form)).or_default().push(form));
        let mut by_levels: BTreeMap<_, String> = BTreeMap::new();
        for (name, alike) in by_name {
            let is_exception = |backend: &&Backend| {
                let is_lowered = alike.iter().all(|form| backend.alone(form).is_checked());
                is_lowered == is_unusual(alike[0], has_vectors(&backend.target))
            };
            let levels = backends.iter().filter(is_exception).map(|it| &*it.target.level);
            let names = by_levels.entry(Vec::from_iter(levels).join(",")).or_default();
            names.extend([" ", &name]);
        }
        by_levels.remove("");
        let line = |(levels, names)| format!("{} {levels}{names}\n", forms[0].opcode);
        by_levels.into_iter().map(line).collect()
    }

    #[test]
    fn the_list_is_what_the_released_cranelift_does() {
        let targets = crate::target::built_in().iter();
        let targets = targets.filter(|target| crate::engine::cranelift::supports(target));
        let backends = targets.map(|target| Backend::new(Arc::new(target.clone())).unwrap());
        let backends = Vec::from_iter(backends);
        let opcodes = FORMS.chunk_by(|a, b| a.opcode == b.opcode);
        let list = String::from_iter(opcodes.map(|forms| lines(forms, &backends)));
        assert!(list == include_str!("released.txt"), "released.txt should be:\n{list}");
    }
}
