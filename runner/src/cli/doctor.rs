//! `runner doctor`: finds out what can run here by running it.

use super::options::Limits;
use crate::build::toolchain;
use crate::load::{self, compiler::Compilers};
use crate::matrix::{self, Feedback, Settings};
use crate::model::{Arm, Host, Opt, Result, Status};
use crate::process::{CoreDumps, Monitor};
use crate::report::doctor::{self, Examined, Health};
use crate::target::{self, DEFAULT_TARGETS, Emulate, Emulator, Need, Selected, Unavailable};

/// A value and a trap, so that both the guest's output and its signal handler are tried.
const PROBE: &str = "
tests:
  - name: divide
    inputs: {a: i64, b: i64}
    expr: a / b
    cases: ['42, -6 => -7', '1, 0 => trap(divide-by-zero)']
";

#[derive(clap::Args)]
pub struct Arguments {
    /// Target names or target files that have to work [default: show all, and require x86_64,aarch64]
    #[arg(long, alias = "target", value_name = "LIST")]
    targets: Vec<String>,
    /// Try this compiler or compiler file, in place of Cranelift
    #[arg(long = "compiler", value_name = "NAME|FILE", value_delimiter = ',')]
    compilers: Vec<String>,
    /// Try the host's own ISA under QEMU too
    #[arg(long)]
    emulate: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let chosen = Compilers::select(&arguments.compilers)?;
    // Another compiler takes too long to be tried on every feature level unasked.
    let all = chosen.files.is_empty().then_some("all");
    let everything = Vec::from_iter(all.into_iter().chain(DEFAULT_TARGETS).map(String::from));
    let targets = target::select(if arguments.targets.is_empty() {
        &everything
    } else {
        &arguments.targets
    })?;
    let emulate = if arguments.emulate { Emulate::Always } else { Emulate::WhenNeeded };
    let mut examined = Vec::new();
    for selected in targets {
        // A monitor each, so that one target's timeout is not held against the next.
        let monitor = Monitor::new(arguments.limits.bounds(None))?;
        let health = examine(&selected, &chosen, emulate, &monitor)?;
        // The feature levels of an ISA share their compilers.
        let is_new = !examined
            .iter()
            .any(|other: &Examined| other.selected.target.triple == selected.target.triple);
        let compilers =
            if is_new { toolchain::tools(&selected.target, &monitor) } else { Vec::new() };
        examined.push(Examined { selected, health, compilers });
    }
    doctor::print(&examined, &matrix::own_tools(), &CoreDumps::here())?;
    let is_in_order = |Examined { selected, health, .. }: &Examined| match health {
        Health::Ran { verdict, .. } => verdict.status() == Status::Pass,
        Health::Unavailable(why) => !why.broken && selected.need == Need::IfAvailable,
    };
    Ok(if examined.iter().all(is_in_order) { Status::Pass } else { Status::NoVerdict })
}

fn examine(
    selected: &Selected,
    compilers: &Compilers,
    emulate: Emulate,
    monitor: &Monitor,
) -> Result<Health> {
    let launcher = match selected.target.launcher(emulate, monitor) {
        Ok(launcher) => launcher,
        Err(why) => return Ok(Health::Unavailable(why)),
    };
    let mut settings =
        Settings { emulate, opts: vec![Opt::None], ..Settings::new(vec![selected.clone()]) };
    settings.compilers = compilers.clone();
    settings.selection.arms = vec![Arm::Runtime];
    let probe = load::set_from_text("doctor", PROBE)?;
    let verdict = match matrix::run(&[probe], &settings, monitor, Feedback::Silent) {
        Ok(verdict) => Box::new(verdict),
        Err(error) => {
            return Ok(Health::Unavailable(Unavailable::broken(
                error.to_string(),
                "Repair or remove what runs it.",
            )));
        }
    };
    let emulated = matches!(launcher.host, Host::Emulated { .. });
    let emulator = emulated.then(|| Emulator::of(selected.target.arch(), monitor).ok()).flatten();
    Ok(Health::Ran { verdict, emulator })
}
