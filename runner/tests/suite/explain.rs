//! `--explain`, through real compilers: each cause is named at its line, among harmless look-alikes.

use crate::programs_examples::example;
use crate::support::{Finished, Scratch};
use serde_json::Value;

const C: &str = r#"$CC -O2 main.c -o "$OUT" -lm"#;

const HEADERS: &str = "#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

fn project(file: &str, build: &str, source: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("set.yaml", format!("programs:\n  - name: it\n    build: {build}\n"));
    scratch.write(file, source);
    scratch
}

/// A C program that runs `body` for each `i` below 3,000, and prints only `h`.
fn in_loop(before: &str, body: &str) -> Scratch {
    let main = format!(
        "{HEADERS}{before}
static uint64_t bits(double x) {{ uint64_t b; memcpy(&b, &x, 8); return b; }}
int main(int one, char **argv) {{
  uint64_t h = 1;
  for (int i = 0; i < 3000; i++) {{
    h = h * 6364136223846793005u + (h >> 33);
    {body}
  }}
  printf(\"hash=%016llx\\n\", (unsigned long long)h);
}}"
    );
    project("main.c", C, &main)
}

fn explain(scratch: &Scratch, arguments: &str) -> Finished {
    Finished::of(&mut scratch.with_compilers(&format!("{arguments} --explain --json report.json")))
}

/// Each cause of the first failure, as `fma proved: the text of its first place`.
fn causes(scratch: &Scratch) -> Vec<String> {
    let report = scratch.json("report.json");
    let text = |value: &Value| value.as_str().unwrap_or("no place").to_owned();
    let told = |cause: &Value| {
        let [name, evidence] = ["cause", "evidence"].map(|key| text(&cause[key]));
        format!("{name} {evidence}: {}", text(&cause["places"][0]["text"]))
    };
    report["failures"][0]["causes"].as_array().unwrap().iter().map(told).collect()
}

/// The guilty line ends with `// here`.
#[track_caller]
fn assert_explained(scratch: &Scratch, targets: &str, cause: &str) {
    let run = explain(scratch, &format!("matrix set.yaml --targets {targets}"));
    run.exits(1);
    let found = causes(scratch);
    let is_right =
        matches!(&found[..], [only] if only.starts_with(cause) && only.ends_with("// here"));
    assert!(is_right, "wanted {cause}, got {found:?}\n{}", run.stdout);
}

#[test]
fn each_cause_in_c_is_found_from_a_hash_past_its_harmless_twin() {
    let order = "static int state; static int next(void) { return ++state; }\nstatic int mix(int a, int b) { return a * 31 + b; }";
    let halves = "static int by_half(const void *a, const void *b) { return *(int *)a / 2 - *(int *)b / 2; }";
    #[rustfmt::skip]
    let table = [
        ("fma proved", "aarch64", "", "h += bits(i * 0.5 + 3);", "h += bits(i * (i > 2500 ? 0.1 : 2) - 77);"),
        ("fma proved", "s390x", "", "h += bits(i * 0.5 + 3);", "h += bits(i * 0.1 - 77);"),
        ("fma proved", "aarch64", "", "h += bits(fma(i, 0.1, 0.3));", "h += bits(i * 0.7 - 77);"),
        ("conversion proved", "aarch64", "", "h += (int)fmin(i * 1e6, 2e9);", "{ int cell = i * 1e6; h += cell; }"),
        ("conversion proved", "aarch64", "static int *(cell)(int at) { static int all[9]; return all + at % 2 + 1; }\nstatic int twice(int n) { return n / 2; }", "h += *cell(i * 0.5);", "h += twice(i * 1e6);"),
        ("char-sign proved", "aarch64", "", "{ int c = (char)i; h += c < 0 ? c + 256 : c; }", "h += (char)(i / 20);"),
        ("shift proved", "s390x", "", "h += 7u << (i & 31);", "h += 7u << i / 90;"),
        ("byte-order proved", "s390x", "", "{ uint8_t b[4]; memcpy(b, &i, 4); h += b[0] ^ b[1] ^ b[2] ^ b[3]; }", "{ uint16_t w; memcpy(&w, &h, 2); h += w; }"),
        ("width proved", "armv7", "", "h += (uint32_t)((unsigned long)h * 3);", "h += i * 1500000ul;"),
        ("excess-precision proved", "i686", "", "h += (i + 1024.0) - 1024.0 > 5;", "h += (uint64_t)((i * one + 1e17) - 1e17);"),
        ("evaluation-order proved", "aarch64", order, "h += mix(next(), i);", "h += mix(next(), next());"),
        ("division observed", "aarch64", "", "h += 9 / (i + one);", "h += 9000 / (2500 * one - i);"),
        ("libc", "x86_64-musl", halves, "h += abs(i - 9);", "{ int v[] = {5, 4, 1, 5, 0}; qsort(v, 5, 4, by_half); h += v[0] + 3 * v[3]; }"),
        ("isa-specific-code proved", "aarch64", "", "\n#ifdef __x86_64__\nh += h / 8;\n#else\nh += h >> 3;\n#endif", "\n#ifdef __aarch64__\nh += i / 2900; // here\n#endif"),
    ];
    for (cause, target, before, harmless, guilty) in table {
        let scratch = in_loop(before, &format!("{harmless}\n{guilty} // here"));
        assert_explained(&scratch, &format!("x86_64,{target}"), cause);
    }
}

#[test]
fn a_call_that_only_carries_bytes_is_not_blamed_on_the_c_library() {
    let start = "unsigned word = 0x01020300, spare = 7; char bytes[5] = {0}; int ends[2];
FILE *file = tmpfile(), *aside = tmpfile();
fwrite(&spare, 4, 1, aside);";
    #[rustfmt::skip]
    let table = [
        ("byte-order proved", "fwrite(&word, 4, 1, file); // here\nrewind(file); int got = fgetc(file);"),
        ("byte-order proved", "fwrite(&word, 4, 1, file); // here\nrewind(file); fread(bytes, 1, 4, file);\nint got = bytes[0];"),
        ("byte-order proved", "pipe(ends);\nwrite(ends[1], &word, 4); // here\nread(ends[0], bytes, 4);\nint got = bytes[0];"),
        ("byte-order proved", "memcpy(bytes, &word, 4); // here\nint got = strlen(bytes);"),
        ("other proved", "fputs(getenv(\"ARCH\"), file); rewind(file);\nint got = fgetc(file); // here"),
    ];
    for (cause, body) in table {
        let main = format!(
            "{HEADERS}#include <unistd.h>\nint main(void) {{\n{start}\n{body}\nprintf(\"%d\\n\", got);\n}}"
        );
        assert_explained(&project("main.c", C, &main), "x86_64,s390x", cause);
    }
}

#[test]
fn a_read_is_the_byte_order_or_the_word_size_only_if_it_shows_that() {
    let feed = "static uint64_t feed(uint64_t h, const void *data, size_t size) {
  for (const unsigned char *p = data; size--; p++) h = h * 31 + *p;
  return h;
}";
    let fields = "typedef union { struct { uint8_t a : 3, b : 5; } f; uint8_t raw; } reg;";
    let untraced =
        "{ const char *name = getenv(\"ARCH\"); size_t at = 0;\nh += (uint8_t)name[at]; }";
    #[rustfmt::skip]
    let table = [
        ("other", "s390x", feed, untraced),
        ("other", "armv7", feed, untraced),
        ("byte-order proved", "s390x", feed, "h = feed(h, \"abc\", 3);\nh = feed(h, &i, sizeof i);"),
        ("byte-order proved", "s390x", fields, "reg r;\nr.raw = i;\nh += r.f.a;"),
        ("libc proved", "s390x", "", "char a[] = {1, i & 63}, b[] = {1, 9};\nh += memcmp(a, b, one + 1);"),
        ("libc proved", "x86_64-musl", "", "h += i % BUFSIZ;"),
        ("conversion proved", "aarch64", "", "int cell[] = {i * 1e7, 2}; // here\nh += cell[0]; //"),
        ("width proved", "armv7", "static const uint64_t most = SIZE_MAX; // here", "h += most; //"),
    ];
    for (cause, target, before, body) in table {
        let body = if body.ends_with("//") { body.into() } else { format!("{body} // here") };
        assert_explained(&in_loop(before, &body), &format!("x86_64,{target}"), cause);
    }
}

