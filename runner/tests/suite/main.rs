//! Drives the real binary, with real QEMU and real compilers, in scratch folders.

mod process;
mod support;
mod targets;
