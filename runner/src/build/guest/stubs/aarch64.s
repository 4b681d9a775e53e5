# The stubs for aarch64. ../stubs.rs says what each does, and reads the bytes on the left.

guest_start:
/* 09 00 a8 d2 */ mov x9, #0x40000000
/* 2a 11 40 f9 */ ldr x10, [x9, #32]
/* 5f 01 00 91 */ mov sp, x10
/* 2a 01 40 f9 */ ldr x10, [x9]
/* 40 01 3f d6 */ blr x10

guest_syscall:
/* e8 03 00 aa */ mov x8, x0
/* e0 03 01 aa */ mov x0, x1
/* e1 03 02 aa */ mov x1, x2
/* e2 03 03 aa */ mov x2, x3
/* e3 03 04 aa */ mov x3, x4
/* 01 00 00 d4 */ svc #0
/* c0 03 5f d6 */ ret

guest_enter:
/* 09 00 a8 d2 */ mov x9, #0x40000000
/* 2a 0d 40 f9 */ ldr x10, [x9, #24]
/* 5f 01 00 91 */ mov sp, x10
/* 60 00 3f d6 */ blr x3
/* 09 00 a8 d2 */ mov x9, #0x40000000
/* 2a 11 40 f9 */ ldr x10, [x9, #32]
/* 5f 01 00 91 */ mov sp, x10
/* 2a 05 40 f9 */ ldr x10, [x9, #8]
/* 40 01 3f d6 */ blr x10

guest_recover:
/* 1f 44 1b d5 */ msr fpcr, xzr
/* 3f 44 1b d5 */ msr fpsr, xzr
/* 09 00 a8 d2 */ mov x9, #0x40000000
/* 2a 09 40 f9 */ ldr x10, [x9, #16]
/* 40 01 3f d6 */ blr x10
