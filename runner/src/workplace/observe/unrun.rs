//! The programs that lines have built, and of which no copy ran in any of them.

use super::binary::Identity;
use super::call::Call;
use super::seen::Seen;
use crate::workplace::Workplace;
use rustc_hash::FxHashSet;
use std::path::Path;

fn ran(lines: &[&Seen], workplace: &Workplace) -> FxHashSet<Identity> {
    let own = lines.iter().flat_map(|it| it.code()).filter(|it| !workplace.is_installed(it));
    let started = lines.iter().flat_map(|it| &it.started).copied();
    own.filter_map(|it| workplace.identity(it)).chain(started).collect()
}

impl Seen {
    pub(super) fn note_program(&mut self, file: &Path, workplace: &Workplace) {
        self.started.extend(workplace.identity(file));
    }

    pub(super) fn note_link(&mut self, call: &Call, workplace: &Workplace) {
        self.linked.extend(call.outputs.iter().cloned());
        let out = call.outputs.iter().find(|it| *it == workplace.toolchain.out());
        let out = out.and_then(|it| workplace.identity(it));
        self.outs.extend(out.map(|it| (it, call.sources.clone())));
    }

    pub fn never_run<'a>(lines: &[&'a Self], workplace: &Workplace) -> Vec<&'a Path> {
        let ran = ran(lines, workplace);
        let linked = lines.iter().flat_map(|it| &it.linked).map(|it| &**it);
        linked.filter(|it| workplace.identity(it).is_some_and(|it| !ran.contains(&it))).collect()
    }

    /// A source of the user's whose program was replaced at `$OUT` by one that lacks it.
    pub fn replaced_at_out<'a>(lines: &[&'a Self], workplace: &Workplace) -> Option<&'a Path> {
        let outs = Vec::from_iter(lines.iter().flat_map(|it| &it.outs));
        let ((_, kept), earlier) = outs.split_last().filter(|_| outs.len() > 1)?;
        let ran = ran(lines, workplace);
        let is_users = |it: &Path| workplace.home.original_of(it).is_some_and(|it| it.exists());
        let lost = earlier.iter().filter(|(it, _)| !ran.contains(it)).flat_map(|(_, it)| it);
        lost.map(|it| &**it).find(|&it| is_users(it) && kept.iter().all(|kept| kept != it))
    }
}
