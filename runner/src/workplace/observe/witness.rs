//! Watches one command, and writes down what it [sees](Seen).

use super::binary::{self, header};
use super::call::{Call, Language, file_name};
use super::ledger::Origin;
use super::level::{self, Level};
use super::seen::{Flaw, Node, Place, Program, Role, Seen};
use super::writes::{self, Destination};
use super::{Kind, SharedWrites, Watch, start};
use crate::model::{Error, Host, Result};
use crate::process::trace::{Channel, Exec, Observer, Printed, Process, WriteCount, Writing};
use crate::process::{End, Monitor, remove_emulator_cores};
use crate::target::Libc;
use crate::workplace::{Workplace, without_dots};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// These build only what is older than its sources, whoever built it.
const MAKES: [&str; 5] = ["make", "gmake", "bmake", "ninja", "samu"];

/// The threads that QEMU has of its own.
const EMULATOR_THREADS: u32 = 1;

/// A process that has not ended.
struct Live {
    place: Place,
    /// What it becomes if its `exec` succeeds.
    next: Option<Next>,
    call: Option<Call>,
    /// For a program: what had been written when it started.
    written: Option<(WriteCount, u64)>,
    /// The program that a target's own command is starting, which that may now do itself.
    launching: Option<PathBuf>,
    has_started: bool,
}

struct Next {
    role: Role,
    names: [String; 2],
    call: Option<Call>,
}

pub(in crate::workplace) struct Witness<'a> {
    workplace: &'a Workplace,
    watch: &'a Watch<'a>,
    monitor: &'a Monitor,
    seen: Seen,
    live: FxHashMap<Process, Live>,
    fault: Option<Error>,
}

impl<'a> Witness<'a> {
    pub fn new(workplace: &'a Workplace, watch: &'a Watch, monitor: &'a Monitor) -> Self {
        let is_emulated = matches!(workplace.toolchain.host(), Host::Emulated { .. });
        let seen =
            Seen { emulator_threads: is_emulated.then_some(EMULATOR_THREADS), ..Seen::default() };
        Self { workplace, watch, monitor, seen, live: Default::default(), fault: None }
    }

    pub fn finish(self) -> Result<Seen> {
        self.fault.map_or(Ok(self.seen), Err)
    }

    fn node(&mut self, process: Process) -> Option<&mut Node> {
        self.live.get(&process).map(|live| &mut self.seen.nodes[live.place])
    }

    /// The process itself, or the ancestor, that is one of the target's programs.
    fn program_around(&self, place: Place) -> Option<Place> {
        let mut places = [place].into_iter().chain(self.seen.ancestors(place));
        places.find(|&it| self.seen.nodes[it].is_targets())
    }

    fn is_below_compiler(&self, place: Place) -> bool {
        self.seen.ancestors(place).any(|it| self.seen.nodes[it].role == Role::Compiler)
    }

    /// What a compiled file is to the target, unless it is a tool of this machine.
    fn program(&self, file: &Path, header: &[u8], is_declared: bool) -> Option<Program> {
        let (workplace, target) = (self.workplace, self.workplace.toolchain.target());
        let is_code = target.is_code(header);
        let is_foreign = is_code && !target.arch().is_host();
        if !(is_code || header.starts_with(&object::elf::ELFMAG))
            || !(is_declared || is_foreign || !workplace.is_installed(file))
        {
            return None;
        }
        let mut ledger = workplace.ledger();
        let binary = is_code.then(|| ledger.binary(file)).flatten();
        let origin = binary.and_then(|it| ledger.origin(it.identity)).cloned();
        let level = origin.as_ref().map_or(Level::Unknown, |it| it.level);
        let is_known_libc = matches!(target.libc(), Libc::Glibc | Libc::Musl);
        let flaw = match level {
            _ if !is_code => Some(Flaw::OtherIsa),
            Level::ForCargo => return None,
            _ if is_known_libc && binary?.libc.is_some_and(|it| it != target.libc()) => {
                Some(Flaw::OtherLibc)
            }
            Level::At => None,
            Level::Unknown if origin.is_none() && self.workplace.shares_a_build() => {
                Some(Flaw::Level(Level::Borrowed))
            }
            Level::Unknown if target.is_base_level() => None,
            level => Some(Flaw::Level(level)),
        };
        Some(Program { file: file.into(), flaw, origin, is_declared })
    }

