//! The evidence for a pass: which compilers a command really called, which programs ran, how they
//! ended and where their output went. None of it is read from the text of a line.
//!
//! It guards against mistakes, and not against a line that is written to deceive it.

mod binary;
mod call;
mod cgo;
mod checks;
mod delivery;
mod endings;
mod flaws;
mod inputs;
mod ledger;
mod level;
mod makes;
mod outdated;
mod provenance;
mod reads;
mod saved;
mod seen;
mod start;
mod story;
mod tools;
mod transcript;
mod unrun;
mod witness;
mod writes;

pub use binary::is_program_for;
pub use delivery::Reach;
pub use endings::{Allowed, Mishap, Phase};
pub use inputs::Sought;
pub(super) use ledger::Ledger;
pub(super) use makes::Remaking;
pub use outdated::is_code;
pub use provenance::Code;
pub(super) use saved::Saved;
pub use seen::Seen;
pub use transcript::{Invocation, Part, Transcribing, Transcript};
pub(super) use witness::Witness;

use crate::process::trace::Exec;
use std::path::Path;

/// How to watch a command.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    pub kind: Kind,
    pub shared_writes: SharedWrites,
    pub transcribing: Transcribing<'a>,
    pub sought: Sought<'a>,
    /// May change each `exec`. It sees a target's program before the launcher is put in front. It must
    /// not call [`alone`](crate::process::alone), for which a process that is starting would have to end.
    pub change: Option<&'a (dyn Fn(&mut Exec) + Sync)>,
    /// Hears of each of the variant's own files that is about to be made, changed or removed.
    pub will_write: Option<&'a (dyn Fn(&Path) + Sync)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Command,
    /// A shell with a user's line, whose commands are the line's own.
    Line(Phase),
}

/// What happens when a command is about to replace a file that other variants would write too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SharedWrites {
    #[default]
    Allow,
    /// It is killed, and [`Seen::shared_write`] names the file.
    Stop,
}
