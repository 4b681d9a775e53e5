//! What one process has told of its tests so far.

use super::site::Site;
use super::terms::{Manner, PASSED};
use crate::model::{Cell, Outcome};
use crate::report::Activity;
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

/// More output than this of one test is not compared, so that a loop cannot fill the memory.
pub(super) const OUTPUT_MIB: usize = 16;

/// How many lines of a test's output are shown with a bad result.
const SHOWN_LINES: usize = 15;

/// How the runtimes of Go, Rust and C++ begin their last words.
const LAST_WORDS: [&str; 5] =
    ["panic: ", "fatal error: ", "fatal runtime error: ", "SIG", "terminate called"];

/// One run of one test.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub result: Cell,
    pub notes: Vec<String>,
    /// `None` if it was too long.
    pub output: Option<String>,
    pub lasted: Duration,
    /// Its process ended within it, so some of its subtests may not have started.
    pub is_cut: bool,
    /// Why what ran was not the target's code.
    pub doubt: Option<String>,
}

impl From<Cell> for Seen {
    fn from(result: Cell) -> Self {
        let (output, lasted) = (Some(String::new()), Duration::ZERO);
        Self { result, notes: Vec::new(), output, lasted, is_cut: false, doubt: None }
    }
}

/// Output of which the end is kept, however long it is.
#[derive(Clone, Debug, Default)]
pub(super) struct Text {
    pub kept: String,
    is_whole: Whole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Whole {
    #[default]
    Yes,
    No,
}

impl Text {
    pub fn push(&mut self, text: &str) {
        self.kept += text;
        if self.kept.len() > OUTPUT_MIB << 20 {
            self.kept.drain(..self.kept.floor_char_boundary(self.kept.len() - (OUTPUT_MIB << 19)));
            self.is_whole = Whole::No;
        }
    }
}

/// Output that could not be told to be any one test's.
#[derive(Clone, Debug, Default)]
pub(super) struct Stray {
    /// What is no test's, such as that of Go's `TestMain`.
    pub outside: Text,
    /// What is some test's, and the manner that would tell whose.
    pub among: Text,
    pub needs: Manner,
}

struct Open<'a> {
    output: Text,
    began: Instant,
    /// When it last had the floor, counted in events. A test that waits for its turn has none.
    turn: Option<u64>,
    _activity: Option<Activity<'a>>,
}

pub(super) struct Log<'a> {
    site: &'a Site<'a>,
    open: FxHashMap<String, Open<'a>>,
    events: u64,
    pub finished: Vec<(String, Seen)>,
    pub stray: Stray,
    /// Both parts of that, in their order.
    unowned: Text,
    /// The test whose thread has ended the process, with its result. It may have ended before.
    pub culprit: Option<(String, Cell)>,
    /// When a test last began or ended.
    pub moved: Instant,
    /// The process has said that it has run all that it meant to.
    pub is_complete: bool,
}

impl<'a> Log<'a> {
    pub fn new(site: &'a Site<'a>) -> Self {
        Self {
            site,
            open: FxHashMap::default(),
            events: 0,
            finished: Vec::new(),
            stray: Stray::default(),
            unowned: Text::default(),
            culprit: None,
            moved: Instant::now(),
            is_complete: false,
        }
    }

    pub fn begin(&mut self, test: &str) {
        self.open(test, self.site.doing(format_args!("testing {test}")));
    }

    /// Progress names only the test that it belongs to.
    pub fn begin_subtest(&mut self, test: &str) {
        self.open(test, None);
    }

    fn open(&mut self, test: &str, activity: Option<Activity<'a>>) {
        let open = Open {
            output: Text::default(),
            began: Instant::now(),
            turn: None,
            _activity: activity,
        };
        self.open.insert(test.to_owned(), open);
        self.resume(test);
        self.moved = Instant::now();
    }

    pub fn is_open(&self, test: &str) -> bool {
        self.open.contains_key(test)
    }

    pub fn pause(&mut self, test: &str) {
        self.open.get_mut(test).into_iter().for_each(|open| open.turn = None);
    }

