//! `ptrace` and the filter that makes a traced process stop at a few system calls.
//!
//! The numbers are from `ptrace(2)`, `seccomp(2)` and the kernel's system call tables.

use super::{checked, install_filter, low_half_of_argument};
use Call::*;
use libc::{c_int, c_long, seccomp_data, sock_filter};
use rustix::process::Pid;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::{offset_of, zeroed};
use std::os::unix::process::CommandExt;
use std::sync::Arc;

/// The system calls at which a traced process stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum Call {
    Execve,
    Execveat,
    /// These two stop only where they are to write, or are for a directory.
    Open,
    Openat,
    /// `creat`, `truncate` and `chmod`.
    Alter,
    /// `fchmodat` and `utimensat`.
    AlterAt,
    Remove,
    RemoveAt,
    Rename,
    RenameAt,
    Mkdir,
    MkdirAt,
    /// Of either kind.
    Link,
    LinkAt,
    SymlinkAt,
    Chdir,
    /// `prctl(PR_SET_PTRACER)`
    InviteTracer,
}

/// One way of calling the kernel.
pub struct Abi {
    audit: u32,
    calls: &'static [(u32, Call)],
    /// The numbers of `write` and `writev`, at which the filter does not stop.
    writes: [u64; 2],
    /// `O_DIRECTORY`
    pub directory_flag: u32,
    pub word_bytes: usize,
    /// The places of the first four arguments among the general registers, where a tracer can set them.
    registers: Option<[usize; 4]>,
}

impl Abi {
    pub fn word(&self, bytes: &[u8]) -> u64 {
        match *bytes {
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            _ => bytes.try_into().map_or(0, u64::from_ne_bytes),
        }
    }
}

#[rustfmt::skip]
const X86_64: Abi = Abi {
    audit: 0xc000_003e,
    calls: &[
        (59, Execve), (322, Execveat), (2, Open), (257, Openat), (85, Alter), (76, Alter),
        (90, Alter), (268, AlterAt), (280, AlterAt), (87, Remove), (84, Remove), (263, RemoveAt),
        (82, Rename), (264, RenameAt), (316, RenameAt), (83, Mkdir), (258, MkdirAt), (86, Link),
        (88, Link), (265, LinkAt), (266, SymlinkAt), (80, Chdir), (157, InviteTracer),
    ],
    writes: [1, 20],
    directory_flag: 0o200000,
    word_bytes: 8,
    registers: Some([14, 13, 12, 7]),
};

#[rustfmt::skip]
const I386: Abi = Abi {
    audit: 0x4000_0003,
    calls: &[
        (11, Execve), (358, Execveat), (5, Open), (295, Openat), (8, Alter), (92, Alter),
        (15, Alter), (306, AlterAt), (320, AlterAt), (10, Remove), (40, Remove), (301, RemoveAt),
        (38, Rename), (302, RenameAt), (353, RenameAt), (39, Mkdir), (296, MkdirAt), (9, Link),
        (83, Link), (303, LinkAt), (304, SymlinkAt), (12, Chdir), (172, InviteTracer),
    ],
    writes: [4, 146],
    word_bytes: 4,
    registers: Some([0, 1, 2, 3]),
    ..X86_64
};

#[rustfmt::skip]
const AARCH64: Abi = Abi {
    audit: 0xc000_00b7,
    calls: &[
        (221, Execve), (281, Execveat), (56, Openat), (45, Alter), (53, AlterAt), (88, AlterAt),
        (35, RemoveAt), (38, RenameAt), (276, RenameAt), (34, MkdirAt), (37, LinkAt),
        (36, SymlinkAt), (49, Chdir), (167, InviteTracer),
    ],
    writes: [64, 66],
    directory_flag: 0o40000,
    word_bytes: 8,
    registers: Some([0, 1, 2, 3]),
};

const RISCV64: Abi = Abi {
    audit: 0xc000_00f3,
    calls: AARCH64.calls,
    writes: AARCH64.writes,
    registers: None,
    ..X86_64
};