    /// A tool that the user built earlier lies in a cache, which the copy does not have.
    fn left_out_tool(&self, file: &Path) -> Option<PathBuf> {
        let home = &self.workplace.home;
        let original = home.original_of(&without_dots(file))?;
        let is_left_out = home.left_out().iter().any(|cache| original.starts_with(cache));
        let is_rebuilt =
            |cache: &PathBuf| original.starts_with(cache) && home.place_of(cache).exists();
        (is_left_out && original.is_file() && !home.left_out().iter().any(is_rebuilt))
            .then_some(original)
    }

    /// Decides what a process becomes, and gives the `exec` to make if that is another.
    fn prepare(&mut self, process: Process, asked: Exec) -> Option<Exec> {
        let (workplace, place) = (self.workplace, self.live.get(&process)?.place);
        let is_from_make =
            self.seen.nodes[place].parent.is_some_and(|it| self.seen.nodes[it].is_called(&MAKES));
        if is_from_make && !asked.directory.starts_with(workplace.home.path()) {
            workplace.note_shared_build();
        }
        let is_declared = workplace.toolchain.is_starter(&asked.file);
        let mut exec = match is_declared {
            true => start::behind_starter(&asked).unwrap_or_else(|| asked.clone()),
            false => asked.clone(),
        };
        let is_left_out = !exec.file.is_file();
        if is_left_out {
            exec.file = self.left_out_tool(&exec.file)?;
        }
        let file = exec.file.clone();
        let header = header(&file);
        let script = exec.arguments.get(1).map(file_name).unwrap_or_default();
        let is_interpreter = ["sh", "bash", "dash", "python", "perl"]
            .iter()
            .any(|name| file_name(&file).trim_end_matches(['3', '.']) == *name);
        let names = [file_name(&file), if is_interpreter { script } else { String::new() }];
        let call = Call::of(&exec).filter(|_| !header.starts_with(b"#!"));
        let program =
            (!is_left_out && call.is_none()).then(|| self.program(&file, &header, is_declared));
        let program = program.flatten();
        if let Some(change) = self.watch.change {
            change(&mut exec);
        }

        let is_launched = [place].into_iter().chain(self.seen.ancestors(place)).any(|ancestor| {
            let mut lives = self.live.values();
            lives.any(|it| it.place == ancestor && it.launching.as_ref() == Some(&file))
        });
        let can_run = program.as_ref().is_some_and(|it| {
            it.flaw != Some(Flaw::OtherIsa)
                && (is_declared
                    || it.flaw != Some(Flaw::OtherLibc)
                    || !workplace.toolchain.target().arch().is_host())
        });
        if can_run && !is_launched {
            exec = start::launched(exec, &workplace.toolchain);
            if matches!(workplace.toolchain.host(), Host::Command(_))
                && self.program_around(place).is_none()
            {
                self.live.get_mut(&process)?.launching = Some(file.clone());
            }
        }

        let is_shell =
            place == 0 && self.watch.kind == Kind::Line && !self.live[&process].has_started;
        let role = match program {
            _ if is_shell => Role::Shell,
            _ if self.seen.nodes[place].is_targets() => self.seen.nodes[place].role.clone(),
            _ if self.program_around(place).is_some() => Role::Child,
            Some(_) if is_probe(&file) => Role::Probe,
            Some(program) => Role::Program(program),
            None if call.is_some() => Role::Compiler,
            None => Role::Tool,
        };
        if matches!(role, Role::Tool | Role::Compiler) && workplace.is_installed(&file) {
            workplace.ledger().used(&file);
        }
        // rustc and Go link through gcc, and a cache may or may not call the compiler.
        let call = call.filter(|it| it.language != Language::C || !self.is_below_compiler(place));
        let call = call.map(|call| Call::of(&exec).unwrap_or(call));
        self.live.get_mut(&process)?.next = Some(Next { role, names, call });
        (exec != asked).then_some(exec)
    }

