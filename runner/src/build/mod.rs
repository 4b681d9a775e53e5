//! The build stage: from tests to machine code, and from machine code to a guest.

pub mod codegen;
pub mod guest;
pub mod toolchain;
