//! Links objects, the driver, the stubs and the library calls in use into one executable.
//!
//! The file is mapped as it lies, so a position in it is an address less `base`. This is a linker
//! for Cranelift's objects only: one code section each, and no data.

use super::boot::{self, Addresses};
use super::driver::Driver;
use super::elf::{HEADER_BYTES, Segment, headers};
use super::emit::Uncompiled;
use super::image::set_slot;
use super::layout::{
    Column, DATA_ALIGNMENT, END, LOWEST, MAX_OUTPUT_BYTES, PAGE, STATE, Slot, output_address,
};
use super::stubs::{self, Abi};
use super::wire::WORD;
use super::{Entry, Image, Output, library, relocate};
use crate::clif::Isa;
use crate::engine::cranelift::codegen::{Object, TrapSite};
use object::read::elf::ElfFile64;
use object::{Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};
use rustc_hash::FxHashMap;
use std::ops::Range;
use strum::EnumCount;

/// Unmapped, between the input and the driver's variables.
const GAP: u64 = 16 * PAGE;

/// Why there is no guest.
#[derive(Debug)]
pub enum Unlinked {
    /// Cranelift is at fault.
    Uncompiled(Uncompiled),
    /// The objects or the entries are.
    Refused(String),
}

impl From<Uncompiled> for Unlinked {
    fn from(cause: Uncompiled) -> Self {
        Self::Uncompiled(cause)
    }
}

impl From<String> for Unlinked {
    fn from(cause: String) -> Self {
        Self::Refused(cause)
    }
}

/// Compiles what every guest of an ISA holds, so that the first link need not.
pub fn prepare(isa: Isa) {
    // The link reports a failure.
    let _ = Driver::of(isa);
}

pub fn link(isa: Isa, objects: &[Object], entries: &[Entry]) -> Result<Image, Unlinked> {
    let driver = Driver::of(isa)?;
    let mut linker = Linker::new(isa, likely_size(objects, entries));
    let driver_start = linker.add(&driver.object)?;
    let starts = objects.iter().map(|object| linker.add(object)).collect::<Result<Vec<_>, _>>()?;
    let code = 0..linker.bytes.len();

    let data_start = linker.align(PAGE as usize);
    let inputs = linker.add_inputs(entries);
    let table = linker.align(WORD);
    let data = data_start..table + entries.len().max(1) * Column::COUNT * WORD;
    let size = (data.end as u64).next_multiple_of(PAGE);
    let base = (STATE - GAP).checked_sub(size).filter(|&base| base >= LOWEST).ok_or_else(|| {
        format!("its code and input pass the limit of {} MiB", (STATE - GAP - LOWEST) >> 20)
    })?;
    linker.relocate(base)?;

    let address = |position: usize| base + position as u64;
    for (entry, input) in entries.iter().zip(inputs) {
        let start_of = |function| {
            let offset = objects.get(entry.object).and_then(|object| object.offset(function));
            let offset = offset.ok_or("an entry names a function that no object has")?;
            Ok::<_, String>(address(starts[entry.object] + offset as usize))
        };
        let callee = entry.callee.map_or(Ok(0), start_of)?;
        let row = row(entry, start_of(entry.function)?, callee, address(input))?;
        linker.abi.append_words(&mut linker.bytes, &row);
    }
    linker.bytes.resize(data.end, 0);

    let function =
        |id| address(driver_start + driver.object.offset(id).expect("it is defined") as usize);
    let addresses = Addresses {
        boot: function(driver.functions.boot),
        returned: function(driver.functions.returned),
        faulted: function(driver.functions.faulted),
        tick: function(driver.functions.tick),
        recover: address(linker.symbols[stubs::RECOVER]),
        restore: linker.symbols.get(stubs::RESTORE).copied().map(address),
        entries: address(table),
    };
    let cases = entries.iter().map(|entry| u64::from(entry.cases)).sum();
    let state = boot::state(&linker.abi, &addresses, cases);
    let outputs = entries.iter().map(|e| Output { cases: e.cases, output_bytes: e.output_bytes });
    Ok(linker.finish(base, code, data, &state, outputs.collect()))
}

/// Room enough for most guests, so that a large one is not copied as it grows.
fn likely_size(objects: &[Object], entries: &[Entry]) -> usize {
    let code: usize = objects.iter().map(|object| object.bytes.len()).sum();
    let each = |entry: &Entry| {
        entry.input.len().min(PAGE as usize) + DATA_ALIGNMENT + Column::COUNT * WORD
    };
    code + entries.iter().map(each).sum::<usize>() + 3 * PAGE as usize
}

fn row(
    entry: &Entry,
    function: u64,
    callee: u64,
    input: u64,
) -> Result<[u64; Column::COUNT], String> {
    if entry.output_bytes > MAX_OUTPUT_BYTES {
        return Err(format!("a case's result passes the limit of {} MiB", MAX_OUTPUT_BYTES >> 20));
    }
    if u64::from(entry.cases) * u64::from(entry.stride) > entry.input.len() as u64 {
        return Err("an entry has more cases than input".into());
    }
    let output = output_address(entry.output_bytes as usize);
    let mut row = [0; Column::COUNT];
    row[Column::Function as usize] = function;
    row[Column::Callee as usize] = callee;
    row[Column::Cases as usize] = entry.cases.into();
    row[Column::Input as usize] = input;
    row[Column::Stride as usize] = entry.stride.into();
    row[Column::Output as usize] = output;
    row[Column::OutputEnd as usize] =
        output + u64::from(entry.output_bytes).next_multiple_of(WORD as u64);
    Ok(row)
}

/// A relocation, in positions of the file.
struct Reference {
    kind: u32,
    at: usize,
    /// What a relative reference counts from.
    from: usize,
    to: i64,
}

