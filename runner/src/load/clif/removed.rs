//! What to write in place of the instructions and types that older bug reports have.

use cranelift_codegen::ir::Opcode;

/// Words that this Cranelift does not read, and what has taken their place.
#[rustfmt::skip]
const REMOVED: &[(&[&str], &str)] = &[
    (&["irsub_imm"], "make the constant with `iconst`, and use `isub` with the constant first"),
    (&["stack_load"], "take the slot's address with `stack_addr.i64`, and use `load`"),
    (&["stack_store"], "take the slot's address with `stack_addr.i64`, and use `store`"),
    (&["dynamic_stack_load", "dynamic_stack_store"], "use `dynamic_stack_addr` with `load` or `store`"),
    (&["band_not", "bor_not", "bxor_not"], "apply `bnot` to the second operand, and use `band`, `bor` or `bxor`"),
    (&["brz", "brnz", "br_icmp", "brff"], "use `brif`, which names both blocks"),
    (&["b1", "b8", "b16", "b32", "b64", "b128"], "use an integer type; a comparison gives an `i8`"),
    (&["bconst"], "use `iconst.i8`"),
    (&["bint", "bextend", "breduce"], "use `uextend`, `bmask` or `ireduce`"),
    (&["r32", "r64"], "use `i32` or `i64`"),
    (&["raw_bitcast"], "use `bitcast`, with `little` if the number of lanes changes"),
    (&["vselect"], "use `bitselect`"),
    (&["selectif", "ifcmp", "ffcmp", "trueif", "trueff"], "use `icmp` or `fcmp`, with `select`"),
    (&["imin", "imax"], "use `smin` or `smax`"),
    (&["iadd_cout", "isub_bout"], "use `uadd_overflow`, `usub_overflow` or their signed forms"),
    (&["iadd_carry", "iadd_cin", "isub_borrow", "isub_bin"], "use `uadd_overflow_cin`, `usub_overflow_bin` or their signed forms"),
    (&["fmin_pseudo", "fmax_pseudo"], "use `fcmp` with `select` or `bitselect`"),
    (&["fcvt_low_from_sint"], "use `swiden_low`, and then `fcvt_from_sint`"),
    (&["x86_blendv"], "use `blendv`"),
    (&["global_value", "heap_addr", "table_addr"], "work the address out with `symbol_value`, `load` and `iadd`"),
];

/// For a line that did not parse.
pub(super) fn hint(code: &str) -> Option<String> {
    let mut words = code.split(|c: char| !c.is_ascii_alphanumeric() && !"_%".contains(c));
    words.find_map(|word| {
        let listed = REMOVED.iter().find(|(words, _)| words.contains(&word));
        let instead = listed.map(|(_, instead)| (*instead).to_owned()).or_else(|| {
            let plain = word.strip_suffix("_imm")?.parse::<Opcode>().ok()?;
            Some(format!("make the constant with `iconst`, and use `{plain}`"))
        })?;
        Some(format!("Cranelift no longer has `{word}`: {instead}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_with_a_hint_is_gone_from_cranelift() {
        for word in REMOVED.iter().flat_map(|(words, _)| *words) {
            assert!(word.parse::<Opcode>().is_err(), "{word}");
        }
    }
}
