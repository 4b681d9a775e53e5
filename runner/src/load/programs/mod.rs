//! The `programs` of a set. No shell line is run or parsed here.

mod known;
mod pattern;
mod test;
mod tolerance;
mod wire;

pub(super) use known::known_difference;
pub use pattern::line_pattern;
pub use test::{ENDING, Environment, ProgramTest, Where};
pub use tolerance::{FloatType, Tolerance};
pub(super) use wire::ProgramEntry;

use super::reader::{Reader, combinations, optional};
use super::{Body, Test};
use crate::model::{Format, TestInfo};
use crate::process::{End, Stdin, signal_name};
use crate::source::yaml::{List, Map, Text};
use pattern::pattern;
use rustc_hash::FxHashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use tolerance::tolerance;

/// Each environment is built and run on each target, and all outputs are open at once.
const MAX_ENVIRONMENTS: usize = 32;

/// Room for QEMU's 256 MiB and for the address space that Go's runtime reserves.
const DEFAULT_MEMORY: u64 = 4 << 30;

/// Variables that say which target a line is for. With one value everywhere, every target would
/// run the same code.
const RESERVED: [&str; 6] = ["OUT", "RUN", "TARGET", "ARCH", "TRIPLE", "GOARCH"];

/// `others` are the set's expression tests, whose names are taken.
pub(super) fn read(
    reader: &mut Reader,
    set: &str,
    entries: &[ProgramEntry],
    others: &[Test],
) -> Option<Vec<Test>> {
    let mut names: FxHashSet<&str> = others.iter().map(|test| test.info.name.as_str()).collect();
    reader.each(entries, |reader, entry| {
        let name = &entry.name;
        reader.test_name(name)?;
        reader.require(names.insert(name), name, format_args!("duplicate test name `{name}`"))?;
        let known = reader.each(entry.known.iter().flatten(), known_difference);
        let program = program(reader, entry)?;
        let lines = [&program.build, &program.run].into_iter().flatten();
        let info = TestInfo {
            set: set.to_owned(),
            name: name.to_string(),
            location: Some(reader.source.location(name.start())),
            code: Vec::from_iter(lines.map(String::as_str)).join("\n"),
            inputs: Vec::new(),
            format: Format::Text,
            cases: None,
            known: known?,
        };
        Some(Test { info: Arc::new(info), body: Body::Program(Arc::new(program)) })
    })
}

fn program(reader: &mut Reader, entry: &ProgramEntry) -> Option<ProgramTest> {
    let name = &entry.name;
    reader.require(
        entry.build.is_some() || entry.run.is_some(),
        name,
        "a program needs `build`, `run` or both",
    )?;
    let parent = reader.source.path().parent().unwrap_or(Path::new(""));
    let directory = Path::new(".").join(parent).canonicalize();
    let directory = directory.map_or_else(
        |cause| reader.fail(name, format_args!("cannot find the set's directory: {cause}")),
        Some,
    )?;

    let [build, run, claim] = [&entry.build, &entry.run, &entry.claim]
        .map(|line| optional(line, |line| shell_line(reader, line)));
    let args = reader.each(entry.args.iter().flatten(), plain);
    let env = variables(reader, &entry.env);
    let environments = environments(reader, name, &entry.env, &entry.environments);
    let stdin = match (&entry.stdin, &entry.stdin_text) {
        (Some(_), Some(text)) => {
            reader.fail(text, "`stdin` and `stdin_text` both give the input: keep one")
        }
        (Some(file), None) => {
            let path = directory.join(file.as_str());
            let why = "there is no such file in the set's directory; for the input itself, write `stdin_text`";
            reader.require(path.is_file(), file, why).map(|()| Stdin::Path(path))
        }
        (None, Some(text)) => Some(Stdin::Bytes(text.as_bytes().into())),
        (None, None) => Some(Stdin::Null),
    };
    let files = paths(reader, &entry.files, |path| {
        (entry.build.is_none() && !directory.join(path).exists())
            .then_some("there is no such file in the set's directory")
    });
    let outputs = paths(reader, &entry.outputs, |path| {
        directory.join(path).is_dir().then_some("this is a directory: name each file")
    });
    let lines = optional(&entry.lines, |at| pattern(reader, at));
    let end = optional(&entry.exit, |at| ending(reader, at));
    let handled = reader.each(entry.handled.as_deref().unwrap_or_default(), ending);
    let [compares_stderr, is_silent, is_in_place] = [&entry.stderr, &entry.silent, &entry.in_place]
        .map(|flag| optional(flag, |at| reader.choice("value", at, &[true, false])));
    let trust = optional(&entry.trust, |at| {
        let why = "say in a sentence how the set reaches each target; reports repeat it";
        let is_reason = !["", "true", "false", "yes", "no"].contains(&at.trim());
        reader.require(is_reason, at, why).map(|()| at.trim().to_owned())
    });
    let project = optional(&entry.project, |at| {
        let root =
            directory.join(at.as_str()).canonicalize().ok().filter(|it| directory.starts_with(it));
        root.or_else(|| reader.fail(at, "expected a directory that holds the set, such as `..`"))
    });
    let tolerance = optional(&entry.tolerance, |written| tolerance(reader, name, written));
    let memory = optional(&entry.memory, |at| memory(reader, at));
    Some(ProgramTest {
        build: build?,
        run: run?,
        claim: claim?,
        args: args?,
        env: env?,
        environments: environments?,
        stdin: stdin?,
        files: files?,
        outputs: outputs?,
        lines: lines?,
        end: end?.unwrap_or(End::Exited(0)),
        handled: handled?,
        compares_stderr: compares_stderr? == Some(true),
        is_silent: is_silent? == Some(true),
        trust: trust?,
        project: project?,
        runs: if is_in_place? == Some(true) { Where::InPlace } else { Where::InCopies },
        tolerance: tolerance?,
        memory: memory?.unwrap_or(Some(DEFAULT_MEMORY)),
        directory,
    })
}

