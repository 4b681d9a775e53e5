//! What to do about each cause, and the trial of a flag or a feature.

use super::lab::{Finding, Lab, both};
use super::side::Recipe;
use super::subject::{Halt, Step};
use super::tools::Language::{self, Go, Rust};
use crate::model::CauseKind::{self, *};
use crate::model::Trial;
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

fn language(finding: &Finding) -> Language {
    finding.sites.first().and_then(|site| Language::of(&site.line.file)).unwrap_or(Language::C)
}

pub fn advice(finding: &Finding) -> String {
    if let Some(feature) = &finding.feature {
        return format!("turn on the feature {feature}");
    }
    match flags(finding) {
        [] => in_source(finding.kind, language(finding)).into(),
        flags if matches!(finding.kind, CharSign | UndefinedBehaviour) => {
            format!("{}, or build with {}", in_source(finding.kind, Language::C), flags.join(" "))
        }
        flags => format!("build with {}", flags.join(" ")),
    }
}

fn flags(finding: &Finding) -> &'static [&'static str] {
    match finding.kind {
        _ if matches!(language(finding), Rust | Go) => &[],
        CharSign => &["-fsigned-char"],
        ExcessPrecision => super::probes::SSE_FLAGS,
        _ => finding.flags,
    }
}

fn in_source(kind: CauseKind, language: Language) -> &'static str {
    match (kind, language) {
        (Fma, Go) => {
            "round the product by a conversion, as in `float64(a*b) + c`, or call `math.FMA`"
        }
        (Fma, _) => "call the fused operation by name on every target, or on none",
        (Libm, Rust) => {
            "call the `libm` crate, which is the same code on every target, here and for the other math functions. Its last bits may be new, so renew any exact value that a test expects"
        }
        (Libm, Go) => {
            "bring your own version of this function: copy the one in Go's `math` that is written in Go, and put each product in `float64(...)`"
        }
        (Libm, _) => "compile one math library into the program, with -ffp-contract=off",
        (Libc, _) => {
            "rely only on what the standard says of this function, or bring your own; for `qsort`, break every tie"
        }
        (NanBits, Rust) => {
            "replace every NaN by one constant before its bits are used: `if x.is_nan() { f64::NAN } else { x }`"
        }
        (NanBits, Go) => {
            "replace every NaN by one constant before its bits are used: `if x != x { x = math.NaN() }`"
        }
        (NanBits, _) => {
            "replace every NaN by one constant before its bits are used: `isnan(x) ? NAN : x`"
        }
        (SignedZero, _) => {
            "add 0.0 to the result, which turns -0.0 into 0.0, or choose between the operands with `<`"
        }
        (Conversion, Rust) => "convert with `as`, which saturates on every target",
        (Conversion, _) => {
            "test for NaN and clamp to the integer's range first; take a negative value through a signed type"
        }
        (CharSign, Rust) => "use `i8` or `u8` in place of `c_char`",
        (CharSign, _) => "write `signed char` or `unsigned char`",
        (ByteOrder, Rust) => "state the order, with `to_le_bytes` and `from_le_bytes`",
        (ByteOrder, Go) => "state the order, with `binary.LittleEndian`",
        (ByteOrder, _) => "take bytes and fields apart with shifts and masks",
        (Width, Rust) => {
            "use `u64` or `u32` in place of `usize`, and `i64` or `i32` in place of `isize`"
        }
        (Width, Go) => "use `int64` or `uint64` in place of `int`, `uint` and `uintptr`",
        (Width, _) => {
            "use `int64_t` or `uint64_t` in place of `long` and `size_t`, and keep sizes out of results"
        }
        (LongDouble, _) => "use `double`, or `_Float128` where you need more",
        (ExcessPrecision, _) => "build for SSE2",
        (Shift, _) => "test the count before shifting, or mask it",
        (Division, _) => "test for a divisor of zero, and for the lowest integer divided by -1",
        (UndefinedBehaviour, _) => {
            "give every variable a value, and keep operands within their defined range"
        }
        (EvaluationOrder, _) => "evaluate the arguments into variables first, one statement each",
        (IsaSpecificCode, _) => {
            "make both paths do the same operations in the same order, or use one path everywhere"
        }
        (Other, _) => {
            "look at what this line reads; if that is the same, suspect the compiler or the emulator"
        }
    }
}

