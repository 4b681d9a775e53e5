//! Writes a confirmed failure down, as a file that `runner matrix` replays.

use super::blame::{Blame, Suspect, blame};
use super::lab::{Cause, Lab, Sighting, sightings};
use super::symptom::wrong;
use super::{Class, Language, Symptom, Writeup};
use crate::matrix::{Keep, Settings, own_tools};
use crate::model::{Error, Example, Host, Kind, Location, Outcome, Result, Standing, TestInfo};
use crate::report::text::{distinct, escape, list};
use crate::report::write_whole;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// A kept batch is halved at most this often, which takes a round of thousands down to a few.
const MOST_HALVINGS: usize = 12;

#[derive(Clone, Debug)]
pub struct Finding {
    pub file: PathBuf,
    pub symptom: Symptom,
    pub signature: String,
    pub blame: Blame,
    /// Of the program as it first failed, and as it is now.
    pub instructions: [u64; 2],
    /// The number of the program that first failed so, and how long the command had then run.
    pub program: u64,
    pub found_after: Duration,
    /// How many programs failed so.
    pub programs: u64,
    pub(super) info: Arc<TestInfo>,
    pub(super) example: Example,
}

impl Finding {
    pub fn class(&self) -> Class {
        self.symptom.class()
    }

    pub fn code(&self) -> &str {
        &self.info.code
    }
}

/// A failure that is ready to be written.
pub(super) struct Exhibit<S> {
    pub seen: Sighting<S>,
    /// What the file holds, and the place of `seen` in it.
    pub subjects: Vec<S>,
    pub place: usize,
    pub original_instructions: u64,
}

impl<S: Clone> Exhibit<S> {
    pub fn alone(seen: Sighting<S>, original_instructions: u64) -> Self {
        Self { subjects: vec![seen.subject.clone()], place: 0, seen, original_instructions }
    }
}

/// The cause that stands for all failures of one symptom that do not recur alone.
pub(super) fn unstable(symptom: &Symptom) -> Cause {
    let symptom = Symptom { kind: Kind::StateDependent, lapse: None, ..symptom.clone() };
    Cause { symptom, signature: String::new(), raised: Vec::new(), provocations: Vec::new() }
}

/// Marks what a case gave in its batch as something that it does not give alone.
pub(super) fn mark_unstable(symptom: &mut Symptom, example: &mut Example, kind: Kind) {
    (symptom.kind, symptom.lapse) = (kind, None);
    for observed in example.outcomes.iter_mut().filter(|it| it.standing != Standing::Agrees) {
        let gave = match &observed.outcome {
            Outcome::Value(bits) => {
                bits.word().map_or("a wrong value".into(), |it| format!("{it:#x}"))
            }
            Outcome::Trap(_) => "a trap".to_owned(),
            Outcome::Timeout => "a timeout".to_owned(),
            Outcome::Failed(assertion) => assertion.message.clone(),
            Outcome::Crash(text)
            | Outcome::Compile(text)
            | Outcome::Nondeterministic(text)
            | Outcome::StateDependent(text) => text.to_string(),
        };
        observed.outcome = match kind {
            Kind::StateDependent => Outcome::StateDependent(format!("{gave} in its batch").into()),
            _ => Outcome::Nondeterministic(format!("{gave} once, and not again").into()),
        };
    }
}

/// For a program that failed at `place` in `batch` and not alone: as little of the batch as it
/// takes. If the whole batch does not bring the failure back, it is nondeterministic.
pub(super) fn with_its_batch<L: Language>(
    lab: &Lab<L>,
    mut seen: Sighting<L::Subject>,
    mut batch: Vec<L::Subject>,
    mut place: usize,
) -> Result<Exhibit<L::Subject>> {
    let recurs = |batch: &[L::Subject], place: usize| {
        let verdict = lab.run(batch, &lab.settings, &lab.patient)?;
        let mut again = sightings(&batch[place], &verdict.tests[place]);
        Ok::<_, Error>(again.any(|again| again.symptom == seen.symptom))
    };
    let kind = if recurs(&batch, place)? { Kind::StateDependent } else { Kind::Nondeterministic };
    for _ in (0..MOST_HALVINGS).take_while(|_| kind == Kind::StateDependent) {
        let others: Vec<_> = (0..batch.len()).filter(|&other| other != place).collect();
        let (first, second) = others.split_at(others.len() / 2);
        let before = batch.len();
        for half in [first, second].into_iter().filter(|_| others.len() > 1) {
            let at = half.partition_point(|&other| other < place);
            let kept = half[..at].iter().chain([&place]).chain(&half[at..]);
            let smaller: Vec<_> = kept.map(|&kept| batch[kept].clone()).collect();
            if recurs(&smaller, at)? {
                (batch, place) = (smaller, at);
                break;
            }
        }
        if batch.len() == before {
            break;
        }
    }
    mark_unstable(&mut seen.symptom, &mut seen.example, kind);
    let original_instructions = lab.language.size(&seen.subject).instructions;
    Ok(Exhibit { seen, subjects: batch, place, original_instructions })
}

