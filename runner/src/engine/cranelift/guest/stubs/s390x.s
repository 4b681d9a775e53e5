# The stubs for s390x. ../stubs.rs says what each does, and reads the bytes on the left.

guest_start:
/* a5 1e 40 00       */ llilh %r1, 0x4000
/* e3 f0 10 20 00 04 */ lg %r15, 32(%r1)
/* e3 10 10 00 00 04 */ lg %r1, 0(%r1)
/* 0d e1             */ basr %r14, %r1

guest_syscall:
/* b9 04 00 12       */ lgr %r1, %r2
/* b9 04 00 23       */ lgr %r2, %r3
/* b9 04 00 34       */ lgr %r3, %r4
/* b9 04 00 45       */ lgr %r4, %r5
/* b9 04 00 56       */ lgr %r5, %r6
/* 0a 00             */ svc 0
/* 07 fe             */ br %r14

guest_enter:
/* a5 1e 40 00       */ llilh %r1, 0x4000
/* e3 f0 10 18 00 04 */ lg %r15, 24(%r1)
/* eb 6d 10 80 00 04 */ lmg %r6, %r13, 128(%r1)
/* 68 80 10 c0       */ ld %f8, 192(%r1)
/* 68 90 10 c8       */ ld %f9, 200(%r1)
/* 68 a0 10 d0       */ ld %f10, 208(%r1)
/* 68 b0 10 d8       */ ld %f11, 216(%r1)
/* 68 c0 10 e0       */ ld %f12, 224(%r1)
/* 68 d0 10 e8       */ ld %f13, 232(%r1)
/* 68 e0 10 f0       */ ld %f14, 240(%r1)
/* 68 f0 10 f8       */ ld %f15, 248(%r1)
/* 0d e5             */ basr %r14, %r5
/* a5 1e 40 00       */ llilh %r1, 0x4000
/* eb 6d 11 40 00 24 */ stmg %r6, %r13, 320(%r1)
/* 60 80 11 80       */ std %f8, 384(%r1)
/* 60 90 11 88       */ std %f9, 392(%r1)
/* 60 a0 11 90       */ std %f10, 400(%r1)
/* 60 b0 11 98       */ std %f11, 408(%r1)
/* 60 c0 11 a0       */ std %f12, 416(%r1)
/* 60 d0 11 a8       */ std %f13, 424(%r1)
/* 60 e0 11 b0       */ std %f14, 432(%r1)
/* 60 f0 11 b8       */ std %f15, 440(%r1)
/* e3 f0 10 20 00 04 */ lg %r15, 32(%r1)
/* e3 10 10 08 00 04 */ lg %r1, 8(%r1)
/* 0d e1             */ basr %r14, %r1

guest_recover:
/* a7 19 00 00       */ lghi %r1, 0
/* b3 84 00 10       */ sfpc %r1
/* a5 1e 40 00       */ llilh %r1, 0x4000
/* e3 10 10 10 00 04 */ lg %r1, 16(%r1)
/* 0d e1             */ basr %r14, %r1