    pub fn resume(&mut self, test: &str) {
        self.events += 1;
        self.open.get_mut(test).into_iter().for_each(|open| open.turn = Some(self.events));
    }

    /// The tests that have begun and neither ended nor paused, the latest to have the floor first.
    pub fn running(&self) -> Vec<String> {
        let running = self.open.iter().filter_map(|(test, open)| Some((open.turn?, test)));
        let mut running = Vec::from_iter(running);
        running.sort_unstable();
        running.into_iter().rev().map(|(_, test)| test.clone()).collect()
    }

    pub fn print(&mut self, test: &str, text: &str) {
        match self.open.get_mut(test) {
            Some(open) => open.output.push(text),
            None => self.print_stray(text, Manner::Together),
        }
    }

    pub fn forget_output(&mut self, test: &str) {
        self.open.get_mut(test).into_iter().for_each(|open| open.output = Text::default());
    }

    pub fn print_stray(&mut self, text: &str, needs: Manner) {
        let Stray { outside, among, .. } = &mut self.stray;
        if needs == Manner::Together { outside } else { among }.push(text);
        self.unowned.push(text);
        self.stray.needs = self.stray.needs.max(needs);
    }

    /// Ends a test with the result that `judge` finds, given its output without our paths.
    pub fn end(&mut self, test: &str, judge: impl FnOnce(&str) -> Cell) {
        let Some(Open { output, began, .. }) = self.open.remove(test) else { return };
        let (lasted, text) = (began.elapsed(), self.site.steady(&output.kept));
        let result = judge(&text);
        let shown = match &result {
            Cell::Ran(Outcome::Failed(assertion)) => {
                let first = assertion.message.lines().next().unwrap_or_default();
                let before = text.find(first).map_or(&*text, |at| &text[..at]);
                let before = before.rsplit_once('\n').unwrap_or_default().0;
                // Rust gives the place of a panic a line of its own.
                let before = before.rsplit_once("\nthread '").map_or(before, |(before, _)| before);
                excerpt("before that it printed", before)
            }
            Cell::Ran(Outcome::Crash(_) | Outcome::Timeout) => self.last_words(&text),
            _ => None,
        };
        let output = match output.is_whole {
            _ if result != PASSED => Some(String::new()),
            Whole::Yes => Some(text),
            Whole::No => None,
        };
        let seen = Seen { notes: Vec::from_iter(shown), output, lasted, ..result.into() };
        self.finished.push((test.to_owned(), seen));
        self.moved = Instant::now();
        self.site.progress.iter().for_each(|progress| progress.advance(1));
    }

    /// As [`Self::end`], for a test that took its process with it.
    pub fn end_with_process(&mut self, test: &str, judge: impl FnOnce(&str) -> Cell) {
        let before = self.finished.len();
        self.end(test, judge);
        self.finished[before..].iter_mut().for_each(|(_, seen)| seen.is_cut = true);
    }

    /// A note with the end of `output` and of the stray output.
    pub fn last_words(&self, output: &str) -> Option<String> {
        excerpt("it printed", &format!("{output}{}", self.site.steady(&self.unowned.kept)))
    }
}

/// The lines of `output` that say the most about how it ended, under a heading.
pub(super) fn excerpt(heading: &str, output: &str) -> Option<String> {
    let lines = telling_lines(output);
    (!lines.is_empty()).then(|| format!("{heading}\n    {}", lines.join("\n    ")))
}

/// Whether QEMU or a WebAssembly runtime has added a line, to say how the program died.
pub(super) fn is_launchers(line: &str) -> bool {
    line.starts_with("qemu: uncaught target signal") || line == "wasm trap: unreachable"
}

pub(super) fn telling_lines(output: &str) -> Vec<&str> {
    let is_shown = |line: &&str| !line.trim().is_empty() && !is_launchers(line);
    let lines = Vec::from_iter(output.lines().filter(is_shown));
    let end = lines.len().saturating_sub(SHOWN_LINES);
    let dying = lines.iter().position(|line| LAST_WORDS.iter().any(|it| line.starts_with(it)));
    lines.into_iter().skip(dying.map_or(end, |start| start.min(end))).take(SHOWN_LINES).collect()
}
