//! Refuses a system that the runner cannot work on, and watches the built-in data: Cargo does not
//! otherwise see a file that is added to a folder which `include_dir!` embeds.

fn main() {
    if std::env::var_os("CARGO_CFG_TARGET_OS").is_some_and(|system| system != "linux") {
        println!(
            "cargo::error=the runner needs Linux, since its guests and qemu-user do; \
             elsewhere, use a container, a virtual machine or WSL 2"
        );
    }
    for folder in ["cases", "sweeps", "targets", "qemu"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
