//! What could read a variable: a line, a script, a tool or a program.

use crate::lang::suggest;
use crate::load::ProgramTest;
use crate::workplace::{Seen, Workplace};
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A file of these kinds reads no variable as it is built, and may have a macro or a key of that name.
const PASSIVE: [&str; 9] = ["c", "h", "cc", "cpp", "cxx", "hpp", "md", "yaml", "yml"];

const SHORTEST_RARE_NAME: usize = 3;

/// The names that tools and libraries give to their variables. Others are plain words, of which those are full.
pub(super) static OF_A_TOOL: LazyLock<regex::Regex> = LazyLock::new(|| {
    regex::Regex::new(r"_|^(GO|PYTHON|PERL|RUST|LANG)|(FLAGS|LIBS|PATH|DIR)$|^(CC|CXX|CPP|FC|LD|AR|AS|TZ|HOME|TERM)$")
        .expect("the pattern is valid")
});

/// One in a message to standard error is passed over, since it has no effect.
static EXPANSION: LazyLock<regex::Regex> = LazyLock::new(|| {
    regex::Regex::new(r"\b(?:echo|printf) [^\n;&|>`(]*>&2|\$\{?(\w+)")
        .expect("the pattern is valid")
});

pub(super) fn expansions(line: &Option<String>) -> impl Iterator<Item = &str> {
    line.iter()
        .flat_map(|it| EXPANSION.captures_iter(it))
        .filter_map(|it| Some(it.get(1)?.as_str()))
}

/// For each expansion of a variable in a line, what its word has before it and after it.
pub(super) fn words_around<'a>(
    line: &'a Option<String>,
    name: &'a str,
) -> impl Iterator<Item = [&'a str; 2]> {
    let around = move |word: &'a str| {
        let found = EXPANSION
            .captures_iter(word)
            .filter(move |it| it.get(1).is_some_and(|it| it.as_str() == name));
        found
            .map(|it| it.get_match().range())
            .map(|at| [&word[..at.start], word[at.end..].trim_start_matches('}')])
    };
    line.iter().flat_map(|it| it.split_whitespace()).flat_map(around)
}

pub(super) fn expanded_in_lines(body: &ProgramTest) -> impl Iterator<Item = &str> {
    [&body.build, &body.run].into_iter().flat_map(expansions)
}

/// The words in capitals that the programs have as strings of C's, which `getenv` may be given.
fn capitals(seen: &Seen) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\x00([A-Z][A-Z_]{3,})\b").expect("the pattern is valid")
    });
    let files = BTreeSet::from_iter(seen.programs()).into_iter().flat_map(std::fs::read);
    let words = |code: Vec<u8>| {
        Vec::from_iter(
            WORD.captures_iter(&code).map(|it| String::from_utf8_lossy(&it[1]).into_owned()),
        )
    };
    files.flat_map(words).collect()
}

/// Anywhere, since Rust's and Go's strings have no end mark. Any program's bytes may hold a short
/// name by chance, and `SEED` is a part of `RNG_SEED`, so a source has to have those as a string too.
pub(super) fn is_in_programs(workplace: &Workplace, seen: &Seen, name: &str) -> bool {
    let has_with = |edge| {
        let pattern = Regex::new(&format!("(?s-u){edge}{}{edge}", regex::escape(name))).ok();
        seen.programs().any(|file| has(&pattern, file))
    };
    name.len() >= SHORTEST_RARE_NAME && has_with("[^_]")
        || has_with("") && is_quoted_in_project(workplace, name)
}

/// Whether any of the user's programs or libraries that ran may have the name.
pub(super) fn is_in_own_code(workplace: &Workplace, seen: &Seen, name: &str) -> bool {
    let pattern = Regex::new(&regex::escape(name)).ok();
    let is_compiled =
        |it: &&PathBuf| !workplace.is_installed(it) && workplace.identity(it).is_some();
    seen.code().filter(is_compiled).any(|it| has(&pattern, it))
}

