//! Watches one command, and writes down what it [sees](Seen).

use super::binary::header;
use super::call::{Call, Language};
use super::level::Level;
use super::seen::{Flaw, Node, Place, Program, Role, Seen};
use super::tools::{Purpose, is_probe};
use super::writes::{Destination, Guard};
use super::{Kind, Phase, SharedWrites, Transcribing, Watch, cgo, inputs, start};
use crate::model::{Error, Host, Result};
use crate::process::trace::{
    Channel, Exec, Observer, Printed, Process, Stream, Tap, WriteCount, Writing,
};
use crate::process::{End, Monitor, remove_emulator_cores};
use crate::target::System;
use crate::workplace::{Workplace, without_dots};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// The threads that QEMU has of its own.
const EMULATOR_THREADS: u32 = 1;

/// A process that has not ended.
struct Live {
    place: Place,
    /// What it becomes if its `exec` succeeds.
    next: Option<Next>,
    call: Option<Call>,
    /// What had been written when it started.
    written: Option<(WriteCount, u64)>,
    /// The program that a target's own command is starting, which that may now do itself.
    launching: Option<PathBuf>,
    has_started: bool,
    /// The count of reads of results at its birth.
    reads: u64,
    /// The program of the target that it is, or is started by.
    program: Option<Place>,
}

struct Next {
    role: Role,
    purpose: Purpose,
    call: Option<Call>,
    command: String,
    has_arguments: bool,
    commands: Vec<PathBuf>,
}

pub(in crate::workplace) struct Witness<'a> {
    workplace: &'a Workplace,
    watch: &'a Watch<'a>,
    monitor: &'a Monitor,
    seen: Seen,
    live: FxHashMap<Process, Live>,
    guard: Guard<'a>,
    fault: Option<Error>,
}

