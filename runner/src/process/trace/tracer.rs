//! The loop that takes each stop of each traced thread, and lets it go on.

use super::memory::Memory;
use super::tap::Begun;
use super::{Observer, Printed, Process};
use crate::process::End;
use crate::process::sys::ptrace::{self, Call, Change, Passage, Reap, Until};
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::process::{Signal, WaitId, WaitIdOptions, kill_process, waitid};

struct Tracer<'a> {
    child: Process,
    observer: &'a mut dyn Observer,
    printed: &'a Printed,
    /// Each thread, with the process that it belongs to.
    owners: FxHashMap<Process, Process>,
    /// Those that asked for another tracer. Their parents' SIGCHLD tells how they end.
    released: FxHashSet<Process>,
    /// The threads that are on their way out, with their statuses.
    ending: FxHashMap<Process, i32>,
    /// The threads that are within a write that is tapped.
    writing: FxHashMap<Process, Begun>,
    replaced: u64,
}

/// Returns once `child`, which has been seized, has ended. It is left to be reaped.
pub(super) fn follow(child: Process, observer: &mut dyn Observer, printed: &Printed) {
    observer.born(child, None, printed);
    let owners = FxHashMap::from_iter([(child, child)]);
    let mut tracer = Tracer {
        child,
        observer,
        printed,
        owners,
        released: Default::default(),
        ending: Default::default(),
        writing: Default::default(),
        replaced: 0,
    };
    while let Some(change) = ptrace::wait(None, Reap::No) {
        let task = Process(change.task);
        let Some(end) = end_of(change) else {
            tracer.stopped(task, change.status & 0xff, change.status >> 8);
            continue;
        };
        tracer.ending.remove(&task);
        tracer.writing.remove(&task);
        if tracer.owners.remove(&task) == Some(task) {
            tracer.observer.ended(task, end, printed);
        }
        if task == child {
            break;
        }
        ptrace::wait(Some(task.0), Reap::Yes);
    }
    tracer.tell_of_those_ending();
    tracer.kill_all();
    // No parent that is traced hears of the child's end.
    if tracer.released.contains(&child) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let ended = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(child.0), options));
        let end = ended.ok().flatten().and_then(|status| {
            let signalled = || {
                Some(End::Signalled { signal: status.terminating_signal()?, core_dumped: false })
            };
            status.exit_status().map(End::Exited).or_else(signalled)
        });
        end.into_iter().for_each(|end| tracer.observer.ended(child, end, printed));
    }
}

fn end_of(Change { code, status, .. }: Change) -> Option<End> {
    match code {
        libc::CLD_EXITED => Some(End::Exited(status)),
        libc::CLD_KILLED | libc::CLD_DUMPED => {
            Some(End::Signalled { signal: status, core_dumped: false })
        }
        _ => None,
    }
}

