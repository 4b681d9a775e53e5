//! What a case can do inside a guest, on each ISA.

use crate::guest_bench::{Bench, SystemCall, counted, crash, outcomes, targets};
use runner::clif::Isa;
use runner::engine::cranelift::codegen::trap_code;
use runner::engine::cranelift::isa;
use runner::model::{Bits, Outcome, TrapReason};
use runner::process::{Bounds, End, Monitor};
use runner::target::Emulate;
use std::time::Duration;

const HANG: &str = "jump block1
    block1:
    brif v1, block1, block2
    block2:";

const EXIT_GROUP: SystemCall = [231, 94, 248];
const PRCTL: SystemCall = [157, 167, 172];
const GETRLIMIT: SystemCall = [97, 163, 191];
const KILL: SystemCall = [62, 129, 37];

#[test]
fn each_case_gets_its_own_input_and_a_zeroed_output() {
    let rows: Vec<_> = (0..5000_u64).map(|i| (i * 0x0101_0101_0101).to_le_bytes().into()).collect();
    for target in targets() {
        let mut bench = Bench::new(target);
        let add = "v3 = load.i64 notrap little v0
            v4 = load.i64 notrap little v1+16
            v5 = iadd v3, v4
            v6 = iadd v5, v2
            store notrap little v6, v1+16";
        bench.rows(add, &rows, 24).rows("", &[vec![]], 0).rows("istore8 v2, v1+2", &rows[..2], 3);
        bench.entries.insert(
            1,
            runner::engine::cranelift::guest::Entry { cases: 0, ..bench.entries[0].clone() },
        );
        let sum = |i: u64| [[0; 8], [0; 8], (i * 0x0101_0101_0102).to_le_bytes()].concat();
        let sums = (0..5000).map(|i| Outcome::Value(Bits::of_fields(&sum(i)))).collect();
        let narrow = vec![Outcome::value(0), Outcome::value(1 << 16)];
        assert_eq!(bench.run(), [sums, vec![], counted(1), narrow], "{}", target.name);
    }
}

#[test]
fn the_largest_output_arrives_whole() {
    let bytes = runner::engine::cranelift::guest::MAX_OUTPUT_BYTES;
    let mut bench = Bench::new(targets().next().unwrap());
    let last = format!("v3 = iconst.i8 7\nstore v3, v1+{}", bytes - 1);
    bench.counting(2000).rows(&last, &[vec![]], bytes);
    let mut expected = vec![0; bytes as usize];
    expected[bytes as usize - 1] = 7;
    assert!(bench.run()[1] == [Outcome::Value(Bits::of_fields(&expected))]);
}

#[test]
fn a_trap_has_its_reason_and_costs_no_process() {
    let more = [TrapReason::StackOverflow, TrapReason::User(1), TrapReason::User(249)];
    for target in targets() {
        let (mut bench, mut expected) = (Bench::new(target), Vec::new());
        for reason in TrapReason::OF_EXPRESSIONS.into_iter().chain(more) {
            let code = trap_code(reason);
            bench.cases(2, &format!("trapnz v2, {code}"));
            bench.cases(2, &format!("brif v2, block1, block2\nblock1:\ntrap {code}\nblock2:"));
            expected.extend(vec![vec![Outcome::value(0), Outcome::trap(reason)]; 2]);
        }
        // Divides the least integer by -1, 0 and 1.
        let divide = "v3 = iconst.i64 0x8000_0000_0000_0000
            v4 = iconst.i64 1
            v5 = isub v2, v4
            v6 = sdiv v3, v5
            store notrap little v6, v1";
        let convert = "v3 = load.f64 notrap little v0\nv4 = fcvt_to_sint.i32 v3\nstore v4, v1";
        bench.cases(3, divide).rows(convert, &[f64::NAN.to_le_bytes().into()], 4);
        bench.cases(1, "v3 = load.i64 v2\nstore v3, v1").cases(3000, "trapnz v1, user9");
        let [overflow, zero] = [TrapReason::Overflow, TrapReason::DivideByZero].map(Outcome::trap);
        expected.push(vec![overflow, zero, Outcome::value(1 << 63)]);
        expected
            .extend([TrapReason::Conversion, TrapReason::Bounds].map(|r| vec![Outcome::trap(r)]));
        expected.push(vec![Outcome::trap(TrapReason::User(9)); 3000]);
        assert_eq!(bench.run(), expected, "{}", target.name);
    }
}

#[test]
fn a_wild_access_is_a_crash_that_harms_no_other_case() {
    let sweep = |start: &str, step: i32| {
        format!(
            "ss0 = explicit_slot 8
            ---
            v3 = {start}
            v4 = iconst.i64 {step}
            jump block1(v3)
            block1(v5: i64):
            store notrap v4, v5
            v6 = iadd v5, v4
            brif v6, block1(v6), block2
            block2:"
        )
    };
    let wild = [
        "store notrap v1, v2".into(),
        "store notrap v1, v0".into(),
        "store notrap v1, v1+16".into(),
        "sig0 = () system_v\n---\ncall_indirect sig0, v2()".into(),
        sweep("bor v1, v1", -4096),
        sweep("stack_addr.i64 ss0", 8),
    ];
    for target in targets() {
        let (mut bench, mut expected) = (Bench::new(target), Vec::new());
        for text in &wild {
            bench.counting(3).cases(1, text);
            expected.extend([counted(3), crash("SIGSEGV")]);
        }
        bench.counting(3);
        expected.push(counted(3));
        assert_eq!(bench.run(), expected, "{}", target.name);
    }
}

