//! What one step of the gate found.

use super::checks::Count;
use super::evidence::{Size, Step};
use crate::model::{Kind, Status, Verdict};
use serde_json::Value;

#[derive(Default)]
pub struct Findings {
    pub step: Step,
    /// Of the children whose tests go into the gate's own verdict.
    pub verdicts: Vec<Verdict>,
    /// What fails the gate, where no case says so.
    pub faults: Vec<(Kind, String)>,
    /// What leaves the gate without a verdict.
    pub objections: Vec<String>,
    pub not_checked: Vec<String>,
    pub notes: Vec<String>,
    pub size: Option<Size>,
    pub checks: Vec<Count>,
    /// The list that `selftest` reports.
    pub planted: Option<Value>,
}

impl Findings {
    pub fn new(name: &str) -> Self {
        Self { step: Step { name: name.to_owned(), ..Step::default() }, ..Self::default() }
    }

    pub fn fail(&mut self, kind: Kind, message: impl Into<String>) {
        self.faults.push((kind, message.into()));
    }

    pub fn object(&mut self, why: impl std::fmt::Display) {
        self.objections.push(format!("{}: {why}", self.step.name));
    }

    /// Takes over a child's tests, and whatever left it without a verdict.
    pub fn adopt(&mut self, mut verdict: Verdict) {
        std::mem::take(&mut verdict.objections).iter().for_each(|why| self.object(why));
        self.verdicts.push(verdict);
    }

    /// As [`Self::adopt`], for a `matrix`.
    ///
    /// A set may have nothing for some target, or be one that a compiler cannot take. Alone that
    /// leaves it without a verdict; here it is a counted skip among other sets.
    pub fn adopt_set(&mut self, mut verdict: Verdict) {
        let is_idle = verdict.status == Status::NoVerdict
            && verdict.stops.is_empty()
            && verdict.totals.not_run == 0;
        if is_idle {
            verdict.status = Status::Pass;
            let name = &self.step.name;
            self.not_checked
                .extend(verdict.objections.drain(..).map(|why| format!("{name}: {why}")));
        }
        self.adopt(verdict);
    }

    pub fn status(&self) -> Status {
        let own = [
            (!self.faults.is_empty()).then_some(Status::Fail),
            (!self.objections.is_empty()).then_some(Status::NoVerdict),
        ];
        worst(self.verdicts.iter().map(|verdict| verdict.status).chain(own.into_iter().flatten()))
    }
}

/// A failure stands, whatever else is left open.
pub fn worst(statuses: impl IntoIterator<Item = Status>) -> Status {
    let rank = |status: &Status| match status {
        Status::Pass => 0,
        Status::NoVerdict => 1,
        Status::Fail => 2,
    };
    statuses.into_iter().max_by_key(rank).unwrap_or(Status::Pass)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::Settings;

    #[test]
    fn only_a_set_is_excused_for_having_no_verdict() {
        let open = Verdict {
            status: Status::NoVerdict,
            objections: vec!["why".to_owned()],
            ..crate::qualify::merge::blank(&Settings::new(Vec::new()))
        };
        let (mut search, mut set) = (Findings::new("search"), Findings::new("set"));
        search.adopt(open.clone());
        set.adopt_set(open);
        assert_eq!(
            (search.status(), search.objections),
            (Status::NoVerdict, vec!["search: why".to_owned()])
        );
        assert_eq!((set.status(), set.not_checked), (Status::Pass, vec!["set: why".to_owned()]));
    }
}