impl Tracer<'_> {
    /// None of these has been reaped, so no number has passed to a stranger.
    fn kill_all(&self) {
        for (process, _) in self.owners.iter().filter(|(task, owner)| task == owner) {
            let _ = kill_process(process.0, Signal::KILL);
        }
    }

    /// A process closes its pipes before its end is told, so their reader and the child may end first.
    fn tell_of_those_ending(&mut self) {
        for (&process, &status) in &self.ending {
            let mut threads = self.owners.iter().filter(|&(_, &owner)| owner == process).peekable();
            if threads.peek().is_some() && threads.all(|(it, _)| self.ending.contains_key(it)) {
                let end = match libc::WIFSIGNALED(status) {
                    true => End::Signalled { signal: libc::WTERMSIG(status), core_dumped: false },
                    false => End::Exited(libc::WEXITSTATUS(status)),
                };
                self.observer.ended(process, end, self.printed);
            }
        }
    }

    /// The process of a thread. A new one may stop before its parent tells of it, or after.
    fn meet(&mut self, task: Process) -> Process {
        if let Some(&owner) = self.owners.get(&task) {
            return owner;
        }
        let Some((owner, parent)) = task.owner_and_parent() else { return task };
        self.owners.insert(task, owner);
        if owner == task {
            self.observer.born(task, Some(parent), self.printed);
        } else {
            self.observer.started_thread(owner);
        }
        owner
    }

    fn stopped(&mut self, task: Process, signal: i32, event: i32) {
        let process = self.meet(task);
        match event {
            0 if signal == ptrace::AT_CALL => self.passed(task, process),
            0 => {
                self.signalled(task, process, signal);
                return self.resume(task, process, signal);
            }
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => {
                return ptrace::leave_stopped(task.0);
            }
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                // It may have come and gone by now, and must not be met again.
                let newborn = ptrace::newborn(task.0).filter(|&it| ptrace::is_traced(it));
                newborn.into_iter().for_each(|newborn| _ = self.meet(Process(newborn)));
            }
            libc::PTRACE_EVENT_SECCOMP => self.called(task, process),
            libc::PTRACE_EVENT_EXEC => {
                self.owners.retain(|&thread, &mut owner| owner != process || thread == process);
                self.ending.remove(&process);
                self.observer.started(process);
            }
            libc::PTRACE_EVENT_EXIT => {
                self.ending.extend(ptrace::exit_status(task.0).map(|status| (task, status)));
                if task == process {
                    self.observer.will_end(process);
                }
            }
            _ => {}
        }
        self.resume(task, process, 0);
    }

    fn resume(&mut self, task: Process, process: Process, signal: i32) {
        let is_tapped = self.observer.tap(process).is_some_and(|tap| tap.is_open());
        ptrace::resume(task.0, signal, if is_tapped { Until::EventOrCall } else { Until::Event });
    }

    fn passed(&mut self, task: Process, process: Process) {
        let begun = self.writing.remove(&task);
        let Some(tap) = self.observer.tap(process) else { return };
        match (ptrace::passage(task.0), begun) {
            (Some(Passage::Into(write)), _) => {
                self.writing.extend(tap.begin(task, write).map(|begun| (task, begun)));
            }
            (Some(Passage::OutOf(taken)), Some(begun)) => tap.finish(task, begun, taken),
            _ => {}
        }
    }

    fn signalled(&mut self, task: Process, process: Process, signal: i32) {
        let Some(sent) = ptrace::sender(task.0) else { return };
        let sender = Process(sent.task);
        if signal == libc::SIGCHLD {
            if let Some(end) = end_of(sent).filter(|_| self.released.remove(&sender)) {
                self.observer.ended(sender, end, self.printed);
            }
        } else if sent.code <= libc::SI_USER && self.owners.contains_key(&sender) {
            self.observer.signalled_by_kin(process, signal);
        }
    }

    fn called(&mut self, task: Process, process: Process) {
        let Some(stopped) = ptrace::stopped_call(task.0) else { return };
        let call = stopped.call;
        let Some(memory) = Memory::of(task, stopped) else { return };
        match call {
            Call::Execve | Call::Execveat => {
                let other = memory.exec().and_then(|exec| self.observer.will_start(process, exec));
                let Some(other) = other else { return };
                self.replaced += 1;
                if memory.replace(&other, self.replaced).is_none() {
                    self.observer.cannot_replace(process);
                }
            }
            Call::InviteTracer if self.observer.yields_to_tracers() => self.release(task, process),
            Call::InviteTracer => {}
            _ => {
                for (file, how) in memory.files() {
                    let Some(how) = how else { return self.observer.will_enter(&file) };
                    if self.observer.will_write(process, &file, how).is_break() {
                        return self.kill_all();
                    }
                }
            }
        }
    }

    /// LeakSanitizer ends a program by tracing its threads, and a thread can have one tracer only.
    /// Once released, a process can start no program and change no file.
    fn release(&mut self, caller: Process, process: Process) {
        let threads = self.owners.extract_if(|_, &mut owner| owner == process);
        let others = threads.map(|(thread, _)| thread).filter(|&thread| thread != caller);
        others.chain([caller]).for_each(|thread| ptrace::release(thread.0));
        self.released.insert(process);
        if process == self.child {
            self.kill_all();
        }
    }
}
