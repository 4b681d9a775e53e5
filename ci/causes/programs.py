"""Writes a program of 50 functions in five files that prints only a hash, and has one unportable line."""
import random
from collections import namedtuple

from lines import CAUSES, PLAIN

Program = namedtuple("Program", "language cause targets file line files")
Shape = namedtuple("Shape", "extension build head function call main")

FILES, FUNCTIONS_PER_FILE, STEPS = 5, 10, 3000

C_HEAD = """#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
extern double zero;
uint64_t draw(int on);
uint64_t blend(uint64_t a, uint64_t b);
int by_half(const void *a, const void *b);
static inline uint64_t bits(double x) { uint64_t b; memcpy(&b, &x, 8); return b; }
"""

SHAPES = {
    "c": Shape("c", '$CC -O2 *.c -o "$OUT" -lm', C_HEAD, """
uint64_t {name}(uint64_t h, uint32_t step) {{
  uint32_t k = (uint32_t)(h >> 20);
  double d = (double)(k & 0xffff) / 256.0;
  int on = step >= {start};
  char text[2] = {{(char)((k & 0x7f) | on << 7), 0}};
  {body}
  return (h ^ h >> 31) * 0x9e3779b97f4a7c15u + step;
}}
""", "    {{ uint64_t {name}(uint64_t, uint32_t); if (step % {period} == 0) h = {name}(h, step); }}\n", C_HEAD + """double zero;
static uint64_t state;
uint64_t draw(int on) { return state += on; }
uint64_t blend(uint64_t a, uint64_t b) { return a * 31 + b; }
int by_half(const void *a, const void *b) {
  uint32_t x = *(const uint32_t *)a / 2, y = *(const uint32_t *)b / 2;
  return (x > y) - (x < y);
}
int main(void) {
  uint64_t h = SEED;
  for (uint32_t step = 0; step < STEPS; step++) {
CALLS  }
  printf("hash=%016llx\\n", (unsigned long long)h);
}
"""),
    "rust": Shape("rs", 'rustc -O -A warnings --edition 2021 --target $TRIPLE $RUSTFLAGS main.rs -o "$OUT"', "", """
pub fn {name}(mut h: u64, step: u32) -> u64 {{
    let k = (h >> 20) as u32;
    let (d, zero) = (f64::from(k & 0xffff) / 256.0, std::hint::black_box(0.0f64));
    let on = u32::from(step >= {start});
    let text = [(k & 0x7f | on << 7) as u8, 0];
    {body}
    (h ^ h >> 31).wrapping_mul(0x9e3779b97f4a7c15).wrapping_add(u64::from(step))
}}
""", "        if step % {period} == 0 {{ h = {file}::{name}(h, step); }}\n", "".join(f"mod part{n};\n" for n in range(FILES)) + """
fn main() {
    let mut h = SEED;
    for step in 0..STEPS {
CALLS    }
    println!("hash={h:016x}");
}
"""),
    "go": Shape("go", 'go build -o "$OUT" .', """package main

import ("math"; "runtime"; "unsafe")

var _, _, _ = math.Pi, runtime.GOARCH, unsafe.Sizeof(0)
""", """
func {name}(h uint64, step uint32) uint64 {{
	k := uint32(h >> 20)
	d, on := float64(k&0xffff)/256, uint32(0)
	if step >= {start} {{ on = 1 }}
	_, _ = d, on
	{body}
	return (h^h>>31)*0x9e3779b97f4a7c15 + uint64(step)
}}
""", "		if step%{period} == 0 {{ h = {name}(h, step) }}\n", """package main

import "fmt"

var zero float64

func main() {
	h := uint64(SEED)
	for step := uint32(0); step < STEPS; step++ {
CALLS	}
	fmt.Printf("hash=%016x\\n", h)
}
"""),
}

KINDS = [(language, cause) for language, causes in CAUSES.items() for cause in causes]


def generate(seed):
    """Consecutive seeds go through every language and cause in turn."""
    rng = random.Random(seed)
    language, cause = KINDS[seed % len(KINDS)]
    shape, causes = SHAPES[language], CAUSES[language]
    harmless = [line for each in causes.values() for line in each.harmless]
    guilty_function = rng.randrange(FILES * FUNCTIONS_PER_FILE)
    files, calls = {}, []
    for number in range(FILES * FUNCTIONS_PER_FILE):
        file, name = f"part{number // FUNCTIONS_PER_FILE}", f"stage{number}"
        body = [rng.choice(lines) for lines in (PLAIN[language], harmless, causes[cause].harmless + PLAIN[language])]
        if number == guilty_function:
            guilty = rng.choice(causes[cause].guilty)
            body.append(guilty if "GUILTY" in guilty else guilty + " GUILTY")
        rng.shuffle(body)
        start = rng.choice([0, rng.randrange(100), rng.randrange(2000, STEPS - 300)])
        text = shape.function.format(name=name, start=start, body="\n  ".join(body))
        path = f"{file}.{shape.extension}"
        files[path] = files.get(path, shape.head) + text
        calls.append(shape.call.format(file=file, name=name, period=1 if number == guilty_function else rng.choice([1, 7, 31, 101])))
    rng.shuffle(calls)
    main = shape.main.replace("SEED", str(rng.randrange(1 << 30))).replace("STEPS", str(STEPS))
    files[f"main.{shape.extension}"] = main.replace("CALLS", "".join(calls))
    files["set.yaml"] = f"programs:\n  - name: generated\n    build: {shape.build}\n"
    if language == "go":
        files["go.mod"] = "module generated\n\ngo 1.16\n"
    file = next(name for name, text in files.items() if "GUILTY" in text)
    line = files[file].split("GUILTY")[0].count("\n") + 1
    files[file] = files[file].replace(" GUILTY", "")
    return Program(language, cause, rng.choice(causes[cause].pairs), file, line, files)
