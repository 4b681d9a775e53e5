//! What became of a fault that `selftest` planted.

use serde::Serialize;

/// The part of the pipeline that a fault spoils.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Folder,
    Lowering,
    MachineCode,
    Output,
}

#[derive(Clone, Debug, Serialize)]
pub struct Planted {
    pub name: &'static str,
    pub stage: Stage,
    /// The test with the most failing cases. A fault that survived has none.
    pub caught_by: Option<String>,
    /// How many cases failed, in all the tests that ran.
    pub cases: u64,
}
