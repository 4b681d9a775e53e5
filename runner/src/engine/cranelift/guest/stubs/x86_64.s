# The stubs for x86_64. ../stubs.rs says what each does, and reads the bytes on the left.

guest_start:
/* 48 8b 24 25 20 00 00 40 */ mov 0x40000020, %rsp
/* ff 14 25 00 00 00 40    */ call *0x40000000

guest_syscall:
/* 48 89 f8                */ mov %rdi, %rax
/* 48 89 f7                */ mov %rsi, %rdi
/* 48 89 d6                */ mov %rdx, %rsi
/* 48 89 ca                */ mov %rcx, %rdx
/* 4d 89 c2                */ mov %r8, %r10
/* 0f 05                   */ syscall
/* c3                      */ ret

guest_enter:
/* 48 8b 24 25 18 00 00 40 */ mov 0x40000018, %rsp
/* 48 8b 1c 25 80 00 00 40 */ mov 0x40000080, %rbx
/* 48 8b 2c 25 88 00 00 40 */ mov 0x40000088, %rbp
/* 4c 8b 24 25 90 00 00 40 */ mov 0x40000090, %r12
/* 4c 8b 2c 25 98 00 00 40 */ mov 0x40000098, %r13
/* 4c 8b 34 25 a0 00 00 40 */ mov 0x400000a0, %r14
/* 4c 8b 3c 25 a8 00 00 40 */ mov 0x400000a8, %r15
/* ff d1                   */ call *%rcx
/* 48 89 1c 25 40 01 00 40 */ mov %rbx, 0x40000140
/* 48 89 2c 25 48 01 00 40 */ mov %rbp, 0x40000148
/* 4c 89 24 25 50 01 00 40 */ mov %r12, 0x40000150
/* 4c 89 2c 25 58 01 00 40 */ mov %r13, 0x40000158
/* 4c 89 34 25 60 01 00 40 */ mov %r14, 0x40000160
/* 4c 89 3c 25 68 01 00 40 */ mov %r15, 0x40000168
/* 48 8b 24 25 20 00 00 40 */ mov 0x40000020, %rsp
/* ff 14 25 08 00 00 40    */ call *0x40000008

guest_recover:
/* 68 80 1f 00 00          */ push $0x1f80
/* 0f ae 14 24             */ ldmxcsr (%rsp)
/* fc                      */ cld
/* ff 14 25 10 00 00 40    */ call *0x40000010

# Only this ISA's kernel has no code of its own for the return from a handler: rt_sigreturn.
guest_restore:
/* b8 0f 00 00 00          */ mov $15, %eax
/* 0f 05                   */ syscall

# Touches each page of a frame of %rax bytes. Only %rax is free: under `preserve_all`, even %r11 may be in use.
guest_Probestack:
/* 41 53                   */ push %r11
/* 49 89 e3                */ mov %rsp, %r11
/* 49 81 eb 00 10 00 00    */ 1: sub $4096, %r11
/* 4d 85 1b                */ test %r11, (%r11)
/* 48 2d 00 10 00 00       */ sub $4096, %rax
/* 7f ee                   */ jg 1b
/* 41 5b                   */ pop %r11
/* c3                      */ ret
