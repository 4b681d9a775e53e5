//! Counts what the programs of a search had in them. It does not say that such code was executed.

use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// For each group, such as `opcodes` or `shapes`, the number of programs that had each member.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    counts: FxHashMap<(&'static str, Cow<'static, str>), Count>,
    /// The groups whose members were listed beforehand.
    listed: BTreeSet<&'static str>,
    /// The number of the program that is being noted, from 1.
    program: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Count {
    programs: u64,
    latest: u64,
}

impl Coverage {
    /// Lists something that a program could have.
    pub fn expect(&mut self, group: &'static str, name: impl Into<Cow<'static, str>>) {
        self.counts.entry((group, name.into())).or_default();
        self.listed.insert(group);
    }

    /// Whether a group has members that no program had, too.
    pub fn is_listed(&self, group: &str) -> bool {
        self.listed.contains(group)
    }

    /// Notes that the present program has this, however often.
    pub fn reach(&mut self, group: &'static str, name: impl Into<Cow<'static, str>>) {
        let count = self.counts.entry((group, name.into())).or_default();
        count.programs += u64::from(count.latest != self.program);
        count.latest = self.program;
    }

    /// Call before noting each program.
    pub fn next_program(&mut self) {
        self.program += 1;
    }

    pub fn add(&mut self, other: Self) {
        for (key, count) in other.counts {
            self.counts.entry(key).or_default().programs += count.programs;
        }
    }

    pub fn groups(&self) -> BTreeMap<&str, BTreeMap<&str, u64>> {
        let mut groups: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for ((group, name), count) in &self.counts {
            groups.entry(*group).or_default().insert(&**name, count.programs);
        }
        groups
    }
}