#[rustfmt::skip]
const S390X: Abi = Abi {
    audit: 0x8000_0016,
    calls: &[
        (11, Execve), (354, Execveat), (5, Open), (288, Openat), (8, Alter), (92, Alter),
        (15, Alter), (299, AlterAt), (315, AlterAt), (10, Remove), (40, Remove), (294, RemoveAt),
        (38, Rename), (295, RenameAt), (347, RenameAt), (39, Mkdir), (289, MkdirAt), (9, Link),
        (83, Link), (296, LinkAt), (297, SymlinkAt), (12, Chdir), (172, InviteTracer),
    ],
    writes: I386.writes,
    ..RISCV64
};

static ABIS: [Abi; 5] = [X86_64, I386, AARCH64, RISCV64, S390X];

fn filter() -> Vec<sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jf: usize| sock_filter { code: code as u16, jt: 0, jf: jf as u8, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0);
    let allow = step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0);
    let when = |test, value, then: Vec<_>| [vec![step(BPF_JMP | test, value, then.len())], then];
    let of_call = |abi: &Abi, &(number, call): &(u32, Call)| {
        let stop = vec![step(BPF_RET, libc::SECCOMP_RET_TRACE | call as u32, 0)];
        let writes = (libc::O_WRONLY | libc::O_RDWR) as u32 | abi.directory_flag;
        let only_if = |argument, test, value| {
            let stop = when(test, value, stop.clone()).concat();
            [vec![load(low_half_of_argument(argument))], stop, vec![allow]].concat()
        };
        // LeakSanitizer lists its threads with just this flag, once it has no tracer to let it.
        let if_opened = |argument| {
            let plain = when(BPF_JEQ, abi.directory_flag, vec![allow]).concat();
            [vec![load(low_half_of_argument(argument))], plain, only_if(argument, BPF_JSET, writes)]
                .concat()
        };
        let then = match call {
            Open => if_opened(1),
            Openat => if_opened(2),
            InviteTracer => only_if(0, BPF_JEQ, libc::PR_SET_PTRACER as u32),
            _ => stop.clone(),
        };
        when(BPF_JEQ, number, then).concat()
    };
    let of_abi = |abi: &Abi| {
        let calls = abi.calls.iter().flat_map(|call| of_call(abi, call));
        let then = [load(offset_of!(seccomp_data, nr))].into_iter().chain(calls).chain([allow]);
        when(BPF_JEQ, abi.audit, then.collect()).concat()
    };
    let abis = ABIS.iter().flat_map(of_abi);
    [load(offset_of!(seccomp_data, arch))].into_iter().chain(abis).chain([allow]).collect()
}

/// Has the child write its number to the second pipe before its `exec`, and go on only once a byte
/// comes from the first to say that it is traced.
pub fn await_tracer(command: &mut std::process::Command, pipes: Arc<(PipeReader, PipeWriter)>) {
    let filter = filter();
    let wait = move || {
        let own = rustix::process::getpid().as_raw_nonzero().get();
        rustix::io::write(&pipes.1, &own.to_ne_bytes())?;
        let mut is_traced = [0];
        rustix::io::retry_on_intr(|| rustix::io::read(&pipes.0, &mut is_traced))?;
        if is_traced == [1] { install_filter(&filter) } else { Err(rustix::io::Errno::PERM.into()) }
    };
    // SAFETY: between fork and exec the closure makes system calls, and neither locks nor allocates.
    unsafe { command.pre_exec(wait) };
}

/// A request whose address and data are integers.
fn request(kind: impl Into<i64>, task: Pid, data: c_int) -> io::Result<()> {
    let (kind, task) = (kind.into() as c_long, c_long::from(task.as_raw_nonzero().get()));
    // SAFETY: the callers pass only requests that take no pointer.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, kind, task, 0usize, c_long::from(data)) })
}