impl<'a> Witness<'a> {
    pub fn new(workplace: &'a Workplace, watch: &'a Watch, monitor: &'a Monitor) -> Self {
        let is_emulated = matches!(workplace.toolchain.host(), Host::Emulated { .. });
        let seen =
            Seen { emulator_threads: is_emulated.then_some(EMULATOR_THREADS), ..Seen::default() };
        Self {
            workplace,
            watch,
            monitor,
            seen,
            live: Default::default(),
            guard: Guard::new(workplace),
            fault: None,
        }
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

    fn is_below_make(&self, place: Place) -> bool {
        self.seen.ancestors(place).any(|it| self.seen.nodes[it].purpose.is_make())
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
        let is_declared = workplace.toolchain.is_starter(&asked.file);
        let mut exec = match is_declared {
            true => start::behind_starter(&asked).unwrap_or_else(|| asked.clone()),
            false => asked.clone(),
        };
        if !exec.file.is_file() {
            exec.file = self.left_out_tool(&exec.file)?;
        }
        let file = exec.file.clone();
        let header = header(&file);
        let mut purpose = Purpose::of(&exec, &header);
        let is_old = |file: &&PathBuf| {
            let began = workplace.began();
            file.metadata()
                .is_ok_and(|it| it.len() > 0 && it.modified().is_ok_and(|it| it <= began))
        };
        if purpose.is_comparing || purpose.names[0] == "cat" {
            purpose.old_operands = purpose.operands.iter().filter(is_old).cloned().collect();
        }
        let call = Call::of(&exec).filter(|_| !header.starts_with(b"#!"));
        workplace.note_uses(&exec, call.as_ref().map_or(&[], |it| &it.inputs));
        let program = call
            .is_none()
            .then(|| {
                workplace.program(&file, &header, is_declared).or_else(|| workplace.namesake(&exec))
            })
            .flatten();
        if !self.is_below_compiler(place) {
            self.seen.inputs.note_options(self.watch.sought, &exec, &purpose, call.as_ref());
            self.seen.story.note_start(workplace, &exec, &purpose, self.watch.sought.variables);
        }
        let has_arguments = inputs::takes_arguments(self.watch.sought, &exec, &purpose);
        let commands = match program.as_ref().is_some_and(Program::is_targets) {
            true => inputs::commands_among_arguments(workplace, &exec),
            false => Vec::new(),
        };
        self.seen.code.insert(file.clone());
        workplace.note_copies(&exec);
        workplace.adjust_for_remaking(&mut exec, &purpose, self.is_below_make(place));
        // The commands that it would echo name each variant's compiler and options, and are no result.
        if purpose.is_make() && program.is_none() && self.watch.kind == Kind::Line(Phase::Run) {
            exec.arguments.insert(1, "-s".into());
        }
        if purpose.names[0] == "go" {
            cgo::tell_of_sources(&mut exec, &workplace.home.place_of(workplace.root()));
        }
        if let Some(change) = self.watch.change {
            change(&mut exec);
        }

        let is_launched = [place].into_iter().chain(self.seen.ancestors(place)).any(|ancestor| {
            let mut lives = self.live.values();
            lives.any(|it| it.place == ancestor && it.launching.as_ref() == Some(&file))
        });
        let can_run = program.as_ref().is_some_and(|it| {
            // One that the host can run, and that is not the target's, is a tool.
            let is_tool = matches!(it.flaw, Some(Flaw::OtherLibc | Flaw::Level(Level::Prebuilt)));
            !matches!(it.flaw, Some(Flaw::OtherIsa | Flaw::Namesake))
                && (is_declared || !is_tool || !workplace.toolchain.target().arch().is_host())
        });
        let is_named = program.is_some()
            || purpose.is_comparing
            || !matches!(self.watch.transcribing, Transcribing::Nothing);
        let command = if is_named { workplace.command_of(&exec) } else { String::new() };
        if program.as_ref().is_some_and(Program::is_targets) && !is_probe(&file) {
            self.seen.note_program(&file, workplace);
            self.seen.inputs.note_program(self.watch.sought, &command, &exec);
        }
        if can_run && !is_launched {
            exec = start::launched(exec, &workplace.toolchain);
            if matches!(workplace.toolchain.host(), Host::Command(_))
                && self.program_around(place).is_none()
            {
                self.live.get_mut(&process)?.launching = Some(file.clone());
            }
        }

        let is_shell =
            place == 0 && self.watch.kind != Kind::Command && !self.live[&process].has_started;
        let role = match program {
            _ if is_shell => Role::Shell,
            Some(_) if is_probe(&file) => Role::Probe,
            Some(program) if !program.is_targets() => Role::Program(program),
            _ if self.seen.nodes[place].is_targets() => self.seen.nodes[place].role.clone(),
            _ if self.program_around(place).is_some() => Role::Child,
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
        self.live.get_mut(&process)?.next =
            Some(Next { role, purpose, call, command, has_arguments, commands });
        (exec != asked).then_some(exec)
    }
}

fn printed_so_far(printed: &Printed) -> [u64; 2] {
    [Channel::Stdout, Channel::Stderr].map(|channel| printed.bytes(channel))
}

impl Observer for Witness<'_> {
    /// Every process of Wine's invites its server as it starts, and does without it.
    fn yields_to_tracers(&self) -> bool {
        self.workplace.toolchain.target().triple.system() != System::Windows
    }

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
            purpose: Purpose::default(),
            command: String::new(),
            has_arguments: false,
            commands: Vec::new(),
            streams: Default::default(),
            printed: printed_so_far(printed).map(|start| start..u64::MAX),
            wrote: None,
            files: Vec::new(),
            has_named_pipe: false,
            has_read_results: false,
            unread: 0,
            task: None,
            has_users_source: false,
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
            reads: self.seen.reads.count(),
            program: self.program_around(place),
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
        if node.is_targets() && next.as_ref().is_none_or(|next| next.role == node.role) {
            return;
        }
        node.streams = process.streams();
        let Some(next) = next else { return node.role = Role::Tool };
        (node.role, node.purpose, live.call) = (next.role, next.purpose, next.call);
        node.command = next.command;
        (node.has_arguments, node.commands) = (next.has_arguments, next.commands);
        if node.role == Role::Shell {
            self.seen.inputs.note_stdin(process);
            self.seen.inputs.has_placed = node.has_arguments;
        }
        let is_asked_for = |it: &PathBuf| !it.starts_with("/dev") && !is_probe(it);
        node.task =
            live.call.as_ref().filter(|it| it.outputs.iter().any(is_asked_for)).map(|it| it.task);
        let is_users =
            |it: &PathBuf| self.workplace.home.original_of(it).is_some_and(|it| it.is_file());
        node.has_users_source =
            live.call.as_ref().is_some_and(|it| it.sources.iter().any(is_users));
        live.written = process.write_count().and_then(|it| it.bytes().map(|now| (it, now)));
        if node.program().is_some() || node.is_filter() {
            node.files.extend(node.streams[1].file().map(|file| (file.to_owned(), 0)));
        }
        if node.is_targets() && live.program.is_none() {
            live.program = Some(live.place);
            let output = Some(&node.streams[1]).filter(|it| !self.seen.channels.contains(it));
            self.seen.scribe.begin(
                live.place,
                node.command.clone(),
                output,
                self.watch.transcribing,
            );
        }
        if node.is_targets() {
            let limit = self.workplace.toolchain.launch().address_space;
            limit.into_iter().for_each(|it| process.limit_memory(it));
        } else if live.program.is_none() {
            let place = live.place;
            let is_starting = |it: &Live| !it.has_started && it.place + 1 == place;
            self.seen.tap_filter(
                place,
                self.live.values().any(is_starting),
                self.watch.transcribing,
            );
        }
    }

