//! Reads the arguments of a stopped system call, and puts those of another `exec` in their place.

use super::{Exec, Process, Writing};
use crate::process::sys::ptrace::{self, Call, Stopped};
use rustix::process::{Resource, getrlimit};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// No page is smaller, so a read within one never runs into a hole.
const BLOCK_BYTES: u64 = 4096;

/// The kernel's default limit on a stack.
const STACK_BYTES: u64 = 8 << 20;

/// New arguments go into the last quarter of the main thread's stack, which a process that starts
/// others is far from using. The caller's own stack will not do: under `vfork` it is its parent's,
/// and in Go it is a few kilobytes of the heap. Threads that start programs at one time share that
/// memory, so they take turns through so many slots.
const SLOTS: u64 = 16;

pub(super) struct Memory {
    task: Process,
    stopped: Stopped,
    file: File,
    blocks: RefCell<HashMap<u64, Vec<u8>>>,
    /// Where the strings are that have been read, which a new `exec` can point to.
    strings: RefCell<HashMap<OsString, u64>>,
}

impl Memory {
    pub fn of(task: Process, stopped: Stopped) -> Option<Self> {
        let file = task.memory()?;
        Some(Self { task, stopped, file, blocks: Default::default(), strings: Default::default() })
    }

    /// The bytes from `address` on, up to where `end` finds their end in a block.
    fn read(&self, mut address: u64, end: impl Fn(&[u8]) -> Option<usize>) -> Option<Vec<u8>> {
        let (mut blocks, mut bytes) = (self.blocks.borrow_mut(), Vec::new());
        loop {
            let start = address / BLOCK_BYTES * BLOCK_BYTES;
            let block = blocks.entry(start).or_default();
            if block.is_empty() {
                block.resize(BLOCK_BYTES as usize, 0);
                self.file.read_exact_at(block, start).ok()?;
            }
            let rest = &block[(address - start) as usize..];
            let end = end(rest);
            bytes.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            if end.is_some() {
                return Some(bytes);
            }
            address = start + BLOCK_BYTES;
        }
    }

    fn string(&self, address: u64) -> Option<OsString> {
        let text = OsString::from_vec(self.read(address, |bytes| memchr::memchr(0, bytes))?);
        self.strings.borrow_mut().insert(text.clone(), address);
        Some(text)
    }

    fn strings(&self, address: u64) -> Option<Vec<OsString>> {
        if address == 0 {
            return Some(Vec::new());
        }
        let width = self.stopped.abi.word_bytes;
        let word = |bytes: &[u8]| self.stopped.abi.word(bytes);
        let null = |bytes: &[u8]| Some(bytes.chunks(width).position(|it| word(it) == 0)? * width);
        self.read(address, null)?.chunks(width).map(|bytes| self.string(word(bytes))).collect()
    }

    /// The place of the path among the arguments of an `exec`.
    fn first(&self) -> usize {
        (self.stopped.call == Call::Execveat).into()
    }

    /// The file that the argument at `place` names, as an absolute path.
    fn path(&self, place: usize) -> Option<PathBuf> {
        use Call::*;
        let name = PathBuf::from(self.string(self.stopped.arguments[place])?);
        let follows_directory = matches!(
            self.stopped.call,
            Execveat | Openat | AlterAt | RemoveAt | RenameAt | MkdirAt | LinkAt | SymlinkAt
        );
        let base = match follows_directory.then(|| self.stopped.arguments[place - 1] as i32) {
            _ if name.is_absolute() => return Some(self.task.as_we_name_it(name)),
            None | Some(libc::AT_FDCWD) => self.task.directory()?,
            Some(descriptor) => self.task.entry(&format!("fd/{descriptor}")).read_link().ok()?,
        };
        Some(base.join(name).components().collect())
    }

