//! Whether the variables of `for` had any effect. If they had none, a target's variants are all one.

use super::given;
use super::readers::{
    OF_A_TOOL, expanded_in_lines, expansions, is_expanded_in_project, is_in_own_code,
    is_in_programs, likely_slip, may_read, may_test_macro, words_around,
};
use crate::load::{Environment, ProgramTest};
use crate::workplace::{Code, Seen, Workplace};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::hash::BuildHasher;

/// What one variant shows of its variables.
#[derive(Debug, Default)]
pub(super) struct Effects {
    /// What to change, for each that it does not read. That is in order if another variant does.
    unread: BTreeSet<String>,
    environment: Environment,
    /// The variables that are meant to change how its programs are built.
    for_build: BTreeMap<String, ForBuild>,
    /// Variants of one target that have the same are one variant.
    build_print: Option<u64>,
    /// They tell builds apart where Cargo has nothing left to compile.
    cargo_calls: Vec<Vec<OsString>>,
    /// What ran, and with which commands, whatever else was built.
    ran: Option<(Code, BTreeSet<String>)>,
    /// As `build_print`, where its programs get another value of a variable than it has.
    run_print: u64,
    overridden: Option<String>,
    /// Stands for the bytes of the programs and libraries that ran.
    programs_print: u64,
    /// For each variable whose option reached only some sources, one that it did not.
    passed_over: BTreeMap<String, String>,
    /// What its lines did, if all of that was seen.
    story: Option<Vec<Vec<String>>>,
    /// The values that its programs got of the set's variables, which the story leaves out.
    handed: BTreeSet<(String, OsString)>,
    /// The variables that none of its code takes from the environment, so that a line has to hand them over.
    to_hand_over: BTreeSet<String>,
}

#[derive(Debug)]
struct ForBuild {
    /// Whether a program or a script may take it too.
    is_read_later: bool,
    /// Whether its values may only number the rounds, so that equal builds are in order.
    may_count: bool,
}

impl Effects {
    pub fn of(
        body: &ProgramTest,
        environment: &Environment,
        workplace: &Workplace,
        built: Option<&Seen>,
        seen: &Seen,
    ) -> Self {
        let is_overridden = |(name, given): &&(String, String)| {
            let values = seen.values_given(name);
            let is_needed = LazyCell::new(|| {
                is_in_programs(workplace, seen, name) && !is_expanded_in_project(workplace, name)
            });
            !expanded_in_lines(body).any(|it| it == name)
                && !values.is_empty()
                && values.iter().all(|it| it.map_or_else(|| *is_needed, |it| it != given.as_str()))
        };
        let commands = Vec::from_iter([seen].into_iter().chain(built));
        let mut unread = unread(body, workplace, &commands);
        unread.extend(given::lost(body, environment, workplace, &commands));
        let programs = Vec::from_iter(
            seen.programs().filter(|_| !environment.is_empty()).map(|it| workplace.identity(it)),
        );
        let compiles = (built.map(Seen::compiles), seen.compiles());
        let for_build = BTreeMap::from_iter(environment.iter().filter_map(|variable| {
            Some((variable.0.clone(), for_build(body, workplace, seen, variable)?))
        }));
        // A build that runs programs of its own may leave other files to read.
        let built_alone = built.filter(|it| !for_build.is_empty() && !it.has_run_own_code());
        let starts = || seen.starts().iter().map(|(command, _)| command.clone()).collect();
        let passed_over = environment.iter().filter_map(|(name, value)| {
            let option = given::options_in(value).next()?;
            Some((name.clone(), commands.iter().find_map(|it| it.compiled_without(option))?))
        });
        let own_code =
            seen.code().filter(|it| !environment.is_empty() && !workplace.is_installed(it));
        let own_code =
            own_code.map(|it| rustc_hash::FxBuildHasher.hash_one(workplace.identity(it)));
        let story = commands.iter().map(|it| it.story()).collect::<Option<Vec<_>>>();
        let is_to_hand_over = |name: &&String| {
            story.is_some()
                && !only_counts(body, name)
                && !OF_A_TOOL.is_match(name)
                && !commands.iter().any(|it| is_in_own_code(workplace, it, name))
        };
        let names = environment.iter().map(|(name, _)| name);
        Self {
            to_hand_over: names.filter(is_to_hand_over).cloned().collect(),
            story,
            handed: seen.starts().iter().flat_map(|(_, values)| values.clone()).collect(),
            passed_over: passed_over.collect(),
            programs_print: rustc_hash::FxBuildHasher.hash_one(BTreeSet::from_iter(own_code)),
            environment: environment.clone(),
            ran: built_alone.and_then(|_| Some((workplace.code_that_ran(&[seen])?, starts()))),
            for_build,
            cargo_calls: built.map(|it| it.calls_of_cargo().to_vec()).unwrap_or_default(),
            overridden: environment.iter().find(is_overridden).map(|(name, _)| name.clone()),
            run_print: rustc_hash::FxBuildHasher.hash_one((seen.starts(), programs, compiles)),
            unread,
            build_print: built_alone.and_then(|it| build_print(environment, workplace, it, seen)),
        }
    }
}

