//! The command line: parses arguments, resolves them into settings, and maps the result to an exit code.

mod clean;
mod compare;
mod doctor;
mod enumerate;
mod eval;
mod fuzz;
mod init;
mod list;
mod matrix;
mod minimize;
mod options;
mod qualify;
mod rules;
mod schema;
mod selftest;
mod test;
mod toolchains;

use crate::clif::CRANELIFT;
use crate::lang::STACK_BYTES;
use crate::model::{Error, Result, Status};
use crate::process;
use crate::report::{remove_earlier_reports, terminal};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

/// Runs the same cases on several ISAs, and fails when they disagree with each other or with a
/// constant folder.
#[derive(Parser)]
#[command(name = "runner", max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 if all that ran agrees, 1 on a failure, 2 if there is no verdict."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How many things to build or run at once [default: the number of cores]
    #[arg(long, short, global = true, value_name = "N", value_parser = options::jobs)]
    jobs: Option<NonZeroUsize>,
    /// End with a line on standard error that says where the time went
    #[arg(long, global = true)]
    timings: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a Cargo, Go or CMake project's own tests on several targets, and compare
    Test(test::Arguments),
    /// Run sets on several targets, and compare
    Matrix(matrix::Arguments),
    /// Show one expression side by side on every target
    Eval(eval::Arguments),
    /// Show tests and their case counts; nothing is built or run
    List(list::Arguments),
    /// Say for each target whether it can run here, with what, and what to install if not
    Doctor(doctor::Arguments),
    /// Print the commands that install QEMU and cross compilers on Debian or Ubuntu
    Toolchains(toolchains::Arguments),
    /// Write a CI workflow for a project's tests, or for a starter set; nothing is overwritten
    Init(init::Arguments),
    /// Plant faults one at a time, and show that each is caught
    Selftest(selftest::Arguments),
    /// Look for faults with seeded random programs
    Fuzz(fuzz::Arguments),
    /// Check every program of a small grammar, up to a size
    Enumerate(enumerate::Arguments),
    /// Shrink the failures of a set
    Minimize(minimize::Arguments),
    /// Run the release gate: the sets, selftest, seeded searches and a stress corpus
    Qualify(qualify::Arguments),
    #[command(hide = true)]
    CountChecks(qualify::CountChecks),
    /// Judge results that were recorded on several machines, shards or releases
    Compare(compare::Arguments),
    /// Remove the copies of projects, and the builds, that are kept between runs
    Clean,
    /// Print the JSON Schema of a kind of file, for editors
    Schema(schema::Arguments),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

fn definition() -> clap::Command {
    let version = format!("{}\ncranelift {}", env!("CARGO_PKG_VERSION"), *CRANELIFT);
    Arguments::command().version(&*version.leak())
}

/// Gives the exit status.
pub fn main() -> u8 {
    let started = Instant::now();
    let words = Vec::from_iter(std::env::args_os());
    let parsed = definition().try_get_matches_from(&words);
    let parsed = parsed.and_then(|matches| Arguments::from_arg_matches(&matches));
    // First of all, since any later step may fail. `--help` and `--version` ask for no run.
    if parsed.as_ref().err().is_none_or(clap::Error::use_stderr) {
        remove_earlier_reports(&words);
    }
    let Arguments { command, jobs, timings } = parsed.unwrap_or_else(|refusal| {
        if refusal.use_stderr() {
            qualify::remove_earlier_evidence(&words);
        }
        refusal.exit()
    });
    if timings {
        crate::engine::cranelift::codegen::start_clock();
    }
    let ending = start(command, jobs);
    // A panic has printed its own message.
    let panicked = |_| Err(Error::new("the runner itself failed; please report this"));
    let result = ending.and_then(|ending| ending.recv().unwrap_or_else(panicked));
    let result = result.inspect_err(complain);
    if timings {
        print_timings(started);
    }
    match result {
        Ok(Status::Pass) => 0,
        Ok(Status::Fail) => 1,
        Ok(Status::NoVerdict) | Err(_) => 2,
    }
}

fn print_timings(started: Instant) {
    let (usage, cranelift) =
        (process::Usage::so_far(), crate::engine::cranelift::codegen::time_spent());
    let [wall, cranelift, children, own] =
        [started.elapsed(), cranelift, usage.children, usage.own.saturating_sub(cranelift)]
            .map(|time| time.as_secs_f64());
    let _ = writeln!(
        std::io::stderr(),
        "{wall:.4} s in all; processor time {cranelift:.4} s in Cranelift, {children:.4} s in child processes, {own:.4} s in the runner; peak {} MiB",
        usage.peak_memory >> 20
    );
}

fn complain(error: &Error) {
    terminal::emit_aside(&match error {
        Error::Diagnostics(rendered) => format!("{rendered}\n"),
        _ => format!("error: {error}\n"),
    });
}

/// The result comes by a channel, so that nothing waits for its thread to tidy its heap.
fn start(command: Command, jobs: Option<NonZeroUsize>) -> Result<Receiver<Result<Status>>> {
    process::install_interrupt_handler()?;
    let jobs =
        jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.get().min(process::most_threads()))
        .stack_size(STACK_BYTES)
        .build_global();
    pool.map_err(|cause| Error::new(format!("cannot start {jobs} threads: {cause}")))?;
    // Deep expressions need more stack than the main thread has.
    let (builder, (sender, ending)) = (std::thread::Builder::new(), mpsc::channel());
    let thread = builder.stack_size(STACK_BYTES).spawn(move || sender.send(run(command)));
    thread.map(|_| ending).map_err(|cause| Error::io("start a thread", cause))
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Test(arguments) => test::run(&arguments),
        Command::Matrix(arguments) => matrix::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Selftest(arguments) => selftest::run(&arguments),
        Command::Fuzz(arguments) => fuzz::run(&arguments),
        Command::Enumerate(arguments) => enumerate::run(&arguments),
        Command::Minimize(arguments) => minimize::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Toolchains(arguments) => toolchains::run(&arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Qualify(arguments) => qualify::run(&arguments),
        Command::CountChecks(arguments) => qualify::count_checks(&arguments),
        Command::Clean => clean::run(),
        Command::Schema(arguments) => schema::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "runner", &mut script);
            terminal::emit(&String::from_utf8_lossy(&script)).map(|()| Status::Pass)
        }
    }
}
