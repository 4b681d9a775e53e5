//! What one step of the gate found.

use super::checks::Count;
use super::evidence::{Size, Step};
use super::parts::of_faults;
use crate::model::{Ground, Kind, Objection, Status, Verdict};
use serde_json::Value;

#[derive(Default)]
pub struct Findings {
    pub step: Step,
    /// Of the children whose tests go into the gate's own verdict.
    pub verdicts: Vec<Verdict>,
    /// What fails the gate, where no case says so.
    pub faults: Vec<(Kind, String)>,
    /// What else keeps the gate from passing.
    pub objections: Vec<Objection>,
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
        self.objections.push(Objection::unproven(format!("{}: {why}", self.step.name)));
    }

    /// Takes over a child's tests, and whatever left it without a verdict.
    pub fn adopt(&mut self, mut verdict: Verdict) {
        let named =
            |own: Objection| Objection { why: format!("{}: {}", self.step.name, own.why), ..own };
        self.objections.extend(verdict.objections.drain(..).map(named));
        self.verdicts.push(verdict);
    }

    /// As [`Self::adopt`], for a `matrix`.
    ///
    /// A set may have nothing for some target, or be one that a compiler cannot take. Alone that
    /// leaves it without a verdict; here it is a counted skip among other sets.
    pub fn adopt_set(&mut self, mut verdict: Verdict) {
        let idle = verdict.objections.extract_if(.., |objection| objection.ground == Ground::Idle);
        self.not_checked.extend(idle.map(|idle| format!("{}: {}", self.step.name, idle.why)));
        self.adopt(verdict);
    }

    /// The step's own faults and objections. `rerun` takes the step again.
    pub fn own_verdict(&self, rerun: String) -> Verdict {
        let faults =
            if self.faults.is_empty() { Verdict::default() } else { of_faults(self, rerun) };
        Verdict { objections: self.objections.clone(), ..faults }
    }

    pub fn passes(&self) -> bool {
        let own = self.own_verdict(String::new());
        self.verdicts.iter().chain([&own]).all(|verdict| verdict.status() == Status::Pass)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_set_is_excused_and_only_for_having_nothing_to_run() {
        let with = |objection| Verdict { objections: vec![objection], ..Verdict::default() };
        let (mut search, mut set) = (Findings::new("search"), Findings::new("set"));
        search.adopt(with(Objection::idle("why")));
        assert_eq!((search.passes(), &search.objections[0].why[..]), (false, "search: why"));
        set.adopt_set(with(Objection::idle("why")));
        assert_eq!((set.passes(), &set.not_checked[0][..]), (true, "set: why"));
        set.adopt_set(with(Objection::unproven("why")));
        assert!(!set.passes());
    }
}
