//! A guest whose output passes through something broken never passes.

use crate::guest_bench::{Bench, Built, counted, outcomes, targets};
use runner::clif::Isa;
use runner::engine::cranelift::isa;
use runner::model::{Cell, Outcome};
use runner::process::{Bounds, Monitor};
use runner::target::RunsOn;
use std::time::Duration;

const CASES: usize = 5000;

/// A guest for the host, run by a script that gets its command line as `"$@"`.
fn through(script: &str) -> Built {
    let mut bench = Bench::new(targets().find(|target| Some(isa(target)) == Isa::host()).unwrap());
    bench.target.runs_on = RunsOn::Command(["sh", "-c", script, "sh"].map(String::from).into());
    bench.counting(CASES);
    bench.finish()
}

fn monitor() -> Monitor {
    Monitor::new(Bounds::default()).unwrap()
}

#[test]
fn output_may_pass_through_a_command() {
    assert_eq!(through(r#""$@" | cat"#).run(), [counted(CASES as u128)]);
}

#[test]
fn a_guest_that_never_starts_is_an_error_with_its_cause() {
    let other = tempfile::NamedTempFile::new().unwrap();
    let start = [runner::engine::cranelift::guest::wire::MAGIC, 1, 0].map(u64::to_le_bytes);
    std::fs::write(&other, start.as_flattened()).unwrap();
    for (script, cause) in [
        ("exit 0", "exit 0, with no output"),
        ("echo no such board >&2; exit 3", "exit 3, with no output\nno such board"),
        (r#"echo Welcome; "$@""#, r#"something else printed "Welcome""#),
        (r#"cp -n "$1" g; ./g | head -c 40000"#, "an earlier copy of the guest ran in its place"),
        (&format!("cat '{}'", other.path().display()), "the output is that of another guest"),
    ] {
        let error = through(script).run_under(&monitor()).unwrap_err().to_string();
        assert!(error.ends_with(&format!("did not start: {cause}")), "{error}");
    }
    let timeout = Duration::from_millis(100);
    let impatient = Monitor::new(Bounds { timeout, ..Bounds::default() }).unwrap();
    let error = through("sleep 60").run_under(&impatient).unwrap_err().to_string();
    assert!(error.contains("timeout, with no output in 100ms"), "{error}");
}

#[test]
fn a_restart_does_not_hide_what_went_wrong_once() {
    for (fault, told) in [
        (r#""$1" | head -c 40000"#, "cut short"),
        (r#""$1" | head -c -24"#, "cut short"),
        (r#""$1" > o; head -c 40000 o; tail -c 30000 o; cat o"#, "was corrupt"),
        (r#""$1"; "$1""#, "went on after its end"),
        (r#""$1"; exit 1"#, "exit 1"),
    ] {
        let built = through(&format!(r#"mkdir once || exec "$1"; {fault}"#));
        let got = outcomes(built.run_under(&monitor()).unwrap()).concat();
        let honest = counted(CASES as u128);
        let wrong: Vec<_> = got.iter().zip(&honest).filter(|(got, own)| got != own).collect();
        assert!(
            matches!(wrong[..], [(Outcome::Crash(how), _)] if how.contains(told)),
            "{fault}: {wrong:?}"
        );
    }
}

#[test]
fn the_binary_is_the_last_argument_of_a_restart_too() {
    let built = through(r#"[ $# = 1 ] && "$1" | head -c 40000"#);
    let cells = built.run_under(&monitor()).unwrap().concat();
    assert_eq!(cells[CASES - 1], Cell::Ran(Outcome::value(CASES as u128 - 1)));
}

#[test]
fn too_many_deaths_leave_the_rest_not_run() {
    let monitor = monitor();
    let cells = through(r#""$@" | head -c 1000"#).run_under(&monitor).unwrap().concat();
    let crashes = cells.iter().filter(|cell| matches!(cell, Cell::Ran(Outcome::Crash(_))));
    assert_eq!((crashes.count(), cells.len(), monitor.stops().len()), (21, CASES, 1));
    assert_eq!((&cells[1], &cells[CASES - 1]), (&Cell::Ran(Outcome::value(1)), &Cell::NotRun));
}

#[test]
fn nothing_starts_once_the_budget_is_spent() {
    let spent = Monitor::new(Bounds { budget: Some(Duration::ZERO), ..Bounds::default() }).unwrap();
    assert_eq!(through(r#""$@""#).run_under(&spent).unwrap(), [vec![Cell::NotRun; CASES]]);
}
