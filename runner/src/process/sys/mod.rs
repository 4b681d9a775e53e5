//! The system calls that have no safe wrapper in our dependencies. All our `unsafe` is here.
#![expect(unsafe_code, reason = "raw system calls, each with its argument beside it")]

pub mod ptrace;

use libc::{c_int, c_long, c_ulong};
use rustix::process::{Pid, Resource, Rlimit};
use std::io;
use std::mem::{offset_of, zeroed};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;

fn checked(result: impl Into<c_long>) -> io::Result<()> {
    if result.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Makes the kernel send SIGKILL to `group` when the other end of this pipe is closed.
pub fn kill_on_hangup(pipe: BorrowedFd, group: Pid) -> io::Result<()> {
    /// From `asm-generic/fcntl.h`; the `libc` crate lacks it.
    const F_SETSIG: c_int = 10;
    let owner = -group.as_raw_nonzero().get();
    [(libc::F_SETOWN, owner), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)]
        .into_iter()
        // SAFETY: the descriptor is open, and each of these requests takes one integer.
        .try_for_each(|(request, value)| {
            checked(unsafe { libc::fcntl(pipe.as_raw_fd(), request, value) })
        })
}

/// Limits the address space of the process that `command` starts.
pub fn limit_memory(command: &mut std::process::Command, bytes: u64) {
    let bytes = bytes.min(rustix::process::getrlimit(Resource::As).maximum.unwrap_or(u64::MAX));
    let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
    // SAFETY: between fork and exec the closure makes one system call, and neither locks nor allocates.
    unsafe { command.pre_exec(move || Ok(rustix::process::setrlimit(Resource::As, limit)?)) };
}

/// Waits for a child to end, leaves it unreaped, and gives its peak resident bytes if they exceed ours.
pub fn peak_memory(child: Pid) -> Option<u64> {
    let pid = c_long::from(child.as_raw_nonzero().get());
    let (kind, options) = (libc::P_PID as c_long, c_long::from(libc::WEXITED | libc::WNOWAIT));
    // SAFETY: zero is valid for these C structures, and the kernel writes only within them. The raw
    // `waitid` has a fifth argument, for the usage, that the C library's does not pass.
    let theirs = unsafe {
        let (mut info, mut theirs): (libc::siginfo_t, libc::rusage) = zeroed();
        checked(libc::syscall(
            libc::SYS_waitid,
            kind,
            pid,
            &raw mut info,
            options,
            &raw mut theirs,
        ))
        .ok()?;
        theirs.ru_maxrss
    };
    (theirs > usage(libc::RUSAGE_SELF).ru_maxrss).then_some(theirs as u64 * 1024)
}

/// `who` is `RUSAGE_SELF` or `RUSAGE_CHILDREN`, for which the call cannot fail.
pub fn usage(who: c_int) -> libc::rusage {
    // SAFETY: zero is a valid `rusage`, and the kernel writes only within it.
    unsafe {
        let mut usage = zeroed();
        libc::getrusage(who, &raw mut usage);
        usage
    }
}

/// The processor time that this thread has used.
pub fn thread_time() -> std::time::Duration {
    // SAFETY: zero is a valid `timespec`, and the kernel writes only within it.
    let time = unsafe {
        let mut time: libc::timespec = zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time);
        time
    };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Whether the runner was started with this signal ignored, as `nohup` does.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zero is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// The host's `AUDIT_ARCH_*`, from `linux/audit.h`.
const AUDIT_ARCH: Option<u32> = cfg_select! {
    target_arch = "x86_64" => Some(0xc000_003e),
    target_arch = "aarch64" => Some(0xc000_00b7),
    target_arch = "riscv64" => Some(0xc000_00f3),
    target_arch = "s390x" => Some(0x8000_0016),
    _ => None,
};

/// Makes every later change of `RLIMIT_CORE`, by this thread or what it starts, do nothing.
///
/// The call reports success, since AddressSanitizer and `set -e; ulimit -c 0` give up on an error.
pub fn freeze_core_limit() -> io::Result<()> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let skip = |value, if_equal, if_not| step(BPF_JMP | BPF_JEQ, value, if_equal, if_not);
    let argument = |place: usize| offset_of!(seccomp_data, args) + 8 * place;
    let core = libc::RLIMIT_CORE as _;
    install_filter(&[
        load(offset_of!(seccomp_data, arch)),
        skip(AUDIT_ARCH.ok_or(io::ErrorKind::Unsupported)?, 0, 12),
        load(offset_of!(seccomp_data, nr)),
        // setrlimit(RLIMIT_CORE, _)
        skip(libc::SYS_setrlimit as u32, 0, 2),
        load(low_half_of_argument(0)),
        skip(core, 7, 8),
        // prlimit64(_, RLIMIT_CORE, not null, _)
        skip(libc::SYS_prlimit64 as u32, 0, 7),
        load(low_half_of_argument(1)),
        skip(core, 0, 5),
        load(argument(2)),
        skip(0, 0, 2),
        load(argument(2) + 4),
        skip(0, 1, 0),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ])
}

/// Where a filter finds it.
fn low_half_of_argument(place: usize) -> usize {
    offset_of!(libc::seccomp_data, args)
        + 8 * place
        + if cfg!(target_endian = "big") { 4 } else { 0 }
}

/// Puts a seccomp filter on this thread and all that it starts. It allocates nothing.
fn install_filter(filter: &[libc::sock_filter]) -> io::Result<()> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // Without this flag, kernels before 5.16 slow a filtered process with speculation barriers.
    let (mode, flags) =
        (libc::SECCOMP_SET_MODE_FILTER as c_ulong, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    // SAFETY: the kernel copies the program, whose instructions outlive the call.
    let install =
        || checked(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) });
    install().or_else(|_| {
        // Without CAP_SYS_ADMIN a filter needs `no_new_privs`.
        let (on, unused): (c_ulong, c_ulong) = (1, 0);
        // SAFETY: this request takes integers only.
        checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) })?;
        install()
    })
}
