//! Takes fused multiply-adds apart in a built AArch64 program, whatever its language. Each becomes a
//! branch to new code, in a segment that takes the place of the program's notes.

mod aarch64;

use aarch64::Fused;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian as Le, Object, ObjectSection, SectionKind, U32, U64};
use std::collections::BTreeSet;
use std::path::Path;

/// The largest page that Linux uses on AArch64.
const PAGE: u64 = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub address: u64,
    offset: usize,
    fused: Fused,
}

/// None, unless the program is for AArch64.
pub fn instructions(program: &[u8]) -> Vec<Instruction> {
    let Ok(file) = ElfFile64::<Le>::parse(program) else { return Vec::new() };
    let is_ours = file.architecture() == object::Architecture::Aarch64;
    let (mut found, mut literals) = (Vec::new(), BTreeSet::new());
    for section in file.sections().filter(|section| is_ours && section.kind() == SectionKind::Text)
    {
        let (Ok(code), Some((start, _))) = (section.data(), section.file_range()) else { continue };
        for (number, word) in code.as_chunks().0.iter().enumerate() {
            let (word, offset) = (u32::from_le_bytes(*word), start as usize + 4 * number);
            let address = section.address() + 4 * number as u64;
            found.extend(Fused::decode(word).map(|fused| Instruction { address, offset, fused }));
            literals
                .extend(aarch64::literal(word, address).into_iter().flat_map(|at| [at, at + 4]));
        }
    }
    found.retain(|instruction| !literals.contains(&instruction.address));
    found
}

/// The program with these instructions unfused. The first time that fusing would have made a
/// difference to one, it appends its number, which is not zero, to the file `log`.
pub fn unfuse(program: &[u8], chosen: &[(Instruction, u32)], log: &Path) -> Option<Vec<u8>> {
    chosen.first()?;
    let header = FileHeader64::<Le>::parse(program).ok()?;
    let mut segments = header.program_headers(Le, program).ok()?.to_vec();
    segments.remove(segments.iter().position(|segment| segment.p_type(Le) == elf::PT_NOTE)?);
    let last = segments.iter().rposition(|segment| segment.p_type(Le) == elf::PT_LOAD)?;
    let start = (segments[last].p_vaddr(Le) + segments[last].p_memsz(Le)).next_multiple_of(PAGE);

    // Data has pages of its own, since an emulator translates a page of code again after a write.
    let mut added = Vec::from_iter(chosen.iter().flat_map(|(_, number)| number.to_le_bytes()));
    let path = start + added.len() as u64;
    added.extend(log.as_os_str().as_encoded_bytes());
    added.resize((added.len() + 1).next_multiple_of(PAGE as usize), 0);
    let note = start + added.len() as u64;
    added.extend(aarch64::note(note, path).into_iter().flat_map(u32::to_le_bytes));
    let mut changed = program.to_vec();
    for ((instruction, _), cell) in chosen.iter().zip((start..).step_by(4)) {
        let at = start + added.len() as u64;
        let code = instruction.fused.unfused(at, [cell, note, instruction.address + 4])?;
        added.extend(code.into_iter().flat_map(u32::to_le_bytes));
        let branch = aarch64::branch(instruction.address, at)?;
        changed[instruction.offset..][..4].copy_from_slice(&branch.to_le_bytes());
    }

    changed.resize(changed.len().next_multiple_of(PAGE as usize), 0);
    let [offset, start, size, align] =
        [changed.len() as u64, start, added.len() as u64, PAGE].map(|number| U64::new(Le, number));
    let segment = ProgramHeader64 {
        p_type: U32::new(Le, elf::PT_LOAD),
        p_flags: U32::new(Le, elf::PF_R | elf::PF_W | elf::PF_X),
        p_offset: offset,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: size,
        p_memsz: size,
        p_align: align,
    };
    // Loaders want segments in the order of their addresses.
    segments.insert(last + 1, segment);
    let table = object::bytes_of_slice(&segments);
    changed[header.e_phoff(Le) as usize..][..table.len()].copy_from_slice(table);
    changed.extend(added);
    Some(changed)
}
