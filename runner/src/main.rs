//! The `runner` binary.

/// Compiling is mostly small allocations on many threads, where mimalloc beats glibc's allocator.
#[cfg(not(feature = "system-allocator"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let status = runner::cli::main();
    if cfg!(not(feature = "system-allocator")) {
        // All output has been flushed, and mimalloc's exit handler would only spend a millisecond
        // on handing pages back. A memory checker needs its own handler to run.
        signal_hook::low_level::exit(status.into());
    }
    status.into()
}
