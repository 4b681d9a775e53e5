//! The one place that starts processes: guests, emulators, compilers and users' programs.
//!
//! Every child leads a process group of its own, which is killed when the child ends, when a bound
//! is reached and when the runner dies, by whatever signal. No child can write a core file.
//!
//! This is no sandbox. A descendant that leaves its process group is followed only where the child
//! is [traced](trace), and a child has the user's files and network.

mod busy;
mod child;
mod command;
mod dumps;
mod interrupt;
mod limits;
mod live;
mod monitor;
mod permits;
mod scratch;
mod sys;
pub mod trace;
mod trouble;
mod usage;

pub use command::{Command, End, Finished, Patience, Stderr, Stdin, find_program, signal_name};
pub use dumps::{CoreDumps, Handler, remove_emulator_cores};
pub use interrupt::install_interrupt_handler;
pub use limits::{most_threads, spare_thread};
pub use live::{alone, uninterrupted};
pub use monitor::{Bounds, Monitor};
pub use permits::{Permit, Permits};
pub use scratch::{Scratch, kept_cache_directory, remove_tree, user_cache_directory};
pub use sys::thread_time;
pub use trouble::SHELL_OFFSET;
pub use usage::Usage;
