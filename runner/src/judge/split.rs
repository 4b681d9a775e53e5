//! Who agrees with whom, over the cases of one failure.
//!
//! It says nothing of who is right: the smallest group may be the only one that is.

use super::Targets;
use super::judged_row::Heading;
use crate::model::{Cell, Outcome, Panel, Variant};
use smallvec::SmallVec;

/// What one target made of a case.
type Answers<'a> = SmallVec<[(&'a Variant, &'a Outcome); 8]>;

#[derive(Default)]
pub(super) struct Split {
    took_part: Targets,
    /// For each target, those from which it has differed on some case.
    apart: Vec<Targets>,
}

impl Split {
    pub fn add(&mut self, panel: &Panel, headings: &[Heading], row: usize) {
        let mut each: SmallVec<[(usize, Answers); 4]> = SmallVec::new();
        for (column, heading) in panel.columns.iter().zip(headings) {
            let Cell::Ran(outcome) = &column.cells[row] else { continue };
            let answer = (&column.variant, outcome);
            match each.iter_mut().find(|(target, _)| *target == heading.target) {
                Some((_, answers)) => answers.push(answer),
                None => each.push((heading.target, SmallVec::from_slice(&[answer]))),
            }
        }
        for (target, answers) in &each {
            self.took_part.insert(*target);
            self.apart.resize(self.apart.len().max(target + 1), Targets::default());
            for (other, theirs) in &each {
                if other != target
                    && !self.apart[*target].contains(*other)
                    && !agree(answers, theirs)
                {
                    self.apart[*target].insert(*other);
                }
            }
        }
    }

    /// The largest first, and equal ones in the order of their first targets.
    pub fn groups(&self) -> Vec<Targets> {
        let mut groups: Vec<Targets> = Vec::new();
        for target in self.took_part.iter() {
            match groups.iter_mut().find(|group| group.without(self.apart[target]) == **group) {
                Some(group) => group.insert(target),
                None => groups.push(Targets(1 << target)),
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.iter().count()));
        groups
    }
}

/// Two targets agree if each gives all that the other gives, and in the same ways of running.
fn agree(one: &Answers, other: &Answers) -> bool {
    let covers = |one: &Answers, other: &Answers| {
        one.iter().all(|&(variant, outcome)| {
            let mut twins = other.iter().filter(|(twin, _)| run_alike(variant, twin)).peekable();
            let gives = |(_, theirs): &(_, &Outcome)| is_alike(outcome, theirs);
            if twins.peek().is_some() { twins.any(gives) } else { other.iter().any(gives) }
        })
    };
    covers(one, other) && covers(other, one)
}

fn run_alike(a: &Variant, b: &Variant) -> bool {
    (a.arm, a.opt, &a.detail, &a.site.compiler) == (b.arm, b.opt, &b.detail, &b.site.compiler)
}

/// Each target's compiler refuses a program in words of its own.
fn is_alike(a: &Outcome, b: &Outcome) -> bool {
    matches!((a, b), (Outcome::Compile(_), Outcome::Compile(_))) || a.matches(b)
}
