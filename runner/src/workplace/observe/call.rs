//! A call of a compiler, as the kernel saw it: what it reads and writes, and what it was told of
//! the machine. The options are those of gcc's, rustc's and Go's manuals.

use crate::process::trace::Exec;
use crate::workplace::stamp::Stamp;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// gcc and clang under any prefix and version.
static C_DRIVER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+|gfortran)(-[0-9.]+)?(-posix|-win32)?$")
        .expect("the pattern is valid")
});

/// A linker that a build calls by itself, as in `ld -r`.
static LINKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.*-)?ld(\.\w+)?$").expect("the pattern is valid"));

/// These take the compiler as their first argument, and may never start it.
const CACHES: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

/// gcc's and clang's options whose value is the next argument.
const WITH_VALUE: [&str; 28] = [
    "-o",
    "-x",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-B",
    "-T",
    "-u",
    "-z",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-Xlinker",
    "-Xclang",
    "-mllvm",
    "-target",
    "-specs",
    "--specs",
    "--sysroot",
    "-isysroot",
    "--param",
];

/// rustc's, of those that builds use.
const RUST_WITH_VALUE: [&str; 17] = [
    "-o",
    "-C",
    "-L",
    "-l",
    "-A",
    "-W",
    "-D",
    "--cfg",
    "--check-cfg",
    "--crate-name",
    "--crate-type",
    "--edition",
    "--emit",
    "--extern",
    "--out-dir",
    "--target",
    "--cap-lints",
];

const LAST_HOLDS: [&str; 6] =
    ["-O", "-std=", "-ffp-contract=", "-fexcess-precision=", "-mfpmath=", "-Copt-level="];

