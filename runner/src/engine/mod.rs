//! The engines. Each says which targets it supports, and turns tests into outcomes on them.
//!
//! None knows of another, or of how a run is scheduled.

mod arms;
pub mod cranelift;
mod keep;
pub mod program;
mod restart;
mod run;
mod settings;
pub mod source;
pub mod stretch;
pub mod suite;
mod workers;

pub use keep::{Keep, file_name};
pub use run::Run;
pub use settings::{Settings, UnnamedTargets};
pub use workers::Workers;
