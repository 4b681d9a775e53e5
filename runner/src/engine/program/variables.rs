//! Whether the variables of `for` had any effect. If they had none, a target's variants are all one.

use crate::lang::suggest;
use crate::load::{Environment, ProgramTest};
use crate::workplace::{Seen, Workplace};
use regex::bytes::Regex;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

/// A file of these kinds reads no variable as it is built, and may have a macro or a key of that name.
const PASSIVE: [&str; 9] = ["c", "h", "cc", "cpp", "cxx", "hpp", "md", "yaml", "yml"];

/// The names that tools and libraries give to their variables. Others are plain words, of which those are full.
static OF_A_TOOL: LazyLock<regex::Regex> = LazyLock::new(|| {
    regex::Regex::new(r"_|^(GO|PYTHON|PERL|RUST|LANG)|(FLAGS|LIBS|PATH|DIR)$|^(CC|CXX|CPP|FC|LD|AR|AS|TZ|HOME|TERM)$")
        .expect("the pattern is valid")
});

static EXPANSION: LazyLock<regex::Regex> =
    LazyLock::new(|| regex::Regex::new(r"\$\{?(\w+)").expect("the pattern is valid"));

/// What one variant shows of its variables.
#[derive(Debug, Default)]
pub(super) struct Effects {
    /// What to change, for each that it does not read. That is in order if another variant does.
    unread: BTreeSet<String>,
    /// Variants of one target that have the same are one variant.
    build_print: Option<u64>,
    /// The same, where its programs get another value of a variable than it has.
    run_print: u64,
    overridden: Option<String>,
}

impl Effects {
    pub fn of(
        body: &ProgramTest,
        environment: &Environment,
        workplace: &Workplace,
        built: Option<&Seen>,
        seen: &Seen,
    ) -> Self {
        let is_overridden = |&(place, (name, given)): &(usize, &(String, String))| {
            let mut values = seen.starts().iter().map(|(_, values)| values[place].as_ref());
            let is_expanded =
                [&body.build, &body.run].into_iter().flat_map(expansions).any(|it| it == name);
            !is_expanded
                && values.len() > 0
                && values.all(|it| it.is_some_and(|it| it != given.as_str()))
        };
        let programs = Vec::from_iter(
            seen.programs().filter(|_| !environment.is_empty()).map(|it| workplace.identity(it)),
        );
        let compiles = (built.map(Seen::compiles), seen.compiles());
        Self {
            overridden: environment
                .iter()
                .enumerate()
                .find(is_overridden)
                .map(|(_, (name, _))| name.clone()),
            run_print: rustc_hash::FxBuildHasher.hash_one((seen.starts(), programs, compiles)),
            unread: unread(body, workplace, &Vec::from_iter([seen].into_iter().chain(built))),
            build_print: built.and_then(|built| build_print(body, workplace, built, seen)),
        }
    }
}

/// Why `for` has made no variants, from those of each target.
pub(super) fn doubts(targets: &[Vec<&Effects>]) -> Vec<String> {
    let mut all = targets.iter().flatten();
    let Some(first) = all.next() else { return Vec::new() };
    let unread = first.unread.iter().filter(|&why| all.clone().all(|it| it.unread.contains(why)));
    let has_one_build = |variants: &Vec<&Effects>| {
        let first = variants[0].build_print;
        first.is_some() && variants.iter().all(|it| it.build_print == first)
    };
    let alike = "each value of `for` gave the same calls of the compiler and the same programs, so none had an effect. Check how the `build` line passes it on, and that the project does not override it";
    let is_one_run = |variants: &Vec<&Effects>| {
        variants.len() > 1 && variants.iter().all(|it| it.run_print == variants[0].run_print)
    };
    let overridden = targets.iter().flatten().find_map(|it| it.overridden.as_ref());
    let overridden = overridden.filter(|_| targets.iter().all(is_one_run)).map(|name| {
        format!("a script or a Makefile sets `{name}` itself, so the values that `for` gives it had no effect. Have it keep a value that is set already")
    });
    let alike = targets.iter().all(has_one_build).then(|| alike.to_owned());
    unread.cloned().chain(overridden.or(alike)).collect()
}

