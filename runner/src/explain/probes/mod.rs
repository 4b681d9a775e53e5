//! The experiments. Each looks for some kinds of cause, undoes those that it finds, and leaves the
//! rest to the next.

mod carried;
mod dependency;
mod diagnosis;
mod fused;
mod hidden;
mod memory;
mod order;
mod rules;
mod values;

pub use hidden::SSE_FLAGS;

use super::lab::Lab;
use super::subject::Step;

pub struct Probe {
    /// Completes "while ...".
    pub doing: &'static str,
    pub is_needed: fn(&Lab) -> bool,
    pub run: fn(&mut Lab) -> Step<()>,
}

/// The cheapest comes first.
pub const PROBES: [Probe; 4] = [
    Probe { doing: "unfusing instructions", is_needed: |lab| !lab.agrees(), run: fused::probe },
    Probe { doing: "tracing expressions", is_needed: |lab| !lab.agrees(), run: hidden::probe },
    Probe {
        doing: "following the first values that differ",
        is_needed: |lab| !lab.agrees(),
        run: values::probe,
    },
    Probe { doing: "trying compiler flags", is_needed: rules::is_needed, run: rules::probe },
];

/// `this line`, `these 2 of 4 lines`
fn these(chosen: usize, all: usize, noun: &str) -> String {
    match chosen {
        1 => format!("this {noun}"),
        _ if chosen == all => format!("these {chosen} {noun}s"),
        _ => format!("these {chosen} of {all} {noun}s"),
    }
}
