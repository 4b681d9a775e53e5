//! Turns a panic inside Cranelift into a message. A panic anywhere else is printed as usual.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::{Arc, Once};

/// About a screenful. The register allocation checker can list thousands of errors.
const MESSAGE_BYTES: usize = 2000;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work` and gives its error or its panic as a message, printing nothing.
///
/// After an `Err` the caller must drop whatever `work` was changing.
pub fn catch<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, Arc<str>> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match CATCHING.get() {
            true => CAUGHT.set(describe(info)),
            false => usual(info),
        }));
    });
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    result.unwrap_or_else(|_| Err(CAUGHT.take())).map_err(|message| {
        let message = message.trim_end();
        match message.floor_char_boundary(MESSAGE_BYTES) {
            end if end < message.len() => format!("{}...", &message[..end]).into(),
            _ => message.into(),
        }
    })
}

/// The place is given without its directory, which differs from machine to machine.
fn describe(info: &PanicHookInfo) -> String {
    let place = info.location().map_or_else(String::new, |place| {
        let file = place.file().rsplit('/').next().unwrap_or_default();
        format!(" at {file}:{}", place.line())
    });
    format!("Cranelift panicked{place}: {}", info.payload_as_str().unwrap_or("no message"))
}
