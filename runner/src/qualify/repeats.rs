//! The steps that run several times, with other `--jobs` and in other directories, and must give the
//! same bytes each time.

use super::artifacts::Artifacts;
use super::child::{Call, Input};
use super::evidence::Size;
use super::findings::Findings;
use super::invalid::Sample;
use super::profile::Axis;
use super::{Gate, corpus, directory};
use crate::model::{Error, Ground, Kind, Outcome, Result, Status, Verdict};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How many of the artifacts that differ are named.
const NAMED: usize = 5;

/// One of a step's repeats.
struct Repeat {
    name: String,
    directory: PathBuf,
    jobs: usize,
}

impl Gate<'_> {
    /// `once` gives a repeat's artifacts, unless it went wrong. Only the first repeat's files stay,
    /// and those of one that differs.
    fn repeat(
        &self,
        findings: &mut Findings,
        once: impl Fn(&Repeat, &mut Findings) -> Result<Option<Artifacts>>,
    ) -> Result<()> {
        let step = findings.step.name.clone();
        let place = |number: usize| {
            // Paths of equal length could hide one that had got into an artifact's layout.
            self.directory.join(format!("{step}/repeat-{}", number.to_string().repeat(number)))
        };
        for number in 1..=self.request.profile.repeats() {
            let repeat = Repeat {
                name: format!("{step}-{number}"),
                directory: place(number),
                jobs: 1 + (number - 1) % self.request.allowance.most_jobs(),
            };
            let Some(artifacts) = once(&repeat, findings)? else { break };
            findings.step.runs.last_mut().expect("it ran").digest = Some(artifacts.digest());
            if number == 1 {
                findings.step.artifacts = artifacts;
                continue;
            }
            let differing = findings.step.artifacts.differences(&artifacts);
            if !differing.is_empty() {
                let (first, own) = (place(1), &repeat.directory);
                let what = format!("between {} and {}", first.display(), own.display());
                let message = changed(&differing, &what);
                findings.fail(Kind::Nondeterministic, message);
                break;
            }
            std::fs::remove_dir_all(&repeat.directory).map_err(|cause| {
                Error::io(format_args!("remove {}", repeat.directory.display()), cause)
            })?;
        }
        Ok(())
    }

    /// Runs sets, given by name and text, in one process, and keeps all that is built.
    fn keep(
        &self,
        sets: &[(&str, &str)],
        repeat: &Repeat,
        findings: &mut Findings,
    ) -> Result<Option<(Verdict, Artifacts)>> {
        let kept = repeat.directory.join("kept");
        let mut call = self.matrix(&repeat.name, repeat.jobs).path("--keep", &kept);
        for (name, text) in sets {
            let file = repeat.directory.join(format!("{name}.yaml"));
            directory::write(&file, text)?;
            call = call.with([file]);
        }
        let Some(verdict) = self.verdict(call, Input::Generated, findings)? else {
            return Ok(None);
        };
        let mut artifacts = Artifacts::under(&kept)?;
        if artifacts.is_empty() && verdict.status() == Status::Pass {
            findings.object("it kept nothing to compare");
        }
        artifacts.add("verdict", &timeless(&verdict, &repeat.directory));
        Ok(Some((verdict, artifacts)))
    }

    pub(super) fn valid(&self, sets: &[(&str, &str)], findings: &mut Findings) -> Result<()> {
        self.repeat(findings, |repeat, findings| {
            let Some((verdict, artifacts)) = self.keep(sets, repeat, findings)? else {
                return Ok(None);
            };
            if findings.verdicts.is_empty()
                || is_cut_short(&verdict)
                || verdict.status() == Status::Fail
            {
                findings.verdicts.clear();
                findings.adopt_set(verdict);
            }
            Ok((findings.passes()).then_some(artifacts))
        })
    }

    pub(super) fn large(&self, axis: Axis, findings: &mut Findings) -> Result<()> {
        let (name, asked) = (axis.to_string(), self.request.profile.size(axis));
        let text = corpus::set(axis, asked);
        let sets = [(name.as_str(), text.as_str()), ("tiny", corpus::TINY)];
        self.valid(&sets[..if axis == Axis::Functions { 2 } else { 1 }], findings)?;
        let passed = findings.verdicts.first().filter(|_| findings.passes());
        let Some(verdict) = passed else { return Ok(()) };

        let reached = reached(axis, verdict, &findings.step.artifacts);
        match reached {
            Some(reached) if reached < asked => {
                findings.object(format_args!("it reached {reached} of the profile's {asked}"));
            }
            Some(_) => {}
            None => {
                findings.not_checked.push(format!("{axis} {asked}: no chosen compiler gets there"))
            }
        }
        findings.size = Some(Size { axis, asked, reached });
        if axis == Axis::Functions { self.stale_state(findings) } else { Ok(()) }
    }

    /// The tiny set must compile alone to what it did after the large one.
    fn stale_state(&self, findings: &mut Findings) -> Result<()> {
        let name = format!("{}/tiny-alone", findings.step.name);
        let alone = Repeat { directory: self.directory.join(&name), name, jobs: 1 };
        let Some((verdict, artifacts)) = self.keep(&[("tiny", corpus::TINY)], &alone, findings)?
        else {
            return Ok(());
        };
        let (alone, after) = (artifacts.of_set("tiny"), findings.step.artifacts.of_set("tiny"));
        let differing = alone.differences(&after);
        if verdict.status() == Status::Fail {
            findings.fail(Kind::StateDependent, "the tiny set passes only after the large one");
        } else if is_cut_short(&verdict) {
            findings.adopt(verdict);
        } else if !differing.is_empty() {
            findings.fail(Kind::StateDependent, changed(&differing, "after the large set"));
        } else if alone.is_empty() && self.request.settings.compilers.cranelift {
            findings.object("the tiny set left nothing to compare");
        }
        Ok(())
    }

    pub(super) fn invalid(&self, sample: &Sample, findings: &mut Findings) -> Result<()> {
        self.repeat(findings, |repeat, findings| {
            let file = format!("{}.yaml", sample.name);
            directory::write(&repeat.directory.join(&file), &sample.text)?;
            let call = Call::new(&repeat.name, "matrix", repeat.jobs).with([file]);
            let call = Call { dir: Some(repeat.directory.clone()), ..call };
            let Some(ended) = self.start(call, findings)? else { return Ok(None) };
            findings.step.diagnostics = Some(super::invalid::diagnostics(&ended.stderr));
            let objection = match ended.code {
                2 => sample.objection(&ended.stderr),
                _ => Some("it was not refused".to_owned()),
            };
            if let Some(why) = objection {
                findings.fail(Kind::Value, format!("{why}\n{}", ended.complaint()));
                return Ok(None);
            }
            let mut artifacts = Artifacts::default();
            artifacts.add("diagnostics", (ended.stdout + &ended.stderr).as_bytes());
            Ok(Some(artifacts))
        })
    }
}

