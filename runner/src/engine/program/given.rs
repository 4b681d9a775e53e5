//! Whether the variables of a set arrive as it gives them.
//!
//! A variable under `env` may go unread, as `TZ` often does. It is lost only where something shows
//! that it was meant to have an effect.

use super::readers::{
    expanded_in_lines, is_expanded_in_project, is_fixed_in_project, is_in_programs, likely_slip,
    may_read, words_around,
};
use crate::load::{Environment, ProgramTest};
use crate::workplace::{Seen, Workplace};
use regex::Regex;
use std::ffi::OsString;
use std::sync::LazyLock;

/// A set may give all of these to a project that uses one.
const COMPILER_FLAGS: [&str; 3] = ["CFLAGS", "CXXFLAGS", "CPPFLAGS"];

/// gcc's and clang's warning. A source may repeat one of the system's macros, which start with `_`.
static REDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    let warning =
        r#"(?m)^(?<place>\S+:\d+)[\d:]* warning: \W(?<name>[A-Za-z]\w*)\W (?:macro )?redefined"#;
    Regex::new(&format!(r"{warning}.*\n(?:[ #^].*\n)*<command.line>"))
        .expect("the pattern is valid")
});

/// The options among a variable's words that change what a compiler makes.
pub(super) fn options_in(value: &str) -> impl Iterator<Item = &str> {
    let starts = ["-O", "-f", "-m", "-D"];
    value
        .split_whitespace()
        .filter(move |word| word.len() > 2 && starts.iter().any(|it| word.starts_with(it)))
}

/// What to change, for each loss. `commands` starts with the run.
pub(super) fn lost(
    body: &ProgramTest,
    environment: &Environment,
    workplace: &Workplace,
    commands: &[&Seen],
) -> Vec<String> {
    let seen = commands[0];
    let is_in_lines = |name: &str| expanded_in_lines(body).any(|it| it == name);
    let is_read = |name: &str| is_in_programs(workplace, seen, name);
    let replaced = |(name, given): &(String, String)| {
        let has_given = |values: &[Option<&OsString>]| {
            values.iter().flatten().any(|it| it.to_string_lossy().contains(given))
        };
        let is_replaced = |values: &[Option<&OsString>]| !values.is_empty() && !has_given(values);
        let values = seen.values_given(name);
        let is_cleared =
            || is_replaced(&values) && is_read(name) && !is_expanded_in_project(workplace, name);
        // A shell and `make` pass a variable on with the value that they have set it to.
        let is_reset_in = |line: &&Seen| {
            let all = [line.values_compiled_with(name), line.values_given(name)].concat();
            is_replaced(&all) && all.iter().all(Option::is_some)
        };
        let is_reset = || {
            commands.iter().any(is_reset_in)
                && !COMPILER_FLAGS.contains(&name.as_str())
                && !(has_given(&values) && is_read(name))
                && is_fixed_in_project(workplace, name)
        };
        (!is_in_lines(name) && (is_cleared() || is_reset())).then(|| format!("its `env` gives `{name}`, and no program gets that value: a script, a Makefile or `env` sets or clears it on the way"))
    };
    let misspelt = |(name, _): &(String, String)| {
        let slip = (!is_in_lines(name)).then(|| likely_slip(body, workplace, commands, name))??;
        (!may_read(workplace, commands, name))
            .then(|| format!("nothing that it ran reads `{name}`, which its `env` gives. {slip}"))
    };
    let unexpanded = |(name, _): &(String, String)| {
        let forms = [format!("${name}"), format!("${{{name}}}")];
        let mut words = seen.starts().iter().flat_map(|(command, _)| command.split([' ', '=']));
        let word = words.find(|word| forms.iter().any(|it| it == word))?;
        Some(format!(
            "a program gets `{word}` as it stands, and not its value. Variables are expanded only in a line, outside single quotes"
        ))
    };
    let of_env = body.env.iter().filter_map(|it| replaced(it).or_else(|| misspelt(it)));
    let of_all = body.env.iter().chain(environment).filter_map(unexpanded);
    of_env.chain(of_all).chain(lost_flags(body, commands)).collect()
}

/// What to change, if a source has replaced the value of a macro that a variable gives.
pub(super) fn redefined_macro(
    body: &ProgramTest,
    environment: &Environment,
    logs: [&str; 2],
) -> Option<String> {
    logs.into_iter().flat_map(|it| REDEFINED.captures_iter(it)).find_map(|found| {
        let (place, name) = (&found["place"], &found["name"]);
        let option = format!("-D{name}=");
        let gives_it = |(variable, value): &&(String, String)| {
            let mut words = [&body.build, &body.run].into_iter().flat_map(|it| words_around(it, variable));
            variable == name || value.contains(&option) || words.any(|[before, _]| before.contains(&option))
        };
        let (variable, _) = body.env.iter().chain(environment).find(gives_it)?;
        Some(format!(
            "{place} defines `{name}` anew, so the value that `{variable}` gives it had no effect there. Put `#ifndef {name}` around that"
        ))
    })
}

fn lost_flags(body: &ProgramTest, commands: &[&Seen]) -> Option<String> {
    if commands.iter().all(|it| it.compiles().is_empty()) {
        return None;
    }
    let is_passed = |word: &str| {
        word.contains(['/', '$', '"', '\'', '\\'])
            || commands.iter().any(|it| it.has_compiled_with(word))
    };
    let given = body.env.iter().filter(|(name, value)| {
        COMPILER_FLAGS.contains(&name.as_str()) && options_in(value).next().is_some()
    });
    let lost =
        given.map(|(name, value)| Some((name, options_in(value).find(|it| !is_passed(it))?)));
    let (name, word) = lost.collect::<Option<Vec<_>>>()?.into_iter().next()?;
    Some(format!(
        "`{word}`, which its `env` gives in `{name}`, reached no compiler of a source, or a later option overrode it. Pass `${name}` on, as in `make {name}=\"${name}\"`"
    ))
}