/// A request that reads or fills `data`.
///
/// # Safety
/// With this `address`, the request must touch no memory but `data` and what that points to.
unsafe fn exchange<T>(kind: impl Into<i64>, task: Pid, address: usize, data: &mut T) -> Option<()> {
    let (kind, task) = (kind.into() as c_long, c_long::from(task.as_raw_nonzero().get()));
    // SAFETY: the caller's promise.
    checked(unsafe { libc::syscall(libc::SYS_ptrace, kind, task, address, &raw mut *data) }).ok()
}

/// Traces a process and all that it starts. They are killed when this thread ends.
pub fn seize(process: Pid) -> io::Result<()> {
    use libc::*;
    let births = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    let others = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP;
    request(PTRACE_SEIZE, process, births | others | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL)
}

/// The signal that a stop on the way into or out of a system call is told by.
pub const AT_CALL: c_int = libc::SIGTRAP | 0x80;

/// Where a task that goes on is to stop next.
#[derive(Clone, Copy)]
pub enum Until {
    Event,
    EventOrCall,
}

/// A task that SIGKILL has taken meanwhile needs nothing, so these three cannot fail.
pub fn resume(task: Pid, signal: c_int, until: Until) {
    let kind = match until {
        Until::Event => libc::PTRACE_CONT,
        Until::EventOrCall => libc::PTRACE_SYSCALL,
    };
    let _ = request(kind, task, signal);
}

/// Leaves a task stopped until it gets SIGCONT.
pub fn leave_stopped(task: Pid) {
    let _ = request(libc::PTRACE_LISTEN, task, 0);
}

pub fn release(task: Pid) {
    if request(libc::PTRACE_DETACH, task, 0).is_err()
        && request(libc::PTRACE_INTERRUPT, task, 0).is_ok()
        && let Some(Change { code: libc::CLD_TRAPPED, status, .. }) = wait(Some(task), Reap::No)
    {
        let is_signal = status >> 8 == 0 && status != AT_CALL;
        let _ = request(libc::PTRACE_DETACH, task, if is_signal { status } else { 0 });
    }
}

