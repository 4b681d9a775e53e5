//! Reads the command lines of the compilers that a build starts.

use super::subject::Invocation;
use regex::Regex;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    C,
    Cpp,
    Rust,
    Go,
}

impl Language {
    /// A header counts as C.
    pub fn of(file: &Path) -> Option<Self> {
        Some(match file.extension()?.to_str()? {
            "c" | "h" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "C" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "rs" => Self::Rust,
            "go" => Self::Go,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// The driver of GCC or Clang, about to compile or link.
    Cc,
    Rustc,
    Cargo,
    /// The `go` command, about to build.
    Go,
    GoLinker,
}

impl Tool {
    pub fn of(invocation: &Invocation) -> Option<Self> {
        static DRIVER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(^|-)(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[0-9.]+)?$").expect("valid")
        });
        let name = invocation.program.file_name()?.to_str()?;
        let has = |words: &[&str]| invocation.args.iter().any(|arg| is_among(arg, words));
        match name {
            "rustc" => crate_root(invocation).map(|_| Self::Rustc),
            "cargo" => has(&["build", "test", "run"]).then_some(Self::Cargo),
            "go" => has(&["build", "test", "run", "install"]).then_some(Self::Go),
            "link" => has(&["-importcfg"]).then_some(Self::GoLinker),
            // It only starts the real driver.
            "musl-gcc" => None,
            _ => (DRIVER.is_match(name) && !has(&["-cc1", "-cc1as", "-E", "-M", "-MM"]))
                .then_some(Self::Cc),
        }
    }
}

pub fn is_among(arg: &OsStr, words: &[&str]) -> bool {
    words.iter().any(|word| arg == *word)
}

/// The file at which rustc starts, unless the crate only serves the build.
pub fn crate_root(rustc: &Invocation) -> Option<PathBuf> {
    let serves_build =
        |arg: &OsString| arg == "proc-macro" || arg.as_encoded_bytes().starts_with(b"build_script");
    let file = rustc.args.iter().find(|arg| Language::of(arg.as_ref()) == Some(Language::Rust))?;
    let file = rustc.dir.join(file).canonicalize().ok()?;
    (!rustc.args.iter().any(serves_build)).then_some(file)
}

/// One C or C++ file, with all that decides what the preprocessor makes of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit {
    pub source: PathBuf,
    pub language: Language,
    pub compiler: PathBuf,
    pub dir: PathBuf,
    pub options: Vec<OsString>,
}

/// Options whose value is the next argument, and which the preprocessor needs.
const READING: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-target",
    "-specs",
    "-x",
    "-Xclang",
    "--param",
    "-B",
];

/// Options whose value is the next argument, and which say what to write or to link.
const WRITING: &[&str] = &["-o", "-MF", "-MT", "-MQ", "-Xlinker", "-l", "-L", "-T", "-u", "-z"];

/// The files under `root` that a C compiler is to compile, each with its place among the arguments.
pub fn units(cc: &Invocation, root: &Path) -> Vec<(usize, Unit)> {
    let (mut options, mut sources) = (Vec::new(), Vec::new());
    let mut args = cc.args.iter().enumerate();
    while let Some((place, arg)) = args.next() {
        let starts = |text: &str| arg.as_encoded_bytes().starts_with(text.as_bytes());
        if is_among(arg, READING) {
            options.extend([arg].into_iter().chain(args.next().map(|(_, value)| value)).cloned());
        } else if is_among(arg, WRITING) {
            args.next();
        } else if !starts("-") {
            sources.push((place, arg));
        } else if arg != "-c" && !["-M", "-o", "-l", "-L", "-W", "-g"].into_iter().any(starts) {
            options.push(arg.clone());
        }
    }
    let is_cpp_driver = cc.program.to_string_lossy().contains("++");
    let unit = |(place, name): (usize, &OsString)| {
        let source = cc.dir.join(name).canonicalize().ok()?;
        let language = match Language::of(&source)? {
            Language::C if !is_cpp_driver => Language::C,
            Language::C | Language::Cpp => Language::Cpp,
            Language::Rust | Language::Go => return None,
        };
        // What CMake and Autoconf compile to learn about the compiler.
        let is_a_check = source.iter().any(|part| is_among(part, &["CMakeFiles", "conftest.c"]));
        let (compiler, dir, options) = (cc.program.clone(), cc.dir.clone(), options.clone());
        (source.starts_with(root) && !is_a_check)
            .then_some((place, Unit { source, language, compiler, dir, options }))
    };
    sources.into_iter().filter_map(unit).collect()
}

/// A C compiler's arguments for a file that has been through the preprocessor already.
pub fn without_definitions(args: Vec<OsString>) -> Vec<OsString> {
    let (mut kept, mut args) = (Vec::new(), args.into_iter());
    while let Some(arg) = args.next() {
        if is_among(&arg, &["-D", "-include", "-imacros"]) {
            args.next();
        } else if !arg.as_encoded_bytes().starts_with(b"-D") {
            kept.push(arg);
        }
    }
    kept
}
