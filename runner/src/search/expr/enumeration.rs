//! The programs of `enumerate`: those of each size in turn, so the first failure is a smallest one.

use super::{Expressions, Specimen};
use crate::generate::grammar::{Family, Grammar};
use crate::model::{Arm, Error, Result};
use crate::search::Source;

pub(in crate::search) struct Enumeration {
    families: Vec<Family>,
    left_out: Vec<String>,
    only_loads: bool,
}

impl Enumeration {
    pub fn new(language: &Expressions, grammars: &[Grammar], size: usize) -> Result<Self> {
        let (mut families, mut left_out) = (Vec::new(), Vec::new());
        for &grammar in grammars {
            let (own, unspelled) = grammar.families(size, &|program| language.is_spelled(program));
            left_out.extend(
                unspelled.map(|what| format!("{what}, which a compiler's file does not spell")),
            );
            let walked = own.iter().map(Family::count).fold(0, u64::saturating_add);
            let formula = own.iter().map(Family::formula).fold(0, u64::saturating_add);
            if walked != formula {
                return Err(Error::new(format!(
                    "the grammar {grammar} has {walked} programs where its formula gives {formula}; \
                     please report this"
                )));
            }
            families.extend(own);
        }
        if families.is_empty() {
            return Err(Error::new("nothing selected: the compilers' files spell no such program"));
        }
        families.sort_by_key(Family::size);
        Ok(Self { families, left_out, only_loads: language.arms == [Arm::Runtime] })
    }

    /// By the formula.
    pub fn total(&self) -> u64 {
        self.families.iter().map(Family::formula).sum()
    }

    pub fn left_out(&self) -> Vec<String> {
        self.left_out.clone()
    }
}

impl Source<Specimen> for Enumeration {
    fn round_size(&self) -> u64 {
        if self.only_loads { 1024 } else { 128 }
    }

    fn round(&self, round: u64, count: u64) -> Vec<Specimen> {
        let (first, mut start) = (round * self.round_size(), 0);
        let mut specimens = Vec::new();
        for family in &self.families {
            let own = |number: u64| number.saturating_sub(start).min(family.count());
            let (places, cases) = (own(first)..own(first + count), family.cases());
            specimens
                .extend(places.map(|place| Specimen::new(family.program(place), cases.clone())));
            start += family.count();
        }
        specimens
    }
}
