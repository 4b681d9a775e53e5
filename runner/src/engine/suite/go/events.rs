//! Reads what a Go test program prints under `-test.v`, which is the input of `go tool test2json`.
//!
//! Since Go 1.20 a control character marks each event. Before that, an event is believed only if it
//! is about a test that was asked for, and fits that test's state.

use super::Package;
use super::pointers::{HEX, masked};
use crate::engine::suite::log::{Log, Text, telling_lines};
use crate::engine::suite::site::Site;
use crate::engine::suite::terms::{Batch, Manner, PASSED, failed, ignored};
use crate::engine::suite::unit::Decoder;
use crate::model::{Cell, Location};
use crate::process::End;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

const FRAME: char = '\x16';

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static EVENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:=== ([A-Z]+) *(\S*).*|(?:    )*--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\))\n$")
});

/// How `t.Log` and `t.Error` begin a line, and how a panic's trace names one.
static LOGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ +(\S+\.go):([0-9]+): ?"));
static TRACED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\t(.+\.go):([0-9]+)"));

/// The line of a trace that names a test's function, or a closure in it.
static CALLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(?:created by )?\S*\.((?:Test|Example|Fuzz)\w*)"));

/// The test that a subtest belongs to.
pub(super) fn root(test: &str) -> &str {
    test.split_once('/').map_or(test, |(root, _)| root)
}

fn source(place: &Location) -> String {
    let text = std::fs::read_to_string(&place.path).unwrap_or_default();
    text.lines().nth((place.line as usize).saturating_sub(1)).unwrap_or_default().to_owned()
}

pub(super) struct Events<'a> {
    site: &'a Site<'a>,
    package: &'a Package,
    manner: Manner,
    is_framed: bool,
    asked: FxHashSet<String>,
    /// The test that has the floor.
    current: String,
    paused: FxHashSet<String>,
    /// Parallel tests that have had their turn and not ended.
    parallel: FxHashSet<String>,
    /// Tests with their verdicts, and what has followed those: a panic, or an example's output.
    closing: Vec<(String, String)>,
    after: String,
    /// All from the last `panic: ` on, whichever test had the floor.
    panic: Option<Text>,
}

impl<'a> Events<'a> {
    pub fn new(site: &'a Site<'a>, package: &'a Package, batch: &Batch) -> Self {
        Self {
            site,
            package,
            manner: batch.manner,
            is_framed: package.start.args.iter().any(|word| word == "-test.v=test2json"),
            asked: batch.tests.iter().map(|test| root(test).to_owned()).collect(),
            current: String::new(),
            paused: FxHashSet::default(),
            parallel: FxHashSet::default(),
            closing: Vec::new(),
            after: String::new(),
            panic: None,
        }
    }

    fn text(&mut self, text: &str, log: &mut Log) {
        // Newer releases mark the lines of `t.Error` with these two.
        let text = &text.replace(['\x0e', '\x0f'], "");
        if text.starts_with("panic: ") {
            self.panic = Some(Text::default());
        }
        self.panic.iter_mut().for_each(|panic| panic.push(text));
        let is_ambiguous = self.parallel.len() > 1 && self.manner == Manner::Together;
        if text.is_empty() {
        } else if self.closing.last().is_some_and(|(_, verdict)| verdict == "FAIL") {
            self.after += text;
        } else if is_ambiguous && !text.starts_with("    ") {
            log.print_stray(text, Manner::OneByOne);
        } else {
            self.close(log);
            match log.is_open(&self.current) {
                true => log.print(&self.current, text),
                false => {
                    log.print_stray(&self.without_pointers("TestMain", text), Manner::Together)
                }
            }
        }
    }

    fn event(&mut self, what: &str, test: &str, log: &mut Log) {
        if matches!(what, "PASS" | "FAIL" | "SKIP") {
            if !self.after.is_empty() {
                self.close(log);
            }
            self.parallel.remove(test);
            return self.closing.push((test.to_owned(), what.to_owned()));
        }
        self.close(log);
        match what {
            "RUN" if root(test) == test => log.begin(test),
            "RUN" => log.begin_subtest(test),
            "PAUSE" => {
                log.pause(test);
                self.paused.insert(test.to_owned());
                self.current = test.rsplit_once('/').unwrap_or_default().0.to_owned();
                return;
            }
            "CONT" | "NAME" => {
                log.resume(test);
                self.parallel.extend(self.paused.take(test));
            }
            _ => return,
        }
        test.clone_into(&mut self.current);
    }

    fn close(&mut self, log: &mut Log) {
        let (closing, after) = (std::mem::take(&mut self.closing), std::mem::take(&mut self.after));
        let after = self.site.steady(&after);
        let panic = after.find("panic: ").map(|at| &after[at..]);
        let failing = closing.iter().filter(|(_, verdict)| verdict == "FAIL").map(|it| &*it.0);
        let includes =
            |outer: &str, test: &str| format!("{test}/").starts_with(&format!("{outer}/"));
        // A panic fails a test and those around it, and nothing runs after it.
        let current = failing.clone().find(|test| *test == self.current);
        let innermost = current.or(failing.clone().next_back()).unwrap_or_default();
        for (test, verdict) in &closing {
            let inner = failing.clone().find(|inner| inner != test && includes(test, inner));
            match (&**verdict, panic) {
                ("PASS", _) => {
                    let before = log.finished.len();
                    log.end(test, |_| PASSED);
                    for (_, seen) in &mut log.finished[before..] {
                        seen.output =
                            seen.output.take().map(|it| self.without_pointers(root(test), &it));
                    }
                }
                ("SKIP", _) => log.end(test, |output| {
                    let why = LOGGED.find_iter(output).last().map(|at| &output[at.end()..]);
                    ignored(why.and_then(|it| it.lines().next()).unwrap_or("it skipped itself"))
                }),
                (_, Some(panic)) if includes(test, innermost) => {
                    log.end_with_process(test, |_| self.panicked(panic));
                }
                _ if test.starts_with("Example") => log.end(test, |_| failed(&after, None)),
                _ => log.end(test, |output| self.failed(output, inner)),
            }
        }
        if panic.is_none() && !innermost.starts_with("Example") {
            log.print_stray(&after, Manner::Together);
        }
        // Where a subtest's end is told at once, its parent goes on.
        while !self.current.is_empty() && !log.is_open(&self.current) {
            self.current = self.current.rsplit_once('/').unwrap_or_default().0.to_owned();
        }
    }

