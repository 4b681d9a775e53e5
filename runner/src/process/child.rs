//! One child from start to end, watched by the calling thread with `poll`.

use super::live::{live, uninterrupted};
use super::trace::{self, Channel, Observer, Printed};
use super::{Command, End, Finished, Patience, Stderr, Stdin, busy, dumps, find_program, sys};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal, WaitId, WaitIdOptions};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Seek, Write};
use std::ops::ControlFlow;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::time::{Duration, Instant};

/// The capacity of a Linux pipe, and so the most that one read gives.
const CHUNK: usize = 64 << 10;

/// How much of each end of standard error is kept: some hundreds of a compiler's lines.
const STDERR_KEPT: usize = 32 << 10;

/// The most that goes into [`Stderr::Copied`], so that a loop cannot fill the disk.
const STDERR_COPIED_GIB: usize = 1;

/// How often to ask whether the child has ended, where the kernel has no `pidfd` (before 5.3).
const TICK: Duration = Duration::from_millis(2);

pub(super) type Reader<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<()>;

/// Runs `command`, and cancels it at `cutoff`. With an `observer`, it is traced.
pub(super) fn run(
    command: &Command,
    scratch: &Path,
    cutoff: Option<Instant>,
    on_stdout: Reader,
    observer: Option<&mut dyn Observer>,
) -> io::Result<Finished> {
    let started = Instant::now();
    let (stdout, stdout_writer) = io::pipe()?;
    let (stderr, mut stderr_writer) = io::pipe()?;
    if command.stderr == Stderr::WithStdout {
        stderr_writer = stdout_writer.try_clone()?;
    }
    let expression =
        expression(command, scratch)?.stdout_file(stdout_writer).stderr_file(stderr_writer);
    let printed = Printed::new([stdout, stderr]);
    let mut output = Output {
        printed: &printed,
        open: [true; 2],
        on_stdout,
        excerpt: Excerpt::default(),
        stderr_copy: match &command.stderr {
            Stderr::Copied(file) => Some(File::create(file)?),
            Stderr::Apart | Stderr::WithStdout => None,
        },
        buffer: vec![0; CHUNK],
    };
    let (group, stopped) = trace::around(expression, observer, &printed, |expression| {
        let group = Group::start(expression)?;
        let stopped = watch(&group, &mut output, command.patience, cutoff);
        group.kill();
        Ok((group, stopped))
    })?;
    let peak_memory = sys::peak_memory(group.leader);
    let elapsed = started.elapsed();
    let stopped = output.drain()?.break_value().map(|()| End::Cancelled).or(stopped?);
    let end = stopped.map_or_else(|| group.reap(), Ok)?;
    Ok(Finished { end, stderr: output.excerpt.into_text(), elapsed, peak_memory })
}

fn expression(command: &Command, scratch: &Path) -> io::Result<duct::Expression> {
    // Given a bare name, the standard library would fork rather than use `posix_spawn`.
    let program = if command.program.as_encoded_bytes().contains(&b'/') {
        std::path::absolute(&command.program)?
    } else {
        find_program(&command.program).ok_or_else(|| io::Error::other("it is not on PATH"))?
    };
    let inherited = std::env::vars_os().filter(|(name, _)| {
        !name.as_encoded_bytes().starts_with(b"QEMU_") && !command.unset.contains(name)
    });
    let env =
        inherited.chain([("TMPDIR".into(), scratch.into())]).chain(command.env.iter().cloned());
    let memory = command.memory;
    let expression = duct::cmd(program, &command.args)
        .dir(command.dir.as_deref().unwrap_or(scratch))
        .full_env(env)
        .unchecked()
        .before_spawn(move |command| {
            command.process_group(0);
            if let Some(bytes) = memory {
                sys::limit_memory(command, bytes);
            }
            Ok(())
        });
    Ok(match &command.stdin {
        Stdin::Null => expression.stdin_null(),
        Stdin::Path(path) => expression.stdin_file(File::open(path).map_err(|cause| {
            io::Error::new(cause.kind(), format!("its input {}: {cause}", path.display()))
        })?),
        // A file in memory needs no thread to feed it.
        Stdin::Bytes(bytes) => {
            let mut file =
                File::from(rustix::fs::memfd_create("stdin", rustix::fs::MemfdFlags::CLOEXEC)?);
            file.write_all(bytes)?;
            file.rewind()?;
            expression.stdin_file(file)
        }
    })
}

