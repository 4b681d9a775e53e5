//! One of the two variants that are compared, and the changes with which it is built and run.

use super::subject::{Copy, Halt, Hook, Invocation, Printed, Step, Subject};
use super::tools::{self, Tool, Unit, is_among};
use crate::build::toolchain::build_timeout;
use crate::model::{Error, Host};
use crate::process::{Command, End, Monitor, Patience};
use crate::target::Target;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;
use tempfile::TempDir;

/// How a build departs from the user's, beyond the debug information that every build here has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    /// For each C or C++ file of the project.
    pub c_flags: Vec<&'static str>,
    /// Cargo features, as `dependency/feature`.
    pub features: Vec<String>,
    /// Preprocessed text to compile in place of C and C++ files.
    pub units: BTreeMap<Unit, Arc<[u8]>>,
    /// New text for Rust and Go files.
    pub files: BTreeMap<PathBuf, Arc<[u8]>>,
}

/// Gives the file to run in place of one of the target's programs.
pub type Patch<'a> = &'a (dyn Fn(&Path) -> Option<PathBuf> + Sync);

/// What the user's own build compiled and ran.
#[derive(Default)]
pub struct Seen {
    pub units: BTreeSet<Unit>,
    pub crate_roots: BTreeSet<PathBuf>,
    pub go: Option<Invocation>,
    /// The contents of each program, since a test tool may delete the file.
    pub programs: BTreeMap<PathBuf, Vec<u8>>,
}

pub struct Side<'a> {
    subject: Box<dyn Subject + 'a>,
    /// Its target, and its values of the `for` variables.
    pub name: String,
    pub target: Target,
    pub is_emulated: bool,
    pub root: PathBuf,
    pub origin: PathBuf,
    pub seen: Seen,
    pub runs: u32,
    monitor: &'a Monitor,
    scratch: TempDir,
    /// What the copy was last built with, if that went well.
    built: Option<Recipe>,
    /// The user's text of each file that a recipe has replaced.
    originals: BTreeMap<PathBuf, Arc<[u8]>>,
}

impl<'a> Side<'a> {
    pub fn new(subject: Box<dyn Subject + 'a>, monitor: &'a Monitor) -> Step<Self> {
        let Copy { variant, target, root, origin, .. } = subject.copy();

        Ok(Self {
            name: variant.name(),
            target: target.clone(),
            is_emulated: matches!(variant.site.host, Host::Emulated { .. }),
            root: root.clone(),
            origin: origin.clone(),
            seen: Seen::default(),
            runs: 0,
            monitor,
            scratch: monitor.scratch().directory("explain")?,
            built: None,
            originals: BTreeMap::new(),
            subject,
        })
    }

    pub fn is_as_reported(&self, printed: Printed) -> bool {
        self.subject.copy().reported.is_none_or(|reported| reported == printed)
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn monitor(&self) -> &'a Monitor {
        self.monitor
    }

    /// A file of the copy as the user wrote it.
    pub fn original(&self, file: &Path) -> std::io::Result<Arc<[u8]>> {
        self.originals.get(file).map_or_else(|| fs::read(file).map(Arc::from), |it| Ok(it.clone()))
    }

    /// Builds and runs as the user does, and notes what that takes.
    pub fn first_run(&mut self, test: &str) -> Step<Printed> {
        let (root, recipe) = (self.root.clone(), Recipe::default());
        self.subject.choose(test);
        (self.runs, self.built) = (1, None);
        self.lay_out(&recipe)?;
        let seen = Mutex::new(Seen { programs: BTreeMap::new(), ..std::mem::take(&mut self.seen) });
        let changes = Changes { root: &root, recipe: &recipe, scratch: Path::new(""), patch: None };
        let hook = Noting { changes, seen: &seen };
        self.subject.build(&hook)?;
        let printed = self.subject.run(&hook)?;
        self.seen = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.seen.units.retain(|unit| unit.source.exists());
        self.built = Some(recipe);
        Ok(printed)
    }

    /// Builds by `recipe`, unless the last build was the same.
    pub fn build(&mut self, recipe: &Recipe) -> Step<()> {
        if self.built.as_ref() == Some(recipe) {
            return Ok(());
        }
        self.built = None;
        self.lay_out(recipe)?;
        let scratch = self.scratch.path();
        let changes = Changes { root: &self.root, recipe, scratch, patch: None };
        self.subject.build(&changes)?;
        self.built = Some(recipe.clone());
        Ok(())
    }

    pub fn run(&mut self, recipe: &Recipe, patch: Option<Patch>) -> Step<Printed> {
        self.build(recipe)?;
        let changes = Changes { root: &self.root, recipe, scratch: self.scratch.path(), patch };
        let printed = self.subject.run(&changes)?;
        self.runs += 1;
        Ok(printed)
    }

