//! The instruction sets that guests are built for.

use cranelift_codegen::ir::Endianness;
use cranelift_codegen::isa;
use strum::{Display, EnumString, VariantArray};
use target_lexicon::{Aarch64Architecture, Architecture, OperatingSystem, Triple};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    X86_64,
    Aarch64,
    Riscv64,
    S390x,
}

impl Isa {
    /// The ISA that the runner itself was built for, if it is one of these.
    pub fn host() -> Option<Self> {
        Self::of_parsed(&Triple::host())
    }

    /// The backend that builds guests for a triple, if there is one.
    pub fn of(triple: &str) -> Option<Self> {
        let triple = triple.parse::<Triple>().ok()?;
        Self::of_parsed(&triple).filter(|_| triple.operating_system == OperatingSystem::Linux)
    }

    pub fn of_parsed(triple: &Triple) -> Option<Self> {
        match triple.architecture {
            Architecture::X86_64 => Some(Self::X86_64),
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Some(Self::Aarch64),
            Architecture::Riscv64(_) => Some(Self::Riscv64),
            Architecture::S390x => Some(Self::S390x),
            _ => None,
        }
    }

    pub fn endianness(self) -> Endianness {
        if self == Self::S390x { Endianness::Big } else { Endianness::Little }
    }

    /// Cranelift's backend, with no flag set.
    pub(super) fn backend(self) -> isa::Builder {
        isa::lookup_by_name(&self.to_string()).expect("`all-native-arch` builds every backend")
    }
}
