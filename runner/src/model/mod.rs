//! The words that the stages share, as plain data: nothing here builds, runs or judges.
//!
//! Every kind of set ends as [`Table`]s of outcomes about a [`TestInfo`]. The judge turns those
//! into one [`Verdict`], which every report renders.

mod cause;
mod error;
mod firings;
mod format;
mod known;
mod map;
mod outcome;
mod planted;
mod suite;
mod table;
mod variant;
mod verdict;
pub mod words;

pub use cause::{Cause, CauseKind, Evidence, Explanation, Fix, Pictures, Place, Printout, Trial};
pub use error::{Error, Result};
pub use firings::Firings;
pub use format::{Field, Format, Reading};
pub use known::{CaseKey, Conditions, Excused, Known, Others, Pin};
pub use map::FailureMap;
pub use outcome::{Bits, Cell, Claim, Expected, Kind, Outcome, Skip, SkipReason, TrapReason};
pub use planted::{Planted, Stage};
pub use suite::{Assertion, RESULT, Showing, doctest_line};
pub use table::{Agreed, Column, Label, Location, Panel, Proof, Rows, Table, TestInfo};
pub use variant::{Arm, Features, Flag, Host, Opt, Site, Variant};
pub use verdict::*;