    /// Writes a recipe's files, so that any build tool sees what it has to make again.
    fn lay_out(&mut self, recipe: &Recipe) -> std::io::Result<()> {
        for file in recipe.files.keys() {
            self.originals.insert(file.clone(), self.original(file)?);
        }
        for (file, original) in &self.originals {
            // The user's file may be read-only.
            let permissions = fs::metadata(file)?.permissions();
            fs::remove_file(file)?;
            fs::write(file, recipe.files.get(file).unwrap_or(original))?;
            fs::set_permissions(file, permissions)?;
        }
        for (number, (unit, text)) in recipe.units.iter().enumerate() {
            let file = stand_in(self.scratch.path(), number, unit);
            fs::create_dir_all(file.parent().expect("it is in the scratch directory"))?;
            fs::write(file, text)?;
        }
        let touch = |unit: &Unit| fs::File::open(&unit.source)?.set_modified(SystemTime::now());
        self.seen.units.iter().try_for_each(touch)
    }

    /// Runs a tool of the host, and gives its standard output.
    pub fn ask(&self, tool: &Invocation) -> Step<Vec<u8>> {
        let patience = Patience::Total(build_timeout(self.monitor));
        let mut command = Command::new(&tool.program, patience).args(&tool.args);
        (command.dir, command.env) = (Some(tool.dir.clone()), tool.env.clone());
        let mut stdout = Vec::new();
        let finished = self.monitor.run(&command, &mut |bytes| {
            stdout.extend_from_slice(bytes);
            ControlFlow::Continue(())
        })?;
        match finished.end {
            End::Exited(0) => Ok(stdout),
            End::TimedOut | End::Cancelled => Err(Halt::OutOfTime),
            end => {
                let (name, said) = (tool.program.display(), finished.stderr.trim_end());
                Err(Error::new(format!("{name} ended with {end}: {said}")).into())
            }
        }
    }
}

/// It has the name of the source, after which the compiler names the object file.
fn stand_in(scratch: &Path, number: usize, unit: &Unit) -> PathBuf {
    scratch.join(number.to_string()).join(unit.source.file_name().unwrap_or_default())
}

struct Changes<'a> {
    root: &'a Path,
    recipe: &'a Recipe,
    scratch: &'a Path,
    patch: Option<Patch<'a>>,
}

impl Changes<'_> {
    fn cc(&self, cc: &Invocation) -> Vec<OsString> {
        let (mut args, units) = (cc.args.clone(), tools::units(cc, self.root));
        let mut stand_ins = 0;
        for (place, unit) in &units {
            if let Some(number) = self.recipe.units.keys().position(|known| known == unit) {
                args[*place] = stand_in(self.scratch, number, unit).into();
                stand_ins += 1;
            }
        }
        args.retain(|arg| !is_among(arg, &["-s", "-Wl,-s", "-Wl,--strip-all"]));
        if stand_ins > 0 && stand_ins == units.len() {
            args = tools::without_definitions(args);
        }
        if !units.is_empty() {
            // The first level has lines and inlined calls, which is all that is read.
            let debug = if stand_ins > 0 { "-g0" } else { "-g1" };
            args.extend([debug, "-w"].iter().chain(&self.recipe.c_flags).map(OsString::from));
        }
        args
    }
}

impl Hook for Changes<'_> {
    fn tool(&self, tool: &Invocation) -> Option<Vec<OsString>> {
        let mut args = tool.args.clone();
        // Rustup starts the real tool with the same arguments, so both may come here.
        let mut add_once = |word: String, place: usize| {
            let name = word.split('=').next().unwrap_or_default();
            if !tool.args.iter().any(|arg| arg == name || *arg == *word) {
                args.insert(place.min(args.len()), word.into());
            }
        };
        match Tool::of(tool)? {
            Tool::Cc => return Some(self.cc(tool)),
            Tool::Rustc => {
                for word in ["-Cdebuginfo=line-tables-only", "-Cstrip=none", "--cap-lints=allow"] {
                    add_once(word.into(), usize::MAX);
                }
            }
            Tool::Cargo => {
                let end = tool.args.iter().position(|arg| arg == "--").unwrap_or(usize::MAX);
                for feature in &self.recipe.features {
                    add_once(format!("-F{feature}"), end);
                }
            }
            Tool::GoLinker => {
                add_once("-compressdwarf=false".into(), 0);
                args.retain(|arg| !is_among(arg, &["-s", "-w"]));
            }
            Tool::Go => return None,
        }
        Some(args)
    }

    fn program(&self, path: &Path) -> Option<PathBuf> {
        self.patch?(path)
    }
}

struct Noting<'a> {
    changes: Changes<'a>,
    seen: &'a Mutex<Seen>,
}

impl Hook for Noting<'_> {
    fn tool(&self, tool: &Invocation) -> Option<Vec<OsString>> {
        let root = self.changes.root;
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        match Tool::of(tool)? {
            Tool::Cc => seen.units.extend(tools::units(tool, root).into_iter().map(|(_, it)| it)),
            Tool::Rustc => {
                seen.crate_roots.extend(tools::crate_root(tool).filter(|it| it.starts_with(root)));
            }
            Tool::Go => seen.go = Some(tool.clone()),
            Tool::Cargo | Tool::GoLinker => {}
        }
        self.changes.tool(tool)
    }

    fn program(&self, path: &Path) -> Option<PathBuf> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if !seen.programs.contains_key(path) {
            seen.programs.insert(path.to_owned(), fs::read(path).ok()?);
        }
        None
    }
}
