# The stubs for riscv64. ../stubs.rs says what each does, and reads the bytes on the left.

guest_start:
/* 37 03 00 40 */ lui t1, 0x40000
/* 03 31 03 02 */ ld sp, 32(t1)
/* 03 33 03 00 */ ld t1, 0(t1)
/* e7 00 03 00 */ jalr t1

guest_syscall:
/* 93 08 05 00 */ mv a7, a0
/* 13 85 05 00 */ mv a0, a1
/* 93 05 06 00 */ mv a1, a2
/* 13 86 06 00 */ mv a2, a3
/* 93 06 07 00 */ mv a3, a4
/* 73 00 00 00 */ ecall
/* 67 80 00 00 */ ret

guest_enter:
/* 37 03 00 40 */ lui t1, 0x40000
/* 03 31 83 01 */ ld sp, 24(t1)
/* e7 80 06 00 */ jalr a3
/* 37 03 00 40 */ lui t1, 0x40000
/* 03 31 03 02 */ ld sp, 32(t1)
/* 03 33 83 00 */ ld t1, 8(t1)
/* e7 00 03 00 */ jalr t1

guest_recover:
/* 73 10 30 00 */ csrw 3, zero
/* 37 03 00 40 */ lui t1, 0x40000
/* 03 33 03 01 */ ld t1, 16(t1)
/* e7 00 03 00 */ jalr t1

# Touches each page of a frame of a0 bytes.
guest_Probestack:
/* 13 0f 01 00 */ mv t5, sp
/* b7 1f 00 00 */ lui t6, 1
/* 33 0f ff 41 */ 1: sub t5, t5, t6
/* 23 00 0f 00 */ sb zero, 0(t5)
/* 33 05 f5 41 */ sub a0, a0, t6
/* e3 4a a0 fe */ bgtz a0, 1b
/* 67 80 00 00 */ ret
