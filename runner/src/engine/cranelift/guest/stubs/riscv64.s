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
/* 03 34 03 08 */ ld s0, 128(t1)
/* 83 34 83 08 */ ld s1, 136(t1)
/* 03 39 03 09 */ ld s2, 144(t1)
/* 83 39 83 09 */ ld s3, 152(t1)
/* 03 3a 03 0a */ ld s4, 160(t1)
/* 83 3a 83 0a */ ld s5, 168(t1)
/* 03 3b 03 0b */ ld s6, 176(t1)
/* 83 3b 83 0b */ ld s7, 184(t1)
/* 03 3c 03 0c */ ld s8, 192(t1)
/* 83 3c 83 0c */ ld s9, 200(t1)
/* 03 3d 03 0d */ ld s10, 208(t1)
/* 83 3d 83 0d */ ld s11, 216(t1)
/* 07 34 03 0e */ fld fs0, 224(t1)
/* 07 39 83 0e */ fld fs2, 232(t1)
/* 87 39 03 0f */ fld fs3, 240(t1)
/* 07 3a 83 0f */ fld fs4, 248(t1)
/* 87 3a 03 10 */ fld fs5, 256(t1)
/* 07 3b 83 10 */ fld fs6, 264(t1)
/* 87 3b 03 11 */ fld fs7, 272(t1)
/* 07 3c 83 11 */ fld fs8, 280(t1)
/* 87 3c 03 12 */ fld fs9, 288(t1)
/* 07 3d 83 12 */ fld fs10, 296(t1)
/* 87 3d 03 13 */ fld fs11, 304(t1)
/* e7 80 06 00 */ jalr a3
/* 37 03 00 40 */ lui t1, 0x40000
/* 23 30 83 14 */ sd s0, 320(t1)
/* 23 34 93 14 */ sd s1, 328(t1)
/* 23 38 23 15 */ sd s2, 336(t1)
/* 23 3c 33 15 */ sd s3, 344(t1)
/* 23 30 43 17 */ sd s4, 352(t1)
/* 23 34 53 17 */ sd s5, 360(t1)
/* 23 38 63 17 */ sd s6, 368(t1)
/* 23 3c 73 17 */ sd s7, 376(t1)
/* 23 30 83 19 */ sd s8, 384(t1)
/* 23 34 93 19 */ sd s9, 392(t1)
/* 23 38 a3 19 */ sd s10, 400(t1)
/* 23 3c b3 19 */ sd s11, 408(t1)
/* 27 30 83 1a */ fsd fs0, 416(t1)
/* 27 34 23 1b */ fsd fs2, 424(t1)
/* 27 38 33 1b */ fsd fs3, 432(t1)
/* 27 3c 43 1b */ fsd fs4, 440(t1)
/* 27 30 53 1d */ fsd fs5, 448(t1)
/* 27 34 63 1d */ fsd fs6, 456(t1)
/* 27 38 73 1d */ fsd fs7, 464(t1)
/* 27 3c 83 1d */ fsd fs8, 472(t1)
/* 27 30 93 1f */ fsd fs9, 480(t1)
/* 27 34 a3 1f */ fsd fs10, 488(t1)
/* 27 38 b3 1f */ fsd fs11, 496(t1)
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