/// Passes output on until the child ends, or gives the reason to end it.
fn watch(
    group: &Group,
    output: &mut Output,
    patience: Patience,
    cutoff: Option<Instant>,
) -> io::Result<Option<End>> {
    let (Patience::Silence(limit) | Patience::Total(limit)) = patience;
    let mut deadline = Instant::now().checked_add(limit);
    let mut has_had_more_time = false;
    loop {
        let tick = group.exit.is_none().then(|| Instant::now() + TICK);
        let wake = [deadline, cutoff, tick].into_iter().flatten().min();
        let [stdout, stderr, exit] = readable(
            [
                output.pipe(Channel::Stdout).map(AsFd::as_fd),
                output.pipe(Channel::Stderr).map(AsFd::as_fd),
                group.exit.as_ref().map(AsFd::as_fd),
            ],
            wake,
        )?;
        if exit || group.exit.is_none() && group.has_ended()? {
            return Ok(None);
        }
        // Taken before the reader runs, so that its own slowness is never held against the child.
        let now = Instant::now();
        if stderr {
            output.read_stderr()?;
        }
        if stdout {
            let ControlFlow::Continue(count) = output.read_stdout()? else {
                return Ok(Some(End::Cancelled));
            };
            if count > 0 && matches!(patience, Patience::Silence(_)) {
                (deadline, has_had_more_time) = (Instant::now().checked_add(limit), false);
            }
        }
        if cutoff.is_some_and(|cutoff| now >= cutoff) {
            return Ok(Some(End::Cancelled));
        }
        if deadline.is_some_and(|deadline| now >= deadline) {
            match busy::share_of_a_core(group.leader, limit) {
                Some(share) if !has_had_more_time => {
                    deadline = Instant::now().checked_add(busy::lost_time(share, limit));
                    has_had_more_time = true;
                }
                Some(share) => return busy::rule_out(share).map(|()| Some(End::TimedOut)),
                None => return Ok(Some(End::TimedOut)),
            }
        }
    }
}

/// Waits until one of `files` can be read or it is time to `wake`, and says which can.
fn readable<const N: usize>(
    files: [Option<std::os::fd::BorrowedFd>; N],
    wake: Option<Instant>,
) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> =
        files.iter().flatten().map(|file| PollFd::new(file, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| {
        let left = wake.map(|wake| wake.saturating_duration_since(Instant::now()));
        poll(&mut polled, left.and_then(|left| Timespec::try_from(left).ok()).as_ref())
    })?;
    let mut ready = polled.iter().map(|file| !file.revents().is_empty());
    Ok(files.map(|file| file.is_some() && ready.next() == Some(true)))
}

/// A child and its process group, which is dead once this is dropped.
struct Group {
    handle: duct::Handle,
    leader: Pid,
    /// Readable once the leader has ended.
    exit: Option<OwnedFd>,
    /// Whichever end closes first, the other has the kernel kill the group. That holds when the
    /// runner gets SIGKILL and, unlike `PR_SET_PDEATHSIG`, reaches grandchildren and needs no `fork`.
    /// It is not yet in force during the three system calls that follow the child's start.
    tether: (PipeReader, PipeWriter),
}

impl Group {
    #[expect(clippy::disallowed_methods, reason = "the place that the lint points to")]
    fn start(expression: duct::Expression) -> io::Result<Self> {
        dumps::forbid();
        let tether = io::pipe()?;
        uninterrupted(|| {
            let handle = expression.start()?;
            let leader = Pid::from_raw(handle.pids()[0] as i32).expect("a child's id is positive");
            let mut group = Self { handle, leader, exit: None, tether };
            sys::kill_on_hangup(group.tether.0.as_fd(), leader)?;
            sys::kill_on_hangup(group.tether.1.as_fd(), leader)?;
            live().groups.push(leader);
            group.exit = process::pidfd_open(leader, PidfdFlags::empty()).ok();
            Ok(group)
        })
    }

