//! Compiling objects, and linking them.

use crate::guest_bench::{Bench, Built, counted, crash, targets};
use crate::support::{Finished, Scratch, command, project};
use object::read::elf::ElfFile64;
use object::{Endianness, Object as _, ObjectSection, ObjectSegment};
use runner::clif::Isa;
use runner::engine::cranelift::codegen::{self, Listings, Object, ObjectWriter};
use runner::engine::cranelift::guest::{Entry, MAX_OUTPUT_BYTES, Unlinked, link};
use runner::engine::cranelift::isa;
use runner::model::Outcome;
use runner::target::Target;

/// Calls function 0 in every way that has a relocation. Four calls in all.
const CALLER: &str = "sig0 = (i64, i64, i64) system_v
    fn0 = colocated %f0(i64, i64, i64) system_v
    fn1 = %f0(i64, i64, i64) system_v
    ---
    call fn0(v0, v1, v2)
    call fn1(v0, v1, v2)
    v3 = func_addr.i64 fn0
    call_indirect sig0, v3(v0, v1, v2)
    v4 = func_addr.i64 fn1
    call_indirect sig0, v4(v0, v1, v2)";

fn adding(amount: u32) -> String {
    format!(
        "v3 = load.i64 notrap little v1
        v4 = iconst.i64 {amount}
        v5 = iadd v3, v4
        store notrap little v5, v1"
    )
}

fn calls(target: &Target, amount: u32, callers: usize) -> Built {
    let mut bench = Bench::new(target);
    bench.define(&adding(amount));
    for _ in 0..callers {
        bench.cases(1, CALLER);
    }
    bench.finish()
}

fn text(file: &[u8]) -> &[u8] {
    let file = ElfFile64::<Endianness>::parse(file).unwrap();
    file.section_by_name(".text").unwrap().data().unwrap()
}

#[test]
fn a_function_that_fails_to_compile_spoils_no_other() {
    let mut bench = Bench::with_flags(
        targets().next().unwrap(),
        &[("enable_verifier", "false"), ("regalloc_checker", "false")],
    );
    assert!(bench.codegen.isa().flags().regalloc_checker());
    let mut expected = Vec::new();
    for (body, complaint) in [
        ("v3 = iconst.i32 1\nv4 = iadd v2, v3", "the verifier refuses it"),
        ("v3 = load.f32 v0\nv4 = fcvt_to_sint.i8 v3\nstore v4, v1", "Cranelift panicked at "),
        ("fn0 = %elsewhere()\n---\ncall fn0()", "the guest has no %elsewhere"),
        ("fn0 = %f99()\n---\ncall fn0()", "the guest has no u0:99"),
    ] {
        let (id, function) = (bench.declare(), bench.parse(body));
        let message = bench.writer.define(id, function.clone()).unwrap_err();
        assert!(message.contains(complaint) && !message.contains("/src/"), "{message}");
        assert_eq!(bench.writer.define(id, function).unwrap_err(), message);
        bench.counting(2);
        bench.entries.push(Entry { function: id, cases: 1, ..bench.entries[0].clone() });
        expected.extend([counted(2), crash("SIGILL")]);
    }
    let built = bench.finish();
    assert_eq!((built.run(), built.objects[0].functions_checked), (expected, 4));
}

#[test]
fn listings_show_a_function_before_and_after_optimisation() {
    let sum = "v3 = iconst.i64 20\nv4 = iconst.i64 22\nv5 = iadd v3, v4\nstore v5, v1";
    for (level, folds) in [("speed", true), ("none", false)] {
        let mut bench = Bench::with_flags(targets().next().unwrap(), &[("opt_level", level)]);
        bench.writer = ObjectWriter::new(&bench.codegen, "listed", Listings::Keep);
        bench.define(sum);
        let object = bench.writer.finish();
        let [listing] = &object.listings[..] else { panic!("{:?}", object.listings) };
        assert!(listing.clif.contains("iadd") && listing.asm.contains("ret"), "{listing:?}");
        assert_eq!(listing.optimised.contains("iconst.i64 42"), folds);
        let stored = postcard::to_stdvec(&object).unwrap();
        assert_eq!(postcard::from_bytes::<Object>(&stored).unwrap(), object);
        assert_eq!(object.functions().count(), 1);
    }
}

