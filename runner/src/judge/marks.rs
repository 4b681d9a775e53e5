//! The marks that one case earns over all its cells.

use super::Targets;
use crate::model::{Arm, Cell, Kind, Skip, SkipReason};
use smallvec::SmallVec;
use std::sync::Arc;
use strum::VariantArray;

/// What makes cases fail alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Likeness {
    pub kind: Kind,
    pub targets: Targets,
    pub folder: bool,
}

/// All that is counted about one case, so that it is counted once however many cells say it.
#[derive(Default)]
pub(super) struct Marks {
    pub ran: Targets,
    pub trapped: Targets,
    pub not_run: Targets,
    pub arms: [bool; Arm::VARIANTS.len()],
    pub compared: bool,
    pub skips: SmallVec<[(Arc<Skip>, usize); 2]>,
    /// With the first panel that shows each.
    pub failures: SmallVec<[(Likeness, usize); 2]>,
    pub known: SmallVec<[(usize, Targets, usize); 2]>,
    /// Entries, each with a target, that cover an outcome which an earlier entry took.
    pub shadowed: SmallVec<[(usize, usize); 2]>,
}

impl Marks {
    pub fn failure(&mut self, kind: Kind, panel: usize) -> &mut Likeness {
        let place = self
            .failures
            .iter()
            .position(|(likeness, _)| likeness.kind == kind)
            .unwrap_or_else(|| {
                self.failures
                    .push((Likeness { kind, targets: Targets::default(), folder: false }, panel));
                self.failures.len() - 1
            });
        &mut self.failures[place].0
    }

    pub fn known(&mut self, entry: usize, target: usize, panel: usize) {
        match self.known.iter_mut().find(|(known, ..)| *known == entry) {
            Some((_, targets, _)) => targets.insert(target),
            None => self.known.push((entry, Targets(1 << target), panel)),
        }
    }

    pub fn shadow(&mut self, entry: usize, target: usize) {
        if !self.shadowed.contains(&(entry, target)) {
            self.shadowed.push((entry, target));
        }
    }

    /// The targets that skipped the case outright, and those that skipped it only in part.
    pub fn skipped(&self) -> (Targets, Targets) {
        let (mut outright, mut at_all) = (Targets::default(), Targets::default());
        for &(ref skip, target) in &self.skips {
            at_all.insert(target);
            if !self.ran.contains(target) || skip.reason == SkipReason::NotCompared {
                outright.insert(target);
            }
        }
        (outright, at_all.without(outright))
    }

    /// Notes a cell that has no outcome.
    pub fn absent(&mut self, cell: &Cell, target: usize) {
        match cell {
            Cell::Skipped(skip) => self.skip(skip, target),
            _ => self.not_run.insert(target),
        }
    }

    pub fn skip(&mut self, skip: &Arc<Skip>, target: usize) {
        if !self.skips.iter().any(|(other, on)| *on == target && other == skip) {
            self.skips.push((skip.clone(), target));
        }
    }
}