/// Why `for` has made no variants, from those of each target.
pub(super) fn doubts(targets: &[Vec<&Effects>]) -> Vec<String> {
    let mut all = targets.iter().flatten();
    let Some(first) = all.next() else { return Vec::new() };
    let unread = first.unread.iter().filter(|&why| all.clone().all(|it| it.unread.contains(why)));
    let is_one_run = |variants: &Vec<&Effects>| {
        variants.len() > 1 && variants.iter().all(|it| it.run_print == variants[0].run_print)
    };
    let overridden = targets.iter().flatten().find_map(|it| it.overridden.as_ref());
    let overridden = overridden.filter(|_| targets.iter().all(is_one_run)).map(|name| {
        format!("a script, a Makefile or `env` sets or clears `{name}` itself, so the values that `for` gives it had no effect. Have it keep a value that is set already")
    });
    let idle = first.for_build.iter().filter_map(|(name, it)| idle_in_build(targets, name, it));
    let partial = first.environment.iter().filter_map(|(name, _)| idle_in_part(targets, name));
    let unread = Vec::from_iter(unread.cloned());
    let kept_back = first.to_hand_over.iter().filter(|_| unread.is_empty());
    let kept_back = kept_back.filter_map(|name| never_handed_over(targets, name));
    let idle = overridden.or(idle.chain(partial).chain(kept_back).next());
    unread.into_iter().chain(idle).collect()
}

/// The variants of each target that differ in `name` alone.
fn pairs<'a>(targets: &[Vec<&'a Effects>], name: &str) -> Vec<(&'a Effects, &'a Effects)> {
    let differ_in_it = |&(one, other): &(&Effects, &Effects)| {
        let mut both = one.environment.iter().zip(&other.environment);
        both.all(|(one, other)| (one == other) != (one.0 == name))
    };
    let pairs = targets.iter().flat_map(|variants| {
        variants.iter().flat_map(|&one| variants.iter().map(move |&other| (one, other)))
    });
    pairs.filter(differ_in_it).collect()
}

/// What to change, if the lines do the same whatever value `name` has.
fn never_handed_over(targets: &[Vec<&Effects>], name: &str) -> Option<String> {
    let pairs = pairs(targets, name);
    let is_alike = |(one, other): &(&Effects, &Effects)| {
        one.story.is_some()
            && one.story == other.story
            && one.handed.symmetric_difference(&other.handed).all(|(it, _)| it == name)
            && one.programs_print == other.programs_print
    };
    (!pairs.is_empty() && pairs.iter().all(is_alike)).then(|| format!(
        "each value that `for` gives `{name}` started the same commands, and no program reads it, so none had an effect. Check its spelling where a line, a script or a Makefile hands it on"
    ))
}