#[test]
fn a_harmless_path_for_one_isa_is_not_blamed_for_the_one_before_it() {
    let paths = |own, other| format!("\n#ifdef __x86_64__\n{own}\n#else\n{other}\n#endif\n");
    let body =
        paths("h += i >> 3;", "h += i >> 4; // here") + &paths("h += i >> 1;", "h += i / 2;");
    assert_explained(&in_loop("", &body), "x86_64,aarch64", "isa-specific-code proved");
}

#[test]
fn a_cast_to_char_is_not_taken_for_a_declaration() {
    let body =
        "char text[] = {i};\nh += (unsigned char)text[0];\nh += (uint64_t)text[0] * 3; // here";
    assert_explained(&in_loop("", body), "x86_64,aarch64", "char-sign proved");
}

#[test]
fn a_table_that_is_seeded_by_the_clock_and_an_address_is_not_blamed() {
    let table = "#include <time.h>
static unsigned seed, slots[64];
static unsigned put(unsigned key) {
  if (!seed) { void *at = &key; memcpy(&seed, &at, 4); seed = (seed ^ time(0) ^ clock()) | 1; }
  unsigned at = key * seed >> 26;
  while (slots[at] && slots[at] != key) at = (at + 1) % 64;
  return slots[at] = key;
}";
    let scratch = in_loop(table, "h += put(i % 40 + 1);\nh += (int)(i * 1e6); // here");
    assert_explained(&scratch, "x86_64,aarch64", "conversion proved");
}

