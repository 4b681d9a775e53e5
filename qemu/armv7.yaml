# It has no instruction to divide, and none to fuse. It does have NEON, which the level lacks.
models:
  - cpu: cortex-a8
