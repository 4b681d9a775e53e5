about: aarch64 with musl as its C library
extends: aarch64
triple: aarch64-unknown-linux-musl
aliases: [arm64-musl]
