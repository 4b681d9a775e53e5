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
/* 0d e5             */ basr %r14, %r5
/* a5 1e 40 00       */ llilh %r1, 0x4000
/* e3 f0 10 20 00 04 */ lg %r15, 32(%r1)
/* e3 10 10 08 00 04 */ lg %r1, 8(%r1)
/* 0d e1             */ basr %r14, %r1

guest_recover:
/* a7 19 00 00       */ lghi %r1, 0
/* b3 84 00 10       */ sfpc %r1
/* a5 1e 40 00       */ llilh %r1, 0x4000
/* e3 10 10 10 00 04 */ lg %r1, 16(%r1)
/* 0d e1             */ basr %r14, %r1