#[test]
fn inlined_calls_are_counted_and_need_no_callee() {
    let mut bench = Bench::new(targets().next().unwrap());
    let (callee, body) = (bench.declare(), bench.parse(&adding(5)));
    let twice =
        "fn0 = %f0(i64, i64, i64) system_v\n---\ncall fn0(v0, v1, v2)\ncall fn0(v0, v1, v2)";
    let mut function = bench.parse(twice);
    assert_eq!(codegen::inline(&mut function, &|_| None), Ok(0));
    assert_eq!(codegen::inline(&mut function, &|id| (id == callee).then_some(&body)), Ok(2));
    let id = bench.declare();
    bench.writer.define(id, function).unwrap();
    bench.counting(1).entries[0].function = id;
    assert_eq!(bench.run(), [[Outcome::value(10)]]);
}

#[test]
fn objects_with_equal_names_keep_their_own_functions() {
    for target in targets() {
        let mut all = Built { target: target.clone(), objects: Vec::new(), entries: Vec::new() };
        let kinds = [calls(target, 1, 1), calls(target, 100, 1)];
        for (object, kind) in kinds.iter().cycle().take(1000).enumerate() {
            all.objects.push(kind.objects[0].clone());
            all.entries.push(Entry { object, ..kind.entries[0].clone() });
        }
        let expected = [4, 400].repeat(500).into_iter().map(Outcome::value);
        assert_eq!(all.run().concat(), Vec::from_iter(expected), "{}", target.name);
    }
}

#[test]
fn the_same_functions_give_the_same_bytes_on_any_thread() {
    for target in targets() {
        calls(target, 7, 3);
        let fresh = std::thread::spawn(|| calls(target, 1, 2).image()).join().unwrap();
        assert!(calls(target, 1, 2).image().bytes() == fresh.bytes());
        assert_ne!(calls(target, 2, 2).image().digest(), fresh.digest());
    }
}

#[test]
fn a_shared_input_is_stored_once_and_a_bad_entry_is_refused() {
    let mut built = calls(targets().next().unwrap(), 1, 1);
    let entry = Entry { input: vec![1; 1 << 20].into(), ..built.entries[0].clone() };
    built.entries = vec![entry.clone(); 10];
    assert!(built.image().bytes().len() < 2 << 20);
    let refusal = |isa, entries: &[Entry]| match link(isa, &built.objects, entries).err() {
        Some(Unlinked::Refused(why)) => why,
        other => panic!("not refused: {other:?}"),
    };
    for (bad, cause) in [
        (Entry { object: 1, ..entry.clone() }, "no object has"),
        (Entry { cases: 2, stride: 1 << 20, ..entry.clone() }, "more cases than input"),
        (Entry { output_bytes: MAX_OUTPUT_BYTES + 1, ..entry.clone() }, "limit of 4 MiB"),
    ] {
        let why = refusal(isa(&built.target), &[bad]);
        assert!(why.contains(cause), "{why}");
    }
    assert!(refusal(Isa::S390x, &[]).contains("another ISA"));
}

#[test]
fn rust_lld_relocates_an_object_to_the_same_bytes() {
    let libraries = Finished::of(command("rustc").args(["--print", "target-libdir"])).stdout;
    let lld = std::path::Path::new(libraries.trim()).with_file_name("bin/rust-lld");
    // A distribution's Rust may leave it to the system.
    let lld = if lld.exists() { lld } else { "ld.lld".into() };
    for target in targets() {
        // Enough callers to cross pages, and both signs of RISC-V's low half.
        let (built, scratch) = (calls(target, 0x1234_5678, 60), Scratch::new());
        let (image, object) = (built.image(), &built.objects[0]);
        let file = ElfFile64::<Endianness>::parse(image.bytes()).unwrap();
        let base = file.segments().next().unwrap().address();
        // The first function has no relocation, so it marks the object's place.
        let unlinked = text(&object.bytes);
        let first = &unlinked[..object.offset(built.entries[0].function).unwrap() as usize];
        let start = memchr::memmem::find(image.bytes(), first).unwrap();
        scratch.write("in.o", &object.bytes);
        let place = format!("-Ttext={:#x}", base + start as u64);
        let arguments = ["-flavor", "gnu", "--no-relax", &place, "in.o", "-o", "out"];
        Finished::of(command(&lld).args(arguments).current_dir(scratch.path(""))).exits(0);
        let theirs = std::fs::read(scratch.path("out")).unwrap();
        assert!(text(&theirs) != unlinked && text(&theirs).len() == unlinked.len());
        assert!(text(&theirs) == &image.bytes()[start..][..unlinked.len()], "{}", target.name);
    }
}

