//! Finds out whether what a program writes counts: its line runs once more on one target, with all of
//! that garbled. If the line then gives the same as before, none of it is compared.

use super::attempt::Attempt;
use crate::judge::hidden::{Asides, Source, Way};
use crate::judge::lines::Output;

/// So many programs get a trial of their own, which costs a run of the line. The rest share one.
const MOST_ALONE: usize = 2;

/// Which sources are tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Differing,
    /// A record may be compared with any other.
    All,
}

/// What `attempt` has on trial, beside all the variants.
pub(super) fn suspects(attempt: &Attempt, all: &Asides, scope: Scope) -> Vec<Source> {
    let aside = &attempt.evidence.aside;
    let mut suspects = Vec::from_iter(all.differing().iter().filter_map(|it| it.source_in(aside)));
    if scope == Scope::All {
        let is_other = |it: &&Source| it.way == Way::PassedOn && !suspects.contains(it);
        let others = aside.written.keys().filter(is_other).cloned();
        suspects.extend(Vec::from_iter(others));
    }
    suspects.retain(|it| matches!(it.way, Way::PassedOn | Way::Captured));
    suspects
}

impl Attempt<'_> {
    /// Marks those of the `suspects` that count. `first` is what its first run left.
    pub(super) fn hold_trials(&mut self, suspects: &[Source], first: &Output) {
        // Two that are only compared with each other count alone, and not together.
        if !self.try_out(suspects, first) || suspects.len() == 1 {
            return;
        }
        let (alone, together) = suspects.split_at(MOST_ALONE.min(suspects.len()));
        for group in alone.chunks(1).chain([together]) {
            self.try_out(group, first);
        }
    }

    /// Whether anything counts that its programs wrote to pipes and files, once the `tried` have been.
    pub(super) fn has_any_effect(&mut self, tried: &[Source], first: &Output) -> bool {
        let has_effect = |it: &Self| it.evidence.aside.written.values().any(|it| it.counts);
        if !has_effect(self) {
            let sources = self.evidence.aside.written.keys();
            let rest = sources.filter(|it| it.way == Way::PassedOn && !tried.contains(it));
            self.try_out(&Vec::from_iter(rest.cloned()), first);
        }
        has_effect(self)
    }

    /// Gives whether the line was run, and gave something else.
    fn try_out(&mut self, group: &[Source], first: &Output) -> bool {
        if group.is_empty() {
            return false;
        }
        let has_changed =
            self.garbled(&Vec::from_iter(group.iter().map(|it| it.by.clone())), first);
        let written = self.evidence.aside.written.iter_mut();
        for (_, written) in written.filter(|(source, _)| group.contains(source)) {
            // Where no trial is safe, one of its lines among those printed has to do.
            written.counts = has_changed.unwrap_or(written.is_shown || written.is_cut);
        }
        has_changed == Some(true)
    }
}