#[test]
fn a_run_that_never_ends_on_the_values_that_it_is_handed_is_cut_short() {
    let body = "char *name = getenv(\"ARCH\"); size_t end = strlen(name);
while (strchr(name, 0) != name + end) {}
h += end;";
    let scratch = in_loop("", body);
    explain(&scratch, "matrix set.yaml --timeout 10m").exits(1).omits("The time ran out");
}

#[test]
fn what_the_optimiser_regroups_is_not_called_fusion() {
    let scratch = in_loop("", "h += bits(i * one * 0.1 * 0.7 * 1.3);");
    let set = "programs:\n  - name: it\n    for: {OPT: [-O2, -Ofast]}\n    build: $CC $OPT main.c -o \"$OUT\"\n";
    scratch.write("set.yaml", set);
    explain(&scratch, "matrix set.yaml --targets x86_64").exits(1);
    assert!(causes(&scratch)[0].starts_with("other"), "{:?}", causes(&scratch));
}

#[test]
fn cpp_constructors_and_deduced_results_are_traced() {
    let before = "static int state; static int next() { return ++state; }
struct Pair { int a, b; Pair(int a, int b) : a(a), b(b) {} };";
    let convert = "template <class To> auto cut(double x) { return To(x); } // here
template <class T> T &&moved(T &x) { return static_cast<T &&>(x); }
static const auto half = [](double x) { return cut<int>(moved(x)) / 2; };";
    let table = [
        ("evaluation-order proved", before, "Pair p(next(), next()); // here\nh += p.a;"),
        ("conversion proved", convert, "h += half(i * 1e6);"),
    ];
    for (cause, before, body) in table {
        let source = in_loop(before, body).read("main.c");
        let scratch = project("main.cpp", r#"$CXX -std=c++17 -O2 main.cpp -o "$OUT""#, &source);
        assert_explained(&scratch, "x86_64,aarch64", cause);
    }
}

#[test]
fn rust_macros_and_constants_and_go_generics_are_placed() {
    let rust = r#"rustc -O --target $TRIPLE $RUSTFLAGS main.rs -o "$OUT""#;
    let ratio = "macro_rules! ratio { ($a:expr) => { $a / $a }; }
fn main() {
    let ratio = ratio!(std::hint::black_box(0f32)); // here
    println!(\"{}\", ratio.to_bits());
}";
    assert_explained(&project("main.rs", rust, ratio), "x86_64,aarch64", "nan-bits proved");
    let most = "const MOST: u64 = usize::MAX as u64; // here
fn main() { println!(\"{}\", std::hint::black_box(1u64 << 40).min(MOST)); }";
    assert_explained(&project("main.rs", rust, most), "x86_64,i686", "width proved");
    let go = "package main
import (\"fmt\"; \"time\")
func square[T ~int | ~int64](x T) T {
\treturn x * x // here
}
var area = func(side time.Month) int64 { return int64(square(side + 1)) }
func main() { fmt.Println(area(100000)) }";
    let scratch = project("main.go", r#"go build -o "$OUT" ."#, go);
    scratch.write("go.mod", "module it\n\ngo 1.18\n");
    assert_explained(&scratch, "x86_64,i686", "width proved");
}

#[test]
fn vector_instructions_are_unfused_too() {
    let source = format!(
        "{HEADERS}float x[64], y[64]; double u[64];
int main(int one, char **argv) {{
  for (int i = 0; i < 64; i++) x[i] = y[i] = u[i] = 1.0f / (i + one);
  for (int n = 0; n < 9; n++) for (int i = 0; i < 64; i++) x[i] += y[i] * x[i], u[i] -= u[i] * 0.3; // here
  for (int i = 0; i < 64; i++) printf(\"%a %a\\n\", x[i], u[i]);
}}"
    );
    let scratch = project("main.c", &C.replace("-O2", "-O3"), &source);
    assert_explained(&scratch, "x86_64,aarch64", "fma proved");
    // No trace was needed: two plain runs, one unfused, one to confirm the line, one with the fix.
    assert_eq!(scratch.json("report.json")["failures"][0]["causes"][0]["runs"], 5);
}

#[test]
fn several_causes_are_all_named_in_every_report_and_the_source_is_left_alone() {
    let scratch = example("c");
    let before = scratch.read("step.c");
    let mut command =
        scratch.with_compilers("matrix step.yaml --explain --json report.json --junit report.xml");
    let run = Finished::of(command.env("GITHUB_ACTIONS", "true"));
    run.exits(1).says("the result on aarch64 was emulated").says("Tried: that alone is not enough");
    run.says("::warning file=step.c,line=19,title=step%3A%3Astep%3A conversion::")
        .omits("explain: runner");
    assert_eq!(
        causes(&scratch),
        [
            r#"nan-bits proved: print_bits("direction", zero / zero);"#,
            r#"fma proved: print_bits("position", a * b + c);"#,
            r#"char-sign proved: volatile char byte = -56;"#,
            r#"conversion proved: printf("cell=%d\n", (int)far);"#,
        ]
    );
    assert!(scratch.read("report.xml").contains("step.c:20"));
    assert_eq!(scratch.read("step.c"), before);
}

#[test]
fn cpp_is_traced_through_templates_references_and_lambdas() {
    let source = "#include <cstdio>
template <class T> struct Cell {
  T value;
  constexpr Cell(T value) : value{value} {}
  T &get() { return value; }
  unsigned index() const { return static_cast<unsigned>(value * 2); } // here
};
static void grow(double &x, const double &by) { x -= by; }
int main(int one, char **) {
  Cell<double> cell(4.0 * one);
  unsigned long hash = 0;
  auto add = [&](unsigned part) { hash = hash * 31 + part; };
  for (int i = 0; i < 9; i++) { grow(cell.get(), 1.0); add(cell.index()); }
  std::printf(\"%lx\\n\", hash);
}";
    let scratch = project("main.cpp", r#"$CXX -O2 -Wall -Werror main.cpp -o "$OUT""#, source);
    assert_explained(&scratch, "x86_64,aarch64", "conversion proved");
}

#[test]
fn rust_is_traced_across_modules_and_past_a_line_that_cannot_be_rewritten() {
    let main = "#![forbid(unsafe_code)]\nmod part;\nfn main() { println!(\"{:x}\", (0..300).fold(1, part::step)); }";
    let part = "#[repr(packed)] struct Packed(u8, u64);
pub fn step(mut h: u64, i: u32) -> u64 {
    let mut packed = Packed(0, h);
    packed.1 ^= 5;
    h ^= u64::from(u32::from_ne_bytes(i.to_ne_bytes())) + packed.1 / 2;
    h ^= u64::from((i / 200).to_ne_bytes()[0]); // here
    h.wrapping_mul(31)
}";
    let scratch =
        project("main.rs", r#"rustc -O --target $TRIPLE $RUSTFLAGS main.rs -o "$OUT""#, main);
    scratch.write("part.rs", part);
    assert_explained(&scratch, "x86_64,s390x", "byte-order proved");
}

#[test]
fn a_call_through_a_pointer_is_not_blamed_for_what_its_callee_does() {
    let rust = "fn ease(t: f32) -> f32 {
    1.0 - (t * 1.57).cos() // here
}
fn main() {
    let (table, mut h): ([fn(f32) -> f32; 1], u64) = ([ease], 0);
    for f in std::hint::black_box(table) {
        for i in 0..100_000 {
            h = (h ^ u64::from(f(i as f32 / 1e5).to_bits())).wrapping_mul(31);
        }
    }
    println!(\"{h:x}\");
}";
    let build = r#"rustc -O --target $TRIPLE $RUSTFLAGS main.rs -o "$OUT""#;
    assert_explained(&project("main.rs", build, rust), "x86_64,x86_64-musl", "libm proved");
    let before = "double slope(double t) {\nreturn 1 - tan(t); // here\n}\ndouble (*volatile f)(double) = slope;";
    assert_explained(
        &in_loop(before, "h += bits(f(i / 7.0));"),
        "x86_64,x86_64-musl",
        "libm proved",
    );
}

#[test]
fn a_cause_is_named_whose_difference_leaves_only_through_another() {
    let scratch = in_loop("", "double t = tan(i / 7.0);\nh += bits(atan2(t, 0.3));");
    explain(&scratch, "matrix set.yaml --targets x86_64,x86_64-musl").exits(1);
    let report = scratch.json("report.json");
    let places = report["failures"][0]["causes"][0]["places"].as_array().unwrap();
    let lines = ["h += bits(atan2(t, 0.3));", "double t = tan(i / 7.0);"];
    assert_eq!(Vec::from_iter(places.iter().map(|it| &it["text"])), lines);
}

#[test]
fn a_cause_in_the_standard_library_or_a_dependency_is_placed_at_the_call() {
    let scratch = in_loop("", "h += bits(tan(i / 7.0)); // here");
    assert_explained(&scratch, "x86_64,x86_64-musl", "libm proved");
    assert_eq!(scratch.json("report.json")["failures"][0]["follows"], "the C library");

    let (library, line) = (Scratch::new(), "return (a * 0.1 - 3) / 3;");
    library.write("ease.h", format!("static inline double ease(double a) {{\n{line}\n}}\n"));
    let include = format!("#include {:?}", library.path("ease.h"));
    let scratch = in_loop(&include, "h += bits(ease(i)); // here");
    assert_explained(&scratch, "x86_64,aarch64", "fma proved");
    let report = scratch.json("report.json");
    assert_eq!(report["failures"][0]["causes"][0]["places"][0]["inside"]["text"], line);
}

#[test]
fn each_failing_test_of_a_go_suite_gets_its_own_cause() {
    let scratch = Scratch::new();
    scratch.write("go.mod", "module sums\n\ngo 1.13\n");
    scratch
        .write("a.go", "package sums\n\nfunc Step(a, b float64) float64 {\n\treturn a*b - 1\n}\n");
    scratch.write(
        "b.go",
        "package sums\n\ntype Cell uint64\n\nfunc At(x float64) Cell {\n\treturn Cell(x) + 1\n}\n",
    );
    let tests = "package sums

import \"testing\"

var tenth, below = 0.1, -1.0

func TestAt(t *testing.T) { if At(below) != 0 { t.Fail() } }
func TestStep(t *testing.T) { if Step(tenth, 10) != 0 { t.Fail() } }
";
    scratch.write("sums_test.go", tests);
    explain(&scratch, "test --targets x86_64,aarch64").exits(1);
    let report = scratch.json("report.json");
    let told = |failure: &Value| {
        let (cause, place) = (&failure["causes"][0], &failure["causes"][0]["places"][0]);
        format!("{} {} {} {}", failure["test"], cause["cause"], place["file"], place["function"])
    };
    assert_eq!(
        Vec::from_iter(report["failures"].as_array().unwrap().iter().map(told)),
        [r#""TestAt" "conversion" "b.go" "At""#, r#""TestStep" "fma" "a.go" "Step""#]
    );
}

#[test]
fn a_test_that_either_of_two_causes_would_fail_gets_both() {
    let scratch = Scratch::new();
    let cmake = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()
add_executable(it main.c)\nadd_test(NAME it COMMAND it)\n";
    scratch.write("CMakeLists.txt", cmake);
    let main = "int main(void) {
union { unsigned word; unsigned char bytes[4]; } both = {0x01020304};
char text[] = {-56};
int sum = text[0];
sum += both.bytes[0];
return sum != -52;
}";
    scratch.write("main.c", main);
    explain(&scratch, "test --targets x86_64,s390x").exits(1);
    assert_eq!(
        causes(&scratch),
        ["char-sign proved: int sum = text[0];", "byte-order proved: sum += both.bytes[0];"]
    );
}

#[test]
fn a_split_that_follows_a_variable_says_so_first() {
    let scratch = in_loop("", "h += bits(i * 0.1 - 77); // here");
    let set = "programs:\n  - name: it\n    for: {OPT: [-O0, -O2]}\n    build: $CC $OPT main.c -o \"$OUT\"\n";
    scratch.write("set.yaml", set);
    explain(&scratch, "matrix set.yaml --targets aarch64")
        .exits(1)
        .says("The split follows the variable OPT");
    assert!(causes(&scratch)[0].starts_with("fma proved"));
}

#[test]
fn what_no_experiment_explains_is_unknown_and_no_harmless_line_is_blamed() {
    let scratch = in_loop("", "h += (char)i & 0xff; if (i == 9) puts(getenv(\"ARCH\"));");
    explain(&scratch, "matrix set.yaml")
        .exits(1)
        .says("cause: unknown. Ruled out: fused multiply-add");
    assert_eq!(causes(&scratch), [""; 0]);
}

#[test]
fn explaining_changes_no_verdict_whether_it_has_nothing_to_do_or_no_time() {
    explain(&in_loop("", "h += (unsigned char)i;"), "matrix set.yaml").exits(0).omits("cause");
    let scratch = in_loop("", "h += (char)i;");
    explain(&scratch, "matrix set.yaml --explain-time 1ms").exits(1).says("The time ran out");
    assert_eq!(causes(&scratch), [""; 0]);
}

#[test]
fn a_build_that_changes_with_debug_information_is_not_explained() {
    let scratch = in_loop("", "h += (char)i;\n#ifdef __GCC_HAVE_DWARF2_CFI_ASM\nh++;\n#endif");
    let build = C.replace("-O2", "-O2 -fno-asynchronous-unwind-tables -fno-unwind-tables");
    scratch.write("set.yaml", format!("programs:\n  - name: it\n    build: {build}\n"));
    explain(&scratch, "matrix set.yaml").exits(1).says("Built again with debug information");
    assert_eq!(causes(&scratch), [""; 0]);
}
