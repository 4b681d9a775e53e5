//! Architectures, and what QEMU, Debian, Go and the ELF format call each.
//!
//! One that is not listed here still makes a target, under the name that its triple gives it.

use object::Endianness::{self, Big, Little};
use object::elf;
use std::fmt;

struct Row {
    /// What `$ARCH` holds.
    name: &'static str,
    /// How triples spell it. A final `*` stands for any ending.
    spellings: &'static [&'static str],
    bits: u32,
    order: Endianness,
    machine: u16,
    qemu: &'static str,
    debian: &'static str,
    go: Option<&'static str>,
}

const fn row(
    name: &'static str,
    spellings: &'static [&'static str],
    (bits, order, machine): (u32, Endianness, u16),
    [qemu, debian, go]: [&'static str; 3],
) -> Row {
    let go = if go.is_empty() { None } else { Some(go) };
    Row { name, spellings, bits, order, machine, qemu, debian, go }
}

/// In the order of reports. The first row that has a spelling holds.
#[rustfmt::skip]
static ROWS: [Row; 22] = [
    row("x86_64", &["amd64"], (64, Little, elf::EM_X86_64), ["x86_64", "amd64", "amd64"]),
    row("aarch64", &["arm64"], (64, Little, elf::EM_AARCH64), ["aarch64", "arm64", "arm64"]),
    row("riscv64", &["riscv64*"], (64, Little, elf::EM_RISCV), ["riscv64", "riscv64", "riscv64"]),
    row("s390x", &[], (64, Big, elf::EM_S390), ["s390x", "s390x", "s390x"]),
    row("i686", &["i386", "i486", "i586"], (32, Little, elf::EM_386), ["i386", "i386", "386"]),
    row("armv7", &["armv7*", "thumbv7*"], (32, Little, elf::EM_ARM), ["arm", "armhf", "arm"]),
    row("ppc64le", &["powerpc64le"], (64, Little, elf::EM_PPC64), ["ppc64le", "ppc64el", "ppc64le"]),
    row("wasm32", &[], (32, Little, elf::EM_NONE), ["", "", "wasm"]),
    row("aarch64_be", &[], (64, Big, elf::EM_AARCH64), ["aarch64_be", "", ""]),
    row("arm", &["armv*"], (32, Little, elf::EM_ARM), ["arm", "armel", "arm"]),
    row("armeb", &[], (32, Big, elf::EM_ARM), ["armeb", "", ""]),
    row("hppa", &[], (32, Big, elf::EM_PARISC), ["hppa", "hppa", ""]),
    row("loongarch64", &[], (64, Little, elf::EM_LOONGARCH), ["loongarch64", "loong64", "loong64"]),
    row("m68k", &[], (32, Big, elf::EM_68K), ["m68k", "m68k", ""]),
    row("mips", &[], (32, Big, elf::EM_MIPS), ["mips", "mips", "mips"]),
    row("mipsel", &[], (32, Little, elf::EM_MIPS), ["mipsel", "mipsel", "mipsle"]),
    row("mips64", &[], (64, Big, elf::EM_MIPS), ["mips64", "mips64", "mips64"]),
    row("mips64el", &[], (64, Little, elf::EM_MIPS), ["mips64el", "mips64el", "mips64le"]),
    row("ppc", &["powerpc"], (32, Big, elf::EM_PPC), ["ppc", "powerpc", ""]),
    row("ppc64", &["powerpc64"], (64, Big, elf::EM_PPC64), ["ppc64", "ppc64", "ppc64"]),
    row("riscv32", &["riscv32*"], (32, Little, elf::EM_RISCV), ["riscv32", "", ""]),
    row("sparc64", &[], (64, Big, elf::EM_SPARCV9), ["sparc64", "sparc64", ""]),
];

/// Shown as what `$ARCH` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch<'a> {
    /// Its place in [`ROWS`].
    place: Option<usize>,
    name: &'a str,
}

impl<'a> Arch<'a> {
    /// From the first word of a triple.
    pub fn spelt(word: &'a str) -> Self {
        let matches = |spelling: &&str| {
            spelling.strip_suffix('*').map_or(*spelling == word, |start| word.starts_with(start))
        };
        let place =
            ROWS.iter().position(|row| row.name == word || row.spellings.iter().any(matches));
        Self { place, name: place.map_or(word, |place| ROWS[place].name) }
    }

    fn row(self) -> Option<&'static Row> {
        self.place.map(|place| &ROWS[place])
    }

    pub fn name(self) -> &'a str {
        self.name
    }

    /// Whether the runner itself was built for it.
    pub fn is_host(self) -> bool {
        self == Arch::spelt(&target_lexicon::HOST.architecture.into_str())
    }

    /// The width of an address, if the architecture is a listed one.
    pub fn bits(self) -> Option<u32> {
        self.row().map(|row| row.bits)
    }

    pub fn is_big_endian(self) -> Option<bool> {
        self.row().map(|row| row.order == Big)
    }

    /// As in `qemu-NAME`.
    pub fn qemu(self) -> &'a str {
        self.row().map_or(self.name, |row| row.qemu)
    }

    /// As in `libc6-dev-NAME-cross`.
    pub fn debian(self) -> &'a str {
        self.row().map(|row| row.debian).filter(|name| !name.is_empty()).unwrap_or(self.name)
    }

    /// What `GOARCH` holds, if Go has it.
    pub fn go(self) -> Option<&'static str> {
        self.row()?.go
    }

    /// Whether an ELF header's fields are this architecture's. For one that is not listed, they
    /// only have to be those of no built-in target.
    pub(super) fn is_elf(self, bits: u32, order: Endianness, machine: u16) -> bool {
        let fits = |row: &Row| (row.bits, row.order, row.machine) == (bits, order, machine);
        self.row().map_or_else(|| !ROWS[..BUILT_IN].iter().any(fits), fits)
    }
}

/// So many rows have a built-in target.
const BUILT_IN: usize = 8;

impl fmt::Display for Arch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