/// What such a run has built and found is not all of it, so it cannot be compared with another's.
fn is_cut_short(verdict: &Verdict) -> bool {
    verdict.objections.iter().any(|objection| objection.ground == Ground::Unproven)
}

fn changed(names: &[&str], when: &str) -> String {
    let some = names[..names.len().min(NAMED)].join("\n");
    format!("artifacts differ {when}, {} in all:\n{some}", names.len())
}

/// All that any report of the verdict says, but for its time and the directory of its sets.
fn timeless(verdict: &Verdict, directory: &Path) -> Vec<u8> {
    let mut verdict = Verdict { elapsed: Duration::ZERO, ..verdict.clone() };
    for test in &mut verdict.tests {
        test.rerun.clear();
        // Only a failure shows its map, whose cells are kept in no order.
        test.map = None;
        let location = std::sync::Arc::make_mut(&mut test.info).location.as_mut();
        location.into_iter().for_each(|at| {
            at.path = at.path.strip_prefix(directory).unwrap_or(&at.path).to_owned();
        });
    }
    postcard::to_stdvec(&verdict).expect("it was read in this form")
}

/// How large the set turned out to be, by what ran and not by what was asked for.
fn reached(axis: Axis, verdict: &Verdict, artifacts: &Artifacts) -> Option<u64> {
    let name = axis.to_string();
    let tests = verdict.tests.iter().filter(|test| test.info.set == name);
    match axis {
        Axis::ObjectsLinked => artifacts.objects_in_one_guest(),
        Axis::TestsMadeByFor => {
            verdict.targets.iter().any(|it| it.counts.cases > 0).then(|| tests.count() as u64)
        }
        _ => {
            let observed = tests.flat_map(|test| &test.outcomes).flat_map(|case| &case.outcomes);
            let tallies = observed.filter_map(|observed| match &observed.outcome {
                Outcome::Value(bits) => bits.word(),
                _ => None,
            });
            tallies.map(corpus::counted).min()
        }
    }
}
