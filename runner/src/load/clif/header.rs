//! The `test`, `set` and `target` lines at the top of a file.
//!
//! `cranelift-reader` checks each setting, but the lines are walked here: it gives no sign of
//! whether `opt_level` was set, and drops the lines of backends that are not built in.

use super::lines::code_of;
use crate::clif::Isa;
use crate::load::reader::Reader;
use crate::model::Flag;
use crate::source::yaml;
use cranelift_codegen::isa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_reader::{Location, ParseError, parse_option};
use std::fmt;
use target_lexicon::Triple;

/// The commands of `clif-util test`, from `new_subtest` in `cranelift-filetests`.
const COMMANDS: [&str; 12] = [
    "run",
    "interpret",
    "alias-analysis",
    "cat",
    "compile",
    "domtree",
    "inline",
    "optimize",
    "print-cfg",
    "safepoint",
    "unwind",
    "verifier",
];

/// Each builds the whole file again. Cranelift's own tests have fewer than 30.
const MAX_TARGET_LINES: usize = 256;

/// 8 MiB after each block, so that a few blocks stay within the reach of a call on aarch64.
const MAX_PADDING: (&str, u8) = ("bb_padding_log2_minus_one", 24);

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// `test run`
    pub run: bool,
    /// `test interpret`
    pub interpret: bool,
    /// With none, the file is for every target.
    pub targets: Vec<TargetLine>,
    /// Every `set`, for a target that no line names.
    pub settings: Vec<Flag>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetLine {
    /// `None` for one that no guest is built for, such as Pulley.
    pub isa: Option<Isa>,
    /// The `set` lines above it.
    pub settings: Vec<Flag>,
    /// The words after its ISA.
    pub features: Vec<Flag>,
}

/// Reads the header, and gives the number of lines that it takes.
pub(super) fn read(reader: &mut Reader) -> Option<(Header, u32)> {
    let (mut header, mut taken) = (Header::default(), 0);
    let (mut has_command, mut dangling) = (false, None);
    for line in reader.source.text().lines() {
        let code = code_of(line);
        let mut words = code.split_whitespace();
        match words.next() {
            None => {}
            Some("test") => {
                has_command = true;
                match (words.next().unwrap_or_default(), words.next()) {
                    ("run", None) => header.run = true,
                    ("interpret", None) => header.interpret = true,
                    (name @ ("run" | "interpret"), Some(option)) => {
                        return reader
                            .fail_at(option, format_args!("`test {name}` has no options"));
                    }
                    (name, _) if COMMANDS.contains(&name) => {}
                    (name, _) => {
                        return reader.fail_at(code, yaml::unknown("test", name, COMMANDS));
                    }
                }
            }
            Some("set") => {
                for flag in flags(reader, words, &mut settings::builder())? {
                    header.settings.retain(|earlier| earlier.name != flag.name);
                    header.settings.push(flag);
                }
                dangling = Some(code).filter(|_| !header.targets.is_empty());
            }
            Some("target") if header.targets.len() == MAX_TARGET_LINES => {
                let why = format_args!("a file has at most {MAX_TARGET_LINES} `target` lines");
                return reader.fail_at(code, why);
            }
            Some("target") => {
                header.targets.push(target(reader, code, &header.settings)?);
                dangling = None;
            }
            Some(_) => break,
        }
        taken += 1;
    }
    if let Some(line) = dangling {
        return reader
            .fail_at(line, "this has no effect: `set` applies to the `target` lines below it");
    }
    // `clif-util run` takes a file with no command, and so do bug reports.
    header.run |= !has_command;
    Some((header, taken))
}

fn target(reader: &mut Reader, line: &str, settings: &[Flag]) -> Option<TargetLine> {
    let mut words = line.split_whitespace().skip(1);
    let Some(name) = words.next() else {
        return reader.fail_at(line, "expected an ISA, such as `target aarch64`");
    };
    let triple = match name.parse::<Triple>() {
        Ok(triple) => triple,
        Err(cause) => return reader.fail_at(name, format_args!("`{name}` is no target: {cause}")),
    };
    // Cranelift panics when asked for the backend of some other triples, such as `aarch64_be`.
    let (isa, features) = match Isa::of_parsed(&triple).map(|isa| (isa, isa::lookup(triple))) {
        Some((isa, Ok(mut backend))) => {
            let features = flags(reader, words, &mut backend)?;
            // RISC-V refuses to go without a part of its base.
            if features.iter().any(|flag| flag.value != "true")
                && let Err(cause) = backend.finish(settings::Flags::new(settings::builder()))
            {
                return reader.fail_at(line, cause);
            }
            (Some(isa), features)
        }
        _ => (None, Vec::new()),
    };
    Some(TargetLine { isa, settings: settings.to_vec(), features })
}

fn flags<'a>(
    reader: &mut Reader,
    words: impl Iterator<Item = &'a str>,
    builder: &mut dyn Configurable,
) -> Option<Vec<Flag>> {
    reader.each(words, |reader, word| {
        if let Err(error) = parse_option(word, builder, Location::default()) {
            return reader.fail_at(word, ParseError::from(error).message);
        }
        let (name, value) = word.split_once('=').unwrap_or((word, "true"));
        if name == MAX_PADDING.0 && value.parse().is_ok_and(|log: u8| log > MAX_PADDING.1) {
            return reader
                .fail_at(word, format_args!("the limit of `{name}` is {}", MAX_PADDING.1));
        }
        Some(Flag { name: name.to_owned(), value: value.to_owned() })
    })
}

/// A flag as a word of a `set` or `target` line.
fn word(flag: &Flag) -> String {
    match flag.value.as_str() {
        "true" => flag.name.clone(),
        value => format!("{}={value}", flag.name),
    }
}

impl TargetLine {
    /// Its features, and those of its settings that another line of its ISA lacks.
    pub fn detail(&self, header: &Header) -> String {
        let peers = || header.targets.iter().filter(|line| line.isa == self.isa);
        let own = self.settings.iter().filter(|flag| peers().any(|p| !p.settings.contains(flag)));
        Vec::from_iter(self.features.iter().chain(own).map(word)).join(" ")
    }
}

/// The lines that would be read as this header, less those of ISAs that have no guest.
impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (wanted, command) in [(self.interpret, "interpret"), (self.run, "run")] {
            if wanted {
                writeln!(f, "test {command}")?;
            }
        }
        let defaults = settings::Flags::new(settings::builder());
        let mut set: &[Flag] = &[];
        for line in &self.targets {
            let Some(isa) = line.isa else { continue };
            let dropped = |name| {
                let has = |flags: &[Flag]| flags.iter().any(|flag| flag.name == name);
                has(set) && !has(&line.settings)
            };
            for default in defaults.iter().filter(|default| dropped(default.name)) {
                writeln!(f, "set {}={}", default.name, default.value_string())?;
            }
            for flag in line.settings.iter().filter(|flag| !set.contains(flag)) {
                writeln!(f, "set {}", word(flag))?;
            }
            set = &line.settings;
            let features: String = line.features.iter().map(|f| format!(" {}", word(f))).collect();
            writeln!(f, "target {isa}{features}")?;
        }
        let for_all = self.settings.iter().filter(|_| self.targets.is_empty());
        for_all.into_iter().try_for_each(|flag| writeln!(f, "set {}", word(flag)))
    }
}
