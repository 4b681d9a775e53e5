//! Drives the real binary, with real QEMU and real compilers, in scratch folders.

mod process;
mod report;
mod report_files;
mod report_fixture;
mod report_page;
mod support;
mod targets;
