//! Follows every process that a child starts, with `ptrace`, and tells an [`Observer`].
//!
//! A process stops only when it is made, starts a program, names a file to change or a directory to
//! enter, gets a signal or ends, and at each system call while it has a [`Tap`].
//! Whatever is left when the child ends is killed, in whichever process group it is. What a
//! daemon or another machine does on the child's behalf is not seen.

mod memory;
mod printed;
mod process;
mod tap;
mod tracer;

pub use printed::{Channel, Printed};
pub use process::{Exec, Process, Stream, WriteCount};
pub use tap::Tap;

use super::End;
use super::sys::ptrace;
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

/// How a file is about to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    Append,
    /// It is emptied first.
    Anew,
    /// Its bytes, mode or times. It may not be there yet.
    Contents,
    /// As a directory or a link.
    Create,
    Remove,
    /// Another takes its name.
    MoveHere,
}

/// Each call is made while the process in question is stopped, and its parent has not heard of it.
pub trait Observer: Send {
    /// The child itself has no parent.
    fn born(&mut self, process: Process, parent: Option<Process>, printed: &Printed);
    fn started_thread(&mut self, process: Process);
    /// It is about to try this `exec`, whose file may not be there. Gives another to make in its place.
    fn will_start(&mut self, process: Process, exec: Exec) -> Option<Exec>;
    /// Its last `exec` has succeeded.
    fn started(&mut self, process: Process);
    /// The `exec` that [`Self::will_start`] gave could not be put in place.
    fn cannot_replace(&mut self, process: Process);
    /// Whether a process that invites another tracer is left to it, as LeakSanitizer needs.
    fn yields_to_tracers(&self) -> bool;
    /// A process is about to open a directory, or to work in it.
    fn will_enter(&mut self, directory: &Path);
    /// `Break` kills the child, and the file stays as it is.
    fn will_write(&mut self, process: Process, file: &Path, how: Writing) -> ControlFlow<()>;
    /// Asked at each of its stops.
    fn tap(&mut self, process: Process) -> Option<&mut Tap>;
    /// It is about to get this signal from one of the traced processes.
    fn signalled_by_kin(&mut self, process: Process, signal: i32);
    /// It still has its files.
    fn will_end(&mut self, process: Process);
    fn ended(&mut self, process: Process, end: End, printed: &Printed);
}

/// Has `run` start the expression and see it to its end, traced if there is an observer.
pub(super) fn around<T>(
    expression: duct::Expression,
    observer: Option<&mut dyn Observer>,
    printed: &Printed,
    run: impl FnOnce(duct::Expression) -> io::Result<T>,
) -> io::Result<T> {
    let Some(observer) = observer else { return run(expression) };
    let ((mut numbers, number), (answer, mut answers)) = (io::pipe()?, io::pipe()?);
    let pipes = Arc::new((answer, number));
    let awaiting = expression.before_spawn(move |command| {
        ptrace::await_tracer(command, pipes.clone());
        Ok(())
    });
    // It holds the child's ends of its pipes.
    drop(expression);
    // Only the thread that seizes a process may ask for its stops, and it has to block for them.
    let trace = move || {
        let mut number = [0; 4];
        if numbers.read_exact(&mut number).is_err() {
            return Ok(());
        }
        let child = Process::numbered(i32::from_ne_bytes(number)).expect("a child has a number");
        let seized = ptrace::seize(child.0);
        answers.write_all(&[seized.is_ok().into()])?;
        seized.map(|()| tracer::follow(child, observer, printed)).map_err(forbidden)
    };
    std::thread::scope(|scope| {
        let tracer = std::thread::Builder::new().spawn_scoped(scope, trace)?;
        let result = run(awaiting);
        tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(result)
    })
}

fn forbidden(cause: io::Error) -> io::Error {
    io::Error::other(format!(
        "this machine does not let the runner watch its own children with ptrace ({cause}), so nothing would show what ran. Set kernel.yama.ptrace_scope to 0 or 1, give the container `--cap-add SYS_PTRACE`, and do not run the runner under a debugger"
    ))
}
