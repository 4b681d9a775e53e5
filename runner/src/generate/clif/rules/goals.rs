//! The rules that programs are made for, and the way to each from an instruction.

use super::shape::{Kind, Shape, root};
use crate::clif::rules::{Catalogue, Part, Rule, RuleId};
use crate::generate::clif::numbers::percent;
use cranelift_codegen::ir::Opcode;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;
use rustc_hash::{FxHashMap, FxHashSet};

/// A rule to fire.
pub struct Goal {
    pub rule: RuleId,
    /// The rules that Cranelift tries on instructions and that lead to it: itself, unless it is a helper.
    pub entries: Vec<RuleId>,
}

/// Which rules call which terms.
pub struct Calls {
    catalogue: &'static Catalogue,
    callers: FxHashMap<(Part, String), Vec<RuleId>>,
}

impl Calls {
    pub fn new(catalogue: &'static Catalogue, parts: &[Part]) -> Self {
        let mut callers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, rule) in
            catalogue.rules.iter().enumerate().filter(|(_, it)| parts.contains(&it.part))
        {
            for expression in
                rule.syntax.iflets.iter().map(|it| &it.expr).chain([&rule.syntax.expr])
            {
                expression.terms(&mut |_, term| {
                    callers.entry((rule.part, term.0.clone())).or_default().push(id)
                });
            }
        }
        Self { catalogue, callers }
    }

    /// Has no entries if only Rust or an implicit conversion calls the rule's term.
    pub fn goal(&self, rule: RuleId) -> Goal {
        let (mut open, mut seen, mut entries) = (vec![rule], FxHashSet::default(), Vec::new());
        while let Some(id) = open.pop() {
            let rule = &self.catalogue.rules[id];
            if rule.is_entry() {
                entries.push(id);
            } else if seen.insert(rule.head().0) {
                open.extend(
                    self.callers.get(&(rule.part, rule.head().0.to_owned())).into_iter().flatten(),
                );
            }
        }
        Goal { rule, entries }
    }
}

/// The opcode that an entry is for.
pub fn opcode(entry: &Rule) -> Option<Opcode> {
    Some(root(entry.head().1.first()?)?.0)
}

/// Whether a helper's rule looks at instructions, so that no entry's pattern is likely to fire it.
pub fn has_own_pattern(helper: &Rule) -> bool {
    helper.head().1.iter().any(|pattern| root(pattern).is_some())
}

impl Goal {
    /// One of the entries, and its shape with what the goal's own pattern adds.
    pub fn shape(
        &self,
        catalogue: &'static Catalogue,
        random: &mut ChaCha8Rng,
    ) -> Option<(&'static Rule, Shape)> {
        let (goal, entry) =
            (&catalogue.rules[self.rule], &catalogue.rules[*self.entries.choose(random)?]);
        let mut shape = Shape::of(catalogue, entry)?;
        let patterns = goal.head().1.iter().filter(|it| !goal.is_entry() && root(it).is_some());
        for pattern in patterns {
            let is_open = |&node: &usize| matches!(shape.nodes[node].kind, Kind::Any);
            if let Some(node) = (0..shape.nodes.len()).filter(is_open).choose(random)
                && percent(random, 90)
            {
                shape.graft(catalogue, goal.part, node, pattern)?;
            }
        }
        Some((entry, shape))
    }
}
