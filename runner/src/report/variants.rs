//! Some of a target's variants, in few words.

use super::text::{clean, distinct, list};
use crate::model::{Host, Variant};

/// What executed the code: `native`, `emulated`, or both.
pub fn hosts<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> String {
    list(distinct(hosts.into_iter().map(|host| match host {
        Host::Native => "native",
        Host::Emulated { .. } => "emulated",
        Host::Command(_) => "by command",
    })))
}

/// Tells `some` from the rest of `all`: `all arms`, `literal, call at speed`, `c: runtime`.
pub fn describe(some: &[Variant], all: &[&Variant]) -> String {
    let compilers = distinct(all.iter().map(|variant| variant.site.compiler.as_deref()));
    if compilers.len() > 1 && some.len() == all.len() {
        return "all compilers".to_owned();
    }
    let some: Vec<_> = some.iter().collect();
    let parts = compilers.iter().filter_map(|&compiler| {
        let own = |variant: &Variant| variant.site.compiler.as_deref() == compiler;
        let some = Some(select(&some, own)).filter(|some| !some.is_empty())?;
        let words = of_one_compiler(&some, &select(all, own));
        Some(match compiler {
            Some(name) if compilers.len() > 1 || name != "cranelift" => format!("{name}: {words}"),
            _ => words,
        })
    });
    clean(&parts.collect::<Vec<_>>().join("; "))
}

fn select<'a>(variants: &[&'a Variant], keep: impl Fn(&Variant) -> bool) -> Vec<&'a Variant> {
    variants.iter().copied().filter(|variant| keep(variant)).collect()
}

fn of_one_compiler(some: &[&Variant], all: &[&Variant]) -> String {
    let mut arms = distinct(some.iter().filter_map(|variant| variant.arm));
    arms.sort();
    if arms.is_empty() {
        return match (some.len(), all.len()) {
            (1, 1) => spell_out(some),
            (some, all) if some == all => "all builds".to_owned(),
            _ => narrow(some, all),
        };
    }
    let narrowed = arms.iter().map(|&arm| {
        let own = |variant: &Variant| variant.arm == Some(arm);
        (arm, narrow(&select(some, own), &select(all, own)))
    });
    let narrowed: Vec<_> = narrowed.collect();
    let every_arm = distinct(all.iter().map(|variant| variant.arm)).len();
    let groups = distinct(narrowed.iter().map(|(_, words)| words)).into_iter().map(|words| {
        let alike = narrowed.iter().filter(|(_, theirs)| theirs == words);
        let names: Vec<_> = alike.map(|(arm, _)| arm.to_string()).collect();
        let is_all = names.len() == every_arm && every_arm > 1;
        let names = if is_all { "all arms".to_owned() } else { names.join(", ") };
        format!("{names} {words}").trim_end().to_owned()
    });
    groups.collect::<Vec<_>>().join("; ")
}

/// By level alone or by detail alone where that is enough; empty if `some` is `all`.
fn narrow(some: &[&Variant], all: &[&Variant]) -> String {
    let opts = distinct(some.iter().filter_map(|variant| variant.opt));
    let by_level = select(all, |variant| variant.opt.is_some_and(|opt| opts.contains(&opt)));
    let by_detail = select(all, |variant| {
        variant.detail.is_some() && some.iter().any(|ours| ours.detail == variant.detail)
    });
    match some.len() {
        count if count == all.len() => String::new(),
        count if count == by_level.len() => format!("at {}", list(opts)),
        count if count == by_detail.len() && some.iter().all(|ours| ours.detail.is_some()) => {
            details(some)
        }
        _ => spell_out(some),
    }
}

fn spell_out(some: &[&Variant]) -> String {
    let levels = distinct(some.iter().map(|variant| variant.opt)).into_iter().map(|opt| {
        let level = opt.map(|opt| format!("at {opt}")).unwrap_or_default();
        let details = details(&select(some, |variant| variant.opt == opt));
        format!("{level} {details}").trim().to_owned()
    });
    levels.collect::<Vec<_>>().join(", ")
}

fn details(some: &[&Variant]) -> String {
    let each = distinct(some.iter().map(|variant| variant.detail.as_deref()));
    if each == [None] {
        return String::new();
    }
    let each: Vec<_> = each.into_iter().map(|detail| detail.unwrap_or("plain")).collect();
    format!("({})", each.join("; "))
}
