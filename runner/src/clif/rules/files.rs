// Which files of `cranelift-codegen` hold rules. Both `sources.rs` and `build.rs` include this.

const RULE_DIRECTORIES: [&str; 6] =
    ["src", "src/opts", "src/isa/x64", "src/isa/aarch64", "src/isa/riscv64", "src/isa/s390x"];

/// Their paths from the crate's directory, in order.
fn rule_files(directory: &Path) -> std::io::Result<Vec<String>> {
    let mut names = Vec::new();
    for inner in RULE_DIRECTORIES {
        for entry in std::fs::read_dir(directory.join(inner))? {
            names.push(format!("{inner}/{}", entry?.file_name().display()));
        }
    }
    // An editor's lock file starts with a dot.
    names.retain(|name| name.ends_with(".isle") && !name.contains("/."));
    names.sort();
    Ok(names)
}
