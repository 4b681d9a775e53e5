//! Applies one relocation, as each ISA's ELF supplement defines it.

use crate::clif::Isa;
use object::elf;

/// Writes `target` (symbol plus addend) into the instruction at `place`, with which `code` starts.
///
/// For `R_RISCV_PCREL_LO12_I`, `target` and `place` are those of its `R_RISCV_PCREL_HI20`.
pub fn apply(isa: Isa, kind: u32, code: &mut [u8], place: u64, target: u64) -> Result<(), String> {
    let distance = target.wrapping_sub(place) as i64;
    match (isa, kind) {
        (Isa::X86_64, elf::R_X86_64_64)
        | (Isa::Aarch64, elf::R_AARCH64_ABS64)
        | (Isa::Riscv64, elf::R_RISCV_64) => *field(code)? = target.to_le_bytes(),
        (Isa::S390x, elf::R_390_64) => *field(code)? = target.to_be_bytes(),

        (Isa::X86_64, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32) => {
            *field(code)? = scaled(distance, 0, 32)?.to_le_bytes();
        }
        (Isa::S390x, elf::R_390_PC32DBL | elf::R_390_PLT32DBL) => {
            *field(code)? = scaled(distance, 1, 32)?.to_be_bytes();
        }

        (Isa::Aarch64, elf::R_AARCH64_CALL26) => insert(code, 0, 26, scaled(distance, 2, 26)?)?,
        (Isa::Aarch64, elf::R_AARCH64_ADR_PREL_PG_HI21) => {
            let pages = scaled((target >> 12) as i64 - (place >> 12) as i64, 0, 21)?;
            insert(code, 29, 2, pages)?;
            insert(code, 5, 19, pages >> 2)?;
        }
        (Isa::Aarch64, elf::R_AARCH64_ADD_ABS_LO12_NC) => insert(code, 10, 12, target as u32)?,

        (Isa::Riscv64, elf::R_RISCV_PCREL_HI20) => {
            // The low part is signed, so the high part rounds to nearest.
            insert(code, 12, 20, scaled(distance.saturating_add(0x800) >> 12, 0, 20)?)?;
        }
        (Isa::Riscv64, elf::R_RISCV_PCREL_LO12_I) => insert(code, 20, 12, distance as u32)?,
        (Isa::Riscv64, elf::R_RISCV_CALL_PLT) => {
            apply(isa, elf::R_RISCV_PCREL_HI20, code, place, target)?;
            apply(isa, elf::R_RISCV_PCREL_LO12_I, &mut code[4..], place, target)?;
        }
        _ => return Err(format!("relocation type {kind} is not supported")),
    }
    Ok(())
}

fn field<const N: usize>(code: &mut [u8]) -> Result<&mut [u8; N], String> {
    code.first_chunk_mut().ok_or_else(|| "a relocation lies outside its section".into())
}

/// `distance >> shift`, which must be exact and fit a signed field of `bits`.
fn scaled(distance: i64, shift: u32, bits: u32) -> Result<u32, String> {
    let units = distance >> shift;
    if units << shift != distance {
        return Err("a reference is misaligned".into());
    }
    match units >> (bits - 1) {
        0 | -1 => Ok(units as u32),
        _ => Err(format!("a reference is too far for its {bits} bits")),
    }
}

/// Replaces `bits` bits of a little-endian instruction, from bit `low` up.
fn insert(code: &mut [u8], low: u32, bits: u32, value: u32) -> Result<(), String> {
    let instruction = field(code)?;
    let mask = ((1 << bits) - 1) << low;
    *instruction = (u32::from_le_bytes(*instruction) & !mask | value << low & mask).to_le_bytes();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_refused_just_past_its_range() {
        let place = 1_u64 << 40;
        for (isa, kind, lowest, highest, step) in [
            (Isa::X86_64, elf::R_X86_64_PLT32, -(1_i64 << 31), (1 << 31) - 1, 1),
            (Isa::Aarch64, elf::R_AARCH64_CALL26, -(1 << 27), (1 << 27) - 4, 4),
            (Isa::Aarch64, elf::R_AARCH64_ADR_PREL_PG_HI21, -(1 << 32), (1 << 32) - 1, 1),
            (Isa::Riscv64, elf::R_RISCV_CALL_PLT, -(1 << 31) - 0x800, (1 << 31) - 0x801, 1),
            (Isa::S390x, elf::R_390_PLT32DBL, -(1 << 32), (1 << 32) - 2, 2),
        ] {
            let reaches = |by| apply(isa, kind, &mut [0; 8], place, place.wrapping_add_signed(by));
            assert_eq!((reaches(lowest), reaches(highest)), (Ok(()), Ok(())), "{isa} {kind}");
            assert!(reaches(lowest - step).is_err() && reaches(highest + step).is_err());
            assert_eq!(reaches(1).is_ok(), step == 1);
        }
    }
}
