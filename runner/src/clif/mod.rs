//! The part of the Cranelift engine that reading a user's files needs: which backends there are,
//! their settings, and Cranelift's trap codes. Nothing is compiled here.

mod catch;
mod flags;
mod isa;
mod trap;
mod version;

pub use catch::catch;
pub use flags::{
    builders, check_flag, features, features_of, host_features, read_flags, shared_flags,
};
pub use isa::Isa;
pub use trap::{trap_code, trap_reason};
pub use version::CRANELIFT;
