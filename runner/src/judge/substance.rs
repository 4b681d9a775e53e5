//! Whether anything that a program computed was compared.
//!
//! A failed build or a crash can be excused, and an output may stand alone. What is left of the test
//! must not pass for an agreement.

use super::LoneOutcomes;
use crate::load::ENDING;
use crate::model::{Agreed, Cell, Outcome, Rows, Table};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    #[default]
    Nothing,
    /// Failed builds, crashes and the like.
    Faults,
    Alone,
    Compared,
}

impl Seen {
    fn of(values: usize, is_claimed: bool) -> Self {
        match values {
            0 => Self::Faults,
            1 if !is_claimed => Self::Alone,
            _ => Self::Compared,
        }
    }
}

/// The most that any case has shown.
#[derive(Default)]
pub(super) struct Substance {
    /// Lines and output files.
    results: Seen,
    ending: Seen,
}

impl Substance {
    pub fn agreed(&mut self, agreed: &Agreed) {
        self.results = self.results.max(Seen::of(agreed.variants.len(), agreed.claimed));
    }

    pub fn table(&mut self, table: &Table) {
        let (Rows::Labels(labels), [panel]) = (&table.rows, &table.panels[..]) else { return };
        for (row, (label, claim)) in labels.iter().zip(&panel.claims).enumerate() {
            let most = if label.text == ENDING { &mut self.ending } else { &mut self.results };
            let cells = || panel.columns.iter().map(|column| &column.cells[row]);
            if *most < Seen::Compared && cells().any(|cell| matches!(cell, Cell::Ran(_))) {
                let values = cells().filter(|cell| matches!(cell, Cell::Ran(Outcome::Value(_))));
                *most = Seen::of(values.count(), claim.computed.is_some()).max(*most);
            }
        }
    }

    /// The ending is the whole result of a program that prints nothing.
    fn most(&self) -> Seen {
        if self.results == Seen::Nothing { self.ending } else { self.results }
    }

    pub fn is_alone(&self) -> bool {
        self.most() == Seen::Alone
    }

    /// What to tell the user of a program that has no failure.
    pub fn doubt(&self, lone: LoneOutcomes) -> Option<&'static str> {
        match self.most() {
            Seen::Faults => Some(
                "it gave no result on any target, so excusing that leaves nothing to compare. Mend it, or leave it out with --filter",
            ),
            Seen::Alone if lone == LoneOutcomes::Skip => Some(
                "it has one output and no claim, so nothing was compared. Add a target on which it works, a `for` or a `claim`",
            ),
            Seen::Nothing | Seen::Alone | Seen::Compared => None,
        }
    }
}
