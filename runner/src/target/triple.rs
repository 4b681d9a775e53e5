//! Triples. Any is allowed: only its user's compilers have to know it.

use super::arch::Arch;
use object::{Endian, Endianness, elf};
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

/// So much of a file tells what its code is for. A PE header lies behind a stub for DOS.
pub const HEADER_BYTES: usize = 512;

/// The offset of `e_machine` in an ELF header.
const ELF_MACHINE: usize = 18;

/// Where a file for Windows gives the offset of its PE header.
const PE_POINTER: usize = 0x3c;

/// As Rust spells it: `aarch64-unknown-linux-gnu`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Triple(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    Linux,
    Wasi,
    Windows,
    Other,
}

/// The C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Libc {
    #[strum(to_string = "glibc")]
    Glibc,
    #[strum(to_string = "musl")]
    Musl,
    #[strum(to_string = "wasi-libc")]
    Wasi,
    /// One that the runner cannot recognise in a binary, such as Bionic or that of Windows.
    #[strum(to_string = "another C library")]
    Other,
}

impl FromStr for Triple {
    type Err = &'static str;

    /// Debian's spelling, which has no vendor, gets Rust's.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let mut words = Vec::from_iter(text.split('-'));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
        if words.len() < 2
            || !words.iter().all(|word| !word.is_empty() && word.chars().all(is_plain))
        {
            return Err("expected a triple, such as `mips-unknown-linux-gnu`");
        }
        if words[1] == "linux" && !text.contains("-android") {
            words.insert(1, "unknown");
        }
        if words.last() == Some(&"linux") {
            words.push("gnu");
        }
        Ok(Self(words.join("-")))
    }
}

impl Triple {
    pub fn arch(&self) -> Arch<'_> {
        Arch::spelt(self.split('-').next().unwrap_or_default())
    }

    pub fn system(&self) -> System {
        let system = self.split('-').skip(1).find_map(|word| match word {
            "linux" => Some(System::Linux),
            "windows" | "mingw32" => Some(System::Windows),
            _ => word.starts_with("wasi").then_some(System::Wasi),
        });
        system.unwrap_or(System::Other)
    }

    /// Its last word, such as `gnu` or `musleabihf`.
    pub fn abi(&self) -> &str {
        self.rsplit('-').next().unwrap_or_default()
    }

    pub fn libc(&self) -> Libc {
        match self.system() {
            System::Linux if self.abi().starts_with("gnu") => Libc::Glibc,
            System::Linux if self.abi().starts_with("musl") => Libc::Musl,
            System::Wasi => Libc::Wasi,
            _ => Libc::Other,
        }
    }

    /// Whether code for one is code for the other: they differ at most in vendor and level.
    pub fn is_same_platform(&self, other: &Self) -> bool {
        (self.arch(), self.system(), self.abi()) == (other.arch(), other.system(), other.abi())
    }

    pub(super) fn is_wasi_preview_1(&self) -> bool {
        matches!(self.abi(), "wasi" | "wasip1")
    }

    /// Debian's spelling, as in `PREFIX-gcc`.
    pub fn gcc_prefix(&self) -> String {
        let first = self.split('-').next().unwrap_or_default();
        let first = match self.arch().name() {
            "armv7" | "arm" => "arm",
            name @ ("riscv64" | "riscv32" | "i686") => name,
            _ => first,
        };
        match self.system() {
            System::Linux => format!("{first}-linux-{}", self.abi()),
            System::Windows => format!("{first}-w64-mingw32"),
            System::Wasi if self.is_wasi_preview_1() => format!("{first}-wasi"),
            System::Wasi | System::Other => self.0.clone(),
        }
    }

    pub(super) fn is_code(&self, header: &[u8]) -> bool {
        let field = |at: usize| Some(*header.get(at..)?.first_chunk::<2>()?);
        if self.arch().name().starts_with("wasm") {
            return header.starts_with(b"\0asm");
        }
        if self.system() == System::Windows {
            let at = field(PE_POINTER).map_or(0, |at| usize::from(u16::from_le_bytes(at)));
            // `IMAGE_FILE_MACHINE_AMD64`, `_ARM64` and `_I386`.
            let machine = match self.arch().name() {
                "x86_64" => 0x8664_u16,
                "aarch64" => 0xaa64,
                _ => 0x014c,
            };
            return header.starts_with(b"MZ")
                && field(at) == Some(*b"PE")
                && field(at + 4) == Some(machine.to_le_bytes());
        }
        let (Some([class, data]), Some(machine)) = (field(4), field(ELF_MACHINE)) else {
            return false;
        };
        if !header.starts_with(&elf::ELFMAG) {
            // Of another system's format we know only that it is no script.
            return self.system() == System::Other && !header.starts_with(b"#!");
        }
        let order = if data == elf::ELFDATA2MSB { Endianness::Big } else { Endianness::Little };
        // These ABIs put a 64-bit ISA's code in 32-bit files.
        let is_narrow = ["x32", "n32", "ilp32"].iter().any(|end| self.abi().ends_with(end));
        let bits = match (class == elf::ELFCLASS64, is_narrow) {
            (true, true) => return false,
            (false, false) => 32,
            _ => 64,
        };
        self.arch().is_elf(
            bits,
            order,
            if order.is_big_endian() {
                u16::from_be_bytes(machine)
            } else {
                u16::from_le_bytes(machine)
            },
        )
    }
}

impl Deref for Triple {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self)
    }
}
