//! Drives the real binary, with real QEMU and real compilers, in scratch folders.

mod bounds;
mod clif;
mod clif_targets;
mod doctor;
mod guest;
mod guest_bench;
mod guest_build;
mod guest_library;
mod guest_output;
mod language;
mod language_floats;
mod matrix;
mod process;
mod programs;
mod programs_examples;
mod records;
mod report;
mod report_files;
mod report_fixture;
mod report_page;
mod rustc;
mod selftest;
mod support;
mod sweeps;
mod targets;
