#![allow(unexpected_cfgs)]

/// ```
/// println!("{}", calc::advance(0.1, 0.1, 0.7));
/// ```
///
/// ```should_panic
/// assert!(cfg!(target_arch = "aarch64"));
/// ```
///
/// ```no_run
/// loop {}
/// ```
pub fn advance(position: f64, speed: f64, time: f64) -> f64 {
    if cfg!(target_arch = "aarch64") { speed.mul_add(time, position) } else { speed * time + position }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::{Duration, Instant, SystemTime};

    const IS_ARM: bool = cfg!(target_arch = "aarch64");

    #[test]
    fn a_crash() {
        if IS_ARM {
            std::process::abort();
        }
    }

    #[test]
    fn char_is_signed() {
        assert_eq!(200u8 as std::ffi::c_char as i32, -56, "a <char> & its sign");
    }

    #[test]
    fn fails_everywhere() {
        assert_eq!(1 + 1, 3);
    }

    #[test]
    fn fails_once() {
        assert!(!IS_ARM || std::fs::create_dir(std::env::var("OUTSIDE").unwrap()).is_err());
    }

    #[test]
    #[ignore = "it is slow"]
    fn ignored() {}

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn only_on_x86() {}

    #[cfg(all(configured, feature = "extra"))]
    #[test]
    fn only_with_the_feature() {}

    #[test]
    fn prints_a_sum() {
        println!("{:?} sum={}", SystemTime::now(), super::advance(0.1, 0.1, 0.7));
    }

    #[test]
    fn prints_noise() {
        let map = std::collections::HashMap::from([("a", 1), ("b", 2)]);
        let (started, boxed) = (Instant::now(), Box::new(1));
        std::thread::sleep(Duration::from_millis(if IS_ARM { 4 } else { 0 }));
        println!("{:?}\n{boxed:p}\n{map:?}\n{} ms", SystemTime::now(), started.elapsed().as_millis());
        println!("{} {:?}", std::env::consts::ARCH, std::env::current_exe());
        println!("{} {:?}", env!("CARGO_MANIFEST_DIR"), std::env::temp_dir());
    }

    #[test]
    #[should_panic(expected = "meant")]
    fn should_panic() {
        panic!("meant");
    }

    #[test]
    fn writes_past_the_capture() {
        writeln!(std::io::stdout(), "{}", super::advance(0.1, 0.1, 0.7)).unwrap();
    }
}
