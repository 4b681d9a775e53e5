//! Whether a run has shown enough for its agreement to count.

use super::compared::{Compared, Computed, name_of};
use super::variables::{self, Effects};
use super::{given, leftovers};
use crate::judge::hidden::Aside;
use crate::load::Environment;
use crate::model::Host;
use crate::workplace::{Moment, Seen};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The end of each message that `trust` would settle.
const OWN_WAY: &str = "If the set has its own way to the target, say which under `trust`";

#[derive(Debug, Default)]
pub(super) struct Evidence {
    /// What is missing, and what to change.
    pub doubt: Option<String>,
    /// As `doubt`, where only this machine's own tools ran. That is in order if it is the only target.
    pub only_tools: Option<String>,
    /// As `doubt`. That is in order beside another variant of the target that is at its level.
    pub above_level: Option<String>,
    pub effects: Effects,
    pub emulated_threads: bool,
    /// As `doubt`, unless a trial shows that what its programs wrote counts.
    pub unproved: Option<String>,
    /// What its programs wrote that is not compared.
    pub has_stderr: bool,
    pub has_build_output: bool,
    pub unlisted_files: Vec<String>,
    /// The user's own files that its line printed.
    pub old_files: Vec<String>,
    pub never_run: Vec<String>,
    /// The places of the files that may hold a [saved result](super::leftovers).
    pub caches: Vec<PathBuf>,
    /// The sources to try doing without. `None` where a trial could spoil a kept build.
    pub unwritten: Option<BTreeSet<PathBuf>>,
    pub aside: Aside,
}

pub(super) struct Facts<'a> {
    pub run: Compared<'a>,
    /// Variables of `for`, each with an option that has to reach some process.
    pub options: &'a [(String, String)],
    pub environment: &'a Environment,
    pub built: Option<&'a Seen>,
    /// Where its compilers' warnings are.
    pub logs: [&'a str; 2],
    pub started: Moment,
    /// A file that it read, and that a program of another variant or run has written.
    pub borrowed: Option<&'a Path>,
    pub has_ended_well: bool,
}

impl Facts<'_> {
    pub fn weigh(&self) -> Evidence {
        let Compared { body, workplace, seen, .. } = self.run;
        let target = workplace.toolchain.target();
        let mut evidence =
            Evidence { emulated_threads: seen.emulated_threads(), ..Evidence::default() };
        let own_way = |why: String| format!("{why}. {OWN_WAY}");
        // Where the line has only shown what the build's programs left, they are the ones that count.
        let built = self.built.filter(|built| !seen.has_run_own_code() && built.files_were_used());
        let actor = built.unwrap_or(seen);
        let is_trusted = body.trust.is_some();
        if !is_trusted {
            evidence.doubt = seen.impostor(target, self.built, &self.run.files).map(own_way);
            evidence.above_level = actor.above_level(target).map(own_way);
        }
        if evidence.doubt.is_some() || !self.has_ended_well {
            return evidence;
        }

        let has_run = actor.programs().next().is_some();
        if !has_run && !is_trusted {
            let why = own_way(format!(
                "its lines started no program of {}, so the host only agreed with itself. Build one with `$CC`, `--target $TRIPLE` or Go, and start it with `$RUN`",
                target.level
            ));
            let is_host = target.is_hosts_platform()
                && target.is_base_level()
                && *workplace.toolchain.host() == Host::Native;
            *if is_host { &mut evidence.only_tools } else { &mut evidence.doubt } = Some(why);
        }
        evidence.has_stderr = self.run.has_other_stderr();
        evidence.has_build_output = self.built.is_some_and(Seen::has_direct_output);
        let lines = Vec::from_iter([seen].into_iter().chain(self.built));
        let never_run = Seen::never_run(&lines, workplace).into_iter().filter(|_| !is_trusted);
        evidence.never_run.extend(never_run.filter_map(name_of));
        evidence.unlisted_files = lines.iter().flat_map(|it| self.run.unlisted_files(it)).collect();
        evidence.aside = self.run.aside(self.environment);
        evidence.old_files.extend(seen.old_files_shown().filter_map(name_of));
        let mut lost = None;
        if !is_trusted {
            evidence.effects = Effects::of(body, self.environment, workplace, self.built, seen);
            evidence.caches = leftovers::suspects(body, workplace, seen, self.started);
            lost = variables::lost_option(self.options, self.built, seen).map(own_way);
            lost = lost.or_else(|| given::redefined_macro(body, self.environment, self.logs));
            lost = lost.or_else(|| {
                let source = name_of(Seen::replaced_at_out(&lines, workplace)?)?;
                Some(format!("the program of {source} never ran, since another replaced it at `$OUT`. Run each before the next is built, or give each a program of the set"))
            });
            lost = lost.or_else(|| leftovers::shadowed_source(workplace, &lines));
            lost = lost.or_else(|| self.borrowed.map(leftovers::borrowed));
            let is_cargos = lines.iter().any(|it| !it.calls_of_cargo().is_empty());
            evidence.unwritten =
                (!is_cargos).then(|| leftovers::unwritten_sources(body, workplace, &lines));
        }
        let is_followed = has_run && !is_trusted && built.is_none();
        let computed = if is_followed { Computed::InThisLine } else { Computed::Unseen };
        let flaw = lost.or_else(|| self.run.flaw(computed));
        evidence.doubt = flaw.or(evidence.doubt).or_else(|| self.run.lack(computed));
        evidence.unproved = self.run.needs_proof().filter(|_| is_followed);
        evidence
    }
}