    fn cannot_replace(&mut self, process: Process) {
        let next = self.live.get(&process).and_then(|live| live.next.as_ref());
        let name = next.map_or("a program", |next| &next.purpose.names[0]);
        self.fault = Some(Error::new(format!(
            "cannot start {name} on {}: this machine does not let the runner put an emulator or variables into its `exec`. That takes an x86 or Arm host, a writable /proc/PID/mem, and arguments of under 64 KiB",
            self.workplace.toolchain.target().name
        )));
    }

    fn will_enter(&mut self, directory: &Path) {
        self.guard.enter(directory);
    }

    fn will_write(&mut self, process: Process, file: &Path, how: Writing) -> ControlFlow<()> {
        let Some(place) = self.live.get(&process).map(|live| live.place) else {
            return ControlFlow::Continue(());
        };
        match self.guard.destination(file, how, &self.seen.nodes[place]) {
            Destination::Nowhere => return ControlFlow::Continue(()),
            Destination::Pipe => {
                let writer = self.program_around(place);
                writer.into_iter().for_each(|it| self.seen.nodes[it].has_named_pipe = true);
                return ControlFlow::Continue(());
            }
            Destination::Private => self.watch.will_write.into_iter().for_each(|tell| tell(file)),
            Destination::Log(_)
                if !matches!(self.watch.transcribing, Transcribing::Garbling(_)) => {}
            Destination::Shared(_) if self.watch.shared_writes == SharedWrites::Allow => {}
            Destination::Shared(file) | Destination::Log(file) => {
                self.seen.shared_write = Some(file);
                return ControlFlow::Break(());
            }
            Destination::Original(file) => {
                self.fault = Some(self.guard.refusal(&file));
                return ControlFlow::Break(());
            }
        }
        if matches!(how, Writing::Create | Writing::Remove) {
            return ControlFlow::Continue(());
        }
        if self.program_around(place).is_some() {
            self.workplace.note_saved(file);
        } else if self.seen.nodes[place].role != Role::Compiler && !self.is_below_compiler(place) {
            self.seen.story.note_write(file, self.watch.sought.variables);
        }
        if matches!(how, Writing::Anew | Writing::MoveHere) {
            self.seen.scribe.note_replaced(file);
        }
        let node = &self.seen.nodes[place];
        let is_followed =
            node.program().is_some() || node.is_filter() && !self.is_below_compiler(place);
        if let Some(writer) = self.program_around(place).or(is_followed.then_some(place)) {
            self.seen.nodes[writer].wrote_to(file);
            self.seen.scribe.will_write(writer, file, how);
        } else if matches!(how, Writing::Anew | Writing::MoveHere) {
            self.seen.reads.note_replaced(file);
        }
        ControlFlow::Continue(())
    }

    fn tap(&mut self, process: Process) -> Option<&mut Tap> {
        let live = self.live.get(&process)?;
        self.seen.scribe.tap(live.program.unwrap_or(live.place))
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
        if live.place == 0 && self.watch.kind != Kind::Command {
            self.seen.inputs.note_stdin(process);
        }
        if let Role::Program(program) = &mut node.role {
            let libraries = process.libraries();
            self.workplace.add_libraries(program, &libraries);
            self.seen.code.extend(libraries);
        }
        if matches!(node.streams[0], Stream::Pipe(_)) {
            node.unread = process.unread_input();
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
        node.has_read_results = self.seen.reads.count() > live.reads;
        for (range, now) in node.printed.iter_mut().zip(printed_so_far(printed)) {
            range.end = now;
        }
        node.wrote = live.written.and_then(|(count, before)| Some(count.bytes()? - before));
        if node.is_filter() && !node.files.is_empty() && !self.seen.is_fed_by_target(live.place) {
            self.seen.nodes[live.place].files.clear();
        }
        self.seen.scribe.end(live.place, self.workplace, &self.seen.reads);
        let has_results =
            !self.seen.nodes[live.place].files.is_empty() && self.seen.is_fed_by_target(live.place);
        for (file, bytes) in &mut self.seen.nodes[live.place].files {
            *bytes = file.metadata().map_or(0, |about| about.len());
            if *bytes > 0 && has_results {
                self.seen.reads.watch(file);
            }
        }
        let is_make = self.seen.nodes[live.place].purpose.is_make();
        if is_make
            && !self.is_below_make(live.place)
            && self.seen.at_or_below(|it| it.task.is_some())[live.place]
        {
            self.workplace.remaking.note_build();
        }
        if let Some(call) = live.call {
            if self.seen.nodes[live.place].task.is_some() {
                if call.links_a_program() && end.is_success() && !self.seen.is_trial(live.place) {
                    self.seen.note_link(&call, self.workplace);
                }
                self.seen.compiles.insert(call.without_paths());
            }
            self.workplace.compiled(&call, end, self.monitor);
        }
    }
}