#[test]
fn a_stack_overflow_is_a_crash_even_at_a_store_that_may_trap() {
    let recurse = "ss0 = explicit_slot 0x100000
        fn0 = colocated %f0(i64, i64, i64) system_v
        ---
        v3 = stack_addr.i64 ss0
        store v2, v3
        call fn0(v3, v1, v2)";
    for target in targets() {
        for probes in ["true", "false"] {
            let mut bench = Bench::with_flags(target, &[("enable_probestack", probes)]);
            bench.cases(1, recurse).counting(2);
            assert_eq!(bench.run(), [crash("SIGSEGV"), counted(2)], "{}", target.name);
        }
    }
}

#[test]
fn an_illegal_instruction_in_place_of_a_load_is_no_trap() {
    for target in targets() {
        let mut bench = Bench::new(target);
        bench.cases(1, "v3 = load.i64 v1\nstore v3, v1+8").counting(1);
        let mut built = bench.finish();
        let object = &mut built.objects[0];
        let site = object.traps[0].offset as usize;
        let illegal: &[u8] = if isa(target) == Isa::X86_64 { &[0x0f, 0x0b] } else { &[0; 4] };
        object.code_mut(built.entries[0].function)[site..][..illegal.len()]
            .copy_from_slice(illegal);
        assert_eq!(built.run(), [crash("SIGILL"), counted(1)], "{}", target.name);
    }
}

#[test]
fn a_long_case_is_not_disturbed_by_the_timer() {
    const ROUNDS: u64 = 10_000_000;
    let sum = format!(
        "v3 = iconst.i64 {ROUNDS}
        v4 = f64const 0x1.0p0
        v5 = iconst.i64 1
        jump block1(v3, v4)
        block1(v6: i64, v7: f64):
        v8 = fadd v7, v4
        v9 = isub v6, v5
        brif v9, block1(v9, v8), block2
        block2:
        store notrap little v8, v1"
    );
    for target in targets() {
        let mut bench = Bench::new(target);
        bench.counting(2).cases(2, &sum);
        let total = Outcome::value(((ROUNDS + 1) as f64).to_bits().into());
        assert_eq!(bench.run(), [counted(2), vec![total; 2]], "{}", target.name);
    }
}

#[test]
fn a_hang_is_pinned_on_its_case_after_one_timeout() {
    std::thread::scope(|threads| {
        for target in targets() {
            threads.spawn(move || {
                let mut bench = Bench::new(target);
                bench.counting(100).cases(1, HANG).counting(5);
                let timeout = Duration::from_secs(3);
                let monitor = Monitor::new(Bounds { timeout, ..Bounds::default() }).unwrap();
                let got = outcomes(bench.finish().run_under(&monitor).unwrap());
                assert_eq!(got, [counted(100), vec![Outcome::Timeout], counted(5)]);
                assert_eq!((monitor.processes(&target.name), monitor.stops().len()), (2, 1));
            });
        }
    });
}

#[test]
fn a_death_is_pinned_on_its_case_and_loses_no_result() {
    for target in targets() {
        let mut bench = Bench::new(target);
        bench.counting(3000).system_call(KILL, ["pid", "6"], HANG);
        bench.counting(2).system_call(EXIT_GROUP, ["0", "0"], "");
        bench.counting(2);
        let monitor = Monitor::new(Bounds::default()).unwrap();
        let got = outcomes(bench.finish().run_under(&monitor).unwrap());
        let early = crash("exit 0 with the guest's output cut short");
        assert_eq!(got, [counted(3000), crash("SIGABRT"), counted(2), early, counted(2)]);
        assert_eq!(monitor.processes(&target.name), 4);
    }
}

#[test]
fn a_guest_cannot_dump_core() {
    const SIGABRT: i32 = 6;
    for target in targets() {
        let mut bench = Bench::new(target);
        // PR_GET_DUMPABLE is 3, and RLIMIT_CORE is 4.
        bench.system_call(PRCTL, ["3", "0"], "v6 = bnot v9\nstore little v6, v1");
        let limit = "trapnz v9, user1\nv6 = load.i64 v1\nstore little v6, v1\nstore v9, v1+8";
        bench.system_call(GETRLIMIT, ["4", "out"], limit);
        let got = bench.run();
        assert_eq!(got[0], [Outcome::value(u64::MAX.into())], "{} is dumpable", target.name);
        // The limit is 0 where the hard limit was 0 to begin with.
        assert!(counted(2).contains(&got[1][0]), "{}: {got:?}", target.name);

        for emulate in [Emulate::WhenNeeded, Emulate::Always] {
            let mut bench = Bench::new(target);
            bench.system_call(KILL, ["pid", &SIGABRT.to_string()], HANG);
            let monitor = Monitor::new(Bounds::default()).unwrap();
            let image = bench.finish().image();
            let binary = monitor.scratch().write_executable("abort", image.bytes()).unwrap();
            let mut command = target.launcher(emulate, &monitor).unwrap().command(&binary);
            let directory = tempfile::tempdir().unwrap();
            command.dir = Some(directory.path().into());
            let end = monitor.output(&command).unwrap().1.end;
            assert_eq!(end, End::Signalled { signal: SIGABRT, core_dumped: false });
            assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 0);
        }
    }
}
