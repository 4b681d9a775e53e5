//! Which of Cranelift's rules fired: as a sentence, as fields of the JSON report, and as lcov.

use crate::clif::rules::{Catalogue, Part, Rule};
use crate::model::words::number;
use crate::model::{Firings, Verdict};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Starts the lcov file, and tells it from another tool's.
pub(super) const LCOV_START: &str = "TN:cranelift_rules";

/// The rules of the optimiser and of the backends that a run's targets use.
pub struct RuleCoverage(BTreeMap<Part, Vec<(&'static Rule, u64)>>);

impl RuleCoverage {
    pub fn new(catalogue: &'static Catalogue, parts: &[Part], firings: &Firings) -> Self {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, rule) in catalogue.rules.iter().enumerate() {
            if rule.is_reported() && parts.contains(&rule.part) {
                all.entry(rule.part).or_default().push((rule, firings.of(id)));
            }
        }
        Self(all)
    }

    /// Adds the counts to a verdict's notes and to the JSON report's `fields`.
    pub fn add_to(&self, verdict: &mut Verdict, fields: &mut Map<String, Value>) {
        let (mut shares, mut counts, mut unfired) = (Vec::new(), Map::new(), Map::new());
        for (part, rules) in &self.0 {
            let (fired, total) = (fired(rules), rules.len() as u64);
            let share = 100 * fired / total;
            shares.push(format!("{part} {} of {} ({share}%)", number(fired), number(total)));
            counts.insert(part.to_string(), json!({"fired": fired, "total": total}));
            let idle = rules.iter().filter(|(_, times)| *times == 0);
            unfired.insert(part.to_string(), idle.map(|(rule, _)| rule.to_string()).collect());
        }
        verdict.notes.push(format!("Rules that fired in code that ran: {}.", shares.join(", ")));
        fields.insert("rules".to_owned(), counts.into());
        fields.insert("unfired_rules".to_owned(), unfired.into());
    }

    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for file in self.0.values().flat_map(|rules| rules.chunk_by(|a, b| a.0.file == b.0.file)) {
            text += &format!("{LCOV_START}\nSF:{}\n", file[0].0.file);
            text.extend(
                file.iter().map(|(it, times)| format!("DA:{},{times}\n", it.lines.start())),
            );
            text += &format!("LF:{}\nLH:{}\nend_of_record\n", file.len(), fired(file));
        }
        text
    }
}

fn fired(rules: &[(&Rule, u64)]) -> u64 {
    rules.iter().filter(|(_, times)| *times > 0).count() as u64
}