    fn locate(&self, found: &regex::Captures) -> Option<Location> {
        self.site.locate(&self.package.start.dir, &found[1], found[2].parse().ok()?)
    }

    /// A line of `t.Logf` names its place, so there the user's own line says whether it has `%p`.
    fn without_pointers(&self, test: &str, output: &str) -> String {
        let mut verbs = FxHashMap::default();
        let mut steady = String::new();
        for line in output.split_inclusive('\n') {
            if !line.contains("0x") {
                steady += line;
                continue;
            }
            let pointers = LOGGED.captures(line).map(|found| {
                *verbs.entry(found.get_match().as_str()).or_insert_with(|| {
                    self.locate(&found).map_or(0, |place| source(&place).matches("%p").count())
                })
            });
            if pointers.is_some_and(|count| count >= HEX.find_iter(line).count()) {
                steady += &HEX.replace_all(line, |it: &regex::Captures| masked(&it[0]));
            } else {
                steady += &self.package.pointers.without(test, line);
            }
        }
        steady
    }

    /// The test whose goroutine has panicked, or else the one that has the floor.
    fn culprit(&self, log: &Log) -> Option<(String, Cell)> {
        let panic = self.site.steady(&self.panic.as_ref()?.kept);
        let trace = panic.split("\n\ngoroutine ").nth(1)?;
        let mut named = CALLED.captures_iter(trace).map(|found| found[1].to_owned());
        let running = FxHashSet::from_iter(log.running().iter().map(|it| root(it).to_owned()));
        let only = running.iter().next().filter(|_| running.len() == 1).cloned();
        Some((named.find(|test| self.asked.contains(test)).or(only)?, self.panicked(&panic)))
    }

    fn panicked(&self, panic: &str) -> Cell {
        let place = TRACED.captures_iter(panic).find_map(|found| self.locate(&found));
        let message = panic.split("\n\ngoroutine ").next().unwrap_or(panic);
        failed(message.split("\n\tpanic: ").next().unwrap_or(message), place)
    }

    /// `t.Error` prints as `t.Log` does, so the user's own line says which of the two it was.
    fn failed(&self, output: &str, subtest: Option<&str>) -> Cell {
        let only_logs = |place: &Location| {
            let line = source(place);
            line.contains(".Log") && !line.contains("Fail")
        };
        let mut lines = LOGGED.captures_iter(output).map(|found| (self.locate(&found), found));
        match (lines.find(|(place, _)| !place.as_ref().is_some_and(only_logs)), subtest) {
            (Some((place, found)), _) => {
                // A report gives the place itself.
                let head = found.get_match();
                let rest =
                    output[if place.is_some() { head.end() } else { head.start() }..].lines();
                let rest = rest.map(|line| line.strip_prefix("    ").unwrap_or(line));
                failed(&Vec::from_iter(rest).join("\n"), place)
            }
            (None, Some(subtest)) => failed(&format!("its subtest {subtest} failed"), None),
            (None, None) if output.trim().is_empty() => failed("it gave no message", None),
            (None, None) => failed(&telling_lines(output).join("\n"), None),
        }
    }
}

impl Decoder for Events<'_> {
    fn line(&mut self, line: &str, log: &mut Log) {
        let (before, rest) = match line.rsplit_once(FRAME) {
            Some(parts) if self.is_framed => parts,
            _ if self.is_framed => return self.text(line, log),
            _ => ("", line),
        };
        self.text(before, log);
        if matches!(rest, "PASS\n" | "FAIL\n") {
            self.close(log);
            if log.running().is_empty() {
                log.is_complete = true;
                return;
            }
        }
        let found = (rest.contains("=== ") || rest.contains("--- ")).then(|| EVENT.captures(rest));
        let Some(found) = found.flatten() else { return self.text(rest, log) };
        let part = |a, b| found.get(a).or(found.get(b)).map_or("", |part| part.as_str());
        let (before, what, test) = (&rest[..found.get_match().start()], part(1, 3), part(2, 4));
        let is_quoted = before.starts_with("    ");
        let fits = self.asked.contains(root(test)) && log.is_open(test) != (what == "RUN");
        let is_mark = self.is_framed || fits && !is_quoted || what == "CONT" && test.is_empty();
        if !is_mark {
            return self.text(rest, log);
        }
        self.text(before, log);
        self.event(what, test, log);
    }

    fn end(&mut self, end: End, log: &mut Log) {
        self.close(log);
        if end == End::Exited(2) && !log.finished.iter().any(|(_, seen)| seen.is_cut) {
            log.culprit = self.culprit(log);
        }
    }
}
