about: WebAssembly with WASI preview 1
triple: wasm32-wasip1
aliases: [wasm, wasm32, wasi, wasip1, wasm32-wasi, wasm32-unknown-wasi, wasm32-unknown-wasip1, wasip1/wasm, wasi/wasm]
toolchain:
  # Linux's 8 MiB of stack. The linker's own is 64 KiB, and overflows into the program's data.
  cflags: -Wl,--stack-first,-z,stack-size=8388608 -Qunused-arguments
  rustflags: -Ctarget-cpu=generic -Clink-arg=-zstack-size=8388608