/// What to change, if the option of `name` missed a source, and changed nothing in the others.
fn idle_in_part(targets: &[Vec<&Effects>], name: &str) -> Option<String> {
    let pairs = pairs(targets, name);
    let source = pairs.iter().find_map(|(one, _)| one.passed_over.get(name))?;
    pairs.iter().all(|(one, other)| one.programs_print == other.programs_print).then(|| format!(
        "{source} was compiled without the options that `for` gives `{name}`, and each value gave the same programs. Pass `${name}` to that call of the compiler too"
    ))
}

/// What to change, if variants that differ in `name` alone are always alike.
fn idle_in_build(targets: &[Vec<&Effects>], name: &str, meant: &ForBuild) -> Option<String> {
    let pairs = pairs(targets, name);
    let has_one_build = |(one, other): &(&Effects, &Effects)| {
        one.build_print.is_some() && one.build_print == other.build_print
    };
    let has_run_the_same = |(one, other): &(&Effects, &Effects)| {
        let both = one.ran.as_ref().zip(other.ran.as_ref());
        both.is_some_and(|(one, other)| one.0.is_made_like(&other.0) && one.1 == other.1)
    };
    let may_have_one_build = |(one, other): &(&Effects, &Effects)| {
        let prints = one.build_print.zip(other.build_print);
        prints.map_or(one.cargo_calls == other.cargo_calls, |(one, other)| one == other)
    };
    if pairs.is_empty() || meant.may_count && pairs.iter().all(may_have_one_build) {
        return None;
    }
    let why = match pairs.iter().all(has_one_build) {
        true => {
            "gave the same calls of the compiler and the same programs, so none had an effect. Check how the `build` line passes it on, that the project does not override it, and the spelling of any macro"
        }
        false if meant.is_read_later || !pairs.iter().all(has_run_the_same) => return None,
        false => {
            "ran the same program, built in the same way, so none had an effect. Check that the program which runs is the one that the `build` line makes with it"
        }
    };
    Some(format!("each value that `for` gives `{name}` {why}"))
}

/// What to change, if one of the options that `for` gives has reached no process.
pub(super) fn lost_option(
    options: &[(String, String)],
    built: Option<&Seen>,
    seen: &Seen,
) -> Option<String> {
    let is_passed = |word: &str| built.into_iter().chain([seen]).any(|it| it.has_passed(word));
    let (name, word) = options.iter().find(|(_, word)| !is_passed(word))?;
    Some(format!(
        "`{word}`, which `for` gives to `{name}`, had no effect on any compiler or program: it was not passed on, or a later option overrode it. Pass `${name}` on, as in `make {name}=\"${name}\"`"
    ))
}

/// `for: {ROUND: [1, 2, 3]}` is a way to repeat a run.
fn only_counts(body: &ProgramTest, name: &str) -> bool {
    let values = body.environments.iter().flatten().filter(|(it, _)| it == name);
    let values = BTreeSet::from_iter(values.map(|(_, it)| &**it));
    let numbers = values.iter().map(|it| it.parse().ok()).collect::<Option<BTreeSet<usize>>>();
    match numbers {
        Some(numbers) => numbers
            .first()
            .zip(numbers.last())
            .is_some_and(|(least, most)| most - least < numbers.len()),
        None => values.iter().all(|it| it.len() < 2),
    }
}

/// Whether the variable is for a profile of Cargo's that no call of it has chosen.
fn is_for_other_profile(commands: &[&Seen], name: &str) -> bool {
    let has = |call: &[OsString], words: &[&str]| {
        call.iter()
            .any(|it| words.iter().any(|word| it.to_string_lossy().split('=').next() == Some(word)))
    };
    let mut calls = commands.iter().flat_map(|it| it.calls_of_cargo());
    let is_release = |call: &[OsString]| has(call, &["--release", "-r", "bench", "install"]);
    // An alias may choose any.
    let is_plain = |call: &[OsString]| {
        !has(call, &["--profile"]) && has(call, &["build", "run", "test", "bench", "install"])
    };
    match name.strip_prefix("CARGO_PROFILE_").and_then(|it| it.split('_').next()) {
        Some("RELEASE") => calls.all(|it| is_plain(it) && !is_release(it)),
        Some("DEV") => calls.all(|it| is_plain(it) && is_release(it)),
        _ => false,
    }
}

