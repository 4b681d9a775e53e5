//! The part of the Cranelift engine that reading a user's files needs: which backends there are,
//! their settings and rules, and Cranelift's trap codes. Nothing is compiled here.

mod catch;
mod flags;
mod isa;
pub mod rules;
mod trap;
mod version;

pub use catch::catch;
pub use flags::{
    builders, check_feature, check_flag, features, features_of, host_features, read_flags,
    shared_flags,
};
pub use isa::Isa;
pub use trap::{trap_code, trap_reason};
pub use version::{CRANELIFT, Origin};

/// The bits of an `f128`, as a `.clif` file writes that number.
pub fn show_f128(bits: u128) -> String {
    cranelift_codegen::ir::immediates::Ieee128::with_bits(bits).to_string()
}
