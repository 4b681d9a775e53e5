//! Makes a copy equal to a [`Listing`] again, with as little writing as it can.
//!
//! Whatever earlier lines made is removed, except the [builds](super::builds) that are kept.

use super::builds;
use super::listing::{Entries, Entry, Listing, Original};
use crate::process::{alone, remove_tree};
use crate::workplace::stamp::Stamp;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, File, FileTimes, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The time of the last read that each copied file starts with. The kernel moves it at the next.
pub(super) const NEVER: SystemTime = SystemTime::UNIX_EPOCH;

/// In place of that, for a file that a line has changed or removed after something may have read it.
/// A kept build still depends on it.
const READ_EARLIER: Duration = Duration::from_secs(1);

/// What compiled files start with: ELF, archives, LLVM's bitcode and WebAssembly.
const COMPILED: [&[u8]; 5] = [b"\x7fELF", b"!<arch>", b"!<thin>", b"BC\xc0\xde", b"\0asm"];

/// A compiled file among the sources is from some other build. With a time that is older than any
/// source's, `make` builds it anew, and a library that has no rule stays as it is.
const COMPILED_AT: Duration = Duration::from_secs(24 * 60 * 60);

/// Files up to this size take one read and one write.
const FIRST_READ_BYTES: u64 = 64 << 10;

/// For each copied file, the stamps of the original, of the copy, of both together and of the copy's path.
pub(super) type Manifest = FxHashSet<Stamp>;

/// A file of the copy that is about to be replaced, added or removed.
pub(super) struct Change {
    pub path: PathBuf,
    pub cause: Cause,
    pub was_read: bool,
}

/// All but the last are the user's doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Added,
    Edited,
    Removed,
    /// A line made it, or changed it.
    Line,
}

/// A copy that has its original's bytes.
struct Unchanged<'a> {
    copy: PathBuf,
    original: &'a Original,
    /// Whether it has the time that a new copy would get.
    is_on_time: bool,
}

/// Which time of the last write the files of a copy get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Times {
    /// Their originals', on whose order Automake's rules depend.
    Originals,
    /// The present for those that changed, so that a kept build is older than they are.
    ChangedAreNew,
    /// The present for all of Rust's sources too.
    CratesAreNew,
}

struct Missing<'a> {
    from: PathBuf,
    to: PathBuf,
    original: &'a Original,
    accessed: SystemTime,
}

pub(super) struct Mirror<'a> {
    earlier: &'a Manifest,
    manifest: Manifest,
    to_copy: Vec<Missing<'a>>,
    unchanged: Vec<Unchanged<'a>>,
    pub changes: Vec<Change>,
    /// The directories that hold kept builds.
    pub builds: Vec<PathBuf>,
    /// Whether the file system has noted a read of any file.
    pub notes_reads: bool,
    has_compiled: bool,
}

impl<'a> Mirror<'a> {
    /// Removes from `home` all that does not belong there, and finds what has to be copied.
    pub fn compare(listing: &'a Listing, home: &Path, earlier: &'a Manifest) -> io::Result<Self> {
        let mut mirror = Self {
            earlier,
            manifest: Manifest::default(),
            to_copy: Vec::new(),
            unchanged: Vec::new(),
            changes: Vec::new(),
            builds: Vec::new(),
            notes_reads: false,
            has_compiled: false,
        };
        let mut present = present(home)?;
        present.remove(std::ffi::OsStr::new(super::OURS));
        mirror.directory(&listing.top, Path::new("/"), home, present)?;
        Ok(mirror)
    }

