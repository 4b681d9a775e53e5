//! Targets' names, files and flags, and the CPUs that QEMU gives them.

use crate::process::monitor;
use crate::support::Scratch;
use runner::clif::{self, Isa};
use runner::engine::cranelift;
use runner::model::{Flag, Host, SkipReason};
use runner::process::{Command, End, Monitor};
use runner::target::{Emulate, Need, Selected, Target, built_in, built_in_named, select};
use std::sync::Arc;

fn selected(list: &str) -> Result<Vec<Selected>, String> {
    select(&[list.to_owned()]).map_err(|error| error.to_string())
}

fn from_file(scratch: &Scratch, text: &str) -> Result<Arc<Target>, String> {
    scratch.write("my board.yaml", text);
    Ok(selected(scratch.path("my board.yaml").to_str().unwrap())?.remove(0).target)
}

fn on(names: &str) -> Vec<Flag> {
    names.split_whitespace().map(|name| Flag { name: name.into(), value: "true".into() }).collect()
}

fn with(target: &Target, extra: &str) -> runner::model::Features {
    clif::features(&target.triple, target.flags.iter().chain(&on(extra))).unwrap()
}

fn levels() -> impl Iterator<Item = &'static Target> {
    built_in().iter().filter(|target| cranelift::supports(target))
}

#[test]
fn each_levels_file_lists_the_features_that_its_flags_turn_on() {
    assert_eq!(levels().count(), 10);
    for target in levels() {
        assert_eq!(target.features, with(target, ""), "{}", target.level);
    }
}

