//! `runner schema`
//!
//! A schema knows keys and shapes. It does not check expressions, types or names.

use crate::load::compiler::CompilerFile;
use crate::load::{KnownFile, SetFile};
use crate::model::{Result, Status};
use crate::report::terminal;
use crate::target::TargetFile;
use schemars::generate::SchemaSettings;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = "set")]
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum File {
    /// A set of expressions or programs
    Set,
    /// A file for --known
    Known,
    /// A file for --targets
    Target,
    /// A file for --compiler
    Compiler,
}

impl File {
    pub fn schema(self) -> String {
        // The newest draft that every editor reads.
        let generator = SchemaSettings::draft07().into_generator();
        let schema = match self {
            Self::Set => generator.into_root_schema_for::<SetFile>(),
            Self::Known => generator.into_root_schema_for::<KnownFile>(),
            Self::Target => generator.into_root_schema_for::<TargetFile>(),
            Self::Compiler => generator.into_root_schema_for::<CompilerFile>(),
        };
        serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    terminal::emit(&arguments.file.schema()).map(|()| Status::Pass)
}
