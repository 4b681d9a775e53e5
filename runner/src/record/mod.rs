//! Records: the outcomes of a run in one file, to be judged again beside those of other runs.
//!
//! ```text
//! file  = "runner record 1\n"  chunk*  check
//! chunk = test:u32  first:u64  length:u32  body      (little-endian; the header's test is u32::MAX)
//! ```
//!
//! A body is an LZ4 block of a postcard value, and `check` is the BLAKE3 hash of all before it.
//! It guards against damage, not forgery. Chunks are in order of test and first case, so the same
//! outcomes give the same bytes however they were scheduled.
//!
//! The types that are serialised, here and in `model`, are the format. To change one is to raise
//! [`FORMAT`] and to keep reading the old one; a record in the test suite's fixtures holds us to that.

mod content;
mod packed;
mod reader;
mod writer;

pub use content::content;
pub use packed::Packed;
pub use reader::{Chunk, Record};
pub use writer::Recorder;

use crate::fold::digest::Digest;
use crate::judge::lines::Side;
use crate::judge::{FailuresAndSkips, Fingerprint};
use crate::load::{Sort, Tolerance};
use crate::model::{Agreed, Arm, Opt, Outcome, Skip, Stop, TestInfo, Tool, Variant};
use crate::plan::Shard;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// The version of the format that is written, and the newest that is read.
pub const FORMAT: u32 = 1;

const MAGIC: &str = "runner record ";
const HEADER: u32 = u32::MAX;
const LABEL_BYTES: usize = 16;

/// No chunk unpacks to more, so that a file cannot ask for all memory. A table is at most some
/// thousands of rows, or a few mebibytes of a program's lines.
const CHUNK_BYTES: usize = 256 << 20;

/// Who ran what, and where.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub tools: Vec<Tool>,
    /// The processor and the kernel. Nothing that names the machine or its user.
    pub machine: String,
    /// Each target, with the number of processes that ran its code.
    pub targets: Vec<(String, u64)>,
    /// The targets on which some case had to run.
    pub required: Vec<String>,
    pub arms: Vec<Arm>,
    pub opts: Vec<Opt>,
    pub shard: Option<Shard>,
    /// Equal for the shards of one split run, and different for any others.
    pub split: Fingerprint,
    pub tests: Vec<RecordedTest>,
    pub stops: Vec<Stop>,
    pub not_checked: Vec<String>,
    pub functions_checked: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedTest {
    pub info: TestInfo,
    pub sort: Sort,
    /// Tests with the same content have the same cases, whatever they are called.
    pub content: Fingerprint,
    /// How many of its cases the run set out to judge.
    pub expected: u64,
}

/// Something that a run found about one test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Entry {
    Listed(Packed),
    Agreed(Agreed),
    /// See [`Judge::skip_claim`](crate::judge::Judge::skip_claim).
    SkippedClaim {
        skip: Arc<Skip>,
        is_first: bool,
    },
    /// The folder's digest of some of a sweep. Agreed cases keep no outcomes, so two runs agree on
    /// them only if their folders do.
    Folded(Digest),
    FailuresAndSkips(FailuresAndSkips),
    Printed(Printed),
    /// The next part of the file that [`Printed`] calls by this name.
    Bytes(PathBuf, Vec<u8>),
    /// See [`Judge::doubt`](crate::judge::Judge::doubt).
    Doubt {
        target: Option<String>,
        why: String,
    },
    /// What one of a project's own tests showed on each variant.
    Shown(Vec<crate::model::Showing>),
    /// What each variant of a program gave that is not compared.
    Asides(Vec<crate::judge::hidden::Aside>),
}

/// What a program printed. Which of its lines are the same case shows only beside other outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Printed {
    pub sides: Vec<(Variant, Side)>,
    pub claim: Option<(PathBuf, Outcome)>,
    pub files: Vec<String>,
    pub tolerance: Option<Tolerance>,
    /// The test's `lines`.
    pub pattern: Option<String>,
}

impl Printed {
    /// Every file that it refers to.
    pub fn paths_mut(&mut self) -> Vec<&mut PathBuf> {
        let outputs = self.sides.iter_mut().flat_map(|(_, side)| match side {
            Side::Ran { first, again } => [Some(first), again.as_deref_mut()],
            _ => [None, None],
        });
        let paths = outputs
            .flatten()
            .flat_map(|output| output.files.iter_mut().flatten().chain([&mut output.lines]));
        paths.chain(self.claim.as_mut().map(|(path, _)| path)).collect()
    }
}
