//! Sets that must be refused, each for its own reason and in a bounded number of words.

use super::profile::{Axis, Profile};

/// The manual's number, written here again so that a change to the limit fails the gate.
const DIAGNOSTICS: usize = 100;

/// The lists in a cycle: many, and fewer than the 64 at which a chain is refused for its length.
const RING: usize = 48;

pub struct Sample {
    pub name: String,
    pub text: String,
    /// Part of the message that names the cause.
    says: &'static str,
    errors: usize,
}

pub fn samples(profile: Profile) -> Vec<Sample> {
    let sample =
        |name: &str, says, text: String| Sample { name: name.to_owned(), text, says, errors: 1 };
    let test = |name: &str, expr: &str| {
        format!("  - name: {name}\n    inputs: {{a: i64}}\n    expr: \"{expr}\"\n")
    };
    let only = |expr: &str| format!("tests:\n{}", test("bad", expr));
    let nest = |depth: usize, leaf: &str| "(a + ".repeat(depth) + leaf + &")".repeat(depth);
    let flood = |errors: usize| {
        let tests: String = (0..errors).map(|n| test(&format!("t{n}"), &format!("b{n}"))).collect();
        let name = format!("flood-of-{errors}");
        Sample {
            errors: DIAGNOSTICS + 1,
            ..sample(&name, "too many errors", format!("tests:\n{tests}"))
        }
    };
    let depth = profile.size(Axis::Nesting) as usize;
    let cycle: String = (0..RING).map(|n| format!("  l{n}: [1, l{}]\n", (n + 1) % RING)).collect();
    vec![
        sample("deep-unknown-name", "`missing`", only(&nest(depth, "missing"))),
        sample("deep-wrong-type", "mismatched types", only(&nest(depth, "true"))),
        sample("deep-syntax-error", "expected an expression", only(&nest(depth, "a +"))),
        sample("too-deep", "nested more deeply", only(&nest(100 * depth, "a"))),
        sample("duplicate-tests", "duplicate test name", only("a") + &test("bad", "-a")),
        sample("duplicate-keys", "duplicate key", only("a") + "    expr: -a\n"),
        sample(
            "duplicate-functions",
            "defined twice",
            only("fn f() -> i64 { 1 } fn f() -> i64 { 2 } f()"),
        ),
        sample(
            "operand-cycle",
            "a cycle among lists",
            format!("operands:\n{cycle}{}    over: l0\n", only("a")),
        ),
        flood(1_200),
        flood(20_000),
    ]
}

pub fn diagnostics(said: &str) -> usize {
    said.lines().filter(|line| line.starts_with("error")).count()
}

impl Sample {
    /// What is wrong with the way in which it was refused.
    pub fn objection(&self, said: &str) -> Option<String> {
        let errors = diagnostics(said);
        if !said.contains(self.says) || !said.contains(".yaml:") {
            Some(format!("the refusal lacks its place, or the words: {}", self.says))
        } else {
            (errors != self.errors)
                .then(|| format!("there were {errors} diagnostics, not {}", self.errors))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_that_is_not_cut_off_at_one_hundred_is_objected_to() {
        let flood = samples(Profile::Fast).pop().unwrap();
        let said = |errors| "error: no\n --> a.yaml:1:1\n".repeat(errors);
        assert_eq!(flood.objection(&(said(100) + "error: too many errors")), None);
        assert!(flood.objection(&(said(101) + "error: too many errors")).is_some());
        assert!(flood.objection(&said(101)).is_some());
    }
}
