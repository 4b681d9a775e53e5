//! Reads `ctest -V`, which puts a test's number before each line of its output.

use crate::engine::suite::log::Log;
use crate::engine::suite::message;
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{Listed, PASSED, cut_short, failed, ignored};
use crate::engine::suite::unit::Decoder;
use crate::model::{Cell, Outcome};
use crate::process::End;
use crate::workplace::Seen;
use regex::Regex;
use rustc_hash::FxHashSet;
use std::sync::LazyLock;

static EVENT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"^ *(?:Start +([0-9]+): |(?:[0-9]+/[0-9]+ +)?Test +#([0-9]+): (.*))";
    Regex::new(forms).expect("the pattern is valid")
});

/// The last line that CTest prints about a test before that test's own.
const HEADER_END: &str = "Test timeout computed to be: ";

/// CTest's names for the signals that an instruction raises.
const SIGNALS: [(&str, i32); 5] = [
    ("SegFault", libc::SIGSEGV),
    ("Illegal", libc::SIGILL),
    ("Numerical", libc::SIGFPE),
    ("Bus error", libc::SIGBUS),
    ("aborted", libc::SIGABRT),
];

pub(super) struct Progress<'a> {
    site: &'a Site<'a>,
    tests: &'a [Listed],
    /// The tests whose own output has begun.
    printing: FxHashSet<&'a str>,
    /// In the order in which CTest started their processes.
    started: Vec<&'a str>,
    /// What CTest itself has said since a test last began.
    remarks: String,
}

impl<'a> Progress<'a> {
    pub fn new(site: &'a Site<'a>, tests: &'a [Listed]) -> Self {
        Self {
            site,
            tests,
            printing: FxHashSet::default(),
            started: Vec::new(),
            remarks: String::new(),
        }
    }

    fn test(&self, number: &str) -> Option<&'a str> {
        Some(&self.tests.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.name)
    }

    /// `status` is what follows the test's name and the dots.
    fn result(&self, status: &str, output: &str) -> Cell {
        let (site, base) = (self.site, &self.site.directory);
        let Some((how, what)) = status.split_once("***") else {
            return if status.split_whitespace().rev().nth(2) == Some("Passed") {
                PASSED
            } else {
                failed(status, None)
            };
        };
        let reason = what
            .trim_end()
            .trim_end_matches(" sec")
            .trim_end_matches(|c| "0123456789. ".contains(c));
        match reason.split([' ', ':']).next().unwrap_or_default() {
            "Skipped" => ignored("it skipped itself"),
            "Not" if reason.contains("Disabled") => ignored("it is marked `DISABLED`"),
            "Not" => failed(&format!("CTest did not run it\n{}", site.steady(&self.remarks)), None),
            "Timeout" => cut_short(End::TimedOut),
            "Exception" => {
                let named = SIGNALS.iter().find(|(name, _)| status.contains(name));
                let Some(&(_, signal)) = named else {
                    let words = format!("{how} {}", reason.trim_start_matches("Exception:"));
                    return Cell::Ran(Outcome::Crash(words.trim().into()));
                };
                let end = End::Signalled { signal, core_dumped: false };
                let said = message::of_any(site, base, output, end);
                said.map_or_else(|| cut_short(end), |said| failed(&said.message, said.place))
            }
            _ => {
                let said = message::of_c(site, base, output, "it printed nothing");
                let reason = reason.trim_start_matches("Failed").trim();
                failed(&format!("{}\n{reason}", said.message), said.place)
            }
        }
    }
}

impl Decoder for Progress<'_> {
    fn line(&mut self, line: &str, log: &mut Log) {
        let own = line.split_once(": ").and_then(|(number, text)| Some((self.test(number)?, text)));
        if let Some((test, text)) = own {
            if self.printing.contains(test) {
                log.print(test, text);
            } else if text.starts_with(HEADER_END) {
                self.printing.insert(test);
                self.started.push(test);
            }
        } else if let Some(found) = EVENT.captures(line) {
            let number = found.get(1).or(found.get(2)).map_or("", |number| number.as_str());
            let Some(test) = self.test(number) else { return };
            if let Some(rest) = found.get(3) {
                // Where two tests have one name, ours has a number after it.
                let name = test.rsplit_once(" #").map_or(test, |(name, _)| name);
                let rest = rest.as_str();
                let status = rest.strip_prefix(test).or(rest.strip_prefix(name)).unwrap_or(rest);
                log.end(test, |output| self.result(status.trim_start_matches([' ', '.']), output));
            } else {
                self.printing.remove(test);
                self.remarks.clear();
                log.begin(test);
            }
        } else if line.contains("% tests passed") || line.starts_with("No tests were found") {
            log.is_complete = true;
        } else if !line.trim().is_empty() {
            self.remarks += line;
        }
    }

    /// A script may hide how a program ended, as `./t | cat` does. That joins the test's output, and so is compared.
    fn observed(&mut self, seen: &Seen, log: &mut Log) {
        // Ahead of the tests, CTest may start programs that list them.
        for (test, mut failures) in
            self.started.iter().rev().zip(seen.failures_within_children().into_iter().rev())
        {
            failures.sort();
            let finished = log.finished.iter_mut().rfind(|(name, _)| name == test);
            let output = finished.and_then(|(_, it)| it.output.as_mut());
            output
                .into_iter()
                .for_each(|output| output.extend(failures.iter().map(|it| format!("\n({it})"))));
        }
    }

    fn end(&mut self, _: End, log: &mut Log) {
        if !log.is_complete {
            log.print_stray(&self.remarks, Default::default());
        }
    }
}
