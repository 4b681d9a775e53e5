about: x86_64 with musl as its C library
extends: x86_64
triple: x86_64-unknown-linux-musl
aliases: [amd64-musl, x64-musl]
