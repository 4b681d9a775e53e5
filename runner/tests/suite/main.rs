//! Drives the real binary, with real QEMU and real compilers, in scratch folders.

mod support;
