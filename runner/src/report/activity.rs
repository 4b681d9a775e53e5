//! What is under way, for a progress line to name what has taken the longest.

use super::text::{clean, duration};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// As many as fit on a line.
const SHOWN: usize = 3;

#[derive(Default)]
pub struct Activities(Mutex<BTreeMap<(Instant, usize), String>>);

/// It is under way until this is dropped.
pub struct Activity<'a>(&'a Activities, (Instant, usize));

impl Activities {
    fn all(&self) -> MutexGuard<'_, BTreeMap<(Instant, usize), String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, what: String) -> Activity<'_> {
        let (mut all, now) = (self.all(), Instant::now());
        let key = (0..).map(|tie| (now, tie)).find(|key| !all.contains_key(key));
        let key = key.expect("numbers do not run out");
        all.insert(key, what);
        Activity(self, key)
    }

    /// `; s390x: building (12 s); aarch64: testing sums (3 s)`, or nothing.
    pub(super) fn words(&self) -> String {
        let words = |((since, _), what): (&(Instant, usize), &String)| {
            let time = duration(Duration::from_secs(since.elapsed().as_secs()));
            format!("; {} ({time})", clean(what))
        };
        self.all().iter().take(SHOWN).map(words).collect()
    }
}

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        self.0.all().remove(&self.1);
    }
}