fn is_quoted_in_project(workplace: &Workplace, name: &str) -> bool {
    let pattern = Regex::new(&format!(r#"(?-u)["`$]\{{?{}\b"#, regex::escape(name))).ok();
    workplace.project_files().any(|it| !is_set(&it) && has(&pattern, &it))
}

/// Whether a script or a Makefile sets the variable to a constant, whatever value it had.
pub(super) fn is_fixed_in_project(workplace: &Workplace, name: &str) -> bool {
    let name = regex::escape(name);
    let pattern = Regex::new(&format!(r"(?m-u)^(?:export )?{name}[ \t]*:?=[^$`\n;]*(?:;|$)")).ok();
    workplace.project_files().any(|it| is_active(&it) && has(&pattern, &it))
}

/// Whether the name is in any code that ran, or in a script, Makefile or other such file of the project.
pub(super) fn may_read(workplace: &Workplace, commands: &[&Seen], name: &str) -> bool {
    let pattern = |edge| Regex::new(&format!("(?-u){edge}{}{edge}", regex::escape(name))).ok();
    let (apart, whole) = (pattern("[^_]"), pattern(r"\b"));
    // As `CARGO_PROFILE_RELEASE_LTO` is, which Cargo puts together.
    let is_its_own = |tool: &Path| {
        let tool = tool.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        let tool = tool.trim_end_matches(|it: char| !it.is_alphabetic());
        tool.len() > 2 && name.starts_with(tool)
    };
    commands.iter().any(|it| is_in_programs(workplace, it, name))
        || commands
            .iter()
            .flat_map(|it| it.code())
            .any(|it| is_its_own(it) || OF_A_TOOL.is_match(name) && has(&apart, it))
        || workplace.project_files().any(|it| is_active(&it) && has(&whole, &it))
}

/// Whether a script or a Makefile of the project takes the variable's value.
pub(super) fn is_expanded_in_project(workplace: &Workplace, name: &str) -> bool {
    let pattern = Regex::new(&format!(r"(?-u)\$[({{]*{}\b", regex::escape(name))).ok();
    workplace.project_files().any(|it| is_active(&it) && has(&pattern, &it))
}

/// Whether a line, a script or a Makefile has a way to write a file of this name.
pub(super) fn is_made(body: &ProgramTest, workplace: &Workplace, name: &str) -> bool {
    let name = regex::escape(name);
    let pattern = format!(r#"(?m-u)(?:>|\btee) *"?(?:\S*/)?{name}(?:[\s";)]|$)|^{name} *:.*\n\t"#);
    let pattern = Regex::new(&pattern).ok();
    let mut lines = [&body.build, &body.run].into_iter().flatten();
    pattern.as_ref().is_some_and(|it| lines.any(|line| it.is_match(line.as_bytes())))
        || pattern.is_some()
            && workplace.project_files().any(|it| is_active(&it) && has(&pattern, &it))
}

/// Whether a source could test the macro. Those that start with `_`, and `NDEBUG`, are the system's.
pub(super) fn may_test_macro(workplace: &Workplace, name: &str) -> bool {
    let pattern = Regex::new(&format!(r"(?-u)\b{}\b", regex::escape(name))).ok();
    name.starts_with('_')
        || name == "NDEBUG"
        || workplace.project_files().any(|it| !is_set(&it) && has(&pattern, &it))
}

/// What cannot be searched may have anything.
fn has(pattern: &Option<Regex>, file: &Path) -> bool {
    let both = pattern.as_ref().zip(std::fs::read(file).ok());
    both.is_none_or(|(pattern, bytes)| pattern.is_match(&bytes))
}

fn is_set(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "yaml" || it == "yml")
}

fn is_active(file: &Path) -> bool {
    file.extension().is_none_or(|it| !PASSIVE.iter().any(|kind| it == *kind))
}

/// The mistake that is likely if nothing reads the variable: a line or a program has a name like it.
pub(super) fn likely_slip(
    body: &ProgramTest,
    workplace: &Workplace,
    commands: &[&Seen],
    name: &str,
) -> Option<String> {
    let given = || body.env.iter().chain(&body.environments[0]);
    let is_set = |name: &str| {
        workplace.toolchain.variables().iter().any(|(it, _)| it == name)
            || given().any(|(it, _)| it == name)
    };
    let unset = expanded_in_lines(body).filter(|it| it.len() > 1 && !is_set(it));
    let in_line =
        suggest(name, unset).map(|slip| format!("A line has `${slip}`, which is not set"));
    in_line.or_else(|| {
        let is_near = |it: &String| strsim::damerau_levenshtein(it, name) == 1 && !is_set(it);
        let near = commands.iter().flat_map(|it| capitals(it)).find(is_near)?;
        Some(format!("A program has `{near}`"))
    })
}