    fn directory(
        &mut self,
        wanted: &'a Entries,
        from: &Path,
        to: &Path,
        mut there: FxHashMap<OsString, DirEntry>,
    ) -> io::Result<()> {
        for (name, entry) in wanted {
            let copy = to.join(name);
            let about = there.remove(name).map(|found| found.metadata()).transpose()?;
            let fits = about.as_ref().is_some_and(|about| match entry {
                Entry::Directory(_) => about.is_dir(),
                Entry::File(_) => about.is_file(),
                Entry::Link(target) => copy.read_link().is_ok_and(|it| it == *target),
                Entry::Text(text) => about.is_file() && fs::read(&copy).is_ok_and(|it| it == *text),
            });
            if let Some(about) = about.as_ref().filter(|_| !fits) {
                remove(&copy, about)?;
            }
            match entry {
                Entry::Directory(entries) => {
                    let there = if fits { present(&copy)? } else { created(&copy)? };
                    self.directory(entries, &from.join(name), &copy, there)?;
                }
                Entry::File(original) => {
                    self.file(original, from.join(name), copy, about.filter(|_| fits))?;
                }
                Entry::Link(target) if !fits => symlink(target, copy)?,
                Entry::Text(text) if !fits => fs::write(copy, text)?,
                Entry::Link(_) | Entry::Text(_) => {}
            }
        }
        there.into_values().try_for_each(|extra| self.clear(&extra))
    }

    fn file(
        &mut self,
        original: &'a Original,
        from: PathBuf,
        copy: PathBuf,
        about: Option<Metadata>,
    ) -> io::Result<()> {
        let is_known = original.stamp.is_some_and(|stamp| self.earlier.contains(&stamp));
        let name = Stamp::of(&copy);
        self.manifest.insert(name);
        // One that a line has removed may have been read first.
        let was_read = about.as_ref().map_or_else(|| self.earlier.contains(&name), was_read);
        let accessed = about.as_ref().and_then(|it| it.accessed().ok());
        self.notes_reads |= accessed.is_some_and(|it| it > NEVER + READ_EARLIER);
        if let Some(about) = &about {
            let is_intact = self.earlier.contains(&pair(original, about)) && is_known;
            // A fresh checkout changes every stamp, and need not cost the kept builds.
            let is_equal = || {
                (about.len(), about.mode() & 0o700) == (original.bytes, original.mode & 0o700)
                    && self.earlier.contains(&Stamp::of_file(about))
                    && has_same_bytes(&from, &copy).unwrap_or(false)
            };
            if is_intact || is_equal() {
                self.note(original, about);
                let is_on_time = about.modified().is_ok_and(|it| it == original.modified);
                let is_on_time = is_on_time || is_compiled(about);
                self.unchanged.push(Unchanged { copy, original, is_on_time });
                return Ok(());
            }
            let cause = if is_known { Cause::Line } else { Cause::Edited };
            self.changes.push(Change { path: copy.clone(), cause, was_read });
            fs::remove_file(&copy)?;
        } else if !self.earlier.is_empty() {
            let cause = match is_known {
                true => Cause::Line,
                false if was_read => Cause::Edited,
                false => Cause::Added,
            };
            self.changes.push(Change { path: copy.clone(), cause, was_read });
        }
        let accessed = if is_known && was_read { NEVER + READ_EARLIER } else { NEVER };
        self.to_copy.push(Missing { from, to: copy, original, accessed });
        Ok(())
    }

    /// Removes what the project does not have, but for the builds in it that are kept.
    pub fn clear(&mut self, extra: &DirEntry) -> io::Result<()> {
        let (path, about) = (extra.path(), extra.metadata()?);
        if about.is_dir() && builds::is_cargos(&path) {
            builds::remove_products(&path)?;
            self.builds.push(path);
        } else if about.is_dir() {
            let kept = self.builds.len();
            present(&path)?.values().try_for_each(|extra| self.clear(extra))?;
            if self.builds.len() == kept {
                fs::remove_dir(path)?;
            }
        } else if builds::is_cargos_lock(&path) && !self.earlier.contains(&Stamp::of_file(&about)) {
            self.builds.push(path);
        } else {
            fs::remove_file(&path)?;
            let was_copied = self.earlier.contains(&Stamp::of_file(&about));
            let cause = if was_copied { Cause::Removed } else { Cause::Line };
            if about.is_file() {
                self.changes.push(Change { path, cause, was_read: was_read(&about) });
            }
        }
        Ok(())
    }