fn assemble(target: &Target, source: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    scratch.write("code.s", source);
    let mut assembler = command(format!("{}-as", target.toolchain.gcc_prefix));
    Finished::of(assembler.arg(scratch.path("code.s")).arg("-o").arg(scratch.path("code.o")))
        .exits(0);
    std::fs::read(scratch.path("code.o")).unwrap()
}

#[test]
fn a_case_that_spoils_a_callee_saved_register_is_a_crash_that_names_it() {
    const ROOM: usize = 16;
    let numbered = |kind: &str, numbers: std::ops::RangeInclusive<u8>, zeroing: &'static str| {
        Vec::from_iter(numbers.map(|number| (format!("{kind}{number}"), zeroing)))
    };
    for target in targets() {
        let (registers, back) = match isa(target) {
            Isa::X86_64 => {
                let named = ["rbx", "rbp"].map(|name| (name.to_owned(), "mov $0, %@"));
                ([named.to_vec(), numbered("r", 12..=15, "mov $0, %@")], "ret")
            }
            Isa::Aarch64 => {
                ([numbered("x", 19..=29, "mov @, #0"), numbered("d", 8..=15, "fmov @, xzr")], "ret")
            }
            Isa::Riscv64 => {
                let floats =
                    [0..=0, 2..=11].map(|numbers| numbered("fs", numbers, "fmv.d.x @, zero"));
                ([numbered("s", 0..=11, "li @, 0"), floats.concat()], "ret")
            }
            Isa::S390x => {
                ([numbered("r", 6..=13, "lghi %@, 0"), numbered("f", 8..=15, "lzdr %@")], "br %r14")
            }
        };
        let (mut bench, mut source, mut expected) = (Bench::new(target), String::new(), Vec::new());
        for (name, zeroing) in registers.concat() {
            let end = (expected.len() + 1) * ROOM;
            source += &format!("{}\n{back}\n.org {end}\n", zeroing.replace('@', &name));
            bench
                .cases(1, &String::from_iter((0..ROOM).map(|at| format!("istore8 v2, v1+{at}\n"))));
            expected.push(crash(&format!("it did not restore the callee-saved {name}")));
        }
        bench.counting(2);
        expected.push(counted(2));
        let (mut built, assembled) = (bench.finish(), assemble(target, &source));
        for (entry, code) in built.entries.iter().zip(text(&assembled).chunks_exact(ROOM)) {
            built.objects[0].code_mut(entry.function)[..ROOM].copy_from_slice(code);
        }
        assert_eq!(built.run(), expected, "{}", target.name);
    }
}

#[test]
fn stub_bytes_are_what_their_assembly_gives() {
    for target in targets() {
        let source = project(&format!("runner/src/engine/cranelift/guest/stubs/{}.s", isa(target)));
        let listed = std::fs::read_to_string(source).unwrap();
        let assembled = assemble(target, &listed);
        // The stubs start at the entry point. The assembler may pad its section to 4 bytes.
        let image = link(isa(target), &[], &[]).unwrap();
        let file = ElfFile64::<Endianness>::parse(image.bytes()).unwrap();
        let start = (file.entry() - file.segments().next().unwrap().address()) as usize;
        let comments = listed.lines().filter_map(|line| line.strip_prefix("/*")?.split_once("*/"));
        let length: usize = comments.map(|(bytes, _)| bytes.split_whitespace().count()).sum();
        assert!(text(&assembled).len() < length + 4);
        assert_eq!(image.bytes()[start..][..length], text(&assembled)[..length], "{}", target.name);
    }
}
