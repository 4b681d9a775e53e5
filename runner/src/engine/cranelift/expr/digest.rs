//! The digest of a block of a sweep, as a guest works it out. [`crate::fold::digest`] defines it.

use crate::engine::cranelift::lower::Lowering;
use crate::fold::digest::{LAST_SHIFT, ROUNDS};
use cranelift_codegen::ir::{InstBuilder, Value};

/// The multipliers of [`absorb`]. A guest is handed them as input, because as constants Cranelift
/// would build them anew in every round of the loop.
pub(super) const FACTORS: [u64; 2] = [ROUNDS[0].1, ROUNDS[1].1];

/// Emits `sum + mix(word + key)`.
pub(super) fn absorb(
    lowering: &mut Lowering,
    sum: Value,
    word: Value,
    key: Value,
    factors: [Value; 2],
) -> Value {
    let builder = &mut lowering.builder;
    let mut word = builder.ins().iadd(word, key);
    let rounds = ROUNDS.iter().zip(factors).map(|(&(shift, _), factor)| (shift, Some(factor)));
    for (shift, factor) in rounds.chain([(LAST_SHIFT, None)]) {
        let shifted = builder.ins().ushr_imm_u(word, i64::from(shift));
        word = builder.ins().bxor(word, shifted);
        word = factor.map_or(word, |factor| builder.ins().imul(word, factor));
    }
    builder.ins().iadd(sum, word)
}
