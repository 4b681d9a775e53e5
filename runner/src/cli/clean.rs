//! `runner clean`

use crate::model::words::{count, number};
use crate::model::{Result, Status};
use crate::report::terminal;
use crate::workplace::clear_copies;

pub fn run() -> Result<Status> {
    let (homes, bytes) = clear_copies()?;
    let (homes, size) = (count(homes as u64, "kept build"), number(bytes.div_ceil(1 << 20)));
    terminal::emit(&format!("Removed {homes}, of {size} MiB in all.\n")).map(|()| Status::Pass)
}
