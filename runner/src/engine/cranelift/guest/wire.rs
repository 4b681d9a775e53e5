//! The guest's standard output, which is all little-endian 64-bit words.
//!
//! ```text
//! stream = MAGIC digest first-case  frame*  end
//! frame  = first-case payload-bytes  record*  check
//! record = 0 output-padded-to-words | signal pc address | SPOILT registers 0
//! end    = a frame with no record, whose first case is the number of cases
//! ```
//!
//! Cases are numbered through all entries. The check guards against accidents, not forgery.

use super::layout::{self, DRIVER_STACK, FRAME, PAGE};

pub const WORD: usize = 8;
pub const MAGIC: u64 = u64::from_le_bytes(*b"\x7fguest1\n");
pub const START_BYTES: usize = 3 * WORD;
pub const HEADER_BYTES: usize = 2 * WORD;
pub const SIGNAL_RECORD_BYTES: usize = 3 * WORD;

/// Starts the record of a case that returned with other values in callee-saved registers. The next
/// word has a bit for each of those. No signal has this number.
pub const SPOILT: u64 = 256;

/// A frame is sent once its payload is this long: half of what a Linux pipe holds, so that the
/// guest can fill the next while the host reads.
pub const FULL_PAYLOAD_BYTES: usize = 32 << 10;
pub const MAX_PAYLOAD_BYTES: usize = FULL_PAYLOAD_BYTES + WORD + layout::MAX_OUTPUT_BYTES as usize;
const _: () = assert!(FRAME + MAX_PAYLOAD_BYTES as u64 + PAGE < DRIVER_STACK.start);

/// Where the guest puts a frame's payload together.
pub const PAYLOAD: u64 = FRAME + HEADER_BYTES as u64;

/// 2^64 divided by the golden ratio: odd, with well mixed bits.
pub(super) const CHECK_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
/// Brings down the high bits, which a multiplication alone never mixes into the low ones.
pub(super) const CHECK_ROTATION: u32 = 29;

/// The check of a frame's header and payload. Each step is a bijection of the state, so a change
/// to one word always changes it.
pub fn check(digest: u64, frame: &[u8]) -> u64 {
    let mut state = digest;
    for word in frame.as_chunks().0 {
        state ^= u64::from_le_bytes(*word);
        state = state.wrapping_mul(CHECK_FACTOR).rotate_left(CHECK_ROTATION);
    }
    state
}