/// Where and how findings are written.
pub(super) struct Scribe<'a, L> {
    pub lab: &'a Lab<'a, L>,
    pub out: &'a Path,
    /// As the user gave it: it applies to findings, and not to the programs that led to them.
    pub keep: &'a Keep,
}

impl<L: Language> Scribe<'_, L> {
    /// `origin` completes "Found by".
    pub fn write(&self, exhibit: &Exhibit<L::Subject>, origin: &str) -> Result<Finding> {
        let (lab, Exhibit { seen, subjects, place, .. }) = (self.lab, exhibit);
        let class = seen.symptom.class();
        let (cause, blame) = match class {
            Class::Unstable => (unstable(&seen.symptom), unstable_blame(seen.symptom.kind)),
            _ => (lab.cause(seen), blame(lab, seen)?),
        };
        let digest = blake3::hash(format!("{cause:?}").as_bytes());
        let name = format!("{}_{}", class.to_string().replace('-', "_"), &digest.to_hex()[..8]);
        let file_name = format!("{name}.{}", L::EXTENSION);
        let example = own_part(seen);
        let comments = [
            format!("{class}, of kind {}, on {}.", seen.symptom.kind, list(&seen.symptom.targets)),
            format!("The evidence points to {}.", blame.evidence),
            format!("Found by {origin}."),
            format!("With {}.", versions(&example).join("; ")),
            format!("Replay: {}", lab.settings.command(["matrix", &file_name])),
        ];
        let writeup = Writeup {
            name: &name,
            comments: &comments.map(|line| escape(&line)),
            symptom: &seen.symptom,
            example: &seen.example,
            place: *place,
        };
        let text = lab.language.file(subjects, &writeup);
        let file = write_new(self.out, &name, L::EXTENSION, text.as_bytes())?;

        let stem = file.file_stem().unwrap_or_default().display().to_string();
        let set = lab.language.set(&stem, std::slice::from_ref(&seen.subject))?;
        if let Keep::Files(directory) = self.keep {
            let settings =
                Settings { keep: Keep::Files(directory.join(&stem)), ..lab.settings.clone() };
            lab.run(subjects, &settings, &lab.patient)?;
        }
        let info = TestInfo {
            name,
            location: Some(Location { path: file.clone(), line: 1 }),
            ..(*set.tests[0].info).clone()
        };
        let instructions = lab.language.size(&seen.subject).instructions;
        Ok(Finding {
            file,
            symptom: seen.symptom.clone(),
            signature: cause.signature,
            blame,
            instructions: [exhibit.original_instructions, instructions],
            program: 0,
            found_after: Duration::ZERO,
            programs: 1,
            info: Arc::new(info),
            example,
        })
    }
}

/// A shrunk program may have come to targets that cannot compile it. That is no part of its finding.
fn own_part<S>(seen: &Sighting<S>) -> Example {
    let mut example = seen.example.clone();
    if seen.symptom.kind != Kind::Compile {
        example.outcomes.retain(|observed| !matches!(observed.outcome, Outcome::Compile(_)));
    }
    example
}

pub(super) fn unstable_blame(kind: Kind) -> Blame {
    let evidence = match kind {
        Kind::StateDependent => {
            "state that other cases leave: it fails in this batch, and not alone"
        }
        _ => {
            "something that changes from run to run: it did not fail again, in this batch or alone"
        }
    };
    Blame { suspect: Suspect::State, evidence: evidence.to_owned() }
}

/// The runner, and the compilers and emulators of the outcomes that are wrong.
fn versions(example: &Example) -> Vec<String> {
    let own = own_tools().into_iter().map(|tool| format!("{} {}", tool.name, tool.version));
    let sites = wrong(example).flat_map(|observed| &observed.variants).map(|it| &it.site);
    let others = sites.flat_map(|site| {
        let compiler = site.compiler.as_ref().filter(|name| *name != "cranelift");
        let host = match &site.host {
            Host::Emulated { version, cpu } => Some(format!("{version}, as CPU {cpu}")),
            Host::Native | Host::Command(_) => None,
        };
        compiler.map(|name| format!("{name} {}", site.compiler_version)).into_iter().chain(host)
    });
    distinct(own.chain(others))
}

/// Writes `stem.extension`, or `stem_2.extension` and so on where that holds something else: a
/// user may have worked on an earlier finding.
pub(super) fn write_new(out: &Path, stem: &str, extension: &str, bytes: &[u8]) -> Result<PathBuf> {
    let making = |cause| Error::io(format_args!("make the directory {}", out.display()), cause);
    std::fs::create_dir_all(out).map_err(making)?;
    let stems = std::iter::once(stem.to_owned()).chain((2u64..).map(|n| format!("{stem}_{n}")));
    let path = stems
        .map(|stem| out.join(format!("{stem}.{extension}")))
        .find(|path| !path.exists() || std::fs::read(path).is_ok_and(|held| held == bytes))
        .expect("a directory has fewer files than there are numbers");
    write_whole(&path, bytes).map(|()| path)
}
