//! AArch64 code that takes the place of a fused multiply-add. The encodings are those of the Arm
//! Architecture Reference Manual, part C7.

const SP: u32 = 31;

/// `FMADD` and its kin, `FMLA` or `FMLS`, on singles or doubles.
#[derive(Clone, Copy, Debug)]
pub struct Fused {
    word: u32,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Scalar,
    Vector,
    /// One factor is a lane of a vector.
    ByLane,
}

impl Fused {
    pub fn decode(word: u32) -> Option<Self> {
        let form = match word {
            _ if word & 0xff80_0000 == 0x1f00_0000 => Form::Scalar,
            _ if word & 0xbf20_fc00 == 0x0e20_cc00 => Form::Vector,
            _ if word & 0xbf80_b400 == 0x0f80_1000 || word & 0xff80_b400 == 0x5f80_1000 => {
                Form::ByLane
            }
            _ => return None,
        };
        Some(Self { word, form })
    }

    /// Multiplies alone, and then gives the product and 1.0 to the same instruction, which keeps
    /// its signs and lanes. If that is not what fusing gives, it passes `cell` to `note`.
    /// It changes no other register and no flag. `at` is its own address, and `back` where it ends.
    pub fn unfused(self, at: u64, [cell, note, back]: [u64; 3]) -> Option<Vec<u32>> {
        let word = self.word;
        let [result, left, addend, right] = [0, 5, 10, 16].map(|shift| word >> shift & 31);
        let mut free = (0..32).filter(|register| ![result, left, addend, right].contains(register));
        let [product, one, fused] = [free.next()?, free.next()?, free.next()?];
        let multiply = match self.form {
            Form::Scalar => 0x1e20_0800 | word & 0x005f_03e0,
            Form::Vector => 0x2e20_dc00 | word & 0x405f_03e0,
            Form::ByLane => word & !0xf01f | 0x9000,
        };
        let is_double = word >> 22 & 1;
        let mut code = vec![
            // Go keeps its frame pointer just below the stack pointer, so 16 bytes stay untouched.
            0xd100_03ff | 80 << 10,                      // sub sp, sp, #80
            0xad00_0000 | one << 10 | SP << 5 | product, // stp product, one, [sp]
            0x3d80_0800 | SP << 5 | fused,               // str fused, [sp, #32]
            0xa903_7be0,                                 // stp x0, x30, [sp, #48]
            0x4ea0_1c00 | result << 16 | result << 5 | fused, // mov fused, result
            word & !31 | fused,
            multiply | product,
            0x4f03_f600 | is_double << 29 | one, // fmov one, #1.0
            word & !0x001f_03e0 | one << 16 | product << 5,
            0x6e20_1c00 | result << 16 | fused << 5 | fused, // eor fused, fused, result
            0x6e30_a800 | fused << 5 | fused,                // umaxv fused, fused.16b
            0x1e26_0000 | fused << 5,                        // fmov w0, fused
            0x3400_0000 | 6 << 5,                            // cbz w0, past the call
        ];
        let here = |code: &Vec<u32>| at + 4 * code.len() as u64;
        code.extend(address(0, here(&code), cell));
        code.extend([0xb940_001e, 0x3400_001e | 2 << 5]); // ldr w30, [x0]; cbz w30, past the call
        code.push(branch(here(&code), note)? | 1 << 31); // bl note
        code.extend([
            0xa943_7be0,                                 // ldp x0, x30, [sp, #48]
            0x3dc0_0800 | SP << 5 | fused,               // ldr fused, [sp, #32]
            0xad40_0000 | one << 10 | SP << 5 | product, // ldp product, one, [sp]
            0x9100_03ff | 80 << 10,                      // add sp, sp, #80
        ]);
        code.push(branch(here(&code), back)?);
        Some(code)
    }
}

/// Appends the word at x0 to the file that `path` names, and clears it, so that it is noted once.
pub fn note(at: u64, path: u64) -> Vec<u32> {
    const CALL: u32 = 0xd400_0001; // svc #0
    let set = |register: u32, value: u32| 0xd280_0000 | value << 5 | register;
    let [high, low] = address(1, at + 16, path);
    vec![
        0xa9bd_0be1, // stp x1, x2, [sp, #-48]!
        0xa901_23e3, // stp x3, x8, [sp, #16]
        0xf900_13e0, // str x0, [sp, #32]
        0x9280_0c60, // mov x0, #AT_FDCWD
        high,
        low,
        set(2, 0x401), // O_WRONLY | O_APPEND
        set(8, 56),    // openat
        CALL,
        0xaa00_03e3, // mov x3, x0
        0xf940_13e1, // ldr x1, [sp, #32]
        set(2, 4),
        set(8, 64), // write
        CALL,
        0xb900_003f, // str wzr, [x1]
        0xaa03_03e0, // mov x0, x3
        set(8, 57),  // close
        CALL,
        0xa941_23e3, // ldp x3, x8, [sp, #16]
        0xa8c3_0be1, // ldp x1, x2, [sp], #48
        0xd65f_03c0, // ret
    ]
}

/// `adrp` and `add`, which put `wanted` into a register.
fn address(register: u32, at: u64, wanted: u64) -> [u32; 2] {
    let pages = (wanted >> 12).wrapping_sub(at >> 12) as u32;
    let page = 0x9000_0000 | (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5 | register;
    [page, 0x9100_0000 | (wanted as u32 & 0xfff) << 10 | register << 5 | register]
}

/// `b`, which reaches 128 MiB either way.
pub fn branch(from: u64, to: u64) -> Option<u32> {
    let words = to.wrapping_sub(from) as i64 / 4;
    (words.unsigned_abs() < 1 << 25).then_some(0x1400_0000 | words as u32 & 0x03ff_ffff)
}

/// The address of the constant that an instruction loads from among the code, if it does.
pub fn literal(word: u32, at: u64) -> Option<u64> {
    let offset = i64::from((word << 8) as i32 >> 13) * 4;
    (word & 0x3b00_0000 == 0x1800_0000).then(|| at.wrapping_add_signed(offset))
}