    /// Enters what a compiler has made in the ledger.
    fn compiled(&mut self, call: &Call, end: End) {
        let target = self.workplace.toolchain.target();
        let is_targets = |file: &&PathBuf| {
            let header = header(file);
            !header.is_empty()
                && (!header.starts_with(&object::elf::ELFMAG) || target.is_code(&header))
        };
        let outputs = Vec::from_iter(call.outputs.iter().filter(is_targets));
        if outputs.is_empty() {
            return;
        }
        let own =
            if end.is_success() { level::of(call, target, self.monitor) } else { Level::Stale };
        let mut origin = Origin { level: own, call: call.in_short() };
        let inputs = call.inputs.iter().filter(|input| !self.workplace.is_installed(input));
        for input in inputs.filter(|_| own != Level::ForCargo) {
            for part in binary::parts(input) {
                let part = self.workplace.ledger().origin(part).cloned();
                let is_object = input.extension().is_some_and(|it| it == "o");
                let borrowed = (is_object && self.workplace.shares_a_build())
                    .then(|| Origin { level: Level::Borrowed, call: file_name(input) });
                let part = part.or(borrowed).filter(|it| it.level > origin.level);
                origin = part.unwrap_or(origin);
            }
        }
        for output in outputs.into_iter().filter_map(|file| binary::Binary::read(file)) {
            self.workplace.ledger().built(output.identity, origin.clone());
        }
    }
}

/// The names are Autoconf's, CMake's and Meson's.
fn is_probe(file: &Path) -> bool {
    let name = file_name(file);
    name.starts_with("conftest")
        || name.starts_with("cmTC_")
        || file.iter().any(|it| it == "meson-private")
}

fn printed_so_far(printed: &Printed) -> [u64; 2] {
    [Channel::Stdout, Channel::Stderr].map(|channel| printed.bytes(channel))
}