struct Linker {
    isa: Isa,
    abi: Abi,
    bytes: Vec<u8>,
    /// The stubs, and the library calls that have been added.
    symbols: FxHashMap<String, usize>,
    references: Vec<Reference>,
    traps: Vec<TrapSite>,
}

impl Linker {
    fn new(isa: Isa, capacity: usize) -> Self {
        let abi = Abi::of(isa);
        let mut bytes = Vec::with_capacity(capacity);
        bytes.resize(HEADER_BYTES, 0);
        let labels = abi.append_stubs(&mut bytes);
        let symbols = labels.into_iter().map(|(name, at)| (name.into(), at)).collect();
        Self { isa, abi, bytes, symbols, references: Vec::new(), traps: Vec::new() }
    }

    fn align(&mut self, to: usize) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(to), 0);
        self.bytes.len()
    }

    /// Appends an object's code, then any library call that it is the first to need. Gives the
    /// position of its code.
    fn add(&mut self, object: &Object) -> Result<usize, Unlinked> {
        let damaged = |error: object::Error| format!("{} is damaged: {error}", object.name);
        let file = ElfFile64::<object::Endianness>::parse(&*object.bytes).map_err(damaged)?;
        if file.elf_header().e_machine.get(file.endian()) != self.abi.elf_machine {
            return Err(format!("{} is for another ISA", object.name).into());
        }
        let Some(text) = file.section_by_name(".text") else { return Ok(self.bytes.len()) };
        let start = self.align(text.align().max(1) as usize);
        self.bytes.extend_from_slice(text.data().map_err(damaged)?);
        // An offset that wraps belongs to a file that is refused for its size.
        let placed = |s: &TrapSite| TrapSite { offset: s.offset.wrapping_add(start as u32), ..*s };
        self.traps.extend(object.traps.iter().map(placed));

        let mut high_parts = FxHashMap::default();
        for (offset, relocation) in text.relocations() {
            let (RelocationFlags::Elf { r_type: kind }, RelocationTarget::Symbol(symbol)) =
                (relocation.flags(), relocation.target())
            else {
                return Err(format!("{} has a relocation with no symbol", object.name).into());
            };
            let symbol = file.symbol_by_index(symbol).map_err(damaged)?;
            let position = match symbol.is_undefined() {
                true => self.resolve(symbol.name().map_err(damaged)?)?,
                false => start + symbol.address() as usize,
            };
            let at = start + offset as usize;
            let (mut from, mut to) = (at, position as i64 + relocation.addend());
            // The low half of a RISC-V address names the instruction with its high half.
            match (self.isa, kind) {
                (Isa::Riscv64, elf::R_RISCV_PCREL_HI20) => drop(high_parts.insert(at, to)),
                (Isa::Riscv64, elf::R_RISCV_PCREL_LO12_I) => {
                    from = position;
                    to = *high_parts
                        .get(&position)
                        .ok_or_else(|| "an address lacks its high half".to_owned())?;
                }
                _ => {}
            }
            self.references.push(Reference { kind, at, from, to });
        }
        Ok(start)
    }

    fn resolve(&mut self, name: &str) -> Result<usize, Unlinked> {
        if let Some(&position) = self.symbols.get(name) {
            return Ok(position);
        }
        let object = library::object(self.isa, name).ok_or_else(|| format!("it has no {name}"))?;
        let position = self.add(object?)?;
        self.symbols.insert(name.into(), position);
        Ok(position)
    }

    /// Gives the position of each entry's input.
    fn add_inputs(&mut self, entries: &[Entry]) -> Vec<usize> {
        let mut stored = FxHashMap::default();
        let place = |entry: &Entry| {
            *stored.entry(std::sync::Arc::as_ptr(&entry.input)).or_insert_with(|| {
                let position = self.align(DATA_ALIGNMENT);
                self.bytes.extend_from_slice(&entry.input);
                position
            })
        };
        entries.iter().map(place).collect()
    }

    fn relocate(&mut self, base: u64) -> Result<(), String> {
        for &Reference { kind, at, from, to } in &self.references {
            let code = self.bytes.get_mut(at..).unwrap_or_default();
            relocate::apply(
                self.isa,
                kind,
                code,
                base + from as u64,
                base.wrapping_add_signed(to),
            )?;
        }
        self.traps.iter_mut().for_each(|site| site.offset += base as u32);
        Ok(())
    }

    fn finish(
        mut self,
        base: u64,
        code: Range<usize>,
        data: Range<usize>,
        state: &[u64],
        outputs: Vec<Output>,
    ) -> Image {
        let state_start = self.align(PAGE as usize);
        self.abi.append_words(&mut self.bytes, state);
        let read_only = |file: Range<usize>, flags| Segment {
            flags: elf::PF_R | flags,
            address: base + file.start as u64,
            memory_bytes: file.len() as u64,
            file,
        };
        let writable = Segment {
            flags: elf::PF_R | elf::PF_W,
            file: state_start..self.bytes.len(),
            address: STATE,
            memory_bytes: END - STATE,
        };
        let segments = [read_only(code, elf::PF_X), read_only(data, 0), writable];
        let headers = headers(&self.abi, base + self.symbols[stubs::START] as u64, &segments);
        self.bytes[..HEADER_BYTES].copy_from_slice(&headers);

        let digest = u64::from_le_bytes(blake3::hash(&self.bytes).as_bytes().as_chunks().0[0]);
        let Self { isa, mut bytes, traps, .. } = self;
        set_slot(isa, &mut bytes[state_start..], Slot::Digest, digest);
        Image { isa, bytes, state_start, digest, outputs, traps }
    }
}
