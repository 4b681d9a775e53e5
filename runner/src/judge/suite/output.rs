//! Compares what one test printed on several targets, each of which may have run it many times.
//!
//! A word that changes between the runs of any one target is compared nowhere. The other words of
//! its line still are, so a time stamp does not hide the result beside it.

use super::printed::Printed;
use super::unordered;
use super::words::{Lexer, Sort, Word, are_addresses};
use crate::judge::lines::explain;
use std::collections::BTreeMap;
use std::time::Duration;

/// A target that printed the same so many times has shown that it always does. Chance lets two
/// targets each keep their own order of two items that often once in 2^15 times.
const CONVINCING_RUNS: usize = 8;

/// A clock may show twice as long as a test was seen to last, and this much more: the runner hears
/// late that a test has begun, and processor time adds up over threads.
const LATENESS: Duration = Duration::from_millis(20);

/// What a test printed on one target, each time that it ran.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub outputs: &'a [String],
    /// How long the longest of them took.
    pub lasted: Duration,
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// For each side, the most that a clock can have shown. A longer duration was computed.
    pub(super) longest: Vec<Duration>,
    pub(super) differences: Vec<Difference>,
    pub(super) omission: Option<Omission>,
}

/// Why some output was not compared, from the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    /// Durations or addresses.
    Measured,
    Unsteady,
}

#[derive(Debug)]
pub(super) struct Difference {
    pub name: String,
    /// One for each side.
    pub lines: Vec<Option<String>>,
}

/// One line of one side, as each of its runs printed it. A side that lacks the line has none.
type Line<'a> = Vec<&'a Printed<'a>>;

impl Difference {
    /// Stands for many differences, and changes if any of them does.
    pub fn summary(all: &[Self]) -> Self {
        let digest = |side| {
            let lines = all.iter().filter_map(|it| it.lines.get(side).cloned().flatten());
            let hash = blake3::hash(Vec::from_iter(lines).join("\n").as_bytes());
            Some(format!("blake3 {}", &hash.to_hex()[..16]))
        };
        let lines = (0..all[0].lines.len()).map(digest).collect();
        Self { name: "the other lines that differ".to_owned(), lines }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut lines = self.lines.iter().flatten();
        let first = lines.next();
        let pair = first.zip(lines.find(|&other| Some(other) != first));
        pair.map_or_else(Vec::new, |(a, b)| explain(&self.name, a.as_bytes(), b.as_bytes()))
    }
}

impl Comparison {
    /// Each side has at least one output.
    pub fn of(sides: &[Runs], lexer: &Lexer) -> Self {
        let longest = sides.iter().map(|it| it.lasted.saturating_mul(2).saturating_add(LATENESS));
        let mut comparison = Self { longest: longest.collect(), ..Self::default() };
        let sides = &Vec::from_iter(sides.iter().map(|runs| runs.outputs));
        let mut all = sides.iter().copied().flatten();
        let first = all.next();
        if sides.len() < 2 || all.all(|other| Some(other) == first) {
            return comparison;
        }
        let is_convincing = sides.iter().all(|runs| runs.len() >= CONVINCING_RUNS);
        let may_be_chance = !is_convincing && differ_in_order_alone(sides, lexer);
        let sides = Vec::from_iter(
            sides.iter().map(|runs| Vec::from_iter(runs.iter().map(|run| Printed::lines(run)))),
        );
        if sides.iter().flatten().flatten().any(|line| line.is_cut) {
            comparison.omit(Omission::Measured);
        }
        if may_be_chance {
            comparison.omit(Omission::Unsteady);
        } else if sides.iter().all(|runs| runs.iter().all(|run| run.len() == runs[0].len())) {
            comparison.by_position(&sides, lexer);
        } else {
            comparison.by_shape(&sides, lexer);
        }
        if !comparison.differs() && comparison.omission == Some(Omission::Unsteady) {
            let runs = sides.iter().map(|runs| Vec::from_iter(runs.iter().map(Vec::as_slice)));
            if let Some(lines) = unordered::differing(&Vec::from_iter(runs), lexer) {
                comparison.differences.push(Difference { name: "in any order".to_owned(), lines });
            }
        }
        comparison
    }

    /// Whether more runs could change what a comparison finds.
    pub fn wants_another_run(runs: &[Runs], lexer: &Lexer) -> bool {
        let sides = &Vec::from_iter(runs.iter().map(|runs| runs.outputs));
        let is_steady = || sides.iter().all(|runs| runs.iter().all(|run| *run == runs[0]));
        let differs = || sides.iter().any(|runs| runs[0] != sides[0][0]);
        sides.iter().any(|runs| runs.len() < CONVINCING_RUNS)
            && (Self::of(runs, lexer).differs()
                || is_steady() && differs() && differ_in_order_alone(sides, lexer))
    }