/// What to change, if one of the options that `for` gives has reached no process.
pub(super) fn lost_option(
    options: &[(String, String)],
    built: Option<&Seen>,
    seen: &Seen,
) -> Option<String> {
    let is_passed = |word: &str| built.into_iter().chain([seen]).any(|it| it.has_passed(word));
    let (name, word) = options.iter().find(|(_, word)| !is_passed(word))?;
    Some(format!(
        "`{word}`, which `for` gives to `{name}`, had no effect on any compiler or program: it was not passed on, or a later option overrode it. Pass `${name}` on, as in `make {name}=\"${name}\"`"
    ))
}

fn expansions(line: &Option<String>) -> impl Iterator<Item = &str> {
    line.iter()
        .flat_map(|it| EXPANSION.captures_iter(it))
        .filter_map(|it| Some(it.get(1)?.as_str()))
}

/// `for: {ROUND: [1, 2, 3]}` is a way to repeat a run.
fn only_counts(body: &ProgramTest, name: &str) -> bool {
    let values = body.environments.iter().flatten().filter(|(it, _)| it == name);
    let values = BTreeSet::from_iter(values.map(|(_, it)| &**it));
    let numbers = values.iter().map(|it| it.parse().ok()).collect::<Option<BTreeSet<usize>>>();
    match numbers {
        Some(numbers) => numbers
            .first()
            .zip(numbers.last())
            .is_some_and(|(least, most)| most - least < numbers.len()),
        None => values.iter().all(|it| it.len() < 2),
    }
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

/// Whether the variable is for a profile of Cargo's that no call of it has chosen.
fn is_for_other_profile(commands: &[&Seen], name: &str) -> bool {
    let has = |call: &[OsString], words: &[&str]| {
        call.iter()
            .any(|it| words.iter().any(|word| it.to_string_lossy().split('=').next() == Some(word)))
    };
    let mut calls = commands.iter().flat_map(|it| it.calls_of_cargo());
    let is_release = |call: &[OsString]| has(call, &["--release", "-r", "bench", "install"]);
    // An alias may choose any.
    let is_plain = |call: &[OsString]| {
        !has(call, &["--profile"]) && has(call, &["build", "run", "test", "bench", "install"])
    };
    match name.strip_prefix("CARGO_PROFILE_").and_then(|it| it.split('_').next()) {
        Some("RELEASE") => calls.all(|it| is_plain(it) && !is_release(it)),
        Some("DEV") => calls.all(|it| is_plain(it) && is_release(it)),
        _ => false,
    }
}

/// As where a build copies one of several inputs into place.
fn names_files(body: &ProgramTest, name: &str) -> bool {
    let mut values = body.environments.iter().flatten().filter(|(it, _)| it == name);
    let entries =
        walkdir::WalkDir::new(&body.directory).min_depth(1).max_depth(3).into_iter().flatten();
    let files = Vec::from_iter(
        entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path),
    );
    values.all(|(_, value)| {
        files.iter().any(|it| {
            it.strip_prefix(&body.directory).is_ok_and(|it| it.to_string_lossy().contains(value))
        })
    })
}

/// Stands for how the programs were compiled and what came of it, where `for` is meant to change just that.
fn build_print(
    body: &ProgramTest,
    workplace: &Workplace,
    built: &Seen,
    seen: &Seen,
) -> Option<u64> {
    let is_for_build = |(name, _): &(String, String)| {
        let is_in = |line| expansions(line).any(|it| it == name);
        let may_be_read_later =
            || body.run.is_some() || OF_A_TOOL.is_match(name) || is_in_programs(seen, name);
        (is_in(&body.build) || !may_be_read_later())
            && !is_in(&body.run)
            && !only_counts(body, name)
            && !names_files(body, name)
    };
    let is_meant = body.environments.len() > 1 && body.environments[0].iter().all(is_for_build);
    // A build that runs programs of its own may leave other files to read.
    let is_whole = !built.compiles().is_empty() && !built.has_run_own_code();
    let programs = || Vec::from_iter(seen.programs().map(|it| workplace.identity(it)));
    (is_meant && is_whole)
        .then(|| rustc_hash::FxBuildHasher.hash_one((built.compiles(), programs())))
}

