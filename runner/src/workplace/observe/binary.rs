//! What a compiled file shows of itself.

use crate::target::{HEADER_BYTES, Libc, Target};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ReadCache};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A program is known by these, which `strip` and `install` leave as they are.
const SECTIONS: [&str; 3] = [".text", ".rodata", ".data"];

/// The same for a file and all its copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity([u8; 16]);

impl Identity {
    fn of(hash: blake3::Hash) -> Self {
        Self(*hash.as_bytes().first_chunk().expect("a hash is longer"))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Binary {
    pub identity: Identity,
    /// Not known of a static program, unless it has glibc.
    pub libc: Option<Libc>,
}

/// The start of a file, or nothing if it cannot be read.
pub(super) fn header(path: &Path) -> Vec<u8> {
    let mut header = Vec::with_capacity(HEADER_BYTES);
    // To open a pipe would block.
    if let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() {
        let _ = file.take(HEADER_BYTES as u64).read_to_end(&mut header);
    }
    header
}

impl Binary {
    pub fn read(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let linked = object::File::parse(&file).ok().filter(|it| {
            it.kind() != ObjectKind::Relocatable && it.section_by_name(SECTIONS[0]).is_some()
        });
        let mut hasher = blake3::Hasher::new();
        let Some(linked) = linked else {
            hasher.update_reader(File::open(path).ok()?).ok()?;
            return Some(Self { identity: Identity::of(hasher.finalize()), libc: None });
        };
        let section = |name| linked.section_by_name(name).and_then(|it| it.data().ok());
        SECTIONS.into_iter().filter_map(section).for_each(|bytes| _ = hasher.update(bytes));
        let libc = match section(".interp").map(String::from_utf8_lossy) {
            Some(loader) if loader.contains("ld-musl") => Some(Libc::Musl),
            Some(_) => Some(Libc::Glibc),
            // glibc's `crt1.o` brings it.
            None => section(".note.ABI-tag").map(|_| Libc::Glibc),
        };
        Some(Self { identity: Identity::of(hasher.finalize()), libc })
    }
}

/// Whether a file is a program of the target's ISA, and shows no other C library than the target's.
pub fn is_program_for(target: &Target, path: &Path) -> bool {
    let is_known_libc = matches!(target.libc(), Libc::Glibc | Libc::Musl);
    let libc = || Binary::read(path)?.libc;
    target.is_code(&header(path))
        && !(is_known_libc && libc().is_some_and(|it| it != target.libc()))
}

/// The objects in an archive, or else the file itself.
pub(super) fn parts(path: &Path) -> Vec<Identity> {
    let is_archive = path.extension().is_some_and(|it| it == "a");
    let bytes = is_archive.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    let Ok(archive) = ArchiveFile::parse(&*bytes) else {
        return Vec::from_iter(Binary::read(path).map(|it| it.identity));
    };
    let members = archive.members().flatten().filter_map(|member| {
        if member.is_thin() {
            let file = path.with_file_name(&*String::from_utf8_lossy(member.name()));
            return Binary::read(&file).map(|it| it.identity);
        }
        Some(Identity::of(blake3::hash(member.data(&*bytes).ok()?)))
    });
    members.collect()
}
