//! A program of merged doctests can run them all in its own process, as it does under `cargo test`
//! with an emulator. That spares the emulator's start for each, which takes longer than most tests.

use crate::engine::suite::plain::Programs;
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{Batch, Listing, Sharing, Start, Title};
use crate::engine::suite::unit::{Decoder, Unit};
use crate::model::Result;
use crate::process::{Command, End, Patience};
use regex::Regex;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

/// What libtest prints before a test's own output, and after that of the last.
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"(?m)^test (.+ \(line [0-9]+\).*?) \.\.\. |^\n(?:failures:$|test result: )";
    Regex::new(forms).expect("the pattern is valid")
});

/// A crate's doctests, with those of their programs that are worth running whole.
pub(super) struct Merged {
    pub each: Programs,
    pub wholes: Vec<Start>,
}

impl Unit for Merged {
    fn title(&self) -> &Title {
        self.each.title()
    }

    fn sharing(&self) -> Sharing {
        self.each.sharing()
    }

    fn programs(&self) -> Vec<PathBuf> {
        self.each.programs()
    }

    fn list(&self, site: &Site) -> Result<Listing> {
        self.each.list(site)
    }

    fn start<'a>(&'a self, site: &'a Site, batch: &Batch) -> (Command, Box<dyn Decoder + 'a>) {
        self.each.start(site, batch)
    }

    fn can_start(&self, test: &str) -> bool {
        self.each.can_start(test)
    }

    fn has_trial_run(&self) -> bool {
        !self.wholes.is_empty()
    }

    fn trial_run(&self, site: &Site) -> Result<BTreeMap<String, String>> {
        let (_activity, target) = (site.doing("testing doctests"), site.target());
        let mut passed = BTreeMap::new();
        for whole in &self.wholes {
            let mut command = site.program(whole);
            // It has its arguments built in.
            let variables = ["RUST_TEST_NOCAPTURE", "RUST_TEST_THREADS"];
            command.env.extend(variables.map(|name| (name.into(), "1".into())));
            command.patience = Patience::Total(site.monitor.timeout());
            let (output, finished, seen) = site.watched_output(&command)?;
            site.monitor.ran(&target.name, &finished);
            site.is_reached.fetch_or(seen.has_run_own_code(), Ordering::Relaxed);
            let doubt = seen.impostor(target, None, &[]).or_else(|| seen.above_level(target));
            if doubt.is_none() && matches!(finished.end, End::Exited(0 | 101)) {
                passed.extend(passes(&site.steady(&output)));
            }
        }
        // Tests of one name cannot be told apart.
        passed.retain(|test, _| !self.each.can_start(&format!("{test} #2")));
        Ok(passed)
    }
}

/// None where anything follows the summary, as that may be what any of them printed through C.
fn passes(output: &str) -> Vec<(String, String)> {
    let is_clean =
        output.trim_end().lines().last().is_some_and(|it| it.starts_with("test result: "));
    let tests = HEAD.captures_iter(output).zip(HEAD.split(output).skip(1)).filter(|_| is_clean);
    let passed = |(head, rest): (regex::Captures, &str)| {
        Some((head.get(1)?.as_str().to_owned(), rest.strip_suffix("ok\n")?.to_owned()))
    };
    tests.filter_map(passed).collect()
}
