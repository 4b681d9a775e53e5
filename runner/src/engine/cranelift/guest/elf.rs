//! The headers of a static executable: segments, and no sections.

use super::layout::PAGE;
use super::stubs::Abi;
use object::elf;
use object::write::elf::{FileHeader, ProgramHeader, Writer};
use std::ops::Range;

/// Room for the file header and four program headers.
pub const HEADER_BYTES: usize = 64 + 4 * 56;

pub struct Segment {
    /// `PF_R` and its kin.
    pub flags: u32,
    pub file: Range<usize>,
    pub address: u64,
    /// What lies beyond the part in the file is zero.
    pub memory_bytes: u64,
}

pub fn headers(abi: &Abi, entry: u64, segments: &[Segment; 3]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(abi.endian, true, &mut bytes);
    writer.reserve_file_header();
    writer.reserve_program_headers(segments.len() as u32 + 1);
    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: abi.elf_machine,
        e_entry: entry,
        e_flags: abi.elf_flags,
    };
    writer.write_file_header(&header).expect("a vector has room");
    let mut write = |p_type, segment: &Segment| {
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags: segment.flags,
            p_offset: segment.file.start as u64,
            p_vaddr: segment.address,
            p_paddr: segment.address,
            p_filesz: segment.file.len() as u64,
            p_memsz: segment.memory_bytes,
            p_align: PAGE,
        });
    };
    segments.iter().for_each(|segment| write(elf::PT_LOAD, segment));
    // Without this, some kernels make all readable memory executable.
    let stack = Segment { flags: elf::PF_R | elf::PF_W, file: 0..0, address: 0, memory_bytes: 0 };
    write(elf::PT_GNU_STACK, &stack);
    bytes
}
