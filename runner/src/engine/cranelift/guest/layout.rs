//! The guest's address space. Code and input end below [`STATE`]; all that is writable lies at
//! fixed addresses from there up, with inaccessible guards around what a case is handed.

use std::ops::Range;

const MIB: u64 = 1 << 20;

/// The largest page of any supported kernel, which is aarch64's.
pub const PAGE: u64 = 64 << 10;

/// Code and input stay above this, so that a null pointer with an offset faults.
pub const LOWEST: u64 = 16 * MIB;

/// The driver's variables. The stubs hold this address, which each ISA loads in one instruction.
pub const STATE: u64 = 0x4000_0000;

/// The frame that is being filled.
pub const FRAME: u64 = STATE + PAGE;

/// The stack of the driver and of the signal handlers.
pub const DRIVER_STACK: Range<u64> = STATE + 5 * MIB..STATE + 6 * MIB;

/// Far more than the memory that a generated program writes. Pages that no case uses cost nothing.
pub const MAX_OUTPUT_BYTES: u32 = 4 << 20;

/// A case's output lies at the end of this.
pub const OUTPUT: Range<u64> = STATE + 8 * MIB..STATE + 8 * MIB + MAX_OUTPUT_BYTES as u64;

/// Of input and output: the widest value is 16 bytes.
pub const DATA_ALIGNMENT: usize = 16;

/// Where an output of this size starts.
pub fn output_address(bytes: usize) -> u64 {
    OUTPUT.end - bytes.next_multiple_of(DATA_ALIGNMENT) as u64
}

/// Memory that a `.clif` function may use until it returns, and that ends where a guard starts.
/// Findings hold these addresses, so they do not change.
pub const EDGE_PAGE: Range<u64> = 0x40bf_f000..0x40c0_0000;

const _: () = assert!(EDGE_PAGE.end == OUTPUT.end);

pub const CASE_STACK: Range<u64> = STATE + 20 * MIB..STATE + 84 * MIB;

/// Where a case faults when it overflows its stack, as opposed to its output.
pub const STACK_GUARD: Range<u64> = OUTPUT.end + MIB..CASE_STACK.start;

pub const END: u64 = CASE_STACK.end + MIB;

pub const GUARDS: [Range<u64>; 3] =
    [DRIVER_STACK.end..OUTPUT.start, OUTPUT.end..CASE_STACK.start, CASE_STACK.end..END];

/// Left free above each first frame: s390x callers provide this save area.
pub const SAVE_AREA: u64 = 160;

/// The words at [`STATE`], in the target's byte order. The stubs read the first five.
#[derive(Clone, Copy, strum::EnumCount)]
pub enum Slot {
    Boot,
    Returned,
    Faulted,
    CaseStack,
    DriverStack,
    /// Identifies this guest, so that the output of another is never taken for its own.
    Digest,
    /// The system calls that set the process up, each [`CALL_WORDS`] long.
    Setup,
    SetupEnd,
    /// The number of cases in all entries.
    Total,
    /// The address of the current entry's row.
    Entry,
    /// The current case, counted within its entry and among all.
    Index,
    Case,
    /// The end of the records in [`FRAME`].
    Fill,
    /// The frame is sent when `Fill` reaches this.
    Full,
    /// Not zero while a case runs, which is when the driver's variables are at rest.
    InCase,
}

/// The words at [`STATE`] that a case gets in its callee-saved registers, and those that it left
/// there. The stubs hold both places.
pub const GIVEN: Range<usize> = 16..40;
pub const FOUND: Range<usize> = 40..64;

const _: () = assert!(<Slot as strum::EnumCount>::COUNT <= GIVEN.start);

/// A call's number and its four arguments.
pub const CALL_WORDS: usize = 5;

/// The words of an entry's row in the read-only table.
#[derive(Clone, Copy, strum::EnumCount)]
pub enum Column {
    Function,
    /// 0 for none.
    Callee,
    Cases,
    Input,
    Stride,
    Output,
    /// Rounded up to a word.
    OutputEnd,
}
