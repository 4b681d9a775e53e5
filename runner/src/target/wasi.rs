//! The runtimes of WebAssembly: Wasmtime, or else Node.
//!
//! Under either, a module gets the environment, its working directory and `TMPDIR`, and a trap
//! ends the process with SIGABRT.

use super::Unavailable;
use super::probe::{self, Answers};
use crate::process::{Monitor, find_program};
use std::ffi::OsString;

const INSTALL: &str = "Install Node (`sudo apt-get install nodejs`) or Wasmtime.";

/// Wasmtime reports a trap by exit 134, a status that it lets no module end with. The stack is as
/// much of Linux's 8 MiB as a runtime can spare.
const WASMTIME: &str = r#""$0" run -S inherit-env -W max-wasm-stack=7340032 --dir=. --dir="$PWD" --dir="${TMPDIR:-/tmp}" -- "$@"
status=$?; [ $status != 134 ] || kill -ABRT $$; exit $status"#;

/// With V8's fast calls, Node 20 and 22 can crash in a call to WASI that collects garbage.
const NODE: [&str; 6] = [
    "--no-warnings",
    "--no-turbo-fast-api-calls",
    "--stack-size=7168",
    "--eval",
    include_str!("wasi.js"),
    "--",
];

pub(super) struct Runtime {
    /// Such as `node 20.20.2`.
    pub name: String,
    /// The words that go before a module's path.
    pub prefix: Vec<OsString>,
}

impl Runtime {
    pub fn installed(monitor: &Monitor) -> Result<&'static Self, Unavailable> {
        static FOUND: Answers<Result<Runtime, Unavailable>> = Answers::new();
        FOUND.get("", || Self::find(monitor)).as_ref().map_err(Clone::clone)
    }

    fn find(monitor: &Monitor) -> Result<Self, Unavailable> {
        let found = ["wasmtime", "node"].into_iter().find_map(|it| Some((it, find_program(it)?)));
        let (program, path) = found.ok_or_else(|| {
            Unavailable::absent("neither wasmtime nor node is on PATH".to_owned(), INSTALL)
        })?;
        let (line, version) = probe::version(&path, INSTALL, monitor)?;
        // Before these, Wasmtime had other options, and Node kept WASI behind one.
        let (oldest, prefix) = match program {
            "wasmtime" => {
                (vec![20], vec!["/bin/sh".into(), "-c".into(), WASMTIME.into(), path.into()])
            }
            _ => (vec![18, 17], [path.into()].into_iter().chain(NODE.map(Into::into)).collect()),
        };
        let dotted = |version: &[u32]| Vec::from_iter(version.iter().map(u32::to_string)).join(".");
        if version < oldest {
            let detail = format!("{program} says that it is `{line}`, which is too old for WASI");
            let advice = format!("Install version {} or later.", dotted(&oldest));
            return Err(Unavailable::absent(detail, advice));
        }
        Ok(Self { name: format!("{program} {}", dotted(&version)), prefix })
    }
}
