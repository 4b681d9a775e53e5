//! Chooses the pairs of variants to compare, and tells what their split follows.

use crate::engine::Settings;
use crate::model::{Failure, Host, Kind, Pictures, Printout, Variant};
use crate::target::Target;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Each pair costs several builds, and further groups seldom have further causes.
const MOST_PAIRS: usize = 3;

pub struct Pair {
    pub sides: [Printout; 2],
    pub follows: Option<String>,
}

impl Pair {
    pub fn pictures(&self) -> Vec<Pictures> {
        let [left, right] = &self.sides;
        let differing = left.pictures.iter().filter_map(|(file, own)| {
            let (_, other) =
                right.pictures.iter().find(|(name, other)| name == file && other != own)?;
            let sides = [(left.variant.name(), own.clone()), (right.variant.name(), other.clone())];
            Some(Pictures { file: file.clone(), sides })
        });
        differing.collect()
    }

    pub fn is_part_of(&self, failure: &Failure) -> bool {
        let [left, right] = self.sides.each_ref().map(|side| &side.variant);
        let is_difference = !matches!(
            failure.kind,
            Kind::Compile | Kind::Nondeterministic | Kind::StaleKnown | Kind::Timeout
        );
        let are_together =
            |variants: &[&Variant]| variants.contains(&left) && variants.contains(&right);
        is_difference
            && failure.examples.iter().any(|example| {
                example.outcomes.iter().all(|one| {
                    let alike =
                        example.outcomes.iter().filter(|other| other.outcome == one.outcome);
                    !are_together(&Vec::from_iter(alike.flat_map(|other| &other.variants)))
                })
            })
    }
}

pub fn target<'a>(variant: &Variant, settings: &'a Settings) -> &'a Target {
    let mut targets = settings.targets.iter().map(|selected| &selected.target);
    targets.find(|target| target.name == variant.site.target).expect("it ran")
}

/// One variant of the group that has the host, or else of the largest, against one of each other.
pub fn pairs(printouts: &[Printout], settings: &Settings) -> Vec<Pair> {
    let mut groups = Vec::<Vec<Printout>>::new();
    for own in printouts.iter().cloned() {
        match groups.iter_mut().find(|group| group[0].digest == own.digest) {
            Some(group) => group.push(own),
            None => groups.push(vec![own]),
        }
    }
    let is_native = |it: &Printout| it.variant.site.host == Host::Native;
    groups.sort_by_key(|group| Reverse((group.iter().any(is_native), group.len())));
    let follows = follows(&groups, settings);
    // The less two variants differ, the fewer harmless differences there are to sort out.
    let distance = |(left, right): &(&Printout, &Printout)| {
        let [one, other] = [left, right].map(|it| target(&it.variant, settings));
        let cannot_trace = [one, other].iter().any(|it| it.arch().name() == "wasm32");
        let [one_arch, other_arch] = [one.arch(), other.arch()];
        let differs = [
            cannot_trace,
            left.variant.detail != right.variant.detail,
            one_arch.bits() != other_arch.bits(),
            one_arch.is_big_endian() != other_arch.is_big_endian(),
            one.libc() != other.libc(),
        ];
        (differs, !is_native(left), other_arch.name() != "aarch64")
    };
    let closest = |group: &Vec<Printout>| {
        let all = groups[0].iter().flat_map(|left| group.iter().map(move |right| (left, right)));
        let (left, right) = all.min_by_key(distance)?;
        Some(Pair { sides: [left.clone(), right.clone()], follows: follows.clone() })
    };
    groups.iter().skip(1).take(MOST_PAIRS).filter_map(closest).collect()
}

/// Says so if one `for` variable, or the C library, decides alone what a variant prints.
fn follows(groups: &[Vec<Printout>], settings: &Settings) -> Option<String> {
    let numbered = || {
        groups
            .iter()
            .enumerate()
            .flat_map(|(number, group)| group.iter().map(move |it| (number, &it.variant)))
    };
    let decides = |fact: &dyn Fn(&Variant) -> String| {
        let pairs =
            BTreeSet::from_iter(numbered().map(|(number, variant)| (fact(variant), number)));
        pairs.len() == BTreeSet::from_iter(pairs.iter().map(|(value, _)| value)).len()
    };
    if decides(&|variant| variant.site.isa.clone()) {
        return None;
    }
    let settings_of = |variant: &Variant| {
        Vec::from_iter(variant.detail.as_deref().unwrap_or_default().split(' ').map(str::to_owned))
    };
    let names = settings_of(&groups[0][0].variant)
        .into_iter()
        .filter_map(|it| Some(it.split_once('=')?.0.to_owned()));
    let mut deciding = names.filter(|name| {
        decides(&|variant| {
            settings_of(variant)
                .into_iter()
                .filter(|it| it.starts_with(&format!("{name}=")))
                .collect()
        })
    });
    match deciding.next() {
        Some(name) => Some(format!("the variable {name}")),
        None if decides(&|variant| variant.detail.as_deref().unwrap_or_default().into()) => {
            Some("the `for` variables".into())
        }
        None => decides(&|variant| format!("{:?}", target(variant, settings).libc()))
            .then(|| "the C library".into()),
    }
}