    /// Whether a target's outputs show which of their words can be compared with another machine's.
    pub fn are_enough(outputs: &[String]) -> bool {
        outputs.len() >= CONVINCING_RUNS || outputs.iter().all(String::is_empty)
    }

    pub fn differs(&self) -> bool {
        !self.differences.is_empty()
    }

    /// Each line that differs, as each side has it.
    pub fn lines(&self) -> impl Iterator<Item = &[Option<String>]> {
        self.differences.iter().map(|it| &it.lines[..])
    }

    fn omit(&mut self, why: Omission) {
        self.omission = self.omission.max(Some(why));
    }

    /// Lines pair up from the end as far as they agree, and the others from the start.
    fn by_position(&mut self, sides: &[Vec<Vec<Printed>>], lexer: &Lexer) {
        let lengths = Vec::from_iter(sides.iter().map(|runs| runs[0].len()));
        let row = |place: &dyn Fn(usize) -> Option<usize>| {
            Vec::from_iter(sides.iter().zip(&lengths).map(|(runs, &length)| {
                Vec::from_iter(runs.iter().filter_map(|run| Some(&run[place(length)?])))
            }))
        };
        let (least, most) = (lengths.iter().min(), lengths.iter().max());
        let (&least, &most) = least.zip(most).expect("there are sides");
        let from_end =
            |back: &usize| self.differing(&row(&|length| Some(length - 1 - back)), lexer).is_none();
        let tail = (0..least).take_while(from_end).count();
        for number in 0..most - tail {
            let lines = row(&|length| (number < length - tail).then_some(number));
            if let Some(lines) = self.differing(&lines, lexer) {
                self.differences.push(Difference { name: format!("line {}", number + 1), lines });
            }
        }
    }

    /// Where the number of lines changes between runs, a line is known by its words without its
    /// numbers, and is compared if every run has one such.
    fn by_shape(&mut self, sides: &[Vec<Vec<Printed>>], lexer: &Lexer) {
        self.omit(Omission::Unsteady);
        let index = |run: &[Printed]| {
            let mut places: BTreeMap<String, Option<usize>> = BTreeMap::new();
            for (number, line) in run.iter().enumerate() {
                let words = line.words(lexer);
                let shape = words.iter().filter(|it| it.sort == Sort::Plain && !it.is_number());
                let place = places.entry(shape.map(|word| word.text).collect());
                place.and_modify(|place| *place = None).or_insert(Some(number));
            }
            places
        };
        let indexes = sides.iter().map(|runs| Vec::from_iter(runs.iter().map(|run| index(run))));
        let indexes = Vec::from_iter(indexes);
        for shape in indexes[0][0].keys() {
            let lines = sides.iter().zip(&indexes).map(|(runs, indexes)| {
                let each = runs.iter().zip(indexes);
                each.map(|(run, index)| Some(&run[(*index.get(shape)?)?])).collect()
            });
            if let Some(lines) = lines.collect::<Option<Vec<Line>>>()
                && let Some(lines) = self.differing(&lines, lexer)
            {
                let name = format!("the line like `{shape}`");
                self.differences.push(Difference { name, lines });
            }
        }
    }

    /// What each side has to show for a line, if they differ.
    ///
    /// Of a line that has a clock or the like, that is only the words which differ, so that a
    /// baseline or a known difference finds them again in the next run.
    fn differing(&mut self, lines: &[Line], lexer: &Lexer) -> Option<Vec<Option<String>>> {
        let whole = || Some(lines.iter().map(|line| Some(line.first()?.text.to_owned())).collect());
        if lines.iter().any(Vec::is_empty) {
            return whole();
        } else if lines.iter().flatten().all(|line| line.text == lines[0][0].text) {
            return None;
        }
        let is_steady = lines.iter().all(|line| line.iter().all(|run| run.text == line[0].text));
        self.omission = self.omission.max((!is_steady).then_some(Omission::Unsteady));
        if !is_steady {
            let runs =
                lines.iter().map(|line| line.iter().map(|&it| std::slice::from_ref(it)).collect());
            if let Some(own) = unordered::differing(&Vec::from_iter(runs), lexer) {
                return Some(own);
            }
        }
        let words = lines.iter().map(|line| Vec::from_iter(line.iter().map(|it| it.words(lexer))));
        let words = Vec::from_iter(words);
        let count = words[0][0].len();
        if words.iter().flatten().any(|run| run.len() != count) {
            return whole().filter(|_| is_steady);
        }
        let (mut places, mut is_excused) = (Vec::new(), !is_steady);
        for place in 0..count {
            let firsts = Vec::from_iter(words.iter().map(|runs| runs[0][place]));
            let changes = |runs: &Vec<Vec<Word>>| {
                runs.iter().any(|run| run[place].text != runs[0][place].text)
            };
            let all = |sort| firsts.iter().all(|word| word.sort == sort);
            let fits = firsts.iter().zip(&self.longest).all(|(word, most)| word.least <= *most);
            if words.iter().any(changes) || firsts.iter().all(|word| word.text == firsts[0].text) {
                continue;
            } else if all(Sort::Duration) && fits || are_addresses(&firsts) {
                self.omit(Omission::Measured);
                is_excused = true;
            } else if all(Sort::Name) {
                is_excused = true;
            } else {
                places.push(place);
            }
        }
        let is_measured = |word: &Word| matches!(word.sort, Sort::Duration | Sort::Address);
        if places.is_empty() {
            // Spaces alone are a difference, unless they pad a word that is excused.
            return whole().filter(|_| !is_excused);
        } else if is_steady && !words.iter().flatten().flatten().any(is_measured) {
            return whole();
        }
        let excerpt = |runs: &Vec<Vec<Word>>| {
            Some(
                places.iter().map(|&at| format!("… {} ", runs[0][at].text)).collect::<String>()
                    + "…",
            )
        };
        Some(words.iter().map(excerpt).collect())
    }
}

