//! The rules that a search was asked to test, and whether it did.

use crate::clif::rules::{Catalogue, RuleId};
use crate::model::words::{count, number};
use crate::model::{Error, Objection, Result, Verdict};
use std::collections::BTreeSet;

/// More rules than these are counted and not named.
const MOST_NAMED: usize = 12;

#[derive(Default)]
pub struct Aim {
    /// `None` for a search with no aim.
    pub catalogue: Option<&'static Catalogue>,
    pub rules: Vec<RuleId>,
}

impl Aim {
    pub fn at(places: &[String]) -> Result<Self> {
        if places.is_empty() {
            return Ok(Self::default());
        }
        let (catalogue, mut rules) = (Catalogue::audible()?, BTreeSet::new());
        for place in places {
            rules.extend(
                catalogue.select(place).map_err(|why| Error::new(format!("`--aim`: {why}")))?,
            );
        }
        Ok(Self { catalogue: Some(catalogue), rules: Vec::from_iter(rules) })
    }

    /// A search that fired none of its rules has not tested them.
    pub fn judge(&self, verdict: &mut Verdict) {
        let Some(catalogue) = self.catalogue else { return };
        let unfired = Vec::from_iter(self.rules.iter().filter(|&&id| verdict.firings.of(id) == 0));
        let (all, fired) = (self.rules.len() as u64, (self.rules.len() - unfired.len()) as u64);
        verdict.notes.push(format!(
            "Of {} aimed at, {} fired in code that ran.",
            count(all, "rule"),
            number(fired)
        ));
        if fired == 0 {
            verdict
                .objections
                .push(Objection::unproven("no rule that `--aim` names fired in code that ran"));
        }
        let mut names = Vec::from_iter(
            unfired.iter().take(MOST_NAMED).map(|&&id| catalogue.rules[id].to_string()),
        );
        if unfired.len() > MOST_NAMED {
            names.push(format!("and {} more", number((unfired.len() - MOST_NAMED) as u64)));
        }
        if !names.is_empty() {
            verdict
                .not_checked
                .push(format!("these rules, which never fired: {}", names.join(", ")));
        }
    }
}
