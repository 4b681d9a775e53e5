//! Compiler files: how another language spells ours, and how to build and read its harness.
//!
//! Reading one runs none of its lines.

mod construct;
mod file;
mod spelling;
mod template;
mod traps;
mod wire;

pub use construct::Construct;
pub use spelling::{Choice, Means, Spelling, uses};
pub use template::{Part, Slot, Template};
pub use traps::{Refusals, Traps};
pub use wire::{File as CompilerFile, Order};

use crate::lang::{self, Expr, Node, Program, Type, Use};
use crate::model::{Arm, Error, Opt, Result};
use crate::source::{Source, yaml};
use include_dir::{Dir, include_dir};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/targets/compilers");

/// The name of the compiler that needs no file.
const CRANELIFT: &str = "cranelift";

/// A longer chain of `extends` is surely a circle.
const MOST_BASES: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Compiler {
    /// The name of its file, without the extension.
    pub name: String,
    pub about: String,
    /// A shell line that prints its version.
    pub version: Option<String>,
    /// A shell line that prints the types that it does not have on a target.
    pub lacks: Option<String>,
    /// The name of the file that the harness is written to.
    pub source: String,
    pub build: String,
    /// A shell line that starts the harness, where `$OUT` is no binary.
    pub run: Option<String>,
    /// How `run` reaches each target, where that is not through `$RUN`.
    pub trust: Option<String>,
    /// `$OPT` at each level. Without any, the compiler has one level.
    pub opts: BTreeMap<Opt, String>,
    pub env: BTreeMap<String, String>,
    /// `$HERE`: the directory of the file that gave `build`, unless that is built in.
    pub directory: Option<PathBuf>,
    pub spelling: Spelling,
    /// What the language can be made to evaluate while compiling.
    pub constant: Option<Spelling>,
    pub harness: Harness,
    pub traps: Traps,
    pub refusals: Refusals,
    pub proofs: BTreeMap<Arm, Proof>,
    /// A shell line that prints how many checks of `$KIND` a build has left in its code.
    pub checks: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Harness {
    pub code: Template,
    /// So many versions go inside each copy of this.
    pub group: Option<(usize, Template)>,
    pub entry: Option<Template>,
    pub case: Option<Template>,
    /// Whether it may hold its output back when it is given no argument.
    pub buffered: bool,
    /// What it says as it dies when the traps that it survived have used up its stack.
    pub out_of_stack: Option<regex::Regex>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// The harness marks each case that counts.
    Marked,
    /// This shell line prints the count after a build.
    Counted(String),
}

/// What a compiler's own rules make of a program.
#[derive(Clone, Debug)]
pub enum Meaning {
    Ours,
    /// The program from which its claims come.
    Own(Program),
    /// It uses an operator about which nothing is claimed.
    Unclaimed,
}

impl Compiler {
    /// This compiler on a target where it does not have `types`.
    pub fn without(&self, types: &[Type]) -> Self {
        let mut narrowed = self.clone();
        for spelling in narrowed.constant.iter_mut().chain([&mut narrowed.spelling]) {
            spelling.types.retain(|ty, _| !types.contains(ty));
        }
        narrowed
    }

    pub fn meaning(&self, program: &Program) -> Meaning {
        let (mut changed, mut unclaimed) = (false, false);
        let own =
            program.substitute(|used| match self.spelling.operator(used)?.means.as_ref()? {
                Means::Agree => {
                    unclaimed = true;
                    None
                }
                Means::Expression(programs) => {
                    programs.get(used).inspect(|_| changed = true).cloned()
                }
            });
        match (unclaimed, changed) {
            (true, _) => Meaning::Unclaimed,
            (false, true) => Meaning::Own(own),
            (false, false) => Meaning::Ours,
        }
    }
}

/// The use of an operator that an expression is, if it is one.
pub fn use_of(expr: &Expr) -> Option<Use> {
    let Node::Op(op, operands) = &expr.node else { return None };
    Some(Use { op: *op, operands: operands.iter().map(Expr::ty).collect(), result: expr.ty() })
}

/// The compilers of a run.
#[derive(Clone, Debug)]
pub struct Compilers {
    pub cranelift: bool,
    pub files: Vec<Arc<Compiler>>,
}

impl Default for Compilers {
    /// Cranelift alone.
    fn default() -> Self {
        Self { cranelift: true, files: Vec::new() }
    }
}

impl Compilers {
    /// Reads the words of `--compiler`: names, or paths of compiler files.
    pub fn select(words: &[String]) -> Result<Self> {
        let mut chosen = Self { cranelift: words.is_empty(), files: Vec::new() };
        let words: Vec<_> = words.iter().map(|word| word.trim()).collect();
        for (_, &word) in
            words.iter().enumerate().filter(|(place, word)| !words[..*place].contains(word))
        {
            if word.eq_ignore_ascii_case(CRANELIFT) {
                chosen.cranelift = true;
                continue;
            }
            let compiler = read(word, Path::new(""), 0)?;
            if compiler.name == CRANELIFT
                || chosen.files.iter().any(|other| other.name == compiler.name)
            {
                return Err(Error::new(format!(
                    "two compilers are called `{}`: rename the file {word}",
                    compiler.name
                )));
            }
            chosen.files.push(Arc::new(compiler));
        }
        Ok(chosen)
    }
}

/// The names of the compiler files that are built in.
pub fn built_in() -> Vec<&'static str> {
    let mut names: Vec<_> =
        BUILT_IN.files().filter_map(|file| file.path().file_stem()?.to_str()).collect();
    names.sort_unstable();
    names
}

/// `word` is a built-in name, or a path from `directory`.
fn read(word: &str, directory: &Path, depth: usize) -> Result<Compiler> {
    let path = directory.join(word);
    let (source, directory) = match BUILT_IN.get_file(format!("{}.yaml", word.to_lowercase())) {
        Some(file) => (Source::new(file.path(), String::from_utf8_lossy(file.contents())), None),
        None if path.is_file() || word.contains(['/', '.']) => {
            (Source::read(&path)?, path.parent())
        }
        None => {
            let names = [&[CRANELIFT][..], &built_in()].concat();
            let guess = lang::did_you_mean(word, names.iter().copied());
            return Err(Error::new(format!(
                "unknown compiler `{word}`: give a file or one of {}{guess}",
                names.join(", ")
            )));
        }
    };
    let written: wire::File = yaml::parse(&source)?;
    let mut base = match &written.extends {
        None => Compiler::default(),
        Some(name) if depth == MOST_BASES => {
            return Err(source.error(name.span(&source), "this file extends itself"));
        }
        Some(name) => read(name, directory.unwrap_or(Path::new("")), depth + 1).map_err(
            |error| match error {
                Error::Message(why) => source.error(name.span(&source), why),
                placed => placed,
            },
        )?,
    };
    base.name = source.path().file_stem().unwrap_or_default().display().to_string();
    if let Some(directory) =
        directory.filter(|_| written.build.is_some() || base.directory.is_none())
    {
        let directory =
            std::path::absolute(Path::new(".").join(directory)).map(|it| it.components().collect());
        base.directory =
            Some(directory.map_err(|cause| Error::io("find the working directory", cause))?);
    }
    file::resolve(&written, &source, base)
}
