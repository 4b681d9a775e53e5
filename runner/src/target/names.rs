//! The spellings of a target's name.

use super::{Target, Triple};
use crate::source::yaml;

pub(super) fn find<'a>(targets: &'a [Target], name: &str) -> Result<&'a Target, String> {
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    let spellings = |target: &'a Target| std::iter::once(&target.level).chain(&target.aliases);
    let spelt = |name: &str| {
        targets.iter().find(|target| spellings(target).any(|own| plain(own) == plain(name)))
    };
    // A triple stands for the target of its first word that has its C library and its ABI.
    let triple = name.parse::<Triple>().ok().filter(|triple| triple.contains("-linux-"));
    let by_triple = || {
        let triple = triple.as_ref()?;
        let (start, _) = triple.split_once("-linux-")?;
        let first = spelt(start.rsplit_once('-')?.0)?;
        let has_abi = |target: &&Target| target.triple.abi() == triple.abi();
        let sibling = |target: &&Target| {
            target.arch() == first.arch() && target.toolchain.cflags == first.toolchain.cflags
        };
        Some(first).filter(has_abi).or_else(|| targets.iter().filter(sibling).find(has_abi))
    };
    spelt(name).or_else(by_triple).ok_or_else(|| {
        if let Some(triple) = &triple {
            return format!(
                "unknown target `{name}`: no built-in target has its ISA, C library and ABI. Name a file that holds `triple: {triple}`"
            );
        }
        let wanted = plain(name);
        let distance = |own: &&String| strsim::damerau_levenshtein(&wanted, &plain(own));
        let nearest = targets.iter().flat_map(spellings).min_by_key(distance);
        match nearest.filter(|near| distance(near) <= 2) {
            Some(near) => format!("unknown target `{name}`: did you mean `{near}`?"),
            None => {
                yaml::unknown("target", name, targets.iter().map(|target| target.level.as_str()))
            }
        }
    })
}

impl Target {
    /// What a program may call it.
    pub fn spellings(&self) -> Vec<String> {
        let go = self.toolchain.env.get("GOARCH").cloned();
        let own = [self.level.clone(), self.triple.to_string(), self.triple.gcc_prefix()];
        let isa = self.arch().to_string();
        // Rust's and the kernel's names for the ISAs that have several.
        let others: &[&str] = match &*isa {
            "i686" => &["x86", "i386"],
            "armv7" => &["arm", "armv7l"],
            "ppc64le" => &["powerpc64", "powerpc64le"],
            _ => &[],
        };
        own.into_iter().chain(go).chain(others.iter().map(|&it| it.into())).chain([isa]).collect()
    }
}
