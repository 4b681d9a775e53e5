//! The report stage: renders one [`Verdict`](crate::model::Verdict) in several formats.
//!
//! Nothing here judges. The formats share their wording: `value` and `comparison` for a case,
//! `detail` for a failure, `summary` for the run. Users' text passes through `text::clean` on
//! its way into all of them but JSON, which carries it unchanged.

mod activity;
mod causes;
mod comparison;
mod destinations;
mod detail;
pub mod doctor;
mod file;
mod github;
mod html;
mod json;
mod junit;
mod kind;
mod layout;
mod markdown;
pub mod planted;
mod progress;
mod rules;
mod suite;
mod summary;
pub mod terminal;
pub mod text;
mod value;
mod variants;

pub use activity::Activity;
pub use destinations::{Destinations, option_values, remove_earlier_reports};
pub use file::{write_whole, write_whole_from};
pub use progress::Progress;
pub use rules::RuleCoverage;