/// A static ELF file that executes `instruction`, given in hexadecimal, and exits 0.
fn program(isa: Isa, instruction: &str) -> Vec<u8> {
    let (machine, exit) = match isa {
        Isa::X86_64 => (62, "b83c00000031ff0f05"),
        Isa::Aarch64 => (183, "000080d2a80b80d2010000d4"),
        Isa::Riscv64 => (243, "130500009308d00573000000"),
        Isa::S390x => (22, "a72900000a01"),
    };
    let hex = format!("{instruction}{exit}");
    let code =
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
    let (big, base, size) = (isa == Isa::S390x, 0x40_0000, 120 + hex.len() as u64 / 2);
    let header = [
        (2, 2),
        (machine, 2),
        (1, 4),
        (base + 120, 8),
        (64, 8),
        (0, 8),
        (0, 4),
        (64, 2),
        (56, 2),
        (1, 2),
        (0, 6),
    ];
    let segment = [(1, 4), (5, 4), (0, 8), (base, 8), (base, 8), (size, 8), (size, 8), (4096, 8)];
    let mut file = vec![0x7f, b'E', b'L', b'F', 2, 1 + u8::from(big), 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    for (value, bytes) in header.into_iter().chain(segment) {
        let (little, large) = (u64::to_le_bytes(value), u64::to_be_bytes(value));
        file.extend(if big { &large[8 - bytes..] } else { &little[..bytes] });
    }
    file.extend(code);
    file
}

fn execute(target: &Target, extra: &str, instruction: &str, monitor: &Monitor) -> String {
    let launcher = target.launcher_for(&with(target, extra), Emulate::Always, monitor).unwrap();
    let binary = monitor
        .scratch()
        .write_executable("one", &program(cranelift::isa(target), instruction))
        .unwrap();
    monitor.output(&launcher.command(&binary)).unwrap().1.end.to_string()
}

/// An instruction, its encoding, the flag that allows it, and the levels that have it.
const INSTRUCTIONS: &[(Isa, &str, &str, &str, &[&str])] = &[
    (Isa::X86_64, "haddps", "f20f7cc0", "has_sse3", &["x86_64-v2", "x86_64-v3"]),
    (Isa::X86_64, "pshufb", "660f3800c0", "has_ssse3", &["x86_64-v2", "x86_64-v3"]),
    (Isa::X86_64, "roundsd", "660f3a0bc000", "has_sse41", &["x86_64-v2", "x86_64-v3"]),
    (Isa::X86_64, "pcmpgtq", "660f3837c0", "has_sse42", &["x86_64-v2", "x86_64-v3"]),
    (Isa::X86_64, "popcnt", "f30fb8c0", "has_popcnt", &["x86_64-v2", "x86_64-v3"]),
    (Isa::X86_64, "cmpxchg16b", "480fc70c24", "has_cmpxchg16b", &["x86_64-v2", "x86_64-v3"]),
    (Isa::X86_64, "vaddps", "c5f858c0", "has_avx", &["x86_64-v3"]),
    (Isa::X86_64, "vpbroadcastb", "c4e27978c0", "has_avx2", &["x86_64-v3"]),
    (Isa::X86_64, "vfmadd213sd", "c4e2f9a9c0", "has_fma", &["x86_64-v3"]),
    (Isa::X86_64, "andn", "c4e278f2c0", "has_bmi1", &["x86_64-v3"]),
    (Isa::X86_64, "shlx", "c4e279f7c0", "has_bmi2", &["x86_64-v3"]),
    (Isa::Aarch64, "ldadd", "e10320f8", "has_lse", &["aarch64-lse-fp16"]),
    (Isa::Aarch64, "fadd h0", "0028e01e", "has_fp16", &["aarch64-lse-fp16"]),
    (Isa::Aarch64, "usdot", "009c804e", "has_i8mm", &[]),
    (Isa::Aarch64, "pacia", "2000c1da", "has_pauth", &[]),
    (Isa::Riscv64, "sh1add", "3325a520", "has_zba", &["riscv64-b"]),
    (Isa::Riscv64, "clz", "13150560", "has_zbb", &["riscv64-b"]),
    (Isa::Riscv64, "bset", "3315a528", "has_zbs", &["riscv64-b"]),
    (Isa::Riscv64, "clmul", "3315a50a", "has_zbc", &[]),
    (Isa::Riscv64, "pack", "3345a508", "has_zbkb", &[]),
    (Isa::Riscv64, "vsetivli", "577081cd", "has_v", &["riscv64-v"]),
    (Isa::Riscv64, "fmv.h.x", "530005f4", "has_zfhmin", &[]),
    (Isa::Riscv64, "fadd.h", "53700004", "has_zfh", &[]),
    // QEMU checks few s390x facilities, as `qemu/s390x.yaml` records: these two should need a z15.
    (Isa::S390x, "ncrk", "b9f51011", "has_mie3", &["s390x", "s390x-z15"]),
    (Isa::S390x, "vlbrg", "e600f0003006", "has_vxrs_ext2", &["s390x", "s390x-z15"]),
    (Isa::S390x, "vcefb", "e700000020c3", "has_vxrs_ext2", &["s390x-z15"]),
];

#[test]
fn an_instruction_runs_with_its_feature_and_crashes_at_a_level_without_it() {
    let (monitor, mut wrong) = (monitor(), Vec::new());
    for &(isa, name, encoding, flag, levels) in INSTRUCTIONS {
        let own = self::levels().filter(|target| cranelift::isa(target) == isa);
        let base = (built_in_named(&isa.to_string()).unwrap(), flag, true);
        for (target, extra, runs) in
            own.map(|t| (t, "", levels.contains(&t.level.as_str()))).chain([base])
        {
            let end = execute(target, extra, encoding, &monitor);
            if end != if runs { "exit 0" } else { "SIGILL" } {
                wrong.push(format!("{name} on {} {extra}: {end}", target.level));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_feature_of_cranelift_gets_a_cpu_that_starts_or_is_a_skip_that_names_it() {
    let (monitor, mut started) = (monitor(), 0);
    for target in levels().filter(|target| target.is_base_level()) {
        let settings = clif::builders(&target.triple, &[]).unwrap().0.iter();
        for feature in settings.map(|setting| setting.name).filter(|name| name.starts_with("has_"))
        {
            match target.launcher_for(&with(target, feature), Emulate::Always, &monitor) {
                Ok(_) => {
                    assert_eq!(execute(target, feature, "", &monitor), "exit 0", "{feature}");
                    started += 1;
                }
                Err(why) => {
                    assert_eq!(why.skip.reason, SkipReason::MissingFeature);
                    assert!(why.skip.detail.contains(feature), "{why}");
                }
            }
        }
    }
    assert!(started >= 40, "{started}");
}

#[test]
fn the_hosts_base_level_runs_natively() {
    let target = built_in_named(&Isa::host().unwrap().to_string()).unwrap();
    let launcher = target.launcher(Emulate::WhenNeeded, &monitor()).unwrap();
    assert_eq!((&launcher.host, launcher.prefix().len()), (&Host::Native, 0));
}

#[test]
fn a_crash_under_qemu_leaves_no_core_in_the_users_directory() {
    let (monitor, scratch) = (monitor(), Scratch::new());
    scratch.write("tmp/qemu_mine.core", "a real dump");
    let launcher = built_in_named("aarch64").unwrap().launcher(Emulate::Always, &monitor).unwrap();
    let binary =
        monitor.scratch().write_executable("udf", &program(Isa::Aarch64, "00000000")).unwrap();
    let command = Command { dir: Some(scratch.path("tmp")), ..launcher.command(&binary) };
    assert_eq!(
        monitor.output(&command).unwrap().1.end,
        End::Signalled { signal: 4, core_dumped: false }
    );
    let left =
        std::fs::read_dir(scratch.path("tmp")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(left), ["qemu_mine.core"]);
}

#[test]
fn other_spellings_name_the_same_level_and_keep_the_name_as_typed() {
    for (name, level) in [
        ("amd64", "x86_64"),
        ("x86-64", "x86_64"),
        ("ARM64", "aarch64"),
        ("x86-64-v3", "x86_64-v3"),
        ("aarch64-unknown-linux-gnu", "aarch64"),
        ("x86_64-pc-linux-gnu", "x86_64"),
        ("riscv64gc-unknown-linux-gnu", "riscv64"),
        ("s390x-linux-gnu", "s390x"),
        ("i386-linux-gnu", "i686"),
        ("i686-unknown-linux-gnu", "i686"),
        ("armhf", "armv7"),
        ("arm-linux-gnueabihf", "armv7"),
        ("armv7-unknown-linux-gnueabihf", "armv7"),
        ("ppc64el", "ppc64le"),
        ("powerpc64le-unknown-linux-gnu", "ppc64le"),
        ("x86_64-alpine-linux-musl", "x86_64-musl"),
        ("aarch64-linux-musl", "aarch64-musl"),
        ("wasm32-wasi", "wasm32-wasip1"),
    ] {
        let target = &selected(name).unwrap()[0].target;
        assert_eq!((target.name.as_str(), target.level.as_str()), (name, level));
    }
    for other in [
        "aarch64-apple-darwin",
        "aarch64_be-unknown-linux-gnu",
        "x86_64-unknown-linux-gnux32",
        "riscv64gc-unknown-linux-musl",
        "i686-unknown-linux-musl",
        "i586-unknown-linux-gnu",
        "armv7-unknown-linux-gnueabi",
        "arm-unknown-linux-gnueabihf",
        "aarch64-linux-android",
        "powerpc64-unknown-linux-gnu",
        "wasm32-unknown-unknown",
        "wasm32-wasip2",
    ] {
        assert!(selected(other).unwrap_err().contains("unknown target"));
    }
    assert!(selected("arch64").unwrap_err().contains("did you mean `aarch64`?"));
    assert!(selected(" , ").unwrap_err().contains("no target"));
}

#[test]
fn a_target_mentioned_twice_runs_once_and_is_required_if_named() {
    let names: Vec<_> = selected("arm64, x86_64 amd64,aarch64,")
        .unwrap()
        .iter()
        .map(|s| s.target.name.clone())
        .collect();
    assert_eq!(names, ["arm64", "x86_64"]);
    let all = selected("all,s390x").unwrap();
    let required = all.iter().filter(|one| one.need == Need::Required).map(|one| &one.target.name);
    assert_eq!(
        (all.len(), Vec::from_iter(required)),
        (built_in().len(), vec![&"s390x".to_owned()])
    );
}

#[test]
fn a_flag_of_another_isa_is_ignored_and_one_of_none_gets_a_suggestion() {
    let target = built_in_named("x86_64").unwrap();
    let (own, shared) =
        clif::builders(&target.triple, &on("has_lse skylake enable_nan_canonicalization")).unwrap();
    let isa = own.finish(cranelift_codegen::settings::Flags::new(shared)).unwrap();
    assert!(isa.flags().enable_nan_canonicalization() && isa.has_native_fma());
    let error = clif::builders(&target.triple, &on("has_ls")).err().unwrap().to_string();
    assert!(error.contains("did you mean `has_lse`?"), "{error}");
}

#[test]
fn a_users_file_can_add_flags_name_a_cpu_or_name_a_command() {
    let (monitor, scratch) = (monitor(), Scratch::new());
    let ldadd = |text| execute(&from_file(&scratch, text).unwrap(), "", "e10320f8", &monitor);
    scratch.script("board.sh", "test -x \"$2\" && exit $1");
    assert_eq!(ldadd("extends: arm64"), "SIGILL");
    assert_eq!(ldadd("extends: arm64\nflags: {has_lse: true}"), "exit 0");
    assert_eq!(ldadd("triple: aarch64-unknown-linux-musl\ncpu: max"), "exit 0");
    assert_eq!(ldadd("extends: arm64\nrun: ./board.sh 7"), "exit 7");
    assert_eq!(ldadd("extends: arm64\nrun: [sh, ./board.sh, 8]"), "exit 8");
    let board = from_file(&scratch, "extends: arm64\nrun: board.sh").unwrap();
    let why =
        board.launcher_for(&with(&board, "has_lse"), Emulate::WhenNeeded, &monitor).unwrap_err();
    assert!(why.skip.detail.ends_with("does not list has_lse"), "{why}");
}

#[test]
fn a_mistake_in_a_target_file_is_shown_in_its_place() {
    for (text, message) in [
        ("about: nothing", "needs `extends`"),
        ("extends: arch64", "did you mean `aarch64`?"),
        ("extends: arm64\nflag: [has_lse]", "did you mean `flags`?"),
        ("extends: arm64\nflags: [has_avx]", "unknown Cranelift flag `has_avx`"),
        ("extends: arm64\nflags: [has_lse=maybe]", "`has_lse` cannot be `maybe`"),
        ("extends: arm64\nflags: [enable_verifier=false]", "the verifier is always on"),
        ("extends: arm64\ntriple: s390x-unknown-linux-gnu", "not of this ISA"),
        ("triple: aarch64-apple-darwin", "needs `run`"),
        ("triple: mips", "expected a triple"),
        ("triple: mips-linux-gnu\nflags: [has_lse]", "no backend for mips-unknown-linux-gnu"),
        ("extends: arm64\ncpu: max\nrun: env", "keep one"),
    ] {
        let error = from_file(&Scratch::new(), text).unwrap_err();
        assert!(error.contains(message) && error.contains("my board.yaml:"), "{error}");
    }
}