/// With these, gcc and clang make no code.
const NO_CODE: [&str; 4] = ["-E", "-M", "-MM", "-fsyntax-only"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Language {
    /// And C++ and Fortran.
    C,
    Rust,
    /// Go's linker. Its compiler gets the same variables.
    Go,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub language: Language,
    /// The words that start the compiler.
    pub compiler: Vec<String>,
    /// The options that bear on the machine, each as one word.
    pub machine: Vec<String>,
    /// All options, each as one word with its value.
    pub options: Vec<String>,
    /// Whether it compiles a language in which a level makes a difference.
    pub has_source: bool,
    /// The C or C++ files, where it has any.
    pub sources: Vec<PathBuf>,
    /// What other calls made for it.
    pub inputs: Vec<PathBuf>,
    /// The files that it may write.
    pub outputs: Vec<PathBuf>,
    /// The same for calls that make the same files from the same ones.
    pub task: Stamp,
    pub exec: Exec,
}

pub(super) fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Call {
    pub fn of(exec: &Exec) -> Option<Self> {
        let name = file_name(&exec.file);
        let words = || exec.arguments.iter().skip(1).map(|it| it.to_string_lossy().into_owned());
        let first = words().next().unwrap_or_default();
        let file = exec.file.to_string_lossy().into_owned();
        let (name, compiler, skipped) = match &*name {
            _ if CACHES.contains(&&*name) => (file_name(&first), vec![first], 1),
            "zig" => (first.clone(), vec![file, first], 1),
            _ => (name, vec![file], 0),
        };
        let language = match &*name {
            "rustc" => Language::Rust,
            "link" if exec.file.ancestors().any(|it| it.ends_with("pkg/tool")) => Language::Go,
            _ if C_DRIVER.is_match(&name) || LINKER.is_match(&name) => Language::C,
            _ => return None,
        };
        let words = words().skip(skipped).flat_map(|word| expanded(word, language, exec));
        let (options, files) = split(words, language);
        let mut call = Self {
            language,
            compiler,
            machine: Vec::new(),
            options,
            has_source: true,
            sources: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            task: Stamp::of(&()),
            exec: exec.clone(),
        };
        match language {
            Language::C => call.read_c(&files),
            Language::Rust => call.read_rust(&files),
            Language::Go => call.outputs.extend(call.last("-o").map(|it| call.path(it))),
        }
        call.inputs.extend(call.for_linker());
        call.task = Stamp::of(&(&files, &call.outputs));
        Some(call)
    }

    /// The values of an option, which is given with the `=` of a long one.
    pub fn values<'a>(&'a self, option: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.options.iter().filter_map(move |word| word.strip_prefix(option))
    }

    pub fn last<'a>(&'a self, option: &'a str) -> Option<&'a str> {
        self.values(option).next_back()
    }

    fn has(&self, option: &str) -> bool {
        self.options.iter().any(|word| word == option)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.exec.directory.join(name)
    }

    /// The libraries that `-l` names, of those in the directories that `-L` names.
    fn libraries(&self) -> Vec<PathBuf> {
        let bare = |value: &str| value.rsplit('=').next().unwrap_or_default().to_owned();
        let directories = Vec::from_iter(self.values("-L").map(|it| self.path(&bare(it))));
        let find = |name: String| {
            let names = ["so", "a"].map(|extension| format!("lib{name}.{extension}"));
            let mut paths =
                directories.iter().flat_map(|it| names.iter().map(|name| it.join(name)));
            paths.find(|path| path.is_file())
        };
        self.values("-l").map(bare).filter_map(find).collect()
    }

    /// The objects and archives among the words that an option hands to the linker.
    fn for_linker(&self) -> Vec<PathBuf> {
        let options = ["-Wl,", "-Xlinker=", "-Clink-arg=", "-Clink-args="];
        let words = options.into_iter().flat_map(|it| self.values(it));
        let words = words.flat_map(|it| it.split([',', ' ']));
        let files = words.filter(|it| it.ends_with(".o") || it.ends_with(".a"));
        files.map(|it| self.path(it)).filter(|it| it.is_file()).collect()
    }

    fn read_c(&mut self, files: &[String]) {
        self.machine = machine_options(&self.options, Language::C);
        let is_source = |file: &&String| {
            let name = file_name(file);
            let made = ["o", "obj", "a", "so", "lo", "s", "S", "bc"];
            !name.split('.').skip(1).any(|extension| made.contains(&extension))
        };
        let (sources, made): (Vec<_>, Vec<_>) = files.iter().partition(is_source);
        self.has_source = !sources.is_empty() && !LINKER.is_match(&file_name(&self.compiler[0]));
        self.sources = sources.into_iter().map(|it| self.path(it)).collect();
        self.inputs = made.into_iter().map(|it| self.path(it)).chain(self.libraries()).collect();
        let each = |extension| {
            let name = |file: &String| Path::new(&file_name(file)).with_extension(extension);
            Vec::from_iter(files.iter().map(|file| self.exec.directory.join(name(file))))
        };
        self.outputs = match self.last("-o") {
            _ if files.is_empty() || NO_CODE.iter().any(|option| self.has(option)) => Vec::new(),
            Some(output) => vec![self.path(output)],
            None if self.has("-S") => each("s"),
            None if self.has("-c") => each("o"),
            None => vec![self.path("a.out")],
        };
    }

    fn read_rust(&mut self, files: &[String]) {
        self.machine = machine_options(&self.options, Language::Rust);
        let crates = self.values("--extern=").filter_map(|it| it.split_once('='));
        let crates = crates.filter(|(_, file)| file.ends_with(".rlib")).map(|it| self.path(it.1));
        self.inputs = crates.chain(self.libraries()).collect();
        let stem = files.first().and_then(|it| Path::new(it).file_stem()?.to_str());
        let Some(name) = self.last("--crate-name=").or(stem) else { return };
        let name = format!("{name}{}", self.last("-Cextra-filename=").unwrap_or_default());
        let directory = self.path(self.last("--out-dir=").unwrap_or_default());
        let libraries = ["rlib", "a", "so"].map(|it| format!("lib{}.{it}", name.replace('-', "_")));
        let programs = ["", ".wasm", ".exe"].map(|extension| format!("{name}{extension}"));
        self.outputs = match self.last("-o") {
            _ if self.options.iter().any(|it| it.starts_with("--print")) => Vec::new(),
            Some(output) => vec![self.path(output)],
            None => programs.iter().chain(&libraries).map(|it| directory.join(it)).collect(),
        };
    }

    /// The compiler, what it was told of the machine, and its first source.
    pub fn in_short(&self) -> String {
        let name = if self.language == Language::Go {
            let value = |name| Some(format!("{name}={} ", self.exec.variable(name)?.display()));
            String::from_iter(["GOARCH", "GOAMD64"].into_iter().filter_map(value)) + "go"
        } else {
            file_name(&self.compiler[0])
        };
        let words = [name].into_iter().chain(self.machine.iter().cloned());
        Vec::from_iter(words.chain(self.sources.first().map(file_name))).join(" ")
    }

    /// The options that no later one overrides.
    pub fn in_force(&self) -> impl Iterator<Item = &String> {
        let holds = |&(place, option): &(usize, &String)| {
            let later = &self.options[place + 1..];
            setting(option).is_none_or(|own| later.iter().all(|it| setting(it) != Some(own)))
        };
        self.options.iter().enumerate().filter(holds).map(|(_, option)| option)
    }

    /// The compiler and the options in force, but for those that only say where files lie.
    pub fn without_paths(&self) -> Vec<String> {
        let is_place = |it: &str| it.contains('/') || it.starts_with("-o") || it.starts_with("-M");
        self.compiler.iter().chain(self.in_force().filter(|it| !is_place(it))).cloned().collect()
    }

    pub fn links_a_program(&self) -> bool {
        self.language == Language::C && !["-c", "-S", "-r", "-shared"].iter().any(|it| self.has(it))
    }

    /// Whether what it makes is for Cargo to run on the host.
    pub fn is_for_cargo(&self) -> bool {
        self.last("--crate-name=").is_some_and(|name| name.starts_with("build_script_"))
            || self.last("--crate-type=") == Some("proc-macro")
    }
}

