//! Faults in machine code: bits are flipped in every instruction of one form.

use super::{Fault, Plant, Stage};
use crate::clif::Isa;
use crate::engine::cranelift::Tamper;
use crate::engine::cranelift::codegen::Object;
use std::sync::Arc;

/// Where an instruction's bits under `mask` are `form`, those of `flip` are inverted. The numbers
/// are written as each ISA's manual has them: x86_64's and s390x's bytes in memory order.
#[derive(Clone, Copy)]
struct Patch {
    isa: Isa,
    bytes: usize,
    form: u64,
    mask: u64,
    flip: u64,
}

const fn patch(isa: Isa, bytes: usize, form: u64, mask: u64, flip: u64) -> Patch {
    Patch { isa, bytes, form, mask, flip }
}

/// `subsd`; `fsub`; `fsub.d`; `sdbr` and `wfsdb`.
const SUBTRACTION_ADDS: &[Patch] = &[
    patch(Isa::X86_64, 3, 0xf2_0f5c, 0xff_ffff, 0x04),
    patch(Isa::Aarch64, 4, 0x1e60_3800, 0xffe0_fc00, 0x1000),
    patch(Isa::Riscv64, 4, 0x0a00_0053, 0xfe00_007f, 0x0800_0000),
    patch(Isa::S390x, 4, 0xb31b_0000, 0xffff_ff00, 0x0001_0000),
    patch(Isa::S390x, 6, 0xe700_0000_00e2, 0xff00_0000_00ff, 0x01),
];

/// The number of a register of `divsd`; `fdiv`; `fdiv.d`; `ddbr` and `wfddb`.
const WRONG_REGISTER: &[Patch] = &[
    patch(Isa::X86_64, 4, 0xf20f_5e00, 0xffff_ff00, 0x08),
    patch(Isa::Aarch64, 4, 0x1e60_1800, 0xffe0_fc00, 1 << 16),
    patch(Isa::Riscv64, 4, 0x1a00_0053, 0xfe00_007f, 1 << 20),
    patch(Isa::S390x, 4, 0xb31d_0000, 0xffff_ff00, 0x01),
    patch(Isa::S390x, 6, 0xe700_0000_00e5, 0xff00_0000_00ff, 0x1000_0000),
];

/// `sar`; `asr`; `sra`; `srag`.
const SHIFT_IS_LOGICAL: &[Patch] = &[
    patch(Isa::X86_64, 3, 0x48_d3f8, 0xfe_fff8, 0x10),
    patch(Isa::Aarch64, 4, 0x9ac0_2800, 0xffe0_fc00, 0x0c00),
    patch(Isa::Riscv64, 4, 0x4000_5033, 0xfe00_707f, 0x4000_0000),
    patch(Isa::S390x, 6, 0xeb00_0000_000a, 0xff00_0000_00ff, 0x06),
];

/// `xor`; `eor`; `xor` and `c.xor`; `xgr` and `xg`.
const XOR_IS_OR: &[Patch] = &[
    patch(Isa::X86_64, 2, 0x4833, 0xfaff, 0x38),
    patch(Isa::Aarch64, 4, 0xca00_0000, 0xffe0_fc00, 0x6000_0000),
    patch(Isa::Riscv64, 4, 0x0000_4033, 0xfe00_707f, 0x2000),
    patch(Isa::Riscv64, 2, 0x8c21, 0xfc63, 0x60),
    patch(Isa::S390x, 4, 0xb982_0000, 0xffff_ff00, 0x0003_0000),
    patch(Isa::S390x, 6, 0xe300_0000_0082, 0xff00_0000_00ff, 0x03),
];

struct Patches(&'static [Patch]);

impl Tamper for Patches {
    fn emitted(&self, isa: Isa, object: &mut Object) {
        let alignment = match isa {
            Isa::X86_64 => 1,
            Isa::Aarch64 => 4,
            Isa::Riscv64 | Isa::S390x => 2,
        };
        let code = object.all_code_mut();
        for patch in self.0.iter().filter(|patch| patch.isa == isa) {
            let in_memory = |bits: u64| match isa {
                Isa::Aarch64 | Isa::Riscv64 => bits.to_le_bytes(),
                Isa::X86_64 | Isa::S390x => (bits << (64 - 8 * patch.bytes)).to_be_bytes(),
            };
            let [form, mask, flip] = [patch.form, patch.mask, patch.flip].map(in_memory);
            for start in (0..(code.len() + 1).saturating_sub(patch.bytes)).step_by(alignment) {
                let instruction = &mut code[start..start + patch.bytes];
                if instruction
                    .iter()
                    .enumerate()
                    .all(|(place, byte)| byte & mask[place] == form[place])
                {
                    instruction.iter_mut().zip(flip).for_each(|(byte, flip)| *byte ^= flip);
                }
            }
        }
    }
}

pub(super) fn faults() -> Vec<Fault> {
    let fault = |name, tests, patches| Fault {
        name,
        stage: Stage::MachineCode,
        tests,
        plant: Plant::Inside(Arc::new(Patches(patches))),
    };
    vec![
        fault("a float subtraction adds", "boundary::float_sub", SUBTRACTION_ADDS),
        fault("a division uses the wrong register", "boundary::float_div", WRONG_REGISTER),
        fault("an arithmetic shift is logical", "boundary::int_shr", SHIFT_IS_LOGICAL),
        fault("an exclusive or is inclusive", "boundary::int_xor", XOR_IS_OR),
    ]
}