impl Observer for Witness<'_> {
    fn born(&mut self, process: Process, parent: Option<Process>, printed: &Printed) {
        let parent = parent.and_then(|it| self.live.get(&it)).map(|it| it.place);
        // An orphan has the first process as its parent.
        let parent = parent.or((!self.seen.nodes.is_empty()).then_some(0));
        let role = match parent.map(|it| &self.seen.nodes[it]) {
            Some(parent) if parent.role == Role::Shell => Role::Shell,
            Some(parent) if parent.is_targets() || parent.role == Role::Child => Role::Child,
            _ => Role::Tool,
        };
        self.seen.channels = [Channel::Stdout, Channel::Stderr].map(|it| printed.stream(it));
        let place = self.seen.nodes.len();
        self.seen.nodes.push(Node {
            parent,
            is_own: parent.is_none() || role == Role::Shell,
            role,
            names: Default::default(),
            streams: Default::default(),
            printed: printed_so_far(printed).map(|start| start..u64::MAX),
            wrote: None,
            files: Vec::new(),
            threads: 0,
            kin_signals: Vec::new(),
            lost_its_reader: false,
            end: None,
        });
        let live = Live {
            place,
            next: None,
            call: None,
            written: None,
            launching: None,
            has_started: false,
        };
        self.live.insert(process, live);
    }

    fn started_thread(&mut self, process: Process) {
        self.node(process).into_iter().for_each(|node| node.threads += 1);
    }

    fn will_start(&mut self, process: Process, exec: Exec) -> Option<Exec> {
        self.prepare(process, exec)
    }

    fn started(&mut self, process: Process) {
        let Some(live) = self.live.get_mut(&process) else { return };
        let node = &mut self.seen.nodes[live.place];
        live.has_started = true;
        node.threads = 0;
        let next = live.next.take();
        if node.is_targets() {
            return;
        }
        node.streams = process.streams();
        let Some(next) = next else { return node.role = Role::Tool };
        (node.role, node.names, live.call) = (next.role, next.names, next.call);
        if node.program().is_some() {
            live.written = process.write_count().and_then(|it| it.bytes().map(|now| (it, now)));
        }
        if node.program().is_some() || node.is_filter() {
            node.files.extend(node.streams[1].file().map(|file| (file.to_owned(), 0)));
        }
        if node.is_targets() {
            self.workplace
                .toolchain
                .launch()
                .address_space
                .into_iter()
                .for_each(|it| process.limit_memory(it));
        }
    }

    fn cannot_replace(&mut self, process: Process) {
        let next = self.live.get(&process).and_then(|live| live.next.as_ref());
        let name = next.map_or("a program", |next| &next.names[0]);
        self.fault = Some(Error::new(format!(
            "cannot start {name} on {}: this machine does not let the runner put an emulator or variables into its `exec`. That takes an x86 or Arm host, a writable /proc/PID/mem, and arguments of under 64 KiB",
            self.workplace.toolchain.target().name
        )));
    }

    fn will_write(&mut self, process: Process, file: &Path, how: Writing) -> ControlFlow<()> {
        let Some(place) = self.live.get(&process).map(|live| live.place) else {
            return ControlFlow::Continue(());
        };
        match writes::destination(self.workplace, file, &self.seen.nodes[place]) {
            Destination::Device => return ControlFlow::Continue(()),
            Destination::Private => {}
            Destination::Shared(_) if how == Writing::Append => {}
            Destination::Shared(_) if self.watch.shared_writes == SharedWrites::Allow => {}
            Destination::Shared(file) => {
                self.seen.shared_write = Some(file);
                return ControlFlow::Break(());
            }
            Destination::Original(file) => {
                self.fault = Some(writes::refusal(self.workplace, &file));
                return ControlFlow::Break(());
            }
        }
        let is_filter = self.seen.nodes[place].is_filter() && !self.is_below_compiler(place);
        if let Some(writer) = self.program_around(place).or(is_filter.then_some(place)) {
            self.seen.nodes[writer].wrote_to(file);
        }
        ControlFlow::Continue(())
    }

    fn signalled_by_kin(&mut self, process: Process, signal: i32) {
        let Some(node) = self.node(process) else { return };
        node.lost_its_reader |= signal == libc::SIGPIPE && process.has_lost_its_reader();
        if !node.kin_signals.contains(&signal) {
            node.kin_signals.push(signal);
        }
    }

    fn will_end(&mut self, process: Process) {
        let Some(live) = self.live.get(&process) else { return };
        let node = &mut self.seen.nodes[live.place];
        if !live.has_started {
            node.streams = process.streams();
        }
        if node.is_called(&MAKES)
            && process.directory().is_some_and(|it| !it.starts_with(self.workplace.home.path()))
        {
            self.workplace.note_shared_build();
        }
        // QEMU writes a core file of its own making.
        if self.seen.emulator_threads.is_some() && !node.kin_signals.is_empty() {
            process.directory().into_iter().for_each(|it| remove_emulator_cores(&it));
        }
    }

    fn ended(&mut self, process: Process, end: End, printed: &Printed) {
        let Some(live) = self.live.remove(&process) else { return };
        let node = &mut self.seen.nodes[live.place];
        node.end = Some(end);
        for (range, now) in node.printed.iter_mut().zip(printed_so_far(printed)) {
            range.end = now;
        }
        node.wrote = live.written.and_then(|(count, before)| Some(count.bytes()? - before));
        for (file, bytes) in &mut node.files {
            *bytes = file.metadata().map_or(0, |about| about.len());
            if *bytes > 0 {
                self.seen.reads.watch(file);
            }
        }
        if let Some(call) = live.call {
            self.compiled(&call, end);
        }
    }
}