/// What `waitid` or a signal says about a task.
#[derive(Clone, Copy)]
pub struct Change {
    pub task: Pid,
    pub code: c_int,
    pub status: c_int,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reap {
    Yes,
    No,
}

fn change(info: libc::siginfo_t) -> Option<Change> {
    // SAFETY: the structure was zeroed, so these integers are initialised whatever the signal was.
    let (task, status) = unsafe { (info.si_pid(), info.si_status()) };
    Some(Change { task: Pid::from_raw(task.max(0))?, code: info.si_code, status })
}

/// Waits for one task that this thread traces, or for any. `None` once there is none.
pub fn wait(task: Option<Pid>, reap: Reap) -> Option<Change> {
    let kind = if task.is_some() { libc::P_PID } else { libc::P_ALL };
    let options = libc::WEXITED | libc::__WALL | libc::__WNOTHREAD;
    let options = if reap == Reap::Yes { options } else { options | libc::WNOWAIT };
    loop {
        // SAFETY: zero is a valid `siginfo_t`, and the kernel writes only within it.
        let (result, info) = unsafe {
            let mut info = zeroed();
            (checked(libc::waitid(kind, Pid::as_raw(task) as _, &raw mut info, options)), info)
        };
        match result {
            Ok(()) => return change(info),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return None,
        }
    }
}

/// Whether this thread traces the task, and has not reaped it.
pub fn is_traced(task: Pid) -> bool {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL | libc::__WNOTHREAD;
    let task = task.as_raw_nonzero().get() as _;
    // SAFETY: zero is a valid `siginfo_t`, and the kernel writes only within it.
    unsafe { checked(libc::waitid(libc::P_PID, task, &mut zeroed(), options)).is_ok() }
}

/// Who sent the signal at which a task has stopped; for SIGCHLD, with how the sender ended.
pub fn sender(task: Pid) -> Option<Change> {
    // SAFETY: zero is a valid `siginfo_t`, and the request fills in one.
    let info = unsafe {
        let mut info: libc::siginfo_t = zeroed();
        exchange(libc::PTRACE_GETSIGINFO, task, 0, &mut info).map(|()| info)
    };
    change(info?)
}

/// The task that a stopped one has just made.
pub fn newborn(task: Pid) -> Option<Pid> {
    Pid::from_raw(event_message(task)?)
}

/// The status, as `wait` gives it, of a task that is stopped as it ends.
pub fn exit_status(task: Pid) -> Option<i32> {
    event_message(task)
}

fn event_message(task: Pid) -> Option<i32> {
    let mut message: libc::c_ulong = 0;
    // SAFETY: the request writes one `unsigned long`.
    unsafe { exchange(libc::PTRACE_GETEVENTMSG, task, 0, &mut message)? };
    Some(message as i32)
}

/// A system call that the filter has stopped.
pub struct Stopped {
    pub abi: &'static Abi,
    pub call: Call,
    pub arguments: [u64; 6],
}

/// `struct ptrace_syscall_info`, with its `seccomp` member, which is the longest.
#[derive(Default)]
#[repr(C)]
struct CallInfo {
    operation: [u8; 4],
    audit: u32,
    pointers: [u64; 2],
    /// On the way out, the result.
    number: u64,
    arguments: [u64; 6],
    call: u32,
}

fn call_info(task: Pid) -> Option<(&'static Abi, CallInfo)> {
    const GET_SYSCALL_INFO: c_int = 0x420e;
    let mut info = CallInfo::default();
    // SAFETY: the request writes no more bytes than its address says.
    unsafe { exchange(GET_SYSCALL_INFO, task, size_of::<CallInfo>(), &mut info)? };
    Some((ABIS.iter().find(|abi| abi.audit == info.audit)?, info))
}

pub fn stopped_call(task: Pid) -> Option<Stopped> {
    let (abi, info) = call_info(task)?;
    Some(Stopped { abi, call: Call::from_repr(info.call)?, arguments: info.arguments })
}

/// Where a task is that has stopped [at a call](AT_CALL).
pub enum Passage {
    Into(Option<Write>),
    /// With the call's result, or 0 for an error.
    OutOf(usize),
}

#[derive(Clone, Copy)]
pub struct Write {
    pub abi: &'static Abi,
    pub descriptor: i32,
    pub bytes: Bytes,
    /// Of the bytes, or of the list of their pieces.
    pub address: u64,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bytes {
    InOnePiece,
    Listed,
}

pub fn passage(task: Pid) -> Option<Passage> {
    const ENTRY: u8 = 1;
    let (abi, CallInfo { operation, number, arguments, .. }) = call_info(task)?;
    if operation[0] != ENTRY {
        return Some(Passage::OutOf((number as i64).max(0) as usize));
    }
    let [descriptor, address, count, ..] = arguments;
    let mut kinds = abi.writes.into_iter().zip([Bytes::InOnePiece, Bytes::Listed]);
    let write = |(_, bytes)| Write { abi, descriptor: descriptor as i32, bytes, address, count };
    Some(Passage::Into(kinds.find(|&(it, _)| it == number).map(write)))
}

/// Replaces a stopped call's arguments from the `first` on.
pub fn set_arguments(task: Pid, abi: &Abi, first: usize, values: &[u64]) -> Option<()> {
    let mut registers = [0u8; 512];
    let base = registers.as_mut_ptr();
    let mut part = libc::iovec { iov_base: base.cast(), iov_len: registers.len() };
    let set = libc::NT_PRSTATUS as usize;
    // SAFETY: both requests stay within the `iovec`, whose buffer outlives them. Each register's
    // place lies within that buffer. The ISAs that have `registers` are little-endian.
    unsafe {
        exchange(libc::PTRACE_GETREGSET, task, set, &mut part)?;
        for (place, value) in abi.registers?[first..].iter().zip(values) {
            base.add(place * abi.word_bytes)
                .copy_from(value.to_le_bytes().as_ptr(), abi.word_bytes);
        }
        exchange(libc::PTRACE_SETREGSET, task, set, &mut part)
    }
}