/// Text that the kernel can pass to a process.
pub(super) fn plain(reader: &mut Reader, at: &Text) -> Option<String> {
    reader
        .require(!at.contains('\0'), at, "a process cannot be given a NUL character")
        .map(|()| at.to_string())
}

fn shell_line(reader: &mut Reader, at: &Text) -> Option<String> {
    reader.require(!at.trim().is_empty(), at, "expected a shell line")?;
    plain(reader, at).map(|line| line.trim().to_owned())
}

fn variable(reader: &mut Reader, name: &Text, value: &Text) -> Option<(String, String)> {
    reader.identifier(name)?;
    let why = format_args!("the runner sets `{name}` for each target: choose another name");
    reader.require(!RESERVED.contains(&name.as_str()), name, why)?;
    Some((name.to_string(), plain(reader, value)?))
}

pub(super) fn variables(reader: &mut Reader, env: &Option<Map<Text>>) -> Option<Environment> {
    let pairs = env.iter().flat_map(|map| map.iter());
    reader.each(pairs, |reader, (name, value)| variable(reader, name, value))
}

/// The combinations of a `for`, in the entry that is called `owner`.
pub(super) fn environments(
    reader: &mut Reader,
    owner: &Text,
    env: &Option<Map<Text>>,
    lists: &Option<Map<Vec<Text>>>,
) -> Option<Vec<Environment>> {
    let choices =
        reader.each(lists.iter().flat_map(|map| map.iter()), |reader, (name, values)| {
            reader.require(!values.is_empty(), name, format_args!("`{name}` lists no value"))?;
            let is_fixed = env.as_ref().and_then(|env| env.get(name)).is_some();
            reader.require(!is_fixed, name, format_args!("`{name}` is in `env` too: keep one"))?;
            let mut seen = FxHashSet::default();
            reader.each(values, |reader, value| {
                reader.require(seen.insert(value.as_str()), value, "this value is listed twice")?;
                variable(reader, name, value)
            })
        })?;
    let why = format_args!("`for` has more than the limit of {MAX_ENVIRONMENTS} combinations");
    combinations(&choices, MAX_ENVIRONMENTS).or_else(|| reader.fail(owner, why))
}

fn paths(
    reader: &mut Reader,
    list: &Option<List>,
    fault: impl Fn(&Path) -> Option<&'static str>,
) -> Option<Vec<String>> {
    let mut seen = FxHashSet::default();
    reader.each(list.as_deref().unwrap_or_default(), |reader, at| {
        let path: PathBuf =
            Path::new(at.as_str()).components().filter(|part| *part != Component::CurDir).collect();
        let mut names =
            path.components().skip_while(|part| *part == Component::ParentDir).peekable();
        let is_plain =
            names.peek().is_some() && names.all(|part| matches!(part, Component::Normal(_)));
        reader.require(
            is_plain,
            at,
            "expected a path from the set's directory, such as `data/input.bin`",
        )?;
        reader.require(seen.insert(path.clone()), at, "this path is listed twice")?;
        fault(&path).map_or_else(|| Some(path.display().to_string()), |why| reader.fail(at, why))
    })
}

fn ending(reader: &mut Reader, at: &Text) -> Option<End> {
    let why = "expected an exit code from 0 to 255, or a signal such as `SIGABRT`";
    end(at).or_else(|| reader.fail(at, why))
}

/// `3`, `exit 3` or `SIGABRT`.
fn end(text: &str) -> Option<End> {
    let code = text.strip_prefix("exit ").unwrap_or(text).parse::<u8>().ok();
    let signal = || (1..32).find(|&signal| signal_name(signal).eq_ignore_ascii_case(text));
    code.map(|code| End::Exited(code.into()))
        .or_else(|| Some(End::Signalled { signal: signal()?, core_dumped: false }))
}

/// `512M`, `8G` or `2TiB`, in bytes.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.to_ascii_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    [('M', 20), ('G', 30), ('T', 40)].into_iter().find_map(|(unit, shift)| {
        text.strip_suffix(unit)?
            .trim()
            .parse::<u64>()
            .ok()?
            .checked_mul(1 << shift)
            .filter(|&bytes| bytes > 0)
    })
}

fn memory(reader: &mut Reader, at: &Text) -> Option<Option<u64>> {
    if at.as_str() == "none" {
        return Some(None);
    }
    let bytes = parse_size(at);
    bytes.map(Some).or_else(|| reader.fail(at, "expected a size such as `512M` or `8G`, or `none`"))
}