    fn note(&mut self, original: &Original, copy: &Metadata) {
        self.has_compiled |= is_compiled(copy);
        self.manifest.extend(original.stamp);
        self.manifest.extend([pair(original, copy), Stamp::of_file(copy)]);
    }

    /// Copies what is missing, and tells whether any file of the project is a compiled one.
    pub fn finish(mut self, times: Times) -> io::Result<(Manifest, bool)> {
        for Unchanged { copy, original, is_on_time } in std::mem::take(&mut self.unchanged) {
            let modified = match times {
                Times::Originals if !is_on_time => original.modified,
                Times::CratesAreNew if builds::is_rust_source(&copy) => SystemTime::now(),
                _ => continue,
            };
            let file = File::open(copy)?;
            file.set_modified(modified)?;
            self.note(original, &file.metadata()?);
        }
        let mut buffer = Vec::new();
        for Missing { from, to, original, accessed } in std::mem::take(&mut self.to_copy) {
            // What has gone, or is not ours to read, fails in the same way through a link.
            let Ok(source) = File::open(&from) else {
                symlink(from, to)?;
                continue;
            };
            let modified =
                if times == Times::Originals { original.modified } else { SystemTime::now() };
            let mut copy = || copy(&source, &to, original.mode, [accessed, modified], &mut buffer);
            let about = if original.mode & 0o111 == 0 { copy() } else { alone(copy) }?;
            self.note(original, &about);
        }
        // A line may make any file a program, so no child may still hold one open.
        alone(|| ());
        Ok((self.manifest, self.has_compiled))
    }
}

fn copy(
    mut source: &File,
    to: &Path,
    mode: u32,
    [accessed, modified]: [SystemTime; 2],
    start: &mut Vec<u8>,
) -> io::Result<Metadata> {
    start.clear();
    start.reserve(FIRST_READ_BYTES as usize);
    source.take(FIRST_READ_BYTES).read_to_end(start)?;
    let mut copy = File::options().write(true).create_new(true).mode(mode).open(to)?;
    copy.write_all(start)?;
    if start.len() as u64 == FIRST_READ_BYTES {
        io::copy(&mut source, &mut copy)?;
    }
    let is_compiled = COMPILED.iter().any(|magic| start.starts_with(magic));
    let modified = if is_compiled { SystemTime::UNIX_EPOCH + COMPILED_AT } else { modified };
    copy.set_times(FileTimes::new().set_accessed(accessed).set_modified(modified))?;
    copy.metadata()
}

pub(super) fn is_compiled(copy: &Metadata) -> bool {
    copy.mtime() as u64 == COMPILED_AT.as_secs()
}

fn pair(original: &Original, copy: &Metadata) -> Stamp {
    Stamp::of(&(original.stamp, Stamp::of_file(copy)))
}

pub(super) fn was_read(about: &Metadata) -> bool {
    about.accessed().ok() != Some(NEVER)
}

fn has_same_bytes(original: &Path, copy: &Path) -> io::Result<bool> {
    let unnoted = File::options().read(true).custom_flags(libc::O_NOATIME).open(copy)?;
    let hash = |file| blake3::Hasher::new().update_reader(file).map(|hasher| hasher.finalize());
    Ok(hash(File::open(original)?)? == hash(unnoted)?)
}

/// The entries of a directory of ours, which a line may have closed to us.
pub(super) fn present(directory: &Path) -> io::Result<FxHashMap<OsString, DirEntry>> {
    if directory.metadata()?.mode() & 0o700 != 0o700 {
        fs::set_permissions(directory, PermissionsExt::from_mode(0o755))?;
    }
    fs::read_dir(directory)?.map(|entry| entry.map(|entry| (entry.file_name(), entry))).collect()
}

fn created(directory: &Path) -> io::Result<FxHashMap<OsString, DirEntry>> {
    fs::create_dir(directory).map(|()| FxHashMap::default())
}

pub(super) fn remove(path: &Path, about: &Metadata) -> io::Result<()> {
    if about.is_dir() {
        remove_tree(path);
        return Ok(());
    }
    fs::remove_file(path)
}