/// As where a build copies one of several inputs into place.
fn names_files(body: &ProgramTest, name: &str) -> bool {
    let mut values = body.environments.iter().flatten().filter(|(it, _)| it == name);
    let entries =
        walkdir::WalkDir::new(&body.directory).min_depth(1).max_depth(3).into_iter().flatten();
    let files = Vec::from_iter(
        entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path),
    );
    values.all(|(_, value)| {
        files.iter().any(|it| {
            it.strip_prefix(&body.directory).is_ok_and(|it| it.to_string_lossy().contains(value))
        })
    })
}

fn for_build(
    body: &ProgramTest,
    workplace: &Workplace,
    seen: &Seen,
    (name, value): &(String, String),
) -> Option<ForBuild> {
    let is_in = |line| expansions(line).any(|it| it == name);
    let is_in_option = words_around(&body.build, name)
        .any(|[before, _]| given::options_in(&format!("{before}_")).next().is_some());
    let may_count = only_counts(body, name) && !is_in_option;
    let is_read = is_in_programs(workplace, seen, name);
    let may_be_for_run = may_count || body.run.is_some() || OF_A_TOOL.is_match(name) || is_read;
    // `./p-$KIND` names the program, and `$KIND` by itself may be its input.
    let names_program = |[before, after]: [&str; 2]| {
        let end = format!("{value}{}", after.trim_end_matches(['"', ';']));
        before.contains(['/', '$'])
            && seen.programs().any(|it| it.to_string_lossy().ends_with(&end))
    };
    let is_only_in_names = words_around(&body.run, name).all(names_program);
    let is_meant =
        (is_in(&body.build) || !may_be_for_run) && (!is_in(&body.run) || is_only_in_names);
    (is_meant && !names_files(body, name)).then(|| ForBuild {
        is_read_later: is_read || body.run.is_some() && is_expanded_in_project(workplace, name),
        may_count,
    })
}

/// Stands for how the programs were compiled and what came of it.
fn build_print(
    environment: &Environment,
    workplace: &Workplace,
    built: &Seen,
    seen: &Seen,
) -> Option<u64> {
    let programs = || Vec::from_iter(seen.programs().map(|it| workplace.identity(it)));
    let is_idle_macro = |option: &str| {
        let name = option.strip_prefix("-D").and_then(|it| it.split('=').next());
        name.is_some_and(|name| {
            environment.iter().any(|(_, value)| value.contains(name) || option.contains(value))
                && !may_test_macro(workplace, name)
        })
    };
    (!built.compiles().is_empty()).then(|| {
        let options = BTreeSet::from_iter(built.compiles().iter().flatten());
        let idle = Vec::from_iter(options.into_iter().filter(|it| is_idle_macro(it)));
        let compiles = built.compiles().iter();
        let compiles =
            compiles.map(|all| Vec::from_iter(all.iter().filter(|it| !idle.contains(it))));
        rustc_hash::FxBuildHasher.hash_one((BTreeSet::from_iter(compiles), programs()))
    })
}

/// The variables of `for` of which this variant shows no use, each with what to change.
fn unread(body: &ProgramTest, workplace: &Workplace, commands: &[&Seen]) -> BTreeSet<String> {
    let why = |name: &String| {
        let slip = || likely_slip(body, workplace, commands, name);
        let is_idle = is_for_other_profile(commands, name);
        let is_used = expanded_in_lines(body).any(|it| it == name)
            || !is_idle
                && (only_counts(body, name) && slip().is_none()
                    || may_read(workplace, commands, name));
        let remedy = || match is_idle {
            true => "Cargo built with another profile".to_owned(),
            false => slip().unwrap_or_else(|| format!("Use `${name}` in a line")),
        };
        (!is_used).then(|| {
            format!("nothing that it ran reads `{name}`, so the values that `for` gives it had no effect. {}", remedy())
        })
    };
    body.environments[0].iter().filter_map(|(name, _)| why(name)).collect()
}
