//! ```
//! assert!(cfg!(target_arch = "x86_64"), "not here");
//! ```
//!
//! ```should_panic
//! assert!(cfg!(target_arch = "x86_64"));
//! ```
//!
//! ```should_panic
//! panic!();
//! ```