/// Builds with every flag and feature that the findings call for, and notes whether that is enough.
pub fn try_all(lab: &mut Lab) -> Step<()> {
    for finding in &mut lab.findings {
        let inside = finding.sites.first().and_then(|site| site.inside.as_ref());
        finding.feature = inside.and_then(|line| portable_feature(&line.file, finding.kind));
    }
    let is_triable =
        |it: &Finding| it.trial.is_none() && (it.feature.is_some() || !flags(it).is_empty());
    if !lab.findings.iter().any(is_triable) {
        return Ok(());
    }
    let [left, right] = [0, 1].map(|side| {
        let is_x86 = matches!(lab.sides[side].target.arch().name(), "x86_64" | "i686");
        let applies = |it: &&Finding| match it.kind {
            CharSign => !is_x86,
            ExcessPrecision => lab.sides[side].target.arch().name() == "i686",
            Fma => !is_x86 || it.undone_on == Some(side),
            _ => true,
        };
        let c_flags = lab.findings.iter().filter(applies).flat_map(flags).copied().collect();
        let features = lab.findings.iter().filter_map(|it| it.feature.clone()).collect();
        (Recipe { c_flags, features, ..Recipe::default() }, lab.original[side])
    });
    let [one, other] = lab.sides.each_mut();
    let tried = both([(one, left), (other, right)], |(side, (recipe, original))| {
        if recipe == Recipe::default() { Ok(original) } else { side.run(&recipe, None) }
    });
    // Keeping a product apart also hides it from the rest of the optimiser.
    for finding in lab.findings.iter_mut().filter(|it| it.kind == Fma && !flags(it).is_empty()) {
        if let (Ok(printed), Some(side)) = (&tried, finding.undone_on)
            && printed[side] == lab.original[side]
            && !printed[side].has_failed
        {
            (finding.kind, finding.flags) = (Other, &[]);
            finding.account = finding.account.replace("unfused", "hidden from the optimiser");
        }
    }
    let trial = match tried {
        Ok([left, right]) if left == right => Some(Trial::Agree),
        Ok(_) => Some(Trial::StillDiffer),
        Err(Halt::Unbuilt(_)) => None,
        Err(halt) => return Err(halt),
    };
    for finding in lab.findings.iter_mut().filter(|it| is_triable(it)) {
        // A feature is only a guess from its name.
        finding.feature.take_if(|_| trial != Some(Trial::Agree));
        finding.trial = trial.filter(|_| is_triable(finding));
    }
    Ok(())
}

/// A feature of the crate that has `file`, whose name promises the same code on every target.
fn portable_feature(file: &Path, kind: CauseKind) -> Option<String> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^name = "(.+)""#).expect("valid"));
    let words: &[&str] = match kind {
        IsaSpecificCode => &["scalar", "determinis", "no-simd", "no_simd", "force-soft", "no-asm"],
        Libm => &["determinis", "libm"],
        _ => return None,
    };
    let manifest =
        file.ancestors().find_map(|it| std::fs::read_to_string(it.join("Cargo.toml")).ok())?;
    let lines =
        manifest.split_once("[features]")?.1.lines().take_while(|line| !line.starts_with('['));
    let mut features = lines.filter_map(|line| Some(line.split_once(" = ")?.0));
    let feature = features.find(|feature| words.iter().any(|word| feature.contains(word)))?;
    Some(format!("{}/{feature}", &NAME.captures(&manifest)?[1]))
}
