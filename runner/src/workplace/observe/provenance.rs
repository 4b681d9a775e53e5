//! Where a compiled file comes from, and so whether it is the target's code.

use super::binary::{self, Binary, Identity, header};
use super::call::{Call, file_name};
use super::ledger::Origin;
use super::level::{self, Level};
use super::seen::{Flaw, Program, Seen};
use super::tools::is_probe;
use crate::process::trace::Exec;
use crate::process::{End, Monitor};
use crate::target::Libc;
use crate::workplace::Workplace;
use crate::workplace::machine::real_path;
use crate::workplace::stamp::Stamp;
use object::elf::ELFMAG;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A program that these copy is as old as it was.
const COPIERS: [&str; 2] = ["cp", "install"];

/// Compiled files, each with its recipes.
#[derive(Debug, Default)]
pub struct Code(FxHashMap<Identity, Vec<Stamp>>);

impl Code {
    /// Two levels of optimisation may give the same bytes, so the recipes count too.
    pub fn is_made_like(&self, other: &Self) -> bool {
        let is_alike = |(identity, own): (&Identity, &Vec<Stamp>)| {
            other.0.get(identity).is_some_and(|others| own.iter().any(|it| others.contains(it)))
        };
        self.0.len() == other.0.len() && self.0.iter().all(is_alike)
    }
}

impl Workplace {
    /// What a compiled file is to the target, unless it is a tool of this machine.
    pub(super) fn program(&self, file: &Path, header: &[u8], is_declared: bool) -> Option<Program> {
        let target = self.toolchain.target();
        let is_code = target.is_code(header);
        let is_foreign = is_code && !target.arch().is_host();
        if !(is_code || header.starts_with(&ELFMAG))
            || !(is_declared || is_foreign || !self.is_installed(file))
        {
            return None;
        }
        let binary = is_code.then(|| self.ledger().binary(file)).flatten();
        let known = binary.and_then(|it| self.ledger().origin(it.identity).cloned());
        let origin = match (self.made_elsewhere(file), known) {
            (Some(level), known) if known.is_none() || self.home.is_users_build(file) => {
                (!self.is_listed(file) || !target.is_base_level())
                    .then(|| Origin { level, call: file_name(file) })
            }
            (_, known) => known,
        };
        let is_known_libc = matches!(target.libc(), Libc::Glibc | Libc::Musl);
        let flaw = match origin.as_ref().map_or(Level::Unknown, |it| it.level) {
            _ if !is_code => Some(Flaw::OtherIsa),
            Level::ForCargo => return None,
            _ if is_known_libc && binary?.libc.is_some_and(|it| it != target.libc()) => {
                Some(Flaw::OtherLibc)
            }
            Level::At => None,
            Level::Unknown if target.is_base_level() => None,
            level => Some(Flaw::Level(level)),
        };
        Some(Program { file: file.into(), flaw, origin, is_declared })
    }

    /// The same for programs that have the same code and data.
    pub fn identity(&self, program: &Path) -> Option<Identity> {
        self.ledger().binary(program).map(|it| it.identity)
    }

    /// What the compiled files of the user's are that ran in these lines, and how each may have been
    /// made. `None` unless a call was seen to make each program.
    pub fn code_that_ran(&self, lines: &[&Seen]) -> Option<Code> {
        let mut code = Code::default();
        for file in lines.iter().flat_map(|it| it.code()).filter(|it| !self.is_installed(it)) {
            let is_program = || lines.iter().flat_map(|it| it.programs()).any(|it| it == file);
            let identity = self.identity(file);
            let recipes = identity.map(|it| self.ledger().recipes(it).to_vec()).unwrap_or_default();
            match identity.filter(|_| !recipes.is_empty()) {
                Some(identity) if !is_probe(file) => _ = code.0.insert(identity, recipes),
                None if is_program() => return None,
                _ => {}
            }
        }
        (!code.0.is_empty()).then_some(code)
    }

    /// An installed program that is started where one of its name has just been built, for want of `./`.
    pub(super) fn namesake(&self, exec: &Exec) -> Option<Program> {
        let built = exec.directory.join(exec.file.file_name()?);
        let is_built = self.is_installed(&exec.file)
            && self.program(&built, &header(&built), false)?.is_targets();
        let flaw = Some(Flaw::Namesake);
        is_built.then(|| Program {
            file: exec.file.clone(),
            flaw,
            origin: None,
            is_declared: false,
        })
    }

    /// A library that it has loaded is a part of a program, whether or not it was linked with that one.
    pub(super) fn add_libraries(&self, program: &mut Program, libraries: &[PathBuf]) {
        let is_own =
            |it: &&PathBuf| !self.is_installed(it) && self.toolchain.target().is_code(&header(it));
        for library in libraries.iter().filter(is_own) {
            self.note_use(library);
            let binary = self.ledger().binary(library);
            let known = binary.and_then(|it| self.ledger().origin(it.identity).cloned());
            let origin = known.or_else(|| self.unknown_input(library));
            if let Some(origin) = origin.filter(|it| it.level > Level::At && program.is_targets()) {
                (program.flaw, program.origin) = (Some(Flaw::Level(origin.level)), Some(origin));
            }
        }
    }

    /// Whether a file was there before this variant's lines began, and if so since when.
    pub(super) fn made_elsewhere(&self, file: &Path) -> Option<Level> {
        let real = real_path(file).filter(|real| !self.is_installed(real))?;
        if real.starts_with(self.home.path()) {
            return self.home.is_users_build(&real).then_some(Level::Prebuilt);
        }
        match real.metadata().and_then(|about| about.modified()).ok()? {
            written if written >= self.began() => None,
            written if written >= self.run_began => Some(Level::Borrowed),
            _ => Some(Level::Prebuilt),
        }
    }

