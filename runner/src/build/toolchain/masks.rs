//! Keeps glibc and Go from choosing code by the host's processor, above a target's level.
//!
//! Both have `log`, `exp` and others with and without FMA, and the two round differently.

use crate::model::Host;
use crate::target::Target;
use std::ffi::{OsStr, OsString};

/// A feature of x86 by its name in a target's file, in glibc's tunables and in `GODEBUG`.
const FEATURES: [(&str, &str, Option<&str>); 6] = [
    ("has_sse41", "SSE4_1", Some("sse41")),
    ("has_avx", "AVX", Some("avx")),
    ("has_avx2", "AVX2", Some("avx2")),
    ("has_fma", "FMA", Some("fma")),
    ("has_fma4", "FMA4", None),
    ("has_avx512f", "AVX512F", None),
];

/// A setting that joins whatever else a variable holds.
pub struct Mask {
    pub variable: &'static str,
    separator: &'static str,
    setting: String,
}

impl Mask {
    /// The last setting holds, in both variables.
    pub fn added_to(&self, others: Option<&OsStr>) -> OsString {
        match others.filter(|others| !others.is_empty()) {
            Some(all) if all.as_encoded_bytes().ends_with(self.setting.as_bytes()) => all.into(),
            Some(others) => [others, self.setting.as_ref()].join(OsStr::new(self.separator)),
            None => self.setting.clone().into(),
        }
    }
}

/// An emulator's processor is the level's already.
pub fn run_time_masks(target: &Target, host: &Host) -> Vec<Mask> {
    let absent = || FEATURES.iter().filter(|(name, ..)| !target.features.contains(*name));
    if *host != Host::Native || !["x86_64", "i686"].contains(&target.arch().name()) {
        return Vec::new();
    }
    let glibc = Vec::from_iter(absent().map(|(_, name, _)| format!("-{name}"))).join(",");
    let go = Vec::from_iter(absent().filter_map(|it| Some(format!("cpu.{}=off", it.2?)))).join(",");
    let glibc = Mask {
        variable: "GLIBC_TUNABLES",
        separator: ":",
        setting: format!("glibc.cpu.hwcaps={glibc}"),
    };
    let go = (!go.is_empty()).then_some(Mask { variable: "GODEBUG", separator: ",", setting: go });
    [glibc].into_iter().chain(go).collect()
}
