//! Runs and times commands in a scratch directory.
#![expect(clippy::disallowed_methods, reason = "one thread starts every process")]

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

/// A command is repeated until its runs have taken this many seconds, or there are `MOST_RUNS`.
const ENOUGH: f64 = 2.0;
const MOST_RUNS: usize = 21;

pub struct Bench {
    directory: tempfile::TempDir,
    pub seed: u64,
    pub cores: f64,
}

/// In seconds, and MiB. All but `wall` are what the runner's `--timings` said.
#[derive(Clone, Copy)]
pub struct Timing {
    pub wall: f64,
    pub cranelift: f64,
    pub children: f64,
    pub own: f64,
    pub peak: f64,
}

impl Timing {
    pub fn cpu(self) -> f64 {
        self.cranelift + self.children + self.own
    }

    /// The time in Cranelift and in child processes, spread over all cores.
    pub fn floor(self, bench: &Bench) -> f64 {
        (self.cranelift + self.children) / bench.cores
    }
}

/// `RUNNER` names another binary to time than this build's.
fn binary() -> String {
    std::env::var("RUNNER").unwrap_or_else(|_| env!("CARGO_BIN_EXE_runner").to_owned())
}

pub fn seconds(time: f64) -> String {
    match time {
        ..0.01 => format!("{:.1} ms", time * 1000.0),
        ..1.0 => format!("{:.0} ms", time * 1000.0),
        ..10.0 => format!("{time:.2} s"),
        _ => format!("{time:.1} s"),
    }
}

/// The run with the median wall time.
pub fn median<T: Copy>(mut run: impl FnMut() -> T, wall: impl Fn(&T) -> f64) -> T {
    let mut runs = vec![run()];
    while runs.len() < MOST_RUNS && runs.iter().map(&wall).sum::<f64>() < ENOUGH {
        runs.push(run());
    }
    middle(runs, wall)
}

fn middle<T: Copy>(mut runs: Vec<T>, wall: impl Fn(&T) -> f64) -> T {
    runs.sort_by(|a, b| wall(a).total_cmp(&wall(b)));
    runs[runs.len() / 2]
}

impl Bench {
    pub fn new() -> Self {
        let fresh = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let seed = std::env::var("SEED")
            .map_or_else(|_| fresh(), |seed| seed.parse().expect("SEED is a number"));
        Self {
            directory: tempfile::tempdir().unwrap(),
            seed,
            cores: std::thread::available_parallelism().unwrap().get() as f64,
        }
    }

    pub fn about(&self) -> String {
        let versions = format!("{} --version; qemu-aarch64 --version | head -n 1", binary());
        let versions = Command::new("sh").args(["-c", &versions]).output().unwrap().stdout;
        format!(
            "{} cores, {}",
            self.cores,
            String::from_utf8_lossy(&versions).trim().replace('\n', ", ")
        )
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// The wall time and the standard error of a command that has to reach a verdict, be it 0 or 1.
    fn time(&self, command: &mut Command) -> (f64, String) {
        let started = Instant::now();
        let output =
            command.current_dir(self.directory.path()).stdout(Stdio::null()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{command:?} gave {}:\n{stderr}",
            output.status
        );
        (started.elapsed().as_secs_f64(), stderr)
    }

    /// The wall time of a line, whose words are split as a shell would.
    pub fn peer_once(&self, line: &str) -> f64 {
        let words = shlex::split(line).unwrap();
        self.time(Command::new(&words[0]).args(&words[1..]).env("RUNNER_CACHE", "off")).0
    }

    /// The median wall time of some other program.
    pub fn peer(&self, line: &str) -> f64 {
        median(|| self.peer_once(line), |&wall| wall)
    }

    /// The median wall times of a peer and of some of the runner's commands. They take turns, since
    /// the machine's speed drifts, and the runner keeps no clock of its own.
    pub fn race<const N: usize>(&self, peer: &str, ours: [&str; N]) -> (f64, [f64; N]) {
        let ours = ours.map(|arguments| format!("'{}' {arguments}", binary()));
        let round = |_| (self.peer_once(peer), ours.each_ref().map(|line| self.peer_once(line)));
        let rounds = Vec::from_iter((0..MOST_RUNS).map(round));
        let theirs = middle(rounds.clone(), |round| round.0).0;
        (theirs, std::array::from_fn(|at| middle(rounds.clone(), |round| round.1[at]).1[at]))
    }

    /// Runs a shell line that prepares something.
    pub fn prepare(&self, line: &str) {
        assert!(
            Command::new("sh")
                .args(["-ec", line])
                .current_dir(self.directory.path())
                .status()
                .unwrap()
                .success(),
            "{line}"
        );
    }

    pub fn runner(&self, arguments: &str) -> Timing {
        median(|| self.once(arguments), |timing| timing.wall)
    }

    pub fn once(&self, arguments: &str) -> Timing {
        self.with_environment(arguments, "RUNNER_CACHE", "off".as_ref())
    }

    /// With a cache in the scratch directory, for the one measurement that is about it.
    pub fn cached(&self, arguments: &str) -> Timing {
        self.with_environment(arguments, "XDG_CACHE_HOME", self.path("cache").as_ref())
    }

    fn with_environment(&self, arguments: &str, name: &str, value: &std::ffi::OsStr) -> Timing {
        let mut command = Command::new(binary());
        let (wall, stderr) = self.time(
            command
                .arg("--timings")
                .args(shlex::split(arguments).unwrap())
                .env_remove("RUNNER_CACHE")
                .env(name, value),
        );
        let numbers: Vec<f64> = stderr
            .lines()
            .last()
            .unwrap()
            .split(' ')
            .filter_map(|word| word.parse().ok())
            .collect();
        let [_, cranelift, children, own, peak] = numbers[..] else {
            panic!("no timings in {stderr}")
        };
        Timing { wall, cranelift, children, own, peak }
    }
}
