//! Real children, started through the one place that starts them.

use crate::support::{AMPLE, Scratch, eventually};
use runner::model::Bound;
use runner::process::{self, Bounds, Command, End, Finished, Monitor, Patience, Stdin};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const BRIEF: Duration = Duration::from_millis(100);

pub fn monitor() -> Monitor {
    Monitor::new(Bounds::default()).unwrap()
}

fn sh(script: &str) -> Command {
    Command::new("sh", Patience::Total(AMPLE)).args(["-c", script])
}

fn output(command: &Command) -> (String, Finished) {
    monitor().output(command).unwrap()
}

/// A zombie counts as dead, since not every container has an `init` that reaps.
#[track_caller]
pub fn assert_dies(pid: &str) {
    let stat = format!("/proc/{}/stat", pid.trim().parse::<u32>().unwrap());
    eventually("the process dies", || {
        std::fs::read_to_string(&stat).map_or(true, |text| text.contains(") Z "))
    });
}

#[test]
fn output_before_a_crash_is_kept_and_no_core_is_dumped() {
    let (stdout, finished) =
        output(&sh("echo out; echo err >&2; ulimit -c unlimited; kill -SEGV $$"));
    assert_eq!((stdout.as_str(), finished.stderr.as_str()), ("out\n", "err\n"));
    assert_eq!(finished.end, End::Signalled { signal: 11, core_dumped: false });
    assert_eq!(finished.end.to_string(), "SIGSEGV");
    assert_eq!(output(&sh("exit 3")).1.end.to_string(), "exit 3");
}

#[test]
fn the_core_limit_is_one_and_stays_so_while_other_limits_can_change() {
    let (stdout, finished) =
        output(&sh("set -e; ulimit -c 0; ulimit -n 77; cat /proc/self/limits"));
    let limit = |name| {
        let line = stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap()
    };
    // Only root can raise a hard limit of 0.
    let core = if process::CoreDumps::here().limited { "1" } else { "0" };
    assert_eq!((limit("Max core file size"), limit("Max open files")), (core, "77"));
    assert!(finished.end.is_success());
}

#[test]
fn a_silent_child_is_killed_even_if_it_closes_its_output_or_floods_standard_error() {
    for script in ["sleep 600", "exec >&- 2>&-; sleep 600", "while :; do echo noise >&2; done"] {
        let command = Command { patience: Patience::Silence(BRIEF), ..sh(script) };
        assert_eq!(output(&command).1.end, End::TimedOut, "{script}");
    }
}

