//! Whether a compiler was told a target's feature level.
//!
//! Where its options are not just the target's own, the compiler is asked what they come to: gcc
//! and clang list their macros, and rustc its `target_feature`s.

use super::call::{Call, Language, machine_options, split};
use crate::process::{Command, Monitor, Patience};
use crate::target::{Libc, Target, Triple, built_in};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// How a compiled file stands to a target. Of a program's parts, the last in this order decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Level {
    /// No compiler that we know was seen to make it.
    Unknown,
    /// With more features. Beside code at the level, that is a path that is chosen at run time.
    Above,
    /// With the level's vectors turned off by name. Beside code at the level, that is a path for older processors.
    Stripped,
    At,
    /// For whichever processor the runner is on.
    Native,
    Below,
    /// For another C library or system.
    OtherPlatform,
    /// Older than the run.
    Prebuilt,
    /// Another variant has built it, in a place that they share.
    Borrowed,
    /// A build script.
    ForCargo,
    /// Its compiler failed, and left an older file in place.
    Stale,
}

/// The variables by which Go is told a level, of which the later in the alphabet is the higher.
const GO_LEVELS: [&str; 5] = ["GOAMD64", "GOARM64", "GOARM", "GOPPC64", "GORISCV64"];

/// i686 has one level, and no processor of its own has this, as gcc and rustc name it.
const AVX: [&str; 2] = ["__AVX__", "\"avx\""];

/// Each has a version, or else 1.
type Features = BTreeMap<String, i64>;

pub(super) fn of(call: &Call, target: &Target, monitor: &Monitor) -> Level {
    if call.language == Language::Go {
        return of_go(call, target);
    }
    let triple = call.last("--target=");
    if call.is_for_cargo() {
        return Level::ForCargo;
    } else if is_other_platform(call, triple, target) {
        return Level::OtherPlatform;
    } else if !call.has_source {
        return Level::Unknown;
    }
    let options_of = |target: &Target| {
        let flags = match call.language {
            Language::Rust => &target.toolchain.rustflags,
            _ => &target.toolchain.cflags,
        };
        split(flags.split_whitespace().map(str::to_owned), call.language).0
    };
    let is_triple = |word: &&String| word.starts_with("--target=");
    let machine_of = |options: &[String]| {
        let own = machine_options(options, call.language).into_iter();
        let own = own.filter(|word| !is_triple(&word));
        Vec::from_iter(call.machine.iter().rfind(is_triple).cloned().into_iter().chain(own))
    };
    let wanted = options_of(target);
    let (given, expected) = (machine_of(&call.options), machine_of(&wanted));
    let has_all = wanted.iter().all(|word| call.options.contains(word));
    // The last processor that is named is the one that counts.
    let processor = |words: &[String]| {
        let names = ["-march=", "-Ctarget-cpu="];
        words.iter().rfind(|word| names.iter().any(|name| word.starts_with(name))).cloned()
    };
    let names_native = |word: &String| word.ends_with("=native") && !word.starts_with("-mtune");
    if processor(&given).iter().any(names_native) && !expected.iter().any(names_native) {
        return Level::Native;
    } else if has_all && given.iter().all(|word| expected.contains(word)) {
        return Level::At;
    }

    let levels = built_in().iter().filter(|it| it.triple == target.triple);
    let levels = levels.filter_map(|it| features(call, &machine_of(&options_of(it)), monitor));
    let levels = Vec::from_iter(levels);
    let (Some(has), Some(wants)) =
        (features(call, &given, monitor), features(call, &expected, monitor))
    else {
        return if has_all { Level::At } else { Level::Unknown };
    };
    // Only what tells levels apart counts, so `-msse2` on i686 is the user's own affair.
    let version = |features: &Features, name: &String| features.get(name).copied().unwrap_or(0);
    let names = levels.iter().chain([&wants]).flat_map(|features| features.keys());
    let telling = Vec::from_iter(
        names.filter(|name| levels.iter().any(|it| version(it, name) != version(&wants, name))),
    );
    let lacks = telling.iter().any(|name| version(&has, name) < version(&wants, name));
    let is_beyond = |name: &String| version(&has, name) > version(&wants, name);
    let exceeds =
        telling.iter().copied().any(is_beyond) || AVX.map(String::from).iter().any(is_beyond);
    // A level that the compiler's answer does not show has to be there in so many words.
    let is_unseen = !target.is_base_level() && levels.first().is_none_or(|base| *base == wants);
    // With the target's options in force, a feature that is missing was turned off by name.
    let is_in_force = has_all && processor(&given) == processor(&expected);
    if lacks && !is_in_force || is_unseen && !has_all {
        Level::Below
    } else if AVX.iter().any(|name| wants.contains_key(*name) && !has.contains_key(*name)) {
        Level::Stripped
    } else if exceeds {
        Level::Above
    } else {
        Level::At
    }
}

