//! What `/proc` tells about a traced process.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Resource, Rlimit};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Its number may pass to another once it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process(pub(super) Pid);

/// A request to start a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exec {
    /// Absolute.
    pub file: PathBuf,
    /// The first is the name that the program is to see as its own.
    pub arguments: Vec<OsString>,
    /// Each is `NAME=value`.
    pub variables: Vec<OsString>,
    pub directory: PathBuf,
}

impl Exec {
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.iter().find_map(|entry| value_in(entry, name))
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.retain(|entry| value_in(entry, name).is_none());
        self.variables.push([name.as_ref(), value.as_ref()].join(OsStr::new("=")));
    }
}

fn value_in<'a>(entry: &'a OsStr, name: &str) -> Option<&'a OsStr> {
    entry.as_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=").map(OsStr::from_bytes)
}

/// What a descriptor leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stream {
    /// By its inode. A socket counts as one.
    Pipe(u64),
    File(PathBuf),
    /// A device such as `/dev/null`, or nothing.
    #[default]
    Other,
}

impl Stream {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

/// The bytes that a process, and the children that it has waited for, have written to anything.
/// It can still be read when the process has ended.
pub struct WriteCount(File);

impl WriteCount {
    pub fn bytes(&self) -> Option<u64> {
        let mut text = [0; 256];
        let length = self.0.read_at(&mut text, 0).ok()?;
        field(str::from_utf8(&text[..length]).ok()?, "wchar:")
    }
}

fn field<T: std::str::FromStr>(text: &str, name: &str) -> Option<T> {
    text.lines().find_map(|line| line.strip_prefix(name))?.trim().parse().ok()
}

impl Process {
    pub(super) fn numbered(number: i32) -> Option<Self> {
        Pid::from_raw(number.max(0)).map(Self)
    }

    pub(super) fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0.as_raw_nonzero()).into()
    }

    /// Some paths lead elsewhere for each process.
    pub(super) fn as_we_name_it(self, path: PathBuf) -> PathBuf {
        let mut own = [("/proc/self", ""), ("/dev/fd", "fd")].into_iter();
        let ours = own.find_map(|(start, entry)| {
            Some(self.entry(entry).join(path.strip_prefix(start).ok()?))
        });
        ours.unwrap_or(path)
    }

    /// For a thread, the process that it belongs to, and that one's parent.
    pub(super) fn owner_and_parent(self) -> Option<(Self, Self)> {
        let status = fs::read(self.entry("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let [owner, parent] = ["Tgid:", "PPid:"].map(|name| Self::numbered(field(&status, name)?));
        owner.zip(parent)
    }

    pub fn directory(self) -> Option<PathBuf> {
        self.entry("cwd").read_link().ok()
    }

    pub(super) fn memory(self) -> Option<File> {
        File::options().read(true).write(true).open(self.entry("mem")).ok()
    }

    /// Its standard input, output and error.
    pub fn streams(self) -> [Stream; 3] {
        [0, 1, 2].map(|descriptor| self.stream(descriptor))
    }

    pub(super) fn stream(self, descriptor: i32) -> Stream {
        let entry = self.entry(&format!("fd/{descriptor}"));
        match entry.metadata() {
            Ok(about) if about.file_type().is_fifo() || about.file_type().is_socket() => {
                Stream::Pipe(about.ino())
            }
            Ok(about) if about.is_file() => entry.read_link().map_or(Stream::Other, Stream::File),
            _ => Stream::Other,
        }
    }

    /// Whether its standard output is a pipe that nobody reads.
    pub fn has_lost_its_reader(self) -> bool {
        let is_pipe = matches!(self.streams()[1], Stream::Pipe(_));
        let open =
            || File::options().write(true).custom_flags(libc::O_NONBLOCK).open(self.entry("fd/1"));
        is_pipe
            && match open() {
                Ok(pipe) => {
                    let mut polled = [PollFd::new(&pipe, PollFlags::OUT)];
                    poll(&mut polled, Some(&Timespec::default())).is_ok()
                        && polled[0].revents().contains(PollFlags::ERR)
                }
                // So a named one tells it.
                Err(cause) => cause.raw_os_error() == Some(libc::ENXIO),
            }
    }

    /// The shared libraries that it has mapped. An emulator has those of its program too.
    pub fn libraries(self) -> Vec<PathBuf> {
        let maps = fs::read(self.entry("maps")).unwrap_or_default();
        let maps = String::from_utf8_lossy(&maps);
        let files = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
        let mut libraries = Vec::from_iter(
            files.filter(|it| it.ends_with(".so") || it.contains(".so.")).map(PathBuf::from),
        );
        libraries.dedup();
        libraries
    }

    /// The bytes that wait in the pipe which is its standard input.
    pub fn unread_input(self) -> u64 {
        let open =
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.entry("fd/0"));
        open.ok().and_then(|pipe| rustix::io::ioctl_fionread(&pipe).ok()).unwrap_or(0)
    }

    /// How far the file has been read that is its standard input.
    pub fn place_in_input(self) -> Option<u64> {
        field(&fs::read_to_string(self.entry("fdinfo/0")).ok()?, "pos:")
    }

    /// `None` where the kernel does not count.
    pub fn write_count(self) -> Option<WriteCount> {
        File::open(self.entry("io")).ok().map(WriteCount)
    }

    /// Lowers its limit on address space. A limit that is lower already stays.
    pub fn limit_memory(self, bytes: u64) {
        let own = rustix::process::getrlimit(Resource::As).maximum;
        let bytes = Some(bytes.min(own.unwrap_or(u64::MAX)));
        let limit = Rlimit { current: bytes, maximum: bytes };
        let _ = rustix::process::prlimit(Some(self.0), Resource::As, limit);
    }
}
