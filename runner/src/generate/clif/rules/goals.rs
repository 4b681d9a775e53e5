//! The ways to a rule from an instruction, through the rules that call it.

use super::shape::root;
use crate::clif::rules::{Catalogue, Part, Rule, RuleId};
use cranelift_codegen::ir::Opcode;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rustc_hash::{FxHashMap, FxHashSet};

/// Helpers may call each other in a circle.
const LONGEST_WAY: usize = 8;

/// Which rules call which terms.
pub struct Calls {
    catalogue: &'static Catalogue,
    callers: FxHashMap<(Part, String), Vec<RuleId>>,
    /// The rules that Cranelift tries on instructions.
    entries: FxHashMap<Part, Vec<RuleId>>,
    /// How many rules each term has.
    rules: FxHashMap<(Part, &'static str), u32>,
    /// The opcodes that the rules of each helper look for in its arguments.
    sought: FxHashMap<(Part, String), Vec<Opcode>>,
}

impl Calls {
    pub fn new(catalogue: &'static Catalogue, parts: &[Part]) -> Self {
        let (callers, entries, rules, sought) = Default::default();
        let mut calls = Self { catalogue, callers, entries, rules, sought };
        for (id, rule) in
            catalogue.rules.iter().enumerate().filter(|(_, it)| parts.contains(&it.part))
        {
            *calls.rules.entry((rule.part, rule.head().0)).or_default() += 1;
            calls.entries.entry(rule.part).or_default().extend(rule.is_entry().then_some(id));
            let (term, patterns) = rule.head();
            for (opcode, _) in patterns.iter().filter_map(root).filter(|_| !rule.is_entry()) {
                calls.sought.entry((rule.part, term.to_owned())).or_default().push(opcode);
            }
            for expression in rule.expressions() {
                expression.terms(&mut |_, term| {
                    calls.callers.entry((rule.part, term.0.clone())).or_default().push(id)
                });
            }
        }
        calls
    }

    /// None if only Rust or an implicit conversion calls the rule's term.
    fn callers(&self, rule: &Rule) -> &[RuleId] {
        self.callers.get(&(rule.part, rule.head().0.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// Whether it takes programs of its own. A term's only rule fires whenever its callers do.
    pub fn is_goal(&self, rule: &Rule) -> bool {
        let has_rivals = self.rules.get(&(rule.part, rule.head().0)).is_some_and(|&all| all > 1);
        rule.is_entry() || has_rivals && !self.callers(rule).is_empty()
    }

    /// The entries that lead to a rule: itself, unless it is a helper. All, if none is known to.
    pub fn entries(&self, rule: RuleId) -> Vec<RuleId> {
        let part = self.catalogue.rules[rule].part;
        let (mut open, mut seen, mut entries) = (vec![rule], FxHashSet::default(), Vec::new());
        while let Some(id) = open.pop() {
            let rule = &self.catalogue.rules[id];
            if rule.is_entry() {
                entries.push(id);
            } else if seen.insert(rule.head().0) {
                open.extend(self.callers(rule));
            }
        }
        if entries.is_empty() { self.entries[&part].clone() } else { entries }
    }

    /// The opcodes that these rules' own helpers look for.
    pub fn sought(&self, rules: &[&Rule]) -> Vec<Opcode> {
        let mut all = Vec::new();
        for rule in rules {
            for expression in rule.expressions() {
                expression.terms(&mut |_, term| {
                    all.extend(self.sought.get(&(rule.part, term.0.clone())).into_iter().flatten())
                });
            }
        }
        all.sort_by_key(|&opcode| opcode as u32);
        all.dedup();
        all
    }

    /// An entry, and the rules through which it calls `goal`, which is the last. Where the way is
    /// lost, any entry alone.
    pub fn way(&self, goal: RuleId, random: &mut ChaCha8Rng) -> Vec<&'static Rule> {
        let rules = &self.catalogue.rules;
        let mut way = vec![&rules[goal]];
        while !way[0].is_entry() {
            match self.callers(way[0]).choose(random).filter(|_| way.len() < LONGEST_WAY) {
                Some(&caller) => way.insert(0, &rules[caller]),
                None => {
                    let entry = self.entries[&way[0].part].choose(random);
                    return Vec::from_iter(entry.map(|&id| &rules[id]));
                }
            }
        }
        way
    }
}

/// The opcode that an entry is for.
pub fn opcode(entry: &Rule) -> Option<Opcode> {
    Some(root(entry.head().1.first()?)?.0)
}