fn is_other_platform(call: &Call, triple: Option<&str>, target: &Target) -> bool {
    if call.language == Language::Rust {
        let triple = triple.map(str::parse::<Triple>);
        return triple.map_or(!target.is_hosts_platform(), |triple| {
            triple.is_ok_and(|triple| !triple.is_same_platform(&target.triple))
        });
    }
    let is_for_libc =
        |it: &&String| ["specs", "sysroot", "-isystem"].iter().any(|word| it.contains(word));
    let specs = call.options.iter().filter(is_for_libc);
    let name = super::call::file_name(&call.compiler[0]);
    let mut words = specs.map(|it| &**it).chain(triple).chain([&*name]);
    let is_musls = words.any(|word| word.contains("musl"));
    match target.libc() {
        Libc::Glibc => is_musls,
        Libc::Musl => !is_musls && call.has_source && target.toolchain.cc.is_none(),
        Libc::Wasi | Libc::Other => false,
    }
}

fn of_go(call: &Call, target: &Target) -> Level {
    let compared = GO_LEVELS.iter().filter_map(|&name| {
        let wanted = target.toolchain.env.get(name)?;
        let given = call.exec.variable(name).map(|it| it.to_string_lossy().into_owned());
        Some(match given.map(|given| given.cmp(wanted)) {
            Some(std::cmp::Ordering::Greater) => Level::Above,
            Some(std::cmp::Ordering::Equal) => Level::At,
            None if target.is_base_level() => Level::At,
            Some(std::cmp::Ordering::Less) | None => Level::Below,
        })
    });
    compared.min().unwrap_or(Level::At)
}

/// What the compiler of `call` makes of `options`, unless it refuses them.
fn features(call: &Call, options: &[String], monitor: &Monitor) -> Option<Arc<Features>> {
    type Answers = HashMap<Vec<String>, Option<Arc<Features>>>;
    static ANSWERS: LazyLock<Mutex<Answers>> = LazyLock::new(Mutex::default);
    let question: &[&str] = match call.language {
        Language::Rust => &["--print", "cfg"],
        _ => &["-dM", "-E", "-x", "c", "/dev/null"],
    };
    let words = call.compiler.iter().chain(options).cloned();
    let words = Vec::from_iter(words.chain(question.iter().map(|&it| it.to_owned())));
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    let ask = |words: &Vec<String>| {
        let mut command = Command::new(&words[0], Patience::Total(monitor.timeout()));
        // rustup chooses a toolchain by it.
        command.dir = Some(call.exec.directory.clone()).filter(|it| it.is_dir());
        let (answer, finished) = monitor.output(&command.args(&words[1..])).ok()?;
        finished.end.is_success().then(|| Arc::new(answer.lines().filter_map(feature).collect()))
    };
    answers.entry(words).or_insert_with_key(ask).clone()
}

fn feature(line: &str) -> Option<(String, i64)> {
    if let Some(name) = line.strip_prefix("target_feature=") {
        return Some((name.to_owned(), 1));
    }
    let (name, value) = line.strip_prefix("#define ")?.split_once(' ')?;
    // Names in lower case, such as `__k8__`, tell the processor that the code is tuned for.
    let is_feature = name.starts_with("__riscv_") || !name.contains(char::is_lowercase);
    is_feature.then_some((name.to_owned(), value.parse().ok()?))
}
