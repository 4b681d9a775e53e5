//! `runner doctor`: finds out what can run here by running it.

use super::options::Limits;
use crate::build::toolchain::{self, Language, Package, Support};
use crate::engine::cranelift;
use crate::load::{self, compiler::Compilers};
use crate::matrix::{self, Feedback, Settings};
use crate::model::{Arm, Host, Opt, Result, Status};
use crate::process::{CoreDumps, Monitor};
use crate::report::doctor::{self, Examined, Health};
use crate::target::{
    self, DEFAULT_TARGETS, Emulate, Emulator, Need, Selected, Target, Unavailable,
};
use rayon::prelude::*;
use strum::VariantArray;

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
    let is_asked = !arguments.targets.is_empty();
    let targets = target::select(if is_asked { &arguments.targets } else { &everything })?;
    let emulate = if arguments.emulate { Emulate::Always } else { Emulate::WhenNeeded };
    let (mut examined, mut lacking) = (Vec::<Examined>::new(), Vec::new());
    for selected in targets {
        // A monitor each, so that one target's timeout is not held against the next.
        let monitor = Monitor::new(arguments.limits.bounds(None))?;
        let target = &selected.target;
        // The feature levels of a platform share their compilers.
        let shares = |other: &Examined| {
            other.selected.target.triple == target.triple && other.selected.target.is_built_in()
        };
        let languages = match target.is_built_in() && examined.iter().any(shares) {
            true => Vec::new(),
            false => Vec::from_par_iter(
                Language::VARIANTS.par_iter().map(|&it| (it, it.support(target, &monitor))),
            ),
        };
        let health = examine(&selected, &chosen, &languages, emulate, &monitor)?;
        if is_asked || selected.need == Need::Required {
            lacking.extend(packages(target, &health, &languages));
        }
        let has_cranelift = cranelift::supports(target);
        examined.push(Examined { selected, health, has_cranelift, languages });
    }
    let install = toolchain::install_command(&lacking);
    doctor::print(&examined, &matrix::own_tools(), &CoreDumps::here(), install.as_deref())?;
    let is_in_order = |Examined { selected, health, .. }: &Examined| match health {
        Health::Ran { verdict, .. } => verdict.status() == Status::Pass,
        Health::Untried(_) => true,
        Health::Unavailable(why) => !why.broken && selected.need == Need::IfAvailable,
    };
    Ok(if examined.iter().all(is_in_order) { Status::Pass } else { Status::NoVerdict })
}

fn packages(target: &Target, health: &Health, languages: &[(Language, Support)]) -> Vec<Package> {
    let launcher = match health {
        Health::Unavailable(why) => toolchain::launcher_package(target, why),
        Health::Ran { .. } | Health::Untried(_) => None,
    };
    let compilers = languages.iter().flat_map(|(_, support)| match support {
        Support::Missing(packages) => &packages[..],
        Support::Ready | Support::Unknown => &[],
    });
    compilers.cloned().chain(launcher).collect()
}

/// Where Cranelift has no backend and no compiler was chosen, C stands in.
fn examine(
    selected: &Selected,
    chosen: &Compilers,
    languages: &[(Language, Support)],
    emulate: Emulate,
    monitor: &Monitor,
) -> Result<Health> {
    let target = &selected.target;
    let launcher = match target.launcher(emulate, monitor) {
        Ok(launcher) => launcher,
        Err(why) => return Ok(Health::Unavailable(why)),
    };
    let is_ready = |(_, support): &(Language, Support)| *support == Support::Ready;
    let compilers = if cranelift::supports(target) {
        chosen.clone()
    } else if !chosen.files.is_empty() {
        Compilers { cranelift: false, ..chosen.clone() }
    } else if languages.contains(&(Language::C, Support::Ready)) {
        Compilers::select(&["c".to_owned()])?
    } else if languages.iter().any(is_ready) {
        return Ok(Health::Untried(launcher.host.clone()));
    } else {
        let advice = "Install a compiler for each target that has none.";
        return Ok(Health::Unavailable(Unavailable::absent("no compiler has it".into(), advice)));
    };
    let mut settings = Settings {
        emulate,
        compilers,
        opts: vec![Opt::None],
        ..Settings::new(vec![selected.clone()])
    };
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
    let emulator = emulated.then(|| Emulator::of(target.arch(), monitor).ok()).flatten();
    Ok(Health::Ran { verdict, emulator })
}