    /// Whether the user names it as an input.
    pub(super) fn is_listed(&self, file: &Path) -> bool {
        let original = self.home.original_of(file).unwrap_or_else(|| file.into());
        self.project.lists(&original)
    }

    pub(super) fn note_copies(&self, exec: &Exec) {
        let is_copier = COPIERS.contains(&&*file_name(&exec.file));
        let files = exec.arguments.iter().skip(1).filter(|_| is_copier);
        // The last is where they go.
        for file in files.rev().skip(1).map(|name| exec.directory.join(name)) {
            let is_program = file.metadata().is_ok_and(|about| about.mode() & 0o100 != 0);
            let is_library = file_name(&file).contains(".so");
            let program =
                (is_program && !is_library).then(|| self.program(&file, &header(&file), false));
            let origin = program.flatten().and_then(|it| it.origin);
            if let Some((binary, origin)) =
                Binary::read(&file).zip(origin.filter(Origin::is_elsewhere))
            {
                self.ledger().built(binary.identity, origin);
            }
        }
    }

    /// Enters what a compiler has made in the ledger.
    pub(super) fn compiled(&self, call: &Call, end: End, monitor: &Monitor) {
        let target = self.toolchain.target();
        let is_targets = |file: &&PathBuf| {
            let header = header(file);
            !header.is_empty() && (!header.starts_with(&ELFMAG) || target.is_code(&header))
        };
        let outputs = Vec::from_iter(call.outputs.iter().filter(is_targets));
        if outputs.is_empty() {
            return;
        }
        self.note_sources_outside(call);
        if outputs.iter().any(|it| self.outside(it).is_some()) {
            self.ledger().built_outside();
        }
        let own = if end.is_success() { level::of(call, target, monitor) } else { Level::Stale };
        let mut origin = Origin { level: own, call: call.in_short() };
        let inputs = call.inputs.iter().filter(|input| !self.is_installed(input));
        let mut recipes = Vec::new();
        for input in inputs.filter(|_| own != Level::ForCargo) {
            // Rust's static libraries are known as a whole.
            let whole = Binary::read(input)
                .map(|it| it.identity)
                .filter(|&it| self.ledger().origin(it).is_some());
            let unknown = LazyCell::new(|| self.unknown_input(input));
            for part in whole.map_or_else(|| binary::parts(input), |it| vec![it]) {
                recipes.extend(self.ledger().recipes(part).last().copied());
                let known = self.ledger().origin(part).cloned();
                let part = known.or_else(|| (*unknown).clone());
                origin = part.filter(|it| it.level > origin.level).unwrap_or(origin);
            }
        }
        let recipe = Stamp::of(&(call.without_paths(), recipes));
        for output in outputs.into_iter().filter_map(|file| Binary::read(file)) {
            self.ledger().made_by(output.identity, recipe);
            self.ledger().built(output.identity, origin.clone());
        }
    }

    /// Where a path really leads, if that is not into the home.
    fn outside(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok().filter(|real| !real.starts_with(self.home.path()))
    }

    /// A crate beside the project is not copied, so nothing else would see it change. Nor is what a
    /// build script takes from there.
    fn note_sources_outside(&self, call: &Call) {
        let package = call.exec.variable("CARGO_MANIFEST_DIR").map(Path::new);
        let Some(package) = package.filter(|it| !self.home.is_in_place() && !self.is_installed(it))
        else {
            return;
        };
        let files_outside = |top: &Path| {
            let is_source = |it: &walkdir::DirEntry| {
                it.depth() == 0
                    || it.file_name() != ".git" && !it.path().join("CACHEDIR.TAG").exists()
            };
            let entries = self
                .outside(top)
                .into_iter()
                .flat_map(move |it| walkdir::WalkDir::new(it).into_iter().filter_entry(is_source));
            entries
                .flatten()
                .filter(|it| it.file_type().is_file())
                .map(walkdir::DirEntry::into_path)
        };
        files_outside(package).for_each(|it| self.ledger().used(&it));
        let script = call.exec.arguments.iter().map(|it| call.exec.directory.join(it));
        let script =
            script.filter(|it| call.is_for_cargo() && it.extension().is_some_and(|it| it == "rs"));
        for text in script.flat_map(std::fs::read_to_string) {
            let names = text
                .split(['"', '='])
                .filter(|it| it.starts_with("../") && it.contains(char::is_alphanumeric));
            names
                .flat_map(|it| files_outside(&package.join(it)))
                .for_each(|it| self.ledger().named(&it));
        }
    }

    /// What it means for a program that no call made this object, or a member of this archive.
    fn unknown_input(&self, input: &Path) -> Option<Origin> {
        let target = self.toolchain.target();
        let has = |extension: &str| input.extension().is_some_and(|it| it == extension);
        // `ar` keeps the members that it is not given anew.
        let is_users_archive =
            has("a") && self.home.original_of(input).is_some_and(|it| it.exists());
        let level = self.made_elsewhere(input).or(is_users_archive.then_some(Level::Prebuilt))?;
        // What fits the linker here cannot be from the user's build for another target.
        let is_distinct =
            target.is_base_level() && (target.is_hosts_platform() || !target.arch().is_host());
        let is_shared_object = has("o") && !real_path(input)?.starts_with(self.home.path());
        let is_source = ["s", "S"].into_iter().any(has);
        let is_vendored = || {
            level == Level::Prebuilt && is_distinct && !is_shared_object && !self.is_outdated(input)
        };
        (!is_source && !self.is_listed(input) && !is_vendored())
            .then(|| Origin { level, call: file_name(input) })
    }
}
