//! The address of a function or a global looks like any number, and is the same in every run. So
//! the package's own format strings say where `%p` has printed one.

use regex::{Captures, Regex};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#""((?:[^"\\\n]|\\.)*)"|`([^`]*)`"#));

/// A verb or an escape.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[-+# .*0-9\[\]]*[a-zA-Z%]|\\."));

/// The other ways to print a number that begins with `0x`.
static OTHER_HEX: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[-+ 0]*#|0x%"));

pub(super) static HEX: LazyLock<Regex> = LazyLock::new(|| pattern(r"0x[0-9a-f]+"));

pub(super) struct Pointers {
    directory: PathBuf,
    /// Most packages print no such number, and never need them.
    formats: OnceLock<Vec<Format>>,
}

/// One line of a format string, with a group for each `%p`.
struct Format {
    line: Regex,
    /// With no word of its own it would fit too much, and holds for the function that has it alone.
    only_for: Option<String>,
}

/// What stands for an address. A nil pointer is a result.
pub(super) fn masked(number: &str) -> &'static str {
    if number == "0x0" { "0x0" } else { "(address)" }
}

impl Pointers {
    pub fn of(directory: &Path) -> Self {
        Self { directory: directory.into(), formats: OnceLock::new() }
    }

    /// A line that `test` has printed, without its addresses.
    pub fn without(&self, test: &str, line: &str) -> String {
        let formats = self.formats.get_or_init(|| self.read()).iter();
        let formats = formats.filter(|it| it.only_for.as_ref().is_none_or(|only| only == test));
        formats.fold(line.to_owned(), |line, format| {
            let mask = |found: &Captures| {
                let (mut text, start) = (found[0].to_owned(), found.get_match().start());
                for number in (1..found.len()).rev().filter_map(|group| found.get(group)) {
                    text.replace_range(
                        number.start() - start..number.end() - start,
                        masked(number.as_str()),
                    );
                }
                text
            };
            format.line.replace_all(&line, mask).into_owned()
        })
    }

    fn read(&self) -> Vec<Format> {
        let files = std::fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(files.map(|it| it.path()));
        files.retain(|file| file.extension().is_some_and(|it| it == "go"));
        files.sort();
        let texts = Vec::from_iter(files.iter().filter_map(|it| std::fs::read_to_string(it).ok()));
        let functions = texts.iter().flat_map(|text| text.split("\nfunc "));
        functions.filter(|it| it.contains("%p")).flat_map(formats).collect()
    }
}

fn formats(function: &str) -> Vec<Format> {
    let name = function.split('(').next().filter(|_| !OTHER_HEX.is_match(function));
    let literals = LITERAL.captures_iter(function).filter_map(|it| it.get(1).or(it.get(2)));
    let lines = literals.flat_map(|it| it.as_str().split("\\n").flat_map(str::lines));
    let format = |line: &str| {
        let (mut form, mut end) = (String::new(), 0);
        for special in SPECIAL.find_iter(line) {
            form += &regex::escape(&line[end..special.start()]);
            form += if special.as_str() == "%p" { "(0x[0-9a-f]+)" } else { ".*?" };
            end = special.end();
        }
        let has_word = SPECIAL.split(line).any(|text| text.contains(char::is_alphabetic));
        // `f=%p` is not the end of `half=0x3800`.
        let edge = if line.starts_with(|c: char| c.is_ascii_alphanumeric()) { r"\b" } else { "" };
        Some(Format {
            line: Regex::new(&format!("{edge}{form}{}", regex::escape(&line[end..]))).ok()?,
            only_for: if has_word { None } else { Some(name?.to_owned()) },
        })
    };
    lines.filter(|line| line.contains("%p")).filter_map(format).collect()
}
