//! The guest: a static executable that runs cases and writes their outcomes to standard output.
//!
//! `docs/guest.md` describes its memory and its stream.

mod boot;
mod driver;
mod elf;
mod emit;
mod fma;
mod image;
mod layout;
mod library;
mod link;
mod relocate;
mod run;
mod stream;
mod stubs;
pub mod wire;

pub use boot::explain_exit;
pub use emit::Uncompiled;
pub use image::{Image, Output};
pub use layout::{EDGE_PAGE, MAX_OUTPUT_BYTES, output_address};
pub use link::{Unlinked, link, prepare};
pub use run::run;

use super::codegen::FuncId;
use std::sync::Arc;

/// A function, and the cases that it runs: `function(input + i * stride, output, i)` for each `i`
/// below `cases`.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The place of the function's object among those linked.
    pub object: usize,
    pub function: FuncId,
    /// Another function of that object, whose address takes the place of `i`.
    pub callee: Option<FuncId>,
    pub cases: u32,
    /// Read-only and aligned to 16 bytes in the guest. Entries that share an `Arc` share a copy.
    pub input: Arc<[u8]>,
    pub stride: u32,
    /// The output is zeroed before each case and aligned to 16 bytes. Inaccessible memory starts
    /// at the next multiple of 16 from its end.
    pub output_bytes: u32,
}
