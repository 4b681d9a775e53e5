//! What the engines that call other compilers share.

pub mod toolchain;
