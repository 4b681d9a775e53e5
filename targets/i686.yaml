about: 32-bit x86. C computes on the x87, and Rust and Go with SSE2
triple: i686-unknown-linux-gnu
aliases: [i386, x86, "386", ia32, linux/386]
toolchain:
  cflags: -march=i686
  rustflags: -Ctarget-cpu=pentium4
  env: {GO386: sse2}