    /// The files that the call is for, each with how it would change, unless it is only entered.
    pub fn files(&self) -> Vec<(PathBuf, Option<Writing>)> {
        let opened = |place: usize| match self.stopped.arguments[place + 1] as i32 {
            flags if flags as u32 & self.stopped.abi.directory_flag != 0 => vec![(place, None)],
            flags if flags & libc::O_APPEND != 0 => vec![(place, Some(Writing::Append))],
            flags if flags & libc::O_TRUNC != 0 => vec![(place, Some(Writing::Anew))],
            _ => vec![(place, Some(Writing::Contents))],
        };
        let moved = |from, to| vec![(from, Some(Writing::Remove)), (to, Some(Writing::MoveHere))];
        let places = match self.stopped.call {
            Call::Open => opened(0),
            Call::Openat => opened(1),
            Call::Alter => vec![(0, Some(Writing::Contents))],
            Call::AlterAt => vec![(1, Some(Writing::Contents))],
            Call::Remove => vec![(0, Some(Writing::Remove))],
            Call::RemoveAt => vec![(1, Some(Writing::Remove))],
            Call::Rename => moved(0, 1),
            Call::RenameAt => moved(1, 3),
            Call::Mkdir => vec![(0, Some(Writing::Create))],
            Call::MkdirAt | Call::Link => vec![(1, Some(Writing::Create))],
            Call::SymlinkAt => vec![(2, Some(Writing::Create))],
            Call::LinkAt => vec![(3, Some(Writing::Create))],
            Call::Chdir => vec![(0, None)],
            Call::Execve | Call::Execveat | Call::InviteTracer => Vec::new(),
        };
        places.into_iter().filter_map(|(place, how)| Some((self.path(place)?, how))).collect()
    }

    pub fn exec(&self) -> Option<Exec> {
        let file = self.path(self.first())?;
        let [arguments, variables] =
            [1, 2].map(|place| self.strings(self.stopped.arguments[self.first() + place]));
        let directory = self.task.directory()?;
        Some(Exec { file, arguments: arguments?, variables: variables?, directory })
    }

    /// Makes the stopped call start `exec`. `turn` counts the calls that have been replaced.
    pub fn replace(&self, exec: &Exec, turn: u64) -> Option<()> {
        let stack = getrlimit(Resource::Stack).current.unwrap_or(STACK_BYTES).min(STACK_BYTES);
        let room = stack / 8 / SLOTS;
        let start = (self.top_of_stack()? - stack / 4 * 3 - turn % SLOTS * room - room) & !15;
        let (width, known) = (self.stopped.abi.word_bytes, self.strings.borrow());
        let table_bytes = (exec.arguments.len() + exec.variables.len() + 2) * width;
        let mut texts = Vec::<u8>::new();
        let mut place = |text: &OsStr| {
            known.get(text).copied().unwrap_or_else(|| {
                let address = start + (table_bytes + texts.len()) as u64;
                texts.extend(text.as_bytes().iter().chain(&[0]));
                address
            })
        };
        let file = place(exec.file.as_os_str());
        let mut bytes = Vec::with_capacity(table_bytes);
        for list in [&exec.arguments, &exec.variables] {
            for address in list.iter().map(|text| place(text)).chain([0]) {
                bytes.extend(&address.to_le_bytes()[..width]);
            }
        }
        bytes.extend(texts);
        (bytes.len() as u64 <= room).then_some(())?;
        self.file.write_all_at(&bytes, start).ok()?;
        let variables = start + ((exec.arguments.len() + 1) * width) as u64;
        ptrace::set_arguments(
            self.task.0,
            self.stopped.abi,
            self.first(),
            &[file, start, variables],
        )
    }

    /// `startstack`, the 28th field of `stat` in `proc(5)`.
    fn top_of_stack(&self) -> Option<u64> {
        let stat = fs::read(self.task.entry("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let top = stat.rsplit_once(") ")?.1.split(' ').nth(25)?.parse().ok();
        top.filter(|&top| top > STACK_BYTES)
    }
}