/// What an option sets, if the last of its kind decides that alone.
pub(super) fn setting(option: &str) -> Option<&str> {
    let switch = || {
        let name = option.strip_prefix("-f").filter(|it| !it.contains('='))?;
        Some(name.strip_prefix("no-").unwrap_or(name))
    };
    LAST_HOLDS.into_iter().find(|it| option.starts_with(it)).or_else(switch)
}

/// `@file` stands for the words in that file.
fn expanded(word: String, language: Language, exec: &Exec) -> Vec<String> {
    let file = word.strip_prefix('@').map(|name| exec.directory.join(name));
    match file.filter(|it| it.is_file()).and_then(|it| std::fs::read_to_string(it).ok()) {
        Some(text) if language == Language::Rust => text.lines().map(str::to_owned).collect(),
        Some(text) => shlex::split(&text).unwrap_or_default(),
        None => vec![word],
    }
}

/// The options, each joined with its value, and the other words.
pub(super) fn split(
    words: impl IntoIterator<Item = String>,
    language: Language,
) -> (Vec<String>, Vec<String>) {
    let with_value = if language == Language::C { &WITH_VALUE[..] } else { &RUST_WITH_VALUE };
    let (mut words, mut options, mut files) = (words.into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        if with_value.contains(&&*word) {
            let joint = if word.len() > 2 { "=" } else { "" };
            let word = if word == "-target" { "--target" } else { &word };
            options.push(format!("{word}{joint}{}", words.next().unwrap_or_default()));
        } else if word.starts_with('-') && word != "-" {
            options.push(word);
        } else {
            files.push(word);
        }
    }
    (options, files)
}

pub(super) fn machine_options(options: &[String], language: Language) -> Vec<String> {
    let is_for_machine = |word: &&String| match language {
        Language::C => word.starts_with("-m") && !word.starts_with("-mllvm"),
        Language::Rust | Language::Go => word.starts_with("-Ctarget"),
    } || word.starts_with("--target=");
    let plain = |word: &String| word.replace("-Ctarget_", "-Ctarget-");
    options.iter().filter(is_for_machine).map(plain).collect()
}
