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
/* 28 25 48 6d */ ldp d8, d9, [x9, #128]
/* 2a 2d 49 6d */ ldp d10, d11, [x9, #144]
/* 2c 35 4a 6d */ ldp d12, d13, [x9, #160]
/* 2e 3d 4b 6d */ ldp d14, d15, [x9, #176]
/* 33 51 4c a9 */ ldp x19, x20, [x9, #192]
/* 35 59 4d a9 */ ldp x21, x22, [x9, #208]
/* 37 61 4e a9 */ ldp x23, x24, [x9, #224]
/* 39 69 4f a9 */ ldp x25, x26, [x9, #240]
/* 3b 71 50 a9 */ ldp x27, x28, [x9, #256]
/* 3d 89 40 f9 */ ldr x29, [x9, #272]
/* 60 00 3f d6 */ blr x3
/* 09 00 a8 d2 */ mov x9, #0x40000000
/* 28 25 14 6d */ stp d8, d9, [x9, #320]
/* 2a 2d 15 6d */ stp d10, d11, [x9, #336]
/* 2c 35 16 6d */ stp d12, d13, [x9, #352]
/* 2e 3d 17 6d */ stp d14, d15, [x9, #368]
/* 33 51 18 a9 */ stp x19, x20, [x9, #384]
/* 35 59 19 a9 */ stp x21, x22, [x9, #400]
/* 37 61 1a a9 */ stp x23, x24, [x9, #416]
/* 39 69 1b a9 */ stp x25, x26, [x9, #432]
/* 3b 71 1c a9 */ stp x27, x28, [x9, #448]
/* 3d e9 00 f9 */ str x29, [x9, #464]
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