#[test]
fn output_renews_the_patience_for_silence_but_not_the_total() {
    let chatty = "while :; do echo; sleep 0.02; done";
    let patience = Duration::from_secs(1);
    let run = |limit| {
        let start = Instant::now();
        let mut enough = |_: &[u8]| {
            if start.elapsed() > 2 * patience {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        monitor().run(&Command { patience: limit, ..sh(chatty) }, &mut enough).unwrap().end
    };
    assert_eq!(run(Patience::Silence(patience)), End::Cancelled);
    assert_eq!(run(Patience::Total(BRIEF)), End::TimedOut);
}

#[test]
fn a_grandchild_that_holds_the_pipe_dies_with_its_parent() {
    let (pid, finished) = output(&sh("sleep 600 & echo $!"));
    assert_eq!(finished.end, End::Exited(0));
    assert_dies(&pid);
}

#[test]
fn a_reader_that_has_had_enough_ends_the_group_and_is_not_called_again() {
    let mut pieces = Vec::new();
    let finished = monitor().run(&sh("sleep 600 & echo $!; yes"), &mut |bytes| {
        pieces.push(String::from_utf8_lossy(bytes).into_owned());
        ControlFlow::Break(())
    });
    assert_eq!((finished.unwrap().end, pieces.len()), (End::Cancelled, 1));
    assert_dies(pieces[0].lines().next().unwrap());
}

#[test]
fn large_input_and_output_pass_whole_and_standard_error_keeps_its_ends() {
    let input = "0123456789".repeat(50_000);
    let script = "echo first >&2; head -c 900000 /dev/zero >&2; cat; echo last >&2";
    let (stdout, finished) =
        output(&Command { stdin: Stdin::Bytes(input.as_bytes().into()), ..sh(script) });
    assert!(stdout == input);
    assert!(finished.stderr.starts_with("first\n") && finished.stderr.ends_with("last\n"));
    assert!(finished.stderr.len() < 70_000 && finished.stderr.contains("bytes left out"));
}

#[test]
fn a_child_gets_its_directory_variables_input_and_memory_limit() {
    let scratch = Scratch::new();
    scratch.write("here", "a\n").write("input", "b\n");
    let command = Command {
        dir: Some(scratch.path("")),
        env: vec![("ADDED".into(), "c".into())],
        stdin: Stdin::Path(scratch.path("input")),
        memory: Some(1 << 30),
        ..sh("cat here -; echo $ADDED; ulimit -v")
    };
    assert_eq!(output(&command).0, "a\nb\nc\n1048576\n");
}

#[test]
fn a_program_that_cannot_start_is_an_error_and_no_outcome() {
    for program in ["no-such-program-anywhere", "/no/such/program", "/dev/null"] {
        let error = monitor().output(&Command::new(program, Patience::Total(AMPLE))).unwrap_err();
        assert!(error.to_string().starts_with(&format!("cannot run {program}: ")), "{error}");
    }
}

#[test]
fn programs_written_and_started_by_many_threads_are_never_busy() {
    let (monitor, bytes) =
        (monitor(), std::fs::read(process::find_program("true").unwrap()).unwrap());
    let work = || {
        for _ in 0..40 {
            let path = monitor.scratch().write_executable("a/b", &bytes).unwrap();
            let command = Command::new(&*path, Patience::Total(AMPLE));
            assert!(monitor.output(&command).unwrap().1.end.is_success());
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(std::fs::read_dir(monitor.scratch().path()).unwrap().count(), 0);
}

#[test]
fn the_budget_kills_a_running_child_and_starts_no_other() {
    let monitor = Monitor::new(Bounds { budget: Some(BRIEF), ..Bounds::default() }).unwrap();
    assert_eq!(monitor.output(&sh("sleep 600")).unwrap().1.end, End::Cancelled);
    assert_eq!(monitor.stops()[0].bound, Bound::Budget(BRIEF));
    assert_eq!(monitor.output(&sh("echo ran")).unwrap().0, "");
    assert!(monitor.stopped("any"));
}

#[test]
fn the_twenty_first_crash_stops_that_target_alone() {
    let monitor = monitor();
    let (_, finished) = monitor.output(&sh("exit 1")).unwrap();
    for _ in 0..20 {
        monitor.ran("a", &finished);
        monitor.crashed("a", Some(finished.elapsed));
    }
    assert!(!monitor.stopped("a") && monitor.stops().is_empty());
    monitor.timed_out("a");
    assert!(monitor.stopped("a") && !monitor.stopped("b"));
    let stops = monitor.stops();
    let bounds: Vec<_> = stops.iter().map(|stop| stop.bound).collect();
    assert_eq!(bounds, [Bound::Timeout(monitor.timeout()), Bound::Crashes(20)]);
    assert_eq!(
        (stops[1].runs, stops[1].crashing_runs.len(), stops[1].slowest),
        (20, 20, finished.elapsed)
    );
}

#[test]
fn a_new_run_removes_abandoned_scratch_directories_and_nothing_else() {
    let parent = Scratch::new();
    parent
        .write("tmp/runner-scratch.abcdefghijkl/guest", "")
        .write("tmp/runner-scratch.mine/notes", "");
    let first = process::Scratch::under(&parent.path("tmp")).unwrap();
    assert!(!parent.path("tmp/runner-scratch.abcdefghijkl").exists());
    drop(process::Scratch::under(&parent.path("tmp")).unwrap());
    assert!(first.path().exists());
    drop(first);
    let left =
        std::fs::read_dir(parent.path("tmp")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(left), ["runner-scratch.mine"]);
}

#[test]
fn a_temporary_directory_that_cannot_be_used_is_named() {
    let error = process::Scratch::under(&Scratch::new().path("missing")).unwrap_err().to_string();
    assert!(error.contains("missing") && error.contains("set TMPDIR"), "{error}");
}