    fn has_ended(&self) -> Result<bool, Errno> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let change = process::waitid(WaitId::Pid(self.leader), options)?;
        Ok(change.is_some_and(|change| !change.trapped()))
    }

    /// The leader is not reaped before this, so its number cannot have passed to a stranger.
    fn kill(&self) {
        live().groups.retain(|&group| group != self.leader);
        let _ = process::kill_process_group(self.leader, Signal::KILL);
        // The leader itself may have moved to another group.
        let _ = process::kill_process(self.leader, Signal::KILL);
    }

    fn reap(&self) -> io::Result<End> {
        let status = self.handle.wait()?.status;
        Ok(match status.signal() {
            Some(signal) => End::Signalled { signal, core_dumped: status.core_dumped() },
            None => End::Exited(status.code().expect("a child that no signal ended has exited")),
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.has_ended().is_ok() {
            self.kill();
            let _ = self.handle.wait();
        }
    }
}

/// Where a child's two streams go.
struct Output<'a, 'r> {
    printed: &'a Printed,
    /// For each channel, whether there may be more to read from it.
    open: [bool; 2],
    on_stdout: Reader<'r>,
    excerpt: Excerpt,
    stderr_copy: Option<File>,
    buffer: Vec<u8>,
}

impl Output<'_, '_> {
    fn pipe(&self, channel: Channel) -> Option<&PipeReader> {
        self.open[channel as usize].then(|| self.printed.pipe(channel))
    }

    /// One read into the buffer, from a pipe that is known to be ready.
    fn read(&mut self, channel: Channel) -> io::Result<usize> {
        let count = self.printed.read(channel, &mut self.buffer)?;
        self.open[channel as usize] = count > 0;
        Ok(count)
    }

    fn read_stdout(&mut self) -> io::Result<ControlFlow<(), usize>> {
        let count = self.read(Channel::Stdout)?;
        if count > 0 && (self.on_stdout)(&self.buffer[..count]).is_break() {
            self.open[Channel::Stdout as usize] = false;
            return Ok(ControlFlow::Break(()));
        }
        Ok(ControlFlow::Continue(count))
    }

    fn read_stderr(&mut self) -> io::Result<usize> {
        let count = self.read(Channel::Stderr)?;
        self.excerpt.push(&self.buffer[..count]);
        if let Some(copy) = &mut self.stderr_copy {
            if self.excerpt.omitted >> 30 >= STDERR_COPIED_GIB {
                let why = format!("it wrote over {STDERR_COPIED_GIB} GiB to standard error");
                return Err(io::Error::other(why));
            }
            copy.write_all(&self.buffer[..count])?;
        }
        Ok(count)
    }

    /// Reads what the pipes hold now, without waiting for a descendant that has kept them open.
    fn drain(&mut self) -> io::Result<ControlFlow<()>> {
        let held = |pipe: Option<&PipeReader>| pipe.map_or(Ok(0), rustix::io::ioctl_fionread);
        let mut left = held(self.pipe(Channel::Stderr))?;
        while left > 0 && self.pipe(Channel::Stderr).is_some() {
            left = left.saturating_sub(self.read_stderr()? as u64);
        }
        let mut left = held(self.pipe(Channel::Stdout))?;
        while left > 0 && self.pipe(Channel::Stdout).is_some() {
            match self.read_stdout()? {
                ControlFlow::Continue(count) => left = left.saturating_sub(count as u64),
                ControlFlow::Break(()) => return Ok(ControlFlow::Break(())),
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// The start and the end of a stream.
#[derive(Default)]
struct Excerpt {
    start: Vec<u8>,
    omitted: usize,
    end: VecDeque<u8>,
}

impl Excerpt {
    fn push(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(STDERR_KEPT - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(STDERR_KEPT);
        self.end.drain(..excess);
        self.omitted += excess;
    }

    fn into_text(mut self) -> String {
        if self.omitted > 0 {
            self.start.extend(format!("\n[{} bytes left out]\n", self.omitted).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}
