//! How often each of Cranelift's rules fired.

use serde::{Deserialize, Serialize};

/// For each rule, by its place in the catalogue: the builds of functions in which it fired, and
/// which then ran. Empty in a run that does not count them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firings(Vec<u64>);

impl Firings {
    pub fn of(&self, rule: usize) -> u64 {
        self.0.get(rule).copied().unwrap_or(0)
    }

    pub fn count(&mut self, rule: usize, times: u64) {
        self.0.resize(self.0.len().max(rule + 1), 0);
        self.0[rule] += times;
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(rule, &times)| self.count(rule, times));
    }
}
