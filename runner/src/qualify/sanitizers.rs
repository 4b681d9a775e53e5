//! Finds out which sanitizers work on a target, by giving each a fault that it has to report.

use crate::build::toolchain::{Built, Toolchain};
use crate::model::{Host, Result};
use crate::process::{End, Monitor};
use crate::target::{Launcher, Target};

/// Does nothing wrong unless it is told to.
const CANARY: &str = "\
#include <limits.h>
#include <stdlib.h>
int main(int count, char **words) {
  volatile int most = INT_MAX;
  char *volatile freed = malloc(1);
  free(freed);
  if (count < 2) return 0;
  return words[1][0] == 'a' ? *freed : most + count;
}
";

/// LeakSanitizer needs `ptrace`, which neither qemu-user nor most containers give it.
const ASAN_OPTIONS: &str = "detect_leaks=0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Sanitizer {
    #[strum(to_string = "AddressSanitizer")]
    Address,
    #[strum(to_string = "UBSan")]
    Undefined,
}

impl Sanitizer {
    /// Its name in `-fsanitize`, and words from its reports.
    fn spelling(self) -> (&'static str, &'static str) {
        match self {
            Self::Address => ("address", "AddressSanitizer: heap-use-after-free"),
            Self::Undefined => {
                ("undefined,float-cast-overflow", "runtime error: signed integer overflow")
            }
        }
    }

    /// Why it cannot be used on this target, if it cannot.
    pub fn obstacle(
        self,
        target: &Target,
        launcher: &Launcher,
        monitor: &Monitor,
    ) -> Result<Option<String>> {
        // QEMU keeps a record for each page of the terabytes that the other ISAs' shadows reserve.
        let is_emulated = matches!(launcher.host, Host::Emulated { .. });
        if self == Self::Address && is_emulated && target.arch().name() != "aarch64" {
            return Ok(Some("under QEMU it is used for aarch64 only".to_owned()));
        }
        let directory = monitor.scratch().directory("canary")?;
        super::directory::write(&directory.path().join("canary.c"), CANARY)?;
        let toolchain =
            Toolchain::new(target, launcher, &directory.path().join("canary"), None, monitor)?;
        let line = format!("$CC {} canary.c -o \"$OUT\"", flags(&[self]));
        match toolchain.build(&line, directory.path(), monitor)? {
            Built::Done(_) => {}
            Built::Missing(why) => return Ok(Some(why.to_string())),
            Built::Cancelled => return Ok(Some("the budget ran out".to_owned())),
            Built::Failed { message, .. } => {
                return Ok(Some(message.lines().next().unwrap_or("the build failed").to_owned()));
            }
        }
        let (name, report) = self.spelling();
        let run = |words: &[&str]| {
            let mut command = toolchain.binary(monitor).args(words);
            command.env.push(("ASAN_OPTIONS".into(), ASAN_OPTIONS.into()));
            monitor.output(&command).map(|(_, finished)| finished)
        };
        Ok(match (run(&[])?.end, run(&[name])?) {
            (End::Exited(0), faulty) => (faulty.end.is_success()
                || !faulty.stderr.contains(report))
            .then(|| "it did not report a planted fault".to_owned()),
            (end, _) => Some(format!("a correct program ends with {end}")),
        })
    }
}

fn flags(sanitizers: &[Sanitizer]) -> String {
    let names: Vec<_> = sanitizers.iter().map(|sanitizer| sanitizer.spelling().0).collect();
    format!("-fsanitize={} -fno-sanitize-recover=all", names.join(","))
}

/// The built-in C, with these sanitizers. What they report ends the harness, which is a crash.
pub fn compiler_file(sanitizers: &[Sanitizer]) -> String {
    format!(
        "extends: c\nenv: {{FLAGS: \"{}\", ASAN_OPTIONS: \"{ASAN_OPTIONS}\"}}\n",
        flags(sanitizers)
    )
}
