//! Known differences that name a feature or a host, narrowed to the targets of one run.

use crate::model::{Conditions, Known, TestInfo};
use crate::target::{Arch, Selected, Target};
use std::sync::Arc;

/// The test with each such entry naming the targets that meet it, and without those that none does.
pub(super) fn resolved(info: &Arc<TestInfo>, targets: &[Selected]) -> Arc<TestInfo> {
    let is_plain = |entry: &Known| entry.conditions == Conditions::default();
    let mut info = info.clone();
    if info.known.iter().all(is_plain) {
        return info;
    }
    Arc::make_mut(&mut info).known.retain_mut(|entry| {
        let Conditions { features, host } = std::mem::take(&mut entry.conditions);
        let meets = |target: &&Target| {
            let names = [&*target.name, &*target.level, target.arch().name()];
            entry.targets.iter().any(|name| names.contains(&&**name))
                && features.iter().all(|feature| target.features.contains(feature))
        };
        if !features.is_empty() {
            let all = targets.iter().map(|selected| &*selected.target);
            entry.targets = all.filter(meets).map(|target| target.level.clone()).collect();
        }
        !entry.targets.is_empty() && host.is_none_or(|host| Arch::spelt(&host).is_host())
    });
    info
}
