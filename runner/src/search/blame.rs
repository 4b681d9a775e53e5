//! Says where the evidence points, by running a finding in more ways than the search did.
//!
//! It compares outcomes and reads no code, so it names a suspect and proves nothing.

use super::lab::{Lab, Sighting};
use super::{Language, Symptom};
use crate::engine::cranelift;
use crate::matrix::Settings;
use crate::model::{Arm, Example, Host, Kind, Opt, Outcome, Result, Standing, Variant};
use crate::report::text::{distinct, list};
use crate::target::{self, Emulate, Need, Selected};
use serde::Serialize;
use std::sync::Arc;
use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Suspect {
    Optimiser,
    Backend,
    FeatureLevel,
    Emulator,
    /// Several backends, with no optimiser: what they share, or the claim.
    Shared,
    /// Something that earlier cases left behind, or that changes from run to run.
    State,
}

#[derive(Clone, Debug, Serialize)]
pub struct Blame {
    pub suspect: Suspect,
    /// Completes "the evidence points to".
    pub evidence: String,
}

/// The variants that ran a case, parted by whether they showed the symptom.
#[derive(Default)]
struct Witnesses {
    wrong: Vec<Variant>,
    right: Vec<Variant>,
}

pub(super) fn blame<L: Language>(lab: &Lab<L>, seen: &Sighting<L::Subject>) -> Result<Blame> {
    if lab.is_emulators_abort(seen) {
        let evidence = format!("the emulator, which aborts on {}", list(&seen.symptom.targets));
        return Ok(Blame { suspect: Suspect::Emulator, evidence });
    }
    let subject = [lab.language.focus(&seen.subject, &seen.example)];
    let mut wide = Settings { opts: Opt::VARIANTS.to_vec(), ..lab.settings.clone() };
    // Another compiler would take seconds for each target.
    if wide.compilers.files.is_empty() {
        let unchosen = target::built_in()
            .iter()
            .filter(|level| cranelift::supports(level))
            .filter(|level| !lab.settings.targets.iter().any(|own| own.target.name == level.name));
        let optional = |target: &target::Target| Selected {
            target: Arc::new(target.clone()),
            need: Need::IfAvailable,
        };
        wide.targets.extend(unchosen.map(optional));
    }
    let mut examples = vec![seen.example.clone()];
    for emulate in [Emulate::WhenNeeded, Emulate::Always] {
        wide.emulate = emulate;
        // A broken emulator for a target that nobody asked for only leaves less evidence.
        if let Ok(Some(mut verdict)) = lab.screen_in_time(&subject, &wide) {
            examples.append(&mut verdict.tests[0].outcomes);
        }
        wide.targets.retain(|it| it.target.arch().is_host());
        wide.targets.iter_mut().for_each(|selected| selected.need = Need::IfAvailable);
        if wide.targets.is_empty() {
            break;
        }
    }
    Ok(Witnesses::of(&examples, &seen.symptom).blame())
}

impl Witnesses {
    fn of(examples: &[Example], symptom: &Symptom) -> Self {
        let all = || examples.iter().flat_map(|example| &example.outcomes);
        let unoptimised = |outcome: &&Outcome| {
            let alike = all().filter(|observed| observed.outcome == **outcome);
            alike.flat_map(|it| &it.variants).filter(|it| it.opt != Some(Opt::Speed)).count()
        };
        // With no claim every outcome is marked as differing, so the commonest has to stand in.
        let claimed = examples.iter().all(|example| example.claim.computed.is_some());
        let commonest = all().map(|observed| &observed.outcome).max_by_key(unoptimised);
        let mut witnesses = Self::default();
        for observed in all() {
            let wrong = match (symptom.kind, &observed.outcome) {
                (Kind::Compile, outcome) => matches!(outcome, Outcome::Compile(_)),
                (_, Outcome::Compile(_)) => continue,
                (_, Outcome::Value(_) | Outcome::Trap(_)) if !claimed => {
                    Some(&observed.outcome) != commonest
                }
                _ => observed.standing != Standing::Agrees,
            };
            let own = observed.variants.iter().filter(|it| it.site.compiler == symptom.compiler);
            if wrong { &mut witnesses.wrong } else { &mut witnesses.right }.extend(own.cloned());
        }
        witnesses
    }

    /// The values of `axis` with which the case failed, and those with which it never did.
    fn by<T: PartialEq>(&self, axis: impl Fn(&Variant) -> Option<T>) -> (Vec<T>, Vec<T>) {
        let wrong = distinct(self.wrong.iter().filter_map(&axis));
        let right = distinct(self.right.iter().filter_map(&axis).filter(|it| !wrong.contains(it)));
        (wrong, right)
    }

    fn blame(&self) -> Blame {
        let (isas, sound_isas) = self.by(|it| Some(it.site.isa.clone()));
        let (levels, sound_levels) =
            self.by(|it| isas.contains(&it.site.isa).then(|| it.site.level.clone()));
        let (_, sound_opts) = self.by(|it| it.opt);
        let (arms, sound_arms) = self.by(|it| it.arm);
        let emulated = |it: &Variant| matches!(it.site.host, Host::Emulated { .. });
        let only_emulated = self.wrong.iter().all(emulated);
        let sound_on_hardware = |level: &String| {
            self.right.iter().any(|it| it.site.level == *level && it.site.host == Host::Native)
        };
        let optimised = sound_opts.contains(&Opt::None);
        let folded = sound_arms.contains(&Arm::Runtime) && sound_isas.is_empty();

        let (suspect, name) = if only_emulated && levels.iter().any(sound_on_hardware) {
            (Suspect::Emulator, "the emulator, since the same code is right on hardware".to_owned())
        } else if (optimised || folded) && (isas.len() > 1 || sound_isas.is_empty()) {
            (Suspect::Optimiser, "the optimiser".to_owned())
        } else if isas.len() != 1 {
            let is_spelt =
                |it: &Variant| it.site.compiler.as_ref().is_some_and(|it| it != "cranelift");
            let other =
                if self.wrong.iter().any(is_spelt) { "the compiler file" } else { "the claim" };
            (Suspect::Shared, format!("code that the backends share, or {other}"))
        } else if !sound_levels.is_empty() {
            (Suspect::FeatureLevel, format!("the {} backend at some feature levels", isas[0]))
        } else {
            (Suspect::Backend, format!("the {} backend", isas[0]))
        };
        let mut evidence = format!("{name}: it fails on {}", list(&levels));
        if optimised {
            evidence += ", only when optimised";
        }
        if !sound_arms.is_empty() {
            evidence += &format!(", on no arm but {}", list(&arms));
        }
        match sound_levels.iter().chain(&sound_isas).collect::<Vec<_>>() {
            sound if sound.is_empty() && isas.len() == 1 => evidence += "; no other ISA ran it",
            sound if sound.is_empty() => {}
            sound => evidence += &format!(", and not on {}", list(sound)),
        }
        if only_emulated && suspect != Suspect::Emulator && isas.len() == 1 {
            evidence += "; no hardware ran it, so the emulator is not ruled out";
        }
        Blame { suspect, evidence }
    }
}
