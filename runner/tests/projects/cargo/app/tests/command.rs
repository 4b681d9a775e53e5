#[test]
fn starts_the_binary() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap();
    assert_eq!(output.stdout, std::env::consts::ARCH.as_bytes());
    assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "app");
}

#[test]
#[ignore]
fn hangs() {
    while cfg!(target_arch = "aarch64") {
        std::thread::park();
    }
}

#[test]
#[ignore]
fn is_beside_a_hang() {}
