about: C through gcc, with AddressSanitizer and UBSan. A finding of either is a crash
extends: c
env:
  FLAGS: -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
  # The leak checker needs ptrace, which QEMU lacks.
  ASAN_OPTIONS: detect_leaks=0
