//! What a program's debug information says of its addresses.

use super::source::Line;
use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, EndianSlice, RunTimeEndian, UnitOffset, UnitRef};
use object::{Object, ObjectSection};
use std::path::{Path, PathBuf};

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

pub struct DebugInfo<'a> {
    context: Context<Reader<'a>>,
    root: &'a Path,
}

impl<'a> DebugInfo<'a> {
    /// `root` is that of the copy in which the program was built.
    pub fn of(program: &'a [u8], root: &'a Path) -> Option<Self> {
        let file = object::File::parse(program).ok()?;
        let order =
            if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let dwarf = gimli::Dwarf::load(|id| {
            let data = file.section_by_name(id.name()).and_then(|section| section.data().ok());
            Ok::<_, gimli::Error>(Reader::new(data.unwrap_or_default(), order))
        });
        Some(Self { context: Context::from_dwarf(dwarf.ok()?).ok()?, root })
    }

    /// The line of an address, and then the line of each call that was inlined to put it there.
    pub fn lines(&self, address: u64) -> Vec<Line> {
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads();
        let (Some(unit), Ok(mut frames)) =
            (unit, self.context.find_frames(address).skip_all_loads())
        else {
            return Vec::new();
        };
        let line = |frame: addr2line::Frame<Reader>| {
            let (location, entry) = (frame.location?, frame.dw_die_offset);
            let linked = frame.function.and_then(|it| Some(it.raw_name().ok()?.into_owned()));
            let function = entry.and_then(|entry| name(unit, entry)).or(linked).unwrap_or_default();
            // Go puts the package before a name, and Rust puts types after it.
            let function =
                function.split('<').next().unwrap_or_default().rsplit('.').next()?.into();
            Some(Line { file: self.file(location.file?).into(), number: location.line?, function })
        };
        std::iter::from_fn(|| frames.next().ok()?).filter_map(line).collect()
    }

    /// An address for each stretch of code that comes from a file which passes `test`.
    pub fn addresses(&self, mut test: impl FnMut(&str) -> bool) -> Vec<u64> {
        let rows = self.context.find_location_range(1, u64::MAX).into_iter().flatten();
        let mut last = ("", false);
        let wanted = rows.filter(|(_, _, row)| {
            let file = row.file.unwrap_or_default();
            if file != last.0 {
                last = (file, test(file));
            }
            last.1
        });
        wanted.map(|(address, ..)| address).collect()
    }

    /// A name that is not absolute has been trimmed, as by Go's `-trimpath`.
    fn file(&self, name: &str) -> PathBuf {
        let path = Path::new(name);
        let mut endings =
            (0..path.iter().count()).map(|skip| PathBuf::from_iter(path.iter().skip(skip)));
        let real = if path.is_absolute() {
            path.canonicalize().ok()
        } else {
            endings.find_map(|ending| self.root.join(ending).canonicalize().ok())
        };
        let real = real.unwrap_or_else(|| Path::new("/").join(path));
        real.strip_prefix(self.root).map_or(real.clone(), Path::to_owned)
    }
}

/// A function's name as its source has it.
fn name(unit: UnitRef<Reader>, mut offset: UnitOffset) -> Option<String> {
    // An inlined call refers to its function, and that to a declaration.
    for _ in 0..3 {
        let entry = unit.entry(offset).ok()?;
        if let Some(name) = entry.attr_value(gimli::DW_AT_name) {
            return Some(unit.attr_string(name).ok()?.to_string_lossy().into_owned());
        }
        let other = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification]
            .map(|it| entry.attr_value(it));
        let Some(AttributeValue::UnitRef(next)) = other.into_iter().flatten().next() else {
            return None;
        };
        offset = next;
    }
    None
}
