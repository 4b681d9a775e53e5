fn main() {
    std::process::exit(i32::from(cfg!(target_arch = "aarch64")));
}
