//! What the gate adds to the JSON report, under `qualify`.

use super::artifacts::Artifacts;
use super::checks::Count;
use super::profile::{Axis, Profile};
use crate::model::words::count;
use serde::Serialize;

/// Rises when a field goes or changes its meaning, not when one is added.
pub const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Evidence {
    pub format: u32,
    pub profile: Profile,
    pub seed: u64,
    /// Whether every step of the profile was chosen.
    pub complete: bool,
    pub repeats: usize,
    pub process_seconds: f64,
    pub process_memory_bytes: Option<u64>,
    pub sizes: Vec<Size>,
    pub checks: Vec<Count>,
    pub steps: Vec<Step>,
}

/// One number of the profile, and what a run showed of it.
#[derive(Serialize)]
pub struct Size {
    pub axis: Axis,
    pub asked: u64,
    /// Absent where no chosen compiler could take the set.
    pub reached: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct Step {
    pub name: String,
    pub ok: bool,
    /// For invalid input, how many diagnostics refused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<usize>,
    pub runs: Vec<Run>,
    /// Those of the first repeat.
    #[serde(skip_serializing_if = "Artifacts::is_empty")]
    pub artifacts: Artifacts,
}

/// One child process. Its time and memory are observations, and nothing is judged by them.
#[derive(Serialize)]
pub struct Run {
    pub command: Vec<String>,
    pub jobs: usize,
    pub end: String,
    pub seconds: f64,
    pub peak_memory_bytes: Option<u64>,
    /// Linux gives no figure for a child that stayed smaller than its parent, so this is the gate's.
    pub peak_memory_is_upper_bound: bool,
    /// Of all its artifacts together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub log: String,
}

impl Evidence {
    /// The gist, for the reports that people read.
    pub fn sentences(&self) -> Vec<String> {
        let runs = || self.steps.iter().flat_map(|step| &step.runs);
        let slowest = runs().map(|run| run.seconds).fold(0.0, f64::max);
        let largest = runs().filter_map(|run| run.peak_memory_bytes).max().unwrap_or(0) >> 20;
        let memory = (self.process_memory_bytes)
            .map_or("no limit".to_owned(), |bytes| format!("{} MiB of address space", bytes >> 20));
        let mut sentences = vec![format!(
            "profile {}, seed {}: {}, the slowest {slowest:.1} s of {} s, the largest \
             {largest} MiB with {memory}",
            self.profile,
            self.seed,
            count(runs().count() as u64, "process"),
            self.process_seconds,
        )];
        let sizes = self.sizes.iter().filter_map(|it| Some(format!("{} {}", it.axis, it.reached?)));
        let sizes = sizes.reduce(|sizes, size| format!("{sizes}, {size}"));
        sentences.extend(sizes.map(|sizes| format!("the corpus reached {sizes}")));
        let passed = || self.steps.iter().filter(|step| step.ok);
        let artifacts: usize = passed().map(|step| step.artifacts.count()).sum();
        if artifacts > 0 {
            sentences
                .push(format!("{artifacts} artifacts were the same in {} repeats", self.repeats));
        }
        let refused = passed().filter(|step| step.diagnostics.is_some()).count();
        sentences
            .extend((refused > 0).then(|| format!("invalid sets refused as expected: {refused}")));
        sentences
    }
}