/// The variables of `for` of which this variant shows no use, each with what to change.
fn unread(body: &ProgramTest, workplace: &Workplace, commands: &[&Seen]) -> BTreeSet<String> {
    let expanded = Vec::from_iter([&body.build, &body.run].into_iter().flat_map(expansions));
    let is_set = |name: &&str| workplace.toolchain.variables().iter().any(|(it, _)| it == *name);
    let why = |name: &String| {
        let slip = suggest(name, expanded.iter().copied().filter(|it| it.len() > 1 && !is_set(it)));
        let is_near = |it: &String| strsim::damerau_levenshtein(it, name) == 1;
        let near = || commands.iter().flat_map(|it| capitals(it)).find(is_near);
        let is_idle = is_for_other_profile(commands, name);
        let is_used = expanded.contains(&&**name)
            || only_counts(body, name) && slip.is_none() && !is_idle && near().is_none()
            || !is_idle && may_read(workplace, commands, name);
        let remedy = || match (slip, near()) {
            _ if is_idle => "Cargo built with another profile".to_owned(),
            (Some(slip), _) => format!("A line has `${slip}`, which is not set"),
            (_, Some(near)) => format!("A program has `{near}`"),
            _ => format!("Use `${name}` in a line"),
        };
        (!is_used).then(|| {
            format!("nothing that it ran reads `{name}`, so the values that `for` gives it had no effect. {}", remedy())
        })
    };
    body.environments[0].iter().filter_map(|(name, _)| why(name)).collect()
}

/// Anywhere, since Rust's and Go's strings have no end mark.
fn is_in_programs(seen: &Seen, name: &str) -> bool {
    let has = |code: Vec<u8>| memchr::memmem::find(&code, name.as_bytes()).is_some();
    seen.programs().any(|file| std::fs::read(file).ok().is_none_or(has))
}

/// Whether the name is in any code that ran, or in a script, Makefile or other such file of the project.
fn may_read(workplace: &Workplace, commands: &[&Seen], name: &str) -> bool {
    let pattern = |edge| Regex::new(&format!("(?-u){edge}{}{edge}", regex::escape(name))).ok();
    let (apart, whole) = (pattern("[^_]"), pattern(r"\b"));
    let has = |pattern: &Option<Regex>, file: &Path| {
        let both = pattern.as_ref().zip(std::fs::read(file).ok());
        both.is_none_or(|(pattern, bytes)| pattern.is_match(&bytes))
    };
    // As `CARGO_PROFILE_RELEASE_LTO` is, which Cargo puts together.
    let is_its_own = |tool: &Path| {
        let tool = tool.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        let tool = tool.trim_end_matches(|it: char| !it.is_alphabetic());
        tool.len() > 2 && name.starts_with(tool)
    };
    let is_active = |file: &Path| {
        file.is_file() && file.extension().is_none_or(|it| !PASSIVE.iter().any(|kind| it == *kind))
    };
    let project = walkdir::WalkDir::new(workplace.root()).into_iter();
    let is_copied = |it: &walkdir::DirEntry| {
        it.file_name() != ".git" && !workplace.home.left_out().iter().any(|out| out == it.path())
    };
    let mut project = project.filter_entry(is_copied).flatten();
    commands.iter().any(|it| is_in_programs(it, name))
        || commands
            .iter()
            .flat_map(|it| it.code())
            .any(|it| is_its_own(it) || OF_A_TOOL.is_match(name) && has(&apart, it))
        || project.any(|it| is_active(it.path()) && has(&whole, it.path()))
}