fn differ_in_order_alone(sides: &[&[String]], lexer: &Lexer) -> bool {
    let words = |output| Vec::from_iter(lexer.words(output).iter().map(|word| word.text));
    let mut each = Vec::from_iter(sides.iter().map(|runs| words(&runs[0])));
    let differ = |each: &[Vec<&str>]| each.iter().any(|words| *words != each[0]);
    let differed = differ(&each);
    each.iter_mut().for_each(|words| words.sort_unstable());
    differed && !differ(&each)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(outputs: &[String], seconds: f64) -> Runs<'_> {
        Runs { outputs, lasted: Duration::from_secs_f64(seconds) }
    }

    /// The names of the lines that differ.
    fn compare(a: &[&str], b: &[&str]) -> (Vec<String>, Option<Omission>) {
        compare_after(100.0, a, b)
    }

    fn compare_after(seconds: f64, a: &[&str], b: &[&str]) -> (Vec<String>, Option<Omission>) {
        let [a, b] = [a, b].map(|runs| Vec::from_iter(runs.iter().map(|&run| run.to_owned())));
        let names = ["x86_64", "x86_64-unknown-linux-gnu", "amd64", "arm64", "aarch64"];
        let found = Comparison::of(
            &[runs(&a, seconds), runs(&b, seconds)],
            &Lexer::new(names.map(String::from)),
        );
        (found.differences.into_iter().map(|it| it.name).collect(), found.omission)
    }

    #[test]
    fn what_differs_by_its_nature_is_no_difference() {
        for (a, b) in [
            ("took 0 ms", "took 4 ms"),
            ("done in    0ms.", "done in 1m2.5s."),
            ("(0.00s)", "(0.12s)"),
            ("870µs", "1.2ms"),
            ("1 ms, 1000 MB/s", "4 ms, 250 MB/s"),
            ("elapsed_ms=0", "elapsed_ms=4"),
            ("Time (s): 0.01", "Time (s): 0.12"),
            ("Ran 5 tests in 0.01", "Ran 5 tests in 0.12"),
            ("Duration 00:00:00.01", "Duration 00:01:02.50"),
            ("name  secs\n----\na  0.01\nb  0.02", "name  secs\n----\na  0.12\nb  10.25"),
            (
                "goroutine 6 [running]:\npanic({0x4f2a00, 0x1})\n\t/go/panic.go:884 +0x212",
                "goroutine 18 [running]:\npanic({0x10e0a0?})\n\t/go/panic.go:884 +0x20c",
            ),
            ("at 0x5500812a10", "at 0x4000812a10"),
            ("at 0x40800a10", "at 0xc000012345"),
        ] {
            assert_eq!(compare(&[a], &[b]), (vec![], Some(Omission::Measured)), "{a}");
        }
        for (a, b) in [("linux/amd64", "linux/arm64"), ("x86_64-unknown-linux-gnu", "AArch64")] {
            assert_eq!(compare(&[a], &[b]), (vec![], None), "{a}");
        }
    }

    #[test]
    fn a_result_beside_what_is_excused_still_differs() {
        for (a, b) in [
            ("0.1 in 0 ms", "0.2 in 4 ms"),
            ("x86_64: 1", "aarch64: 2"),
            ("t = 0.30000000000000004 s", "t = 0.3 s"),
            ("time 0.30000000000000004", "time 0.3"),
            ("0x3f800000", "0x3f800001"),
            ("0x4000000000000000", "0x4000000000000001"),
            ("0x0000004000000000", "0x0000004000000001"),
            ("0x7a41c09e33f0", "0x7a41c09e33f1"),
            ("0x40a1c09e33", "0x91b07d2c15"),
            ("0x40a1c09e33", "0xa1c09e33"),
            ("0x5500812a10", "0x0"),
            ("30 fps", "29 fps"),
            ("0", "-0"),
            ("Ran 5 tests in 0.01", "Ran 6 tests in 0.01"),
            ("root in 0.25", "root in 0.26"),
            ("time 12:30:45", "time 12:30:46"),
            ("f.g(0x10)", "f.g(0x20)"),
            ("\ta.go:1 +0x10", "\ta.go:2 +0x10"),
            ("4 msg", "5 msg"),
            ("a b", "a  b"),
            ("a\r\n", "a\n"),
            ("", "a"),
        ] {
            assert_eq!(compare(&[a, a], &[b, b]).0, ["line 1"], "{a}");
        }
    }

    #[test]
    fn a_duration_that_the_test_did_not_last_was_computed() {
        for (a, b) in [
            ("lands after 44.0s", "lands after 44.1s"),
            ("t = 0.25 s", "t = 0.26 s"),
            ("0s", "1m0s"),
            ("2h0m0s", "2h0m1s"),
            ("Time (s): 3", "Time (s): 4"),
            ("time=440", "time=441"),
            ("870 ns", "871 ns"),
            ("600 ticks", "601 ticks"),
        ] {
            assert_eq!(compare_after(0.01, &[a; 8], &[b; 8]).0, ["line 1"], "{a}");
            assert!(compare_after(7200.0, &[a; 8], &[b; 8]).0.is_empty(), "{a}");
        }
        for (a, b) in [("0 ms", "4 ms"), ("0s", "1s"), ("0.00s", "0.01s"), ("0 min", "1 min")] {
            assert!(compare_after(0.0, &[a; 8], &[b; 8]).0.is_empty(), "{a}");
        }
    }

    #[test]
    fn a_word_that_changes_between_runs_hides_no_other() {
        let unsteady = Some(Omission::Unsteady);
        assert_eq!(compare(&["7 x=1", "8 x=1"], &["9 x=1", "9 x=1"]), (vec![], unsteady));
        assert_eq!(compare(&["7 x=1", "8 x=1"], &["9 x=2", "9 x=2"]).0, ["line 1"]);
        let waits = ["wait\nwait\nx=1\n", "x=1\n"];
        assert_eq!(compare(&waits, &["wait\nx=1\n"; 2]), (vec![], unsteady));
        assert_eq!(compare(&waits, &["wait\nx=2\n"; 2]).0, ["the line like `x=`"]);
    }

    #[test]
    fn an_order_differs_only_when_chance_is_ruled_out() {
        assert_eq!(compare(&["a b"; 7], &["b a"; 7]), (vec![], Some(Omission::Unsteady)));
        assert_eq!(compare(&["a b"; 8], &["b a"; 8]).0, ["line 1"]);
    }

    #[test]
    fn a_value_differs_in_whatever_order_it_is_printed() {
        let lines = ["a 1\nb 2\n", "b 2\na 1\n"];
        assert_eq!(compare(&lines, &["b 3\na 1\n", "a 1\nb 3\n"]).0, ["in any order"]);
        assert_eq!(compare(&lines, &["b 1\na 2\n", "a 2\nb 1\n"]).0, ["in any order"]);
        assert_eq!(compare(&lines, &[lines[1]; 2]), (vec![], Some(Omission::Unsteady)));
        let words = ["{a: 1, b: 2}\n7", "{b: 2, a: 1}\n8"];
        assert_eq!(compare(&words, &["{a: 1, b: 3}\n9", "{b: 3, a: 1}\n5"]).0, ["line 1"]);
        assert!(compare(&words, &["{b: 2, a: 1}\n9"; 2]).0.is_empty());
    }

    #[test]
    fn a_column_of_times_excuses_no_other() {
        assert_eq!(compare(&["sum  secs\n0.1  0.5"], &["sum  secs\n0.2  0.7"]).0, ["line 2"]);
        assert_eq!(compare(&["checks time\nsum 0.5"], &["checks time\nsum 0.7"]).0, ["line 2"]);
    }

    #[test]
    fn a_date_is_excused_only_between_records() {
        let [a, b] = [
            "2027/01/04 15:06:26 at 1799077438, Mon Jan  4",
            "2027/02/14 9:00:01 at 1802595601, Sun Feb 14",
        ]
        .map(|line| [line.to_owned()]);
        let lexer = || Lexer::new(["arm64".to_owned()]);
        let sides = [runs(&a, 0.0), runs(&b, 0.0)];
        assert!(Comparison::of(&sides, &lexer()).differs());
        assert!(!Comparison::of(&sides, &lexer().across_time()).differs());
    }

    #[test]
    fn an_extra_line_shifts_no_other() {
        assert_eq!(compare(&["a\nb\nc\nd\n"], &["a\nc\nd\n"]).0, ["line 2"]);
    }
}
