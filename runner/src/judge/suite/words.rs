//! Cuts a line of output into words, and knows those that may differ between targets by their
//! nature: a target's name, a duration and an address.

use crate::model::Showing;
use regex::Regex;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

/// A time with more digits than this comes from a fine clock, and so changes between runs, or it
/// was computed.
const CLOCK_DIGITS: usize = 5;

const UNITS: &str = "ns|nsecs?|nanoseconds?|[uµμ]s|usecs?|microseconds?|ms|msecs?|millis|\
    milliseconds?|s|secs?|seconds?|mins?|minutes?|ticks|cycles";

/// A coarse clock makes these steady too, so they are excused in a line that has a duration.
const RATES: &str = "[kmg]i?b/s|ops/s|it/s|fps";

/// Dates and times of day, and the seconds since 1970 for the years 2023 to 2033.
const MOMENTS: &str = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}t?|[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?|1[789][0-9]{8}(?-u:\b)|(?:mon|tue|wed|thu|fri|sat|sun),? +(?:[a-z]{3} +[0-9]+|[0-9]+ [a-z]{3})";

/// Words that make a bare number after them a duration, as in `elapsed_ms=4`.
const CLOCK_WORDS: [&str; 8] =
    ["elapsed", "took", "duration", "time", "ms", "millis", "secs", "seconds"];

/// Words that make a fraction after a later `in` a duration, as in `Ran 5 tests in 0.01`.
const ENDING_WORDS: [&str; 6] = ["ran", "done", "finished", "completed", "passed", "tests"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Name,
    Duration,
    Address,
    Plain,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub text: &'a str,
    pub sort: Sort,
    /// How long a test has to last for a clock to show this.
    pub least: Duration,
}

impl Word<'_> {
    /// Makes it a duration for standing under such a heading.
    pub fn take_for_duration(&mut self) {
        (self.sort, self.least) = (Sort::Duration, least_time(self.text, &[]).unwrap_or_default());
    }

    pub fn is_number(&self) -> bool {
        self.text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
    }
}

pub struct Lexer {
    names: BTreeSet<String>,
    /// What else is taken for a duration.
    moments: Option<Regex>,
    /// Most runs have no output that differs, and never need it.
    pattern: OnceLock<Regex>,
    dated: OnceLock<Box<Self>>,
}

impl Lexer {
    /// `names` are those of all the targets, so that equal text is cut alike for each.
    pub fn new(names: impl IntoIterator<Item = String>) -> Self {
        let names = names.into_iter().collect();
        Self { names, moments: None, pattern: OnceLock::new(), dated: OnceLock::new() }
    }

    pub fn of<'a>(showings: impl IntoIterator<Item = &'a Showing>) -> Self {
        Self::new(showings.into_iter().flat_map(|showing| showing.names.iter().cloned()))
    }

    /// For outputs that were printed at different times. Running again cannot then show a clock
    /// for what it is, so it is known by its form.
    pub fn across_time(self) -> Self {
        let moments = pattern(&format!("(?i)^(?:{MOMENTS})$"));
        Self { moments: Some(moments), ..self }
    }

    /// This lexer as [`Self::across_time`] makes it.
    pub(super) fn dated(&self) -> &Self {
        self.dated.get_or_init(|| Box::new(Self::new(self.names.clone()).across_time()))
    }

    fn pattern(&self) -> Regex {
        let mut names = Vec::from_iter(self.names.iter().map(|name| regex::escape(name)));
        names.sort_by_key(|name| Reverse(name.len()));
        let number = r"[0-9]+(?:\.[0-9]+)?";
        let forms = [
            format!("(?:{})", names.join("|")),
            format!(r"(?:[0-9]+[hm])*{number} ?(?:{RATES}|{UNITS})(?-u:\b)"),
            r"-?[0-9]+\.[0-9]+(?:e[-+]?[0-9]+)?|-?[0-9a-z]+|\S".to_owned(),
        ];
        let moments = self.moments.iter().map(|_| MOMENTS.to_owned());
        let forms = Vec::from_iter(moments.chain(forms));
        pattern(&format!("(?i){}", forms.join("|")))
    }

    /// The words of `text` that are no name, duration or address, line by line.
    pub fn without_own(&self, text: &str) -> String {
        let line = |line| {
            let words = self.words(line).into_iter().filter(|word| word.sort == Sort::Plain);
            Vec::from_iter(words.map(|word| word.text)).join(" ") + "\n"
        };
        text.lines().map(line).collect()
    }

    pub(super) fn words<'a>(&self, line: &'a str) -> Vec<Word<'a>> {
        let mut words: Vec<Word> = Vec::new();
        for found in self.pattern.get_or_init(|| self.pattern()).find_iter(line) {
            let text = found.as_str();
            let is_name = self.names.iter().any(|name| name.eq_ignore_ascii_case(text));
            let (sort, least) = match text {
                _ if is_name => (Sort::Name, None),
                _ if is_address(text) => (Sort::Address, None),
                _ if self.moments.iter().any(|it| it.is_match(text)) => (Sort::Duration, None),
                _ if is_duration(text, &words) => (Sort::Duration, least_time(text, &words)),
                _ => (Sort::Plain, None),
            };
            words.push(Word { text, sort, least: least.unwrap_or_default() });
        }
        if words.iter().any(|word| word.sort == Sort::Duration) {
            let rates = words.iter_mut().filter(|word| RATE.is_match(word.text));
            rates.for_each(|word| word.sort = Sort::Duration);
        }
        words
    }
}

static UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^(?:{UNITS})$")));
static RATE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i)^[0-9.]+ ?(?:{RATES})$")));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Where Linux, QEMU and Go's runtime put the memory of a 64-bit program. The bits of a float have
/// 8 or 16 digits, and are never taken for an address.
fn is_address(word: &str) -> bool {
    let Some(digits) = word.strip_prefix("0x") else { return false };
    let digits = digits.trim_start_matches('0');
    let starts: &[&str] = match digits.len() {
        10 => &["3f", "40", "55", "c0"],
        12 => &["2a", "4000", "55", "56", "7"],
        _ => &[],
    };
    word.len() != "0x".len() + 16 && starts.iter().any(|start| digits.starts_with(start))
}

/// Whether words that are the same in every run, one from each target, are all addresses.
pub(super) fn are_addresses(words: &[Word]) -> bool {
    fn digits<'a>(word: &Word<'a>) -> &'a str {
        word.text.strip_prefix("0x").unwrap_or_default().trim_start_matches('0')
    }
    let long = Vec::from_iter(words.iter().filter(|it| it.sort == Sort::Address).map(digits));
    // Any other is one that Linux chose at random, and would have changed between runs.
    let is_fixed = |digits: &&str| {
        digits.len() == 10
            || ["2aaa", "4000", "5555", "7fff"].iter().any(|it| digits.starts_with(it))
    };
    // That of a 32-bit target looks like any number, but it is not another's cut short.
    let is_short =
        |own: &str| (5..=8).contains(&own.len()) && !long.iter().any(|it| it.ends_with(own));
    long.iter().any(is_fixed)
        && words.iter().all(|it| it.sort == Sort::Address || is_short(digits(it)))
}

/// What a duration stands for, less one in its last digit for rounding. A finer unit or none counts
/// as milliseconds: a clock that counts so many of those does not show the same in every run.
fn least_time(word: &str, before: &[Word]) -> Option<Duration> {
    let figure = word.trim_end_matches(|c: char| !c.is_ascii_digit());
    let announced =
        before.iter().rev().map(|it| it.text).find(|it| it.contains(char::is_alphabetic));
    let unit = Some(word[figure.len()..].trim()).filter(|it| !it.is_empty()).or(announced);
    let seconds = |unit: &str| match &*unit.to_lowercase() {
        "h" => 3600.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        _ => 0.001,
    };
    let mut total = 0.0;
    for part in figure.split_inclusive(['h', 'm']) {
        let number = part.trim_end_matches(['h', 'm']);
        let value = number.parse::<f64>().ok()?;
        total += if number == part {
            let decimals = number.split_once('.').map_or(0, |it| it.1.len() as i32);
            (value - 0.1_f64.powi(decimals)) * seconds(unit.unwrap_or_default())
        } else {
            value * seconds(&part[number.len()..])
        };
    }
    Duration::try_from_secs_f64(total).ok()
}

fn is_duration(word: &str, before: &[Word]) -> bool {
    let figure = word.trim_end_matches(|c: char| !c.is_ascii_digit());
    if figure.is_empty() || !figure.chars().all(|c| c.is_ascii_digit() || ".hm".contains(c)) {
        return false;
    }
    let unit = word[figure.len()..].trim().to_lowercase();
    is_coarse(figure)
        && if unit.is_empty() { is_announced(word, before) } else { UNIT.is_match(&unit) }
}

fn is_coarse(figure: &str) -> bool {
    figure.trim_matches(['0', '.']).chars().filter(char::is_ascii_digit).count() <= CLOCK_DIGITS
}

pub(super) fn is_coarse_fraction(word: &str) -> bool {
    word.contains('.') && word.chars().all(|c| c == '.' || c.is_ascii_digit()) && is_coarse(word)
}

pub(super) fn is_clock_word(word: &str) -> bool {
    CLOCK_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// Whether the words before a bare number say that it is a duration.
fn is_announced(number: &str, before: &[Word]) -> bool {
    let is_no_hours = |it: &Word| it.sort == Sort::Duration && matches!(it.text, "0" | "00");
    let is_field = number.split('.').next().is_some_and(|whole| whole.len() == 2);
    // The minutes and seconds of `Duration 00:01:02.5`.
    let mut fields = before.rchunks_exact(2).take(2).take_while(|it| it[1].text == ":");
    if is_field && fields.any(|it| is_no_hours(&it[0])) {
        return true;
    }
    let mut said =
        before.iter().rev().map(|it| it.text).filter(|it| it.contains(char::is_alphanumeric));
    let is_ending = |word: &str| ENDING_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    match said.next() {
        Some(last) if is_clock_word(last) => true,
        Some("in") => number.contains('.') && said.take(4).any(is_ending),
        Some(last) => said.next().is_some_and(is_clock_word) && UNIT.is_match(last),
        None => false,
    }
}
