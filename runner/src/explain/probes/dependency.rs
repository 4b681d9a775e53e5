//! Looks into a function of a dependency that gave unequal results, by the lines of source that
//! each side's program was made of there.

use super::diagnosis::is_math;
use crate::explain::debug::DebugInfo;
use crate::explain::lab::{Finding, Lab};
use crate::explain::side::Side;
use crate::explain::source::Line;
use crate::model::CauseKind;
use regex::Regex;
use std::sync::LazyLock;

/// Files whose names say that they are for one ISA.
static FOR_ONE_ISA: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)core_arch|intrin\.h$|\.s$|[/_.](sse\d*|avx\d*|neon|x86|x86_64|amd64|aarch64|arm64|s390x|riscv64|ppc64le)[/_.]";
    Regex::new(pattern).expect("valid")
});

/// The files of Rust's and Go's standard libraries that lead to the math library.
static MATH_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"/std/src/(num/)?f(32|64)\.rs$|/src/math/\w+\.go$").expect("valid")
});

pub fn look_inside(lab: &Lab, callee: &str, finding: &mut Finding) {
    let site = &mut finding.sites[0];
    let [left, right] = lab.sides.each_ref().map(|side| code_of(side, callee, &site.line));
    let is_for_one_isa = |lines: &&Vec<Line>, others: &[Vec<Line>]| {
        let is_own = |line: &Line| others.iter().flatten().all(|other| other.file != line.file);
        lines.iter().any(|line| FOR_ONE_ISA.is_match(&line.file.to_string_lossy()) && is_own(line))
    };
    let specific = right.iter().find(|lines| is_for_one_isa(lines, &left));
    let specific = specific.or_else(|| left.iter().find(|lines| is_for_one_isa(lines, &right)));
    let calls_math =
        |line: &Line| is_math(&line.function) && MATH_FILE.is_match(&line.file.to_string_lossy());
    let math = left.iter().chain(&right).find(|lines| lines.iter().any(calls_math));
    finding.kind = match (specific, math) {
        (Some(_), None) => CauseKind::IsaSpecificCode,
        (None, Some(_)) => CauseKind::Libm,
        _ => CauseKind::Other,
    };
    let lines = specific.or(math).or(left.first()).into_iter().flatten();
    let mut outside = lines.filter(|line| line.file.is_absolute());
    site.inside = outside
        .clone()
        .find(|line| line.file.exists() && !line.file.starts_with("/rustc"))
        .or_else(|| outside.next())
        .cloned();
}

/// For each stretch of the function's code, its line and those of the inlined calls around it.
fn code_of(side: &Side, callee: &str, call: &Line) -> Vec<Vec<Line>> {
    let mut found = Vec::new();
    for debug in
        side.seen.programs.values().filter_map(|program| DebugInfo::of(program, &side.root))
    {
        // Most of a program is its standard library, and looking at all that takes seconds.
        let is_telling = |file: &str| {
            let is_standard =
                ["/rustc/", "/rust/deps/", "/src/runtime/"].iter().any(|it| file.contains(it));
            !is_standard || file.contains("core_arch") || MATH_FILE.is_match(file)
        };
        for lines in debug.addresses(is_telling).into_iter().map(|address| debug.lines(address)) {
            let own = lines.iter().find(|line| line.file.is_relative());
            let is_here =
                own.is_none_or(|own| (&own.file, own.number) == (&call.file, call.number));
            if is_here && lines.iter().any(|line| *line.function == *callee) {
                found.push(lines);
            }
        }
    }
    found
}
